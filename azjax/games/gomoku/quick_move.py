"""A sensible move from threats alone, in NumPy, for when there is no time to start JAX."""

import numpy as np

from azjax.config.settings import Rule
from azjax.games.gomoku.threats import Side, defences, find_threats, foul_shapes, threat_masks


def quick_move(board: np.ndarray, player: int, rule: Rule) -> int:
    """An action for five in a row on an `[N, N]` board of 1, -1 and 0 that is not full."""
    empty, size = board == 0, len(board)
    mover, opponent = (
        Side.of(board == 1 - 2 * side, empty, 5, rule == "standard" or (rule, side) == ("renju", 0))
        for side in (player, 1 - player)
    )
    ours, theirs = find_threats(mover), find_threats(opponent)
    safe = empty
    if (rule, player) == ("renju", 0):
        five, *fouls = foul_shapes(mover)
        safe = empty & (five | ~np.any(fouls, axis=0))
    promise = sum(
        (3 * attack + 2 * defence) * 2.0**-rank
        for rank, (attack, defence) in enumerate(
            zip(*map(threat_masks, (ours, theirs)), strict=True)
        )
    )
    centrality = -((np.indices(board.shape) - size // 2) ** 2).sum(axis=0)
    priorities = [
        empty,
        safe,
        ours.fives > 0,
        theirs.fives > 0,
        ours.completions >= 2,
        defences(opponent, theirs),
        promise,
        centrality,
    ]
    return int(np.lexsort(np.reshape(priorities[::-1], (len(priorities), -1)))[-1])
