"""Replaying records under their rules, to find who really won."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.core.batching import stack, take
from azjax.core.compiling import compiled
from azjax.core.stepping import PASS_OVER, advance, replay_moves
from azjax.games.building import build_game
from azjax.games.go.game import Go
from azjax.games.gomoku.game import Gomoku
from azjax.records.record import COLOURS, OFF_BOARD, Reason, Record, result_of
from azjax.records.results import NO_RESULT, parse_result
from azjax.records.sgf import facts_of

# Few batch sizes, so that few programs are compiled.
BATCH_SIZES = (8, 256)


class Adjudication(NamedTuple):
    record: Record  # with its legal moves only, and the result that they give
    five: bool  # a winning line ended it
    remark: str | None  # what was irregular


def adjudicate(records: Sequence[Record]) -> list[Adjudication]:
    """In Gomoku the winner comes from the moves; from the record only where they decide nothing.

    In Go it comes from the record, since the players agreed on the dead stones and the komi.
    """
    by_game = collections.defaultdict(list)
    for index in sorted(range(len(records)), key=lambda index: len(records[index].moves)):
        by_game[records[index].game].append(index)
    verdicts: dict[int, Adjudication] = {}
    for config, indices in by_game.items():
        game, size = build_game(config), BATCH_SIZES[len(indices) > 8 * BATCH_SIZES[0]]
        for first in range(0, len(indices), size):
            batch = indices[first : first + size]
            padded = [records[index] for index in batch + batch[:1] * (size - len(batch))]
            states, played = replay_moves(game, start_states(padded), [r.moves for r in padded])
            verdicts.update(zip(batch, _verdicts(game, padded, states, played), strict=False))
    return [_with_unread_result(verdicts[index]) for index in range(len(records))]


def unread_result(record: Record) -> str | None:
    """What to say of a adjudicated record whose only word on its result is not understood."""
    stated = facts_of(record.tree).get("RE", "") if record.tree and not record.result else ""
    if stated.strip().lower() in NO_RESULT or parse_result(stated)[0]:
        return None
    return f"the result {stated[:40]!r} is not understood, so it has none; write 1-0 or B+R"


def _with_unread_result(verdict: Adjudication) -> Adjudication:
    remarks = filter(None, [verdict.remark, unread_result(verdict.record)])
    return verdict._replace(remark="; ".join(remarks) or None)


def start_states(records: Sequence[Record]) -> Any:
    """`[B]`: the positions before the first move, of records that share their rules."""
    game: Any = build_game(records[0].game)
    if isinstance(game, Go):
        starts = {(record.setup, record.first_player) for record in records}
        states = {(setup, player): game.with_stones(*setup, player) for setup, player in starts}
        states = jax.device_get(states)
        return stack([states[record.setup, record.first_player] for record in records])
    boards = np.zeros((len(records), game.size, game.size), np.int8)
    for board, record in zip(boards, records, strict=True):
        board.flat[list(record.setup[0])], board.flat[list(record.setup[1])] = 1, -1
    players = np.array([record.first_player for record in records], np.int8)
    return jax.device_get(_programs(game)[0](boards, players))


def winning_lines(game: Gomoku, states: Any) -> np.ndarray:
    """`[B, N, N]` bool."""
    return np.asarray(_programs(game)[1](states))


@functools.cache
def _programs(game: Gomoku) -> tuple[Callable[..., Any], ...]:
    return compiled(jax.vmap(game.set_up)), compiled(jax.vmap(game.winning_line))


def _verdicts(
    game: Any, records: Sequence[Record], ends: Any, played: np.ndarray
) -> Iterator[Adjudication]:
    if isinstance(game, Go):
        _, status = advance(game, ends, [PASS_OVER] * len(records))
        for row, record in enumerate(records):
            yield _go_verdict(game, record, take(ends, row), played[row], bool(status.over[row]))
    else:
        fives = winning_lines(game, ends)
        for row, record in enumerate(records):
            yield _gomoku_verdict(
                game, record, take(ends, row), played[row], bool(fives[row].any())
            )


def _go_verdict(game: Go, record: Record, end: Any, played: int, is_over: bool) -> Adjudication:
    remark, unplayed = None, len(record.moves) - played
    if unplayed and is_over:
        remark = f"the game ended at move {played}, and {_count(unplayed)} it"
    elif unplayed:
        action, notation = record.moves[played], game.notation
        fault = "is off the board"
        if action != OFF_BOARD:
            fault = f"({notation.format_move(action)}) {notation.why_illegal(end, action)}"
        remark = f"move {played + 1} {fault}, so the game is read up to there"
    return Adjudication(dataclasses.replace(record, moves=record.moves[:played]), False, remark)


def _gomoku_verdict(
    game: Gomoku, record: Record, end: Any, played: int, five: bool
) -> Adjudication:
    result, remark, unplayed = record.result, None, len(record.moves) - played
    reason: Reason | None = None if record.reason == "five" else record.reason
    if end.over:
        result, reason = result_of(end.outcome), reason_for_end(end, five)
        if unplayed:
            remark = f"the game ended at move {played}, and {_count(unplayed)} it"
    elif unplayed:
        action, result = record.moves[played], COLOURS[1 - end.player]
        name = "" if action == OFF_BOARD else f" ({game.format_move(action)})"
        why = str(game.why_illegal(end, action))
        reason = "foul" if "foul" in why else "forfeit"
        remark = f"{COLOURS[end.player].title()} forfeits: move {played + 1}{name} {why}"
        remark += f", and {_count(unplayed - 1)} it" if unplayed > 1 else ""
    kept = dataclasses.replace(record, moves=record.moves[:played], result=result, reason=reason)
    return Adjudication(kept, five, remark)


def reason_for_end(end: Any, five: bool) -> Reason:
    if end.outcome:
        return "five" if five else "foul"  # Black had only fouls left to play
    return "full board" if np.all(end.board) else "move limit"


def _count(moves: int) -> str:
    return "1 move follows" if moves == 1 else f"{moves} moves follow"
