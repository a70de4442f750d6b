"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from azjax.errors import UserError

MAX_SECONDS = 86_400

Game = Annotated[
    str | None, typer.Option("--game", help="gomoku, amazons, a pgx game, or module:name.")
]
Size = Annotated[int | None, typer.Option(help="The board's side.")]
Rule = Annotated[str | None, typer.Option(help="freestyle, standard or renju.")]
Save = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A new .sgf, .psq, .txt or .zip file for the games."),
]
Opening = Annotated[
    str | None, typer.Option(metavar="swap2", help="The players make the opening, by this rule.")
]
Number = Annotated[int | None, typer.Option(min=1, help="Which game of the file.")]
Minutes = Annotated[float | None, typer.Option(help="Stop after this long in this call.")]
Cores = Annotated[
    int | None, typer.Option(min=1, help="Use at most this many CPU cores; by default, all.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
]
Data = Annotated[
    Path | None,
    typer.Option("--data", metavar="PATH", help="Learn from a data set or game records."),
]
MODEL_HELP = "A model, a run, or RUN@ITERATION; by default, the shipped one for the rule."
Model = Annotated[str | None, typer.Option("--model", help=MODEL_HELP)]
Trust = Annotated[
    bool, typer.Option("--trust", help="Import the code that a stored model or run names.")
]
Distributed = Annotated[
    bool, typer.Option("--distributed", help="Find the other processes, under SLURM or on a pod.")
]
Coordinator = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Where process 0 listens for the others.")
]
Processes = Annotated[int | None, typer.Option(min=1, help="How many processes there are.")]
ProcessId = Annotated[int | None, typer.Option(min=0, help="Which this is, from 0.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides every random choice.")]
SeedSetting = Annotated[int | None, typer.Option(help="Decides every random choice.")]


def check_seconds(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= MAX_SECONDS:
        raise UserError(f"--seconds should be above 0 and at most {MAX_SECONDS}, not {seconds:g}.")
