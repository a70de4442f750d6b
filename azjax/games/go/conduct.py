"""When a player of Go passes, and when it resigns.

Player 0 is Black. `last` is the opponent's action if it has just moved, and otherwise None.
"""

import numpy as np

from azjax.games.go.host_board import each_point
from azjax.games.go.status import Status
from azjax.games.go.status_rollouts import is_sensible

# Shares of the board that hold stones. Rollouts say little of an emptier one.
FILLED_TO_JUDGE, FILLED_TO_RESIGN = 1 / 5, 1 / 3
# A player resigns if it trails by this share of the board, with every point that it may still get.
HOPELESS_MARGIN = 0.1
# Ownerships: below the first a point may go either way, and from the second it is out of reach.
DOUBTFUL, CERTAIN = 0.3, 0.8


def is_opening(stones: int, points: int) -> bool:
    """Whether a board with so many stones is too empty to rule any point out."""
    return stones < FILLED_TO_JUDGE * points


def is_hopeless(status: Status, player: int, komi: float) -> bool:
    """Whether the player loses clearly, even with every point that is in doubt."""
    points, sign = len(status.ownership), 1 - 2 * player
    if sum(status.stones).bit_count() < FILLED_TO_RESIGN * points:
        return False
    lost = int((sign * status.ownership <= -CERTAIN).sum())
    return (points - lost) - lost - sign * komi < -HOPELESS_MARGIN * points


def worthwhile_moves(status: Status, player: int, komi: float, last: int | None) -> list[int]:
    """The actions to choose from, where dead stones count as dead. Some may be illegal."""
    board, passing = status.board, len(status.board.bits)
    empty = board.all_points & ~sum(status.stones)
    open_points = _sensible(status, player, _open_points(status))
    if last == passing:
        wins = (1 - 2 * player) * (status.lead - komi) > 0
        if not open_points or (wins and _borders_are_closed(status, player)):
            return [passing]
    if is_opening(sum(status.stones).bit_count(), len(board.bits)):
        return board.actions_of(empty)
    if last == passing:
        return board.actions_of(open_points)

    # The search may know better than the rollouts whether the last stone needs an answer.
    stone = 0 if last is None else board.bits[last]
    answers = board.beside(stone | (board.beside(stone) & board.all_points)) & empty
    if open_points:
        settled_territory = status.areas[player] & ~status.unsettled
        return board.actions_of((empty & ~settled_territory) | answers | open_points)
    if stone & status.dead:
        return [*board.actions_of(_sensible(status, player, answers)), passing]
    return [passing]


def cleanup_moves(status: Status, player: int) -> list[int]:
    """The actions that help to capture the opponent's dead stones; none if it has none."""
    board, own = status.board, status.stones[player]
    dead = status.dead & status.stones[1 - player]
    if liberties := _sensible(status, player, board.beside(dead)):
        return board.actions_of(liberties)
    # Each liberty would be a self-atari, until the chains around them are connected.
    attackers = board.components(own, board.beside(board.flood(dead, board.all_points ^ own)))
    links = 0
    for chain in attackers:
        links |= board.beside(chain) & board.beside(own ^ chain)
    return board.actions_of(_sensible(status, player, links))


def _open_points(status: Status) -> int:
    """Where a stone can still change the count: on an open border, or by an unsettled group."""
    board, ownership = status.board, status.ownership
    not_whites = board.set_of(np.flatnonzero(ownership > -DOUBTFUL))
    not_blacks = board.set_of(np.flatnonzero(ownership < DOUBTFUL))
    frontier = (not_whites & board.beside(not_blacks)) | (not_blacks & board.beside(not_whites))
    # A territory that is in doubt through the dead stones in it is settled by capturing them.
    unsettled = status.unsettled & (~_prisons(status) | status.dead)
    liberties = board.beside(unsettled & sum(status.stones))
    return (status.neutral & frontier) | unsettled | liberties


def _prisons(status: Status) -> int:
    """The territories that hold dead stones."""
    living = sum(status.stones) & ~status.dead
    return status.board.flood(status.dead, sum(status.areas) & ~living)


def _borders_are_closed(status: Status, player: int) -> bool:
    """Whether the player's area is settled but for dead stones, and only dame are neutral."""
    by_black, by_white = (status.board.beside(own & ~status.dead) for own in status.stones)
    at_risk = status.unsettled & ~status.areas[1 - player] & ~_prisons(status)
    return not at_risk and not status.neutral & ~(by_black & by_white)


def _sensible(status: Status, player: int, points: int) -> int:
    board, own, opposing = status.board, status.stones[player], status.stones[1 - player]
    empty = points & board.all_points & ~(own | opposing)
    return sum(point for point in each_point(empty) if is_sensible(board, own, opposing, point))
