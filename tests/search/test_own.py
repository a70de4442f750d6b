"""A user's own search, the bridge to stock mctx, and a result by move."""

import dataclasses
import json
import sys

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.config.parts import SEARCHES, SearchEntry
from azjax.config.settings import SearchConfig, SearchSettings
from azjax.core.batching import stack
from azjax.search.building import build_search
from azjax.search.evaluators import UniformEvaluator
from tests.helpers import QUICK_RUN, azjax_command, metrics_of

GAME, KEY = azjax.Gomoku(4, in_a_row=3), jax.random.key(0)


def likes_late_moves(params, key, states):
    zeros = jnp.zeros(len(states.board))
    return azjax.Evaluation(zeros[:, None] + jnp.arange(16.0) / 8, zeros, zeros > 0)


def test_visits_and_q_are_by_move_in_a_narrowed_tree():
    states = stack([GAME.position("a1 a4 b1 c4")])  # c1 wins at once
    search = azjax.Puct(GAME, likes_late_moves, simulations=30, width=4)
    result = jax.jit(search)(None, KEY, states)
    (tried,) = np.nonzero(result.visits[0])
    assert set(map(GAME.format_move, tried)) <= {"c1", "d1", "c2", "d2"}
    assert GAME.format_move(result.visits.argmax()) == "c1" and result.visits.sum() == 30
    assert result.qvalues[0, result.action[0]] == 1 and not result.qvalues[0, :10].any()


def test_stock_mctx_on_the_bridge_searches_as_gumbel_does():
    states = stack([GAME.position(moves) for moves in ("", "b2", "a1 d4")])
    bridge = azjax.MctxBridge(GAME, likes_late_moves)

    @jax.jit
    def both():
        root = bridge.root(None, KEY, states)
        stock = mctx.gumbel_muzero_policy(
            None, KEY, root, bridge.recurrent_fn, 12, bridge.invalid_actions(root), gumbel_scale=0.0
        )
        return stock, azjax.Gumbel(GAME, likes_late_moves, 12, noise=0.0)(None, KEY, states)

    stock, ours = both()
    np.testing.assert_array_equal(stock.search_tree.summary().visit_counts, ours.visits)
    np.testing.assert_allclose(stock.action_weights, ours.policy, atol=1e-6)
    assert not stock.action_weights[states.board.reshape(3, -1) != 0].any()


def giving(change):
    """A search that plays the first legal move, with a change to its result."""

    def faulty(game, evaluator, simulations):
        def search(params, key, states):
            logits, value, _ = evaluator(params, key, states)
            return change(azjax.SearchResult(logits.argmax(axis=1), jax.nn.softmax(logits), value))

        return search

    return faulty


def with_field(**changes):
    return giving(lambda r: r._replace(**{k: f(getattr(r, k)) for k, f in changes.items()}))


def tempered(change):
    """A search whose logits are changed by the temperature."""

    def faulty(game, evaluator, simulations):
        def search(params, key, states, temperature):
            logits, value, _ = evaluator(params, key, states)
            policy = jax.nn.softmax(change(logits, temperature))
            return azjax.SearchResult(logits.argmax(axis=1), policy, value)

        return search

    return faulty


@dataclasses.dataclass
class Unfrozen:
    def __call__(self, game, evaluator, simulations):
        return with_field()(game, evaluator, simulations)


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (lambda params, key, states: None, r"takes \(game, evaluator, simulations"),
        (lambda game, evaluator, simulations: 3, r"function of \(params, key, states\), not int"),
        (lambda game, evaluator, simulations: lambda states: 0, r"function of \(params, key"),
        (giving(lambda result: result.action), "must return mctx's PolicyOutput, or azjax.Search"),
        (with_field(policy=lambda p: p[:, :4]), r"faulty must give policy .* shape \[8, 16\]"),
        (with_field(action=jnp.float32), "action as an integer array"),
        (with_field(action=np.asarray), "must work under jax.jit"),
        (tempered(lambda logits, t: logits / t if t else logits), "must work under jax.jit"),
        (Unfrozen(), "Unfrozen must be hashable"),
        (with_field(action=lambda a: a + 16), "must choose a legal move"),
        (with_field(policy=lambda p: 2 * p), "shares that sum to 1"),
        (with_field(policy=lambda p: jnp.full_like(p, 1 / 16)), "illegal moves no share"),
        (with_field(value=lambda v: v / v), "a value from -1 to 1"),
        ("nowhere:search", "cannot import the search nowhere:search"),
    ],
)
def test_a_broken_search_is_refused_before_anything_is_written(search, message, tmp_path):
    with pytest.raises(UserError, match=message):
        azjax.train("tiny", tmp_path / "run", overrides=QUICK_RUN, search=search)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "settings",
    [SearchSettings(algorithm="a:b"), SearchConfig(algorithm="a:b", sampled_moves=4)],
    ids=["a player", "self-play with sampled_moves"],
)
def test_a_search_that_will_get_temperature_0_is_tried_with_it(settings):
    network = azjax.Network(GAME, azjax.load_config("tiny").network)
    dividing = tempered(lambda logits, t: logits / t.reshape(-1, 1))
    with pytest.raises(UserError, match="sum to 1, and did not in a trial at temperature 0"):
        build_search(network, settings, own=dividing)


def test_a_subclass_gets_its_familys_settings_and_self_plays_temperature():
    seen = []

    @dataclasses.dataclass(frozen=True)
    class Watched(azjax.Puct):
        depth: int = 1

        def __call__(self, params, key, states, temperature=0.0):
            seen.append((self.c, self.width, self.dirichlet_weight, self.depth, temperature))
            return with_field()(self.game, self.evaluator, 0)(params, key, states)

    settings = SearchConfig(
        algorithm="a:b", c_puct=3.0, width=5, tactics=False, options={"depth": 4}
    )
    network = azjax.Network(GAME, azjax.load_config("tiny").network)
    player = azjax.SelfPlay(build_search(network, settings, UniformEvaluator(GAME), own=Watched))
    jax.eval_shape(lambda: player(None, KEY, player.init(None, KEY, 2), 0.5))
    assert seen[-1] == (3.0, 5, 0.25, 4, 0.5)


first_legal = with_field()


def test_a_line_in_the_table_makes_a_users_search_built_in(monkeypatch):
    monkeypatch.setitem(SEARCHES, "first", SearchEntry(f"{__name__}:first_legal"))
    config = azjax.load_config("tiny", {"search.algorithm": "first", "search.tactics": False})
    search = build_search(
        azjax.Network(GAME, config.network), config.search, UniformEvaluator(GAME)
    )
    assert search(None, KEY, stack([GAME.position("a4")])).action.tolist() == [1]


def test_self_play_gives_a_search_only_the_arguments_that_it_names():
    seen = []

    class Bare(azjax.Gumbel):
        def __call__(self, params, key, states):
            seen.append("bare")
            return super().__call__(params, key, states)

    class Reusing(azjax.Puct):
        def __call__(self, params, key, states, earlier):
            seen.append(earlier.num_simulations)
            return super().__call__(params, key, states, earlier=earlier)

    for search in (Bare, Reusing):
        player = azjax.SelfPlay(search(GAME, likes_late_moves, 2), reuse_tree=True)
        jax.eval_shape(lambda player=player: player(None, KEY, player.init(None, KEY, 2)))
    assert seen == ["bare", 4]


SEARCH_FILE = """
import jax
import jax.numpy as jnp

import azjax


def edge_first(game, evaluator, simulations, from_the_end=False):
    def search(params, key, states):
        legal = jax.vmap(game.legal_actions)(states)
        order = jnp.arange(game.num_actions) * (1 if from_the_end else -1)
        action = jnp.where(legal, order, -99).argmax(axis=1)
        value = evaluator(params, key, states).value
        return azjax.SearchResult(action, jax.nn.one_hot(action, game.num_actions), value)

    return search
"""


@pytest.mark.slow
def test_an_own_search_trains_resumes_writes_data_plays_and_needs_trust(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.py").write_text(SEARCH_FILE)
    settings = QUICK_RUN | {"search.options.from_the_end": True, "selfplay.opening_moves": [0, 0]}
    azjax.train("tiny", "run", overrides=settings, search="edges:edge_first", iterations=2)
    del sys.modules["edges"]

    for command in ("train --run run", "selfplay run --positions 20 --out data"):
        assert "names the code edges:edge_first" in azjax_command(*command.split()).stderr
    model = azjax.load("run")  # It plays with PUCT, so it names no code.
    assert "edges" not in sys.modules and not (tmp_path / "data").exists()
    for command in ("train --run run --iterations 3", "selfplay run --positions 20 --out data"):
        assert azjax_command(*command.split(), "--trust").returncode == 0

    # Both sides fill the board from its end, so Black's third stone in a column comes ninth.
    last = metrics_of(tmp_path / "run")[-1]
    assert (last["iteration"], last["game_length"], "elo" in last) == (3, 9, True)
    assert next(azjax.read_data("data")).policy.argmax(axis=1)[:3].tolist() == [15, 14, 13]
    assert json.loads((tmp_path / "data" / "data.json").read_text())["made_by"]["search"]["options"]

    as_trained = "run,search=edges:edge_first"
    players = as_trained, f"{as_trained},options.from_the_end=false"
    assert azjax.match(*players, games=2, openings="none").records()[0].moves[:4] == (15, 0, 14, 1)
    engine = model.engine(algorithm=sys.modules["edges"].edge_first)
    assert engine.think(azjax.Task([model.position("d1").turn()]))[0].action == 14
    assert (
        "cannot keep to a clock" in azjax_command("match", f"{as_trained},seconds=1", "uct").stderr
    )
