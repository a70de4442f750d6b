"""`azjax selfplay`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from azjax.config.files import parse_assignments
from azjax.config.unused import warn_of, warn_of_unused
from azjax.interfaces.cli import options
from azjax.interfaces.cli.hosts import choose_cluster, launch, leave_if_abandoned
from azjax.interfaces.cli.terminal import echo, echo_stderr, showing_progress
from azjax.runs.datasets.request import DataRequest, make_data_request
from azjax.runs.runner import Stop
from azjax.wording import counted

# Measured on 15x15 with the shipped model. A vaguer policy compresses less well.
BYTES_A_POINT = 0.125
TRAINING_ONLY = {"selfplay.moves", "selfplay.play_out", "selfplay.false_resignations"}
NEED_A_REPLAY = {"selfplay.restarts", "selfplay.restart_by"}


def selfplay(
    model: Annotated[str, typer.Argument(help="A model, a run, or RUN@ITERATION.")],
    positions: Annotated[int, typer.Option(min=1, max=10**10, help="How many to hold, at least.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The data set's folder.")],
    sims: Annotated[int | None, typer.Option(help="Simulations a move; as in training.")] = None,
    slots: Annotated[
        int | None, typer.Option(help="Games at once; enough to fill the devices.")
    ] = None,
    seed: options.SeedSetting = None,
    assignments: options.Set = None,
    shard_positions: Annotated[
        int, typer.Option(min=1, max=10**7, help="A shard's size.")
    ] = 50_000,
    trust: options.Trust = False,
    cores: options.Cores = None,
    distributed: options.Distributed = False,
    coordinator: options.Coordinator = None,
    num_processes: options.Processes = None,
    process_id: options.ProcessId = None,
) -> None:
    """Write a data set of self-play games. The same command resumes."""
    chosen = {"search.simulations": sims, "selfplay.slots": slots, "seed": seed}
    overrides = parse_assignments(assignments or [])
    overrides |= {key: value for key, value in chosen.items() if value is not None}
    cluster = choose_cluster(distributed, coordinator, num_processes, process_id)
    request = make_data_request(model, out, overrides, trust, cores)
    warn_of_unused(request.config, overrides, is_own=False)
    warn_of(overrides.keys() & TRAINING_ONLY, "on a data set, whose games are all played out")
    warn_of(overrides.keys() & NEED_A_REPLAY, "on a data set, which has no replay to restart from")
    launch(cluster, functools.partial(_generate, request, positions, shard_positions), cores)


def _generate(request: DataRequest, positions: int, shard_positions: int) -> int:
    from azjax.core import hosts
    from azjax.models.model import load_model
    from azjax.runs.datasets.generating import generate
    from azjax.runs.resources import format_bytes

    model, stop = load_model(request.model, trust=True), Stop(0)
    announce = echo if hosts.is_leader() else lambda text: None
    size = format_bytes(positions * (10 + BYTES_A_POINT * model.game.num_actions))
    wanted = counted(positions, "position")
    announce(f"{wanted} will take about {size} in {request.folder.path}.")
    with showing_progress("playing") as progress:
        shards = generate(request, model, positions, shard_positions, stop, progress)
    held, games = sum(s.positions for s in shards), sum(s.games for s in shards)
    announce(
        f"The data set holds {counted(held, 'position')} from {counted(games, 'game')}, "
        f"in {counted(len(shards), 'shard')}."
    )
    if stop.signal_number:
        echo_stderr("Stopped. The same command resumes.")
    leave_if_abandoned(stop)
    return stop.status
