"""`azjax train`."""

import contextlib
import functools
import shlex
from pathlib import Path
from typing import Annotated

import typer

from azjax.config.files import parse_assignments, preset_names
from azjax.interfaces.cli import options
from azjax.interfaces.cli.display import displaying
from azjax.interfaces.cli.hosts import choose_cluster, launch, leave_if_abandoned
from azjax.runs.request import Request, make_request
from azjax.runs.runner import Stop, Watcher
from azjax.storage.piece import metrics_path
from azjax.wording import counted


def train(
    config: Annotated[
        str | None,
        typer.Argument(
            metavar="[PRESET|FILE.toml]",
            help=f"One of {', '.join(preset_names())}, or a file. Default: the run's, or laptop.",
        ),
    ] = None,
    run: Annotated[Path | None, typer.Option(help="The run's folder; runs/PRESET.")] = None,
    minutes: options.Minutes = None,
    iterations: Annotated[int | None, typer.Option(help="Stop at this many in all.")] = None,
    seed: options.SeedSetting = None,
    assignments: options.Set = None,
    init: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Start from a model's weights.")
    ] = None,
    fork: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="RUN@N|ZIP", help="Fork a run's checkpoint, or go on from a piece."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="ZIP", help="Leave a piece: the model, and the metrics beside it."),
    ] = None,
    data: options.Data = None,
    trust: options.Trust = False,
    cores: options.Cores = None,
    distributed: options.Distributed = False,
    coordinator: options.Coordinator = None,
    num_processes: options.Processes = None,
    process_id: options.ProcessId = None,
) -> None:
    """Train by self-play or from stored games, on every device. The same command resumes."""
    overrides = parse_assignments(assignments or []) | ({} if seed is None else {"seed": seed})
    cluster = choose_cluster(distributed, coordinator, num_processes, process_id)
    request = make_request(
        config, run, overrides, minutes, iterations, init, fork, data, trust, cores=cores, out=out
    )
    stop = Stop(request.iterations, request.minutes)
    with contextlib.ExitStack() as stack:
        if cluster is None:  # Of several processes only the leader writes, and it is not yet known.
            stack.enter_context(request.run.announced(request.config, request.provenance))
        print("Starting JAX and compiling...", flush=True)
        launch(cluster, functools.partial(_train, request, stop), cores)


def _train(request: Request, stop: Stop) -> int:
    from azjax.core import hosts
    from azjax.core.notation import notation_of
    from azjax.games.building import build_game
    from azjax.runs.trainer import Trainer

    if not hosts.is_leader():
        Trainer(request, stop, Watcher()).train()
        return stop.status
    with displaying(request) as display:
        Trainer(request, stop, display).train()
    if display.done < request.iterations:
        print(f"Saved after iteration {display.done}. The same command resumes.")
    else:
        print(f"Finished {counted(display.done, 'iteration')}. A larger --iterations trains on.")
    if request.out:
        print(f"The piece is {request.out}, with {metrics_path(request.out)}.")
        print(f"Go on from them: azjax train --from {shlex.quote(str(request.out))} --out NEXT.zip")
    folder = request.run.path.as_posix()
    # A bare name could be taken for a shipped model's.
    name = shlex.quote(folder if "/" in folder else f"./{folder}")
    trust = " --trust" * any(":" in request.config.code[role] for role in ("game", "network"))
    if notation_of(build_game(request.config.game)):
        print(f"Play it: azjax play {name}{trust}")
    else:
        print(f"Try it: azjax match {name} random{trust}")
    leave_if_abandoned(stop)
    return stop.status
