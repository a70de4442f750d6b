"""A person against an engine, one line of input at a time."""

import dataclasses
import io
import sys

import numpy as np

from azjax.analysis.findings import proof_in_words
from azjax.analysis.position import Position
from azjax.drawing.text import POINTS
from azjax.engines.at_level import AtLevel
from azjax.engines.engine import Engine, Task, Thought
from azjax.engines.levels import Level
from azjax.errors import UserError
from azjax.interfaces.cli.terminal import console
from azjax.records.record import Record, Result

HELP = "Type a move such as {}, or undo, hint, resign or quit."


class TerminalGame:
    """`colour` is the person's; by default, that of the side to move."""

    def __init__(
        self, position: Position, engine: Engine, level: Level, colour: str | None
    ) -> None:
        self.position, self.level, self.resigned = position, level, False
        self.person = position.colours.index(colour) if colour else position.mover
        self.opponent = AtLevel(position.game, engine, level)
        self.adviser = engine if level.slips else self.opponent
        self.rng, self.say = np.random.default_rng(), console().print

    def play(self) -> None:
        """Until the game ends, or the input does."""
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        colour = self.position.colours[self.person]
        mark = POINTS[1 if colour == "black" else -1][0]
        self.say(f"You are {colour.title()} ({mark}).", self._help)
        while not self.result:
            if self.position.mover == self.person:
                self.say(self.position)
                if not self._person_acts():
                    return
            else:
                self.position, move, thought = self._turn_of(self.opponent)
                outlook = f", and {_outlook(thought, 'its')}"
                self.say(f"The engine plays {move}{'' if self.level.slips else outlook}.")
        self.say(self.position)
        if self.result == "draw":
            self.say("The game is drawn.")
        else:
            who = "You win" if self.result == colour else "The engine wins"
            self.say(f"{'You resign. ' if self.resigned else ''}{who} as {self.result.title()}.")

    @property
    def result(self) -> Result | None:
        return self.position.colours[1 - self.person] if self.resigned else self.position.result

    def record(self, engine_name: str) -> Record:
        is_black = self.position.colours[self.person] == "black"
        players = ("person", engine_name) if is_black else (engine_name, "person")
        record = dataclasses.replace(
            self.position.record.bare(), result=self.result, players=players
        )
        return dataclasses.replace(record, reason="resignation") if self.resigned else record

    @property
    def _help(self) -> str:
        return HELP.format(self.position.notation.example)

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
                self.say(str(error))

    def _obey(self, word: str) -> bool:
        """True if the position has changed."""
        if word in ("", "help", "?"):
            self.say(self._help)
            return False
        if word == "hint":
            _, move, thought = self._turn_of(self.adviser)
            self.say(f"Try {move}: the engine {_outlook(thought, 'your')}.")
            return False
        if word == "resign":
            self.resigned = True
        elif word == "undo":
            earlier = self.position.before_last_turn_of(self.person)
            if earlier is None:
                raise UserError("There is no move of yours to undo.")
            self.position = earlier
        else:
            self.position = self.position.play_turn(word)
        return True

    def _turn_of(self, engine: Engine) -> tuple[Position, str, Thought]:
        """The position after the engine's whole turn, that turn's name, and its last thought."""
        position, actions = self.position, []
        with console().status("Thinking (the first time, compiling too)..."):
            while position.is_turn_of(self.position.mover):
                (thought,) = engine.think(Task([position.turn()], rng=self.rng))
                position = position.play([thought.action])
                actions.append(thought.action)
        return position, position.notation.format_turn(actions), thought


def _outlook(thought: Thought, whose: str) -> str:
    value = thought.value or 0.0
    chance = f"puts {whose} chance of winning at {(1 + value) / 2:.0%}"
    return f"{chance}: {proof_in_words(value, thought.plies)}" if thought.proven else chance
