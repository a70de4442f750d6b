"""Renju's fouls, one point at a time, with the points on which each answer rests."""

from typing import NamedTuple

from azjax.games.gomoku.prover.board import Board, Roles, geometry_of, members

MOST_REMEMBERED = 200_000


class FoulCheck(NamedTuple):
    """What a black stone on one point would make."""

    five: bool
    foul: bool
    # The surroundings of these points are all that was looked at. There are several only where a
    # double three had to be told from a false one.
    examined: tuple[int, ...]


def check_foul(board: Board, point: int) -> FoulCheck:
    """Whether a black stone on an empty point would be a foul."""
    known, key = board.roles.foul_checks, (point, board.stones & board.geometry.stars[point])
    check: FoulCheck | None = known.get(key)
    if check is None:
        check = _check_foul(board, point)
        if len(known) > MOST_REMEMBERED:
            known.clear()
        if len(check.examined) == 1:
            known[key] = check
    return check


def _check_foul(board: Board, point: int) -> FoulCheck:
    geometry, black_attacks = board.geometry, board.roles.attacker == 0
    tally = (board.attacker if black_attacks else board.defender) & geometry.through[point]
    black = board.stones & geometry.all_points if black_attacks else board.stones >> geometry.area
    examined: tuple[int, ...] = (point,)
    if tally >> geometry.lacking_one:
        return FoulCheck(five=True, foul=False, examined=examined)

    fours = tally >> geometry.lacking_two
    # The two windows of a straight four hold the same stones, and count once.
    double_four = fours and len({geometry.points[window] & black for window in members(fours)}) > 1
    if double_four or _makes_overline(board, black, point):
        return FoulCheck(five=False, foul=True, examined=examined)

    # A three lies in two adjacent windows. The gap in their overlap makes it a straight four.
    threes = (tally >> geometry.lacking_three) & geometry.all_windows & ~fours
    pairs, gaps = threes & threes >> 1, 0
    if pairs.bit_count() < 2:
        return FoulCheck(five=False, foul=False, examined=examined)
    for window in members(pairs):
        gaps |= geometry.points[window] & geometry.points[window + 1] & ~black & ~(1 << point)
    gaps_by_line = [gaps & line for line in geometry.surroundings[point] if gaps & line]
    if len(gaps_by_line) < 2:
        return FoulCheck(five=False, foul=False, examined=examined)

    after, real_threes = board.attack(point) if black_attacks else board.defend(point), 0
    for gaps in gaps_by_line:
        for gap in members(gaps):
            extension = check_foul(after, gap)
            examined += extension.examined
            if not extension.five and not extension.foul:
                real_threes += 1
                break
    return FoulCheck(five=False, foul=real_threes >= 2, examined=examined)


def foul_points(points: list[int], size: int) -> list[int]:
    """Where Black may not play, among points that hold 1 for Black, -1 for White, or 0."""
    board = Board.of(geometry_of(size, 5), Roles("renju", attacker=0), points)
    return [
        point for point, stone in enumerate(points) if not stone and check_foul(board, point).foul
    ]


def attacker_may_play(board: Board, point: int) -> bool:
    return not (board.roles.attacker_has_fouls and check_foul(board, point).foul)


def defender_may_play(board: Board, point: int) -> bool:
    return not (board.roles.defender_has_fouls and check_foul(board, point).foul)


def may_become_foul(board: Board, point: int) -> bool:
    """Whether it is a foul, or could be once a white stone has made a false three real."""
    check = check_foul(board, point)
    return check.foul or len(check.examined) > 1


def _makes_overline(board: Board, black: int, point: int) -> bool:
    for line in board.geometry.surroundings[point]:
        if (black & line).bit_count() >= 5:
            run = "".join("x" if p == point or black >> p & 1 else "." for p in members(line))
            if "xxxxxx" in run:
                return True
    return False
