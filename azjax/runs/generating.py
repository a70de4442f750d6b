"""Self-play with fixed weights, written to a data set."""

import concurrent.futures
import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.batching import concatenate
from azjax.core.compiling import compiled
from azjax.core.devices import COPIED, SPLIT, Devices, choose_devices, own_key
from azjax.learn.selfplay import Games, SelfPlay
from azjax.models.model import Model
from azjax.nets.network import Weights
from azjax.runs import memory
from azjax.runs.cluster import require_agreement
from azjax.runs.data_request import DataRequest
from azjax.runs.runner import StepAbandoned, Stop
from azjax.storage.arrays import named_leaves
from azjax.storage.dataset import Arrays, DataFolder, Shard, encode_policy, shard_name
from azjax.storage.folders import locked

# Finished games wait no longer than this for their shard, so that a kill costs little.
SHARD_SECONDS = 120


def generate(
    request: DataRequest,
    model: Model,
    positions: int,
    shard_positions: int,
    stop: Stop,
    tick: Callable[[float], None],
) -> list[Shard]:
    """Fills the request's folder up to `positions`, and returns all of its shards."""
    folder, leads = request.folder, hosts.is_leader()
    devices = choose_devices(request.config, request.cores, learns=False)
    generator = Generator(model, request.config, devices)
    lock = locked(folder.path, "out") if leads else contextlib.nullcontext()
    with lock, stop.on_signals(), memory.explaining_shortage(generator.memory()):
        require_agreement(folder.path, f"{request.config}{positions} {shard_positions}")
        manifest = request.manifest()
        if sum(shard.positions for shard in manifest["shards"]) < positions:
            manifest["starts"] += 1
            hosts.wait_for_all()
            if leads:
                folder.write_manifest(manifest)
                folder.set_aside_unlisted(manifest)
            generator.fill(folder, manifest, positions, shard_positions, stop, tick)
    return manifest["shards"]


class Generator:
    def __init__(self, model: Model, config: Config, devices: Devices) -> None:
        self.network = model.network
        self.slot_share = devices.share("selfplay.slots", config.selfplay.slots)
        player = SelfPlay.from_config(model.network, config.search, config.selfplay)
        self.player = dataclasses.replace(player, play_out=1.0, resigns=False)
        self.config, self.devices = config, devices
        self.weights = devices.put(jax.device_get(model.weights), COPIED)
        self._move = devices.program(self._play_one_move, (COPIED, COPIED, COPIED, SPLIT), SPLIT)

    def memory(self) -> dict[str, memory.Need]:
        forward = memory.activation_bytes(self.network)[0]
        return {"search": memory.search_need(self.player.search, self.slot_share, forward)}

    def start(self, seed: np.ndarray) -> Games:
        return compiled(self._start, out_shardings=self.devices.shardings(SPLIT))(
            self.weights, seed
        )

    def move(self, seed: np.ndarray, number: int, games: Games) -> tuple[Games, Any]:
        return self._move(self.weights, seed, np.uint32(number), games)

    def fill(
        self,
        folder: DataFolder,
        manifest: dict[str, Any],
        positions: int,
        shard_positions: int,
        stop: Stop,
        tick: Callable[[float], None],
    ) -> None:
        """Adds whole games until the set holds `positions`. Each process writes its own shards.

        Every start has its own random numbers, so no game of an earlier one comes again.
        """
        seed = np.array([self.config.seed, manifest["starts"]], np.uint32)
        total, flushed = sum(shard.positions for shard in manifest["shards"]), time.monotonic()
        collector, writer = Collector(self.player.search.game.max_steps), Writer(folder, manifest)
        move = 0
        games, coming = self.move(seed, move, self.start(seed))
        while _arrives(coming, stop):
            # The devices play the next move while this process files the last one.
            rows, move = jax.tree.map(_own_rows, coming), move + 1
            games, coming = self.move(seed, move, games)
            collector.add(*rows)
            late = time.monotonic() - flushed > SHARD_SECONDS
            counts = collector.positions, collector.counts.sum()
            own = [*counts, stop.is_due, stop.signal_number or 0, late, writer.is_busy]
            waiting, playing, stops, signals, lates, busy = hosts.gather(own).T
            stop.signal_number = stop.signal_number or int(signals.max()) or None
            reached = total + int(waiting.sum())
            tick(reached / positions)
            # The games under way are finished, or the set would favour short ones.
            if reached + playing.sum() >= positions:
                collector.close()
            last = stops.any() or (reached >= positions and not playing.any())
            flush = last or lates.any() or waiting.max() >= shard_positions
            if flush or not busy.any():
                writer.commit()
            if flush and reached > total:
                writer.begin(collector.drain())
                total, flushed = reached, time.monotonic()
            if last:
                _arrives(coming, stop)
                return writer.commit()
        # A move was given up. The games that had ended before it are kept.
        writer.commit()
        writer.begin(collector.drain())
        return writer.commit()

    def _start(self, weights: Weights, seed: Array) -> Games:
        key = jax.random.fold_in(_key(seed), 2**32 - 1)
        return self.player.init(weights, key, self.config.selfplay.slots)

    def _play_one_move(self, weights: Weights, seed: Array, move: Array, games: Games) -> Any:
        key = own_key(jax.random.fold_in(_key(seed), move))
        after, samples = self.player(weights, key, games, self.config.search.temperature[-1][1])
        position = named_leaves({"state": samples.states}) | {
            "policy": encode_policy(samples.policy),
            "value": samples.value.astype(np.float16),
            "to_play": jax.vmap(self.player.search.game.to_play)(samples.states).astype(np.int8),
            "ply": (games.history >= 0).sum(axis=1, dtype=np.int16),
        }
        return after, (position, samples.ended, samples.returns, after.last_finished)


def _arrives(move: Any, stop: Stop) -> bool:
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


def _key(seed: Array) -> Array:
    return jax.random.fold_in(jax.random.key(seed[0]), seed[1])


def _own_rows(array: Array) -> np.ndarray:
    return np.concatenate([shard.data for shard in array.addressable_shards])


class Collector:
    """Holds each slot's game in progress, and the games that have ended."""

    def __init__(self, max_steps: int) -> None:
        self.max_steps, self.positions = max_steps, 0
        self.held: Arrays = {}
        self.counts = np.zeros(0, int)
        self.finished: list[Arrays] = []
        self.open = np.ones(1, bool)  # the slots whose moves are still wanted

    def close(self) -> None:
        """Takes no game that has yet to begin."""
        self.open = self.counts > 0

    def add(self, position: Arrays, ended: np.ndarray, returns: np.ndarray, moves: Any) -> None:
        slots = np.arange(len(ended))
        if not self.held:
            self.counts = np.zeros(len(ended), int)
            self.held = {
                name: np.zeros((self.max_steps, *a.shape), a.dtype) for name, a in position.items()
            }
        for name, array in position.items():
            self.held[name][self.counts, slots] = array
        self.counts += self.open
        ended = ended & self.open
        lengths = self.counts[ended]
        slot, index = np.nonzero(np.arange(self.max_steps) < (self.counts * ended)[:, None])
        rows = {name: array[index, slot] for name, array in self.held.items()}
        rows["outcome"] = np.sign(returns[slot, rows["to_play"]]).astype(np.int8)
        if len(slot):
            self.finished.append(
                rows | {"moves": moves[ended].astype(np.int32), "lengths": lengths}
            )
        self.positions += len(slot)
        self.counts[ended] = 0

    def drain(self) -> Arrays:
        """The finished games, which are then forgotten. Empty if there are none."""
        parts, self.finished, self.positions = self.finished, [], 0
        return concatenate(parts) if parts else {}


class Writer:
    """Compresses one round of shards in the background, one from each process, then lists them."""

    def __init__(self, folder: DataFolder, manifest: dict[str, Any]) -> None:
        self.folder, self.manifest = folder, manifest
        self._pool = concurrent.futures.ThreadPoolExecutor(1)
        self._writing: concurrent.futures.Future[np.ndarray] | None = None

    @property
    def is_busy(self) -> bool:
        return self._writing is not None and not self._writing.done()

    def begin(self, arrays: Arrays) -> None:
        number = self.manifest["next"] + jax.process_index()
        self._writing = self._pool.submit(self._write, number, arrays)

    def commit(self) -> None:
        if self._writing is None:
            return
        for positions, games, *digest in hosts.gather(self._writing.result()).tolist():
            if positions:
                name = shard_name(self.manifest["next"])
                self.manifest["shards"].append(Shard(name, positions, games, bytes(digest).hex()))
            self.manifest["next"] += 1
        self._writing = None
        if hosts.is_leader():
            self.folder.write_manifest(self.manifest)

    def _write(self, number: int, arrays: Arrays) -> np.ndarray:
        """The shard's positions, games and the 32 bytes of its digest."""
        if not arrays:
            return np.zeros(34, np.int32)
        lengths = arrays.pop("lengths")
        arrays["game"] = np.repeat((number << 32) + np.arange(len(lengths)), lengths)
        digest = bytes.fromhex(self.folder.write(number, arrays))
        return np.array([lengths.sum(), len(lengths), *digest], np.int32)
