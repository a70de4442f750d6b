"""From positions that come a move at a time, to whole games, to shards on disk."""

import concurrent.futures
from typing import Any

import jax
import numpy as np

from azjax.core import hosts
from azjax.core.batching import concatenate
from azjax.storage.dataset import Arrays, DataFolder, Shard, shard_name


class Collector:
    """Holds each slot's game in progress, and the games that have ended."""

    def __init__(self, max_steps: int) -> None:
        self.max_steps = max_steps
        self.finished_positions = 0
        self._finished: list[Arrays] = []
        self._playing: Arrays = {}  # [slots, max_steps, ...] each column
        self._lengths = np.zeros(0, int)  # [slots] the positions of each game in progress
        self._wanted = np.ones(1, bool)  # the slots whose moves are still taken

    @property
    def playing_positions(self) -> int:
        return int(self._lengths.sum())

    def close(self) -> None:
        """Takes no game that has yet to begin."""
        self._wanted = self._lengths > 0

    def add(
        self, position: Arrays, ended: np.ndarray, returns: np.ndarray, moves: np.ndarray
    ) -> None:
        """One position from each slot. The other arguments are the fields of `Samples`."""
        slots = len(ended)
        if not self._playing:
            self._lengths = np.zeros(slots, int)
            self._playing = {
                name: np.zeros((slots, self.max_steps, *column.shape[1:]), column.dtype)
                for name, column in position.items()
            }
        for name, column in position.items():
            self._playing[name][np.arange(slots), self._lengths] = column
        self._lengths += self._wanted
        self._file_games(ended & self._wanted, returns, moves)

    def drain(self) -> Arrays:
        """The finished games, which are then forgotten. Empty if there are none."""
        games, self._finished, self.finished_positions = self._finished, [], 0
        return concatenate(games) if games else {}

    def _file_games(self, ended: np.ndarray, returns: np.ndarray, moves: np.ndarray) -> None:
        if not ended.any():
            return
        is_position = np.arange(self.max_steps) < self._lengths[:, None]
        slot, index = np.nonzero(is_position & ended[:, None])
        games = {name: column[slot, index] for name, column in self._playing.items()}
        games["outcome"] = np.sign(returns[slot, games["to_play"]]).astype(np.int8)
        games["moves"] = moves[ended].astype(np.int32)
        games["lengths"] = self._lengths[ended]
        self._finished.append(games)
        self.finished_positions += len(slot)
        self._lengths[ended] = 0


class ShardWriter:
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
