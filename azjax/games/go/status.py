"""Which stones are dead, and which points are still open, by Monte-Carlo ownership.

No network is asked. A set of points is an integer, as on the `HostBoard`.
"""

import dataclasses
import random
from collections.abc import Callable

import numpy as np

from azjax.games.go.benson import pass_alive_area
from azjax.games.go.host_board import HostBoard, each_point, host_board
from azjax.games.go.status_rollouts import is_sensible, roll_out

ROLLOUTS, FEWEST_ROLLOUTS = 128, 16
# A chain or a territory is settled if its mean ownership reaches this: three rollouts in four.
SETTLED = 0.5
# A stone is dead only if the opponent gets it clearly more often than not.
DEAD = 0.2


@dataclasses.dataclass(frozen=True)
class Status:
    """The verdict on a board. Each pair is Black's and then White's."""

    board: HostBoard
    stones: tuple[int, int]
    ownership: np.ndarray  # [P] the mean of 1 for Black's area and -1 for White's
    dead: int
    seki: int  # the stones that live by it
    areas: tuple[int, int]  # once the dead stones are lifted
    unsettled: int  # the chains and territories on which the rollouts disagree

    @property
    def alive(self) -> int:
        return sum(self.stones) & ~self.dead & ~self.seki

    @property
    def neutral(self) -> int:
        """The points that are in neither area."""
        return self.board.all_points & ~sum(self.areas)

    @property
    def lead(self) -> int:
        """Black's area less White's, before the komi."""
        return self.areas[0].bit_count() - self.areas[1].bit_count()

    def chains(self, points: int) -> list[list[int]]:
        """The actions of each chain that has a stone among the points."""
        found = (chain for own in self.stones for chain in self.board.components(own, points))
        return [self.board.actions_of(chain) for chain in found]


def estimate_status(stones: np.ndarray, stop: Callable[[], bool] = lambda: False) -> Status:
    """The same board always gets the same verdict, unless `stop` cuts the rollouts short.

    Args:
        stones: `[N, N]`: 1 for Black, -1 for White, and 0 for an empty point.
        stop: is asked between rollouts, once there have been `FEWEST_ROLLOUTS`.
    """
    board = host_board(len(stones))
    black, white = (board.set_of(np.flatnonzero(stones == stone)) for stone in (1, -1))
    ownership = _ownership(board, black, white, stop, random.Random(0))

    def mean(points: int) -> float:
        return float(ownership[board.actions_of(points)].mean())

    dead = unsettled = 0
    for sign, own in ((1, black), (-1, white)):
        for chain in board.components(own):
            dead |= chain if sign * mean(chain) < -DEAD else 0
            unsettled |= chain if abs(mean(chain)) < SETTLED else 0
    dead |= sum(_strays(board, *pair, dead, unsettled) for pair in ((black, white), (white, black)))
    living = black & ~dead, white & ~dead
    areas = board.area(*living), board.area(*reversed(living))
    for sign, area, own in zip((1, -1), areas, living, strict=True):
        for territory in board.components(area & ~own):
            unsettled |= territory if sign * mean(territory) < SETTLED else 0
    seki = _in_seki(board, (black, white), dead, areas)
    return Status(board, (black, white), ownership, dead, seki, areas, unsettled)


def _ownership(
    board: HostBoard, black: int, white: int, stop: Callable[[], bool], rng: random.Random
) -> np.ndarray:
    """`[P]`. Each side moves first in half of the rollouts."""
    safe_black = pass_alive_area(board, black, white)
    safe_white = pass_alive_area(board, white, black)
    black, white = black & ~safe_white, white & ~safe_black
    playable = board.all_points & ~safe_black & ~safe_white
    total, done = np.zeros(len(board.bits)), 0
    while done < ROLLOUTS and not (done >= FEWEST_ROLLOUTS and stop()):
        black_first = roll_out(board, black, white, playable, rng)
        white_first = roll_out(board, white, black, playable, rng)
        for last_black, last_white in (black_first, white_first[::-1]):
            total[board.actions_of(board.area(last_black, last_white))] += 1
            total[board.actions_of(board.area(last_white, last_black))] -= 1
        done += 2
    return total / done


def _strays(board: HostBoard, own: int, opposing: int, dead: int, unsettled: int) -> int:
    """Unsettled stones with no eye and no living friend, behind the opponent's settled walls.

    Rollouts attack so feebly that such stones often live in a large territory. Players who have
    passed take them for dead.
    """
    walls = opposing & ~dead & ~unsettled
    eyes = board.area(own, opposing) & ~own
    signs_of_life = eyes | (own & ~dead & ~unsettled) | (opposing & unsettled)
    enclosures = board.components(board.all_points ^ walls, own & unsettled) if walls else ()
    return sum(enclosure & own for enclosure in enclosures if not enclosure & signs_of_life)


def _in_seki(board: HostBoard, stones: tuple[int, int], dead: int, areas: tuple[int, int]) -> int:
    """The living groups that share a liberty which neither side can fill."""
    black, white = (own & ~dead for own in stones)
    shared = board.beside(black) & board.beside(white) & board.all_points & ~(black | white)
    unfillable = sum(
        point
        for point in each_point(shared)
        if not is_sensible(board, black, white, point)
        and not is_sensible(board, white, black, point)
    )
    # A group's chains may be joined only by their eye.
    groups = sum(board.flood(board.beside(unfillable), area) for area in areas)
    return groups & (black | white)
