import functools

import jax
import numpy as np
import pytest

from azjax import Gomoku, Gumbel, Puct
from azjax.search.evaluators import with_knowledge
from tests import oracles
from tests.search.evaluators import Arbitrary, positions

KEY = jax.random.key(0)
SMALL = Gomoku(3, in_a_row=3)


@functools.cache
def minimax(board, stone):
    """The mover's result in noughts and crosses."""
    results = [
        1
        if oracles.wins(SMALL, board, point, stone)
        else -minimax(tuple(map(tuple, oracles.placed(board, point, stone))), -stone)
        for point in oracles.empty_points(board)
    ]
    return max(results, default=0)


@pytest.mark.parametrize(
    ("search", "least_proven", "results"),
    [
        (Puct(SMALL, Arbitrary(SMALL), 300, proofs=True), 0.7, {-1, 0, 1}),
        # A draw or a loss is proven only once every move has been.
        (Puct(SMALL, Arbitrary(SMALL), 100, width=3, proofs=True), 0.2, {1}),
        (Gumbel(SMALL, Arbitrary(SMALL), 100, proofs=True), 0.5, {-1, 1}),
    ],
    ids=["puct", "narrowed", "gumbel"],
)
def test_proofs_agree_with_minimax(search, least_proven, results):
    boards = oracles.random_boards(SMALL, 120, black=0.22, white=0.22)
    boards = boards[(boards == 0).any(axis=(1, 2))]
    result = jax.device_get(jax.jit(search)(None, KEY, oracles.states_of(SMALL, boards, 0)))
    assert result.proven.mean() > least_proven
    assert set(np.round(result.value[result.proven])) >= results
    for board, action, value in zip(
        *(a[result.proven] for a in (boards, result.action, result.value)), strict=True
    ):
        board, point = tuple(map(tuple, board.tolist())), divmod(action, 3)
        assert value == pytest.approx(minimax(board, 1), abs=1e-2)
        after = tuple(map(tuple, oracles.placed(board, point, 1)))
        assert oracles.wins(SMALL, board, point, 1) or -minimax(after, -1) == round(value)


def test_a_win_is_taken_by_the_short_road_and_a_loss_is_put_off():
    game = Gomoku(9)
    search = Puct(game, with_knowledge(game, Arbitrary(game), True, 32), 60, 24, proofs=True)
    boards = [
        oracles.board_with("b2 c2 d2 e3 e4 f6 g7", "a2 e1", 9),
        oracles.board_with("b2 c2 d2 e3 e4 f6 g7 b9 c9 d9", "a2 e1", 9),
        oracles.board_with("a9 b9 c9", "c3 d3 e3 c6 d6 e6 a1", 9),
    ]
    result = jax.jit(search)(None, KEY, oracles.states_of(game, boards, 0))
    moves = [game.format_move(action) for action in result.action]
    assert moves[:2] == ["e2", "e9"] and moves[2] in ("d9", "e9")
    assert result.proven.all() and result.value[1] > result.value[0] > 0.99 > 0 > result.value[2]


def test_a_proof_survives_further_search():
    search = Puct(SMALL, Arbitrary(SMALL), 400, proofs=True)
    result = jax.jit(search)(None, KEY, positions(SMALL, "b2 b1"))
    assert result.proven[0] and 0.999 < result.value[0] < 1


def test_a_lone_search_evaluates_each_node_once_and_builds_the_tree_of_a_batch():
    calls = []

    def counted(params, key, states):
        jax.debug.callback(lambda: calls.append(1))
        return Arbitrary(SMALL)(params, key, states)

    search = jax.jit(Puct(SMALL, counted, 200, proofs=True))
    lone = jax.block_until_ready(search(None, KEY, positions(SMALL, "b2 b1"))).tree
    jax.effects_barrier()
    assert len(calls) == (lone.node_visits > 0).sum() < 200
    batch = search(None, KEY, positions(SMALL, "b2 b1", "a1")).tree
    for field in "children_visits", "children_rewards", "node_values":
        np.testing.assert_allclose(getattr(lone, field)[0], getattr(batch, field)[0], atol=1e-5)
    np.testing.assert_allclose(lone.summary().qvalues[0], batch.summary().qvalues[0], atol=1e-5)
