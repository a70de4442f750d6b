"""How long the brain may think."""

import dataclasses
import math

from azjax.games.gomoku.gomocup import NO_LIMIT

DEFAULT_TURN_SECONDS = 5.0
MOVES_TO_GO = 15


@dataclasses.dataclass
class Limits:
    """The manager's `INFO` values, under their names in the protocol. Times are milliseconds."""

    timeout_turn: int | None = None
    timeout_match: int = 0
    time_left: int | None = None
    max_node: int = 0
    max_memory: int = 350 * 2**20
    rule: int = 0
    thread_num: int = 0

    def spend(self, seconds: float) -> None:
        """Runs the game's clock, for a manager that does not send `time_left` each move."""
        if self._left < NO_LIMIT:
            self.time_left = self._left - math.ceil(1000 * seconds)

    @property
    def _left(self) -> int:
        return (self.timeout_match or NO_LIMIT) if self.time_left is None else self.time_left

    def seconds(self) -> float:
        """The time to think about a move.

        >>> Limits(timeout_turn=1000).seconds()
        0.87
        """
        turn = math.inf if self.max_node > 0 else DEFAULT_TURN_SECONDS
        if self.timeout_turn is not None:
            turn = self.timeout_turn / 1000
        left = self._left / 1000 if self._left < NO_LIMIT else math.inf
        # A node limit is cut short only when the game's clock is really running out.
        share = left / (3 if self.max_node > 0 else MOVES_TO_GO)
        # The margin is for a busy machine, and for the reply to reach the manager.
        return max(0.0, 0.9 * min(turn, share) - 0.03)
