import dataclasses
import functools
import subprocess
import sys

import jax
import numpy as np
import pytest

from azjax import Gomoku, Puct
from azjax.engines.puct_step import Parallelism, programs_for
from azjax.search.evaluators import WithTactics
from tests.helpers import with_devices
from tests.search.evaluators import Arbitrary, positions

GAME = Gomoku(4, in_a_row=4)
PLAIN = Puct(GAME, Arbitrary(GAME), 0, width=6)
KNOWING = Puct(GAME, WithTactics(GAME, Arbitrary(GAME)), 0, 6, proofs=True, forced_replies=True)
SEED, NODES = np.uint32(0), 300


def grown(search, parallelism, moves, sizes):
    programs, left = programs_for(search, parallelism), sum(sizes)
    tree, _ = programs.grow(
        None, SEED, programs.init(None, positions(search.game, moves), NODES), 0, 0
    )
    for size in sizes:
        tree, summary = programs.grow(None, SEED, tree, min(size, left), left)
        left = sum(sizes) - summary.visits[0]
    return jax.tree.map(lambda leaf: np.asarray(leaf)[0], tree)


@pytest.mark.parametrize("search", [PLAIN, KNOWING], ids=["plain", "knowing"])
def test_one_leaf_a_round_builds_the_tree_of_the_plain_loop(search):
    """This evaluator reads only the stones, so sharing an evaluation changes nothing."""
    rounds, plain = (
        grown(search, parallelism, "b2 c3", [NODES]) for parallelism in (Parallelism(1, 1), None)
    )
    for field in ("parents", "children_visits", "children_index"):
        np.testing.assert_array_equal(getattr(rounds, field), getattr(plain, field))
    np.testing.assert_allclose(rounds.node_values, plain.node_values, atol=1e-5)


@pytest.mark.parametrize("simulations", [NODES, 2 * NODES], ids=["fits", "overfull"])
def test_many_leaves_leave_no_virtual_visit_and_any_slices_give_one_tree(simulations):
    tree = grown(PLAIN, Parallelism(1, 8), "b2 c3", [simulations])
    sliced = grown(PLAIN, Parallelism(1, 8), "b2 c3", [1, 7, 50, 3, simulations - 61])
    jax.tree.map(np.testing.assert_array_equal, tree, sliced)

    nodes = np.flatnonzero(tree.node_visits)
    visits, q = tree.children_visits[nodes], tree.children_values[nodes]
    q = tree.children_rewards[nodes] + tree.children_discounts[nodes] * q
    assert visits[0].sum() == simulations
    np.testing.assert_array_equal(tree.node_visits[nodes], 1 + visits.sum(axis=1))
    means = (tree.raw_values[nodes] + (visits * q).sum(axis=1)) / tree.node_visits[nodes]
    np.testing.assert_allclose(tree.node_values[nodes], means, atol=1e-4)
    # No edge got two nodes, and each node has the evaluation of its own position.
    edges = set(zip(tree.parents[nodes], tree.action_from_parent[nodes], strict=True))
    assert len(edges) == len(nodes)
    states = jax.tree.map(lambda leaf: leaf[nodes], tree.embeddings.state)
    own = np.where(states.over, 0, Arbitrary(GAME)(None, None, states).value)
    np.testing.assert_allclose(tree.raw_values[nodes], own, atol=1e-4)


@functools.cache
def exact_value(cells, stone):
    """Of tic-tac-toe, for the mover, by exhaustive search."""
    board = np.reshape(cells, (3, 3))
    lines = [*board, *board.T, board.diagonal(), board[::-1].diagonal()]
    if any((line == -stone).all() for line in lines):
        return -1
    after = [(*cells[:i], stone, *cells[i + 1 :]) for i in range(9) if not cells[i]]
    return max((-exact_value(later, -stone) for later in after), default=0)


def test_with_many_leaves_every_settled_edge_has_its_true_result():
    game, settled_edges = Gomoku(3, in_a_row=3), 0
    search = Puct(game, Arbitrary(game), 0, proofs=True)
    for moves in ("", "a1 a2", "b2 b1", "a1 b2 c3", "a1 c3 a3"):
        tree = grown(search, Parallelism(1, 16), moves, [NODES])
        states = tree.embeddings.state
        settled = (tree.children_visits > 0) & (tree.children_discounts == 0)
        for node, action in np.argwhere(settled):
            cells, stone = states.board[node].ravel().tolist(), 1 - 2 * int(states.player[node])
            cells[action] = stone
            assert np.sign(tree.children_rewards[node, action]) == -exact_value(
                tuple(cells), -stone
            )
        settled_edges += settled.sum()
    assert settled_edges > 100


def test_a_transposition_takes_the_evaluation_of_the_first_order_of_moves():
    def random_values(params, key, states):
        guess = Arbitrary(GAME)(params, key, states)
        return guess._replace(value=0.1 * jax.random.uniform(key, guess.value.shape))

    tree = grown(
        dataclasses.replace(PLAIN, evaluator=random_values), Parallelism(1, 1), "", [NODES]
    )
    boards = [board.tobytes() for board in tree.embeddings.state.board]
    values = {board: set() for board in boards}
    for board, value in zip(boards, tree.raw_values, strict=True):
        values[board].add(value)
    repeated = [board for board in values if boards.count(board) > 1]
    # A position is evaluated again only if another has taken its place in the hash table.
    assert sum(len(values[board]) == 1 for board in repeated) >= 0.7 * len(repeated) > 3
    assert len(set(tree.raw_values.tolist())) >= len(values)


def compare_two_devices_with_one():
    search = functools.partial(grown, KNOWING, moves="b2 c3", sizes=[NODES])
    two, one = (
        search(parallelism=Parallelism(2, 4, one_thread=True)),
        search(parallelism=Parallelism(1, 4)),
    )
    np.testing.assert_array_equal(two.children_visits, one.children_visits)
    np.testing.assert_allclose(two.raw_values, one.raw_values, atol=1e-5)


@pytest.mark.slow
def test_two_devices_build_the_tree_that_one_does():
    code = "from tests.search.test_rounds import compare_two_devices_with_one as run; run()"
    subprocess.run([sys.executable, "-c", code], env=with_devices(2), check=True)
