import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import azjax
from azjax import Gomoku, UserError, load_config
from azjax.config.settings import NetworkConfig
from azjax.core.batching import stack
from azjax.nets.layers import pool
from azjax.nets.network import Network

KEY = jax.random.key(0)


@pytest.mark.parametrize("architecture", ["resnet", "lines"])
def test_one_set_of_weights_plays_any_size(architecture):
    config = NetworkConfig(architecture=architecture, blocks=2, channels=8)
    weights = jax.jit(Network(Gomoku(15), config).init)(KEY)
    for size in (5, 20):
        logits, value, _ = jax.jit(Network(Gomoku(size), config).apply)(
            weights, jnp.ones((3, size, size, 24))
        )
        assert (logits.shape, value.shape) == ((3, size**2), (3,))


def test_pooling_and_its_gradient_are_the_plain_ones():
    x, mix = jnp.round(jax.random.normal(KEY, (2, 5, 5, 3))), jax.random.normal(KEY, (2, 6))

    def plain(x):
        return jnp.concatenate([x.mean(axis=(1, 2)), x.max(axis=(1, 2))], axis=-1)

    ours, theirs = (
        jax.jit(jax.value_and_grad(lambda x, f=f: (f(x) * mix).sum()))(x) for f in (pool, plain)
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), ours, theirs)


@pytest.mark.parametrize("batch_norm", [False, True])
def test_bfloat16_computes_nearly_the_same_from_float32_weights(batch_norm):
    config = NetworkConfig(inputs=("plain",), blocks=2, channels=8, batch_norm=batch_norm)
    exact = Network(Gomoku(5), config)
    rough = Network(Gomoku(5), config.model_copy(update={"precision": "bfloat16"}))
    weights, planes = jax.jit(rough.init)(KEY), jax.random.uniform(KEY, (4, 5, 5, 4))
    gradients = jax.jit(jax.grad(lambda w: rough.apply_training(w, planes)[0].value.sum()))(weights)
    assert {leaf.dtype for leaf in jax.tree.leaves((weights, gradients))} == {np.dtype("float32")}
    wanted, got = (jax.jit(network.apply)(weights, planes).logits for network in (exact, rough))
    assert got.dtype == jnp.float32
    assert 0 < np.abs(wanted - got).max() < 0.05


def test_batch_norm_uses_running_statistics_except_in_training():
    network = Network(
        Gomoku(5), NetworkConfig(inputs=("plain",), blocks=1, batch_norm=True, heads="dense")
    )
    weights, planes = jax.jit(network.init)(KEY), jax.random.uniform(KEY, (4, 5, 5, 4))
    apply = jax.jit(network.apply)
    np.testing.assert_allclose(
        apply(weights, planes[:1]).value, apply(weights, planes).value[:1], atol=1e-6
    )
    _, stats = jax.jit(network.apply_training)(weights, planes)
    assert apply(weights._replace(stats=stats), planes).value[0] != apply(weights, planes).value[0]


def test_classic_has_the_textbook_shape():
    config = load_config("classic")
    params = Network(Gomoku.from_config(config.game), config.network).shapes.params
    tower = 9 * 4 * 128 + 10 * 9 * 128 * 128 + 11 * 2 * 128
    heads = 2 * (128 * 16 + 2 * 16) + (16 * 169 + 1) * 169 + (16 * 169 + 1) * 64 + 65
    assert sum(leaf.size for leaf in jax.tree.leaves(params)) == tower + heads


class Counting(nnx.Module):
    """It reads only how many stones there are, and how many of them are Black's."""

    @staticmethod
    def inputs_from_state(network, state):
        return jnp.float32([(state.board != 0).sum(), (state.board > 0).sum()])

    def __init__(self, shape, actions, rngs, network):
        self.out = nnx.Linear(shape[-1], actions, dtype=network.dtype, rngs=rngs)

    def __call__(self, counts):
        return self.out(counts), counts[:, 1] / counts[:, 0]


def test_a_users_network_can_make_its_own_inputs_and_read_its_settings():
    game = Gomoku(5)
    network = Network(game, NetworkConfig(architecture="a:b", precision="bfloat16"), Counting)
    inputs = network.inputs(stack([game.position("a1 b1 c1")]))
    logits, value, _ = network.apply(network.init(KEY), inputs)
    assert (logits.shape, logits.dtype, value[0]) == ((1, 25), jnp.bfloat16, pytest.approx(2 / 3))


def test_a_module_class_that_does_not_take_the_options_is_refused():
    config = NetworkConfig(architecture="mine:Counting", options={"depth": 2})
    with pytest.raises(UserError, match=r"Counting must .* from \(shape, actions, rngs"):
        Network(Gomoku(5), config, Counting).init(KEY)


def test_a_given_class_takes_the_place_of_a_built_in_network(tmp_path):
    network = Network(Gomoku(5), NetworkConfig(architecture="resnet"), Counting)
    assert network.shapes.params["out"]["kernel"].shape == (2, 25)
    azjax.Model.of(network, network.init(KEY)).save(tmp_path / "model")
    assert azjax.load(tmp_path / "model", network=Counting).predict("a1")[2] == 1
    # A stored model's weights fit its own network alone.
    assert azjax.load("gomoku15", network=Counting).network == azjax.load("gomoku15").network
