"""Any engine, followed by the game's exact prover."""

import dataclasses
import time

from azjax.core.game import HasProver, Proof
from azjax.engines.engine import Engine, Option, Task, Thought
from azjax.engines.players import Turn

# The prover is slow, and seldom finds anything where the search sees an even game.
ONE_SIDED = 0.5
NODES_A_SIMULATION, FEWEST_NODES, MOST_NODES = 5, 2000, 100_000
# An analysis keeps this share of its clock for the prover, counting at most so many seconds.
SHARE_OF_A_CLOCK, LONGEST_CLOCK = 0.15, 60.0
# No proof can be shorter than a win that tactics see.
SHORTEST = 4


class WithProver(Engine):
    """In a game, it looks for a shorter way to a win that the engine has proven.

    In an analysis it also looks for the wins and losses that the engine has not.
    """

    def __init__(self, game: HasProver, engine: Engine) -> None:
        self.game, self.engine, self.max_seats = game, engine, engine.max_seats

    def think(self, task: Task) -> list[Thought]:
        if task.wanted == "move":  # A shorter win scores no more.
            return list(self.engine.think(task))
        if task.budget.seconds is not None:
            return [self._on_a_clock(turn, task, task.budget.seconds) for turn in task.turns]
        thoughts = zip(task.turns, self.engine.think(task), strict=True)
        return [self._improved(turn, thought, task, seconds=None) for turn, thought in thoughts]

    def close(self) -> None:
        self.engine.close()

    def _on_a_clock(self, turn: Turn, task: Task, seconds: float) -> Thought:
        """In a game the prover gets only what the engine leaves over."""
        reserved = (
            SHARE_OF_A_CLOCK * min(seconds, LONGEST_CLOCK) if task.wanted == "analysis" else 0
        )
        budget, began = task.budget._replace(seconds=seconds - reserved), time.monotonic()
        (thought,) = self.engine.think(dataclasses.replace(task, turns=[turn], budget=budget))
        left = reserved or seconds - (time.monotonic() - began)
        return self._improved(turn, thought, task, left)

    def _improved(self, turn: Turn, thought: Thought, task: Task, seconds: float | None) -> Thought:
        value, is_analysis = thought.value or 0.0, task.wanted == "analysis"
        if thought.proven:
            is_worth_it = (thought.plies or 0) > SHORTEST and (value > 0 or is_analysis)
        else:
            is_worth_it = is_analysis and abs(value) >= ONE_SIDED
        if (
            not is_worth_it
            or task.budget.simulations == 0
            or (seconds is not None and seconds <= 0)
        ):
            return thought
        nodes = min(max(NODES_A_SIMULATION * thought.simulations, FEWEST_NODES), MOST_NODES)
        if is_analysis and task.budget.simulations is None and seconds is not None:
            nodes = MOST_NODES
        proof = self.game.prove(turn.state, nodes=nodes, seconds=seconds, stop=task.stop)
        if not proof or not proof.line or (thought.plies and thought.plies <= proof.plies):
            return thought
        return _following(proof, thought) if turn.legal[proof.line[0]] else thought


def _following(proof: Proof, thought: Thought) -> Thought:
    """The thought, with the proof's first move as its best."""
    action, line = proof.line[0], list(proof.line)
    best = next((o for o in thought.options if o.line[0] == action), Option(line))
    others = [option for option in thought.options if option is not best]
    if proof.value < 0:
        others = [option._replace(value=-1.0, proven=True) for option in others]
    options = [best._replace(line=line, value=proof.value, proven=True), *others]
    return thought._replace(
        action=action, value=proof.value, proven=True, options=options, plies=proof.plies
    )
