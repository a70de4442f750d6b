import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from azjax import PgxGame, UserError
from azjax.core.game import input_planes
from tests.games.go import plain_go, plain_planes
from tests.games.go.plain_go import PASS, POINTS
from tests.games.go.test_game import GAME, points, step

planes = jax.jit(functools.partial(GAME.planes, name="alphago"))
patterns = jax.jit(functools.partial(GAME.planes, name="patterns"))
LADDER_CAPTURE, LADDER_ESCAPE = 44, 45


@functools.cache
def random_game():
    """Each position, as a state, the boards so far and the mover's colour."""
    rng, positions = np.random.default_rng(1), [(GAME.init(), [{}], 1)]
    while not GAME.is_terminal(positions[-1][0]):
        state, boards, colour = positions[-1]
        choices = sorted(plain_planes.sensible_points(boards, colour))
        point = choices[rng.integers(len(choices))] if choices else None
        board = plain_go.play(boards[-1], point, colour) if point else boards[-1]
        action = POINTS.index(point) if point else PASS
        positions.append((step(state, action), [*boards, board], -colour))
    return positions[:-1]


def lit(plane):
    return np.flatnonzero(plane).tolist()


@pytest.mark.slow
def test_the_planes_of_a_random_game_are_the_plain_ones():
    ever_lit = np.zeros(49, bool)
    for state, boards, colour in random_game():
        expected = plain_planes.planes(boards, colour)
        np.testing.assert_array_equal(planes(state), expected)
        ever_lit |= expected.any(axis=(0, 1))
    assert ever_lit[[0, 11, 19, 22, 27, 30, 35, 43, LADDER_CAPTURE, LADDER_ESCAPE, 46]].all()


@pytest.mark.slow
def test_the_rich_planes_lack_only_the_ladders():
    state, *_ = random_game()[60]
    expected = np.array(planes(state))
    assert expected[..., LADDER_CAPTURE].any()
    expected[..., [LADDER_CAPTURE, LADDER_ESCAPE]] = 0
    np.testing.assert_array_equal(jax.jit(lambda s: GAME.planes(s, "rich"))(state), expected)


@pytest.mark.slow
def test_the_planes_turn_with_the_board():
    state, *_ = random_game()[60]
    turned, sources = GAME.transform(state, np.arange(82), 3)
    expected = planes(state).reshape(PASS, -1)[sources[:PASS]]
    np.testing.assert_array_equal(planes(turned).reshape(PASS, -1), expected)


@pytest.mark.slow
@pytest.mark.parametrize(("breaker", "works"), [("", True), ("g7", False), ("h2", True)])
def test_a_ladder_across_the_board_fails_on_a_stone_in_its_path(breaker, works):
    state = GAME.with_stones(points("b3 c2 d2"), points(f"c3 {breaker}"), 0)
    (atari,), (escape,) = points("c4"), points("d3")
    assert (atari in lit(planes(state)[..., LADDER_CAPTURE])) == works
    assert lit(planes(step(state, atari))[..., LADDER_ESCAPE]) == ([] if works else [escape])


@pytest.mark.slow
def test_a_pattern_has_one_number_and_a_number_one_pattern():
    steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    pairs = [set(), set(), set()]
    for state, boards, colour in random_game()[1:]:
        numbers, board = np.asarray(patterns(state)), boards[-1]
        last = board.keys() - boards[-2].keys()
        assert numbers.min() >= 0 and numbers.max() < GAME.num_patterns
        for point in plain_planes.sensible_points(boards, colour):
            near = [(point[0] + down, point[1] + right) for down, right in steps]
            square = tuple(board.get(at, 0) * colour if at in POINTS else "edge" for at in near)
            free = [at in board and min(len(plain_go.liberties(board, at)), 3) for at in near[1::2]]
            responds = any(abs(r - point[0]) + abs(c - point[1]) <= 2 for r, c in last)
            seen = square, responds and square, (responds, square[1::2], *free)
            for kind in range(3):
                pairs[kind].add((numbers[point][kind], seen[kind]))
    for kind in pairs:
        numbers, shapes = map(set, zip(*kind, strict=True))
        assert len(kind) == len(numbers) == len(shapes) > 100


@pytest.mark.slow
def test_saving_stones_and_nakade_are_patterns():
    state = GAME.with_stones(points("e5 d6"), points("d5 e4 f5 d7 a2 b2 c2 d1"), 0)
    events = np.asarray(patterns(state))[..., 3].ravel()
    quiet, saves, nakade, end_of_three = events[points("j9 e6 b1 a1")]
    assert quiet == end_of_three and len({quiet, saves, nakade}) == 3


@pytest.mark.slow
def test_a_rollout_may_play_just_the_sensible_moves_and_ends_as_pgx_does():
    positions = random_game()
    allowed_sets = [plain_planes.sensible_points(*position[1:]) for position in positions]
    offered, actions = np.zeros((len(positions), 82), bool), []
    for ply, (_, boards, _) in enumerate(positions):
        offered[ply, [POINTS.index(at) for at in allowed_sets[ply]] or PASS] = True
        later = positions[min(ply + 1, len(positions) - 1)][1][-1]
        actions += [POINTS.index(at) for at in later.keys() - boards[-1].keys()] or [PASS]
    seen = []

    def choose(first, numbers, allowed, ply):
        jax.debug.callback(lambda allowed: seen.append(np.asarray(allowed)), allowed)
        return jnp.asarray(actions)[first + ply]

    roll_out = jax.jit(lambda s, first: GAME.roll_out(s, functools.partial(choose, first)))
    expected = GAME.returns(step(positions[-1][0], PASS)).tolist()
    for first in (0, 61):
        seen.clear()
        assert roll_out(positions[first][0], first).tolist() == expected != [0, 0]
        np.testing.assert_array_equal(seen, offered[first:])

    # White leads an empty board by the komi, and so answers a pass with a pass.
    seen.clear()
    assert roll_out(step(GAME.init(), PASS), 0).tolist() == [-1, 1] and not seen

    lead = float(GAME.score(positions[-1][0])) + 7.5
    for more, black_wins in ((-0.5, 1), (0, 0), (0.5, -1)):
        start = GAME.with_komi(positions[61][0], lead + more)
        assert roll_out(start, 61).tolist() == [black_wins, -black_wins]


def test_rich_planes_are_the_plain_ones_in_a_game_that_has_no_others():
    game = PgxGame("tic_tac_toe")
    state = game.init()
    np.testing.assert_array_equal(input_planes(game, ["rich"], state), game.observe(state))
    with pytest.raises(UserError, match="plain, rich, alphago or patterns"):
        GAME.planes(GAME.init(), "threats")
