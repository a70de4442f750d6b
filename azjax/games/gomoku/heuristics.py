"""Moves chosen without a search: natural random ones, and a sensible one from threats alone.

They serve openings, the careless levels, and a brain that has no time to start JAX.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from azjax.config.settings import Rule
from azjax.games.gomoku.batched.threats import (
    Side,
    defences,
    find_threats,
    foul_shapes,
    threat_masks,
)


def opening_weights(board: Any) -> Any:
    """`[A]`: the first stone goes anywhere, seldom on the edge; the others near those so far."""
    nearness, from_edge = _geometry(len(board))
    pull = (board != 0).reshape(-1) @ nearness
    return (pull + 1e-9) * (1.0 + from_edge)


def natural_stones(rng: np.random.Generator, board: np.ndarray, count: int) -> tuple[int, ...]:
    """So many empty points of an `[N, N]` board, drawn one after another by those weights."""
    taken, stones = board != 0, []
    for _ in range(count):
        weights = opening_weights(taken) * ~taken.reshape(-1)
        stones.append(int(rng.choice(taken.size, p=weights / weights.sum())))
        taken.flat[stones[-1]] = True
    return tuple(stones)


def beside_stones(board: np.ndarray) -> np.ndarray:
    """`[A]` bool: the points that have a stone on or next to them."""
    stones = np.pad(board != 0, 1)
    return np.lib.stride_tricks.sliding_window_view(stones, (3, 3)).any(axis=(2, 3)).reshape(-1)


@functools.cache
def _geometry(size: int) -> tuple[np.ndarray, np.ndarray]:
    """`[A, A]` how near two points are, and `[A]` how far each is from the edge."""
    places = np.stack(np.divmod(np.arange(size * size), size), axis=-1)
    nearness = (((places[:, None] - places) ** 2).sum(axis=-1) + 4.0) ** -2
    return nearness.astype(np.float32), np.minimum(places, size - 1 - places).min(axis=-1)


def quick_move(board: np.ndarray, player: int, rule: Rule, blocked: Sequence[int] = ()) -> int:
    """An action for five in a row on an `[N, N]` board of 1, -1 and 0 that is not full.

    It is one of the `blocked` points only if no other is legal.
    """
    empty, size = board == 0, len(board)
    mover, opponent = (
        Side.of(board == 1 - 2 * side, empty, 5, rule == "standard" or (rule, side) == ("renju", 0))
        for side in (player, 1 - player)
    )
    ours, theirs = find_threats(mover), find_threats(opponent)
    safe = empty
    if (rule, player) == ("renju", 0):
        shapes = foul_shapes(mover)
        safe = empty & (shapes.five | ~(shapes.overline | shapes.double_four | shapes.double_three))
    promise = sum(
        (3 * attack + 2 * defence) * 2.0**-rank
        for rank, (attack, defence) in enumerate(
            zip(*map(threat_masks, (ours, theirs)), strict=True)
        )
    )
    centrality = -((np.indices(board.shape) - size // 2) ** 2).sum(axis=0)
    priorities: list[Any] = [
        empty,
        safe,
        ~np.isin(np.arange(board.size), blocked).reshape(board.shape),
        ours.fives > 0,
        theirs.fives > 0,
        ours.completions >= 2,
        defences(opponent, theirs),
        promise,
        centrality,
    ]
    return int(np.lexsort(np.reshape(priorities[::-1], (len(priorities), -1)))[-1])
