"""Filling a data set's folder with games, until it is full or a stop is due."""

import contextlib
import itertools
import time
from typing import Any

import jax
import numpy as np
from jax import Array

from azjax.core import hosts
from azjax.learn.steps import Progress
from azjax.models.model import Model
from azjax.runs.cluster import require_agreement
from azjax.runs.datasets.generator import Generator, Move, fit_to_devices
from azjax.runs.datasets.request import DataRequest
from azjax.runs.datasets.shard_writer import Collector, ShardWriter
from azjax.runs.runner import StepAbandoned, Stop
from azjax.storage.dataset import DataFolder, Shard
from azjax.storage.folders import locked

# Finished games wait no longer than this for their shard, so that a kill costs little.
SHARD_SECONDS = 120


def generate(
    request: DataRequest,
    model: Model,
    positions: int,
    shard_positions: int,
    stop: Stop,
    progress: Progress,
) -> list[Shard]:
    """Fills the request's folder, and returns all of its shards.

    Args:
        positions: how many the set should hold. The games under way then are still finished.
        shard_positions: a shard is written once this many are waiting.
        stop: when it is due, the finished games are written, and the rest are dropped.
        progress: is told the share of `positions` reached.
    """
    folder, leads = request.folder, hosts.is_leader()
    generator = Generator(model, *fit_to_devices(request, model, positions))
    request = request._replace(made_by=request.made_by | generator.made_by)
    plan = generator.memory()
    lock = locked(folder.path, "out") if leads else contextlib.nullcontext()
    with lock, stop.on_signals(), plan.explaining_shortage():
        require_agreement(folder.path, f"{request.config}{positions} {shard_positions}")
        manifest = _without_lost_shards(folder, request.manifest())
        if _positions_in(manifest) < positions:
            plan.compile(generator.calls())
            manifest["starts"] += 1
            hosts.wait_for_all()
            if leads:
                folder.write_manifest(manifest)
                folder.set_aside_unlisted(manifest)
            _fill(
                generator,
                ShardWriter(folder, manifest),
                positions=positions,
                shard_positions=shard_positions,
                stop=stop,
                progress=progress,
            )
    return manifest["shards"]


def _without_lost_shards(folder: DataFolder, manifest: dict[str, Any]) -> dict[str, Any]:
    """Those that are missing or damaged hold no positions, so new games take their place."""
    shards = manifest["shards"]
    # Every process reads them all, so that none waits long. The leader's view counts.
    are_whole = hosts.gather(list(map(folder.is_whole, shards)))[0] if shards else []
    lost = [shard for shard, is_whole in zip(shards, are_whole, strict=True) if not is_whole]
    manifest = manifest | {"shards": [shard for shard in shards if shard not in lost]}
    if lost and hosts.is_leader():
        folder.set_aside_lost(lost)
        folder.write_manifest(manifest)
    return manifest


def _fill(
    generator: Generator,
    writer: ShardWriter,
    *,
    positions: int,
    shard_positions: int,
    stop: Stop,
    progress: Progress,
) -> None:
    """Adds whole games until the set holds `positions`. Each process writes its own shards."""
    # Every start has its own random numbers, so no game of an earlier one comes again.
    seed = np.array([generator.config.seed, writer.manifest["starts"]], np.uint32)
    written, written_at = _positions_in(writer.manifest), time.monotonic()
    collector = Collector(generator.network.game.max_steps)
    games, coming = generator.move(seed, 0, generator.start(seed))
    for number in itertools.count(1):
        if not _arrives(coming, stop):
            # The move was given up. The games that had ended before it are kept.
            writer.commit()
            writer.begin(collector.drain())
            break
        move = jax.tree.map(_own_rows, coming)
        # The devices play the next move while this process files the last one.
        games, coming = generator.move(seed, number, games)
        collector.add(*move)

        # Each of these is `[processes]`, so that all decide alike.
        finished, playing, is_due, signal_number, is_late, is_writing = hosts.gather(
            [
                collector.finished_positions,
                collector.playing_positions,
                stop.is_due,
                stop.signal_number or 0,
                time.monotonic() - written_at > SHARD_SECONDS,
                writer.is_busy,
            ]
        ).T
        stop.signal_number = stop.signal_number or int(signal_number.max()) or None
        reached = written + int(finished.sum())
        progress(reached / positions)
        # The games under way are finished, or the set would favour short ones.
        if reached + playing.sum() >= positions:
            collector.close()

        is_last = is_due.any() or (reached >= positions and not playing.any())
        shard_is_due = is_last or is_late.any() or finished.max() >= shard_positions
        if shard_is_due or not is_writing.any():
            writer.commit()
        if shard_is_due and finished.any():
            writer.begin(collector.drain())
            written, written_at = reached, time.monotonic()
        if is_last:
            _arrives(coming, stop)
            break
    writer.commit()


def _positions_in(manifest: dict[str, Any]) -> int:
    return sum(shard.positions for shard in manifest["shards"])


def _arrives(move: Move, stop: Stop) -> bool:
    """Waits for a move, unless a stop gives it up. Several processes cannot do that as one."""
    try:
        if jax.process_count() == 1:
            stop.begin_step()
        jax.block_until_ready(move)
        stop.end_step()
    except StepAbandoned:
        stop.end_step()
        return False
    return True


def _own_rows(array: Array) -> np.ndarray:
    return np.concatenate([shard.data for shard in array.addressable_shards])
