"""With narrowing and tactics off, the searches are mctx's own."""

import functools

import jax
import mctx
import numpy as np
import pytest

from azjax import Gomoku, Gumbel, Puct
from azjax.search.evaluators import MASKED
from azjax.search.tree import Node
from tests.search.evaluators import Arbitrary, positions

KEY = jax.random.key(3)
# No search on the first reaches the end of a game; on the second, many do.
OPEN, SHARP = Gomoku(6, in_a_row=6), Gomoku(4, in_a_row=3)


def jitted(function, *arguments, **keywords):
    return jax.jit(lambda: function(*arguments, **keywords))()


def stock_arguments(search):
    states = positions(search.game, "", "b2", "b2 c3 a1", "a1 b2 c1 d4")
    logits, value, _ = jax.jit(search.evaluate)(None, KEY, states)
    root = mctx.RootFnOutput(
        prior_logits=logits, value=value, embedding=Node(states, None, value > 1)
    )
    return states, root, logits <= MASKED


@pytest.mark.parametrize("game", [OPEN, SHARP], ids=["open", "sharp"])
def test_gumbel_is_gumbel_muzero_policy(game):
    search = Gumbel(game, Arbitrary(game), 40, root_moves=8)
    states, root, illegal = stock_arguments(search)
    ours = jax.jit(search)(None, KEY, states)
    theirs = jitted(
        mctx.gumbel_muzero_policy,
        None,
        KEY,
        root,
        search.expand,
        40,
        illegal,
        max_num_considered_actions=8,
    )
    np.testing.assert_array_equal(ours.action, theirs.action)
    np.testing.assert_allclose(ours.policy, theirs.action_weights, atol=1e-5)
    np.testing.assert_array_equal(
        ours.tree.summary().visit_counts, theirs.search_tree.summary().visit_counts
    )


@pytest.mark.parametrize("game", [OPEN, SHARP], ids=["open", "sharp"])
def test_puct_is_muzero_policy(game):
    search = Puct(game, Arbitrary(game), 80, c=0.8, dirichlet_weight=0.25)
    states, root, illegal = stock_arguments(search)
    ours = jax.jit(search)(None, KEY, states)
    # mctx would spread its own noise over illegal moves too, so it gets ours.
    noisy = ours.tree.children_prior_logits[:, 0]
    theirs = jitted(
        mctx.muzero_policy,
        None,
        KEY,
        root.replace(prior_logits=noisy),
        search.expand,
        80,
        illegal,
        qtransform=search.qtransform,
        dirichlet_fraction=0.0,
        pb_c_init=0.8,
        pb_c_base=1e9,
    )
    np.testing.assert_allclose(ours.policy, theirs.action_weights, atol=1e-6)
    np.testing.assert_allclose(
        ours.tree.summary().qvalues, theirs.search_tree.summary().qvalues, atol=1e-5
    )
    noise = (jax.nn.softmax(noisy) - 0.75 * jax.nn.softmax(root.prior_logits)) / 0.25
    assert noise.min() > -1e-6 and noise.max() > 0.2 and not noise[illegal].any()


def test_our_loop_builds_the_stock_tree():
    search = Puct(OPEN, Arbitrary(OPEN), 60)
    states, root, illegal = stock_arguments(search)
    ours = jax.jit(search)(None, KEY, states).tree
    theirs = jitted(
        mctx.search,
        None,
        KEY,
        root=root,
        recurrent_fn=search.expand,
        root_action_selection_fn=search.selection.root,
        interior_action_selection_fn=search.selection.interior,
        num_simulations=60,
        invalid_actions=illegal,
    )
    assert (theirs.parents > 0).sum() > 60, "the tree should have some depth"
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), ours, theirs)
