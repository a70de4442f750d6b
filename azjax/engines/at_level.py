"""Any engine, held to a level."""

import dataclasses

import numpy as np

from azjax.core.batching import stack
from azjax.core.game import Game, HasCarelessMoves
from azjax.core.stepping import advance
from azjax.engines.engine import Engine, Task, Thought
from azjax.engines.levels import Level
from azjax.engines.players import Turn


class AtLevel(Engine):
    """It thinks within the level's budget, and then may slip. The reasons stay the engine's own."""

    def __init__(self, game: Game, engine: Engine, level: Level) -> None:
        self.game, self.engine, self.level = game, engine, level
        # On a clock it plays one game at a time, and can keep its tree from move to move.
        self.max_seats = 1 if level.budget.seconds else engine.max_seats

    def think(self, task: Task) -> list[Thought]:
        task = dataclasses.replace(task, budget=task.budget.or_else(self.level.budget))
        thoughts = self.engine.think(task)
        if not self.level.slips:
            return list(thoughts)
        return [
            thought._replace(action=self._maybe_slip(task.rng, turn, thought.action))
            for turn, thought in zip(task.turns, thoughts, strict=True)
        ]

    def close(self) -> None:
        self.engine.close()

    def _maybe_slip(self, rng: np.random.Generator, turn: Turn, best: int) -> int:
        if rng.random() >= self.level.slips or self._ends_the_game(turn, best):
            return best
        careless = turn.legal
        if isinstance(self.game, HasCarelessMoves):
            careless = careless & self.game.careless_moves(turn.state)
        return int(rng.choice(np.flatnonzero(careless))) if careless.any() else best

    def _ends_the_game(self, turn: Turn, action: int) -> bool:
        _, status = advance(self.game, stack([turn.state]), [action])
        return bool(status.over[0])
