"""PUCT's additions to the paper: the history heuristic, a lower bound, and threats first."""

import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import Evaluation, Gomoku, Puct
from azjax.core.batching import stack
from azjax.search.evaluators import UniformEvaluator, WithThreatsFirst
from azjax.search.reuse import subtree
from tests.search.evaluators import Arbitrary

GAME, KEY = Gomoku(5, in_a_row=4), jax.random.key(0)


def plain_search(moves, simulations, c, history):
    """The documented rule, on dictionaries. Gives the root's visits by action."""
    evaluate = jax.jit(lambda state: Puct(GAME, Arbitrary(GAME), 0).evaluate(None, KEY, state))
    gains, weights = np.zeros((2, 2, GAME.num_actions))

    def new_node(moves):
        logits, value, _ = jax.device_get(evaluate(stack([GAME.position(moves)])))
        prior, nothing = np.exp(logits[0] - logits[0].max()), np.zeros(GAME.num_actions)
        edges = {"prior": prior / prior.sum(), "visits": nothing.copy(), "sums": nothing.copy()}
        return {"values": [value[0]], "below": {}} | edges

    def simulate(node, moves):
        player, visits = len(moves) % 2, node["visits"]
        bonus = c * node["prior"] * math.sqrt(len(node["values"]))
        bonus += history * gains[player] / (weights[player] + 3)
        scores = node["sums"] / np.maximum(visits, 1) + bonus / (1 + visits)
        action = int(np.argmax(np.where(node["prior"] > 0, scores, -np.inf)))
        if action in node["below"]:
            value = -simulate(node["below"][action], [*moves, action])
        else:
            node["below"][action] = new_node([*moves, action])
            value = -node["below"][action]["values"][0]
        visits[action] += 1
        gains[player, action] += (value - np.mean(node["values"])) / visits[action]
        weights[player, action] += 1 / visits[action]
        node["sums"][action] += value
        node["values"].append(value)
        return value

    root = new_node(moves)
    for _ in range(simulations):
        simulate(root, moves)
    return root["visits"].tolist()


@pytest.mark.parametrize("width", [0, 24])
def test_the_history_heuristic_agrees_with_a_plain_search(width):
    openings = [[12], [0, 7]]
    search = Puct(GAME, Arbitrary(GAME), 40, width, c=4.0, history=2.0)
    result = jax.jit(search)(None, KEY, stack([GAME.position(moves) for moves in openings]))
    assert result.visits.tolist() == [plain_search(moves, 40, 4.0, 2.0) for moves in openings]
    assert result.visits[0].tolist() != plain_search(openings[0], 40, 4.0, history=0.0)
    kept = subtree(result.tree, stack([GAME.position([12])] * 2))
    assert result.tree.extra_data.weights.any() and not kept.extra_data.weights.any()


@pytest.mark.parametrize(
    ("visits", "values", "settled", "chosen"),
    [
        ([100, 64, 0], [0.30, 0.35, 0], [], 1),  # bounds of 0.20 and 0.225
        ([100, 64, 0], [0.30, 0.32, 0], [], 0),
        ([100, 64, 9], [0.30, 0.32, 0.9], [], 0),  # too few visits to trust
        ([900, 64, 49], [-1, 0.1, 0.2], [0], 2),  # the lost move's visits set no standard
        ([100, 25, 0], [0.05, 0, 0], [1], 1),  # a proven draw has no doubt
        ([100, 64, 1], [0.8, 0.9, 0.99], [2], 2),
        ([0, 0, 0], [0, 0, 0], [], 0),
    ],
)
def test_the_move_played_has_the_best_lower_bound(visits, values, settled, chosen):
    def descending(params, key, states):
        return Evaluation(-jnp.arange(25.0)[None], jnp.zeros(1), jnp.zeros(1, bool))

    search = Puct(GAME, descending, 1, width=3, proofs=True, lcb=1.0)
    tree = search.plant(None, KEY, stack([GAME.init()]), 1)
    is_open = ~np.isin(np.arange(3), settled)
    tree = tree.replace(
        children_visits=tree.children_visits.at[0, 0].set(visits),
        children_rewards=tree.children_rewards.at[0, 0].set(np.array(values) * ~is_open),
        children_discounts=tree.children_discounts.at[0, 0].set(-1.0 * is_open),
        children_values=tree.children_values.at[0, 0].set(-np.array(values)),
    )
    assert search.conclude(KEY, tree).action.tolist() == [chosen]
    if not settled:
        assert dataclasses.replace(search, lcb=0.0).conclude(KEY, tree).action.tolist() == [0]


@pytest.mark.parametrize(
    ("moves", "threats"),
    [
        ("h8 a1 i8 a15", "f8 g8 j8 k8"),
        ("h8 g8 i8 a15 j8 o1", "k8 l8"),  # a blocked three makes fours, and no open three
        ("a8 o1 b8 o15", ""),  # the edge closes it
        ("h8 a1 i8", ""),  # they are the opponent's
    ],
)
def test_fours_and_open_threes_get_the_bonus(moves, threats):
    game = Gomoku()
    evaluator = jax.jit(WithThreatsFirst(game, UniformEvaluator(game), 0.5))
    logits = np.asarray(evaluator(None, KEY, stack([game.position(moves)])).logits[0])
    assert {game.format_move(action) for action in np.flatnonzero(logits)} == set(threats.split())
    assert set(logits.tolist()) <= {0, 0.5}


def test_the_settings_reach_the_search(model):
    search = model.search(history=0.3, lcb=0.2, threat_bonus=0.1, solver=0)
    assert (search.history, search.lcb, search.evaluator.evaluator.bonus) == (0.3, 0.2, 0.1)
    assert not isinstance(model.search(tactics=False, solver=0).evaluator, WithThreatsFirst)
    assert azjax.load_config("classic").play.history == 0
