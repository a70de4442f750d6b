import functools

import jax
import numpy as np
import pytest

import azjax
from azjax.core.batching import stack, take
from azjax.core.stepping import advance

TIC_TAC_TOE = {
    "iterations": 40,
    "game.size": 3,
    "game.in_a_row": 3,
    "network.heads": "dense",
    "network.blocks": 1,
    "selfplay.moves": 8,
    "selfplay.opening_moves": [0, 6],
    "search.root_moves": 9,
    "search.simulations": 24,
    "replay.capacity": 8000,
    "rating.every": 0,
    "checkpoints.snapshot_every": 100,
}


def lines_lost(model):
    """How many ways there are to beat the bare policy, from either side."""
    game, lost = model.game, 0
    choose = jax.jit(
        functools.partial(model.search(simulations=0), model.weights, jax.random.key(0))
    )
    for side in (0, 1):
        states, legal = stack([game.init()]), np.ones((1, 9), bool)
        for ply in range(9):
            rows, actions = np.nonzero(legal)
            if ply % 2 == side:
                rows = np.arange(len(legal))
                actions = choose(take(states, np.resize(rows, 1000))).action[: len(rows)]
            after = advance(game, take(states, np.resize(rows, 1000)), np.resize(actions, 1000))
            states, status = take(after, slice(len(rows)))
            lost += int((status.returns[:, side] < 0).sum())
            states, legal = take(states, ~status.over), status.legal[~status.over]
            if not len(legal):
                break
    return lost


@pytest.mark.slow
def test_tic_tac_toe_is_learnt_from_nothing(tmp_path):
    trained = azjax.train("tiny", tmp_path, overrides=TIC_TAC_TOE)
    assert not trained.spec.search.tactics
    assert lines_lost(azjax.load(f"{tmp_path}@0")) > 20
    assert lines_lost(trained) == 0
