"""`azjax amazons`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from azjax.config.files import parse_assignments
from azjax.errors import UserError
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import echo, showing_progress, start_jax
from azjax.models.names import check_match
from azjax.recipes.amazons.settings import DEFAULT_LLM, HEURISTIC, settings_for
from azjax.storage import folders


def amazons(
    run: Annotated[Path, typer.Option(help="The folder for it all.")] = Path(
        "runs/amazons-student"
    ),
    teacher: Annotated[
        str | None,
        typer.Option(help=f"{HEURISTIC} (the default), llm ({DEFAULT_LLM}), or a model's name."),
    ] = None,
    noise: Annotated[float | None, typer.Option(help="The heuristic's; 0.15.")] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible endpoint.")
    ] = None,
    max_requests: Annotated[
        int, typer.Option(min=0, help="To the endpoint, in this call.")
    ] = 12_000,
    labels: Annotated[
        int | None, typer.Option(help="How many turns to have rated; 10,000.")
    ] = None,
    games: Annotated[int, typer.Option(min=0, help="In each match; 0 plays none.")] = 40,
    size: Annotated[int | None, typer.Option(help="10, 8 or 6.")] = None,
    seed: options.SeedSetting = None,
    assignments: options.Set = None,
) -> None:
    """Teach an Amazons student from a weak teacher, and test it. The same command resumes."""
    check_match(2, games or None)
    folder = folders.local_path(run)
    name = DEFAULT_LLM if teacher == "llm" else teacher
    chosen = {
        "teacher.name": name,
        "teacher.noise": noise,
        "labels": labels,
        "size": size,
        "seed": seed,
    }
    changes = {key: value for key, value in chosen.items() if value is not None}
    settings = settings_for(folder, parse_assignments(assignments or []) | changes)
    if base_url and settings.teacher.name == HEURISTIC:
        raise UserError("--base-url is for a language model; name one with --teacher.")

    start_jax(trains=True)
    from azjax.recipes.amazons.pipeline import Pipeline
    from azjax.recipes.amazons.teachers import Teacher

    with folders.locked(folder, "run"):
        rater = Teacher(settings.teacher, folder / "labels.jsonl", base_url, max_requests)
        Pipeline(folder, settings, rater, echo, showing_progress).run(games)
    echo(f"Try it: azjax match {shlex.quote(f'{folder},nodes=50')} random --games 10")
