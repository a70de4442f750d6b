"""Gomoku in plain Python, sharing nothing with azjax's bitboards, and positions to try it on."""

import jax
import numpy as np
from renju.check_forbid import get_foul_type

DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


def wins(game, board, point, stone):
    """Whether `stone` on the empty `point` would win."""
    exact = game.rule == "standard" or (game.rule == "renju" and stone == 1)
    for down, right in DIRECTIONS:
        length = 1
        for sign in (1, -1):
            row, column = point[0] + sign * down, point[1] + sign * right
            while 0 <= row < game.size and 0 <= column < game.size and board[row][column] == stone:
                length, row, column = length + 1, row + sign * down, column + sign * right
        if length == game.in_a_row or (length > game.in_a_row and not exact):
            return True
    return False


def empty_points(board):
    return [(r, c) for r, row in enumerate(board) for c, stone in enumerate(row) if stone == 0]


def is_foul(board, point):
    """By the `renju` package, which numbers Black 1 and White 2."""
    stones = [[int(stone) % 3 for stone in row] for row in board]
    return bool(get_foul_type(stones, *point))


def legal_points(game, board, stone):
    restricted = game.rule == "renju" and stone == 1
    return [p for p in empty_points(board) if not (restricted and is_foul(board, p))]


def placed(board, point, stone):
    after = [list(row) for row in board]
    after[point[0]][point[1]] = stone
    return after


def winning_points(game, board, stone):
    return [point for point in empty_points(board) if wins(game, board, point, stone)]


def wins_within(game, board, stone, plies):
    """Whether the mover can force a win in 1 or 3 plies."""
    if plies < 1 or winning_points(game, board, stone):
        return plies >= 1
    threats = (
        p for p in empty_points(board) if winning_points(game, placed(board, p, stone), stone)
    )
    return plies >= 3 and any(
        loses_within(game, placed(board, point, stone), -stone, 2)
        for point in threats
        if not (game.rule == "renju" and stone == 1 and is_foul(board, point))
    )


def loses_within(game, board, stone, plies):
    """Whether every move lets the opponent force a win, within 2 or 4 plies in all."""
    points = legal_points(game, board, stone)
    return (
        bool(empty_points(board))
        and not winning_points(game, board, stone)
        and all(wins_within(game, placed(board, p, stone), -stone, plies - 1) for p in points)
    )


def random_boards(game, count, black, white, seed=0):
    """Boards with about these shares of each colour, and no finished line."""
    rng = np.random.default_rng(seed)
    boards = np.zeros((count, game.size, game.size), np.int8)
    for board in boards:
        stones = rng.choice([1, -1, 0], game.size**2, p=[black, white, 1 - black - white])
        for index in rng.permutation(game.size**2):
            point = divmod(index, game.size)
            if stones[index] and not wins(game, board, point, stones[index]):
                board[point] = stones[index]
    return boards


def states_of(game, boards, players):
    players = np.broadcast_to(np.int8(players), len(boards))
    return jax.jit(jax.vmap(game.arrange))(np.asarray(boards, np.int8), players)


def board_with(black, white="", size=15):
    board = np.zeros((size, size), np.int8)
    for points, stone in ((black, 1), (white, -1)):
        for point in points.split():
            board[size - int(point[1:]), ord(point[0]) - ord("a")] = stone
    return board
