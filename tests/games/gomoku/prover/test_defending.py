import pytest

from azjax.config.settings import GameConfig
from azjax.games.gomoku.prover.defending import find_defences
from azjax.games.points import format_move
from tests import oracles
from tests.games.gomoku.prover.test_proving import RULES, quiet_boards
from tests.verifier import Verifier


def holding(board, player, **options):
    found = find_defences(board, player, nodes=5000, **options)
    return {format_move(move, len(board)) for move in found.holding}


def test_a_broken_three_has_three_blocks_and_a_four_only_delays():
    assert holding(oracles.board_with("g8 h8 j8"), 1, plies=4) == {"f8", "i8", "k8"}
    board = oracles.board_with("g8 h8 j8", "a1 a2 a3")
    assert holding(board, 1, plies=6) == {"f8", "i8", "k8", "a4", "a5"}


def test_a_five_is_a_defence_and_a_foul_is_not():
    assert holding(oracles.board_with("g8 h8 i8 j8", "a1 a2 a3 a4"), 1) == {"a5"}
    board = oracles.board_with("f8 g8 h6 h7 m13", "i9 j10 k11 l12")
    assert holding(board, 0, plies=2) == {"h8"}
    assert holding(board, 0, plies=2, rule="renju") == set()


def test_with_no_threat_every_move_holds():
    found = find_defences(oracles.board_with("h8"), 1, plies=4)
    assert (found.threat, len(found.holding), found.losing) == ((), 224, {})


@pytest.mark.parametrize("rule", RULES)
def test_the_moves_that_lose_at_once_are_the_oracles(rule):
    game, threats = GameConfig(size=7, rule=rule), 0
    for player, shares in enumerate([(0.15, 0.33), (0.33, 0.15)]):
        for board in quiet_boards(game, 3, *shares):
            found, stone = find_defences(board, player, rule=rule, plies=4), 1 - 2 * player
            threats += bool(found.threat)
            for row, column in oracles.legal_points(game, board, stone) * bool(found.threat):
                after, move = oracles.placed(board, (row, column), stone), row * 7 + column
                loses = oracles.wins_within(game, after, -stone, 3)
                assert (move in found.losing, move in found.holding) == (loses, not loses)
    assert threats >= 2


@pytest.mark.parametrize("rule", RULES)
def test_each_refutation_holds_against_every_reply(rule):
    game, longest = GameConfig(size=8, rule=rule), 0
    for board in quiet_boards(game, 4, 0.2, 0.13):
        for move, proof in find_defences(board, 1, rule=rule, nodes=1500).losing.items():
            after = oracles.placed(board, divmod(move, 8), -1)
            assert Verifier(game, after, 1).attack_wins(proof, proof.plies)
            longest = max(longest, proof.plies)
    assert longest >= 7
