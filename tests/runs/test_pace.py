"""How often the runner waits for the devices, on a clock that only the steps move."""

import types

import pytest

from azjax.learn.steps import Step, Underway
from azjax.runs import runner
from azjax.runs.runner import Start, Stop, Watcher, drive


class Script:
    """One iteration, whose state counts its steps. A device works only when it is waited for."""

    def __init__(self, monkeypatch, phases):
        """Each phase has a number of steps, and the seconds that each takes."""
        self.steps = [(name, each) for name, (count, each) in phases.items() for _ in range(count)]
        self.now, self.computed, self.waits, self.saved = 0.0, 0, [], []
        self.stop, self.stop_at = Stop(1), None
        monkeypatch.setattr(runner, "time", types.SimpleNamespace(monotonic=lambda: self.now))

    def iteration(self, state):
        for phase, _ in self.steps:
            self.stop.asked |= state == self.stop_at
            yield Step(state, phase, 0.0)
            yield Underway(("move", state + 1))
            state += 1
        return state, {}

    def wait(self, what):
        self.waits.append(what)
        done = what[1] if isinstance(what, tuple) else what
        self.now += sum(seconds for _, seconds in self.steps[self.computed : done])
        self.computed = done

    def run(self, agree=None):
        drive(
            Start(0, 0, 0.0),
            self.iteration,
            record=lambda state, metrics: None,
            save=lambda state, seconds: self.saved.append(state),
            save_minutes=5,
            stop=self.stop,
            watcher=Watcher(),
            agree=agree,
            wait=self.wait,
        )
        return [what for what in self.waits if isinstance(what, int)]


def test_short_steps_are_looked_at_once_a_second(monkeypatch):
    looks = Script(monkeypatch, {"learning": (500, 0.01)}).run()
    assert sorted(set(looks)) == [0, 1, 5, 21, 85, 185, 285, 385, 485, 500]


def test_a_long_step_is_waited_for_before_its_state_is_consumed(monkeypatch):
    script = Script(monkeypatch, {"learning": (50, 0.001), "self-play": (3, 40.0)})
    script.run()
    assert script.waits[-8:-1] == [50, ("move", 51), 51, ("move", 52), 52, ("move", 53), 53]


@pytest.mark.parametrize(("agree", "saved"), [(None, 200), (lambda values: values, 285)])
def test_a_stop_is_at_once_alone_and_at_the_next_look_among_others(agree, saved, monkeypatch):
    script = Script(monkeypatch, {"learning": (500, 0.01)})
    script.stop_at = 200
    script.run(agree)
    assert script.saved == [saved]


def test_processes_look_at_the_same_steps_whatever_their_clocks_say(monkeypatch):
    def with_a_slower_peer(values):
        return [*values[:-1], 1000]

    fast, slow = ({"learning": (30, seconds)} for seconds in (0.001, 0.1))
    looks = [Script(monkeypatch, each).run(with_a_slower_peer) for each in (fast, slow)]
    assert looks[0] == looks[1] and set(looks[0]) == set(range(31))
