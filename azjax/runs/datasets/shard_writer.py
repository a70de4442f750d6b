"""Writing a data set's shards while self-play goes on."""

import concurrent.futures
from typing import Any

import jax
import numpy as np

from azjax.core import hosts
from azjax.storage.dataset import Arrays, DataFolder, Shard, shard_name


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
