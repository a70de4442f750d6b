import collections
import json
import random
import shutil

import jax
import numpy as np
import pytest

import azjax
from azjax.recipes.amazons import pipeline
from azjax.recipes.amazons.boards import all_turns, movers_board, next_board
from azjax.recipes.amazons.genetic import boltzmann_fitness, evolve
from azjax.recipes.amazons.measures import measure
from azjax.recipes.amazons.settings import TeacherSettings
from azjax.recipes.amazons.teachers import Teacher, true_ratings
from azjax.recipes.amazons.tree import Node, backed_up, grow, random_tree, run_together
from tests.helpers import azjax_command, contents_of

STEPS = [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]


def moves_from(board, square, reach):
    for down, right in STEPS:
        for k in range(1, reach + 1):
            row, column = square[0] + k * down, square[1] + k * right
            if not (0 <= row < len(board) and 0 <= column < len(board)) or board[row, column]:
                break
            yield row, column


def distances(board, side, reach):
    found = {tuple(square): 0 for square in np.argwhere(board == side)}
    queue = collections.deque(found)
    while queue:
        for target in moves_from(board, square := queue.popleft(), reach):
            if target not in found:
                found[target] = found[square] + 1
                queue.append(target)
    return np.array([found.get(tuple(square), 999) for square in np.argwhere(board == 0)], float)


def plain_measures(board):
    (q, q_other), (k, k_other) = ([distances(board, s, reach) for s in (1, -1)] for reach in (9, 1))
    moves = [
        sum(len(list(moves_from(board, a, 9))) for a in np.argwhere(board == s)) for s in (1, -1)
    ]
    return [
        *(
            np.sign(b - a).sum() - 0.2 * ((a == b) & (a < 999)).sum()
            for a, b in ((q, q_other), (k, k_other))
        ),
        2 * (2**-q - 2**-q_other).sum(),
        ((k_other - k) / 6).clip(-1, 1).sum(),
        moves[0] - moves[1],
    ]


@pytest.mark.parametrize("size", [6, 10])
def test_the_measures_agree_with_a_breadth_first_search(size):
    boards = random_boards(size)
    np.testing.assert_allclose(measure(boards), list(map(plain_measures, boards)), atol=1e-3)


@pytest.mark.parametrize("size", [6, 10])
def test_the_territory_planes_agree_with_a_breadth_first_search(size):
    game = azjax.Amazons(size)
    planes_of = jax.jit(lambda state: game.planes(state, "territory"))
    for index, board in enumerate(random_boards(size)):
        state = game.init()._replace(board=board, player=np.int8(index % 2))
        sides = (-1, 1) if index % 2 else (1, -1)
        q, k = (np.array([distances(board, side, reach) for side in sides]) for reach in (9, 1))
        wanted = np.concatenate([q == 1, q <= 2, q < q[::-1], k <= 2, k < k[::-1], q < 999])
        planes = np.asarray(planes_of(state))
        np.testing.assert_array_equal(planes[board == 0][:, :12], wanted.T)
        assert not planes[board != 0][:, :12].any()
        np.testing.assert_array_equal(planes[..., 12].ravel(), game.legal_actions(state))


def random_boards(size):
    rng = np.random.default_rng(0)
    boards = 2 * (rng.random((60, size * size)) < rng.uniform(0, 0.7, (60, 1))).astype(np.int8)
    for board in boards:
        board[rng.permutation(size * size)[:8]] = [1, -1] * 4
    return boards.reshape(-1, size, size)


def tree_of(*parents_and_values):
    tree = []
    for index, (parent, value) in enumerate(parents_and_values):
        tree.append(
            Node(
                None,
                (0, index, 0),
                parent,
                1 + (tree[parent].depth if parent >= 0 else 0),
                value,
                None,
            )
        )
        if parent >= 0:
            tree[parent].children.append(index)
    return tree


def test_backups():
    tree = tree_of((-1, 0.6), (0, 0.5), (1, 0.7), (1, 0.3), (-1, 0.9))
    own, normalised = [node.value for node in tree], [(0.6 + 2**-0.5) / 3, 0.5, 0.7, 0.3, 0.3]
    assert backed_up(tree, own, "depth") == pytest.approx(normalised)
    assert backed_up(tree, own, "negamax") == pytest.approx([0.7, 0.3, 0.7, 0.3, 0.9])


def test_the_genetic_algorithm_prefers_fit_leaves():
    tree, rng = tree_of((-1, 0.8), (-1, 0.2), (0, 0.9), (0, 0.1), (1, 0.5)), random.Random(0)
    picks = collections.Counter(evolve(tree, [n.value for n in tree], rng) for _ in range(300))
    assert set(picks) <= {2, 3, 4} and picks[2] > 200


def test_the_genetic_algorithm_tells_close_values_apart():
    tree, rng = tree_of((-1, 0.50), (-1, 0.52), (-1, 0.49), (1, 0.48)), random.Random(0)
    fitness = boltzmann_fitness(tree, [node.value for node in tree], 0.005)
    assert fitness == pytest.approx([np.exp(-4), 1, np.exp(-6), 1])
    assert sum(evolve(tree, fitness, rng) == 3 for _ in range(100)) > 95


def grown_tree(board, nodes, rng, score=None):
    def scorer(options):
        count = len(options[0].turns)
        return rng.random((count, 6)) if score is None else np.full((count, 6), score)

    return run_together([grow(board, nodes, rng, 0.1, 0.02)], scorer)[0]


@pytest.mark.parametrize("score", [0.1, 0.9])
def test_a_tree_has_as_many_first_turns_whoever_leads(score):
    board, rng = movers_board(azjax.Amazons(6).init()), np.random.default_rng(0)
    assert sum(node.depth == 1 for node in grown_tree(board, 25, rng, score)) == 10


def test_a_turn_that_leaves_no_reply_is_a_win():
    board = np.full(36, 2, np.int8)
    board[[0, 1, 2, 3]] = 1, 0, 0, -1
    tree = grown_tree(board, 8, np.random.default_rng(0), 0.5)
    shuts_in = [node for node in tree if node.depth == 1 and 2 in node.turn[1:]]
    assert shuts_in and all(node.value == 1 and not node.children for node in shuts_in)


@pytest.mark.parametrize("make", [grown_tree, random_tree])
def test_a_tree_holds_legal_turns_in_sequence(make):
    board = movers_board(azjax.Amazons(6).init())
    tree = make(board, 80, np.random.default_rng(0))
    assert len(tree) == 80 and max(node.depth for node in tree) > 2
    for node in tree:
        above = tree[node.parent]
        expected = board if node.depth == 1 else next_board(above.board, above.turn)
        assert (node.board == expected).all() and node.turn in all_turns(node.board)


def test_the_heuristics_noise_is_as_asked():
    board = movers_board(azjax.Amazons(6).init())
    questions = [(board, turn) for turn in all_turns(board)]
    errors = Teacher(TeacherSettings(noise=0.05, random_share=0.0), None).rate(
        questions
    ) - true_ratings(questions)
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.05), abs=0.005)


@pytest.mark.slow
def test_a_student_is_taught_tested_and_plays_matches(tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "MATCHES", [(opponent, 3) for opponent in dict(pipeline.MATCHES)])
    options = "--size", 6, "--labels", 2000, "--set", "steps=300"
    first = azjax_command("amazons", "--run", tmp_path, *options, "--games", 2)
    assert first.returncode == 0, first.stderr
    assert len(json.loads((tmp_path / "results.json").read_text())) == 6
    before = contents_of(tmp_path)
    again = azjax_command("amazons", "--run", tmp_path, "--games", 2)
    assert again.stdout == first.stdout.replace("Labelling...\nTraining...\n", "")
    assert (
        "different choice of teacher"
        in azjax_command("amazons", "--run", tmp_path, "--noise", 1).stderr
    )
    assert contents_of(tmp_path) == before
    for options in ("nodes=10", "nodes=10,variant=uct-ae,backup=depth,autoencoders=false"):
        assert azjax.match(f"{tmp_path},{options}", "random", games=20).summary()["wins"] >= 17


@pytest.mark.slow
def test_alphazero_learns_amazons_and_a_person_plays_it(tmp_path):
    small = {"game.size": 6, "network.blocks": 1, "network.channels": 8, "search.simulations": 2}
    small |= {"selfplay.moves": 80, "replay.min_positions": 100, "play.simulations": 2}
    azjax.train("amazons", tmp_path, overrides=small, iterations=1)
    typed = "b1-b4\na1-a3/a4\nb1-c3/c4\nb1-b4/d4\nundo\nundo\nresign\n"
    played = azjax_command("play", tmp_path, "--seed", 0, stdin=typed).stdout
    for words in ("You are White (O)", "and its arrow", "no amazon on a1", "no free line to c3"):
        assert words in played
    assert played.count("no move of yours") == played.count("The engine plays") == 1
    assert "[#]" in played and played.endswith("The engine wins as Black.\n")


@pytest.mark.slow
def test_a_new_student_is_not_given_the_last_ones_results(stores):
    run = stores / "amazons"
    (run / "results.json").write_text('{"random at 50 nodes": {"games": 2}}')
    shutil.rmtree(run / "model")
    assert azjax_command("amazons", "--run", run, "--set", "steps=2", "--games", 0).returncode == 0
    assert list(run.rglob("results.json")) == [run / "set-aside" / "1" / "results.json"]
