import json
import subprocess
import sys
from importlib import metadata

import pytest

import azjax
from tests.helpers import azjax_command, azjax_process
from tests.released import surface

FOUR = "a1 a2 b1 b2 c1 c2 d1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--help"], None),
        (["train", "--set", "game.sise=9"], "did you mean size?"),
        (["train", "laptp"], "did you mean laptop?"),
        (["train", "--minutes", "-1"], "--minutes"),
        (["train", "--minutes", "soon"], "--minutes"),
        (["train", "--init", "nothing"], "there is no model nothing"),
        (["train", "tiny", "--init", "gomoku15"], "has another network"),
        (["train", "--run", "gs://bucket/run"], "gcsfuse"),
        (["train", "--coordinator", "127.0.0.1:1"], "give all three"),
        (
            ["selfplay", "gomoku15", "--positions", "9", "--out", "d", "--set", "game.size=9"],
            "no effect",
        ),
        (["play", "--color", "red"], "black or white"),
        (["play", "--size", "4"], "too small"),
        (["play", "--level", "hrad"], "'--level': 'hrad' is not one of 'beginner'"),
        (["play", "--save", "game.doc"], "names no format"),
        (["match", "random", "uct,sims=x"], "sims should be a valid integer"),
        (["match", "random", "random", "--games", "3"], "must be even"),
        (["match", "random", "random", "--opening", "book.txt"], "(--openings)"),
        (["match", "random", "random", "--openings", "swap2"], "(--opening)"),
        (["play", "--opening", "swap2", "--color", "white"], "--opener"),
        (["records", "nothing.sgf"], "there is no file"),
        (["export", "nothing", "out"], "there is no model"),
    ],
)
def test_help_and_mistakes_need_no_jax_and_write_nothing(arguments, message, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "azjax", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    imported = {line.split()[-1] for line in result.stderr.splitlines() if "import time" in line}
    said = [line for line in result.stderr.splitlines() if "import time" not in line]
    assert "typer" in imported and "jax" not in imported
    assert not list(tmp_path.iterdir())
    if message:
        assert result.returncode != 0 and len(said) == 1 and message in said[0]
    else:
        assert result.returncode == 0 and "train" in result.stdout


def test_the_version_is_the_projects():
    result = azjax_command("--version")
    assert (result.returncode, result.stdout) == (0, f"azjax {metadata.version('azjax')}\n")


@pytest.mark.slow
def test_play_explains_bad_moves_and_obeys_its_words(tmp_path):
    typed = "undo\nz99\nnonsense\nH 8\nh8\nhint\nundo\nI9\nresign\n"
    result = azjax_command(
        "play", "--sims", 8, "--seed", 0, "--save", tmp_path / "game.sgf", stdin=typed
    )
    for words in ("no move of yours", "off the board", "not a move", "h8 is already taken", "Try "):
        assert words in result.stdout
    assert "chance of winning" in result.stdout and "The engine wins as White" in result.stdout
    assert " 8  .  .  .  .  .  .  ." in result.stdout and "[O]" in result.stdout
    assert (result.returncode, result.stderr) == (0, "")
    (saved,) = azjax.read_records(tmp_path / "game.sgf")
    assert (saved.moves[0], len(saved.moves), saved.result) == (98, 2, "white")

    resumed = azjax_command("play", "--from", tmp_path / "game.sgf", stdin="i9\n")
    assert (resumed.returncode, resumed.stderr) == (0, "")
    assert "i9 is already taken" in resumed.stdout


@pytest.mark.slow
def test_play_to_the_end_and_under_another_rule():
    won = azjax_command("play", "--from", FOUR + " d2", stdin="e1\n")
    assert won.stdout.endswith("You win as Black.\n")
    lost = azjax_command("play", "--from", FOUR + " d2", "--color", "white", "--sims", 0)
    assert "plays e1" in lost.stdout and lost.stdout.endswith("The engine wins as Black.\n")
    renju = azjax_command(
        "play", "gomoku15", "--rule", "renju", "--from", "f8 a1 g8 a3 h6 a5 h7 a7", stdin="h8"
    )
    assert "h8 makes a double three" in renju.stdout and "trained for freestyle" in renju.stderr


@pytest.mark.slow
def test_a_verdict_comes_with_the_rules_under_which_it_holds(trained_run):
    model = "--model", trained_run
    for command in ("solve", "a1 a3 b1 b3", *model), ("analyze", "b2", *model, "--sims", 8):
        assert "\nRules: 4x4 freestyle, 3 in a row.\n" in azjax_command(*command).stdout
        assert json.loads(azjax_command(*command, "--json").stdout)["rules"]["in_a_row"] == 3
    assert "Rules: 4x4 freestyle, 3 in a row." in azjax_command("play", trained_run).stdout
    other = azjax_command("solve", "a1 a3 b1 b3", *model, "--rule", "standard", "--nodes", 50)
    assert "was trained for freestyle 3-in-a-row, not standard" in other.stderr


@pytest.mark.slow
def test_export_match_and_records(trained_run, tmp_path):
    assert azjax_command("export", f"{trained_run}@3", "model", cwd=tmp_path).returncode == 0
    arguments = "model,sims=0", "random", "--games", 6
    played = azjax_command("match", *arguments, "--json", "--save", "games.sgf", cwd=tmp_path)
    summary = json.loads(played.stdout)
    assert summary["wins"] + summary["draws"] + summary["losses"] == summary["games"] == 6

    listed = azjax_command("records", "games.sgf", "--json", cwd=tmp_path)
    games = [json.loads(line) for line in listed.stdout.splitlines()]
    winners = [game[game["winner"]] for game in games if game["five"]]
    assert (winners.count("model,sims=0"), winners.count("random")) == (
        summary["wins"],
        summary["losses"],
    )
    assert (
        f"distinct: {summary['wins']} win"
        in azjax_command("match", *arguments, cwd=tmp_path).stdout
    )


@pytest.mark.slow
def test_records_reports_a_bad_game_and_keeps_names_as_text(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    (tmp_path / "in.sgf").write_text("(;PB[\x1b[2J[bold\\]李];B[ig])(;B[x])", encoding="utf-8")
    listed = azjax_process("records", "in.sgf", cwd=tmp_path)
    assert listed.returncode == 1 and "in.sgf, game 2: move 1" in listed.stderr
    assert r"\x1b[2J[bold]\u674e" in listed.stdout and "\x1b" not in listed.stdout
    azjax_command("records", "in.sgf", "--to", "out.txt", cwd=tmp_path)
    assert (tmp_path / "out.txt").read_text() == "i9\n"


@pytest.mark.slow
def test_bench_gives_every_figure():
    figures = surface.printed_json(*surface.BENCH)
    assert surface.breaks(surface.released("bench"), {"bench": surface.json_entry(figures)}) == []
    for ratio, value in figures["ratios"].items():
        above, below = (figures[name] for name in ratio.split(" / "))
        assert value == pytest.approx(above / below, rel=0.02, abs=0.002)
    depths = figures["mean_depths"]
    assert 1 <= depths["puct32"] == pytest.approx(depths["plain_puct32"], rel=0.2)
    assert figures["positions_per_s"] < figures["selfplay_simulations_per_s"]
    multiply_adds = 36 * 9 * 32 * (4 + 4 * 32) + 64 * 32 + 32 + 64 * 64 + 64
    flops = 1e9 * figures["forward_gflops"] / figures["network_per_s"]
    assert (len(figures["ratios"]), flops) == (11, pytest.approx(2 * multiply_adds, rel=0.02))
