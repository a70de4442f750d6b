"""`azjax play`."""

import functools
from typing import Annotated

import typer

from azjax.config.settings import MAX_SIMULATIONS
from azjax.engines.levels import LevelName, choose_level
from azjax.errors import UserError
from azjax.interfaces.cli.positions import read_given_game
from azjax.interfaces.cli.saving import save_or_rescue
from azjax.interfaces.cli.terminal import (
    CoresOption,
    GameOption,
    NumberOption,
    RuleOption,
    SaveOption,
    SizeOption,
    TrustOption,
    start_jax,
    tell,
)
from azjax.models.fitting import caution_for, choose_game, fitted_to
from azjax.records.record import COLOURS
from azjax.records.writing import check_destination, write_records
from azjax.storage.catalogue import DEFAULT_MODEL, trusted_spec


def play(
    model: Annotated[str, typer.Argument(help="A model, a run, or RUN@ITERATION.")] = DEFAULT_MODEL,
    color: Annotated[
        str | None, typer.Option(metavar="black|white", help="Yours; by default the side to move.")
    ] = None,
    level: Annotated[LevelName, typer.Option(help="The engine's strength.")] = "full",
    sims: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_SIMULATIONS, help="Simulations a move, if not the level's."),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="FILE|MOVES", help="Go on from a record.")
    ] = None,
    number: NumberOption = None,
    save: SaveOption = None,
    name: GameOption = None,
    size: SizeOption = None,
    rule: RuleOption = None,
    trust: TrustOption = False,
    cores: CoresOption = None,
) -> None:
    """Play a game in the terminal. Moves are read from standard input."""
    if color and color.lower() not in COLOURS:
        raise UserError(f"--color should be black or white, not {color!r}.")
    if number and not start:
        raise UserError("--number picks a game of a file; name the file with --from.")
    spec = trusted_spec(model, trust)
    rules = choose_game([spec], name=name, size=size, rule=rule)
    given = read_given_game(start or "", rules, size=size, rule=rule, number=number)
    rules = given.record.game
    fitted_to(rules, spec)
    if save:
        check_destination(save, [given.record])
    if caution := caution_for(rules, spec):
        tell(f"Note: {model} {caution}.")

    start_jax(cores)
    from azjax.interfaces.cli.terminal_game import TerminalGame
    from azjax.models.model import load_model

    engine = load_model(model, trust).for_game(rules).engine()
    game = TerminalGame(
        given.position(), engine, choose_level(level, sims), color and color.lower()
    )
    try:
        game.play()
    finally:
        if save:
            save_or_rescue(functools.partial(write_records, [game.record(model)]), save)
            print(f"Saved the game to {save}.")
