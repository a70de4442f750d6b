"""Wins by continuous fours, shortest first."""

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.budget import NodeBudget
from azjax.games.gomoku.prover.fouls import attacker_may_play, defender_may_play
from azjax.games.gomoku.prover.proofs import AttackerProof, by_every_reply, by_five, by_move

# The boards on which each four so far was made, with the four and its block.
Path = tuple[tuple[Board, int, int], ...]


def win_by_fours(start: Board, budget: NodeBudget, most_nodes: int) -> AttackerProof | None:
    """The attacker is to move, and has no five to make.

    Each four must follow up the one before, which spares the search every order of unrelated ones.
    So it can miss a win, which the best-first search then finds.
    """
    geometry = start.geometry
    queue: list[tuple[Board, Path]] = [(start, ())]
    seen = set()
    for board, path in queue:
        threats = board.defenders_fives()
        if board.left < 3 or threats.bit_count() > 1:
            continue
        budget.spend()
        fours = _fours(board)
        if threats:
            block = threats.bit_length() - 1
            fours = {block: fours[block]} if block in fours else {}
        if board.roles.attacker_has_fouls:
            fours = {four: ends for four, ends in fours.items() if attacker_may_play(board, four)}

        for four, ends in fours.items():
            if ends.bit_count() > 1 or (
                board.roles.defender_has_fouls
                and not defender_may_play(board.attack(four), ends.bit_length() - 1)
            ):
                return _proof(path, board, four, ends)

        related = -1
        if path and not threats and not path[-1][0].defenders_fives():
            related = (board.attacker & geometry.through[path[-1][1]]) >> geometry.lacking_three
        for four, ends in fours.items():
            if len(queue) < most_nodes and related & geometry.through[four]:
                block = ends.bit_length() - 1
                after = board.attack(four).defend(block)
                if after.stones not in seen:
                    seen.add(after.stones)
                    queue.append((after, (*path, (board, four, block))))
    return None


def _fours(board: Board) -> dict[int, int]:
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
