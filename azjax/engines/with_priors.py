"""Any engine, with a network's own policy as the priors of its options."""

import dataclasses
from collections.abc import Callable

import numpy as np

from azjax.core.types import State
from azjax.engines.engine import Engine, Task, Thought
from azjax.engines.players import Turn


class WithPriors(Engine):
    """A search's priors are not its network's: it softens them, and shares them among fewer moves.

    Args:
        engine: whose thoughts are passed on.
        policy: from one state to the `[A]` probabilities of its moves.
    """

    def __init__(self, engine: Engine, policy: Callable[[State], np.ndarray]) -> None:
        self.engine, self.policy, self.max_seats = engine, policy, engine.max_seats

    def think(self, task: Task) -> list[Thought]:
        if task.wanted == "move":
            return list(self.engine.think(task))
        policies: dict[int, list[float]] = {}

        def with_priors(turn: Turn, thought: Thought) -> Thought:
            if id(turn) not in policies:
                policies[id(turn)] = self.policy(turn.state).tolist()
            policy = policies[id(turn)]
            options = [option._replace(prior=policy[option.line[0]]) for option in thought.options]
            return thought._replace(options=options)

        if report := task.report:
            # Now, so that compiling takes nothing from the engine's clock.
            policies |= {id(turn): self.policy(turn.state).tolist() for turn in task.turns}
            task = dataclasses.replace(
                task, report=lambda turn, thought: report(turn, with_priors(turn, thought))
            )
        return list(map(with_priors, task.turns, self.engine.think(task)))

    def close(self) -> None:
        self.engine.close()
