"""Which positions of game records are learnt from, and which are held out."""

import numpy as np
import pytest

import azjax
from azjax.core.batching import concatenate, take
from azjax.learn.target_set import TargetSet
from azjax.runs.datasets.chunks import find_chunks, split_by_opening

# No two can be turned into each other, nor become the same position: each has its own first stone.
OPENINGS = [(first, 100, 101, 130) for first in range(8)]


def record(moves):
    return azjax.Record(azjax.GameConfig(), tuple(moves), "black")


def tournament(openings, games_each=6):
    """Every other game has the board transposed, and Black's first two stones exchanged."""
    games = []
    for number, (a, b, c, *rest) in enumerate(openings):
        for game in range(games_each):
            moves = [a, b, c, *rest, 200 + game, 180 + number]
            if game % 2:
                moves = [move % 15 * 15 + move // 15 for move in (c, b, a, *moves[3:])]
            games.append(record(moves))
    return games


def test_no_held_out_position_of_a_tournament_is_learnt_from(tmp_path):
    azjax.write_records(tournament(OPENINGS), tmp_path / "games.sgf")
    config = azjax.load_config("tiny", {"game.size": 15, "game.in_a_row": 5})
    config = azjax.load_config(config, {"data.path": str(tmp_path / "games.sgf")})
    chunks = find_chunks(config, TargetSet(azjax.Gomoku(), 1.0, ()), print)
    batch, places = concatenate([chunk.load() for chunk in chunks])
    held, learnt = (take(batch, (places < 0.05) == side).states.board for side in (True, False))
    seen = {board.tobytes() for board in [*learnt, *learnt.swapaxes(1, 2)]}
    # One opening's six games, each from its fourth position; and all of the others'.
    assert (len(held), len(learnt)) == (6 * 3, 7 * 6 * 6)
    assert not seen & {board.tobytes() for board in held}


@pytest.mark.parametrize(("share", "held"), [(0.01, 6), (0.25, 12), (0.5, 24), (0.99, 42)])
def test_whole_openings_come_near_the_share_and_leave_neither_side_empty(share, held):
    is_held = np.less(split_by_opening(tournament(OPENINGS), share).places, share).reshape(8, 6)
    assert is_held.sum() == held and (is_held == is_held[:, :1]).all()


def test_an_opening_of_most_of_the_games_is_learnt_from():
    for common in OPENINGS:
        games = tournament(OPENINGS, 1) + tournament([common], 92)
        assert np.less(split_by_opening(games, 0.05).places, 0.05).sum() in (4, 5)


def test_games_that_all_begin_alike_are_split_where_they_part():
    games = [record([0, 100, 101, 130, 131, last, 50]) for last in (60, 60, 61, 61)]
    places, first_held_out = split_by_opening(games, 0.05)
    assert sorted([places[:2], places[2:]]) == [[0, 0], [1, 1]] and first_held_out == 6
    assert split_by_opening(games[:2], 0.05).places == [1, 1]
