import concurrent.futures
import dataclasses
import itertools
import math
import threading
from unittest import mock

import jax
import numpy as np
import pytest

import azjax
from azjax import Budget, Gomoku, Position, Puct, Task
from azjax.engines import puct_engine
from azjax.engines.batches import in_batches
from azjax.engines.pool import Overloaded, Pool
from azjax.engines.puct_engine import PuctEngine
from azjax.engines.puct_step import Parallelism, programs_for
from azjax.search.evaluators import WithTactics
from tests.helpers import wait_until
from tests.search.evaluators import Arbitrary, Blank, positions

GAME = Gomoku(4, in_a_row=4)
SEARCH = Puct(GAME, WithTactics(GAME, Arbitrary(GAME)), 40, width=6, proofs=True)
SEED, NODES = np.uint32(7), 64
# Black wins by fours alone, in seven moves.
LONG_WIN = "b2 a2 c2 e1 d2 o15 e3 m15 e4 k15 f6 o12 g7 o9"


def task_for(moves, simulations=None, seconds=None, seat=0, **more):
    return Task([Position(moves, game=GAME).turn(seat)], Budget(simulations, seconds), **more)


def visits_of(thought):
    return sum(option.visits for option in thought.options)


def test_slices_build_the_tree_of_a_whole_search_with_the_same_random_draws():
    def random_values(params, key, states):
        guess = Blank(GAME)(params, key, states)
        return guess._replace(value=jax.random.uniform(key, guess.value.shape))

    search = Puct(GAME, WithTactics(GAME, random_values), 12, width=6, proofs=True)
    programs, states = programs_for(search), positions(GAME, "", "a1 a2 b1 b2 c1 c2")
    sliced = programs.init(None, states, 12)
    for simulations in (0, 1, 1, 5, 5):
        sliced, _ = programs.grow(None, SEED, sliced, simulations, simulations)
    whole = jax.jit(search)(None, jax.random.key(SEED), states).tree
    assert len(set(sliced.raw_values[0].tolist())) == 13
    for field in ("parents", "raw_values", "children_visits", "root_invalid_actions"):
        np.testing.assert_array_equal(getattr(sliced, field), getattr(whole, field))

    # One root is now in its tree, and the other is new.
    edge = whole.children_visits[0, 0].argmax()
    later = positions(GAME, [int(whole.embeddings.moves[0, 0, edge])], "d4")
    rerooted, _ = programs.grow(None, SEED, programs.reroot(later, sliced), 5, 5)
    kept = whole.children_visits[0, 0, edge] - 1
    assert rerooted.children_visits[:, 0].sum(axis=1).tolist() == [kept + 5, 5]


@pytest.mark.parametrize("simulations", [40, 100])
def test_many_turns_get_the_same_thoughts_on_any_number_of_cores(simulations):
    turns = [Position([move], game=GAME).turn() for move in range(9)]

    def thoughts(cores):
        engine = PuctEngine(SEARCH, parallelism=Parallelism(cores, 4 * cores, True, "cpu"))
        rng = np.random.default_rng(0)
        return engine.think(Task(turns, Budget(simulations), rng=rng, wanted="move", seats=9))

    alone = thoughts(1)
    assert thoughts(3) == alone
    assert len({thought.value for thought in alone}) > 4


def test_an_error_on_one_core_stops_the_searches_on_the_others():
    has_begun = threading.Event()

    def search(part, states, seed):
        if part.turns[0].seat == 0:
            assert has_begun.wait(30)
            raise KeyboardInterrupt
        has_begun.set()
        wait_until(part.stop)
        stopped.append(part.turns[0].seat)
        return []

    stopped, turns = [], [Position(game=GAME).turn(seat) for seat in range(2)]
    with pytest.raises(KeyboardInterrupt):
        in_batches(Task(turns), 1, search, threads=2)
    assert stopped == [1]


def test_time_is_saved_only_once_no_other_move_can_catch_up(monkeypatch):
    def one_favourite(params, key, states):
        guess = Blank(GAME)(params, key, states)
        return guess._replace(logits=guess.logits.at[:, 5].set(9.0))

    def thought(saves_time):
        ticks = itertools.count(step=0.001)
        monkeypatch.setattr(puct_engine, "time", mock.Mock(monotonic=lambda: next(ticks)))
        budget = Budget(seconds=0.2, saves_time=saves_time)
        monkeypatch.setattr(puct_engine, "SHORTEST_SECONDS", 0.001)
        turns, rng = [Position(game=GAME).turn()], np.random.default_rng(0)
        return engine.think(Task(turns, budget, wanted="analysis", rng=rng))[0]

    engine = PuctEngine(Puct(GAME, one_favourite, 40, width=6), nodes=NODES)
    whole, saving = thought(False), thought(True)
    assert whole.action == saving.action == 5
    assert 0.3 * whole.simulations < saving.simulations < 0.7 * whole.simulations


def test_in_a_match_it_skips_forced_moves_and_plays_as_its_search_does():
    search = dataclasses.replace(SEARCH, c=0.3)
    openings = "a1 a2 b1 b2 c1", "", "b2", "a1 a2 b1 b2 c1 c2", "c3 a1", "d4", "a1 b2 c3"
    turns, key = [Position(moves, game=GAME).turn() for moves in openings], jax.random.key(0)
    searched, bare = (
        jax.jit(dataclasses.replace(search, simulations=n))(None, key, positions(GAME, *openings))
        for n in (40, 0)
    )
    thoughts = PuctEngine(search).think(Task(turns, wanted="move", seats=len(turns)))
    assert [t.action for t in thoughts] == searched.action.tolist() != bare.action.tolist()
    assert [thought.simulations for thought in thoughts] == [0, 40, 40, 0, 40, 40, 40]


def test_the_latest_seats_keep_their_trees_and_an_analysis_uses_none():
    engine = PuctEngine(SEARCH, nodes=NODES, kept_trees=1)
    kept = [visits_of(engine.think(task_for("b2", 10, seat=seat))[0]) for seat in (0, 0, 1, 0)]
    assert kept == [10, 20, 10, 10]
    assert visits_of(engine.think(task_for("b2", 10, wanted="analysis"))[0]) == 10


@pytest.mark.parametrize(
    ("moves", "wanted", "stops_itself"),
    [
        ("a1 a2 b1 b2 c1 c2", "analysis", True),  # a proof
        ("a1 c3 b1 d4 c1", "reasons", True),  # a single move
        ("a1 c3 b1 d4 c1", "analysis", False),  # whose value takes time to find
        ("b2", "reasons", False),
    ],
)
def test_a_clock_runs_on_only_while_time_could_change_the_answer(moves, wanted, stops_itself):
    slices = itertools.count()
    task = task_for(moves, seconds=math.inf, wanted=wanted, stop=lambda: next(slices) == 2)
    (thought,) = PuctEngine(SEARCH, nodes=NODES).think(task)
    assert (thought.simulations == 1) == stops_itself


def test_a_forced_move_is_answered_at_once_and_the_tree_outlasts_it():
    engine = PuctEngine(dataclasses.replace(SEARCH, forced_replies=True), nodes=NODES)
    (before,) = engine.think(task_for("a1 c3 b1 b4", 30))
    (three,) = [o for o in before.options if o.line[:2] == GAME.notation.parse_moves("c1 d1")]
    (block,) = engine.think(task_for("a1 c3 b1 b4 c1", 30))
    (after,) = engine.think(task_for("a1 c3 b1 b4 c1 d1", 0))
    assert (block.action, block.simulations) == (three.line[1], 1)
    assert visits_of(after) == three.visits - 1 > 0


def test_a_budget_with_no_limit_takes_the_searchs_own_even_if_it_is_exact():
    task = Task([Position("a1 c3 b1 d4 c1", game=GAME).turn()], Budget(is_exact=True))
    assert PuctEngine(SEARCH, nodes=NODES).think(task)[0].simulations == 40


def test_it_reports_as_it_goes_until_it_is_stopped(monkeypatch):
    monkeypatch.setattr(puct_engine, "REPORT_SECONDS", 0)
    reports = []
    task = task_for(
        "b2",
        seconds=math.inf,
        report=lambda turn, thought: reports.append(visits_of(thought)),
        stop=lambda: len(reports) == 3,
    )
    (thought,) = PuctEngine(SEARCH, nodes=NODES).think(task)
    assert reports[0] < reports[1] < reports[2] == thought.simulations


def test_in_a_pool_a_short_task_overtakes_long_ones_and_a_full_queue_refuses():
    engine, pool = PuctEngine(SEARCH, nodes=NODES), Pool(max_tasks=10)

    def submit(task):
        return pool.run(lambda stop: engine.think(dataclasses.replace(task, stop=stop)), task.stop)

    (alone,) = engine.think(task_for("b2", 100, wanted="analysis", rng=np.random.default_rng(0)))
    endless = [submit(task_for("b2", 10**9, wanted="analysis")) for _ in range(9)]
    short = task_for("b2", 100, wanted="analysis", rng=np.random.default_rng(0))
    assert submit(short).result() == [alone]
    assert not any(future.done() for future in endless)
    endless.append(submit(task_for("b2", 10**9, wanted="analysis")))
    with pytest.raises(Overloaded):
        submit(short)
    pool.close()
    assert not concurrent.futures.wait(endless, timeout=0).not_done


@pytest.mark.slow
def test_a_model_reuses_its_tree_plays_proofs_out_and_compiles_once(model, caplog):
    def think(engine, position, *budget):
        return engine.think(Task([position.turn()], Budget(*budget)))[0]

    engine, start, won = model.engine(), model.position("h8 i9"), model.position(LONG_WIN)
    thought = think(engine, start, 200)
    assert thought.simulations == visits_of(thought) == 200
    later = start.play(thought.options[0].line[:2])
    with jax.log_compiles():
        kept = visits_of(think(engine, later, 0))
        assert kept > visits_of(think(azjax.load().engine(), later, 0)) == 0
        assert visits_of(think(engine, later, 37)) == kept + 37
        assert visits_of(think(engine, start, None, 1)) > 0
        proof = think(engine, won, 5).options[0].line
    assert not [record for record in caplog.records if "Compiling" in record.message]
    assert won.play(proof).result == "black"
