"""Batches for supervised learning, from a pool of chunks at a time."""

import math

import numpy as np

from azjax.config.settings import Config
from azjax.core.batching import concatenate, take
from azjax.errors import UserError
from azjax.learn.samples import Batch
from azjax.runs.datasets.chunks import Chunk


class ChunkStream:
    """Draws batches from `data.pool` positions at a time, so that memory need not hold all."""

    def __init__(self, config: Config, chunks: list[Chunk]) -> None:
        self.chunks, self.data, self.seed = chunks, config.data, config.seed
        self.batch_size = config.learning.batch_size
        self._pools: dict[tuple[int, ...], Batch] = {}  # the one in use, by its chunks

    def batch(self, step: int) -> Batch:
        """A function of the seed and the step alone, so that a resumed run draws the same."""
        pool = self._pool(self._chunks_at(step))
        if not len(pool.value):
            raise UserError(
                f"too few games in {self.data.path} are left to learn from; lower data.held_out."
            )
        rng = np.random.default_rng([self.seed, 1, step])
        return take(pool, rng.integers(len(pool.value), size=self.batch_size))

    def held_out(self) -> list[Batch]:
        """The same positions whatever the seed or the network, in whole batches."""
        if not self.data.held_out:
            return []
        wanted, found = self.data.held_out_positions, []
        for chunk in self.chunks:
            found.append(self._positions(chunk, held_out=True))
            if sum(len(batch.value) for batch in found) >= wanted:
                break
        held = concatenate(found)
        rows = np.random.default_rng(0).permutation(len(held.value))[:wanted]
        # The last batch is filled up with the first rows again.
        batches = np.resize(rows, (math.ceil(len(rows) / self.batch_size), self.batch_size))
        return [take(held, batch_rows) for batch_rows in batches]

    def _chunks_at(self, step: int) -> tuple[int, ...]:
        """Each pass over the data visits the chunks in a new order, a pool of them at a time."""
        sizes = np.array([chunk.positions for chunk in self.chunks])
        total = int(sizes.sum())
        epoch, offset = divmod(step * self.batch_size, total)
        order = np.random.default_rng([self.seed, 0, epoch]).permutation(len(sizes))
        ends = np.cumsum(sizes[order])
        # What is left over joins the last pool, since it could be too small to learn from.
        last_pool = max(total // self.data.pool - 1, 0)
        pool_of_each = np.minimum((ends - 1) // self.data.pool, last_pool)
        current_pool = pool_of_each[np.searchsorted(ends, offset, side="right")]
        return tuple(sorted(order[pool_of_each == current_pool]))

    def _pool(self, members: tuple[int, ...]) -> Batch:
        if members not in self._pools:
            self._pools.clear()  # before the next is loaded, so that memory holds only one
            loaded = [self._positions(self.chunks[index], held_out=False) for index in members]
            self._pools[members] = concatenate(loaded)
        return self._pools[members]

    def _positions(self, chunk: Chunk, *, held_out: bool) -> Batch:
        batch, game_hash = chunk.load()
        is_held_out = game_hash < self.data.held_out
        return take(batch, is_held_out if held_out else ~is_held_out)
