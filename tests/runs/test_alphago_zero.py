"""AlphaGo Zero's random symmetries, and a run behind its gate."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import Evaluation, Gomoku
from azjax.core.batching import stack
from azjax.search.evaluators import InRandomSymmetry
from tests.helpers import QUICK_RUN, metrics_of

GAME = Gomoku(4, in_a_row=4)


def test_a_leaf_is_seen_in_every_symmetry_and_its_moves_come_back():
    def near_the_stone(params, key, states):
        board = states.board.reshape(-1, 16)
        return Evaluation(jnp.float32(board), board.argmax(axis=1), None)

    seen = InRandomSymmetry(GAME, near_the_stone, 16)(
        None, jax.random.key(0), stack([GAME.position("b4")] * 99)
    )
    assert (seen.logits == np.eye(16)[1]).all() and len(set(seen.value.tolist())) == 8


@pytest.mark.slow
def test_only_a_candidate_that_passes_the_gate_plays(tmp_path):
    small = QUICK_RUN | {"gating.every": 1, "gating.games": 8, "rating.every": 0, "iterations": 8}
    small |= {"game.size": 5, "game.in_a_row": 4, "learning.rate": 0.1}
    azjax.train("alphago-zero", tmp_path, overrides=small)
    lines = metrics_of(tmp_path)
    assert {line["promoted"] for line in lines} == {False, True}
    kernels = [
        azjax.load(f"{tmp_path}@{n}").weights.params["heads"]["policy"]["kernel"] for n in range(9)
    ]
    for line, before, after in zip(lines, kernels, kernels[1:], strict=False):
        assert line["promoted"] == (line["gate_score"] > 0.55)
        assert (before != after).any() == (line["promoted"] and line["steps"] > 0)
        assert "resign_threshold" in line
