"""`azjax gtp`."""

import sys
from typing import Annotated

import typer

from azjax.config.games import GO_GAMES
from azjax.config.settings import MAX_SIMULATIONS
from azjax.engines.engine import Budget
from azjax.errors import UserError
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import read_input_as_utf8, start_jax
from azjax.storage.catalogue import trusted_spec


def gtp(
    model: Annotated[str, typer.Argument(help="go9, a model of Go, a run, or RUN@ITERATION.")],
    sims: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_SIMULATIONS, help="At most this many simulations a move."),
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="At most this long a move.")] = None,
    all_alive: Annotated[
        bool,
        typer.Option(
            "--all-alive",
            help="Count every stone as alive, capture dead ones before passing, and never resign.",
        ),
    ] = False,
    never_resign: Annotated[
        bool, typer.Option("--never-resign", help="Play a lost game to its end.")
    ] = False,
    seed: options.Seed = 0,
    trust: options.Trust = False,
    cores: options.Cores = None,
) -> None:
    """Be a Go engine for Sabaki, GoGui and others, by the Go Text Protocol."""
    options.check_seconds(seconds)
    game = trusted_spec(model, trust).game.name
    if game not in GO_GAMES:
        raise UserError(
            f"GTP is for Go, and {model} plays {game}; name a model of Go, such as go9."
        )

    start_jax(cores)
    from azjax.interfaces.gtp import GtpEngine, replies
    from azjax.models.model import load_model

    budget = Budget(sims, seconds)
    engine = GtpEngine(load_model(model, trust), budget, seed, all_alive, resigns=not never_resign)
    read_input_as_utf8()
    for reply in replies(sys.stdin, engine.commands()):
        print(reply, end="", flush=True)
