import pathlib
import shlex
import sys

import pytest
from sgfmill import sgf, sgf_grammar

import azjax
from tests.helpers import azjax_command

SCRIPT = pathlib.Path(__file__).with_name("scripted_gtp.py")
GO = azjax.GameConfig(name="go_9x9")


def engine(habit, log, seconds=5):
    words = (pathlib.Path(word).as_posix() for word in (sys.executable, SCRIPT, habit, log))
    return f"gtp:{shlex.join(words)},processes=1,seconds={seconds}"


@pytest.fixture
def centre(tmp_path):
    (tmp_path / "openings").write_text("e5\n")
    return tmp_path / "openings"


def test_two_engines_play_whole_games_which_are_saved_with_their_scores(log, centre, tmp_path):
    players, saved = (engine("plain", log), engine("chatty", log)), tmp_path / "games.sgf"
    done = azjax_command(
        "match", *players, "--game", "go_9x9", "--openings", centre, "--save", saved
    )
    assert "1 win, 0 draws, 1 loss" in done.stdout and "forfeit" not in done.stdout
    commands = log.read_text()
    start = "boardsize 9\nclear_board\nkomi 7.5\ntime_settings 0 5 1\nplay b E5\n"
    assert commands.count(start) == 4 and commands.count("PID") == commands.count("quit") == 2
    assert commands.count("azjax-all_alive\nboardsize") == 2
    assert "play w J1\ngenmove b\n" in commands and "play w PASS\ngenmove b\n" in commands

    trees = sgf_grammar.parse_sgf_collection(saved.read_bytes())
    for tree, black in zip(trees, players, strict=True):
        game = sgf.Sgf_game.from_coarse_game_tree(tree)
        root, moves = game.get_root(), [node.get_move() for node in game.get_main_sequence()[1:]]
        # Ten stones against nine and the komi, and no territory.
        assert [root.get(name) for name in ("GM", "SZ", "KM", "RE")] == [1, 9, 7.5, "W+6.5"]
        assert root.get("PB") == black
        assert moves[:3] == [("b", (4, 4)), ("w", (0, 0)), ("b", (8, 0))]
        assert moves[-2:] == [("w", None), ("b", None)]


@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        ("crashes", "crashed"),
        ("hangs", "ran out of time"),
        ("illegal", "E5 is already taken"),
        ("off-board", "'T19' instead of a move"),
        ("babbles", "'no idea' instead of a move"),
        ("refuses", "boardsize 9 with '? unacceptable'"),
    ],
)
def test_misconduct_forfeits_with_its_reason(habit, reason, log, centre):
    name = engine(habit, log, seconds=0.1)
    result = azjax.match("random", name, game=GO, openings=centre)
    (forfeit,) = result.summary()["forfeits"]
    assert (forfeit["player"], forfeit["games"]) == (name, 2) and reason in forfeit["reason"]
    assert [(r.result, r.reason) for r in result.records()] == [
        ("black", "forfeit"),
        ("white", "forfeit"),
    ]


def test_an_engine_is_restarted_after_a_forfeit(log, centre, tmp_path):
    players = engine("crashes-once", log), engine("plain", tmp_path / "other")
    summary = azjax.match(*players, game=GO, openings=centre).summary()
    assert (summary["wins"], summary["losses"], summary["forfeits"][0]["games"]) == (1, 1, 1)
    assert log.read_text().count("PID") == 2


def test_a_resignation_loses_but_is_no_forfeit(log, centre):
    result = azjax.match("random", engine("resigns", log), game=GO, openings=centre)
    summary = result.summary()
    assert (summary["wins"], summary["forfeits"], summary["resignations"]) == (2, [], [0, 2])
    assert {record.reason for record in result.records()} == {"resignation"}
    assert log.read_text().count("PID") == 1


def test_a_gtp_engine_is_refused_for_another_game():
    done = azjax_command("match", "random", engine("plain", "log"))
    assert done.returncode and "GTP engines play Go" in done.stderr and "--game" in done.stderr
