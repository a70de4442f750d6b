"""A run's first state: a new one, a model's weights, another run's checkpoint, or its own."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np

from azjax.config.model_kinds import MAIN
from azjax.core import hosts
from azjax.core.compiling import compiled
from azjax.core.devices import COPIED
from azjax.errors import UserError
from azjax.learn.algorithm import Algorithm
from azjax.nets.growing import grown
from azjax.nets.network import Weights
from azjax.runs.checkpoint import Checkpoint
from azjax.runs.recording import Recorder
from azjax.runs.request import Request, require_same_settings
from azjax.runs.runner import Start
from azjax.storage.catalogue import read_spec
from azjax.storage.folders import DamagedError, remove
from azjax.storage.model import load_weights
from azjax.storage.run import RunFolder


def begin(request: Request, algorithm: Algorithm, recorder: Recorder) -> Start:
    """Makes the run's folder, and saves its first checkpoint."""
    run, leads = request.run, hosts.is_leader()
    source = RunFolder(request.fork.parent.parent) if request.fork else None
    if leads:
        parent = read_spec(request.init).card if request.init else None
        run.create(request.config, request.origin, source.parent() if source else parent)
    if request.fork:
        start = _load(Checkpoint.open(request.fork), algorithm)
        # A fork goes on exactly as its source did, unless it is given another seed.
        run_key, _, _ = np.asarray(algorithm.keys())
        state = start.state._replace(key=algorithm.devices.put(run_key, COPIED))
        start = start._replace(state=state)
    else:
        weights = _weights_from(request.init, algorithm) if request.init else None
        start = Start(algorithm.init(weights), 0, 0.0)
    if leads:
        remove(run.snapshot_path(0))
        if not source:
            recorder.model(start.state, 0.0).save(run.snapshot_path(0))
    recorder.save(start.state, start.seconds)
    if leads:
        run.write_metrics([])
        if source:
            run.inherit(source, start.iterations)
    return start


def resume(request: Request, algorithm: Algorithm, note: Callable[[str], None]) -> Start:
    """Goes back to the newest checkpoint that is whole."""
    run, damaged = request.run, []
    for _, path in reversed(run.checkpoints()):
        try:
            checkpoint = Checkpoint.open(path)
            break
        except DamagedError:
            damaged.append(path)
    else:
        raise UserError(
            f"every checkpoint of {run.path} is damaged or missing; start a new run from one "
            f"of its snapshots, {run.path}@ITERATION.",
            argument="init",
        )
    require_same_settings(checkpoint.config, request.config, run.path)
    start = _load(checkpoint, algorithm)
    hosts.wait_for_all()
    if hosts.is_leader():
        run.write_config(request.config)
        for text in run.rewind(start.iterations, damaged):
            note(text)
    return start


def _load(checkpoint: Checkpoint, algorithm: Algorithm) -> Start:
    state = checkpoint.load(algorithm.shapes)
    return Start(state, state.counters.iteration, checkpoint.seconds)


def _weights_from(model: Path, algorithm: Algorithm) -> Weights:
    """A smaller network is grown to the size of the run's."""
    network, stored = algorithm.setup.network, read_spec(model).networks[MAIN]
    if (stored.blocks, stored.channels) == (network.config.blocks, network.config.channels):
        return load_weights(model, network)
    small = load_weights(model, dataclasses.replace(network, config=stored))
    _, weights_key, _ = algorithm.keys()
    return grown(small, compiled(network.init)(weights_key))
