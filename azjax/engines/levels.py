"""Named strengths for playing against people. Nothing here imports JAX."""

from typing import Any, Literal, NamedTuple

import numpy as np

LevelName = Literal["beginner", "easy", "medium", "hard", "full"]


class Level(NamedTuple):
    simulations: int | None  # None: the model's own
    slips: float = 0.0  # the chance of a careless move, since even the bare policy is strong

    def move(self, rng: np.random.Generator, game: Any, state: Any, best: int) -> int:
        """`best`, or after a slip a random point next to a stone. A win at once is never missed."""
        if rng.random() >= self.slips or game.play(state, best).over:
            return best
        stones = np.pad(np.asarray(state.board) != 0, 1)
        near = np.lib.stride_tricks.sliding_window_view(stones, (3, 3)).any(axis=(2, 3))
        points = [int(p) for p in np.flatnonzero(near) if not game.why_illegal(state, p)]
        return int(rng.choice(points)) if points else best


LEVELS: dict[str, Level] = {
    "beginner": Level(0, slips=0.45),
    "easy": Level(0, slips=0.15),
    "medium": Level(4),
    "hard": Level(100),
    "full": Level(None),
}
