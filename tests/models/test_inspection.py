"""Looking inside a model, against a network whose answers can be worked out by hand."""

import copy
import xml.etree.ElementTree as ET

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import azjax
from azjax import UserError
from azjax.drawing.svg import BLUE, ORANGE
from tests.models.untrained import random_model

GAME = azjax.Gomoku(3, in_a_row=3)
WORTH = np.float32([[1, 2, 3], [4, 5, 6], [7, 8, 9]]) / 100


class Counting(nnx.Module):
    """The value is the worth of the mover's points, less that of the opponent's."""

    def __init__(self, shape, actions, rngs):
        self.worth = nnx.Param(jnp.zeros((3, 3)))
        self.blocks = nnx.List([lambda x: x[..., :2], lambda x: x[..., :1] - x[..., 1:]])

    def __call__(self, planes):
        for block in self.blocks:
            planes = block(planes)
        logits = jnp.tile(jnp.log(self.worth[...]).ravel(), (len(planes), 1))
        extras = {"stones": abs(planes).sum(axis=(1, 2, 3)), "constant": 7, "name": "a"}
        return logits, (planes[..., 0] * self.worth[...]).sum(axis=(1, 2)), extras


def counting(worth=WORTH):
    config = azjax.load_config("tiny", {"network.inputs": ["plain"]}).network
    network = azjax.Network(GAME, config.model_copy(update={"architecture": "a:B"}), Counting)
    return azjax.Model.of(network, azjax.Weights({"worth": worth}, {}))


def test_weights_from_a_loop_of_ones_own_are_saved_and_predict_their_extras(tmp_path):
    counting().save(tmp_path / "own.safetensors")
    with pytest.raises(UserError, match="test_inspection:Counting, which would be imported"):
        azjax.load(tmp_path / "own.safetensors")
    predicted = azjax.load(tmp_path / "own.safetensors", network=Counting).predict("a3 b2")
    position, policy, value = predicted
    assert (position.moves, policy[8], value) == (
        ["a3", "b2"],
        *map(pytest.approx, [9 / 39, -0.04]),
    )
    assert copy.copy(predicted).extras == {"stones": 2, "constant": 7, "name": None}
    for wrong in ({"worth": WORTH}, azjax.Weights({"worth": WORTH[0]}, {})):
        with pytest.raises(UserError, match="do not fit the network"):
            azjax.Model.of(counting().network, wrong)


def test_the_values_of_moves_and_of_stones():
    seen, nan = counting().inspect("a3 a2 b3 b2"), np.nan
    assert seen.value == pytest.approx(-0.06)
    moves = [nan, nan, 1, nan, nan, 0, 0.01, 0.02, 0.03]  # c3 wins
    np.testing.assert_allclose(seen.move_values(), moves, atol=1e-6)
    stones = [[0.01, 0.02, nan], [-0.04, -0.05, nan], [nan] * 3]
    np.testing.assert_allclose(seen.stones().values, stones, atol=1e-6)
    assert np.isnan(counting().inspect("").stones().values).all()

    first, second = seen.activations()
    np.testing.assert_array_equal(first.values[..., 1], seen.position.board == -1)
    np.testing.assert_array_equal(second.values[..., 0], seen.position.board)
    with pytest.raises(UserError, match="only a sparse one"):
        seen.kept_points()


def test_the_activations_of_a_network_that_flattens_its_board():
    settings = {"architecture": "lines", "inputs": ("plain",), "blocks": 1, "channels": 8}
    values = random_model(GAME, **settings).inspect("a3").activations().values
    assert values.shape == (1, 3, 3, 8) and values.any(axis=-1).ravel().tolist() == [0] + [1] * 8


def test_a_difference_is_drawn_on_a_scale_with_zero_in_its_middle():
    one, other = (counting(worth).inspect("a3 c1") for worth in (WORTH, 2 * WORTH))
    change = other.stones() - one.stones()
    np.testing.assert_allclose(change.values[[0, 2], [0, 2]], [0.01, -0.09], atol=1e-6)
    drawn = list(ET.fromstring(change._repr_svg_()).iter())
    squares = [(e.get("fill"), float(e.get("opacity"))) for e in drawn if e.get("opacity")]
    assert squares[:3] == [(BLUE, 0.33), (ORANGE, 1), (ORANGE, 1)] and squares[-1] == (BLUE, 1)
    assert {"-9", "-6", "-3", "0", "6", "9"} < {e.text for e in drawn}
    assert not (other.activations() - one.activations())[1].values.any()
    for wrong in (one.prior(), counting().inspect("a3 c2").stones()):
        with pytest.raises(UserError, match="ask both models the same question"):
            one.stones() - wrong


@pytest.mark.slow
def test_a_sparse_networks_points_and_activations(model):
    seen = model.inspect("h8 i9 g7 i7 i8 g8")
    kept, activations = seen.kept_points().values, seen.activations().values
    assert 40 <= kept.sum() <= 48 and not seen.position.board[kept].any()
    assert activations.shape == (6, 15, 15, 64)
    np.testing.assert_array_equal(activations.any(axis=(0, 3)), kept)
    # The last block's activations are what the policy's head reads.
    logits = activations[-1][kept] @ model.weights.params["heads"]["policy"]["kernel"][:, 0]
    assert np.ptp(np.log(seen.prior().values[kept.ravel()]) - logits) < 1e-3


@pytest.mark.slow
def test_the_tree_to_any_depth_and_width_and_below_any_move(model):
    seen, analysis = model.inspect("h8 i9 h7", sims=60), model.analyze("h8 i9 h7", sims=60)
    assert seen.tree().branches == analysis.branches
    tried = {move.move: move.visits for move in analysis.moves if move.visits}
    assert {line: visits for line, visits, _ in seen.tree(1, 99).values} == tried
    assert seen.visits().values.max() == analysis.best.visits / 60

    whole, best = seen.tree(99, 99).values, analysis.best.move
    assert len(whole) >= 60 and max(len(line.split()) for line in whole["line"]) > 3
    below = [f"{best} {line}" for line in seen.tree(99, 99, below=best).values["line"]]
    assert below == [line for line in whole["line"] if line.startswith(f"{best} ")]
    with pytest.raises(UserError, match="the search tried no move after a1"):
        seen.tree(below="a1")


@pytest.mark.slow
def test_moves_that_mirror_each_other_keep_their_own_visits_and_replies(model):
    seen = model.inspect("h8 i9 g7", sims=60)
    merged = next(move for move in seen.analysis.moves if move.mirrors)
    images = [merged.move, *merged.mirrors]
    own = 60 * seen.visits().values[seen.position.notation.parse_moves(" ".join(images))]
    assert (own > 1).all() and round(own.sum()) == merged.visits
    assert all(seen.tree(below=move).branches for move in images)
    assert seen.tree(1, 99).values["visits"].sum() == 60


def test_a_heat_map_of_ones_own_must_fit_its_board_and_may_have_masked_logits():
    position = counting().position("a3")
    for shape in (8,), (1, 9), (4, 4), (3, 3, 2, 2), ():
        with pytest.raises(UserError, match=r"give \[9\] by action, or \[3, 3\] by point"):
            azjax.Heatmap(position, "", np.ones(shape))
    with pytest.raises(UserError, match="needs a Position"):
        azjax.Heatmap("a3", "", np.ones(9))
    masked, plain = (azjax.Heatmap(position, "", np.r_[x, 1:9.0]) for x in (-np.inf, 0))
    assert masked.picture().svg == plain.picture().svg


def test_a_slice_of_heat_maps_draws_itself():
    assert counting().inspect("a3").activations()[1:].picture().svg.count("of block") == 1


def test_a_model_is_made_of_a_network_and_then_its_weights():
    with pytest.raises(UserError, match=r"needs an azjax\.Network, not a Weights"):
        azjax.Model.of(counting().weights, counting().network)
