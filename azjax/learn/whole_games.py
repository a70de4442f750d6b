"""The targets of games that are already over, as the replay would have made them move by move."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import take
from azjax.core.compiling import compiled
from azjax.learn.samples import Batch, Samples
from azjax.learn.target_set import Sums, TargetSet, widened
from azjax.learn.targets import Target

FEWEST_ROWS = 1024


def targets_of_games(
    targets: TargetSet,
    searched: Batch,
    *,
    ply: np.ndarray,
    following: np.ndarray,
    moves: np.ndarray,
    first_return: np.ndarray,
) -> Batch:
    """The positions with their targets, in NumPy.

    Args:
        targets: those to make.
        searched: `[P]` positions, each with its search's policy and value.
        ply: `[P]` the moves made before each.
        following: `[P]` the row of the same game's next position, or -1 after its last.
        moves: `[P, max_steps]` all the moves of each one's game, padded with -1.
        first_return: `[P]` that game's result, for player 0.
    """
    count, ended = len(ply), following < 0
    columns: dict[str, Any] = {
        "ended": ended,
        "returns": np.outer(ended * first_return, [1, -1]).astype(np.float32),
        "ply": ply.astype(np.int32),
        "moves": np.where(np.arange(moves.shape[1]) <= ply[:, None], moves, -1),
    }
    samples = Samples(**searched._asdict(), **columns)
    # Sizes are powers of two, so that few programs are compiled.
    size = max(2 ** (count - 1).bit_length(), FEWEST_ROWS)
    padded = take(samples, np.arange(size).clip(max=count - 1))
    following = np.pad(following, (0, size - count), constant_values=-1)
    return take(jax.device_get(_program(targets)(padded, following)), slice(count))


@functools.lru_cache(maxsize=4)
def _program(targets: TargetSet) -> Callable[[Samples, np.ndarray], Batch]:
    def make_targets(samples: Samples, following: Array) -> Batch:
        # These are never stored, so they need not be rounded as the replay's are.
        sums = jax.tree.map(widened, targets.zeros(len(following)))
        for target in targets.members:
            sums = _sum_shares(targets, target, sums, samples, following)
        return targets.batch(samples.states, sums)

    return compiled(make_targets)


def _sum_shares(
    targets: TargetSet, target: Target, sums: Sums, samples: Samples, following: Array
) -> Sums:
    """All positions walk to the ends of their games together."""
    rows = jnp.arange(len(following))
    share = jax.vmap(functools.partial(targets.share, target), (0, 0, 0, None))

    def goes_on(walk: tuple[Array, Array, Sums]) -> Array:
        distance, later_rows, _ = walk
        return (distance <= targets.reach(target)) & (later_rows >= 0).any()

    def one_further(walk: tuple[Array, Array, Sums]) -> tuple[Array, Array, Sums]:
        distance, later_rows, sums = walk
        in_game = later_rows >= 0
        shares, counts = share(samples.states, samples.ply, take(samples, later_rows), distance)
        sums = targets.add(target, sums, (rows,), shares, counts & in_game)
        return distance + 1, jnp.where(in_game, following[later_rows], -1), sums

    _, _, sums = jax.lax.while_loop(goes_on, one_further, (jnp.int32(0), rows, sums))
    return sums
