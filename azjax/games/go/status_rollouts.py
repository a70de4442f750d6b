"""Rollouts that keep the status of groups: the living stay alive, the dead die, and a seki stands.

Those of `rollouts.py` need a learnt policy, and fill every liberty of a seki. These follow a few
rules of thumb instead. They run on the host, so they need no compiling, and a clock can stop them.
"""

import random
from collections.abc import Iterator

from azjax.games.go.host_board import HostBoard, each_point

LARGEST_NAKADE = 6
# A limit ends the cycles that the rule of simple ko allows.
MOVES_A_POINT = 3


def roll_out(
    board: HostBoard, own: int, opposing: int, playable: int, rng: random.Random
) -> tuple[int, int]:
    """The stones of the first mover and of the other, once neither has a sensible move left."""
    order = [point for point in board.bits if point & playable]
    rng.shuffle(order)
    last = ko = passes = 0
    # An even number, so that the first mover is to move at the end.
    for _ in range(MOVES_A_POINT * len(board.bits) // 2):
        for _ in range(2):
            free = playable & ~(own | opposing | ko)
            moves = _candidates(board, own, opposing, last, free, order, rng)
            last = next((move for move in moves if is_sensible(board, own, opposing, move)), 0)
            captured = board.without_liberty(board.beside(last), opposing, own | last)
            is_ko = captured.bit_count() == 1 and not _neighbours(board, last) & ~opposing
            ko, passes = captured if is_ko else 0, 0 if last else passes + 1
            own, opposing = opposing ^ captured, own | last
        if passes >= 2:
            break
    return own, opposing


def is_sensible(board: HostBoard, own: int, opposing: int, point: int) -> bool:
    """Whether a stone on this empty point is no suicide, fills no eye, and breaks no seki.

    It may put itself in atari only as a sacrifice: in a shape whose capture leaves a single eye.
    """
    near, empty = _neighbours(board, point), board.all_points ^ own ^ opposing ^ point
    if (near & empty).bit_count() >= 2:
        return True
    if not near & ~own and not _is_false_eye(board, opposing, point):
        return False
    if board.without_liberty(near, opposing, own | point):
        return True
    chain = board.flood(point, own | point)
    liberties = board.beside(chain) & empty
    if liberties.bit_count() != 1:
        return bool(liberties)
    if chain == point:
        return True
    has_eye = not _neighbours(board, liberties) & ~(own | point)
    return not has_eye and _is_nakade(board, chain)


def _candidates(
    board: HostBoard,
    own: int,
    opposing: int,
    last: int,
    free: int,
    order: list[int],
    rng: random.Random,
) -> Iterator[int]:
    """The `free` points, the urgent ones first and the others at random. `last` is 0 for a pass."""
    urgent = _answers(board, own, opposing, last) if last else _vital_points(board, own | opposing)
    for answers in urgent:
        if answers := answers & free:
            points = list(each_point(answers))
            rng.shuffle(points)
            yield from points
    start = int(rng.random() * len(order))
    for point in order[start:] + order[:start]:
        if point & free and not _spoils_eye_space(board, own, opposing, point):
            yield point


def _answers(board: HostBoard, own: int, opposing: int, last: int) -> Iterator[int]:
    """Sets of points that answer the last move, the most urgent first."""
    empty, near = board.all_points ^ own ^ opposing, _neighbours(board, last)

    def last_liberty(chain: int) -> int:
        liberties = board.beside(chain) & empty
        return liberties if liberties.bit_count() == 1 else 0

    for chain in board.components(own, near):
        if escape := last_liberty(chain):
            for attacker in board.components(opposing, board.beside(chain)):
                yield last_liberty(attacker)
            if (board.beside(chain | board.flood(escape, own | escape)) & empty).bit_count() > 2:
                yield escape
    yield last_liberty(board.flood(last, opposing))
    for point in each_point(near & empty):
        yield _vital_point(board, _small_space(board, point, empty))
    # Blocks and connections, so that a finished border holds.
    if (near | board.diagonal_to(last)) & own:
        yield near & board.beside(own)


def _vital_points(board: HostBoard, stones: int) -> Iterator[int]:
    """Those of the eye spaces that live or die by the next move."""
    for space in board.components(board.all_points ^ stones):
        if space.bit_count() <= LARGEST_NAKADE:
            yield _vital_point(board, space)


def _spoils_eye_space(board: HostBoard, own: int, opposing: int, point: int) -> bool:
    """Whether it is in a small space among own stones, and is not the point that makes two eyes."""
    if board.beside(point) & opposing:
        return False
    space = _small_space(board, point, board.all_points ^ own ^ opposing)
    if space in (0, point) or board.beside(space) & opposing:
        return False
    return point != _vital_point(board, space)


def _small_space(board: HostBoard, point: int, empty: int) -> int:
    """The empty points that are connected to this one; or none, if too many for a nakade."""
    space = point
    while more := board.beside(space) & empty & ~space:
        space |= more
        if space.bit_count() > LARGEST_NAKADE:
            return 0
    return space


def _is_nakade(board: HostBoard, shape: int) -> bool:
    """Whether an eye space of this shape makes only one eye if the opponent plays first."""
    size = shape.bit_count()
    if size > LARGEST_NAKADE:
        return False
    is_square = size == 4 and all(_degree(board, p, shape) == 2 for p in each_point(shape))
    return size <= 2 or is_square or bool(_vital_point(board, shape))


def _vital_point(board: HostBoard, shape: int) -> int:
    """That of three points, a pyramid four, a bulky or crossed five, or a rabbity six. Else 0."""
    size = shape.bit_count()
    if size < 3:
        return 0
    for point in each_point(shape):
        rest = shape & ~point & ~board.beside(point)
        # The one further point of a bulky five or a rabbity six completes a square.
        is_bulky = size >= 5 and rest.bit_count() == 1 and _degree(board, rest, shape) == 2
        if not rest or is_bulky:
            return point
    return 0


def _is_false_eye(board: HostBoard, opposing: int, point: int) -> bool:
    """It takes opposing stones at two corners, or at one by the edge of the board."""
    corners = board.diagonal_to(point) & board.all_points
    return (corners & opposing).bit_count() >= (2 if corners.bit_count() == 4 else 1)


def _neighbours(board: HostBoard, point: int) -> int:
    return board.beside(point) & board.all_points


def _degree(board: HostBoard, point: int, shape: int) -> int:
    return (board.beside(point) & shape).bit_count()
