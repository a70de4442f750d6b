"""A person against an engine, one line of input at a time, whichever view gives it."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np

from azjax.analysis.analysing import proof_in_words
from azjax.analysis.position import Position
from azjax.config.games import game_entry
from azjax.drawing.text import POINTS, printable
from azjax.engines.at_level import AtLevel
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.levels import Level
from azjax.engines.players import Turn
from azjax.engines.swap2 import Answer, answer_swap2
from azjax.errors import UserError
from azjax.interfaces.cli.game_view import GameView
from azjax.interfaces.cli.human_game import HumanGame
from azjax.interfaces.cli.signals import start_dispensable
from azjax.interfaces.cli.terminal import deferring_ctrl_c
from azjax.models.model import Model
from azjax.paths import expanded
from azjax.records.record import Record
from azjax.records.swap2 import ANSWERS, Choice, Colour, choice_in
from azjax.records.writing import check_destination, write_records

HELP = (
    "Type a move such as {move}, or undo, redo, hint, {verdict}, moves, swap, save FILE, new, "
    "resign or quit."
)
COUNTING = "Two passes end the game. Every stone then counts as alive, so capture dead ones first."
QUIT_WORDS = ("quit", "exit", "q")  # as a whole line, since q is also a column
AFTER_THE_END = ("undo", "moves", "score", "save", "new")
LEAVING = "Type undo, moves, save FILE or new, or Enter to leave"
# By the stones on the board.
SWAP2_PROMPTS = {
    0: "Swap2: type three points on one line, for a black, a white and a black stone.",
    3: (
        "Swap2: type black or white to take that colour, or two points, for a white and a black "
        "stone, to leave the choice to the engine. White moves next."
    ),
    5: "Swap2: type black or white to take that colour. White moves next.",
}
# `swap` is the word at a club, where the player who is asked holds White.
COLOUR_WORDS: dict[str, Colour] = {"black": "black", "swap": "black", "white": "white"}


class TerminalGame:
    """One game after another.

    Args:
        start: where each begins.
        level: the strength at which `model` plays.
        view: shows the game, and gives what the person types.
        seed: decides the engine's random choices.
        name: the engine's, in records.
        file: where the caller will save `records()`.
    """

    def __init__(
        self,
        start: HumanGame,
        model: Model,
        level: Level,
        view: GameView,
        *,
        seed: int,
        name: str,
        file: Path | None = None,
    ) -> None:
        self.start = self.game = start
        self.model, self.level, self.name, self.file = model, level, name, file
        engine, rules = model.engine(), start.position.game
        self.opponent = AtLevel(rules, engine, level)
        self.adviser = engine if level.slips else AtLevel(rules, engine, Level(level.budget))
        self.seed, self.rng = seed, np.random.default_rng(seed)
        self.view, self.print = view, view.say
        self._earlier_games: list[HumanGame] = []
        self._undone: list[HumanGame] = []

    def play(self) -> None:
        """Until the person leaves, or the input ends; from a pipe, also until a game ends."""
        with self.view.opened(self.game):
            self._wait_for_engine = start_dispensable(self._compile_engine)
            self._print_colour()
            self.print(f"{self._help}\nTo repeat this game: --seed {self.seed}.")
            self._take_turns()

    def _compile_engine(self) -> None:
        """While the person thinks. It uses none of the game's random numbers, and keeps no tree."""
        if not self.start.result:
            self.opponent.think(Task([self.start.position.turn()], stop=lambda: True))
            self.opponent.close()

    def _take_turns(self) -> None:
        while True:
            self.view.show(self.game)
            if not self.game.result and not self.game.is_persons_turn:
                self._engine_acts()
                continue
            if self.game.result:
                self._print_result()
                # A program that holds the pipe open waits for the exit.
                if not self.view.is_interactive:
                    return
            elif self.game.in_swap2:
                self.print(SWAP2_PROMPTS[self.game.stones])
            if not self._person_acts():
                return

    def records(self) -> list[Record]:
        """Every game in which a move was made; or if there is none, the present one."""
        games = [game for game in (*self._earlier_games, self.game) if self._has_begun(game)]
        return [game.record(self.name) for game in games or [self.game]]

    def _has_begun(self, game: HumanGame) -> bool:
        return game.resigned or game.position.record.moves != self.start.position.record.moves

    @property
    def _help(self) -> str:
        example = self.game.position.notation.example
        if self.game.position.score is None:
            return HELP.format(move=example, verdict="solve")
        return f"{HELP.format(move=example, verdict='score')}\n{COUNTING}"

    def _print_colour(self) -> None:
        if not self.game.in_swap2:
            mark = POINTS[1 if self.game.colour == "black" else -1][0]
            self.print(f"You are {self.game.colour.title()} ({mark}).")

    def _print_result(self) -> None:
        if self.game.margin:
            self.print(str(self.game.position.notation.score_in_words(self.game.position.state)))
        self.print(self.game.result_in_words)

    def _engine_acts(self) -> None:
        task = Task([], rng=self.rng)
        if self.game.in_swap2:
            stones = self._swap2_of(self.opponent, task).stones
            self.print(
                f"The engine's choice: {_swap2_answer_in_words(self.game.position, stones)}."
            )
            self.game = self.game.after_swap2(stones, choice_in(self.game.stones, stones))
            self._print_colour()
        else:
            position, move, thought = self._turn_of(self.opponent, task)
            mover, self.game = self.game.position.mover, self.game.at(position)
            outlook = "" if self.level.slips else f", and {_outlook(thought, 'its')}"
            deed = "passes" if move == "pass" else f"plays {move}"
            self.print(f"The engine {deed}{outlook}.")
            if self.level.slips and self.view.follows_thoughts and not position.result:
                # The thought was of its best move, which it may not have played.
                task = Task([position.turn()], Budget(0), wanted="analysis")
                mover, (thought,) = position.mover, self.adviser.think(task)
            self.view.rate(position, mover, thought)

    def _person_acts(self) -> bool:
        """Asks until the game changes. False if the person has left."""
        before = self.game
        while self.game is before:
            line = self.view.ask(LEAVING if self.game.result else "Your move")
            word, argument = (*line.split(maxsplit=1), "", "")[:2]
            word = word.lower()
            if not line or line.strip().lower() in QUIT_WORDS:
                return False
            if self.game.result and word not in AFTER_THE_END:
                if word:  # A slip must not cost the game.
                    continue
                return False
            try:
                self._execute(word, argument.strip(), line.strip().lower())
            except UserError as error:
                self.print(printable(error.sentence))
        return True

    def _execute(self, word: str, argument: str, line: str) -> None:
        commands: dict[str, Callable[[], None]] = {
            **dict.fromkeys(("", "help", "?"), lambda: self.print(self._help)),
            "undo": self._undo,
            "redo": self._redo,
            "hint": self._hint,
            "moves": self._list_moves,
            "score": self._print_score,
            "new": self._new,
            "resign": self._resign,
        }
        if word == "save":
            self._save(argument)
        elif word == "solve":
            self._solve(argument)
        elif word in commands and argument:
            raise UserError(f"Type {word} alone on its line.")
        elif word in commands:
            commands[word]()
        else:
            self._move(line)
            self._undone.clear()

    def _move(self, line: str) -> None:
        if self.game.in_swap2:
            self.game = self.game.after_swap2(*_parse_swap2_answer(self.game.position, line))
            self._print_colour()
        elif line == "swap":
            self.game = self.game.with_sides_changed()
            self._print_colour()
        else:
            self.game = self.game.at(self.game.position.play_turn(line))

    def _undo(self) -> None:
        earlier = self.game.undone()
        self._undone.append(self.game)
        self.game = earlier

    def _redo(self) -> None:
        if not self._undone:
            raise UserError("There is nothing to redo.")
        self.game = self._undone.pop()

    def _resign(self) -> None:
        if self.game.in_swap2:
            raise UserError("The colours are not settled yet; type new or quit instead.")
        self.game = dataclasses.replace(self.game, resigned=True)

    def _new(self) -> None:
        if self._has_begun(self.game):
            if self.file:  # It has to hold this game and the next.
                check_destination(self.file, count=len(self.records()) + 1)
            self._earlier_games.append(self.game)
        self.game = dataclasses.replace(self.start)
        self._undone.clear()
        self.opponent.close()
        self.print("A new game.")
        self._print_colour()

    def _list_moves(self) -> None:
        self.print(" ".join(self.game.position.moves) or "No move has been played.")

    def _print_score(self) -> None:
        position = self.game.position
        if position.score is None:
            raise UserError("This game is not won on points.")
        leader = "Black" if position.score > 0 else "White"
        count = position.notation.score_in_words(position.state)
        self.print(" ".join(filter(None, [count, f"{leader} leads by {abs(position.score):g}."])))

    def _save(self, name: str) -> None:
        if not name:
            raise UserError("Name a new file, as in: save game.sgf")
        path = Path(name.strip("\"'"))
        if self.file and expanded(path).resolve() == expanded(self.file).resolve():
            raise UserError(f"{path} is written when you leave; to save now, name another file.")
        if not game_entry(self.game.position.record.game.name).has_records:
            raise UserError("This game has no record format; type moves to copy it as text.")
        try:
            write_records([self.game.record(self.name)], path)
        except OSError as error:
            raise UserError(f"cannot write {path} ({error.strerror}); name another file.") from None
        self.print(printable(f"Saved the game to {path}."))

    def _solve(self, seconds: str) -> None:
        try:
            limit = float(seconds) if seconds else None
        except ValueError:
            raise UserError("Type solve alone, or with its seconds, as in: solve 30") from None
        with deferring_ctrl_c() as interrupted, self.view.busy("Solving..."):
            solution = self.model.solve(
                self.game.position, limit, stop=interrupted, shorten="briefly"
            )
        self.print(solution.summary())

    def _hint(self) -> None:
        rng = np.random.default_rng(self.seed)  # not the opponent's, whose choices it would change
        with deferring_ctrl_c() as interrupted:
            task = Task([], rng=rng, stop=interrupted)
            if self.game.in_swap2:
                stones = self._swap2_of(self.adviser, task).stones
                self.print(f"Try this: {_swap2_answer_in_words(self.game.position, stones)}.")
            else:
                position, move, thought = self._turn_of(self.adviser, task)
                stones = position.record.moves[self.game.stones :]
                self.view.rate(self.game.position, self.game.position.mover, thought)
                self.print(f"Try {move}: the engine {_outlook(thought, 'your')}.")
        self.view.suggest(stones)

    def _swap2_of(self, engine: Engine, task: Task) -> Answer:
        position = self.game.position
        with self._thinking():
            return answer_swap2(position.game, engine, _task_at(position, task))

    def _turn_of(self, engine: Engine, task: Task) -> tuple[Position, str, Thought]:
        """The position after the engine's whole turn, that turn's name, and its last thought."""
        position, actions = self.game.position, []
        with self._thinking():
            while position.is_turn_of(self.game.position.mover):
                if self.view.follows_thoughts:
                    task = dataclasses.replace(
                        task, report=functools.partial(self._report, position)
                    )
                (thought,) = engine.think(_task_at(position, task))
                position = position.play([thought.action])
                actions.append(thought.action)
        return position, position.notation.format_turn(actions), thought

    def _report(self, position: Position, turn: Turn, thought: Thought) -> None:
        self.view.thinking(position, thought)

    def _thinking(self) -> contextlib.AbstractContextManager[object]:
        with self.view.busy("Compiling..."):
            self._wait_for_engine()
        return self.view.busy("Thinking...")


def _task_at(position: Position, task: Task) -> Task:
    return dataclasses.replace(task, turns=[position.turn()])


def _outlook(thought: Thought, whose: str) -> str:
    value = thought.value or 0.0
    chance = f"puts {whose} chance of winning at {(1 + value) / 2:.0%}"
    return f"{chance}: {proof_in_words(value, thought.plies)}" if thought.proven else chance


def _parse_swap2_answer(position: Position, line: str) -> tuple[tuple[int, ...], Choice | None]:
    """The stones to place, and the choice if one is made. One point takes White, and plays it."""
    placed = len(position.record.moves)
    if line in COLOUR_WORDS:
        if not placed:
            raise UserError(SWAP2_PROMPTS[placed])
        return (), Choice(COLOUR_WORDS[line], placed)
    stones = tuple(position.notation.parse_moves(line))
    if not stones or len(stones) not in ANSWERS[placed]:
        raise UserError(SWAP2_PROMPTS[placed])
    return stones, choice_in(placed, stones)


def _swap2_answer_in_words(position: Position, stones: tuple[int, ...]) -> str:
    points = " ".join(map(position.notation.format_move, stones))
    return (
        "take Black",
        f"take White, and play {points}",
        f"add {points}, and hand back the choice of colour",
        f"open with {points}",
    )[len(stones)]
