"""Any Go program that speaks the Go Text Protocol, as a player."""

from collections.abc import Sequence

from azjax.core.game import Game
from azjax.engines.players import RESIGNATION, Forfeit, Turn
from azjax.engines.programs import GRACE_SECONDS, Dialect, Misconduct, Process, ProgramPlayer
from azjax.errors import UserError
from azjax.games.go.game import Go

# For a move when there is no clock, and for any other command: a network may have to load first.
PATIENCE_SECONDS = 120.0
GTP = Dialect(reply=r"[=?](?:\s|$)", goodbye="quit")
COLOURS = "b", "w"
# It tells `azjax gtp` that every stone counts as alive. Other programs may refuse it.
ALL_ALIVE = "azjax-all_alive"


class GtpPlayer(ProgramPlayer):
    """With `seconds` it is told of that clock for each move, and held to it."""

    def __init__(
        self, game: Game, command: Sequence[str], seconds: float | None, processes: int
    ) -> None:
        if not isinstance(game, Go):
            raise UserError("GTP engines play Go; choose go_9x9 or go_19x19.", argument="game")
        super().__init__(command, processes)
        self.game, self.seconds = game, seconds

    def _move(self, turn: Turn) -> int | Forfeit:
        known = len(turn.moves) - 1
        if not self._lacks_only_the_last_move(turn):
            self._new_game(turn.seat)
            known = 0
        for ply in range(known, len(turn.moves)):
            point = self.game.notation.format_move(turn.moves[ply]).upper()
            self._ask(turn.seat, f"play {COLOURS[ply % 2]} {point}")
        limit = self.seconds + GRACE_SECONDS if self.seconds else PATIENCE_SECONDS
        answer = self._ask(turn.seat, f"genmove {COLOURS[len(turn.moves) % 2]}", limit)
        return RESIGNATION if answer.lower() == "resign" else self._action(answer, turn)

    def _new_game(self, seat: int) -> None:
        if seat not in self._processes:
            self._processes[seat] = Process(self.command, GTP)
            self._processes[seat].ask([ALL_ALIVE], PATIENCE_SECONDS)
        for command in (f"boardsize {self.game.size}", "clear_board", f"komi {self.game.komi}"):
            self._ask(seat, command)
        if self.seconds:
            # GTP counts whole seconds. An engine need not know this command, so any reply will do.
            clock = f"time_settings 0 {max(1, int(self.seconds))} 1"
            self._processes[seat].ask([clock], PATIENCE_SECONDS)

    def _ask(self, seat: int, command: str, seconds: float = PATIENCE_SECONDS) -> str:
        reply = self._processes[seat].ask([command], seconds)
        if reply.startswith("?"):
            raise Misconduct(f"answered {command} with {reply[:80]!r}")
        return reply.removeprefix("=").strip()

    def _action(self, answer: str, turn: Turn) -> int:
        notation = self.game.notation
        try:
            (action,) = notation.parse_moves(answer)
        except ValueError:
            raise Misconduct(f"answered {answer[:80]!r} instead of a move") from None
        if not turn.legal[action]:
            raise Misconduct(
                f"played illegally: {answer} {notation.why_illegal(turn.state, action)}"
            )
        return action
