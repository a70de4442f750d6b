"""A person against a model, one line of input at a time."""

import io
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from azjax.core.batching import stack, take
from azjax.core.stepping import PASS_OVER, Status, advance
from azjax.drawing.text import POINTS, draw_board
from azjax.engines.levels import Level
from azjax.errors import UserError
from azjax.games.typing_moves import notation_of
from azjax.interfaces.cli.terminal import console
from azjax.models.model import Model

HELP = "Type a move such as {}, or undo, hint, resign or quit."


class _Ply(NamedTuple):
    action: int  # the one that led here
    state: Any
    status: Status


class TerminalGame:
    """`colour` is the person's; by default, that of the side to move."""

    def __init__(
        self, model: Model, start: Any, moves: Sequence[int], colour: str | None, level: Level
    ) -> None:
        self.game, self.notation = model.game, notation_of(model.game)
        self.level, self.rng = level, np.random.default_rng()
        self.full_strength = model.spec.search.simulations
        self.thinker, self.output = model.thinker(), console()
        self.plies, self.resigned = [self._after(start, PASS_OVER)], False
        for action in moves:
            self.plies.append(self._after(self.plies[-1].state, action))
        self.person = self.notation.sides.index(colour) if colour else self._mover

    def play(self) -> None:
        """Until the game ends, or the input does."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        say, sides = self.output.print, self.notation.sides
        mark = POINTS[1 if sides[self.person] == "black" else -1][0]
        say(f"You are {sides[self.person].title()} ({mark}).", HELP.format(self.notation.example))
        while self.first_players_result is None:
            if self._mover == self.person:
                self._draw()
                if not self._person_acts():
                    return
            else:
                turn, move, chance = self._engines_turn(self.level)
                self.plies += turn
                outlook = f", and puts its chance of winning at {chance:.0%}"
                say(f"The engine plays {move}{'' if self.level.slips else outlook}.")
        self._draw()
        if not self.first_players_result:
            say("The game is drawn.")
        else:
            winner = int(self.first_players_result < 0)
            who = "You win" if winner == self.person else "The engine wins"
            say(f"{'You resign. ' * self.resigned}{who} as {sides[winner].title()}.")

    @property
    def moves(self) -> tuple[int, ...]:
        return tuple(ply.action for ply in self.plies[1:])

    @property
    def first_players_result(self) -> float | None:
        if self.resigned:
            return 2 * self.person - 1
        status = self.plies[-1].status
        return float(status.returns[0]) if status.over else None

    @property
    def _mover(self) -> int:
        return int(self.plies[-1].status.to_play)

    def _person_acts(self) -> bool:
        """Asks until the position changes. False if the person has left."""
        while True:
            print("Your move: ", end="", flush=True)
            line = sys.stdin.readline()
            if not line or not sys.stdin.isatty():
                print()
            word = line.strip().lower()
            if not line or word in ("quit", "exit", "q"):
                return False
            try:
                if self._obey(word):
                    return True
            except UserError as error:
                self.output.print(str(error))

    def _obey(self, word: str) -> bool:
        """True if the position has changed."""
        if word in ("", "help", "?"):
            self.output.print(HELP.format(self.notation.example))
            return False
        if word == "hint":
            _, move, chance = self._engines_turn(Level(None) if self.level.slips else self.level)
            self.output.print(
                f"Try {move}: the engine puts your chance of winning at {chance:.0%}."
            )
            return False
        if word == "resign":
            self.resigned = True
        elif word == "undo":
            self._undo()
        else:
            self.plies += self._checked(self.notation.parse(word))
        return True

    def _undo(self) -> None:
        ours = [ply.status.to_play == self.person for ply in self.plies]
        starts = [i for i, mine in enumerate(ours) if mine and (i == 0 or not ours[i - 1])]
        if len(starts) < 2:
            raise UserError("There is no move of yours to undo.")
        del self.plies[starts[-2] + 1 :]

    def _checked(self, actions: list[int]) -> list[_Ply]:
        turn = [self.plies[-1]]
        for action in actions:
            if not turn[-1].status.legal[action]:
                reason = self.notation.why_illegal(turn[-1].state, action)
                raise UserError(f"{self.notation.format(actions)} {reason}.")
            turn.append(self._after(turn[-1].state, action))
        return turn[1:]

    def _engines_turn(self, level: Level) -> tuple[list[_Ply], str, float]:
        """What the engine would play for the mover, its name, and the mover's chance of winning."""
        budget = self.full_strength if level.simulations is None else level.simulations
        turn = [self.plies[-1]]
        with self.output.status("Thinking (the first time, compiling too)..."):
            while turn[-1].status.to_play == self._mover and not turn[-1].status.over:
                state = turn[-1].state
                thought = self.thinker.think(state, budget)
                turn.append(
                    self._after(state, level.move(self.rng, self.game, state, thought.action))
                )
        move = self.notation.format([ply.action for ply in turn[1:]])
        return turn[1:], move, (1 + thought.value) / 2

    def _after(self, state: Any, action: int) -> _Ply:
        return _Ply(action, *take(advance(self.game, stack([state]), [action]), 0))

    def _draw(self) -> None:
        (action, state, _), notation = self.plies[-1], self.notation
        last = -1 if action == PASS_OVER else notation.point(state, action)
        board, line = notation.board(state), notation.winning_line(state)
        self.output.print(draw_board(board, last, line, notation.columns))
