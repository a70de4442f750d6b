"""The brain's engine, asked about the stones that a manager gives."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from azjax.core.batching import stack, take
from azjax.core.stepping import PASS_OVER, advance
from azjax.engines.engine import Budget, Engine, Option, Task, Thought
from azjax.engines.players import Turn
from azjax.engines.swap2 import Answer, answer_swap2
from azjax.games.gomoku.game import Gomoku
from azjax.interfaces.gomocup.soosorv import Search, canonical
from azjax.interfaces.gomocup.stones import Stones

# A listed move that the search has passed over gets this many simulations of its own. They all
# share this much time, which is taken from the search.
SIMULATIONS_PER_LINE, SECONDS_FOR_LINES = 32, 0.3


class Searcher:
    """Turns the brain's `Stones` into tasks for an engine that plays `game`."""

    def __init__(self, game: Gomoku, engine: Engine) -> None:
        self.game, self.engine = game, engine

    def think(
        self,
        stones: Stones,
        budget: Budget,
        *,
        stop: Callable[[], bool],
        report: Callable[[Thought], None],
        lines: int = 0,
        blocked: Sequence[int] = (),
        mirrors_once: bool = False,
    ) -> Thought:
        """Searches the position, on our turn.

        Args:
            stop: is asked often, and ends the search when it returns True.
            report: gets the result so far, as the search goes on.
            lines: this many of the best options all get a value, as far as the time allows.
            blocked: points that it must not play, unless no other is legal.
            mirrors_once: of options that mirror each other, only the best is given.
        """
        reserved = min(SECONDS_FOR_LINES, (budget.seconds or 0) / 4) if lines > 1 else 0
        turn = self._turn(stones)
        allowed = turn.legal & ~np.isin(np.arange(len(turn.legal)), blocked)
        turn = turn._replace(legal=allowed) if allowed.any() else turn

        def listed(thought: Thought) -> Thought:
            return self._without_mirrors(turn, thought) if mirrors_once else thought

        task = Task(
            [turn],
            budget._replace(seconds=(budget.seconds or 0) - reserved),
            rng=np.random.default_rng(0),
            report=lambda _, thought: report(listed(thought)),
            stop=stop,
        )
        thought = listed(self.engine.think(task)[0])
        options, deadline = list(thought.options), time.monotonic() + reserved
        if options and options[0].value is None:  # It was stopped before any simulation.
            options[0] = options[0]._replace(value=thought.value)
        for rank, option in enumerate(options[1:lines], start=1):
            is_known = option.proven or option.visits >= SIMULATIONS_PER_LINE
            if not is_known and time.monotonic() < deadline:
                seconds = (deadline - time.monotonic()) / (min(lines, len(options)) - rank)
                options[rank] = self._searched(turn, option, seconds, task)
        return thought._replace(options=options)

    def swap2(self, stones: Stones, budget: Budget, *, stop: Callable[[], bool]) -> Answer:
        """Its random choices have no seed, so that each game gets another opening."""
        return answer_swap2(self.game, self.engine, Task([self._turn(stones)], budget, stop=stop))

    def with_shared_budget(
        self, stones: Stones, budget: Budget, *, stop: Callable[[], bool]
    ) -> Search:
        """For several searches on the board of `stones`, which have the one budget between them."""
        seconds = budget.seconds or 0
        deadline = time.monotonic() + seconds

        def search(moves: Sequence[int], share: float) -> Thought:
            part = Budget(
                budget.simulations and math.ceil(share * budget.simulations),
                min(share * seconds, deadline - time.monotonic()),
            )
            return self.engine.think(Task([self._turn(stones.after(moves))], part, stop=stop))[0]

        return search

    def _turn(self, stones: Stones) -> Turn:
        moves = list(stones.owners)
        state = self.game.with_stones(stones.board, stones.player, moves)
        _, status = advance(self.game, stack([state]), [PASS_OVER])
        return Turn(0, tuple(moves), state, status.legal[0])

    def _without_mirrors(self, turn: Turn, thought: Thought) -> Thought:
        """Renju's fifth moves also count as symmetrical if they make the same shape."""
        classes, distinct = self.game.mirror_classes(turn.state), dict[object, Option]()
        is_fifth = self.game.rule == "renju" and len(turn.moves) == 4
        for option in thought.options:
            move = option.line[0]
            form = canonical([*turn.moves, move], self.game.size) if is_fifth else classes[move]
            distinct.setdefault(form, option)
        return thought._replace(options=list(distinct.values()))

    def _searched(self, turn: Turn, option: Option, seconds: float, task: Task) -> Option:
        move = option.line[0]
        state, status = take(advance(self.game, stack([turn.state]), [move]), 0)
        if status.over:
            value = float(status.returns[turn.state.player])
            return option._replace(value=value, proven=True)
        after = Turn(turn.seat, (*turn.moves, move), state, status.legal)
        budget = Budget(SIMULATIONS_PER_LINE, seconds)
        (reply,) = self.engine.think(
            dataclasses.replace(task, turns=[after], budget=budget, report=None, stop=lambda: False)
        )
        line = [move, *(reply.options[0].line if reply.options else ())]
        return Option(line, reply.simulations + 1, option.prior, -(reply.value or 0), reply.proven)
