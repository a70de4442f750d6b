"""The runs that a sweep asks for, all checked before JAX is imported or anything is written."""

import dataclasses
from pathlib import Path
from typing import Any

from azjax.config.files import parse_assignments
from azjax.config.sweep import SweepConfig
from azjax.errors import UserError
from azjax.models.fitting import fitted_to
from azjax.models.names import model_options
from azjax.runs.request import Request, make_request
from azjax.runs.sweeps.clock import read_clock
from azjax.runs.sweeps.folder import SweepFolder
from azjax.storage.catalogue import MAIN, ModelSpec

ENDLESS = 10**9


@dataclasses.dataclass(frozen=True)
class Trial:
    """One variant with one seed."""

    variant: str
    seed: int
    request: Request
    sweep: SweepConfig
    clock_path: Path

    def __str__(self) -> str:
        return f"{self.variant}, seed {self.seed}"

    def seconds(self) -> list[float]:
        """The training time at the end of each iteration, from iteration 0."""
        return [0.0, *(times[self.sweep.clock] for times in read_clock(self.clock_path).finished)]

    def share(self, iteration: int, seconds: float) -> float:
        """How much of its length a run has behind it at this point."""
        iterations = self.request.iterations
        return max(iteration / iterations if iterations else 1.0, seconds / self.sweep.seconds)

    def marks_reached(self, seconds: list[float]) -> int:
        """Of the `snapshots` evenly spaced marks, of which the last ends the run.

        A mark belongs to the iteration that ends nearest to it. If it were the first that ends past
        it, a variant with longer iterations would get more time.
        """
        latest = seconds[-1] - seconds[-2] if len(seconds) > 1 else 0.0
        share = self.share(len(seconds) - 1, seconds[-1] + latest / 2)
        return min(int(share * self.sweep.snapshots + 1e-9), self.sweep.snapshots)

    @property
    def is_finished(self) -> bool:
        seconds = self.seconds()
        has_model = len(seconds) - 1 in self.request.run.models()
        return has_model and self.marks_reached(seconds) == self.sweep.snapshots


def plan_trials(sweep: SweepConfig, folder: SweepFolder, data: Path | None) -> list[Trial]:
    """Seed by seed, so that whatever drifts on the machine falls on all variants alike."""
    folder.require_ours()
    trials: list[Trial] = []
    points = sweep.points()
    for seed in dict.fromkeys(sweep.seeds):
        for variant, settings in points.items():
            run = folder.run_path(variant, seed)
            try:
                request = _request(sweep, run, {"seed": seed} | settings, data)
                trial = Trial(variant, request.config.seed, request, sweep, folder.clock_path(run))
                trials.append(trial)
                _require_playable(trial, baseline=trials[0])
            except UserError as error:
                raise error.at(f"variant {variant}") from None
    return trials


def _request(sweep: SweepConfig, run: Path, settings: dict[str, Any], data: Path | None) -> Request:
    iterations = sweep.iterations
    is_timed = sweep.cpu_minutes or sweep.wall_minutes
    if is_timed and iterations is None and "iterations" not in settings:
        iterations = ENDLESS
    try:
        return make_request(sweep.config, run, settings, iterations=iterations, data=data)
    except UserError as error:
        if error.argument != "run":
            raise
        cause = error.sentence.rpartition(";")[0]
        raise UserError(
            f"{cause}; undo that, rename the variant, or name a new folder.", argument="out"
        ) from None


def _require_playable(trial: Trial, baseline: Trial) -> None:
    """All the matches are of the baseline's game."""
    config = trial.request.config
    spec = ModelSpec(game=config.game, networks={MAIN: config.network}, search=config.play)
    spec = fitted_to(baseline.request.config.game, spec)
    try:
        model_options(spec, parse_assignments(filter(None, trial.sweep.player.split(","))))
    except UserError as error:
        raise error.at("player") from None
