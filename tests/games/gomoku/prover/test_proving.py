import functools
import itertools
import math

import numpy as np
import pytest

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.gomoku.prover.board import Board, Roles, geometry_of
from azjax.games.gomoku.prover.budget import NodeBudget
from azjax.games.gomoku.prover.fouls import check_foul
from azjax.games.gomoku.prover.fours import win_by_fours
from azjax.games.gomoku.prover.proving import prove, start_of
from azjax.games.points import format_move, parse_moves
from tests import oracles
from tests.verifier import Verifier, is_sound, line_ends_the_game

RULES = "freestyle", "standard", "renju"


def solve(game, board, player, nodes=3000, **options):
    return prove(board, player, rule=game.rule, in_a_row=game.in_a_row, nodes=nodes, **options)


def checked(game, board, player, **options):
    outcome = solve(game, board, player, **options)
    if outcome.result != "unknown":
        assert is_sound(game, board, player, outcome)
        assert line_ends_the_game(game, board, player, outcome)
        assert len(outcome.line) <= outcome.plies
    return outcome


def quiet_boards(game, count, black, white, seed=0):
    """Random boards, less the stones that would give anyone a five to make."""
    boards = oracles.random_boards(game, count, black, white, seed)
    for board, stone in itertools.product(boards, (1, -1, 1)):
        for point in oracles.winning_points(game, board.tolist(), stone):
            if not oracles.wins(game, board, point, -stone):
                board[point] = -stone
    return boards


def endings(game, count, empty=6):
    """Nearly full boards, changed at random towards longer proofs, each with a near variant."""
    rng, any_line = np.random.default_rng(0), GameConfig(size=game.size, in_a_row=game.in_a_row)
    for index in range(count):
        # Stripes two points wide hold no line of three.
        rows, columns = np.indices((game.size, game.size))
        board, plies = 1 - 2 * ((rows + columns // 2) % 2), 0
        board.flat[rng.choice(board.size, empty, replace=False)] = 0
        for _ in range(400):
            changed = board.copy()
            one, other = map(tuple, rng.integers(game.size, size=(2, 2)))
            stones = board[other] * rng.choice([1, -1]), board[one]
            changed[one], changed[other] = stones
            filled = [point for point in (one, other) if changed[point]]
            if not any(oracles.wins(any_line, changed, p, changed[p]) for p in filled):
                variant, found = changed, solve(game, changed, index % 2).plies or 0
                if found >= plies:
                    board, plies = changed, found
        yield from (board, variant)


def exhaustively(game, board, mover, *, loser_may_pass):
    """The result for the mover, and in how many plies, by trying every move."""

    legal_points = functools.cache(functools.partial(oracles.legal_points, game))

    @functools.cache
    def plies_to_win(board, winner, stone):
        if not oracles.empty_points(board):
            return math.inf
        if oracles.winning_points(game, board, stone):
            return 1 if stone == winner else math.inf
        boards = [oracles.placed(board, p, stone) for p in legal_points(board, stone)]
        boards += [board] * (loser_may_pass and stone != winner)
        lengths = [1 + plies_to_win(tuple(map(tuple, b)), winner, -stone) for b in boards]
        return min(lengths, default=math.inf) if stone == winner else max(lengths, default=0)

    for result, winner in (("win", mover), ("loss", -mover)):
        plies = plies_to_win(tuple(map(tuple, board.tolist())), winner, mover)
        if plies <= (board == 0).sum():
            return result, plies
    return "unknown", None


@pytest.mark.parametrize(
    ("rule", "size", "in_a_row"), [("freestyle", 5, 4), ("standard", 6, 4), ("renju", 7, 5)]
)
def test_results_and_lengths_agree_with_exhaustive_search(rule, size, in_a_row):
    game, results = GameConfig(size=size, rule=rule, in_a_row=in_a_row), []
    for board in endings(game, count=4):
        for player in (0, 1):
            outcome = checked(game, board, player, nodes=50_000)
            # Only where a stone can harm its owner does the duty to move ever lose a game.
            exact = exhaustively(game, board, 1 - 2 * player, loser_may_pass=rule != "freestyle")
            assert (outcome.result, outcome.plies) == exact and outcome.is_exhaustive
            results.append(outcome.plies)
    assert None in results and max(filter(None, results)) >= 5


@pytest.mark.parametrize("rule", RULES)
def test_proofs_hold_against_every_defence(rule):
    game = GameConfig(size=8, rule=rule)
    outcomes = [
        checked(game, board, player, shorten=False)
        for board in quiet_boards(game, 16, 0.2, 0.13)
        for player in (0, 1)
    ]
    for result in ("win", "loss"):
        assert max(outcome.plies for outcome in outcomes if outcome.result == result) >= 8


@pytest.mark.parametrize("rule", RULES)
def test_a_proof_wins_on_any_board_that_meets_its_conditions(rule):
    game, rng, met = GameConfig(size=8, rule=rule), np.random.default_rng(0), 0
    for board, player in itertools.product(quiet_boards(game, 12, 0.25, 0.2, seed=1), (0, 1)):
        outcome, stone = solve(game, board, player, nodes=300, shorten=False), 1 - 2 * player
        for _ in range(30 * (outcome.result == "win")):
            changed = board.copy()
            for point in map(tuple, rng.integers(8, size=(4, 2))):
                new = rng.integers(-1, 2)
                changed[point] = 0 if new and oracles.wins(game, changed, point, new) else new
            seen = Board.of(geometry_of(8, 5), Roles(rule, player), changed.ravel().tolist())
            if outcome.proof.holds_on(seen.within(outcome.plies)):
                assert Verifier(game, changed, stone).attack_wins(outcome.proof, outcome.plies)
                met += 1
    assert met >= 20


@pytest.mark.parametrize("rule", RULES)
def test_a_win_within_five_plies_is_never_missed(rule):
    game, lengths = GameConfig(size=7, rule=rule), []

    def wins_in_five(board, stone):
        """The loser may pass, which refutes most moves at once."""
        return any(
            oracles.wins_within(game, after, stone, 3)
            and oracles.loses_within(game, after, -stone, 4)
            for point in oracles.legal_points(game, board, stone)
            for after in [oracles.placed(board, point, stone)]
        )

    for player, shares in enumerate([(0.33, 0.2), (0.25, 0.33)]):
        for board in quiet_boards(game, 8, *shares, seed=2):
            stone, outcome = 1 - 2 * player, checked(game, board, player, plies=5)
            board = board.tolist()
            short = (n for n in (1, 3) if oracles.wins_within(game, board, stone, n))
            exact = next(short, None) or 5 * wins_in_five(board, stone)
            assert outcome.is_exhaustive and (outcome.result == "win" and outcome.plies) == exact
            lengths.append(exact)
    assert {0, 5} <= set(lengths)


def test_a_short_win_can_start_off_its_line_by_lifting_a_foul():
    black = "a8 c8 d8 h8 c7 e7 f7 d6 f6 b5 d5 e5 a3 e3 f3 h3 d2 d1"
    board = oracles.board_with(black, "e8 b7 h7 e6 e2 b1 e1 f1 g1", size=8)
    outcome = checked(GameConfig(size=8, rule="renju"), board, 0, plies=5)
    assert (outcome.result, outcome.plies) == ("win", 5)


def test_the_search_goes_on_to_the_shortest_win_and_says_when_it_is():
    game, board = GameConfig(), oracles.board_with("h8 i8 g6 h9", "a1 a15 o1 o15")
    assert not oracles.wins_within(game, board, 1, 3)
    best = checked(game, board, 0, nodes=100_000, shorten=True)
    assert (best.plies, best.is_exhaustive) == (5, True) and best.nodes < 100_000
    assert not solve(game, board, 0, shorten=False).is_exhaustive
    none = solve(game, board, 0, nodes=None, plies=4)
    assert (none.result, none.is_exhaustive) == ("unknown", True)
    assert not solve(game, oracles.board_with("h8", "h9"), 0, nodes=500, plies=9).is_exhaustive


@pytest.mark.parametrize(
    ("rule", "player", "black", "white"),
    [
        ("freestyle", 0, "b7 e7 h7 i7 d5 f4 g4 f3", "d6 e6 g6"),
        ("renju", 0, "e5 f5 i5 g4 h4 e1 i1", "g7 i4 e3 f3 g2 h1"),
        ("renju", 1, "f4 d3 e2 h2 i2", "d7 i5 b4 g4 c3 e3 g3 i3 d2"),
    ],
)
def test_fours_in_any_order_find_a_win_that_related_ones_miss(rule, player, black, white):
    game, board = GameConfig(size=9, rule=rule), oracles.board_with(black, white, size=9)
    start, budget = start_of(board, player, rule, 5), NodeBudget(None, None, bool)
    assert not win_by_fours(start, budget, 500).proof
    proof = win_by_fours(start, budget, 500, any_order=True).proof
    assert Verifier(game, board, 1 - 2 * player).attack_wins(proof, proof.plies)


def test_fouls_agree_with_the_oracle():
    game, false_threes = GameConfig(size=10, rule="renju"), 0
    for attacker, board in zip(
        itertools.cycle((0, 1)), oracles.random_boards(game, 30, 0.33, 0.04)
    ):
        seen = Board.of(geometry_of(10, 5), Roles("renju", attacker), board.ravel().tolist())
        for row, column in oracles.empty_points(board):
            verdict = check_foul(seen, row * 10 + column)
            assert verdict.foul == oracles.is_foul(board, (row, column))
            false_threes += len(verdict.examined) > 1 and not verdict.foul
    assert false_threes >= 10


def test_the_verifier_rejects_a_proof_that_leaves_out_a_defence():
    game, board = GameConfig(size=9), oracles.board_with("d5 e5 f3 f4", "a9 b9 c9", size=9)
    board[0, 2], board[8, 8] = 0, -1
    outcome = checked(game, board, 0)
    assert (outcome.result, outcome.plies) == ("win", 5)
    outcome.proof.then.replies.clear()
    assert not is_sound(game, board, 0, outcome)


def test_a_double_three_wins_except_for_black_in_renju():
    board = oracles.board_with("f8 g8 h6 h7", "a1 a15 o1 o15")
    outcome = checked(GameConfig(), board, 0)
    assert (outcome.result, outcome.plies, format_move(outcome.line[0], 15)) == ("win", 5, "h8")
    assert solve(GameConfig(rule="renju"), board, 0, moves_left=5).result == "unknown"


def test_counter_fours_lengthen_a_win():
    board = oracles.board_with("f8 g8 h6 h7 a4", "a1 a2 a3 o1 o2 o3")
    board[15 - 6, 14] = 1
    outcome = checked(GameConfig(), board, 0, nodes=20_000)
    assert (outcome.result, outcome.plies, len(outcome.line)) == ("win", 7, 7)


def test_white_wins_by_a_four_whose_block_is_a_foul():
    board = oracles.board_with("f8 g8 h6 h7 m13", "j10 k11 l12")
    outcome = checked(GameConfig(rule="renju"), board, 1)
    assert (outcome.result, outcome.plies) == ("win", 3)
    assert [outcome.line[0], outcome.line[2], outcome.foul] == parse_moves("i9 h8 h8", 15)
    assert solve(GameConfig(), board, 1, moves_left=3).result == "unknown"


def test_an_overline_is_no_threat_under_the_standard_rule():
    board = oracles.board_with("c8 e8 f8 g8 h8 j8")
    assert checked(GameConfig(), board, 1).plies == 2
    assert solve(GameConfig(rule="standard"), board, 1, moves_left=4).result == "unknown"


def test_a_finished_game_is_refused():
    with pytest.raises(UserError, match="already holds a winning line"):
        solve(GameConfig(), oracles.board_with("", "a1 a2 a3 a4 a5"), 0)


def test_a_win_must_come_before_the_move_limit():
    board = oracles.board_with("f8 g8 h8")
    results = [solve(GameConfig(), board, 0, moves_left=left).result for left in (2, 3)]
    assert results == ["unknown", "win"]


def test_a_budget_of_nodes_repeats_and_a_stop_keeps_the_proof_so_far():
    game, board = GameConfig(), oracles.board_with("h8 i8 g6 h9", "a1 a15 o1 o15")
    first, again = (solve(game, board, 0, nodes=4000) for _ in range(2))
    assert first.result == "win" and first._replace(proof=None) == again._replace(proof=None)
    assert solve(game, board, 0, nodes=None, stop=lambda: True).result == "unknown"

    unshortened, asked = solve(game, board, 0, nodes=None, shorten=False), itertools.count()
    stopped = solve(game, board, 0, nodes=None, stop=lambda: next(asked) > unshortened.nodes // 32)
    assert stopped.result == "win" and stopped.plies <= unshortened.plies


@pytest.mark.parametrize("value", [-1.0, 1.0, math.nan])
def test_a_bad_guide_changes_no_result(value):
    def guide(board, player):
        return np.arange(board.size) * 100.0 * value, value

    game = GameConfig(size=4, in_a_row=3)
    outcome = checked(game, np.zeros((4, 4), int), 0, guide=guide, nodes=200_000, shorten=False)
    assert outcome.result == "win"
