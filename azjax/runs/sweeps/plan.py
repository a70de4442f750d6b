"""A sweep file, and the runs that it asks for, checked before JAX loads or anything is written."""

import dataclasses
import itertools
import json
import math
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from azjax.config.files import (
    config_path,
    flatten,
    load_config,
    parse_assignments,
    preset_names,
    read_toml,
    validate,
)
from azjax.config.settings import Natural, Positive, Settings
from azjax.errors import UserError, suggest
from azjax.models.fitting import fitted_to
from azjax.models.names import model_options
from azjax.runs.request import Request, make_request
from azjax.runs.sweeps.clock import read_clock
from azjax.runs.sweeps.folder import SweepFolder
from azjax.storage.catalogue import MAIN, ModelSpec

ENDLESS = 10**9
MAX_RUNS = 1000


class SweepConfig(Settings):
    """docs/sweeps.md describes each key."""

    config: str = "laptop"
    seeds: list[Natural] = Field(default=[0], min_length=1)
    iterations: Natural | None = None
    cpu_minutes: Positive | None = None
    wall_minutes: Positive | None = None
    equal_cost: Literal["cpu", "wall"] | None = None
    costs: dict[str, Annotated[float, Field(ge=1e-3, le=1e3)]] = Field(default={})
    snapshots: int = Field(default=4, ge=1, le=100)
    opponents: int = Field(default=6, ge=2, le=MAX_RUNS, multiple_of=2)
    games: int = Field(default=20, ge=2, le=100_000, multiple_of=2)
    player: str = "sims=16"
    settings: dict[str, Any] = Field(default={})
    grid: dict[str, Any] = Field(default={})
    variants: dict[str, dict[str, Any]] = Field(default={})

    @property
    def clock(self) -> str:
        """Which time counts: `cpu` or `wall`."""
        return self.equal_cost or ("cpu" if self.cpu_minutes else "wall")

    @property
    def seconds(self) -> float:
        """The time that each run may train for."""
        return 60 * (self.cpu_minutes or self.wall_minutes or math.inf)

    def points(self) -> dict[str, dict[str, Any]]:
        """By name, the dotted settings of each variant at each point of the grid."""
        grid, points = flatten(self.grid), {}
        variants = self.variants or {"": {}}
        for (variant, changes), *values in itertools.product(variants.items(), *grid.values()):
            point = dict(zip(grid, values, strict=True))
            words = [variant, *(f"{key}={value}" for key, value in point.items())]
            name = " ".join(words).strip() or Path(self.config).stem
            if name in points:
                raise UserError(f"two variants are both called {name}; keep one.")
            points[name] = flatten(self.settings) | flatten(changes) | point
        return points


def read_sweep(path: Path) -> SweepConfig:
    """A `config` file is looked for in the current folder, and then beside the sweep file."""
    if not path.is_file():
        raise UserError(f"there is no file {path}; name a sweep file, as docs/sweeps.md describes.")
    sweep = validate(SweepConfig, read_toml(path), f"{path}: ")
    beside = path.parent / sweep.config
    if sweep.config not in preset_names() and not Path(sweep.config).is_file() and beside.is_file():
        sweep = sweep.model_copy(update={"config": str(beside)})
    if not sweep.config.strip():
        raise UserError(f"{path}: config is empty; name a preset or a file.")
    try:
        config_path(sweep.config)
        _require_comparable(sweep)
        _require_costs_apply(sweep)
    except UserError as error:
        raise error.at(path) from None
    return sweep


def _require_comparable(sweep: SweepConfig) -> None:
    if sweep.cpu_minutes and sweep.wall_minutes:
        raise UserError("cpu_minutes and wall_minutes are both set; keep one.")
    grid = flatten(sweep.grid)
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise UserError(f"the grid's {key} should be a list of values, not {values!r}.")
    seeds = len(set(sweep.seeds))
    runs = seeds * max(len(sweep.variants), 1) * math.prod(map(len, grid.values()))
    if not 2 <= runs <= MAX_RUNS:
        raise UserError(
            f"a sweep has 2 to {MAX_RUNS:,} runs, not {runs:,}; change its seeds, its [variants] "
            "or its [grid]."
        )
    for name, changes in sweep.variants.items():
        if both := flatten(changes).keys() & grid.keys():
            raise UserError(f"the variant {name} and the grid both set {min(both)}; keep one.")
    for name, settings in sweep.points().items():
        if "iterations" in settings and sweep.iterations is not None:
            raise UserError(f"{name} sets iterations, and so does the sweep; keep one.")
        if "seed" in settings and seeds > 1:
            raise UserError(
                f"{name} sets seed, so its runs would all be the same; leave that to seeds."
            )


def _require_costs_apply(sweep: SweepConfig) -> None:
    if sweep.costs and not sweep.equal_cost:
        raise UserError('[costs] has no effect alone; add equal_cost = "cpu", or leave it out.')
    if sweep.equal_cost and (not sweep.iterations or sweep.cpu_minutes or sweep.wall_minutes):
        raise UserError("equal_cost needs the baseline's length; set iterations, and no minutes.")
    baseline, *others = sweep.points()
    if sweep.costs.get(baseline, 1) != 1:
        raise UserError(f"[costs] are relative to {baseline}, the baseline; leave it out of them.")
    for name in sorted(sweep.costs.keys() - {baseline, *others}):
        raise UserError(f"[costs] names no variant {name}; {suggest(name, [baseline, *others])}")


@dataclasses.dataclass(frozen=True)
class Trial:
    """One variant with one seed."""

    variant: str
    seed: int
    request: Request
    sweep: SweepConfig
    clock_path: Path
    cost: float | None  # of an iteration, against the baseline's; None until it is measured
    cost_terms: str  # a measured cost stands for as long as these stay the same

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
    points, measured = sweep.points(), folder.costs()
    baseline = next(iter(points))
    for seed in dict.fromkeys(sweep.seeds):
        for variant, settings in points.items():
            run = folder.run_path(variant, seed)
            compared = json.dumps([points[baseline], settings], sort_keys=True, default=str)
            terms = f"{variant} {sweep.clock} {zlib.crc32(compared.encode()):08x}"
            cost: float | None = 1.0
            if sweep.equal_cost and variant != baseline:
                cost = sweep.costs.get(variant, measured.get(terms))
            try:
                request = _request(sweep, run, {"seed": seed} | settings, data, cost or 1.0)
                clock_path = folder.clock_path(run)
                trials.append(
                    Trial(variant, request.config.seed, request, sweep, clock_path, cost, terms)
                )
                _require_playable(trials[-1], baseline=trials[0])
            except UserError as error:
                raise error.at(f"variant {variant}") from None
    return trials


def _request(
    sweep: SweepConfig, run: Path, settings: dict[str, Any], data: Path | None, cost: float
) -> Request:
    iterations = sweep.iterations
    if iterations and cost != 1:
        iterations = max(round(iterations / cost), 1)
        schedule = load_config(sweep.config, settings).learning.schedule
        if schedule.shape != "constant":  # so that every variant ends as far along it
            settings["learning.schedule.horizon"] = max(round(schedule.horizon / cost), 1)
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
