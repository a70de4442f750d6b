"""`azjax export`."""

from pathlib import Path
from typing import Annotated

import typer

from azjax.errors import UserError
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import echo, start_jax
from azjax.storage import exporting
from azjax.storage.catalogue import find_model, read_spec, trusted_spec


def export(
    run: Annotated[str, typer.Argument(help="A run folder, RUN@ITERATION, or a model.")],
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|FILE",
            help="A new or empty folder; or a new .safetensors, .zip, .onnx or .stablehlo file.",
        ),
    ],
    takes: Annotated[
        str | None,
        typer.Option(
            metavar="planes|moves|board",
            help="A network's input. .stablehlo takes planes, or moves; .onnx takes Gomoku's "
            "board, or planes.",
        ),
    ] = None,
    trust: options.Trust = False,
) -> None:
    """Write a model as a folder or one file; or its network as ONNX or StableHLO."""
    if refusal := exporting.unwritten_format(folder):
        raise UserError(refusal)
    source = find_model(run)
    iteration = read_spec(source).card.get("iterations")
    which = "" if iteration is None else f" of iteration {iteration}"
    if exporting.format_of(folder) in exporting.PROGRAMS:
        _export_network(run, folder, takes, trust)
        echo(f"Wrote the network{which} to {folder}.")
        return
    if takes:
        raise UserError("only a bare network has an input; leave it out.", argument="takes")
    exporting.copy_model(source, folder)
    echo(f"Wrote the model{which} to {folder}.")


def _export_network(run: str, path: Path, takes: str | None, trust: bool) -> None:
    trusted_spec(run, trust)
    exporting.check_program(path, takes)
    start_jax()
    from azjax.models.model import load_model

    load_model(run, trust).export_network(path, takes=takes)
