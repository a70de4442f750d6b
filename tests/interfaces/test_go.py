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
from tests.games.go import positions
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
    """It plays its first wish that is allowed, or else the first point, and keeps its tasks."""

    def __init__(self):
        self.wishes, self.tasks = [10, 80, 81], []  # b8, j1, pass

    def think(self, task):
        self.tasks.append(task)
        options = [azjax.Option([a], 1, value=0.0) for a in self.wishes if task.turns[0].legal[a]]
        action = options[0].line[0] if options else int(task.turns[0].legal.argmax())
        return [azjax.Thought(action, 0.0, options=options)]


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
    lines += "undo", "undo", "genmove w", "showboard", "clear_board", "final_score"
    answers = gtp(*lines, options=["--all-alive"])
    assert answers[2:6] == ["= B+73.5", "= B8", "= J1", "= W+5.5"]
    assert answers[8] == "= B8" and answers[-1] == "= W+7.5"
    assert (answers[9].count("X"), answers[9].count("O")) == (2, 1)
    # No pass was put in between, which Black could have answered by ending the game.
    assert engine.tasks[0].turns[0].moves == ()


def test_the_score_is_counted_with_the_komi_that_was_given_last(gtp, engine):
    lines = "komi 6.5", "clear_board", "final_score", "play b E5", "komi 81", "final_score"
    answers = gtp(*lines, "komi -0.25", "final_score")
    assert [reply for reply in answers if reply != "="] == ["= W+6.5", "= 0", "= B+81.25"]


def set_up(diagram):
    """The commands that place its stones. A black one at E9 or G9, if any, is the last."""
    white, black = (sorted(positions.vertices(diagram, letters)) for letters in ("Oo", "Xx"))
    black.sort(key=lambda vertex: vertex in ("E9", "G9"))
    return [*(f"play w {vertex}" for vertex in white), *(f"play b {vertex}" for vertex in black)]


def test_no_stone_is_dead_in_the_opening(gtp, engine):
    answers = gtp("fixed_handicap 4", "play w E7", "final_status_list dead", "final_score")
    assert answers[-2:] == ["=", "= W+4.5"]


def test_in_the_opening_it_plays_on_after_a_pass(gtp, engine):
    engine.wishes = [81, 10]  # pass, b8
    assert gtp("fixed_handicap 4", "play w pass", "genmove b")[-1] == "= B8"


def test_dead_stones_are_listed_by_chain_and_counted_as_dead(gtp, engine):
    questions = [f"final_status_list {status}" for status in ("dead", "seki", "alive", "undead")]
    lines = *set_up(positions.FINISHED), *questions, "final_score"
    dead, seki, alive, refusal, score = gtp(*lines)[-5:]
    assert (dead, seki, score) == ("= J2\nA2", "=", "= B+1.5")
    assert set(alive[2:].split()) == positions.vertices(positions.FINISHED, "XO")
    assert refusal == "? syntax error: 'undead' is not alive, dead or seki"
    seki = gtp(*set_up(positions.SEKI), "final_status_list seki")[-1]
    assert seki == "= F9 A8 B8 C8 D8 E8 F8\nB9 C9 D9"


@pytest.mark.parametrize(("first", "options"), [("name", ["--all-alive"]), ("azjax-all_alive", [])])
def test_with_every_stone_alive_dead_ones_are_captured_before_a_pass(gtp, engine, first, options):
    lines = first, "clear_board", *set_up(positions.FINISHED), "final_status_list dead"
    engine.wishes = [81, 0]
    lines += "final_score", "genmove b", "genmove b", "genmove b"
    dead, score, *moves = gtp(*lines, options=options)[-5:]
    assert (dead, score) == ("=", "= W+0.5") and moves == ["= B2", "= A1", "= pass"]


def test_with_every_stone_alive_a_pass_that_wins_is_played(gtp, engine):
    engine.wishes = [81]
    lines = *set_up(positions.FINISHED), "play b pass", "genmove w"
    assert gtp(*lines, options=["--all-alive"])[-1] == "= pass"
    assert gtp("komi 0", *lines, options=["--all-alive"])[-1] == "= H2"


def test_it_passes_in_a_settled_game_unless_it_is_asked_to_clean_up(gtp, engine):
    engine.wishes = [0, 64, 72]  # a9, b2, a1
    lines = "play w pass", "genmove b", "genmove w", *["kgs-genmove_cleanup b"] * 3
    answers = gtp(*set_up(positions.FINISHED), *lines)[-5:]
    assert answers == ["= pass", "= pass", "= B2", "= A1", "= pass"]


@pytest.mark.parametrize("before", [[], ["play w pass"]])
def test_it_closes_a_border_though_the_search_would_pass_or_fill_its_territory(gtp, engine, before):
    engine.wishes = [81, 0, 67]  # pass, a9, e2
    assert gtp(*set_up(positions.OPEN_BORDER), *before, "genmove b")[-1] == "= E2"


def test_it_resigns_a_lost_game_but_lets_a_finished_one_be_counted(gtp, engine):
    lines = set_up(positions.LOPSIDED)
    _, before, *moves, after = gtp(*lines, "showboard", "genmove w", "showboard")[-4:]
    assert moves == ["= resign"] and before == after
    assert gtp(*lines, "play b pass", "genmove w")[-1] == "= pass"
    assert gtp(*lines, "genmove w", options=["--never-resign"])[-1] == "= pass"
    assert gtp(*lines, "genmove w", options=["--all-alive"])[-1] == "= J1"


def test_handicap_stones(gtp, engine):
    talk = [
        ("fixed_handicap 1", "? invalid number of stones: choose from 2 to 9"),
        ("fixed_handicap 2.5", "? syntax error: 2.5 is not a whole number"),
        ("fixed_handicap 5", "= C3 G7 C7 G3 E5"),
        ("fixed_handicap 2", "? board not empty"),
        ("undo", "? cannot undo"),
        ("genmove w", "= B8"),
        ("undo", "="),
        ("play w E5", "? illegal move: e5 is already taken."),
        ("clear_board", "="),
        ("place_free_handicap 81", "? invalid number of stones: choose from 2 to 80"),
        ("place_free_handicap 12", "= C3 G7 C7 G3 C5 G5 E3 E7 E5"),
        ("clear_board", "="),
        ("set_free_handicap B8 d4", "="),
        ("set_free_handicap A1 A2", "? board not empty"),
        ("genmove w", "= J1"),
    ]
    engine.wishes = [10, 80, 0]
    assert gtp(*(line for line, _ in talk)) == [reply for _, reply in talk]
    mistakes = [f"set_free_handicap {points}" for points in ("", "A1", "A1 A1", "A1 pass", "A1 Z1")]
    assert all(reply.startswith("? bad vertex list") for reply in gtp(*mistakes))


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
    session = GtpEngine(azjax.load(go_model), azjax.Budget(200), seed=0, all_alive=True)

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
