"""The sparse network, against a dense computation that lists every window of the board."""

import collections
import functools
import itertools

import jax
import numpy as np
import pytest

from azjax import Gomoku, UserError
from azjax.config.settings import NetworkConfig
from azjax.core.game import square_symmetries
from azjax.nets.growing import grown
from azjax.nets.network import Network
from azjax.search.evaluators import MASKED, NetworkEvaluator, with_knowledge
from tests import oracles

WORTH = {0: 1, 1: 24, 2: 40, 3: 160, -1: 16, -2: 40, -3: 160}
LINK_OF = {0: 0, 1: 1, 2: 2, 3: 2, -1: 3, -2: 4, -3: 4}


def sparse(game, **settings):
    usual = {"architecture": "sparse", "blocks": 2, "channels": 8, "points": 20}
    return Network(game, NetworkConfig(**usual | settings))


def random_weights(network, seed=0):
    rng = np.random.default_rng(seed)
    return jax.tree.map(lambda leaf: rng.normal(0, 0.2, leaf.shape).astype("f"), network.shapes)


@functools.partial(jax.jit, static_argnums=0)
def predict(network, weights, states):
    inputs = network.inputs(states)
    return inputs, network.apply(weights, inputs)


def live_windows(game, board, player):
    """Each one's points, and the mover's stones in it less the opponent's."""
    size, length, mover = game.size, game.in_a_row, 1 - 2 * player
    for start, (down, right) in itertools.product(np.ndindex(size, size), oracles.DIRECTIONS):
        around = [(start[0] + k * down, start[1] + k * right) for k in range(-1, length + 1)]
        before, *inside, after = [
            board[p] if 0 <= min(p) <= max(p) < size else None for p in around
        ]

        def can_fill(stone, inside=inside, ends=(before, after)):
            exact = game.rule == "standard" or (game.rule == "renju" and stone == 1)
            return -stone not in inside and not (exact and stone in ends)

        if None not in inside:
            owners = {int(stone) for stone in inside} - {0} or {1, -1}
            if all(map(can_fill, owners)):
                yield [row * size + column for row, column in around[1:-1]], mover * sum(inside)


def dense_inputs(game, count, board, player):
    """`[P]` kept, `[P, 8]` counts and `[5, P, P]` links, over the whole board."""
    size, empty = game.size, board.reshape(-1) == 0
    worth, counts = np.zeros(size**2), np.zeros((size**2, 8))
    links = np.zeros((5, size**2, size**2))
    for points, stones in live_windows(game, board, player):
        kind = int(np.clip(stones, -3, 3))
        worth[points] += WORTH[kind] + 20_000 * (abs(stones) == game.in_a_row - 1)
        counts[points, list(WORTH).index(kind)] += [0.09, 0.18, 0.45, 0.75][abs(kind)]
        for pair in itertools.permutations(points, 2):
            links[LINK_OF[kind], *pair] += [0.06, 0.12, 0.3, 0.3][abs(kind)]
    counts[:, 7] = 1
    centre = (size - 1) / 2
    rank = [(worth[p], -np.sum((np.array(divmod(p, size)) - centre) ** 2)) for p in range(size**2)]
    as_good = [sum(rank[q] >= rank[p] for q in np.flatnonzero(empty)) for p in range(size**2)]
    return empty & (np.array(as_good) <= count), counts, links


def dense_marks(game, board, player):
    """`[P, 24]`: the threat planes, and under renju who has fouls and where."""
    unrestricted = game.arrange(board, np.int8(player))
    fouls = unrestricted.fouls
    if fouls is not None:  # A threat is marked even where it is a foul.
        unrestricted = unrestricted._replace(fouls=fouls & False)
    marks = np.zeros((game.size**2, 24))
    marks[:, :20] = np.reshape(_THREAT_PLANES(game, unrestricted), (-1, 24))[:, 4:]
    if fouls is not None:
        marks[:, 20 + 2 * player], marks[:, 21 + 2 * player] = 1, np.reshape(fouls, -1)
    return marks


_THREAT_PLANES = jax.jit(lambda game, state: game.planes(state, "threats"), static_argnums=0)


def dense_network(params, rows, kept, features, links):
    def layer(weights, x):
        return x @ weights["kernel"] + weights.get("bias", 0)

    def pooled(x):
        return np.concatenate([x.sum(axis=0) / rows, x.max(axis=0)])

    def relu(x):
        return np.maximum(x, 0)

    x = relu(sum(map(layer, params["stems"].values(), features))) * kept[:, None]
    for block in params["blocks"].values():
        y = x + layer(block["hear"], np.hstack(list(links @ layer(block["say"], x))))
        if "overview" in block:
            y += layer(block["overview"], pooled(x))
        x = relu(x + layer(block["out"], relu(y))) * kept[:, None]
    heads = params["heads"]
    hidden = relu(layer(heads["hidden"], pooled(x)))
    logits = np.where(kept, layer(heads["policy"], x)[:, 0], layer(heads["others"], hidden) - 3)
    return logits, np.tanh(layer(heads["value"], hidden)[0])


def awkward_boards(game):
    """Empty, a lone stone in a corner, fewer empty points than are kept, and ordinary ones."""
    size = game.size
    empty, corner = np.zeros((2, size, size), np.int8)
    corner[0, 0] = 1
    row, column = np.indices((size, size))
    nearly_full = np.int8(1 - 2 * ((row + column // 2) % 2)) * (row * size + column > 6)
    ordinary = oracles.random_boards(game, 5, black=0.17, white=0.15)
    return np.stack([empty, corner, nearly_full, *ordinary]).astype(np.int8)


@pytest.mark.parametrize(
    "game",
    [
        Gomoku(9),
        Gomoku(8, "standard"),
        Gomoku(4, in_a_row=3),
        pytest.param(Gomoku(9, "renju"), marks=pytest.mark.slow),
        pytest.param(Gomoku(26, in_a_row=9), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_it_computes_what_a_dense_network_would(game):
    network, boards = sparse(game), awkward_boards(game)[: 4 if game.size > 20 else None]
    weights, players = random_weights(network), np.arange(len(boards)) % 2
    inputs, (logits, values, _) = predict(
        network, weights, oracles.states_of(game, boards, players)
    )
    for index, (board, player) in enumerate(zip(boards, players, strict=True)):
        kept, counts, links = dense_inputs(game, 20, board, player)
        assert set(inputs.points[index][inputs.kept[index]].tolist()) == set(np.flatnonzero(kept))
        features, rows = (counts, dense_marks(game, board, player)), min(20, game.size**2)
        wanted = dense_network(weights.params, rows, kept, features, links)
        np.testing.assert_allclose(logits[index], wanted[0], rtol=1e-3, atol=1e-3)
        assert values[index] == pytest.approx(wanted[1], abs=1e-3)
    assert inputs.kept.any(axis=1).all() and np.ptp(values) > 0.01


def test_a_turned_board_gives_the_turned_policy_and_the_same_value():
    game = Gomoku(9)
    network, sources = sparse(game), square_symmetries(9)
    for board in awkward_boards(game):
        turned = board.reshape(-1)[sources].reshape(8, 9, 9)
        states = oracles.states_of(game, turned, np.zeros(8, int))
        _, (logits, values, _) = predict(network, random_weights(network), states)
        np.testing.assert_allclose(logits, logits[0][sources], rtol=1e-4, atol=1e-4)
        np.testing.assert_allclose(values, values[0], atol=1e-5)


def test_on_crowded_boards_fives_and_blocks_are_kept_and_every_move_has_a_prior():
    game = Gomoku(9)
    network, found = sparse(game), collections.Counter()
    boards = oracles.random_boards(game, 8, black=0.35, white=0.3)
    inputs, (logits, _, _) = predict(
        network, random_weights(network), oracles.states_of(game, boards, np.zeros(8, int))
    )
    for board, points, kept, row in zip(boards, inputs.points, inputs.kept, logits, strict=True):
        for stone in (1, -1):
            urgent = {9 * r + c for r, c in oracles.winning_points(game, board, stone)}
            assert urgent <= set(points[kept].tolist())
            found[stone] += len(urgent)
        assert (jax.nn.softmax(row) > 0).all()
    assert min(found.values()) >= 3 and (boards == 0).sum(axis=(1, 2)).max() > 20


def test_a_five_a_block_and_a_solvers_move_survive_even_when_they_are_cut():
    game = Gomoku(9)
    network = sparse(game, points=1)
    boards = [
        oracles.board_with("a1 b1 c1 d1 a9 b9 c9 d9", "c5", 9),
        oracles.board_with("b5", "a1 b1 c1 d1 i9 i8 i7 i6", 9),
        oracles.board_with("b2 c2 d2 e3 e4 f6 g7", "a2 e1 c8 d8 f8 g5 g4", 9),
    ]
    states = oracles.states_of(game, boards, 0)
    evaluator = with_knowledge(game, NetworkEvaluator(network), tactics=True, solver=32)
    logits = jax.jit(evaluator)(random_weights(network), None, states).logits
    moves = [
        {game.format_move(action) for action in np.flatnonzero(row > MASKED)} for row in logits
    ]
    assert moves == [{"e1", "e9"}, {"e1", "i5"}, {"e2"}]
    inputs = jax.jit(network.inputs)(states)
    seen = [set(map(game.format_move, p[k])) for p, k in zip(*inputs[:2], strict=True)]
    assert all(wanted - kept for wanted, kept in zip(moves, seen, strict=True))


def test_a_grown_network_computes_the_same_and_its_new_parts_learn():
    game = Gomoku(9)
    small, large = sparse(game), sparse(game, blocks=4, channels=18)
    states = oracles.states_of(game, awkward_boards(game), np.zeros(8, int))
    before = random_weights(small)
    after = grown(before, random_weights(large, seed=1))
    inputs, wanted = predict(small, before, states)

    def total(weights):
        prediction = large.apply(weights, inputs)
        return prediction.logits.sum(), prediction

    slope, got = jax.jit(jax.grad(total, has_aux=True))(after)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), got, wanted)
    assert slope.params["blocks"][3]["out"]["kernel"].any()
    assert slope.params["heads"]["policy"]["kernel"][8:].any()


@pytest.mark.parametrize(
    ("rule", "inputs", "heads"),
    [
        ("freestyle", ("plain", "fouls", "ages"), "dense"),
        ("standard", ("threats",), "pooled"),
        pytest.param("renju", ("threats",), "pooled", marks=pytest.mark.slow),
    ],
)
def test_planes_give_what_states_do_whoever_moves(rule, inputs, heads):
    game = Gomoku(7, rule)
    network = sparse(game, inputs=inputs, heads=heads)
    # Each side moves on each board, as after a pass or a set-up. c5 would be Black's double three.
    boards = [oracles.board_with("c3 c4 d5 e5", white, 7) for white in ("a1 g1 a7 g7", "a1")]
    states = oracles.states_of(game, boards * 2, np.array([0, 0, 1, 1]))
    # A recent move's point is empty once its stone is lifted, and only empty points are kept.
    states = states._replace(recent=np.tile(np.int16([24, 23, *[-1] * 6]), (4, 1)))
    weights = random_weights(network)
    _, wanted = predict(network, weights, states)
    got = jax.jit(lambda: network.apply(weights, network.planes(states)))()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), got, wanted)
    assert wanted.logits.shape == (4, 49) and wanted.logits.std() > 0.01


def test_a_gradient_by_the_planes_is_refused_and_so_are_planes_of_another_shape():
    network = sparse(Gomoku(7))
    planes = jax.ShapeDtypeStruct((1, *network.input_shape), np.float32)

    def value(weights, planes):
        return network.apply(weights, planes).value.sum()

    jax.eval_shape(jax.grad(jax.jit(value)), network.shapes, planes)
    with pytest.raises(UserError, match="no gradient by its planes"):
        jax.eval_shape(jax.grad(jax.jit(value), argnums=1), network.shapes, planes)
    with pytest.raises(UserError, match=r"shape \(7, 7, 24\), not \(7, 7, 4\)"):
        value(random_weights(network), np.zeros((1, 7, 7, 4)))


def test_weights_that_never_saw_renju_play_it_as_freestyle_where_the_rules_agree():
    freestyle, renju = sparse(Gomoku(9)), sparse(Gomoku(9, "renju"))
    weights = jax.jit(freestyle.init)(jax.random.key(0))
    inputs = jax.jit(freestyle.inputs)(oracles.states_of(Gomoku(9), awkward_boards(Gomoku(9)), 0))
    counts, marks = inputs.features
    told_of_fouls = inputs._replace(features=[counts, marks.at[..., 20:].set(1)])
    wanted, got = (
        jax.jit(freestyle.apply)(weights, inputs),
        jax.jit(renju.apply)(weights, told_of_fouls),
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), got, wanted)
