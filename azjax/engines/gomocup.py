"""Any Gomocup engine as a player."""

import contextlib
import re
import time
from collections.abc import Sequence

from azjax.core.game import Game
from azjax.engines.players import Forfeit, Turn
from azjax.engines.programs import GRACE_SECONDS, Dialect, Misconduct, Process, ProgramPlayer
from azjax.errors import UserError
from azjax.games.gomoku.game import Gomoku
from azjax.games.gomoku.gomocup import NO_LIMIT, RULE_CODES

START_SECONDS = 10.0
POINT = r"(-?\d{1,9})\s*,\s*(-?\d{1,9})"
POINTS = rf"{POINT}(?:\s+{POINT})*"
GOMOCUP = Dialect(
    reply=rf"(?i)OK$|SWAP$|ERROR|UNKNOWN|SUGGEST\s|{POINTS}$",
    goodbye="END",
    settle_seconds=0.02,  # Rapfi can drop a command that arrives just after its move.
)


class GomocupPlayer(ProgramPlayer):
    """Limited by `nodes` a move, `seconds` a move, or both."""

    def __init__(
        self,
        game: Game,
        command: Sequence[str],
        nodes: int | None,
        seconds: float,
        processes: int,
        cores: int = 1,
    ) -> None:
        if not isinstance(game, Gomoku) or game.in_a_row != 5 or game.max_stones:
            raise UserError("Gomocup engines play Gomoku, with five in a row; choose such a game.")
        super().__init__(command, processes)
        self.game, self.nodes, self.seconds, self.cores = game, nodes, seconds, cores
        self._swap2_has_owners = False

    def answer_swap2(self, turn: Turn) -> tuple[int, ...] | Forfeit:
        """The stones that the engine answers SWAP2BOARD with; none if it swaps."""
        try:
            reply = self._ask_swap2(turn)
            if reply.upper().startswith("ERROR") and turn.moves and not self._swap2_has_owners:
                # The protocol gives these stones no owners, but Rapfi refuses them without.
                self._swap2_has_owners = True
                self._end(turn.seat)
                reply = self._ask_swap2(turn)
            if reply.upper() == "SWAP":
                return ()
            if not re.fullmatch(POINTS, reply):
                raise Misconduct(f"answered SWAP2BOARD with {reply[:80]!r}")
            return tuple(self._action(point[0], turn) for point in re.finditer(POINT, reply))
        except Misconduct as misconduct:
            self._end(turn.seat)
            return Forfeit(str(misconduct))

    def _move(self, turn: Turn) -> int:
        if self._lacks_only_the_last_move(turn):
            request = [f"TURN {self._point(turn.moves[-1])}"]
        else:
            request = self._new_game(turn.seat) + self._whole_board(turn)
        return self._action(self._ask(turn, request), turn)

    def _ask_swap2(self, turn: Turn) -> str:
        stones = self._owned(turn) if self._swap2_has_owners else map(self._point, turn.moves)
        return self._ask(turn, [*self._new_game(turn.seat), "SWAP2BOARD", *stones, "DONE"])

    def _ask(self, turn: Turn, request: list[str]) -> str:
        process, seconds = self._processes[turn.seat], self.seconds + GRACE_SECONDS
        deadline = time.monotonic() + seconds
        reply = process.ask([f"INFO time_left {NO_LIMIT}", *request], seconds)
        # A suggested move is not on the engine's own board until it has been told to play it.
        if suggestion := re.fullmatch(rf"(?i)SUGGEST\s+{POINT}", reply):
            left = round(max(deadline - time.monotonic(), GRACE_SECONDS), 1)
            return process.ask([f"PLAY {suggestion[1]},{suggestion[2]}"], left)
        return reply

    def _new_game(self, seat: int) -> list[str]:
        """Readies the seat's process with an empty board, and returns the lines of its settings."""
        self._boards.pop(seat, None)
        if seat in self._processes and not self._restarts(self._processes[seat]):
            self._end(seat)
        if seat not in self._processes:
            process = self._processes[seat] = Process(self.command, GOMOCUP)
            reply = process.ask([f"START {self.game.size}"], START_SECONDS)
            if reply.upper() != "OK":
                raise Misconduct(f"answered START {self.game.size} with {reply[:80]!r}")
        return [
            f"INFO rule {RULE_CODES[self.game.rule]}",
            f"INFO timeout_turn {round(1000 * self.seconds)}",
            "INFO timeout_match 0",
            f"INFO thread_num {self.cores}",
            *([f"INFO max_node {self.nodes}"] if self.nodes else []),
        ]

    def _whole_board(self, turn: Turn) -> list[str]:
        return ["BOARD", *self._owned(turn), "DONE"] if turn.moves else ["BEGIN"]

    def _owned(self, turn: Turn) -> list[str]:
        """Each stone's point, with 1 if it is the mover's and 2 if not."""
        return [
            f"{self._point(action)},{1 + (len(turn.moves) - index) % 2}"
            for index, action in enumerate(turn.moves)
        ]

    def _restarts(self, process: Process) -> bool:
        with contextlib.suppress(Misconduct):
            return process.ask(["RESTART"], START_SECONDS).upper() == "OK"
        return False

    def _point(self, action: int) -> str:
        return f"{action % self.game.size},{action // self.game.size}"

    def _action(self, reply: str, turn: Turn) -> int:
        point, size = re.fullmatch(POINT, reply), self.game.size
        if not point:
            raise Misconduct(f"answered {reply[:80]!r} instead of a move")
        column, row = int(point[1]), int(point[2])
        action = row * size + column if 0 <= column < size else -1
        if reason := self.game.why_illegal(turn.state, action):
            raise Misconduct(f"played illegally: {column},{row} {reason}")
        return action
