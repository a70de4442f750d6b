import numpy as np

from azjax import Budget, Engine, Option, Position, Task, Thought
from azjax.engines.with_priors import WithPriors


class Reports(Engine):
    def think(self, task):
        thought = Thought(3, options=[Option([3, 9], prior=0.5), Option([7], prior=0.5)])
        for turn in task.turns if task.report else ():
            task.report(turn, thought)
        return [thought for _ in task.turns]


def test_each_positions_options_get_its_policy_in_reports_too():
    engine = WithPriors(Reports(), lambda state: np.arange(225) / 100 / int(state.moves))
    turns, reported = [Position(moves).turn() for moves in ("h8", "h8 i9")], []
    final = engine.think(Task(turns, Budget(1), report=lambda _, found: reported.append(found)))
    for thoughts in final, reported:
        assert [[o.prior for o in t.options] for t in thoughts] == [[0.03, 0.07], [0.015, 0.035]]


def test_a_match_does_not_pay_for_the_policy():
    engine = WithPriors(Reports(), policy=None)
    assert engine.choose(np.random.default_rng(0), [Position("h8").turn()], seats=1) == [3]
