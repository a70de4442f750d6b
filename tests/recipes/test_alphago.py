import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import azjax
from azjax import Evaluation, GameConfig, Gomoku, Player
from azjax.config.settings import NetworkConfig
from azjax.core.batching import stack
from azjax.learn.samples import Batch
from azjax.nets.network import Network, Prediction
from azjax.recipes.alphago.evaluator import MixedEvaluator
from azjax.recipes.alphago.reinforce import reinforce_loss
from azjax.recipes.alphago.request import make_alphago_request, usual_stages
from azjax.recipes.alphago.value import Relay, value_chunks, write_value_games
from azjax.search.evaluators import RolloutEvaluator
from tests.helpers import as_options, azjax_command, metrics_of

GAME = Gomoku(6)
SMALL = {
    "value_games": 40,
    "last_random_move": 8,
    "policy.network.blocks": 1,
    "policy.network.channels": 8,
    "reinforce.selfplay.slots": 8,
    "reinforce.learning.batch_size": 32,
    "reinforce.checkpoints.snapshot_every": 1,
    "search.simulations": 4,
    **{f"{stage}.iterations": 2 for stage in ("policy", "rollout", "reinforce", "value")},
    **{f"{stage}.data.steps": 20 for stage in ("policy", "rollout", "value")},
}


class Nth(Player):
    def __init__(self, index):
        self.index = index

    def choose(self, rng, turns, seats):
        return [int(np.flatnonzero(turn.legal)[self.index]) for turn in turns]


def test_reinforce_raises_a_winners_move_and_lowers_a_losers():
    batch = Batch(stack([GAME.init()] * 2), jnp.eye(36)[:2], jnp.array([1.0, -1.0]))
    ascent = -jax.grad(lambda x: reinforce_loss(Prediction(x, None), batch, GAME)[0])(
        jnp.zeros((2, 36))
    )
    assert [ascent[0, 0], ascent[1, 1]] == pytest.approx([35 / 72, -35 / 72])


def test_a_leaf_is_worth_the_mix():
    def constant(params, key, states):
        return Evaluation(params, params, False)

    mixed = MixedEvaluator(constant, constant, constant, ("a", "b", "c"), 0.25)
    assert mixed({"a": 9, "b": 0.8, "c": -1}, None, None)[:2] == pytest.approx((9, 0.35))


def test_rollouts_follow_their_policy():
    network = Network(GAME, NetworkConfig(architecture="patterns", inputs=("plain",)))
    weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, "float32"), network.shapes)
    # Four own stones in a line, whatever lies behind the point.
    weights.params["lines"][16 + 64 + 256 + 1024 :][:16] = 50
    states = stack([GAME.position("a1 a6 b1 b6 c1 c6 d1 d6")] * 64)
    led, blind = (
        jax.jit(RolloutEvaluator(GAME, p))(weights, jax.random.key(0), states)
        for p in (network, None)
    )
    assert led.value.min() == 1 and blind.value.min() == -1


def test_a_value_game_gives_the_position_after_its_random_move(tmp_path):
    write_value_games(GAME, Relay(Nth(0), Nth(-1), 10, seed=0), tmp_path, 40, lambda share: True)
    games = json.loads((tmp_path / "00000000.json").read_text())["games"]
    assert {game["ply"] for game in games} == {7, 8, 9, 10}
    games = [game for game in games if len(game["moves"]) > game["ply"]]
    expected = set()
    for game in games:
        moves, ply = game["moves"], game["ply"]
        assert moves[ply - 2] == min(set(range(36)) - set(moves[: ply - 2]))
        assert moves[ply] == max(set(range(36)) - set(moves[:ply]))
        board, end = GAME.position(moves[:ply]).board, GAME.position(moves)
        expected.add((np.asarray(board).tobytes(), float(GAME.returns(end)[ply % 2])))
    batch = value_chunks(GAME, tmp_path)[0].load().batch
    assert len(batch.value) == len(games) > 10
    assert (
        set(zip(map(np.ndarray.tobytes, batch.states.board), batch.value.tolist(), strict=True))
        == expected
    )


def test_a_rule_chooses_among_the_records(tmp_path):
    (tmp_path / "a.sgf").write_text("(;RU[Renju];B[aa])" + "(;RU[Freestyle];B[bb])" * 2)
    request = make_alphago_request([tmp_path / "a.sgf"], tmp_path / "run", None, "renju", {}, print)
    assert request.game.rule == "renju" and request.files[0].count("(;") == 1


def test_a_size_chooses_among_records_of_go_and_gomoku(tmp_path):
    go = "(;GM[1]SZ[9];B[ee];W[])" + "(;GM[1]SZ[19];B[pd])" * 3
    (tmp_path / "a.sgf").write_text(go + "(;GM[4]SZ[15];B[hh])" * 2)

    def chosen(size, rule):
        return make_alphago_request([tmp_path / "a.sgf"], tmp_path / "run", size, rule, {}, print)

    assert chosen(None, None).game.name == "go_19x19"
    assert chosen(9, None).game.name == "go_9x9"
    assert chosen(None, "freestyle").game.name == "gomoku"


def test_reinforce_names_the_settings_of_self_play_that_it_ignores(tmp_path):
    (tmp_path / "a.sgf").write_text("(;B[aa])")
    ignored = {
        "reinforce.replay.reanalyse": 0.5,
        "reinforce.replay.sampler": "error",
        "reinforce.selfplay.openings": "a.sgf",
        "reinforce.selfplay.restarts": 0.5,
        "reinforce.selfplay.short_simulations": 2,
        "reinforce.selfplay.starts": "mine:starts",
    }
    changes = SMALL | ignored | {"reinforce.replay.symmetries": True}
    with pytest.warns(UserWarning) as notes:
        make_alphago_request([tmp_path / "a.sgf"], tmp_path / "run", None, None, changes, print)
    (note,) = notes
    assert str(note.message).startswith(f"{', '.join(ignored)} have no effect on REINFORCE")


def test_a_games_folder_changes_the_stages():
    gomoku, small, large = (
        usual_stages(GameConfig(name=name)) for name in ("gomoku", "go_9x9", "go_19x19")
    )
    assert gomoku.policy.network.inputs == ("threats", "ages") and not gomoku.whole_games
    assert small.policy.network.inputs == large.policy.network.inputs == ("alphago",)
    assert large.whole_games and large.last_random_move > 81 > small.last_random_move


@pytest.mark.slow
def test_the_pipeline_resumes_and_every_stage_plays(tmp_path):
    played = azjax.match("random", "random", games=200, game=GameConfig(size=6))
    azjax.write_records(played.records(), tmp_path / "games.sgf")
    command = "alphago", "games.sgf", "--run", "run"
    stopped = azjax_command(*command, *as_options(SMALL), "--minutes", 1e-9, cwd=tmp_path)
    assert "The same command resumes" in stopped.stdout, stopped.stderr
    assert (
        "begun with policy.seed"
        in azjax_command(*command, "--set", "policy.seed=1", cwd=tmp_path).stderr
    )
    first = azjax_command(*command, "--last-stage", 1, cwd=tmp_path)
    assert "policy: " in first.stdout and not (tmp_path / "run" / "rollout").exists(), first.stderr
    later = {"value.seed": 1, "rollout.replay.sampler": "error", "value.selfplay.restarts": 0.5}
    finished = azjax_command(*command, *as_options(later), cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    for setting in "replay.sampler", "selfplay.restarts":
        assert f"{setting} has no effect when learning from stored games" in finished.stderr
    assert (
        "different choice of records"
        in azjax_command("alphago", "h8i9", "--run", "run", cwd=tmp_path).stderr
    )

    run = tmp_path / "run"
    assert 0 < json.loads((run / "results.json").read_text())["rollout"]["accuracy"] < 1
    assert metrics_of(run / "reinforce")[1]["games"] == 16
    for pair in (("policy", "reinforce"), ("rollout", "model")):
        assert azjax.match(*(str(run / name) for name in pair), games=2).summary()["forfeits"] == []


def test_an_alphago_model_predicts_with_its_policy_and_its_value_network(stores):
    stages = json.loads((stores / "expected.json").read_text())["alphago_run"]
    _, policy, value = azjax.load(stores / "alphago").predict(stages["policy"]["moves"])
    np.testing.assert_allclose(policy, stages["policy"]["policy"], rtol=1e-3, atol=1e-6)
    assert value == pytest.approx(stages["value"]["value"], abs=1e-5)
    assert value != pytest.approx(stages["policy"]["value"], abs=1e-3)


def test_the_value_games_used_are_as_many_as_were_asked_for(tmp_path):
    relay = Relay(Nth(0), Nth(-1), 7, seed=0)

    def games_after_asking_for(count):
        write_value_games(GAME, relay, tmp_path, count, lambda share: True)
        return [
            g for chunk in value_chunks(GAME, tmp_path, count=count) for g in chunk.load.args[0]
        ]

    first, more, fewer = map(games_after_asking_for, (40, 80, 20))
    assert (len(first), len(more)) == (40, 80)
    assert more[:40] == first != more[40:] and fewer == first[:20]


def test_a_changed_setting_names_every_folder_that_came_of_it(stores):
    def ask(**changes):
        records = [stores / "games.sgf"]
        return make_alphago_request(records, stores / "alphago", None, None, changes, print)

    with pytest.raises(azjax.UserError, match=r"value_games = 40, not 80; .*\(value, model\)"):
        ask(value_games=80)
    shutil.rmtree(stores / "alphago" / "value")
    with pytest.raises(azjax.UserError, match=r"\(model\)"):
        ask(value_games=80)
    shutil.rmtree(stores / "alphago" / "model")
    assert ask(value_games=80).stages.value_games == 80
    with pytest.raises(azjax.UserError, match=r"\(reinforce, value-games\)"):
        ask(**{"reinforce.seed": 1})
