"""Checks a proof by playing it against every defence. It shares no code with the prover.

It reads only a proof's moves, never its conditions, and skips defences in one case alone: where the
attacker threatens a five, the defender has none, and the move does not block.
"""

from tests import oracles


class Verifier:
    def __init__(self, game, board, attacker):
        """`game` has a `size`, a `rule` and `in_a_row`. The `attacker` is a stone: 1 or -1."""
        self.game, self.attacker = game, attacker
        self.board = [[int(stone) for stone in row] for row in board]
        self.fives = {s: set(oracles.winning_points(game, self.board, s)) for s in (1, -1)}

    def attack_wins(self, proof, plies):
        if plies < 1 or self.fives[self.attacker]:
            return plies >= 1
        row, column = point = divmod(proof.move, self.game.size)
        if proof.then is None or self.board[row][column] or self._is_foul(point, self.attacker):
            return False
        return self._after(point, self.attacker, self.defence_loses, proof.then, plies - 1)

    def defence_loses(self, proof, plies):
        defender, points = -self.attacker, oracles.empty_points(self.board)
        if plies < 2 or self.fives[defender] or len(points) < 2:
            return False
        for point in list(self.fives[self.attacker]) or points:
            reply = proof.replies.get(point[0] * self.game.size + point[1], proof.otherwise)
            refuted = self._after(point, defender, self.attack_wins, reply, plies - 1)
            if not refuted and not self._is_foul(point, defender):
                return False
        return True

    def _is_foul(self, point, stone):
        return self.game.rule == "renju" and stone == 1 and oracles.is_foul(self.board, point)

    def _after(self, point, stone, check, proof, plies):
        before = self.fives
        self.board[point[0]][point[1]] = stone
        candidates = (before[stone] - {point}).union(self._near(point, stone))
        self.fives = {
            stone: {p for p in candidates if oracles.wins(self.game, self.board, p, stone)},
            -stone: before[-stone] - {point},
        }
        verdict = check(proof, plies)
        self.board[point[0]][point[1]], self.fives = 0, before
        return verdict

    def _near(self, point, stone):
        """The empty points of those lines through a new stone that have enough stones to matter."""
        size, length = self.game.size, self.game.in_a_row
        for down, right in oracles.DIRECTIONS:
            line = [(point[0] + k * down, point[1] + k * right) for k in range(1 - length, length)]
            line = [(r, c) for r, c in line if 0 <= r < size and 0 <= c < size]
            if [self.board[r][c] for r, c in line].count(stone) >= length - 1:
                yield from ((r, c) for r, c in line if not self.board[r][c])


def is_sound(game, board, player, outcome):
    """Whether the proof of a win or a loss for `player`, who moves, holds within its plies."""
    mover = 1 - 2 * player
    if outcome.result == "win":
        return Verifier(game, board, mover).attack_wins(outcome.proof, outcome.plies)
    return Verifier(game, board, -mover).defence_loses(outcome.proof, outcome.plies)


def line_ends_the_game(game, board, player, outcome):
    """Whether the line is legal, and its last move, and no other, is the winner's five."""
    stone, fives = 1 - 2 * player, []
    for action in outcome.line:
        point = divmod(action, game.size)
        if board[point[0]][point[1]]:
            return False
        if game.rule == "renju" and stone == 1 and oracles.is_foul(board, point):
            return False
        fives.append(oracles.wins(game, board, point, stone))
        board, stone = oracles.placed(board, point, stone), -stone
    by_the_winner = len(fives) % 2 == (outcome.result == "win")
    return by_the_winner and fives[-1] and not any(fives[:-1])
