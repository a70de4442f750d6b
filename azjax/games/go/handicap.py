"""Where handicap stones go, as the Go Text Protocol fixes it."""

from azjax.errors import UserError

MOST_FIXED_STONES = 9


def fixed_handicap(size: int, stones: int) -> list[int]:
    """The actions of 2 to 9 stones, on a board of an odd size from 9.

    >>> [divmod(action, 9) for action in fixed_handicap(9, 3)]
    [(6, 2), (2, 6), (2, 2)]
    """
    if not 2 <= stones <= MOST_FIXED_STONES:
        raise UserError(f"invalid number of stones: choose from 2 to {MOST_FIXED_STONES}")
    near = 3 if size >= 13 else 2
    far, middle = size - 1 - near, size // 2
    corners = [(far, near), (near, far), (near, near), (far, far)]
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    centre = [(middle, middle)] if stones in (5, 7, 9) else []
    points = (corners + sides)[: stones - len(centre)] + centre
    return [row * size + column for row, column in points]
