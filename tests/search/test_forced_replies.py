"""Searches that spend nothing on forced replies, or on results that they already know."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from azjax import Gomoku, Gumbel, Puct
from azjax.core.batching import take
from azjax.core.stepping import play_forced_replies
from azjax.learn.selfplay import SelfPlay
from azjax.search.evaluators import MASKED, with_knowledge
from azjax.search.tree import best_line
from tests import oracles
from tests.search.evaluators import Arbitrary, Blank, positions

KEY, GAME = jax.random.key(0), Gomoku(7, in_a_row=4)
KNOWING = with_knowledge(GAME, Arbitrary(GAME), tactics=True, solver=0)


def only_block(game, board, stone):
    """The point on which the mover must block, if there is just one and nothing better."""
    threats = oracles.winning_points(game, board, -stone)
    if len(threats) != 1 or oracles.winning_points(game, board, stone):
        return None
    has_time = game.max_steps - np.count_nonzero(board) >= 2
    return (
        threats[0] if has_time and threats[0] in oracles.legal_points(game, board, stone) else None
    )


def is_forced(state):
    return only_block(GAME, state.board, 1 - 2 * int(state.player)) is not None


@pytest.mark.parametrize(
    "game",
    [
        Gomoku(8, "standard"),
        Gomoku(6, in_a_row=4, max_moves=19),
        pytest.param(Gomoku(8, "renju"), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_forced_replies_are_those_of_a_plain_search(game):
    share = 0.2 if game.in_a_row == 4 else 0.26
    boards = oracles.random_boards(game, 300, black=share, white=share)
    players = np.arange(len(boards)) % 2
    play = jax.jit(play_forced_replies, static_argnums=0)
    states = oracles.states_of(game, boards, players)
    ends, replies = jax.device_get(play(game, states, np.arange(len(boards)) > 9))
    assert (replies[:10] == -1).all() and (replies[:, 0] >= 0).sum() > 15
    assert (replies[:, 1] >= 0).any(), "a block should sometimes force another"
    for index in range(10, len(boards)):
        board, stone, wanted = boards[index], 1 - 2 * players[index], []
        while len(wanted) < 4 and (point := only_block(game, board, stone)):
            board, stone = oracles.placed(board, point, stone), -stone
            wanted.append(point[0] * game.size + point[1])
        assert replies[index].tolist() == wanted + [-1] * (4 - len(wanted))
        np.testing.assert_array_equal(ends.board[index], board)
        assert 1 - 2 * ends.player[index] == stone and not ends.over[index]


def test_a_tree_holds_no_forced_position_and_its_lines_are_whole_games():
    openings = "d4 c3 e4 c4", "d4 e4 e5 c3 d6", "b2 f6 c2 f5"
    search = Puct(GAME, KNOWING, 60, 8, proofs=True, forced_replies=True)
    tree = jax.device_get(jax.jit(search)(None, KEY, positions(GAME, *openings)).tree)
    assert (tree.embeddings.replies[tree.node_visits > 0, 0] >= 0).sum() > 10
    for game, node in zip(*np.nonzero(tree.parents >= 0), strict=True):
        parent, edge = tree.parents[game, node], tree.action_from_parent[game, node]
        before, after = (take(tree.embeddings, (game, index)) for index in (parent, node))
        state = before.state
        for action in (before.moves[edge], *after.replies[after.replies >= 0]):
            state = GAME.play(state, action)
        np.testing.assert_array_equal(state.board, after.state.board)
        assert state.over or after.replies[-1] >= 0 or not is_forced(after.state)
        same_mover = before.state.player == after.state.player
        assert tree.children_discounts[game, parent, edge] in (0, 1 if same_mover else -1)

    lines_of = jax.jit(best_line, static_argnums=2)
    for edge in range(8):
        lines = np.asarray(lines_of(tree, np.full(3, edge), 12))
        for game, line in enumerate(lines):
            child, state = tree.children_index[game, 0, edge], GAME.position(openings[game])
            if child >= 0:
                replies = [move for move in tree.embeddings.replies[game, child] if move >= 0]
                assert line[1 : 1 + len(replies)].tolist() == replies
                for action in line[: (line >= 0).sum()]:
                    state = GAME.play(state, action)


def test_a_win_is_as_far_off_with_forced_replies_as_without():
    game = Gomoku(9)
    states = oracles.states_of(game, [oracles.board_with("b2 c2 d2 e3 e4", "a2 a9", 9)] * 2, 0)
    search = Puct(game, with_knowledge(game, Blank(game), True, 0), 100, proofs=True, c=50.0)
    result = jax.jit(dataclasses.replace(search, forced_replies=True))(None, KEY, states)
    assert game.format_move(result.action[0]) == "e2" and result.proven[0]
    # Four moves come before the five: the four, its block, an open four, and a block of that.
    assert result.value[0] == pytest.approx(0.9999**4, abs=1e-6)


def test_skipping_changes_nothing_until_an_edge_is_settled():
    game = Gomoku(6, in_a_row=6)

    def few_moves(params, key, states):
        guess = Arbitrary(game)(params, key, states)
        allowed = jnp.arange(36) < jnp.array([36, 5, 3, 2])[:, None]
        allowed |= (states.moves > 0)[:, None]
        return guess._replace(logits=jnp.where(allowed, guess.logits, MASKED))

    states, stock = positions(game, "", "", "", ""), Gumbel(game, few_moves, 40, root_moves=8)
    ours = dataclasses.replace(stock, skip_settled=True)
    got, wanted = (jax.jit(search)(None, KEY, states).tree for search in (ours, stock))
    assert (wanted.children_visits[:, 0] > 0).sum(axis=1).tolist() == [8, 5, 3, 2]
    jax.tree.map(np.testing.assert_array_equal, got, wanted)


def test_a_settled_move_gets_no_second_simulation_while_another_is_open():
    boards = oracles.random_boards(GAME, 200, black=0.08, white=0.08)
    states = oracles.states_of(GAME, boards, 0)

    def repeats(skip_settled):
        search = Gumbel(GAME, KNOWING, 16, 16, root_moves=8, skip_settled=skip_settled)
        tree = jax.device_get(jax.jit(search)(None, KEY, states).tree)
        visits = tree.children_visits[:, 0]
        settled = (visits > 0) & (tree.children_discounts[:, 0] == 0)
        has_open_move = (~settled & ~tree.root_invalid_actions).any(axis=1)
        assert (visits.sum(axis=1) == 16).all() and not visits[tree.root_invalid_actions].any()
        return ((visits - 1) * settled)[has_open_move].sum()

    assert repeats(skip_settled=False) > 20 and repeats(skip_settled=True) == 0


def test_self_play_searches_forced_positions_only_in_games_that_are_played_out():
    search = Gumbel(GAME, KNOWING, 4, 8, root_moves=4, forced_replies=True)
    player = SelfPlay(search, opening_moves=(1, 3), balance_openings=True, play_out=0.5)
    games, move = jax.jit(player.init, static_argnums=2)(None, KEY, 6), jax.jit(player)
    forced = {True: 0, False: 0}
    for number in range(40):
        games = jax.device_get(move(None, jax.random.key(number), games)[0])
        for slot, history in enumerate(games.history):
            state = take(games.states, slot)
            replayed = GAME.position(history[history >= 0].tolist())
            np.testing.assert_array_equal(replayed.board, state.board)
            forced[bool(games.plays_out[slot])] += is_forced(state)
    assert forced[True] > 5 and forced[False] == 0


@pytest.mark.slow
def test_a_proof_through_forced_replies_is_shown_to_the_end_and_counts_every_move(model):
    moves = "c13 g13 c12 e12 d11 c11 e10 f9 b13 a14 d13 e13 b10 d12"
    analysis = model.with_search(forced_replies=True).analyze(moves, sims=400)
    assert (
        analysis.proven and analysis.position.play(" ".join(analysis.best.line)).result == "black"
    )

    # With no solver, the tree alone has to find this win of seven moves, by two fours.
    game = Gomoku(9)
    states = oracles.states_of(
        game, [oracles.board_with("b2 c2 d2 e3 e4 f6 g7", "a2 e1", 9)] * 2, 0
    )

    def fours_first(params, key, states):
        fours = jax.vmap(game.planes, (0, None))(states, "threats")[..., 8].reshape(2, -1)
        return Blank(game)(params, key, states)._replace(logits=20 * fours)

    evaluator = with_knowledge(game, fours_first, tactics=True, solver=0)
    result = jax.jit(Puct(game, evaluator, 40, proofs=True, forced_replies=True))(None, KEY, states)
    assert result.proven[0] and result.value[0] == pytest.approx(0.9999**6, abs=1e-6)
