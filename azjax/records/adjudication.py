"""Who really won a recorded game.

Most records are regular: every move is legal, and only the last may end the game. Boards of
Python's integers show that, with no JAX. The game's own rules replay any other record.
"""

import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from azjax.games.go.host_board import host_board
from azjax.games.gomoku.prover.board import Board, Roles, geometry_of, members
from azjax.games.gomoku.prover.fouls import attacker_may_play
from azjax.records.record import COLOURS, Record
from azjax.records.results import NO_RESULT, parse_result
from azjax.records.sgf import facts_of


class Adjudication(NamedTuple):
    """What replaying a record has shown."""

    record: Record  # with its legal moves only, and the result that they give
    five: bool  # a winning line ended it
    remark: str | None  # what was irregular


def adjudicate(
    records: Sequence[Record], before_jax: Callable[[], None] = lambda: None
) -> list[Adjudication]:
    """In Gomoku the winner comes from the moves; from the record only where they decide nothing.

    In Go it comes from the record, since the players agreed on the dead stones and the komi.
    `before_jax` is called if some record is irregular.
    """
    regular = [_regular_go(r) if r.is_go else _regular_gomoku(r) for r in records]
    irregular = [record for record, found in zip(records, regular, strict=True) if not found]
    replayed: list[Adjudication] = []
    if irregular:
        before_jax()
        from azjax.records.replaying import replay

        replayed = replay(irregular)
    others = iter(replayed)
    return [_with_unread_result(found or next(others)) for found in regular]


def unread_result(record: Record) -> str | None:
    """What to say of an adjudicated record whose only word on its result is not understood."""
    stated = facts_of(record.tree).get("RE", "") if record.tree and not record.result else ""
    if stated.strip().lower() in NO_RESULT or parse_result(stated)[0]:
        return None
    return f"the result {stated[:40]!r} is not understood, so it has none; write 1-0 or B+R"


def _with_unread_result(found: Adjudication) -> Adjudication:
    remarks = filter(None, [found.remark, unread_result(found.record)])
    return found._replace(remark="; ".join(remarks) or None)


def _regular_go(record: Record) -> Adjudication | None:
    board, moves, first = host_board(record.grid.size), record.moves, record.first_player
    area = len(board.bits)  # also the action that passes, and half the most moves of a game
    if len(moves) >= 2 * area or (area, area) in itertools.pairwise(moves[:-1]):
        return None
    own, opposing = (board.set_of(record.setup[player]) for player in (first, 1 - first))
    return Adjudication(record, False, None) if board.allows(own, opposing, moves) else None


def _regular_gomoku(record: Record) -> Adjudication | None:
    """On the prover's board, with Black as the attacker."""
    game, moves, area = record.game, record.moves, record.game.size**2
    if record.has_setup or game.max_stones or len(moves) > min(game.max_moves or area, area):
        return None
    if len(set(moves)) < len(moves) or not all(0 <= action < area for action in moves):
        return None
    geometry = geometry_of(game.size, game.in_a_row)
    board, five = Board.of(geometry, Roles(game.rule, attacker=0), []), False
    for ply, action in enumerate(moves):
        if five or not (ply % 2 or attacker_may_play(board, action)):
            return None
        board = board.defend(action) if ply % 2 else board.attack(action)
        five = bool((board.defender if ply % 2 else board.attacker) & geometry.fives)

    if five:
        record = dataclasses.replace(record, result=COLOURS[1 - len(moves) % 2], reason="five")
    elif len(moves) in (area, game.max_moves):
        is_full = len(moves) == area
        record = dataclasses.replace(
            record, result="draw", reason="full board" if is_full else "move limit"
        )
    elif not any(attacker_may_play(board, point) for point in members(board.empty)):
        return None
    elif record.reason == "five":  # Only the board can show one.
        record = dataclasses.replace(record, reason=None)
    return Adjudication(record, five, None)
