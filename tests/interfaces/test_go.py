"""A model of Go over GTP, and in the terminal."""

import re
from unittest import mock

import jax
import numpy as np
import pytest

import azjax
from azjax.config.settings import NetworkConfig, PlayConfig
from azjax.interfaces.gtp import Clock, GtpEngine, replies
from azjax.storage.catalogue import ModelSpec
from tests.helpers import azjax_command

# Black's last move takes b8, which White may not take back at once.
KO = [
    f"play {'bw'[ply % 2]} {vertex}"
    for ply, vertex in enumerate(["B9", "C9", "A8", "D8", "B7", "C7", "E5", "B8", "C8"])
]


@pytest.fixture(scope="module")
def go_model(tmp_path_factory):
    spec = ModelSpec(
        game=azjax.GameConfig(name="go_9x9"),
        networks={"main": NetworkConfig(inputs=["plain"], blocks=1, channels=8)},
        search=PlayConfig(simulations=4, width=82, tactics=False),
    )
    shapes = jax.eval_shape(azjax.Model(spec, None).network.init, jax.random.key(0))
    weights = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    path = tmp_path_factory.mktemp("go") / "model"
    azjax.Model(spec, weights).save(path)
    return path


class Wishful(azjax.Engine):
    """It plays the first of its wishes that the position allows, and keeps what it is asked."""

    def __init__(self):
        self.wishes, self.tasks = [10, 80, 81], []  # b8, j1, pass

    def think(self, task):
        self.tasks.append(task)
        options = [azjax.Option([a], 1, value=0.0) for a in self.wishes if task.turns[0].legal[a]]
        return [azjax.Thought(options[0].line[0], 0.0, options=options)]


@pytest.fixture
def engine():
    with mock.patch("azjax.Model.engine", return_value=Wishful()) as engine_of:
        yield engine_of.return_value


@pytest.fixture
def gtp(go_model):
    def gtp(*lines, options=()):
        done = azjax_command("gtp", go_model, *options, stdin="\n".join(lines))
        assert done.returncode == 0 and done.stdout.endswith("\n\n"), done.stderr
        return [reply.strip() for reply in done.stdout.split("\n\n")[:-1]]

    return gtp


def test_ids_comments_and_mistakes(gtp, engine):
    talk = {
        "1 protocol_version\r": "=1 2",
        "\t22\tname # a comment\n\n# another": "=22 azjax",
        "known_command final_score": "= true",
        "3 kgs-chat": "?3 unknown command",
        "4": "?4 unknown command",
        "5 boardsize 19": "?5 unacceptable size: this model plays on 9x9 only",
        "boardsize 9": "=",
        "komi 6.5": "=",
        "komi -1e99": "=",
        "komi nan": "? syntax error: 'nan' is not a number",
        "play b": "? syntax error: write play COLOUR VERTEX",
        "genmove red": "? syntax error: 'red' is not black or white",
        "play b I5": "? illegal move: 'i5' is not a move; write one such as d4 or pass.",
        "undo": "? cannot undo",
        "play BLACK e5": "=",
        "play w E5": "? illegal move: e5 is already taken.",
        "6 quit": "=6",
    }
    assert gtp(*talk, "name") == list(talk.values())
    required = "protocol_version name version known_command list_commands quit boardsize "
    required += "clear_board komi play genmove"
    assert set(required.split()) < set(gtp("list_commands")[0].split())


def test_either_colour_moves_at_any_time_and_undo_takes_back_one_move(gtp, engine):
    lines = "play b C3", "play b G7", "final_score", "genmove b", "genmove w", "final_score"
    answers = gtp(*lines, "undo", "undo", "genmove w", "showboard", "clear_board", "final_score")
    assert answers[2:6] == ["= B+73.5", "= B8", "= J1", "= W+5.5"]
    assert answers[8] == "= B8" and answers[-1] == "= W+7.5"
    assert (answers[9].count("X"), answers[9].count("O")) == (2, 1)
    # No pass was put in between, which Black could have answered by ending the game.
    assert engine.tasks[0].turns[0].moves == ()


def test_the_score_is_counted_with_the_komi_that_was_given_last(gtp, engine):
    lines = "komi 6.5", "clear_board", "final_score", "play b E5", "komi 81", "final_score"
    answers = gtp(*lines, "komi -0.25", "final_score")
    assert [reply for reply in answers if reply != "="] == ["= W+6.5", "= 0", "= B+81.25"]


def test_play_goes_on_after_two_passes(gtp, engine):
    assert gtp("play b pass", "play w PASS", "genmove b")[-1] == "= B8"


@pytest.mark.parametrize("between", [[], ["play w pass", "play b pass"], ["play b pass"]])
def test_no_board_is_repeated(gtp, engine, between):
    refusal, move = gtp(*KO, *between, "play w B8", "genmove w")[-2:]
    assert refusal.startswith("? illegal move: b8 would repeat") and move == "= J1"


@pytest.mark.parametrize(
    ("lines", "options", "budget"),
    [
        ([], [], (None, None)),
        (["time_settings 0 1 0", "time_left b 0 0"], ["--sims", 5], (5, None)),
        (["time_settings 0 10 1"], [], (None, 8.95)),
        (["time_settings 0 10 1"], ["--seconds", 2, "--sims", 5], (5, 2)),
        (["time_settings 405 0 0"], [], (None, 8.95)),
        (["time_settings 600 30 5", "time_left b 4 2", "time_left w 1 1"], [], (None, 1.75)),
        (["time_settings 600 0 0", "time_left b -1 0"], [], (None, 0)),
    ],
)
def test_the_clock_sets_the_budget(gtp, engine, lines, options, budget):
    with mock.patch("azjax.interfaces.gtp.time", monotonic=lambda: 0.0):
        gtp(*lines, "genmove b", options=options)
    assert engine.tasks[-1].budget[:2] == pytest.approx(budget)


@pytest.mark.parametrize("start", [Clock(60), Clock(20, 0, 10, 5), Clock(0, 0, 3, 1)])
def test_a_player_who_keeps_its_own_clock_never_runs_out(start):
    clock, spent = start, []
    for move in range(40):
        spent.append(clock.seconds(empty_points=81 - 2 * move) + 0.03)
        clock = clock.after_move(spent[-1])
    periods = 40 / start.stones_a_period if start.period else 0
    allowed = start.left + periods * start.period
    assert 0.6 * allowed < sum(spent) < allowed


@pytest.mark.slow
def test_a_real_search_answers_with_and_without_a_clock(gtp):
    lines = "boardsize 9", "play b E5", "play w pass", "genmove b", "time_settings 0 1 1"
    answers = gtp(*lines, "genmove w", "final_score", options=["--sims", 32])
    assert re.fullmatch(r"= ([A-HJ][1-9]|pass)", answers[3]) and answers[3] != "= E5"
    assert re.fullmatch(r"= ([A-HJ][1-9]|pass)", answers[5])
    assert re.fullmatch(r"= [BW]\+\d+\.5", answers[6])


@pytest.mark.slow
def test_the_search_ends_the_game_only_if_the_komi_wins_it_and_compiles_once(go_model, caplog):
    session = GtpEngine(azjax.load(go_model), azjax.Budget(200), seed=0)

    def answer(komi):
        """Black has 45 points and White 36."""
        walls = [f"play {stone}{row}" for stone in ("b E", "w F") for row in range(1, 10)]
        lines = "clear_board", f"komi {komi}", *walls, "play b pass", "genmove w"
        return list(replies(lines, session.commands()))[-1].strip()

    assert answer(7.5) != "= pass"
    with jax.log_compiles():
        assert answer(9.5) == "= pass" != answer(8.5)
    assert "ompil" not in caplog.text


def test_gtp_is_refused_for_another_game():
    done = azjax_command("gtp", "gomoku15")
    assert done.returncode and "GTP is for Go" in done.stderr and not done.stdout


def test_a_game_in_the_terminal_is_counted_saved_and_taken_up_again(go_model, engine, tmp_path):
    engine.wishes = [81]
    typed = "e5\nscore\ne5\npass\n"
    output = azjax_command("play", go_model, "--save", "a.sgf", stdin=typed, cwd=tmp_path).stdout
    assert "The engine passes" in output and "e5 is already taken" in output
    assert "Black has 81 points, and White 0 and a komi of 7.5. Black leads by 73.5." in output
    assert "You win as Black, by 73.5." in output
    assert "RE[B+73.5];B[ee];W[];B[])" in (tmp_path / "a.sgf").read_text()

    (tmp_path / "b.sgf").write_text("(;GM[1]SZ[9]HA[2]KM[0.5]AB[cg][gc];W[ee])")
    options = "--from", "b.sgf", "--save", "c.sgf"
    done = azjax_command("play", go_model, *options, stdin="score\npass\npass", cwd=tmp_path)
    assert "Black has 2 points, and White 1 and a komi of 0.5." in done.stdout
    (saved,) = azjax.read_records(tmp_path / "c.sgf")
    assert (saved.komi, saved.result, saved.margin) == (0.5, "black", 0.5)
    refusal = azjax_command("play", "--from", "b.sgf", cwd=tmp_path).stderr
    assert "is a game of 9x9 Go, and this model plays gomoku" in refusal
