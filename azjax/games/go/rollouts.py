"""Rollouts on the light board, and the local patterns that their policy reads."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.games.go.bitboards import (
    CORNERS,
    SIDES,
    area,
    beside,
    count,
    shifted,
    single,
    to_points,
    twice,
)
from azjax.games.go.light_board import LightBoard, play, saving_points, sensible_points

# Of each kind of pattern, in the order of `pattern_numbers`.
BITS = 16, 17, 17, 6
FIRST_NUMBERS = 1 + np.cumsum([0, *(2**bits for bits in BITS)])
NUM_PATTERNS = int(FIRST_NUMBERS[-1])
OFF_BOARD = 0b11  # as if it held a stone of each side


class _Rollout(NamedTuple):
    board: LightBoard
    passes: Array  # in a row
    moves: Array


def play_out(
    board: LightBoard, passes: Array, moves_left: Array, choose: Callable[..., Array]
) -> Array:
    """The final area of the side that moves first, less the other's.

    `choose` is as for `HasPatterns.roll_out`. It may pass only when no point is sensible.
    """

    def goes_on(rollout: _Rollout) -> Array:
        return (rollout.passes < 2) & (rollout.moves < moves_left)

    def move(rollout: _Rollout) -> _Rollout:
        board, passes, moves = rollout
        patterns = pattern_numbers(board)
        sensible = patterns[..., 0].ravel() > 0
        must_pass = ~sensible.any()
        action = choose(patterns, jnp.append(sensible, must_pass), moves)
        after = play(board, single(action, len(board.own)))
        return _Rollout(after, jnp.where(must_pass, passes + 1, 0), moves + 1)

    end, _, moves = jax.lax.while_loop(goes_on, move, _Rollout(board, passes, jnp.int32(0)))
    lead = count(area(end.own, end.opposing)) - count(area(end.opposing, end.own))
    return jnp.where(moves % 2 == 0, lead, -lead)


def pattern_numbers(board: LightBoard) -> Array:
    """`[N, N, 4]`, with zeros where a move is illegal or fills an own eye.

    1. The stones and edges of the 3x3 square around the point.
    2. The same as a response, if the point is in the 12-point diamond around the last move.
    3. The four neighbours, with their liberties: one, two or more; and whether it is a response.
    4. How near the last move is, and whether the point saves stones from atari or is a nakade.
    """
    own, opposing, last = board.own, board.opposing, board.last_move
    touches = beside(last)
    diamond = touches | beside(touches)
    diagonal = twice([shifted(touches, *step) for step in SIDES])
    endangered = own & board.in_atari
    events = saving_points(board, endangered), beside(endangered), _nakade(board.empty)
    stones = own, opposing, board.in_atari, board.two_liberties
    facts = _number([*stones, sensible_points(board), diamond, touches, diagonal, *events])

    padded = jnp.pad(facts, 1, constant_values=OFF_BOARD)
    square, sides = _around(padded, SIDES + CORNERS, 2), _around(padded, SIDES, 4)
    is_sensible, is_near = facts >> 4 & 1, facts >> 5 & 1
    numbers = square, is_near * (2**16 + square), is_near * 2**16 + sides, facts >> 5
    planes = [is_sensible * (n + first) for n, first in zip(numbers, FIRST_NUMBERS, strict=False)]
    return jnp.stack(planes, axis=-1, dtype=jnp.float32)


def _around(padded: Array, steps: Sequence[tuple[int, int]], bits: int) -> Array:
    """`[N, N]`: the lowest `bits` of the neighbour at each step, side by side."""
    size = len(padded) - 2
    seen = [padded[1 + down :, 1 + right :][:size, :size] for down, right in steps]
    fields = [(facts & 2**bits - 1) << bits * place for place, facts in enumerate(seen)]
    return sum(fields[1:], fields[0])


def _nakade(empty: Array) -> Array:
    """The middle of a small space: it has several empty neighbours, and they have no others."""
    branching = empty & twice([shifted(empty, *step) for step in SIDES])
    return branching & ~beside(branching)


def _number(sets: Sequence[Array]) -> Array:
    """`[N, N]`: a bit for each set that the point is in."""
    places = np.arange(len(sets), dtype=np.int32)[:, None, None]
    return (jnp.int32(to_points(jnp.stack(sets))) << places).sum(axis=0)
