import jax
import numpy as np
import pytest

from azjax import Gomoku, Gumbel, Puct
from azjax.core.batching import stack
from azjax.search.evaluators import RolloutEvaluator, WithTactics
from azjax.search.uct import Uct
from tests.search.evaluators import Arbitrary, Blank, positions

KEY = jax.random.key(0)
GAME = Gomoku(4, in_a_row=4)
SEARCHES = {
    "gumbel": Gumbel(GAME, Blank(GAME), 600, rescale_values=False, value_scale=1.0),
    "puct": Puct(GAME, Blank(GAME), 600, dirichlet_weight=0.25),
    "uct": Uct(GAME, RolloutEvaluator(GAME), 1500),
}
NEARLY_FULL = "a1 c1 b1 d1 c2 a2 d2 b2 a3 c3 b3 d3 c4 a4"


@pytest.mark.parametrize("name", SEARCHES)
def test_wins_and_blocks_for_both_colours_and_stays_legal(name):
    forced = {
        "a1 a2 b1 b2 c1 c2": "d1",
        "a1 a2 b1 b2 a4 c2 d4": "d2",
        "a1 a2 b1 b2 a4 c2": "d2",
        "a1 a2 b1 b2 c1": "d1",
    }
    lost = "a1 b2 b1 c3 c1 d3 a2 b4 a3"
    states = positions(GAME, *forced, lost, NEARLY_FULL, NEARLY_FULL + " d4")
    result = jax.jit(SEARCHES[name])(None, KEY, states)
    assert [GAME.format_move(action) for action in result.action[:4]] == list(forced.values())
    legal = np.asarray(jax.vmap(GAME.legal_actions)(states))
    assert legal[np.arange(len(legal)), result.action].all()
    assert not result.policy[~legal].any()
    np.testing.assert_allclose(result.policy.sum(axis=1), 1, atol=1e-5)
    assert min(result.value[:2]) > 0.99 and result.value[4] < -0.2


@pytest.mark.parametrize(
    "search",
    [
        Gumbel(GAME, Arbitrary(GAME), 8, width=3, root_moves=3),
        Puct(GAME, Arbitrary(GAME), 8, width=3, dirichlet_weight=0.5),
    ],
    ids=["gumbel", "puct"],
)
def test_narrowed_search_is_legal_and_noise_comes_before_the_cut(search):
    states = positions(GAME, *["b2"] * 100, *[NEARLY_FULL] * 20)
    result = jax.jit(search)(None, KEY, states)
    assert len(set(result.action[:100].tolist())) > 3
    assert {GAME.format_move(action) for action in result.action[100:]} <= {"b4", "d4"}
    assert not result.policy[states.board.reshape(120, -1) != 0].any()


def test_narrowing_the_root_leaves_gumbels_target_as_it_was():
    states = positions(GAME, "", "b2")
    full, narrow = (
        jax.jit(Gumbel(GAME, Arbitrary(GAME), 4, width, root_moves=4, rescale_values=False))
        for width in (0, 6)
    )
    np.testing.assert_allclose(
        narrow(None, KEY, states).policy, full(None, KEY, states).policy, atol=1e-5
    )


def test_tactics_come_before_the_cut():
    search = Puct(GAME, WithTactics(GAME, Arbitrary(GAME)), 1, width=1)
    result = jax.jit(search)(None, KEY, positions(GAME, "a1 a2 b1 b2 c1", "a1 a2 b1 b2 a4 c2"))
    assert [GAME.format_move(action) for action in result.action] == ["d1", "d2"]


def test_slices_and_budgets_equal_one_search():
    search, states = Puct(GAME, Arbitrary(GAME), 50, width=6), positions(GAME, "", "b2", "a1")
    grow = jax.jit(search.grow)
    tree = jax.jit(lambda: search.plant(None, KEY, states, 50))()
    whole = grow(None, KEY, tree, np.array([50, 30, 0]))
    sliced = grow(None, KEY, grow(None, KEY, tree, np.array([10, 25, 0])), np.array([40, 5, 0]))
    assert whole.summary().visit_counts.sum(axis=1).tolist() == [50, 30, 0]
    jax.tree.map(np.testing.assert_array_equal, whole, sliced)

    overfull = grow(None, KEY, whole, np.array([100, 0, 0]))
    assert overfull.summary().visit_counts.sum(axis=1).tolist() == [150, 30, 0]
    np.testing.assert_array_equal(overfull.parents, whole.parents)


def nodes_below(tree, node, path=()):
    """The statistics of one game's nodes, by the edges that lead to them."""
    fields = "node_visits", "node_values", "children_visits", "children_values", "children_rewards"
    found = {path: [getattr(tree, field)[0, node].tolist() for field in fields]}
    for edge, child in enumerate(tree.children_index[0, node]):
        if child >= 0:
            assert (tree.parents[0, child], tree.action_from_parent[0, child]) == (node, edge)
            found |= nodes_below(tree, child, (*path, edge))
    return found


@pytest.mark.parametrize("width", [0, 2])
def test_a_reused_tree_keeps_its_statistics_within_its_bounds(width):
    search = Puct(GAME, Arbitrary(GAME), 100, width=width, c=0.5)
    first = jax.device_get(jax.jit(search)(None, KEY, positions(GAME, "")))
    after = stack([GAME.position([int(first.action[0])])])
    plant = jax.jit(search.plant)
    kept = nodes_below(jax.device_get(plant(None, KEY, after, first.tree)), 0)
    edges = first.tree.embeddings.moves[0, 0].tolist() if width else list(range(16))
    child = first.tree.children_index[0, 0, edges.index(first.action[0])]
    before = nodes_below(first.tree, child)
    assert len(kept) == min(len(before), 51) > 10
    assert kept == {path: before[path] for path in kept}

    elsewhere = plant(None, KEY, positions(GAME, NEARLY_FULL), first.tree)
    assert elsewhere.node_visits.sum() == 1


def test_a_reused_root_gets_fresh_noise():
    search = Puct(GAME, Arbitrary(GAME), 30, dirichlet_weight=0.25)
    states = positions(GAME, "b2")
    run = jax.jit(lambda key, earlier: search(None, key, states, 1.0, earlier).tree)
    blank = search.blank(None, states, 100)
    again, afresh = run(jax.random.key(1), run(KEY, blank)), run(jax.random.key(1), blank)
    assert (again.node_visits[0, 0], afresh.node_visits[0, 0]) == (61, 31)
    np.testing.assert_array_equal(
        again.children_prior_logits[:, 0], afresh.children_prior_logits[:, 0]
    )
