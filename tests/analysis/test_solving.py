import json
import signal

import pytest

import azjax
from azjax import Position, UserError
from azjax.analysis import solving
from azjax.games.gomoku.prover.proving import prove
from tests import oracles
from tests.helpers import azjax_command
from tests.verifier import is_sound

DOUBLE_THREE = "f8 a1 g8 a15 h6 o1 h7 o15"
# From a game of a network against itself. The win needs threes.
FROM_PLAY = "h8 j10 i7 g9 h7 h10 h6 h5"


def test_a_model_proves_a_win_by_threes_and_the_loss_that_follows(model):
    won = model.solve(FROM_PLAY, nodes=2500)
    assert won.result == "win" and won.plies == len(won.line) >= 9
    assert won.position.play(" ".join(won.line)).result == won.position.to_play
    lost = model.solve(won.position.play(won.line[0]), nodes=2500)
    assert lost.result == "loss" and lost.plies % 2 == 0
    assert f"wins in {won.plies} plies" in repr(won) and f">{won.plies}<" in won._repr_svg_()


def test_a_proof_that_the_network_guided_holds_against_every_defence(model):
    position, guide = Position(FROM_PLAY), solving.network_guide(model.network, model.weights)
    outcome = prove(position.board, position.mover, guide=guide, nodes=20_000, shorten=False)
    assert outcome.result == "win"
    assert is_sound(position.game, position.board, position.mover, outcome)


def test_a_solution_names_the_foul():
    position = Position("f8 j10 g8 k11 h6 l12 h7 a1 m13", rule="renju")
    solution = solving.solve(position, nodes=1000)
    assert "Black cannot block at h8, which is a foul." in solution.summary()
    end = position.play(" ".join(solution.line))
    assert end.result == "white"
    assert oracles.is_foul(end.up_to(len(end.moves) - 2).board, (7, 7))


def test_a_game_that_is_drawn_first_has_no_win():
    moves = Position(DOUBLE_THREE).record.moves
    games = [azjax.Record(azjax.GameConfig(max_moves=limit), moves) for limit in (12, 13)]
    assert [solving.solve(Position(game), nodes=3000).plies for game in games] == [None, 5]


def test_stones_that_get_lifted_are_refused():
    game = azjax.GameConfig(size=3, in_a_row=3, max_stones=3, max_moves=20)
    with pytest.raises(UserError, match="only Gomoku without max_stones"):
        solving.solve(Position(azjax.Record(game, ())))


def test_the_command_solves_moves_and_files(tmp_path):
    printed = json.loads(azjax_command("solve", DOUBLE_THREE, "--seconds", 30, "--json").stdout)
    assert (printed["result"], printed["line"][0], len(printed["line"])) == ("win", "h8", 5)
    (tmp_path / "game.txt").write_text(f"{DOUBLE_THREE} {' '.join(printed['line'])}")
    shown = azjax_command("solve", tmp_path / "game.txt", "--move", 9, "--nodes", 2000).stdout
    assert "White to move: loses in 4 plies" in shown
    unknown = json.loads(azjax_command("solve", "h8", "--seconds", 0.05, "--json").stdout)
    assert (unknown["result"], unknown["line"], unknown["plies"]) == ("unknown", [], None)


def test_the_command_limits_the_plies_and_says_what_is_ruled_out():
    def solved(*options):
        return json.loads(azjax_command("solve", DOUBLE_THREE, *options, "--json").stdout)

    assert [solved("--plies", 5)[key] for key in ("plies", "shortest")] == [5, True]
    assert [solved("--plies", 4)[key] for key in ("result", "none_within")] == ["unknown", 4]
    assert [solved("--first")[key] for key in ("result", "shortest")] == ["win", False]
    with pytest.raises(UserError, match="at least 1 ply"):
        solving.solve(Position("h8"), plies=0)
    assert solving.solve(Position("h8"), plies=1).summary().endswith("a win within 1 ply")
    refused = azjax_command("solve", "h8", "--first", "--defences")
    assert refused.returncode and "leave one out" in refused.stderr


def test_the_defences_of_a_three(model):
    found = model.defences("h8 a1 i8 a15 j8", plies=4)
    assert sorted(found.moves) == ["g8", "k8"] and len(found.threat) == 3
    assert len(found.losing) == 218 and found.losing["f8"] == 4 and ">2<" in found._repr_svg_()
    shown = azjax_command("solve", "h8 a1 i8 a15 j8", "--defences", "--plies", 4).stdout
    assert "White to move: 2 defences" in shown and " ".join(found.moves) in shown
    assert "no threat found" in repr(model.defences("h8", plies=4))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a1 b1 a2 b2 a3 b3 a4 b4 a5"], "the game is won by Black after move 9"),
        (["h8 h8"], "move 2, h8, is already taken"),
        (["h8", "--seconds", "0"], "above 0 seconds, not 0.0 (--seconds)"),
        (["h8", "--seconds", "nan"], "above 0 seconds"),
    ],
)
def test_the_command_names_a_mistake(arguments, message):
    refused = azjax_command("solve", *arguments, "--json")
    assert (refused.returncode, refused.stdout) == (2, "") and message in refused.stderr


def test_ctrl_c_gives_what_is_known(monkeypatch):
    def interrupting(board, player):
        signal.raise_signal(signal.SIGINT)
        return 0.0 * board.ravel(), 0.0

    monkeypatch.setattr("azjax.models.model.network_guide", lambda *_: interrupting)
    stopped = azjax_command("solve", "h8", "--seconds", 60, "--json")
    printed = json.loads(stopped.stdout)
    assert (stopped.returncode, printed["result"]) == (130, "unknown") and printed["nodes"] < 1000
