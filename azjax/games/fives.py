"""Where a list of moves first makes five in a row: a clue to what a record is, needing no JAX."""

from collections.abc import Iterable

Point = tuple[int, int]


def first_five(points: Iterable[Point]) -> int | None:
    """The number of the first move that makes a run of exactly five, with colours alternating.

    >>> first_five((column, row) for column in range(6) for row in (0, 1))
    9
    """
    colours: dict[Point, int] = {}
    for number, (x, y) in enumerate(points, start=1):
        colours[x, y] = number % 2
        for dx, dy in ((0, 1), (1, 0), (1, 1), (1, -1)):
            if 1 + _run(colours, x, y, dx, dy) + _run(colours, x, y, -dx, -dy) == 5:
                return number
    return None


def _run(colours: dict[Point, int], x: int, y: int, dx: int, dy: int) -> int:
    """How many stones of its own colour follow this one, in one direction."""
    length = 0
    while colours.get((x + (length + 1) * dx, y + (length + 1) * dy)) == colours[x, y]:
        length += 1
    return length
