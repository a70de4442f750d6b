import pytest

from azjax.config.settings import GatingConfig
from azjax.learn.gating import Gate
from azjax.learn.learner import LearnerState
from azjax.learn.state import Counters, TrainState
from azjax.learn.steps import finish


@pytest.mark.parametrize(
    ("done", "score", "champion", "pauses"),
    [(3, 0.56, "candidate", 1), (3, 0.55, "champion", 1), (2, 1.0, "champion", 0)],
)
def test_a_candidate_takes_over_by_passing_a_contest_that_is_due(done, score, champion, pauses):
    def play(candidate, champion, iteration, progress):
        assert (candidate, champion, iteration) == ("candidate", "champion", 4)
        progress(0.5)
        return score

    learner = LearnerState("latest", "candidate", None, 0)
    state, paused = TrainState(None, None, None, learner, "champion", Counters({}, done)), []
    contest = Gate(GatingConfig(every=2), play).contest(state)
    assert finish(contest, lambda *pause: paused.append(pause)).champion == champion
    assert paused == [(state, "gating", 0.5)] * pauses
