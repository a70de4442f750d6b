"""The Gomocup protocol, from the brain's side."""

import contextlib
import dataclasses
import itertools
import re
import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.gomoku.gomocup import RULES_BY_CODE
from azjax.interfaces.gomocup.background import BackgroundModel, Stones
from azjax.interfaces.gomocup.clock import Limits
from azjax.version import VERSION

OURS, THEIRS = 1, 2
SMALLEST, LARGEST = 5, 26
FLAGS = {"trust": "--trust"}


class Brain:
    """A command that fails gets `ERROR`, and leaves the board as it was."""

    def __init__(self, model: BackgroundModel, say: Callable[[str], None]) -> None:
        self.model, self.say = model, say
        self.limits = Limits()
        self.size: int | None = None
        self.stones: dict[int, int] = {}  # the owner of each taken point, in the order played
        self.clock_is_ours = False

    def serve(self, lines: Iterable[str]) -> None:
        """Answers commands until `END`, or the end of input."""
        with contextlib.suppress(UserError):
            self._prepare(max(self.model.spec.game.size, SMALLEST))
        stripped = filter(None, map(str.strip, lines))
        commands = itertools.takewhile(lambda line: line.upper() != "END", stripped)
        for line in commands:
            word, argument = (*line.split(maxsplit=1), "")[:2]
            try:
                self._obey(word.upper(), argument, commands)
            except EOFError:
                return
            except UserError as error:
                self.say(f"ERROR {' '.join(error.worded(FLAGS.get).split())}")
            except Exception as error:  # Nothing else can show it: standard error is closed.
                self.say(f"ERROR {' '.join(str(error).split()) or type(error).__name__}")

    def _obey(self, command: str, argument: str, following: Iterator[str]) -> None:
        match command:
            case "INFO":
                self._info(*(*argument.lower().split(), "", "")[:2])
            case "ABOUT":
                self.say(f'name="azjax", version="{VERSION}"')
            case "START" | "RECTSTART":
                self._start(argument)
            case "RESTART":
                self._start(str(self._side))
            case "BEGIN" if self.stones:
                raise UserError("BEGIN needs an empty board; send RESTART first.")
            case "BEGIN":
                self._move({})
            case "TURN":
                self._move(self._placed(self.stones, argument, THEIRS))
            case "BOARD":
                self._move(self._read_board(_block(following)))
            case "TAKEBACK":
                if self.stones.pop(self._point(argument), None) is None:
                    raise UserError(f"there is no stone on {argument} to take back.")
                self.say("OK")
            case _:
                if command in ("SWAP2BOARD", "YXBOARD"):
                    _block(following)
                self.say(f"UNKNOWN command {command[:40]!a}")

    def _info(self, key: str, value: str) -> None:
        """INFO is never answered. A rule that we cannot play is refused at the next move."""
        known = {field.name for field in dataclasses.fields(Limits)}
        if key in known and re.fullmatch(r"-?\d{1,20}", value):
            setattr(self.limits, key, int(value))
            self.clock_is_ours &= key != "time_left"
            with contextlib.suppress(UserError):
                self._prepare(self._side)

    def _start(self, argument: str) -> None:
        self.size = None
        sides = set(re.split(r"[\s,]+", argument))
        if len(sides) != 1 or not sides <= {str(n) for n in range(SMALLEST, LARGEST + 1)}:
            raise UserError(f"the board must be square, with a side from {SMALLEST} to {LARGEST}.")
        size = int(sides.pop())
        self.model.caution_for(GameConfig(size=size))
        if self.clock_is_ours:  # It ran for the last game. A manager's own figure stands.
            self.limits.time_left = None
        self.size, self.stones = size, {}
        self.say("OK")
        with contextlib.suppress(UserError):
            self._prepare(size)

    def _prepare(self, size: int) -> GameConfig:
        if self.limits.rule not in RULES_BY_CODE:
            raise UserError(f"rule {self.limits.rule} is not supported; use 0, 1 or 4.")
        game = GameConfig(size=size, rule=RULES_BY_CODE[self.limits.rule])
        self.model.prepare(game, self.limits.max_memory, self.limits.thread_num)
        return game

    def _move(self, stones: dict[int, int]) -> None:
        began, size, limits = time.monotonic(), self._side, self.limits
        game = self._prepare(size)
        if len(stones) == size * size:
            raise UserError("the board is full.")
        # The protocol gives owners, not colours: whoever has fewer stones on their turn is White.
        player = int(2 * list(stones.values()).count(OURS) < len(stones))
        board = np.zeros((size, size), np.int8)
        for point, owner in stones.items():
            board.flat[point] = 1 if (owner == OURS) == (player == 0) else -1
        if not self.stones and (caution := self.model.caution_for(game)):
            self.say(f"MESSAGE this model {caution}")

        nodes = limits.max_node if limits.max_node > 0 else None
        action, remark = self.model.move(
            Stones(board, player, list(stones)), nodes, limits.seconds()
        )
        self.stones = stones | {action: OURS}
        self.say(f"MESSAGE {remark}")
        self.say(f"{action % size},{action // size}")
        limits.spend(time.monotonic() - began)
        self.clock_is_ours = True

    def _read_board(self, lines: list[str]) -> dict[int, int]:
        stones: dict[int, int] = {}
        for line in lines:
            point, _, owner = line.rpartition(",")
            if owner.strip() not in ("1", "2"):
                raise UserError(f"{line[:40]!a} is not x,y,1 or x,y,2.")
            stones = self._placed(stones, point, int(owner))
        return stones

    def _placed(self, stones: dict[int, int], text: str, owner: int) -> dict[int, int]:
        if self._point(text) in stones:
            raise UserError(f"{text} is already taken.")
        return stones | {self._point(text): owner}

    def _point(self, text: str) -> int:
        point, size = re.fullmatch(r"\s*(\d{1,2})\s*,\s*(\d{1,2})\s*", text), self._side
        if not point or max(int(point[1]), int(point[2])) >= size:
            raise UserError(f"{text[:40]!a} is not a point; send x,y from 0 to {size - 1}.")
        return int(point[2]) * size + int(point[1])

    @property
    def _side(self) -> int:
        if self.size is None:
            raise UserError("there is no board yet; send START first.")
        return self.size


def _block(lines: Iterator[str]) -> list[str]:
    block: list[str] = []
    for line in lines:
        if line.upper() == "DONE":
            return block
        block.append(line)
    raise EOFError
