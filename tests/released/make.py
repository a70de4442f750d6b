"""Writes `stores.tar.xz` and `offered.json`, which record what release 0.1.0 stored and offered.

    PYTHONPATH=COPY_OF_THE_RELEASE python tests/released/make.py

The release is commit fcc7ef1. Its files are a promise, so they are never made with later code. This
script uses private paths, so run it as it stood in the commit that added those files.
"""

import contextlib
import functools
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import surface

import azjax
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from tests.helpers import AZJAX, QUICK_RUN, as_options, azjax_command, metrics_of, wait_until
from tests.recipes.test_alphago import SMALL

HERE, RELEASE = Path(__file__).resolve().parent, Path(azjax.__file__).resolve().parents[1]
LINES = {
    "iterations": 3,
    "game.size": 6,
    "network.blocks": 1,
    "network.channels": 8,
    "search.simulations": 2,
    "selfplay.slots": 8,
    "selfplay.moves": 24,
    "replay.capacity": 400,
    "replay.min_positions": 20,
    "rating.every": 0,
}


def command(*words):
    result = azjax_command(*words)
    assert result.returncode == 0, result.stderr


def prediction(name, moves):
    _, policy, value = azjax.load(name).predict(moves)
    return {"moves": moves, "policy": policy.tolist(), "value": value}


def keep_checkpoint(run, index):
    """One is enough, and the stores should be small."""
    checkpoints = sorted(Path(run, "checkpoints").iterdir())
    del checkpoints[index]
    for path in checkpoints:
        shutil.rmtree(path)


def resnet_run():
    command("train", "tiny", "--run", "resnet", "--iterations", 3, *as_options(QUICK_RUN))
    keep_checkpoint("resnet", -1)
    return {"options": as_options(QUICK_RUN), "prediction": prediction("resnet", "b2 c3")}


def lines_run():
    """It stops late in the second iteration's learning, with games under way."""
    request, stop = make_request("laptop", "lines", LINES), Stop(3)

    class Stopper(Watcher):
        def progress(self, phase, share):
            stop.asked = phase == "learning" and share > 0.8 and len(request.run.metrics()) == 1

    Trainer(request, stop, Stopper()).train()
    keep_checkpoint("lines", -1)
    with tempfile.TemporaryDirectory() as other:
        whole = shutil.copytree("lines", Path(other, "lines"))
        azjax.train(run=whole, iterations=2)
        unfinished = metrics_of(whole)[1]
    return {
        "options": as_options(LINES),
        "prediction": prediction("lines", "c3 d4 c4"),
        "unfinished_iteration": unfinished,
    }


def model():
    command("export", "resnet", "model")
    return {"prediction": prediction("model", "a1"), "card": azjax.load("model").card}


def data_set():
    """Its writer is killed."""
    manifest = Path("data/data.json")
    options = ["--positions", "1000000", "--shard-positions", "200", "--out", "data"]
    with subprocess.Popen([*AZJAX, "selfplay", "model", *options]) as writer:
        wait_until(lambda: manifest.exists() and manifest.read_text().count(".npz") >= 2, writer)
        writer.kill()
    learning = QUICK_RUN | {"data.steps": 20, "data.held_out": 0.2, "rating.every": 0}
    with tempfile.TemporaryDirectory() as run:
        azjax.train("tiny", run, overrides=learning, data="data", init="model", iterations=1)
        return {"options": as_options(learning), "learnt": metrics_of(Path(run))[0]}


def alphago_run():
    """The two stages whose settings name code each lack their last iteration's saves."""
    played = azjax.match("random", "random", games=60, game=azjax.GameConfig(size=6))
    azjax.write_records(played.records(), "games.sgf")
    smaller = {"policy.network.inputs": ["plain"], "policy.network.channels": 4}
    saves = {"reinforce.checkpoints.minutes": 0.0, "value.checkpoints.minutes": 0.0}
    command("alphago", "games.sgf", "--run", "alphago", *as_options(SMALL | smaller | saves))
    stages = "policy", "rollout", "value"
    expected = {stage: prediction(f"alphago/{stage}", "c3 d4") for stage in stages}
    for stage in ("policy", "rollout"):
        keep_checkpoint(f"alphago/{stage}", -1)
        shutil.rmtree(f"alphago/{stage}/snapshots")
    for stage in ("reinforce", "value"):
        keep_checkpoint(f"alphago/{stage}", 1)
        shutil.rmtree(f"alphago/{stage}/snapshots/000002", ignore_errors=True)
    return expected


def amazons_run():
    options = "--size", 6, "--labels", 200, "--set", "steps=100", "--games", 0
    command("amazons", "--run", "amazons", *options)
    games = azjax.match("amazons,nodes=3", "random", games=2, openings="none").matches[0].games
    return {"games": [list(game.moves) for game in games]}


def without_owner(member):
    """Locks and TensorBoard's logs are left out: the logs bear the machine's name."""
    if Path(member.name).name in ("azjax.lock", "tensorboard"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


@functools.cache
def documented_words():
    """The words that the release's pages and notebooks use as code."""
    pages = [RELEASE / "README.md", *RELEASE.glob("docs/*.md"), *RELEASE.glob("notebooks/*.ipynb")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    return set(re.findall(r"[.`](\w+)", text))


def is_documented(owner, member):
    # The pages' `choose` is the player's. The searches have an inner step of the same name.
    return member in documented_words() and (member != "choose" or owner == "Player")


def one_entry_a_line(offered):
    sections = []
    for section, entries in offered.items():
        lines = [f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
        sections.append(f' "{section}": {{\n' + ",\n".join(lines) + "\n }")
    return "{\n" + ",\n".join(sections) + "\n}\n"


def main():
    if HERE.parents[1] == RELEASE:
        sys.exit("Put a copy of the release on PYTHONPATH.")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        makers = resnet_run, lines_run, model, data_set, alphago_run, amazons_run
        Path("expected.json").write_text(json.dumps({make.__name__: make() for make in makers}))
        with tarfile.open(HERE / "stores.tar.xz", "w:xz") as archive:
            archive.add(".", filter=without_owner)
        offered = {
            "python": surface.python_surface(is_documented),
            "commands": surface.command_surface(),
            "settings": surface.settings_surface(),
            "web": surface.web_surface(azjax.load("model")),
            "json": surface.json_surface("model"),
            "bench": {"bench": surface.json_entry(surface.printed_json(*surface.BENCH))},
        }
    (HERE / "offered.json").write_text(one_entry_a_line(offered))


if __name__ == "__main__":
    main()
