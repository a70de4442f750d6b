import numpy as np

from tests.learn.playing import GAME, MOVES, SLOTS


def test_games_run_on_and_restart_at_once(played):
    finished = []
    for index, (samples, games) in enumerate(played):
        for slot in range(SLOTS):
            history = games.history[slot]
            state = GAME.position(history[history >= 0].tolist())
            np.testing.assert_array_equal(state.board, games.states.board[slot])
            assert not state.over
            so_far = samples.moves[slot][: samples.ply[slot]].tolist()
            np.testing.assert_array_equal(GAME.position(so_far).board, samples.states.board[slot])
            if index + 1 < MOVES:
                np.testing.assert_array_equal(played[index + 1][0].states.board[slot], state.board)
            if samples.ended[slot]:
                moves = games.last_finished[slot]
                end = GAME.position(moves[moves >= 0].tolist())
                assert end.over and 1 <= state.moves <= 3
                assert GAME.returns(end).tolist() == samples.returns[slot].tolist()
                finished.append(end)
    totals = [int(count.sum()) for count in played[-1][1].tally]
    outcomes = [int(end.outcome) for end in finished]
    assert totals == [
        len(finished),
        sum(e.moves for e in finished),
        outcomes.count(1),
        outcomes.count(0),
    ]
    assert len({end.board.tobytes() for end in finished}) > 0.8 * len(finished)
