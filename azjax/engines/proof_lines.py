"""A proof ends in the tree where tactics or the solver take over. This plays it to the end."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from azjax.core.batching import take
from azjax.core.game import Game
from azjax.core.stepping import PASS_OVER, advance, replay_moves
from azjax.engines.root_report import RootReport


def proof_lines(
    game: Game, states: Any, report: RootReport, look: Callable[[Any], RootReport], deadline: float
) -> dict[int, list[int]]:
    """By row of the `[B]` states: the moves to the end, where they bear out a proven result.

    `look` moves the trees on to later states, and reports on those without searching.
    """
    going, stay = np.array(report.proven), [PASS_OVER] * len(report.proven)
    _, status = advance(game, states, stay)
    claimed = np.sign(report.value) * (1 - 2 * status.to_play)  # for player 0
    lines: list[list[int]] = [[] for _ in going]
    while going.any() and time.monotonic() < deadline:
        steps: list[list[int]] = [
            take(report, row).best_moves() if on else [] for row, on in enumerate(going)
        ]
        states, played = replay_moves(game, states, steps)
        for line, step, count in zip(lines, steps, played, strict=True):
            line += step[:count]
        _, status = advance(game, states, stay)
        going &= (played > 0) & ~status.over
        if going.any():
            report = look(states)
            # Where the winner cannot find the proof again, the rest of the line would be a guess.
            winner_is_to_move = claimed * (1 - 2 * status.to_play) > 0
            going &= report.proven | ~winner_is_to_move
    borne_out = status.over & (np.sign(status.returns[:, 0]) == claimed)
    return {row: line for row, line in enumerate(lines) if borne_out[row] and line}
