import itertools

import jax
import jax.numpy as jnp
import numpy as np

from azjax import Gomoku
from azjax.config.settings import NetworkConfig
from azjax.nets.growing import grown
from azjax.nets.linenet import KINDS, SCALES, Windows, exchange
from azjax.nets.network import Network
from tests import oracles

GAME = Gomoku(7)
BOARDS = oracles.random_boards(GAME, 3, black=0.15, white=0.15)


def links(board):
    """`[C, P, P]`: how much each point hears of each other, by listing every window."""
    found = np.zeros((len(KINDS), 49, 49))
    for row, column, (down, right) in itertools.product(range(7), range(7), oracles.DIRECTIONS):
        points = [(row + k * down, column + k * right) for k in range(5)]
        if all(0 <= r < 7 and 0 <= c < 7 for r, c in points):
            stones = [board[point] for point in points]
            kind = np.clip(sum(stones), -3, 3)
            if not {1, -1} <= set(stones):
                for (a, b), (c, d) in itertools.permutations(points, 2):
                    found[kind == KINDS, 7 * a + b, 7 * c + d] += SCALES[abs(kind)]
    return found


def test_the_exchange_and_its_gradient_follow_the_windows_of_each_board():
    windows, matrix = Windows(7, 7, 5), np.stack([links(board) for board in BOARDS])
    stones = np.stack([BOARDS == 1, BOARDS == -1], axis=-1).reshape(-1, 2)
    x, mix = jax.random.normal(jax.random.key(0), (2, 3, 49, len(KINDS)))

    def ours(x):
        return exchange(windows, windows.kinds(stones), x.reshape(147, -1)).reshape(x.shape)

    def plain(x):
        return jnp.einsum("bcpq,bqc->bpc", matrix, x)

    got, wanted = (jax.jit(lambda x, f=f: (f(x), jax.vjp(f, x)[1](mix)))(x) for f in (ours, plain))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), got, wanted)


def test_a_turned_board_gives_the_turned_policy_and_the_same_value():
    network = Network(GAME, NetworkConfig(architecture="lines", blocks=2, channels=16))
    boards = [BOARDS[0], np.rot90(BOARDS[0]), BOARDS[0].T]
    predict = jax.jit(lambda key, s: network.apply(network.init(key), network.planes(s)))
    logits, value, _ = predict(jax.random.key(0), oracles.states_of(GAME, boards, 0))
    policy, turned, mirrored = np.reshape(logits, (3, 7, 7))
    assert policy.std() > 1e-3
    np.testing.assert_allclose([np.rot90(policy), policy.T], [turned, mirrored], atol=1e-5)
    np.testing.assert_allclose(value, value[0], atol=1e-5)


def test_a_grown_network_computes_the_same_and_its_new_parts_learn():
    small, large = (
        Network(GAME, NetworkConfig(architecture="lines", blocks=blocks, channels=channels))
        for blocks, channels in ((2, 8), (4, 20))
    )
    rng = np.random.default_rng(0)
    before, fresh = (
        jax.tree.map(lambda leaf: rng.normal(0, 0.2, leaf.shape).astype("float32"), network.shapes)
        for network in (small, large)
    )
    after, planes = grown(before, fresh), jax.jit(small.planes)(oracles.states_of(GAME, BOARDS, 0))
    wanted, got = jax.jit(small.apply)(before, planes), jax.jit(large.apply)(after, planes)
    assert wanted.logits.std() > 0.01 and wanted.value.std() > 1e-4
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), got, wanted)

    slope = jax.jit(jax.grad(lambda w: large.apply(w, planes).logits.sum()))(after).params
    assert (
        slope["blocks"][3]["out"]["kernel"].any() and slope["heads"]["policy"]["kernel"][8:].any()
    )
