"""A turn that allows fewer moves than the game does."""

import math

import numpy as np
import pytest

import azjax
from azjax import Budget, Gomoku, Position, Task
from azjax.analysis.analysing import directed_turn
from azjax.core.batching import stack
from azjax.engines import puct_engine
from azjax.engines.puct_engine import PuctEngine
from azjax.engines.search_engine import WholeSearchEngine
from azjax.search.evaluators import UniformEvaluator
from tests.engines.test_puct_engine import GAME, NODES, SEARCH, visits_of
from tests.search.evaluators import Arbitrary

# Black wins at d1. After any other move but d2, White wins there.
BOTH_HAVE_THREE = Position("a1 a2 b1 b2 c1 c2", game=GAME)
GUMBEL = azjax.Gumbel(GAME, SEARCH.evaluator, 12, width=6, proofs=True, noise=0.0)
ENGINES = {"puct": PuctEngine(SEARCH, nodes=NODES), "gumbel": WholeSearchEngine(GUMBEL)}


def think(engine, position, simulations=None, **direction):
    task = Task([directed_turn(position, **direction)], Budget(simulations))
    (thought,) = engine.think(task)
    return GAME.format_move(thought.action), thought


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_any_move_is_searched_and_only_a_win_is_proven(engine):
    start = Position("b2", game=GAME)
    for action in np.flatnonzero(start.turn().legal):  # more than the search's width
        assert think(engine, start, only=[action])[1].action == action

    move, blocking = think(engine, BOTH_HAVE_THREE, exclude="d1")
    assert (move, blocking.proven) == ("d2", False) and blocking.value < 1
    move, lost = think(engine, BOTH_HAVE_THREE, only="a4 b4")
    assert move in ("a4", "b4") and (lost.value, lost.proven, lost.plies) == (-1, False, None)
    move, won = think(engine, BOTH_HAVE_THREE, only="a4 d1")
    assert (move, won.proven, won.plies) == ("d1", True, 1)


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_in_a_batch_each_turn_has_its_own_direction(engine):
    turns = [directed_turn(BOTH_HAVE_THREE, exclude=moves) for moves in ("", "d1", "")]
    thoughts = engine.think(Task(turns, wanted="move", seats=7))
    assert [GAME.format_move(thought.action) for thought in thoughts] == ["d1", "d2", "d1"]


def test_with_no_simulations_the_networks_favourite_among_the_allowed_is_played():
    logits = Arbitrary(GAME)(None, None, stack([BOTH_HAVE_THREE.state])).logits
    allowed = directed_turn(BOTH_HAVE_THREE, exclude="d1").legal
    _, thought = think(ENGINES["puct"], BOTH_HAVE_THREE, 0, exclude="d1")
    assert thought.action == np.where(allowed, logits[0], -np.inf).argmax() and not thought.proven


def test_a_directed_search_neither_takes_nor_leaves_a_tree():
    engine, start = PuctEngine(SEARCH, nodes=NODES), Position("b2", game=GAME)
    best, first = think(engine, start, 10)
    _, directed = think(engine, start, 7, exclude=best)
    _, again = think(engine, start, 10)
    assert [visits_of(thought) for thought in (first, directed, again)] == [10, 7, 20]
    assert first.action not in [option.line[0] for option in directed.options]
    assert {o.line[0] for o in again.options} == {o.line[0] for o in first.options}


def test_reports_claim_no_loss_either_and_a_clock_stops_when_all_is_known(monkeypatch):
    monkeypatch.setattr(puct_engine, "REPORT_SECONDS", 0)
    turns, reports = [directed_turn(BOTH_HAVE_THREE, only="a4 b4")], []
    ENGINES["puct"].think(Task(turns, Budget(40), report=lambda _, seen: reports.append(seen)))
    assert reports and not any(seen.proven for seen in reports)
    (thought,) = ENGINES["puct"].think(Task(turns, Budget(seconds=math.inf)))
    assert [(option.value, option.proven) for option in thought.options] == [(-1, True)] * 2


def test_a_turn_that_allows_nothing_is_refused():
    turn = BOTH_HAVE_THREE.turn()
    with pytest.raises(azjax.UserError, match="allows no legal move"):
        ENGINES["puct"].think(Task([turn._replace(legal=~turn.legal)]))


def test_under_renju_black_opens_in_the_centre_unless_directed_elsewhere():
    game = Gomoku(7, "renju")
    engine = WholeSearchEngine(azjax.Puct(game, UniformEvaluator(game), 0))
    turns = [directed_turn(Position(game=game), **how) for how in ({}, {"only": "b2"})]
    actions = engine.choose(np.random.default_rng(0), turns, seats=1)
    assert list(map(game.format_move, actions)) == ["d4", "b2"]
    assert Gomoku(7).opening_moves(Position(size=7).state).all()
