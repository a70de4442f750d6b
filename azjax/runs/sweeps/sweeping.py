"""A whole sweep: train what is unfinished, play what is unplayed, and sum up."""

import contextlib
import statistics
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from azjax.arena.ratings import Estimate, GroupRatings, Pairing, Score
from azjax.errors import UserError
from azjax.runs.datasets.fingerprint import stored_fingerprint
from azjax.runs.runner import Stop
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.jobs import Ended, Failure, SweepWatcher, run_jobs, share_cores
from azjax.runs.sweeps.pairing import Fixtures, Snapshot, pair_up, snapshots_of
from azjax.runs.sweeps.plan import SweepConfig, Trial, plan_trials
from azjax.runs.sweeps.results import Sweep, write_results
from azjax.storage import folders
from azjax.wording import counted

MEASURE = "azjax.runs.sweeps.costs:measure_cost"
TRAIN = "azjax.runs.sweeps.training:train_trial"
PLAY = "azjax.runs.sweeps.pairing:play_fixtures"


class Sweeper:
    """Takes a sweep from wherever its folder stands to its results.

    Args:
        trials: as `plan_trials` gives.
        data: as that was given.
        stop: when it is due, the jobs save and end.
        jobs: how many processes work at once.
        cores: the most that they share.
    """

    def __init__(
        self,
        trials: Sequence[Trial],
        folder: SweepFolder,
        *,
        stop: Stop,
        watcher: SweepWatcher,
        data: Path | None = None,
        jobs: int = 1,
        cores: int | None = None,
    ) -> None:
        self.trials, self.folder, self.stop, self.watcher = trials, folder, stop, watcher
        self.sweep, self.data = trials[0].sweep, data
        self.shares = share_cores(min(jobs, len(trials)), cores)
        self.failed: list[dict[str, Any]] = []
        self._notes: set[str] = set()

    def run(self) -> Sweep | None:
        """The results, or None if a stop came first."""
        with self.folder.opened(self.sweep.model_dump(mode="json")), self.stop.on_signals():
            self._measure_costs()
            self._train()
            if self.stop.is_due:
                return None
            self._require_same_data()
            runs = self._snapshots()
            pairings = self._play(runs)
            if pairings is None:
                return None
            costs = {trial.variant: trial.cost for trial in self.trials}
            write_results(self.folder, summarise(self.sweep, runs, pairings, self.failed, costs))
        return Sweep(self.folder.path)

    def _measure_costs(self) -> None:
        """Each variant's once, which then sets the length of all its runs."""
        left = list({t.variant: t for t in self.trials if t.cost is None}.values())
        if not left:
            return
        baseline, unmeasured = self.trials[0], {trial.variant for trial in left}
        self.watcher.say(f"Timing {counted(len(left), 'variant')} beside {baseline.variant}.")
        for index, message in self._jobs(MEASURE, [(baseline, trial) for trial in left]):
            variant = left[index].variant
            if not isinstance(message, Ended):
                self.folder.add_cost(left[index].cost_terms, message)
                unmeasured.remove(variant)
                self.watcher.say(f"An iteration of {variant} costs {message:g} of the baseline's.")
                self.watcher.progress("timing", 1 - len(unmeasured) / len(left))
            elif variant in unmeasured and not self.stop.is_due:
                for trial in self.trials:
                    if trial.variant == variant:
                        self._fail(trial, message.failure or Failure("it could not be timed."))
        with warnings.catch_warnings(action="ignore"):  # The first plan has given them.
            self.trials = plan_trials(self.sweep, self.folder, self.data)

    def _train(self) -> None:
        left = [trial for trial in self.trials if trial.cost and not trial.is_finished]
        if not left or self.stop.is_due:
            return
        total, cores = len(self.trials), counted(self.shares[0].cores, "core")
        self.watcher.say(
            f"Training {len(left)} of {total} runs, {len(self.shares)} at a time on {cores} each."
        )
        shares, ended = [0.0] * len(left), total - len(left)
        for index, message in self._jobs(TRAIN, left):
            trial = left[index]
            if not isinstance(message, Ended):
                shares[index] = min(message, 1.0)
            elif trial.is_finished:
                shares[index], ended = 1.0, ended + 1
                seconds = trial.seconds()
                length = f"{counted(len(seconds) - 1, 'iteration')} in {seconds[-1]:.0f} s"
                self.watcher.say(f"[{ended}/{total}] Trained {trial}: {length}.")
            elif not self.stop.is_due:
                shares[index], ended = 1.0, ended + 1
                failure = message.failure or Failure("it was stopped from outside.")
                self._fail(trial, failure, f"[{ended}/{total}] ")
            self.watcher.progress("training", sum(shares) / len(left))

    def _require_same_data(self) -> None:
        """Or a change in the data would be taken for the effect of a variant."""
        firsts: dict[str | None, tuple[Trial, str]] = {}
        for trial in self.trials:
            data = trial.request.config.data.path
            if fingerprint := stored_fingerprint(trial.request.run):
                first, expected = firsts.setdefault(data, (trial, fingerprint))
                if fingerprint != expected:
                    raise UserError(
                        f"the games in {data} changed between the runs {first} and {trial}, so "
                        "they cannot be compared; name a new folder.",
                        argument="out",
                    )

    def _snapshots(self) -> list[list[Snapshot]]:
        runs = []
        for trial in self.trials:
            if trial.cost and trial.is_finished:
                try:
                    runs.append(snapshots_of(trial))
                except folders.DamagedError as error:
                    self._fail(trial, Failure(error.sentence))
        if len(runs) < 2:
            raise UserError(
                f"{counted(len(self.failed), 'run')} of {len(self.trials)} failed, which leaves "
                "nothing to compare; mend the cause, and the same command tries them again."
            )
        return runs

    def _play(self, runs: list[list[Snapshot]]) -> list[Pairing] | None:
        pairs = pair_up(runs, self.sweep.opponents)
        fixtures = Fixtures(self.sweep, self.trials[0].request.config.game, pairs)
        scores = {_key(match): match for match in self.folder.matches()}
        left = [pair for pair in pairs if _key(fixtures.identity(pair)) not in scores]
        if left:
            self.watcher.say(
                f"Rating: {len(left)} of {len(pairs)} matches to play, each of "
                f"{self.sweep.games} games."
            )
        count = min(len(self.shares), len(left))
        parts = [fixtures._replace(pairs=left[job::count]) for job in range(count)]
        played, reasons = 0, []
        for index, message in self._jobs(PLAY, parts):
            if not isinstance(message, Ended):
                self.folder.append_match(message)
                scores[_key(message)], played = message, played + 1
                self.watcher.progress("rating", played / len(left))
            elif message.failure and not self.stop.is_due:
                reasons.append(self._reason(f"rating-{index}", message.failure))
        if reasons:
            raise UserError(f"a match failed, and the same command tries it again: {reasons[0]}")
        if played < len(left):
            return None
        matches = [scores[_key(fixtures.identity(pair))] for pair in pairs]
        return [
            Pairing(*pair, Score(*(match[field] for field in Score._fields)))
            for pair, match in zip(pairs, matches, strict=True)
        ]

    def _jobs(self, function: str, arguments: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """The jobs' messages. Their warnings are passed on, each once."""
        with contextlib.closing(run_jobs(function, arguments, self.shares, self.stop)) as messages:
            for index, message in messages:
                if not isinstance(message, Warning):
                    yield index, message
                elif str(message) not in self._notes:
                    self._notes.add(str(message))
                    self.watcher.say(f"Note: {message}")

    def _fail(self, trial: Trial, failure: Failure, prefix: str = "") -> None:
        reason = self._reason(trial.request.run.path.name, failure)
        self.failed.append({"variant": trial.variant, "seed": trial.seed, "reason": reason})
        self.watcher.say(f"{prefix}Failed {trial}: {reason}")

    def _reason(self, job: str, failure: Failure) -> str:
        """Any traceback goes to a file, which the reason names."""
        if not failure.traceback:
            return failure.reason
        path = self.folder.error_path(job)
        path.parent.mkdir(exist_ok=True)
        folders.write_text(path, failure.traceback)
        return f"{failure.reason} The traceback is in {path}."


def _key(match: dict[str, Any]) -> tuple[str, ...]:
    return *match["players"], match["terms"]


def summarise(
    sweep: SweepConfig,
    runs: Sequence[Sequence[Snapshot]],
    pairings: Sequence[Pairing],
    failed: list[dict[str, Any]],
    costs: Mapping[str, float | None],
) -> dict[str, Any]:
    """`runs` holds each finished run's snapshot at each mark. The first variant is the baseline.

    `costs` are those of an iteration, by variant.
    """
    ratings = GroupRatings(pairings, zero=[run[-1] for run in runs])
    # By variant, then by mark: a snapshot for each seed.
    groups = {
        name: list(zip(*(run for run in runs if run[0].variant == name), strict=True))
        for name in sweep.points()
    }
    baseline = next(iter(groups))

    def point(group: Sequence[Snapshot]) -> dict[str, Any]:
        return {
            "variant": group[0].variant,
            "seeds": len(group),
            "seconds": round(statistics.mean(snapshot.seconds for snapshot in group), 1),
            "positions": round(statistics.mean(snapshot.positions for snapshot in group)),
            **_rounded("elo", ratings.mean(group)),
        }

    def against_baseline(name: str) -> dict[str, Any]:
        if name == baseline or not groups[baseline]:
            return {"difference": None, "difference_interval": None}
        return _rounded("difference", ratings.difference(groups[name][-1], groups[baseline][-1]))

    def budget(name: str) -> dict[str, Any]:
        seconds = [round(snapshot.seconds, 1) for snapshot in groups[name][-1]]
        return {
            "iterations": groups[name][-1][0].iteration,
            "cost": costs[name],
            "seconds_interval": [min(seconds), max(seconds)],
        }

    def alone(snapshot: Snapshot) -> dict[str, Any]:
        facts = "variant", "seed", "iteration", "seconds", "positions", "name"
        row = {fact: getattr(snapshot, fact) for fact in facts}
        return row | _rounded("elo", ratings.player(snapshot))

    return {
        "baseline": baseline,
        "clock": sweep.clock,
        "player": sweep.player,
        "games": sum(pairing.result.games for pairing in pairings),
        "variants": [
            point(marks[-1]) | against_baseline(name) | (budget(name) if sweep.equal_cost else {})
            for name, marks in groups.items()
            if marks
        ],
        "curves": [point(group) for marks in groups.values() for group in dict.fromkeys(marks)],
        "runs": [alone(last) for marks in groups.values() if marks for last in marks[-1]],
        "failed": failed,
    }


def _rounded(key: str, estimate: Estimate) -> dict[str, Any]:
    interval = estimate.interval and [round(end, 1) for end in estimate.interval]
    return {key: round(estimate.elo, 1), f"{key}_interval": interval}
