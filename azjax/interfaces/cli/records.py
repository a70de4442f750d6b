"""`azjax records`."""

import collections
from collections.abc import Iterable
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated, Any

import typer

from azjax.config.games import GO_GAMES
from azjax.drawing.text import printable
from azjax.errors import UserError
from azjax.games.points import GO_COLUMNS, format_move
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import echo_error, echo_stderr, print_json, start_jax
from azjax.models.fitting import choose_game
from azjax.records.adjudication import Adjudication, adjudicate
from azjax.records.reading import find_records
from azjax.records.record import COLOURS, Choices, Problem, Record, game_in_words
from azjax.records.results import result_in_words
from azjax.records.writing import check_destination, write_records
from azjax.wording import counted


def records(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, zips or typed moves.")
    ],
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Convert to a new .sgf, .psq, .txt or .zip.")
    ] = None,
    name: options.Game = None,
    size: Annotated[int | None, typer.Option(help="For records that do not state it.")] = None,
    rule: options.Rule = None,
    encoding: Annotated[
        str | None, typer.Option(help="Of the comments in a RenLib .lib, such as gbk or cp1251.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List, check and convert game records."""
    usual = choose_game([], name=name, size=size, rule=rule)
    choices = Choices(size, rule, usual if name in GO_GAMES else None, encoding)
    if to:
        check_destination(to)
    found = [item for path in paths for item in find_records(path, choices)]
    games = [item for item in found if isinstance(item, Record)]
    problems = [item for item in found if isinstance(item, Problem)]
    for problem in problems:
        echo_error(problem.error)
    if not found:
        raise UserError(
            f"{', '.join(paths)} holds no games; give .sgf, .psq, .rif or .txt records."
        )
    if games:
        verdicts = adjudicate(games, before_jax=start_jax)
        if to:
            write_records([verdict.record for verdict in verdicts], to)
        _report(verdicts, as_json, listing=not to)
    if problems:
        raise typer.Exit(1)


def _report(verdicts: list[Adjudication], as_json: bool, listing: bool) -> None:
    for verdict in verdicts:
        record = verdict.record
        where = record.source + (f", game {record.number}" if record.number > 1 else "")
        if verdict.remark:
            echo_stderr(f"Note: {where}: {verdict.remark}.")
        if as_json:
            print_json(_as_data(verdict))
        elif listing:
            print(printable(f"{where}: {_in_words(verdict)}"))
    show = echo_stderr if as_json else print
    if gomoku := [verdict for verdict in verdicts if not verdict.record.is_go]:
        show(_gomoku_totals(gomoku))
    if go := [verdict.record for verdict in verdicts if verdict.record.is_go]:
        show(_go_totals(go))


def _gomoku_totals(verdicts: list[Adjudication]) -> str:
    fives = sum(verdict.five for verdict in verdicts)
    draws = sum(verdict.record.result == "draw" for verdict in verdicts)
    return (
        f"{counted(len(verdicts), 'game')}: {fives:,} won by a five, {draws:,} drawn, "
        f"{len(verdicts) - fives - draws:,} other."
    )


def _go_totals(games: list[Record]) -> str:
    results = collections.Counter(game.result for game in games)
    return (
        f"{counted(len(games), 'game')} of Go: {results['black']:,} won by Black, "
        f"{results['white']:,} by White, {results['draw']:,} drawn, "
        f"{results[None]:,} with no result."
    )


def _as_data(verdict: Adjudication) -> dict[str, Any]:
    record = verdict.record

    def names(actions: Iterable[int]) -> list[str]:
        columns = GO_COLUMNS if record.is_go else ascii_lowercase
        return [format_move(action, record.grid.size, columns) for action in actions]

    return {
        "source": record.source,
        "number": record.number,
        "game": record.game.name,
        "size": record.grid.size,
        "rule": None if record.is_go else record.game.rule,
        **dict(zip(COLOURS, record.players, strict=True)),
        "setup": dict(zip(COLOURS, map(names, record.setup), strict=True)),
        "first": COLOURS[record.first_player],
        "moves": names(record.moves),
        "winner": record.result if record.result in COLOURS else None,
        "draw": record.result == "draw",
        "five": verdict.five,
        "reason": record.reason,
        "remark": verdict.remark,
        **({"komi": record.komi, "margin": record.margin} if record.is_go else {}),
    }


def _in_words(verdict: Adjudication) -> str:
    record = verdict.record
    players = [name.strip() for name in record.players]
    names = " against ".join(name or "?" for name in players)
    facts = [game_in_words(record.game)]
    if record.is_go and record.komi is not None:
        facts.append(f"komi {record.komi:g}")
    if record.is_go and (stones := sum(map(len, record.setup))):
        facts.append(counted(stones, "set-up stone" if record.setup[1] else "handicap stone"))
    facts += [counted(len(record.moves), "move"), result_in_words(record)]
    return ", ".join(facts) + (f"; {names}" if any(players) else "")
