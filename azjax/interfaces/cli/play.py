"""`azjax play`."""

import dataclasses
import functools
from typing import Annotated

import typer

from azjax.config.settings import MAX_SIMULATIONS
from azjax.engines.levels import LEVELS, LevelName
from azjax.errors import UserError
from azjax.interfaces.cli.saving import save_or_rescue
from azjax.interfaces.cli.terminal import (
    GameOption,
    NumberOption,
    RuleOption,
    SaveOption,
    SizeOption,
    TrustOption,
    start_jax,
    tell,
)
from azjax.models.names import choose_game
from azjax.records.reading import find_records, one_record
from azjax.records.record import COLOURS, Choices, Record, result_of
from azjax.records.writing import check_destination, write_records
from azjax.storage.catalogue import DEFAULT_MODEL, trusted_spec

PLAYABLE = "gomoku", "amazons", "connect_four", "go_9x9", "go_19x19"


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
) -> None:
    """Play a game in the terminal. Moves are read from standard input."""
    if color and color.lower() not in COLOURS:
        raise UserError(f"--color should be black or white, not {color!r}.")
    if number and not start:
        raise UserError("--number picks a game of a file; name the file with --from.")
    spec = trusted_spec(model, trust)
    if spec.game.name not in PLAYABLE:
        raise UserError(f"{spec.game.name} cannot be played in the terminal; try `azjax match`.")
    if start or LEVELS[level].slips:
        spec.require_gomoku("--from" if start else f"--level {level}")
    record = Record(choose_game([spec], name=name, size=size, rule=rule), ())
    if start:
        choices = Choices(size, rule, record.game)
        record = one_record(start, find_records(start, choices), number, choices)
    spec.for_game(record.game)
    if save:
        check_destination(save, [record])
    if caution := spec.untrained_for(record.game):
        tell(f"Note: {model} {caution}.")

    start_jax()
    from azjax.core.batching import take
    from azjax.interfaces.cli.terminal_game import TerminalGame
    from azjax.models.model import load_model
    from azjax.records.judging import judge, start_states

    loaded = load_model(model, trust).for_game(record.game)
    if start:
        record, _, remark = judge([record])[0]
        if remark:
            tell(f"Note: {remark}.")
    first = take(start_states([record]), 0) if start else loaded.game.init()
    strength = LEVELS[level] if sims is None else LEVELS[level]._replace(simulations=sims)
    game = TerminalGame(loaded, first, record.moves, color and color.lower(), strength)
    try:
        game.play()
    finally:
        if save:
            ending = game.first_players_result
            played = dataclasses.replace(
                record,
                moves=game.moves,
                result=None if ending is None else result_of(ending),
                players=(model, "person") if game.person else ("person", model),
            )
            save_or_rescue(functools.partial(write_records, [played]), save)
            print(f"Saved the game to {save}.")
