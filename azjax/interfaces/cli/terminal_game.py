"""A person against a model, one line of input at a time."""

import dataclasses
import io
import sys

import jax
import numpy as np

from azjax.drawing.text import draw_board
from azjax.errors import UserError
from azjax.evaluation.levels import Level
from azjax.search.thinker import Thought
from azjax.games.notation import parse_moves
from azjax.games.replaying import take
from azjax.interfaces.cli.terminal import console
from azjax.records.judging import start_states
from azjax.records.record import COLOURS, Record, Result, result_of
from azjax.storage.model import Model

HELP = "Type a move such as {}, or undo, hint, resign or quit."


class TerminalGame:
    def __init__(self, model: Model, start: Record, person: int, level: Level) -> None:
        self.game, self.start, self.person = model.game, start, person
        self.level, self.rng = level, np.random.default_rng()
        self.full_strength = model.spec.search.simulations
        self.thinker, self.output = model.thinker(), console()
        self.states = [take(start_states([start]), 0)]
        self.moves: list[int] = []
        self.resigned = False
        for action in start.moves:
            self._make(action)

    def play(self) -> None:
        """Until the game ends, or the input does."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        game, say = self.game, self.output.print
        say(f"You are {COLOURS[self.person].title()} ({'XO'[self.person]}).", self._help)
        while not self.states[-1].over and not self.resigned:
            if game.to_play(self.states[-1]) == self.person:
                self._draw()
                if not self._person_acts():
                    return
            else:
                thought = self._think(self.level.simulations)
                action = self.level.move(self.rng, game, self.states[-1], thought.action)
                self._make(action)
                move, chance = game.format_move(action), (1 + thought.value) / 2
                outlook = f", and puts its chance of winning at {chance:.0%}"
                say(f"The engine plays {move}{'' if self.level.slips else outlook}.")
        self._draw()
        if self.result == "draw":
            say("The game is drawn.")
        else:
            winner = "You win" if self.result == COLOURS[self.person] else "The engine wins"
            say(f"{'You resign. ' * self.resigned}{winner} as {str(self.result).title()}.")

    @property
    def result(self) -> Result | None:
        if self.resigned:
            return COLOURS[1 - self.person]
        return result_of(self.states[-1].outcome) if self.states[-1].over else None

    def record(self) -> Record:
        return dataclasses.replace(self.start, moves=tuple(self.moves), result=self.result)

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
            self.output.print(self._help)
            return False
        if word == "hint":
            thought = self._think(None if self.level.slips else self.level.simulations)
            move, chance = self.game.format_move(thought.action), (1 + thought.value) / 2
            self.output.print(
                f"Try {move}: the engine puts your chance of winning at {chance:.0%}."
            )
            return False
        if word == "resign":
            self.resigned = True
        elif word == "undo":
            if len(self.moves) < 2:
                raise UserError("There is no move of yours to undo.")
            del self.moves[-2:], self.states[-2:]
        else:
            actions = parse_moves(word, self.game.size)
            if len(actions) != 1:
                raise UserError("Give one move at a time.")
            self._make(actions[0])
        return True

    def _make(self, action: int) -> None:
        self.states.append(jax.device_get(self.game.play(self.states[-1], action)))
        self.moves.append(action)

    def _think(self, simulations: int | None) -> Thought:
        budget = self.full_strength if simulations is None else simulations
        with self.output.status("Thinking (the first time, compiling too)..."):
            return self.thinker.think(self.states[-1], budget)

    def _draw(self) -> None:
        state = self.states[-1]
        line = np.asarray(self.game.winning_line(state)) if state.over else state.board > 1
        self.output.print(draw_board(state.board, self.moves[-1] if self.moves else -1, line))

    @property
    def _help(self) -> str:
        return HELP.format(self.game.format_move(self.game.size // 2 * (self.game.size + 1)))
