"""Renju's fouls: the points on which Black may not play.

A three is real only if the stone that extends it to a straight four is legal, and that may hang on
further threes. The recursion is a depth-first search on an explicit stack, so it compiles once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import select
from azjax.games.gomoku.batched.bitboards import (
    count_directions,
    counting_at,
    cover,
    layout,
    to_lines,
    to_points,
)
from azjax.games.gomoku.batched.threats import FoulShapes, Side, foul_shapes

# The most stones that the search adds. Past them, every three counts as real.
FALSE_THREE_DEPTH = 8
# About one of the solver's moves in this many looks like a double three.
MOVES_A_SUSPECT = 64


class _Frame(NamedTuple):
    """The board with one more black stone, whose own threes are in question. All are masks."""

    stone: Array  # [N, N]
    extensions: Array  # [4, N, N] by direction, the points that make a straight four through it
    barred: Array  # [N, N] the points found to make a five or a foul
    suspects: Array  # [N, N] apparent double threes that are yet to be settled


@jax.jit  # so that it is traced once: tracing is most of a warm start
def find_fouls(black: Array, empty: Array) -> Array:
    """`[N, N]` bool: overlines, double fours and double threes that do not also make a five."""
    side = Side.of(black, empty, 5, exact=True)
    fives, barred, suspects = _by_shape(side)
    barred |= _plain_double_threes(side)
    return (barred | _real_double_threes(black, empty, suspects & ~barred)) & ~fives


def _real_double_threes(black: Array, empty: Array, suspects: Array) -> Array:
    """`[N, N]` bool: which of these apparent double threes the search bears out."""
    none = jnp.zeros_like(empty)
    root = _Frame(none, jnp.zeros((4, *empty.shape), bool), none, suspects)
    stack = jax.tree.map(lambda mask: jnp.stack([mask] * (FALSE_THREE_DEPTH + 1)), root)

    def descend(stack: _Frame, depth: Array) -> tuple[_Frame, Array]:
        """Places the first suspect. The top of the stack is at index 0."""
        top = stack.suspects[0]
        stone = top & (jnp.arange(top.size).reshape(top.shape) == jnp.argmax(top))
        added = stack.stone.any(axis=0) | stone
        side = Side.of(black | added, empty & ~added, 5, exact=True)
        extensions = _extensions(side, stone)
        _, barred, suspects = _by_shape(side)
        at_limit = depth + 1 == FALSE_THREE_DEPTH
        asked = suspects & extensions.any(axis=0) & ~at_limit
        frame = _Frame(stone, extensions, barred | (suspects & at_limit), asked)
        return jax.tree.map(
            lambda a, b: jnp.concatenate([a[None], b[:-1]]), frame, stack
        ), depth + 1

    def ascend(stack: _Frame, depth: Array) -> tuple[_Frame, Array]:
        """Counts the top stone's real threes, and takes it back."""
        stone = stack.stone[0]
        real = (stack.extensions[0] & ~stack.barred[0]).any(axis=(1, 2)).sum()
        stack = jax.tree.map(lambda a: jnp.concatenate([a[1:], jnp.zeros_like(a[:1])]), stack)
        barred = stack.barred.at[0].set(stack.barred[0] | (stone & (real >= 2)))
        suspects = stack.suspects.at[0].set(stack.suspects[0] & ~stone)
        return stack._replace(barred=barred, suspects=suspects), depth - 1

    def step(at: tuple[_Frame, Array]) -> tuple[_Frame, Array]:
        at = select(at[0].suspects[0].any(), descend(*at), at)
        return select(at[0].suspects[0].any(), at, ascend(*at))

    # Suspects are rare, so a loop over them costs far less than a look at every point.
    stack, _ = jax.lax.while_loop(
        lambda at: (at[1] > 0) | at[0].suspects[0].any(), step, (stack, jnp.int32(0))
    )
    return stack.barred[0]


def are_fouls(black: Array, empty: Array, moves: Array, asked: Array, size: int) -> Array:
    """`[B]` bool: whether each move that is `asked` about is a foul.

    `black` and `empty` are `[B, L]` lines, and `moves` are `[B]` points.
    Shape alone settles most moves. The rest are searched a few at a time: under `vmap`, one
    apparent double three would make the whole batch search.
    """

    def shapes_of(black: Array, empty: Array, move: Array) -> FoulShapes:
        lines, places = (jnp.asarray(table.reshape(4, -1).T)[move] for table in layout(size))
        side = Side(black, empty, black, size, 5).on(lines)
        return foul_shapes(side, counting_at(places))

    def searched(game: Array) -> Array:
        masks = [rows == 1 for rows, *_ in to_points([black[game], empty[game]], size)]
        is_move = jnp.arange(size * size).reshape(size, size) == moves[game]
        return _real_double_threes(masks[0], masks[1], is_move).any()

    def settle_some(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        suspects, fouls = carry
        count = len(asked) // MOVES_A_SUSPECT + 1
        games = jnp.flatnonzero(suspects, size=count, fill_value=suspects.argmax())
        return suspects.at[games].set(False), fouls.at[games].set(jax.vmap(searched)(games))

    shapes = jax.vmap(shapes_of)(black, empty, moves)
    asked &= ~shapes.five
    certain = asked & (shapes.overline | shapes.double_four)
    suspects = asked & ~certain & shapes.double_three
    return jax.lax.while_loop(lambda carry: carry[0].any(), settle_some, (suspects, certain))[1]


def foul_name(black: Array, empty: Array, row: int, column: int) -> str:
    """What to call a point that is known to be a foul."""
    shapes = foul_shapes(Side.of(black, empty, 5, exact=True))
    if shapes.overline[row, column]:
        return "an overline"
    return "a double four" if shapes.double_four[row, column] else "a double three"


def _by_shape(black: Side) -> tuple[Array, Array, Array]:
    """The fives; those and the certain fouls; and the other apparent double threes."""
    shapes = foul_shapes(black)
    barred = shapes.five | shapes.overline | shapes.double_four
    return shapes.five, barred, shapes.double_three & ~barred


def _plain_double_threes(black: Side) -> Array:
    """`[N, N]` bool: the double threes that need no search, which are nearly all.

    A stone shares only one line with the point that extends its three. So that point stays legal if
    it makes no four or more, and not two threes, even without the stone.
    """
    shapes = foul_shapes(black)
    legal = ~to_lines(shapes.five | shapes.overline | shapes.four | shapes.double_three)
    starts = black.straight_fours(2)
    lower, upper = black.gap_from(starts, upward=True), black.gap_from(starts << 3, upward=False)
    # Back from each legal gap to the start of its stretch, and on to the stretch's other gap.
    first_legal = starts & _reaching(lower & legal, black.own, upward=False)
    last_legal = (starts << 3) & _reaching(upper & legal, black.own, upward=True)
    real = black.gap_from(first_legal << 3, upward=False)
    real |= black.gap_from(last_legal >> 3, upward=True)
    above, below = black.four_points()
    return count_directions([real & ~above & ~below], black.size)[0] >= 2


def _reaching(points: Array, own: Array, *, upward: bool) -> Array:
    """The points, and up to two own stones that follow on from each."""
    for _ in range(2):
        points |= own & (points << 1 if upward else points >> 1)
    return points


def _extensions(black: Side, stone: Array) -> Array:
    """`[4, N, N]`: the points that make a straight four through `stone`, where it has no four."""
    lines = to_lines(stone)
    through = lines | lines >> 1 | lines >> 2 | lines >> 3
    has_four = (black.fives(1) & (through | lines >> 4)) != 0
    starts = jnp.where(has_four, 0, black.straight_fours(1) & through)
    return jnp.stack(to_points([cover(starts, 4) & black.empty], black.size)[0]) == 1
