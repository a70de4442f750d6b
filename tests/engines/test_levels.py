import jax
import numpy as np

import azjax
from azjax import Gomoku
from azjax.engines.at_level import AtLevel
from azjax.engines.levels import Level
from azjax.engines.players import Turn
from azjax.games.points import parse_moves
from tests import oracles

ALWAYS_SLIPS = Level(azjax.Budget(0), slips=1.0)


class Insists(azjax.Engine):
    def __init__(self, action):
        self.action = action

    def think(self, task):
        return [azjax.Thought(self.action) for _ in task.turns]


def moves_of(level, game, board, best, count):
    state = jax.tree.map(lambda leaf: leaf[0], oracles.states_of(game, [board], 0))
    engine = AtLevel(game, Insists(parse_moves(best, game.size)[0]), level)
    turns = [Turn(0, (), state, np.asarray(game.legal_actions(state)))] * count
    return list(map(game.format_move, engine.choose(np.random.default_rng(0), turns, count)))


def test_slips_come_at_their_rate_and_fall_beside_a_stone():
    moves = moves_of(
        ALWAYS_SLIPS._replace(slips=0.3), Gomoku(), oracles.board_with("a1", "b1"), "h8", 400
    )
    assert set(moves) == {"h8", "a2", "b2", "c2", "c1"}
    assert 250 < moves.count("h8") < 310


def test_a_slip_never_misses_a_five():
    board = oracles.board_with("a1 b1 c1 d1", "a2 b2 c2")
    assert set(moves_of(ALWAYS_SLIPS, Gomoku(), board, "e1", 20)) == {"e1"}


def test_a_slip_is_never_a_foul():
    board = oracles.board_with("f8 g8 h6 h7")
    freestyle, renju = (
        set(moves_of(ALWAYS_SLIPS, Gomoku(rule=rule), board, "a1", 150))
        for rule in ("freestyle", "renju")
    )
    assert freestyle - renju == {"h8"}


def test_a_level_that_slips_loses_to_the_same_model_without_slips():
    match = azjax.match("gomoku15,sims=0", "gomoku15,level=beginner", games=8)
    assert match.summary()["wins"] >= 7
