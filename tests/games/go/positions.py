"""Literal positions of 9x9 Go. X is Black, and O is White. A small letter is a dead stone."""

import numpy as np

from azjax.games.points import GO_COLUMNS, format_move

# Black has 45 points and White 36. With every stone alive, Black has 38 and White 31.
FINISHED = """
    ....XO...
    .X..XO.O.
    ....XO...
    XXXXXOOOO
    ....XO...
    .X..XO.O.
    XXXXXOOOO
    o...XO..x
    ....XO...
"""
# The same, but that the lower territories are open at E2 and F2.
OPEN_BORDER = """
    ....XO...
    .X..XO.O.
    ....XO...
    XXXXXOOOO
    ....XO...
    .X..XO.O.
    XXXXXOOOO
    .........
    ....XO...
"""
# Black has 44 points and White 36, and E9 is neither's.
ONE_DAME = """
    ...X.O...
    .X.XXO.O.
    ....XO...
    XXXXXOOOO
    ....XO...
    .X..XO.O.
    XXXXXOOOO
    ....XO...
    ....XO...
"""
# Black has 63 points and White 18.
LOPSIDED = """
    ......XO.
    .X..X.XO.
    ......XOO
    XXXXXXXO.
    ......XO.
    .X..X.XOO
    XXXXXXXO.
    ......XO.
    ......XO.
"""
SEKI = """
    .OOO.XO..
    XXXXXXO..
    OOOOOOO..
    .........
    OOOOOOOOO
    XXXXXXXXX
    .........
    XXXXXXXXX
    .........
"""


def with_corner(*rows):
    """These rows at the top left of White's half of a finished board."""
    top = [row.ljust(9, ".") for row in (*rows, "", "", "")][:4]
    return " ".join([*top, "O" * 9, "X" * 9, "." * 9, "X" * 9, "." * 9])


def stones(diagram):
    signs = {".": 0, "X": 1, "O": -1}
    return np.array([[signs[point] for point in row] for row in diagram.upper().split()])


def vertices(diagram, letters):
    """Of the points that have one of these letters."""
    points = enumerate("".join(diagram.split()))
    return {format_move(at, 9, GO_COLUMNS).upper() for at, letter in points if letter in letters}


def names(actions):
    return {format_move(action, 9, GO_COLUMNS).upper() for action in actions}
