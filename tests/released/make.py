"""Writes `stores-VERSION.tar.xz`: what a release stored, and what it computed from that.

    PYTHONPATH=COPY_OF_THE_RELEASE python tests/released/make.py

Install that copy too, since azjax takes its version from what is installed. The script makes only
the stores that the archive lacks, and never with later code. It uses private paths, so run it as
it stood in the commit that last changed the archive.
`stores.tar.xz` is from 0.1.0, which is commit fcc7ef1, and `stores-0.2.0.tar.xz` from e1a8fec.
"""

import contextlib
import hashlib
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import jax
import numpy as np
from azjax.runs.checkpoint import Checkpoint

import azjax
from azjax.core.devices import Devices
from azjax.learn.setup import Setup
from azjax.recipes.alphago.reinforce import Reinforce
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from azjax.version import VERSION
from tests.helpers import QUICK_RUN, as_options, azjax_command, metrics_of
from tests.recipes.test_alphago import SMALL

HERE, RELEASE = Path(__file__).resolve().parent, Path(azjax.__file__).resolve().parents[1]
SPARSE = {
    "iterations": 3,
    "game.size": 6,
    "network.blocks": 1,
    "network.channels": 8,
    "network.points": 12,
    "search.simulations": 2,
    "search.solver": 0,
    "selfplay.slots": 8,
    "selfplay.moves": 24,
    "replay.capacity": 400,
    "replay.min_positions": 20,
    "learning.batch_size": 16,
    "rating.every": 0,
}
SHIPPED = "gomoku15", "standard15", "renju15"


def command(*words):
    result = azjax_command(*words)
    assert result.returncode == 0, result.stderr


def prediction(name, moves):
    _, policy, value = azjax.load(name).predict(moves)
    return {"moves": moves, "policy": policy.tolist(), "value": value}


def digests(tree):
    """Of each array's type and bytes, by its path."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="-"): hashlib.sha256(
            np.asarray(leaf).dtype.name.encode() + np.asarray(leaf).tobytes()
        ).hexdigest()[:12]
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def keep_last_checkpoint(run):
    """One is enough, and the stores should be small."""
    for path in sorted(Path(run, "checkpoints").iterdir())[:-1]:
        shutil.rmtree(path)


def contents(run, moves):
    keep_last_checkpoint(run)
    trainer = Trainer(make_request(run=run), Stop(0), Watcher())
    state = Checkpoint.open(trainer.run.checkpoints()[-1][1]).load(trainer.algorithm.shapes)
    return {
        "config": azjax.Run(run).config.model_dump(mode="json"),
        "state": digests(state),
        "prediction": prediction(run, moves),
    }


def resnet_run():
    command("train", "tiny", "--run", "resnet", "--iterations", 3, *as_options(QUICK_RUN))
    return {"options": as_options(QUICK_RUN), **contents("resnet", "b2 c3")}


def sparse_run():
    """It has SOAP, and stops in the second iteration's learning, with games under way."""
    request, stop = make_request("laptop", "sparse", SPARSE), Stop(3)

    class Stopper(Watcher):
        def progress(self, phase, share):
            stop.asked = phase == "learning" and share > 0.3 and len(request.run.metrics()) == 1

    Trainer(request, stop, Stopper()).train()
    assert "+" in request.run.checkpoints()[-1][1].name
    with tempfile.TemporaryDirectory() as other:
        whole = shutil.copytree("sparse", Path(other, "sparse"))
        azjax.train(run=whole, iterations=2)
        unfinished = metrics_of(whole)[1]
    return {
        "options": as_options(SPARSE),
        "unfinished_iteration": unfinished,
        **contents("sparse", "c3 d4 c4"),
    }


def model():
    command("export", "resnet", "model")
    command("export", "resnet", "model.zip")
    loaded = azjax.load("model")
    return {
        "prediction": prediction("model", "a1"),
        "card": loaded.card,
        "weights": digests(loaded.weights),
    }


def shipped_models():
    return {name: digests(azjax.load(name).weights) for name in SHIPPED}


def data_sets():
    """One of them is by a shipped model, which it knows by the digest of its format 1 folder."""
    command("selfplay", "model", "--positions", 200, "--shard-positions", 100, "--out", "data")
    options = as_options({"selfplay.slots": 2, "search.simulations": 2, "search.solver": 0})
    command("selfplay", "gomoku15", "--positions", 1, "--out", "shipped-data", *options)
    manifests = (RELEASE / "azjax/storage/shipped" / name / "manifest.json" for name in SHIPPED)
    return {
        "options": options,
        "manifests": {path.parent.name: path.read_text() for path in manifests},
    }


def sweep():
    small = QUICK_RUN | {"rating.every": 0, "checkpoints.minutes": 5.0}
    del small["iterations"]
    head = 'config = "tiny"\nseeds = [0, 1]\niterations = 2\nsnapshots = 1\ngames = 4\n'
    settings = "".join(f'"{key}" = {value}\n' for key, value in small.items())
    Path("sweep.toml").write_text(f'{head}player = "sims=0"\n[settings]\n{settings}')
    command("sweep", "sweep.toml", "--out", "sweep")
    for run in Path("sweep/runs").iterdir():
        keep_last_checkpoint(run)
    return {"variants": azjax.Sweep("sweep").variants}


def amazons_run():
    options = "--size", 6, "--labels", 200, "--set", "steps=100", "--games", 0
    command("amazons", "--run", "amazons", *options)
    return {}  # `test_amazons_student.py` holds what it computes.


def alphago_run():
    played = azjax.match("random", "random", games=60, game=azjax.GameConfig(size=6))
    azjax.write_records(played.records(), "games.sgf")
    smaller = {"policy.network.inputs": ["plain"], "policy.network.channels": 4}
    command("alphago", "games.sgf", "--run", "alphago", *as_options(SMALL | smaller))

    def stage(run):
        keep_last_checkpoint(run)
        config, (path,) = azjax.Run(run).config, Path(run, "checkpoints").iterdir()
        # Every stage's state has the form of this one's.
        shapes = Reinforce(Setup.build(config, Devices(jax.devices()[:1])), None).shapes
        state = Checkpoint.open(path).load(shapes)
        return {"config": config.model_dump(mode="json"), "state": digests(state)}

    stages, loaded = ("policy", "rollout", "reinforce", "value"), azjax.load("alphago")
    return {
        "options": as_options(SMALL | smaller),
        "stages": {name: stage(f"alphago/{name}") for name in stages},
        "weights": digests(loaded.weights),
        "card": loaded.card,
    }


def records_run():
    """It holds out single games."""
    settings = QUICK_RUN | {"iterations": 1, "rating.every": 0}
    settings |= {"data.steps": 2, "data.held_out": 0.3}
    del settings["game.size"], settings["game.in_a_row"]
    command("train", "tiny", "--run", "records", "--data", "games.sgf", *as_options(settings))
    keep_last_checkpoint("records")
    stream = Trainer(make_request(run="records"), Stop(0), Watcher()).algorithm.stream
    held_out = [batch.states.board for batch in stream.held_out()]
    return {"options": as_options(settings), "held_out": digests(held_out)}


def without_owner(member):
    """Locks and TensorBoard's logs are left out: the logs bear the machine's name."""
    if Path(member.name).name in ("azjax.lock", "tensorboard"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    if HERE.parents[1] == RELEASE:
        sys.exit("Put a copy of the release on PYTHONPATH.")
    makers = resnet_run, sparse_run, model, shipped_models, data_sets, sweep, amazons_run
    makers += alphago_run, records_run
    path, expected = HERE / f"stores-{VERSION}.tar.xz", {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if path.exists():
            shutil.unpack_archive(path, filter="data")
            expected = json.loads(Path("expected.json").read_text())
        expected |= {make.__name__: make() for make in makers if make.__name__ not in expected}
        Path("expected.json").write_text(json.dumps(expected))
        with tarfile.open(path, "w:xz") as archive:
            archive.add(".", filter=without_owner)


if __name__ == "__main__":
    main()
