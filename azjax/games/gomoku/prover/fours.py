"""Wins by continuous fours, shortest first."""

from typing import NamedTuple

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.budget import NodeBudget
from azjax.games.gomoku.prover.fouls import attacker_may_play, defender_may_play, may_become_foul
from azjax.games.gomoku.prover.proofs import AttackerProof, by_every_reply, by_five, by_move

# The boards on which each four so far was made, with the four and its block.
Path = tuple[tuple[Board, int, int], ...]


class FoursResult(NamedTuple):
    """What a search of fours found."""

    proof: AttackerProof | None
    reach: int  # the windows that lacked at most three stones on any board, as a tally's levels
    is_whole: bool  # whether it ended before its limit


def win_by_fours(
    start: Board, budget: NodeBudget, most_nodes: int, *, any_order: bool = False
) -> FoursResult:
    """The attacker is to move, and has no five to make.

    Each four must follow up the one before, which spares the search every order of unrelated ones,
    but can miss a win. With `any_order`, lines with one unrelated four come next, and so on.
    """
    geometry, through = start.geometry, start.geometry.through
    black_attacks, black_defends = start.roles.attacker_has_fouls, start.roles.defender_has_fouls
    queue: list[tuple[Board, Path]] = [(start, ())]
    unrelated: list[tuple[Board, Path, int, int]] = []
    seen: set[int] = set()
    reach = 0

    def enqueue(board: Board, path: Path, four: int, block: int) -> None:
        stones = board.stones | 1 << four | 1 << (block + geometry.area)
        if stones not in seen and (not black_attacks or attacker_may_play(board, four)):
            seen.add(stones)
            queue.append((board.exchange(four, block), (*path, (board, four, block))))

    for board, path in queue:
        budget.spend()
        threats, near = board.defenders_fives(), board.attacker >> geometry.lacking_three
        fours = four_points(board) if board.left >= 3 and threats.bit_count() < 2 else {}
        if threats:
            block = threats.bit_length() - 1
            fours = {block: fours[block]} if block in fours else {}
        reach |= near
        related = -1
        if path and not threats and not path[-1][0].defender >> geometry.lacking_one:
            related = near & through[path[-1][1]]

        for four, ends in fours.items():
            block = ends.bit_length() - 1
            if ends.bit_count() > 1:
                wins = attacker_may_play(board, four)
            else:
                wins = black_defends and may_become_foul(board, block)
                wins = wins and not defender_may_play(board.attack(four), block)
            if wins:
                return FoursResult(_proof(path, board, four, ends), reach, is_whole=True)
            if board.left >= 5 and len(queue) < most_nodes:
                if related & through[four]:
                    enqueue(board, path, four, block)
                elif any_order:
                    unrelated.append((board, path, four, block))

        if unrelated and board is queue[-1][0]:
            for waiting in unrelated:
                if len(queue) < most_nodes:
                    enqueue(*waiting)
            unrelated.clear()
    return FoursResult(None, reach, is_whole=len(queue) < most_nodes)


def four_points(board: Board) -> dict[int, int]:
    """For each move that makes a four, the points on which the attacker would then win."""
    fours: dict[int, int] = {}
    points, empty = board.geometry.points, board.empty
    for window in members(board.attacker >> board.geometry.lacking_two):
        gaps = points[window] & empty
        high = gaps.bit_length() - 1
        rest = gaps ^ 1 << high
        low = rest.bit_length() - 1
        fours[high] = fours.get(high, 0) | rest
        fours[low] = fours.get(low, 0) | 1 << high
    return fours


def _proof(path: Path, board: Board, four: int, ends: int) -> AttackerProof:
    """The last four has two ends, or one that is a foul."""
    after = board.attack(four)
    end, *others = members(ends)
    replies = {end: by_five(after, others[0])} if others else {}
    proof = by_move(board, four, by_every_reply(after, replies, by_five(after, end)))
    for board, four, block in reversed(path):
        after = board.attack(four)
        proof = by_move(board, four, by_every_reply(after, {block: proof}, by_five(after, block)))
    return proof
