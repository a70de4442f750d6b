"""Replaying records under their games' own compiled rules."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Sequence

import jax
import numpy as np

from azjax.core.batching import stack, take
from azjax.core.compiling import compiled
from azjax.core.game import Game
from azjax.core.notation import required_notation
from azjax.core.stepping import replay_moves
from azjax.core.types import State
from azjax.games.building import build_game
from azjax.games.go.game import Go
from azjax.games.gomoku.game import Gomoku
from azjax.records.adjudication import Adjudication
from azjax.records.record import COLOURS, OFF_BOARD, Reason, Record, renju_pass, result_of

# Few batch sizes, so that few programs are compiled.
BATCH_SIZES = (8, 256)


def replay(records: Sequence[Record]) -> list[Adjudication]:
    """What `adjudicate` finds, for any record, with a remark on what was irregular."""
    by_game = collections.defaultdict(list)
    for index in sorted(range(len(records)), key=lambda index: len(records[index].moves)):
        by_game[records[index].game].append(index)
    found: dict[int, Adjudication] = {}
    for config, indices in by_game.items():
        game, size = build_game(config), BATCH_SIZES[len(indices) > 8 * BATCH_SIZES[0]]
        for first in range(0, len(indices), size):
            batch = indices[first : first + size]
            padded = [records[index] for index in batch + batch[:1] * (size - len(batch))]
            ends, played = replay_moves(game, start_states(padded), [r.moves for r in padded])
            lines = _programs(game)[1](ends) if isinstance(game, Gomoku) else np.zeros(size)
            for row, (index, line) in enumerate(zip(batch, np.asarray(lines), strict=False)):
                end, count, five = take(ends, row), played[row], bool(line.any())
                if records[index].has_renju_pass:
                    end, count, five = _past_passes(game, records[index], end, count)
                found[index] = _adjudicated(game, records[index], end, count, five)
    return [found[index] for index in range(len(records))]


def start_states(records: Sequence[Record]) -> State:
    """`[B]`: the positions before the first move, of records that share their rules."""
    game, size = build_game(records[0].game), records[0].grid.size
    if isinstance(game, Go):
        starts = {(record.setup, record.first_player) for record in records}
        states = {(setup, player): game.with_stones(*setup, player) for setup, player in starts}
        states = jax.device_get(states)
        return stack([states[record.setup, record.first_player] for record in records])
    boards = np.zeros((len(records), size, size), np.int8)
    for board, record in zip(boards, records, strict=True):
        board.flat[list(record.setup[0])], board.flat[list(record.setup[1])] = 1, -1
    players = np.array([record.first_player for record in records], np.int8)
    return jax.device_get(_programs(game)[0](boards, players))


def after_renju_pass(state: State) -> State:
    """The same stones, with the other player to move."""
    recent = np.concatenate([[-1], state.recent[:-1]], dtype=state.recent.dtype, casting="unsafe")
    return state._replace(player=np.int8(1 - state.player), recent=recent)


def reason_for_end(end: State, five: bool) -> Reason:
    """Why a finished game of Gomoku ended. `five` says whether its board has a winning line."""
    if end.outcome:
        return "five" if five else "foul"  # Black had only fouls left to play
    return "full board" if np.all(end.board) else "move limit"


@functools.cache
def _programs(game: Gomoku) -> tuple[Callable[..., State], Callable[[State], jax.Array]]:
    return compiled(jax.vmap(game.set_up)), compiled(jax.vmap(game.winning_line))


def _past_passes(game: Game, record: Record, end: State, played: int) -> tuple[State, int, bool]:
    """A replay stops at a pass, which is no action of the game's. This takes it on from there."""
    while record.moves[played : played + 1] == (renju_pass(record.game),) and not end.over:
        start, rest = stack([after_renju_pass(end)]), record.moves[played + 1 :]
        ends, more = replay_moves(game, start, [rest])
        end, played = take(ends, 0), played + 1 + more[0]
    return end, played, bool(np.any(_programs(game)[1](stack([end]))))


def _adjudicated(game: Game, record: Record, end: State, played: int, five: bool) -> Adjudication:
    """`end` is the state after the `played` moves that were legal."""
    result, reason, remark = record.result, record.reason, None
    unplayed = len(record.moves) - played
    if reason == "five" and not record.is_go:  # Only the board can show one.
        reason = None
    if game.is_terminal(end):
        if not record.is_go:
            result, reason = result_of(end.outcome), reason_for_end(end, five)
        if unplayed:
            remark = f"the game ended at move {played}, and {_count(unplayed)} it"
    elif unplayed:
        action, notation, fault = record.moves[played], required_notation(game), "is off the board"
        if action != OFF_BOARD:
            fault = f"({notation.format_move(action)}) {notation.why_illegal(end, action)}"
        if record.is_go:
            remark = f"move {played + 1} {fault}, so the game is read up to there"
        else:
            result, reason = COLOURS[1 - end.player], "foul" if "foul" in fault else "forfeit"
            remark = f"{COLOURS[end.player].title()} forfeits: move {played + 1} {fault}"
            remark += f", and {_count(unplayed - 1)} it" if unplayed > 1 else ""
    kept = dataclasses.replace(record, moves=record.moves[:played], result=result, reason=reason)
    return Adjudication(kept, five, remark)


def _count(moves: int) -> str:
    return "1 move follows" if moves == 1 else f"{moves} moves follow"
