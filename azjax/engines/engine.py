"""The Engine: a player that takes a budget, gives its reasons, and reports as it goes.

The terminal, the web board, the brain, analysis and the arena all get their moves from one.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from azjax.engines.players import Player, Turn
from azjax.errors import UserError


class Budget(NamedTuple):
    """How long to think about each position: whichever limit comes first.

    With neither, the engine chooses. With `seconds=math.inf`, it thinks until it is stopped.
    """

    simulations: int | None = None
    seconds: float | None = None
    is_exact: bool = False  # spend it all, even on a move that is forced or proven
    saves_time: bool = False  # unspent seconds are kept, so stop once no other move can catch up

    def or_else(self, usual: "Budget") -> "Budget":
        """This budget; or if it sets no limit, the limits of the usual one."""
        if self.simulations is None and self.seconds is None:
            return usual._replace(is_exact=self.is_exact)
        return self


class Option(NamedTuple):
    """A move that the engine has weighed."""

    line: list[int]  # the move, and then the moves that it expects
    visits: int = 0
    prior: float = 0.0
    value: float | None = None  # -1 to 1, for the mover; None if it was never tried
    proven: bool = False


class Variation(NamedTuple):
    """A move near the top of a search tree, with the likeliest replies."""

    action: int
    player: int
    visits: int
    value: float  # for that player
    replies: list["Variation"]


class Thought(NamedTuple):
    """What an engine makes of one position. Only the action is required."""

    action: int
    value: float | None = None  # -1 to 1, for the mover
    proven: bool = False  # the value is exact
    forced: bool = False  # no other move needs a look
    options: Sequence[Option] = ()  # best first
    simulations: int = 0  # spent on this position, on top of any that a kept tree had
    variations: Sequence[Variation] = ()
    plies: int | None = None  # a proven win or loss comes within this many moves, of both sides


@dataclasses.dataclass(frozen=True)
class Task:
    """What an engine is asked.

    Attributes:
        turns: the positions, none of them finished.
        budget: for each of them.
        rng: the source of every random choice, so that a seed repeats a limited search.
        wanted: `move` asks for no more than the action, as in a match. `reasons` asks for the value
            and the options too, in a game that goes on, so a tree is worth keeping. `analysis` adds
            the variations, and is answered the same whatever was asked before.
        seats: the most turns that a later task will have, so that one batch size can serve all.
        variations: the depth and the width of those of an analysis.
        report: gets the thought so far, a few times a second.
        stop: is asked as often. If it says yes, the engine answers with what it has.
    """

    turns: Sequence[Turn]
    budget: Budget = Budget()  # noqa: RUF009 (it is immutable)
    _: dataclasses.KW_ONLY
    rng: np.random.Generator = dataclasses.field(default_factory=np.random.default_rng)
    wanted: Literal["move", "reasons", "analysis"] = "reasons"
    seats: int = 1
    variations: tuple[int, int] = 3, 3
    report: Callable[[Turn, Thought], None] | None = None
    stop: Callable[[], bool] = lambda: False


class Engine(Player):
    """Subclasses give `think`, and can then enter matches.

    >>> class FirstFree(Engine):
    ...     def think(self, task):
    ...         return [Thought(int(turn.legal.argmax())) for turn in task.turns]
    >>> turn = Turn(seat=0, moves=(0,), state=None, legal=np.array([False, True, True]))
    >>> FirstFree().choose(np.random.default_rng(), [turn], seats=1)
    [1]
    """

    def think(self, task: Task) -> Sequence[Thought]:
        """A thought for each of the task's turns."""
        raise NotImplementedError

    def choose(self, rng: np.random.Generator, turns: Sequence[Turn], seats: int) -> list[int]:
        task = Task(turns, rng=rng, wanted="move", seats=seats)
        thoughts = self.think(task)
        if len(thoughts) != len(turns) or not all(isinstance(t, Thought) for t in thoughts):
            raise UserError(
                f"{type(self).__name__}.think must give one azjax.Thought for each turn."
            )
        return [thought.action for thought in thoughts]
