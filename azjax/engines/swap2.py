"""Swap2, as any engine plays it. `records/swap2.py` has the steps."""

import dataclasses
import math
import time
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from azjax.core.batching import stack, take
from azjax.core.stepping import PASS_OVER, advance, replay_moves
from azjax.engines.at_level import AtLevel
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.players import Forfeit, Player, Turn

# A colour is clearly better from this value on, which is a 55% chance of winning.
CLEARLY_BETTER = 0.1


class Heat(NamedTuple):
    """One round of the contest among random openings, from which the most even go on."""

    entries: int
    simulations: int | None  # for each, at most; None for the whole budget
    share: float  # of the time left


HEATS = Heat(64, 1, share=0.3), Heat(8, 64, share=0.4), Heat(3, None, share=1.0)


class Answer(NamedTuple):
    """The stones to place: none takes Black, one takes White, and more leave the choice open."""

    stones: tuple[int, ...]
    value: float  # -1 to 1 for White, in the position from which a colour is taken


def answer_swap2(game: Any, engine: Engine, task: Task) -> Answer:
    """The engine's step, in the task's one turn, which has 0, 3 or 5 stones.

    The game has `HasSwap2`. Seconds in the budget are for the whole answer, and simulations for
    each of the few positions that it searches in full.
    """
    (turn,) = task.turns
    budget = task.budget.or_else(engine.level.budget if isinstance(engine, AtLevel) else Budget())
    chooser = _Chooser(game, engine, dataclasses.replace(task, budget=budget))
    if not turn.moves:
        return chooser.most_even(turn, stones=3)
    may_add = len(turn.moves) == 3
    thought = chooser.think(turn, budget.simulations, chooser.seconds_left / (2 if may_add else 1))
    value = thought.value or 0.0
    if may_add and abs(value) < CLEARLY_BETTER and not chooser.must_stop:
        # With little to choose between the colours, it helps to leave the opener's preparation
        # and make them choose, as long as that offers them no more than is given up.
        offer = chooser.most_even(turn, stones=2)
        if abs(offer.value) <= abs(value):
            return offer
    return Answer((thought.action,) if value >= 0 else (), value)


@runtime_checkable
class PlaysSwap2(Protocol):
    """A player with its own way to answer, such as another program."""

    def answer_swap2(self, turn: Turn) -> tuple[int, ...] | Forfeit:
        """The stones of a player's own answer."""


def swap2_stones_of(
    game: Any, player: Player, rng: np.random.Generator, turn: Turn, seats: int
) -> tuple[int, ...] | Forfeit:
    """Any player's answer. One that can only choose moves opens at random, and takes White."""
    if isinstance(player, PlaysSwap2):
        return player.answer_swap2(turn)
    if isinstance(player, Engine):
        return answer_swap2(game, player, Task([turn], rng=rng)).stones
    if not turn.moves:
        return game.swap2_stones(rng, turn.state, 3)
    (move,) = player.choose(rng, [turn], seats)
    return move if isinstance(move, Forfeit) else (move,)


class _Chooser:
    """An engine, and what is left of a task's time."""

    def __init__(self, game: Any, engine: Engine, task: Task) -> None:
        self.game, self.engine, self.task = game, engine, task
        seconds = task.budget.seconds
        self._deadline = time.monotonic() + (math.inf if seconds is None else seconds)

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)

    @property
    def must_stop(self) -> bool:
        return not self.seconds_left or self.task.stop()

    def think(self, turn: Turn, simulations: int | None, seconds: float) -> Thought:
        budget = Budget(simulations, None if self.task.budget.seconds is None else seconds)
        task = dataclasses.replace(
            self.task, turns=[turn], budget=budget, wanted="reasons", report=None
        )
        return self.engine.think(task)[0]

    def most_even(self, turn: Turn, stones: int) -> Answer:
        """Of random ways to add so many stones, the one whose value is nearest to 0."""
        entries = [
            self.game.swap2_stones(self.task.rng, turn.state, stones)
            for _ in range(HEATS[0].entries)
        ]
        ranked: list[Answer] = []
        for heat in HEATS:
            if ranked and self.must_stop:
                break
            ranked = self._ranked(turn, entries[: heat.entries], heat)
            entries = [answer.stones for answer in ranked]
        return ranked[0]

    def _ranked(self, turn: Turn, entries: list[tuple[int, ...]], heat: Heat) -> list[Answer]:
        """The most even first. Those that there is no time for are left out."""
        limits = [n for n in (heat.simulations, self.task.budget.simulations) if n is not None]
        ends = time.monotonic() + heat.share * self.seconds_left
        answers: list[Answer] = []
        for stones in entries:
            seconds = (ends - time.monotonic()) / (len(entries) - len(answers))
            if answers and (seconds <= 0 or self.task.stop()):
                break
            thought = self.think(self._after(turn, stones), min(limits, default=None), seconds)
            answers.append(Answer(stones, thought.value or 0.0))
        return sorted(answers, key=lambda answer: abs(answer.value))

    def _after(self, turn: Turn, stones: tuple[int, ...]) -> Turn:
        states, _ = replay_moves(self.game, stack([turn.state]), [stones])
        state, status = take(advance(self.game, states, [PASS_OVER]), 0)
        return Turn(turn.seat, (*turn.moves, *stones), state, status.legal)
