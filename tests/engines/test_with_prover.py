import numpy as np
import pytest

from azjax import Analysis, Budget, Engine, Option, Position, Review, Task, Thought
from azjax.analysis.analysing import directed_turn
from azjax.engines.with_prover import WithProver

# Black's g8 or k8 makes an open four, and the game ends two plies later.
OPEN_THREE = Position("h8 a1 i8 a15 j8 o1")
A2, *OPEN_FOURS = OPEN_THREE.notation.parse_moves("a2 g8 k8")


class Says(Engine):
    def __init__(self, **findings):
        self.thought = Thought(A2, options=[Option([A2], visits=50)], simulations=50, **findings)

    def think(self, task):
        return [self.thought for _ in task.turns]


def thought_of(engine, wanted, position=OPEN_THREE):
    task = Task([position.turn()], Budget(50), wanted=wanted, rng=np.random.default_rng(0))
    return WithProver(position.game, engine).think(task)[0]


@pytest.mark.parametrize("wanted", ["reasons", "analysis"])
def test_a_long_win_gives_way_to_a_short_one(wanted):
    thought = thought_of(Says(value=1.0, proven=True, plies=11), wanted)
    assert (thought.action in OPEN_FOURS, thought.plies) == (True, 3)
    assert OPEN_THREE.play(thought.options[0].line).result == "black"
    assert "a proven win in 3 plies" in Analysis.of(OPEN_THREE, thought).summary()


def test_a_proof_is_not_followed_to_a_move_that_is_left_out():
    task = Task([directed_turn(OPEN_THREE, exclude=OPEN_FOURS)], Budget(50), wanted="analysis")
    (thought,) = WithProver(OPEN_THREE.game, Says(value=0.8)).think(task)
    assert (thought.action, thought.proven) == (A2, False)


def test_only_an_analysis_looks_for_a_result_that_the_engine_has_not_proven():
    assert thought_of(Says(value=0.8), "analysis").plies == 3
    assert not thought_of(Says(value=0.8), "reasons").proven

    two_threes = Position("h8 a1 i8 a15 j8 o1 c3 o15 c4 h1 c5")
    lost = thought_of(Says(value=-0.8), "analysis", two_threes)
    assert (lost.value, lost.plies) == (-1, 4)
    assert {(option.value, option.proven) for option in lost.options} == {(-1, True)}


@pytest.mark.parametrize(
    ("outlooks", "lost_at"),
    [
        ("= = + W + W W", 2),  # Black's move 3 is proven to win, so White's move 2 lost
        ("= W = + + W W", 4),  # Black let the first win slip
        ("= = + + + + +", None),
    ],
)
def test_a_review_names_the_move_that_provably_lost(outlooks, lost_at):
    game = Position("h8 a1 i8 a15 j8 o1")
    analyses = []
    for ply, outlook in enumerate(outlooks.split()):
        for_black = {"=": 0.0, "+": 0.6, "W": 1.0}[outlook]
        thought = Thought(A2, for_black * (-1) ** ply, proven=outlook == "W")
        analyses.append(Analysis.of(game.up_to(ply), thought))
    review = Review(game, analyses)
    assert review.to_dict()["lost_at"] == lost_at
    assert (f"White is provably lost after move {lost_at}" in review.summary()) == bool(lost_at)
