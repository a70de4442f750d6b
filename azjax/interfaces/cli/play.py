"""`azjax play`."""

import functools
import secrets
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from azjax.config.settings import MAX_SIMULATIONS
from azjax.engines.levels import LevelName, choose_level
from azjax.errors import UserError
from azjax.interfaces.cli import options
from azjax.interfaces.cli.positions import note_other_rules, read_game_and_model, rules_in_words
from azjax.interfaces.cli.saving import save_or_rescue, work_then_save
from azjax.interfaces.cli.terminal import console, echo, start_jax
from azjax.records.record import COLOURS, Record
from azjax.records.swap2 import ANSWERS, require_swap2
from azjax.records.writing import check_destination, write_records
from azjax.storage.catalogue import MODEL_FOR_RULE


def play(
    model: Annotated[str | None, typer.Argument(help=options.MODEL_HELP)] = None,
    color: Annotated[
        str | None, typer.Option(metavar="black|white", help="Yours; by default the side to move.")
    ] = None,
    level: Annotated[LevelName, typer.Option(help="The engine's strength.")] = "full",
    sims: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_SIMULATIONS, help="Simulations a move, if not the level's."),
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Seconds a move, if not the level's simulations.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Repeats the engine's choices; by default, a new one.")
    ] = None,
    opening: options.Opening = None,
    opener: Annotated[
        Literal["you", "engine"] | None,
        typer.Option(help="Who places swap2's first three stones; by default, you."),
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="FILE|MOVES", help="Go on from a record.")
    ] = None,
    number: options.Number = None,
    save: options.Save = None,
    name: options.Game = None,
    size: options.Size = None,
    rule: options.Rule = None,
    trust: options.Trust = False,
    cores: options.Cores = None,
) -> None:
    """Play a game in the terminal, with the mouse or the keys; or with moves that are piped in."""
    if color and color.lower() not in COLOURS:
        raise UserError(f"--color should be black or white, not {color!r}.")
    options.check_seconds(seconds)
    if opener and not opening:
        raise UserError("--opener is for swap2; add --opening swap2.")
    if number and not start:
        raise UserError("--number picks a game of a file; name the file with --from.")
    given, chosen = read_game_and_model(
        start or "", model, trust, name=name, size=size, rule=rule, number=number
    )
    rules = given.record.game
    model_name = model or MODEL_FOR_RULE[rules.rule]
    if opening:
        _check_swap2(opening, given.record, color)
    if save:
        check_destination(save, [given.record])
    note_other_rules(rules, chosen, model_name, trust)

    start_jax(cores)
    from azjax.interfaces.cli.game_view import GameView
    from azjax.interfaces.cli.human_game import HumanGame
    from azjax.interfaces.cli.terminal_game import TerminalGame
    from azjax.models.model import load_model

    position = given.position()
    if opening:
        first = HumanGame(position, person=int(opener == "engine"), in_swap2=True)
    else:
        person = position.colours.index(color.lower()) if color else position.mover
        first = HumanGame(position, person)
    view = GameView()
    if sys.stdin.isatty() and sys.stdout.isatty() and not console().is_dumb_terminal:
        from azjax.interfaces.cli.screen import Screen

        view = Screen(f"{Path(model_name).name}, {level}")
    game = TerminalGame(
        first,
        load_model(chosen, trust).for_game(rules),
        choose_level(level, sims, seconds),
        view,
        seed=secrets.randbelow(10**6) if seed is None else seed,
        name=model_name,
        file=save,
    )

    def save_games() -> None:
        if save:
            records = game.records()
            save_or_rescue(functools.partial(write_records, records), save)
            echo(f"Saved {'the game' if len(records) == 1 else f'{len(records)} games'} to {save}.")

    for line in rules_in_words(rules):
        echo(line)
    work_then_save(game.play, save_games)


def _check_swap2(opening: str, start: Record, color: str | None) -> None:
    if opening.lower() != "swap2":
        raise UserError(
            f"--opening should be swap2, not {opening!r}; to start from a record use --from, and "
            "for a file of openings, azjax match --openings."
        )
    require_swap2(start.game)
    if color:
        raise UserError(
            "under swap2 the colours are chosen in the game; instead of --color, give --opener "
            "you or --opener engine."
        )
    if start.has_setup or len(start.moves) not in ANSWERS:
        raise UserError(
            "swap2 goes on from 0, 3 or 5 moves; change --from, or leave out --opening."
        )
