"""Jobs that time searches: ours, stock mctx doing the same work, and one game as it is played."""

import functools
import math
from typing import Any

import jax
import mctx
import numpy as np
from jax import Array

from azjax.core.batching import take
from azjax.core.devices import REPLICATED, SHARDED, Devices
from azjax.engines.engine import Budget, Task
from azjax.engines.players import Turn
from azjax.models.model import Model
from azjax.runs.benchmark.timing import Job
from azjax.search.evaluators import MASKED
from azjax.search.gumbel import Gumbel
from azjax.search.puct import Puct
from azjax.search.tree import on_edges

LONG_SEARCH = 1000


def our_tree(search: Gumbel | Puct, weights: Any, states: Any) -> mctx.Tree:
    return search(weights, jax.random.key(0), states).tree


def stock_tree(search: Puct, weights: Any, states: Any) -> mctx.Tree:
    """mctx's own loop, with the search's evaluator, width and rule of selection."""
    key = jax.random.key(0)
    logits, value, proven = search.evaluate(weights, key, states)
    moves = search.narrow(logits)
    prior, node = on_edges(logits, moves), search.root_node(states, moves, proven)
    return mctx.search(
        weights,
        key,
        root=mctx.RootFnOutput(prior_logits=prior, value=value, embedding=node),
        recurrent_fn=search.expand,
        root_action_selection_fn=search.selection.root,
        interior_action_selection_fn=search.selection.interior,
        num_simulations=search.simulations,
        invalid_actions=prior <= MASKED,
    )


def batch_job(devices: Devices, tree_of: Any, search: Any, weights: Any, states: Any) -> Job:
    """`tree_of` is `our_tree` or `stock_tree`. A run gives each game's mean depth, `[B]`."""

    def depths(weights: Any, states: Any) -> Array:
        # A simulation visits one node at each level below the root.
        visits = tree_of(search, weights, states).node_visits[:, 1:]
        return visits.sum(axis=1) / search.simulations

    program = devices.program(depths, (REPLICATED, SHARDED), SHARDED)
    simulations = search.simulations * len(states.player)
    slow = search.simulations > LONG_SEARCH
    return Job(functools.partial(program, weights, states), simulations, slow)


def one_game_job(model: Model, states: Any, simulations: int) -> Job:
    """Several positions for the short searches, so that no one position's shape decides."""
    engine, count = model.engine(), math.ceil(1600 / simulations)
    chosen = [take(states, index % len(states.player)) for index in range(count)]
    turns = [Turn(0, (), state, np.asarray(model.game.legal_actions(state))) for state in chosen]

    def run() -> None:
        for turn in turns:
            engine.think(Task([turn], Budget(simulations, is_exact=True)))
        engine.close()  # so that the next run reuses nothing

    return Job(run, count * simulations, slow=simulations > LONG_SEARCH)
