import jax
import numpy as np
import pyspiel
import pytest

from azjax import Amazons, PgxGame, Position, UserError
from azjax.core.batching import stack, take
from azjax.core.notation import notation_of
from azjax.core.stepping import advance
from azjax.recipes.amazons.boards import all_turns, movers_board, next_board


@pytest.mark.parametrize("size", [6, 8, 10])
def test_the_rules_agree_with_open_spiel(size):
    game, rng = Amazons(size), np.random.default_rng(size)
    theirs = [
        pyspiel.load_game("amazons", {"board_size": size}).new_initial_state() for _ in range(8)
    ]
    states, actions = stack([game.init()] * 8), [-1] * 8
    while max(actions) >= 0 or not theirs[0].history():
        states, status = advance(game, states, actions)
        for row, their in enumerate(theirs):
            assert (status.over[row], status.returns[row].tolist()) == (
                their.is_terminal(),
                their.returns(),
            )
            actions[row] = -1 if their.is_terminal() else rng.choice(their.legal_actions())
            if not their.is_terminal():
                assert status.to_play[row] == their.current_player()
                assert np.flatnonzero(status.legal[row]).tolist() == their.legal_actions()
                their.apply_action(actions[row])


def turns_from(game, states):
    """How many turns there are, and the states before their arrows."""
    step, legal = jax.jit(jax.vmap(game.step)), jax.jit(jax.vmap(game.legal_actions))
    for _ in range(2):
        rows, actions = np.nonzero(legal(states))
        states = jax.device_get(step(take(states, rows), actions))
    return np.nonzero(legal(states)), states


@pytest.mark.slow
def test_the_turns_are_counted_to_depth_two():
    game = Amazons()
    (rows, arrows), states = turns_from(game, stack([game.init()]))
    assert len(rows) == 2176
    assert len(turns_from(game, jax.vmap(game.step)(take(states, rows), arrows))[0][0]) == 4_307_152

    board = movers_board(game.init())
    assert sum(len(all_turns(next_board(board, turn))) for turn in all_turns(board)) == 4_307_152


@pytest.mark.parametrize(
    ("game", "typed", "actions"),
    [
        (Amazons(), "d1-d7/g7", [93, 33, 36]),
        (Amazons(), "d1 d10 (j4)", [93, 3, 69]),
        (PgxGame("go_9x9"), "j9", [8]),
        (PgxGame("go_19x19"), "pass", [361]),
        (PgxGame("connect_four"), "7", [6]),
    ],
)
def test_moves_as_people_type_them(game, typed, actions):
    notation = notation_of(game)
    assert notation.parse_moves(typed) == actions
    assert notation.parse_moves(notation.format_turn(actions)) == actions
    with pytest.raises(UserError):
        Position(game=game).play_turn("i9")


def test_a_move_without_its_arrow_is_no_turn():
    with pytest.raises(UserError, match="a turn is the amazon, where it goes, and its arrow"):
        Position(game=Amazons()).play_turn("d1-d7")
