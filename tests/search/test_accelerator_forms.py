"""An accelerator runs the search with fewer loops. Here its forms run on whatever is at hand."""

import dataclasses
import functools

import jax
import numpy as np
import pytest

from azjax import Gomoku, Gumbel, Puct
from azjax.core.loops import LONGEST_FIXED_LOOP, bounded_loop
from azjax.search.evaluators import with_knowledge
from tests.search.evaluators import Arbitrary, positions


def in_the_form_for(platform, monkeypatch):
    def choose(*arguments, **forms):
        return forms[platform](*arguments)

    monkeypatch.setattr(jax.lax, "platform_dependent", choose)


@dataclasses.dataclass(frozen=True)
class TracedAfresh:
    evaluator: object
    platform: str  # or the second search would reuse the first one's trace

    def __call__(self, *arguments):
        return self.evaluator(*arguments)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Gumbel, Puct])
def test_both_forms_build_the_same_tree(kind, monkeypatch):
    # Gumbel has every aid. Bare PUCT must prove its results over several levels of the tree.
    if kind is Gumbel:
        game, options = Gomoku(7, in_a_row=5), {"width": 6, "forced_replies": True}
        evaluator = with_knowledge(game, Arbitrary(game), tactics=True, solver=6)
        openings = "d4 a1 d5 a7 c4 g1", "c3 d4 c4 d5 e3", "b2 b3 c3 c4 d2 d3 e2", "d4"
    else:
        game, options = Gomoku(3, in_a_row=3), {"c": 0.3, "history": 0.5}
        evaluator = Arbitrary(game)
        openings = "b2 a2 a1", "b2 a2 a1 c3", "a1 b2 c3 a3", "b2 a1 c3 a3 a2", ""

    def tree(platform):
        in_the_form_for(platform, monkeypatch)
        search = kind(game, TracedAfresh(evaluator, platform), 48, proofs=True, **options)
        return jax.jit(search)(None, jax.random.key(0), positions(game, *openings)).tree

    by_edges, at_once = tree("cpu"), tree("default")
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), by_edges, at_once)
    leads_to = np.maximum(by_edges.children_index, 0)
    visits_below = np.take_along_axis(by_edges.node_visits[:, None], leads_to, axis=2)
    is_settled = (by_edges.children_discounts == 0) & (by_edges.children_index > 0)
    if kind is Puct:
        assert (is_settled & (visits_below > 2)).sum() >= 3, "proofs should have climbed"
    else:
        assert by_edges.embeddings.proven.any() and (by_edges.embeddings.replies >= 0).any()


@pytest.mark.parametrize(
    ("platform", "most", "turns"),
    [("cpu", 5, 3), ("cpu", 2, 2), ("default", 5, 5), ("default", LONGEST_FIXED_LOOP + 1, 3)],
)
def test_only_an_accelerator_takes_every_turn_of_a_short_loop(platform, most, turns, monkeypatch):
    in_the_form_for(platform, monkeypatch)
    assert bounded_loop(lambda done: done < 3, lambda turn, _: turn + 1, 0, most) == turns
