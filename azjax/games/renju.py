"""Renju's fouls: the points on which Black may not play."""

import jax
import jax.numpy as jnp
from jax import Array

from azjax.games.lines import cover, to_lines, to_points
from azjax.games.threats import Side, foul_shapes

# A three is real only if the stone that extends it is legal, which may hang on further threes.
# That question is followed through this many added stones; past them, every three counts as real.
FALSE_THREE_DEPTH = 3


def find_fouls(black: Array, empty: Array) -> Array:
    """`[N, N]` bool: overlines, double fours and double threes that do not also make a five."""
    fives, fouls = _classify(black, empty, asked=empty, depth=FALSE_THREE_DEPTH)
    return fouls & ~fives


def foul_name(black: Array, empty: Array, row: int, column: int) -> str:
    """What to call a point that is known to be a foul."""
    shapes = foul_shapes(Side.of(black, empty, 5, exact=True))
    if shapes.overline[row, column]:
        return "an overline"
    return "a double four" if shapes.double_four[row, column] else "a double three"


def _classify(black: Array, empty: Array, asked: Array, depth: int) -> tuple[Array, Array]:
    """The points that make a five, and a foul shape. Only `asked` points are sure to be right."""
    shapes = foul_shapes(Side.of(black, empty, 5, exact=True))
    certain = shapes.overline | shapes.double_four
    if depth == 0:
        return shapes.five, certain | shapes.double_three

    def settle_one(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        suspects, fouls = carry
        point = suspects & (jnp.arange(black.size).reshape(black.shape) == jnp.argmax(suspects))
        real = _real_threes(black | point, empty & ~point, point, depth)
        return suspects & ~point, fouls | (point & (real >= 2))

    # Suspects are rare, so a loop over them costs far less than a look at every point.
    suspects = asked & shapes.double_three & ~certain & ~shapes.five
    _, fouls = jax.lax.while_loop(lambda carry: carry[0].any(), settle_one, (suspects, certain))
    return shapes.five, fouls


def _real_threes(black: Array, empty: Array, point: Array, depth: int) -> Array:
    """The directions in which a legal move makes a straight four through the stone at `point`."""
    side, stone = Side.of(black, empty, 5, exact=True), to_lines(point)
    through = stone | stone >> 1 | stone >> 2 | stone >> 3
    has_four = (side.fives(1) & (through | stone >> 4)) != 0
    starts = jnp.where(has_four, 0, side.straight_fours(1) & through)
    extensions = to_points(cover(starts, 4) & side.empty, side.size) == 1
    fives, fouls = _classify(black, empty, extensions.any(axis=0), depth - 1)
    return (extensions & ~fives & ~fouls).any(axis=(1, 2)).sum()
