"""A proof played out against its longest defence."""

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.fouls import defender_may_play
from azjax.games.gomoku.prover.proofs import Attack, Defence


def longest_line(board: Board, proof: Attack | Defence) -> tuple[tuple[int, ...], int | None]:
    """The moves to the end of the game, and the foul that kept Black from blocking, if one did."""
    line, foul = [], None
    step: Attack | Defence | None = proof
    while step:
        if isinstance(step, Attack):
            fives = board.attackers_fives()
            move, step = (fives.bit_length() - 1, None) if fives else (step.move, step.then)
            board = board.attack(move)
        else:
            legal = [point for point in members(board.empty) if defender_may_play(board, point)]
            fives = board.attackers_fives()
            if fives.bit_count() == 1 and fives.bit_length() - 1 not in legal:
                foul = fives.bit_length() - 1
            if not legal:  # Black has only fouls left, and has lost.
                break
            move = _longest_defence(board, step, legal)
            board, step = board.defend(move), step.replies.get(move, step.otherwise)
        line.append(move)
    return tuple(line), foul


def _longest_defence(board: Board, proof: Defence, legal: list[int]) -> int:
    """Of equally long ones, that which lies most in the attacker's way."""

    def merit(point: int) -> tuple[int, int]:
        in_the_way = board.attacker & board.geometry.through[point]
        ends_at_once = board.defend(point).attackers_fives()
        return 1 if ends_at_once else proof.replies.get(point, proof.otherwise).plies, in_the_way

    return max(legal, key=merit)
