"""`azjax solve`."""

import functools
import signal
from typing import Annotated

import typer

from azjax.errors import UserError
from azjax.games.gomoku.prover.budget import DEFAULT_SECONDS
from azjax.interfaces.cli import options
from azjax.interfaces.cli.positions import note_other_rules, print_result, read_game_and_model
from azjax.interfaces.cli.terminal import console, deferring_ctrl_c, echo_stderr, start_jax
from azjax.models.fitting import require_gomoku
from azjax.storage.catalogue import named_or_shipped, trusted_spec


def solve(
    source: Annotated[
        str, typer.Argument(metavar="MOVES|FILE", help="Moves, or a game's record, to solve after.")
    ],
    seconds: Annotated[
        float | None,
        typer.Option(help=f"Give up after this long; by default, {DEFAULT_SECONDS:g}."),
    ] = None,
    nodes: Annotated[
        int | None, typer.Option(min=1, help="Or after this many nodes, which is repeatable.")
    ] = None,
    plies: Annotated[
        int | None, typer.Option(min=1, help="Look only for a result within so many moves.")
    ] = None,
    first: Annotated[
        bool, typer.Option("--first", help="Stop at the first proof, and look for no shorter one.")
    ] = False,
    defences: Annotated[
        bool, typer.Option("--defences", help="List each move that meets the opponent's threat.")
    ] = False,
    model: options.Model = None,
    number: options.Number = None,
    move: Annotated[
        int | None, typer.Option(min=0, help="Solve the position after this many moves.")
    ] = None,
    size: options.Size = None,
    rule: options.Rule = None,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Prove that a Gomoku position is won or lost, or list its defences."""
    if first and defences:
        raise UserError("--first is for one proof, and --defences needs many; leave one out.")
    require_gomoku(trusted_spec(named_or_shipped(model), trust), "solve")
    given, chosen = read_game_and_model(
        source, model, trust, name=None, size=size, rule=rule, number=number
    )
    note_other_rules(given.record.game, chosen, model, trust)

    start_jax()
    from azjax.models.model import load_model

    position = given.position(move)
    position.require_unfinished()
    loaded = load_model(chosen, trust)
    with deferring_ctrl_c() as interrupted, console(stderr=True).status("solving"):
        search = loaded.defences if defences else functools.partial(loaded.solve, shorten=not first)
        found = search(position, seconds, plies=plies, nodes=nodes, stop=interrupted)
    print_result(position, found, as_json)
    if interrupted():
        echo_stderr("Stopped; this is what was known so far.")
        raise typer.Exit(128 + signal.SIGINT)
