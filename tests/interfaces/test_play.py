"""The words of a game in the terminal, against an engine that needs no compiling."""

import re
import signal
import threading
from unittest import mock

import pytest

import azjax
from azjax.records.swap2 import choice_of
from tests.helpers import azjax_command


class TopRow(azjax.Engine):
    """It finds the first three free points equally good, and White's game clearly better."""

    def think(self, task):
        self.budget = task.budget
        (turn,) = task.turns
        options = [azjax.Option([int(a)], 9, value=0.5) for a in turn.legal.nonzero()[0][:3]]
        return [azjax.Thought(options[0].line[0], 0.5, options=options)]


@pytest.fixture
def engine(model):
    engine = TopRow()
    with (
        mock.patch("azjax.models.model.load_model", return_value=model),
        mock.patch("azjax.Model.engine", return_value=engine),
    ):
        yield engine


@pytest.fixture
def play(engine, tmp_path):
    def play(typed, *options):
        result = azjax_command("play", *options, stdin="\n".join(typed), cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return play


def at_a_terminal(is_terminal=True):
    return mock.patch("azjax.interfaces.cli.game_view.GameView.is_interactive", is_terminal)


def listed(output):
    """What each `moves` printed."""
    return [line.split() for line in re.findall(r"(?m)^[a-o]\d+(?: [a-o]\d+)*$", output)]


def test_undo_and_redo_walk_one_line_until_a_new_move(play):
    typed = "h8 i9 moves undo undo redo moves redo moves undo g7 redo"
    output = play(typed.split())
    whole, half, again = listed(output)
    assert whole[::2] == ["h8", "i9"] and half == whole[:2] and again == whole
    assert output.count("nothing to redo") == 1


def test_the_seed_that_is_shown_repeats_a_game_and_others_vary_it(play):
    typed = ["h8", "j8", "l8", "n8", "moves"]
    first = play(typed, "--level", "hard")
    assert play(typed, "--level", "hard", *re.search(r"--seed \d+", first)[0].split()) == first
    games = {tuple(*listed(play(typed, "--level", "hard", "--seed", n))) for n in range(4)}
    assert len(games) > 1


def test_swap_save_and_new(play, tmp_path):
    typed = ["h8", "swap", "save My Game.sgf", "save My Game.sgf", "resign", "new", "g7"]
    with at_a_terminal():
        output = play(typed, "--save", "all.sgf")
    assert "You are White" in output and "already exists" in output
    (early,) = azjax.read_records(tmp_path / "My Game.sgf")
    assert (len(early.moves), early.players, early.result) == (3, ("gomoku15", "person"), None)
    assert "changed sides" in (tmp_path / "My Game.sgf").read_text()
    first, second = azjax.read_records(tmp_path / "all.sgf")
    assert (first.moves, first.result, first.reason) == (early.moves, "black", "resignation")
    assert (second.moves[0], second.players) == (126, ("person", "gomoku15"))


def test_slips_are_refused_and_the_game_goes_on(play):
    output = play(["h8", "q 10", "undo 2", "resign not", "moves"])
    assert "Type undo alone" in output
    assert [len(moves) for moves in listed(output)] == [2]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_end_of_a_game_ends_the_command_only_from_a_pipe(play, tmp_path, is_terminal):
    with at_a_terminal(is_terminal):
        play(["h8", "resign", "moves", "svae one.sgf", "save one.sgf", "", "save two.sgf"])
    assert [file.name for file in tmp_path.glob("*.sgf")] == (["one.sgf"] if is_terminal else [])


def test_a_files_name_may_start_with_a_tilde(play, tmp_path):
    play(["h8", "save ~early.sgf"], "--save", "~late.sgf")
    assert sorted(file.name for file in tmp_path.glob("*.sgf")) == ["~early.sgf", "~late.sgf"]


def test_a_file_of_one_game_is_not_given_two(play, tmp_path):
    assert "holds one game" in play(["h8", "new"], "--save", "game.psq")
    assert azjax.read_records(tmp_path / "game.psq")[0].moves[0] == 112


def test_seconds_replace_the_levels_simulations(play, engine):
    play(["h8"], "--level", "hard", "--seconds", 0.5)
    assert engine.budget == azjax.Budget(seconds=0.5)


@pytest.mark.parametrize(
    ("opener", "typed", "colour", "choice", "stones"),
    [
        ("you", ["white", "h8 i9", "h8 h8 g7", "h8 i9 g7", "undo"], "black", ("white", 3), 4),
        ("engine", ["black"], "black", ("black", 3), 4),
        ("engine", ["white"], "white", ("white", 3), 3),
        ("engine", ["o1"], "white", ("white", 3), 5),
        ("engine", ["o1 a1"], "black", ("white", 5), 6),
    ],
)
def test_swap2_in_either_role(play, tmp_path, opener, typed, colour, choice, stones):
    options = "--opening", "swap2", "--opener", opener, "--seed", 0, "--save", "game.sgf"
    assert f"You are {colour.title()}" in play(typed, *options)
    (game,) = azjax.read_records(tmp_path / "game.sgf")
    assert (choice_of(game), len(game.moves)) == (choice, stones)
    assert game.players.index("person") == ("black", "white").index(colour)


def test_fouls_are_marked_while_black_is_to_move():
    position = azjax.Position("f8 a1 g8 a3 h6 a5 h7 a7", rule="renju")
    assert " 8  .  .  .  .  .  X  X  !  ." in repr(position)
    assert "!" not in repr(position.play("o15"))


@pytest.mark.slow
def test_solve(play):
    output = play(["solve soon", "solve"], "--from", "h8 a1 i8 a15 j8 o1")
    assert "as in: solve 30" in output and "Black to move: wins in 3 plies" in output


def test_the_engine_compiles_while_the_first_prompt_waits(play, engine):
    is_asked, is_compiled, think = threading.Event(), threading.Event(), engine.think

    def compiling(task):
        assert is_asked.wait(60)
        is_compiled.set()
        return think(task)

    def ask(prompt):
        line = "" if is_asked.is_set() else "h8\n"
        is_asked.set()
        assert is_compiled.wait(60)
        return line

    with (
        mock.patch.object(engine, "think", compiling),
        mock.patch("azjax.interfaces.cli.game_view.GameView.ask", side_effect=ask),
    ):
        assert "The engine plays" in play([])


def test_ctrl_c_ends_only_a_hint(play, engine):
    think, stops = engine.think, []

    def interrupted(task):
        if threading.current_thread() is not threading.main_thread():  # It is only compiling.
            return think(task)
        if not stops:
            signal.raise_signal(signal.SIGINT)
        stops.append(task.stop())
        return think(task)

    handler = signal.getsignal(signal.SIGINT)
    with mock.patch.object(engine, "think", interrupted):
        output = play(["hint", "h8"])
    assert "Try a15" in output and "The engine plays" in output and stops == [True, False]
    assert signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_ends_only_the_solving(play):
    def interrupted(position, seconds, stop, shorten):
        signal.raise_signal(signal.SIGINT)
        return mock.Mock(summary=lambda: f"stopped: {stop()}")

    with mock.patch("azjax.Model.solve", side_effect=interrupted):
        output = play(["solve 1000", "h8"])
    assert "stopped: True" in output and "The engine plays" in output
