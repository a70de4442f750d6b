"""A run's first state: a new one, a model's weights, a checkpoint, or a piece."""

import contextlib
import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from azjax.core import hosts
from azjax.core.compiling import compiled
from azjax.core.devices import REPLICATED
from azjax.errors import UserError
from azjax.learn.algorithm import Algorithm
from azjax.learn.state import TrainState
from azjax.nets.growing import grown
from azjax.nets.network import Weights
from azjax.runs.recording import Recorder
from azjax.runs.request import Request, require_same_shapes, require_unedited
from azjax.runs.runner import Start
from azjax.storage.catalogue import MAIN, read_spec
from azjax.storage.checkpoint import Checkpoint
from azjax.storage.exporting import copy_model
from azjax.storage.folders import DamagedError, remove
from azjax.storage.model import load_weights
from azjax.storage.piece import Piece
from azjax.storage.run import RunFolder


def forked_checkpoint(request: Request, algorithm: Algorithm) -> Checkpoint | None:
    """The one that the run is to be a fork of, if its arrays fit. Nothing is written."""
    if not (request.fork and request.forked_run):
        return None
    checkpoint, source = Checkpoint.open(request.fork), request.forked_run.path
    require_same_shapes(checkpoint.config, request.config, source)
    if names := checkpoint.misfits(algorithm.shapes):  # Settings do not show a search's extras.
        raise UserError(
            f"a fork of {source} cannot change what it stores, such as a search's extras (here "
            f"{names[0]}); start from its weights alone.",
            argument="init",
        )
    return checkpoint


def begin(
    request: Request, algorithm: Algorithm, recorder: Recorder, forked: Checkpoint | None
) -> Start:
    """Makes the run's folder, and saves its first checkpoint."""
    run, piece, leads = request.run, request.piece, hosts.is_leader()
    source = request.forked_run
    if leads:
        run.create(request.config, request.provenance._replace(parent=_parent(request)))
    if forked:
        start = _load(forked, algorithm)
        # A fork goes on exactly as its source did, unless it is given another seed.
        run_key, _, _ = np.asarray(algorithm.keys())
        state = start.state._replace(key=algorithm.devices.put(run_key, REPLICATED))
        start = start._replace(state=state)
    else:
        weights = _weights_from(request.init, algorithm) if request.init else None
        start = Start(algorithm.init(weights), 0, 0.0)
    if piece:
        start = _after(piece, start.state, algorithm)
    if leads:
        remove(run.snapshot_path(0))
        if not source and not piece:
            recorder.model(start.state, 0.0).save(run.snapshot_path(0))
    recorder.save(start.state, start.seconds)
    if leads:
        run.write_metrics(piece.metrics if piece else [])
        if source:
            run.inherit(source, start.iterations)
        if piece and (rated := piece.last_rated()):
            copy_model(rated, run.snapshot_path(read_spec(rated).card["iterations"]))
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
        raise _without_a_checkpoint(run)
    require_unedited(checkpoint.config, request.config, run.path)
    start = _load(checkpoint, algorithm)
    hosts.wait_for_all()
    if hosts.is_leader():
        run.reopen(request.config)
        for text in run.rewind(start.iterations, damaged):
            note(text)
    return start


def _without_a_checkpoint(run: RunFolder) -> UserError:
    """The advice names the newest whole model, which may lie inside a damaged checkpoint."""
    in_checkpoints = [(iteration, path / "model") for iteration, path in run.checkpoints()]
    cause = f"every checkpoint of {run.path} is damaged or missing"
    for iteration, model in sorted(run.snapshots() + in_checkpoints, reverse=True):
        with contextlib.suppress(UserError):
            if iteration and read_spec(model):
                return UserError(
                    f"{cause}; start a new run, in a new folder, from its newest whole model, "
                    f"{model}.",
                    argument="init",
                )
    return UserError(f"{cause}, and it has no trained model; name a new folder.", argument="run")


def _parent(request: Request) -> dict[str, Any] | None:
    """The card of the model that gave the whole run its first weights."""
    if request.piece:
        return request.piece.card.get("parent")
    if request.forked_run:
        return request.forked_run.provenance().parent
    return read_spec(request.init).card if request.init else None


def _after(piece: Piece, state: TrainState, algorithm: Algorithm) -> Start:
    """A first state, counted on from where the piece ended.

    The optimiser begins again, with its warm-up. The average of the weights keeps its long memory.
    """
    card = piece.card
    last = piece.metrics[-1] if piece.metrics else {"steps": 0, "seconds": 0.0}
    counters = state.counters._replace(
        iteration=card["iterations"], positions=card["positions"], games=card["games"]
    )
    learner = state.learner._replace(
        steps=algorithm.devices.put(np.int32(last["steps"]), REPLICATED)
    )
    state = state._replace(counters=counters, learner=learner)
    # The card's seconds count an unfinished iteration too, but are rounded.
    return Start(state, counters.iteration, max(card["seconds"], last["seconds"]))


def _load(checkpoint: Checkpoint, algorithm: Algorithm) -> Start:
    state = checkpoint.load(algorithm.shapes)
    return Start(state, state.counters.iteration, checkpoint.seconds)


def _weights_from(model: Path, algorithm: Algorithm) -> Weights:
    """A smaller network is grown to the size of the run's."""
    network, stored = algorithm.setup.network, read_spec(model).networks[MAIN]
    if (stored.blocks, stored.channels) == (network.config.blocks, network.config.channels):
        return load_weights(model, network.shapes)
    small = load_weights(model, dataclasses.replace(network, config=stored).shapes)
    _, weights_key, _ = algorithm.keys()
    return grown(small, compiled(network.init)(weights_key))
