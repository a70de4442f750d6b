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
            metavar="DIR|FILE.zip|FILE.stablehlo", help="A new or empty folder, or a new file."
        ),
    ],
    takes: Annotated[
        str | None,
        typer.Option(metavar="planes|moves", help="A .stablehlo program's input; planes."),
    ] = None,
    trust: options.Trust = False,
) -> None:
    """Write a model as a folder or a zip; or its network as StableHLO, to run without azjax."""
    if refusal := exporting.unwritten_format(folder):
        raise UserError(refusal)
    source = find_model(run)
    iteration = read_spec(source).card.get("iterations")
    which = "" if iteration is None else f" of iteration {iteration}"
    if exporting.format_of(folder) == exporting.STABLEHLO:
        _export_network(run, folder, takes or "planes", trust)
        echo(f"Wrote the network{which} to {folder}.")
        return
    if takes:
        raise UserError("only a .stablehlo file has an input; leave it out.", argument="takes")
    exporting.copy_model(source, folder)
    echo(f"Wrote the model{which} to {folder}.")


def _export_network(run: str, path: Path, takes: str, trust: bool) -> None:
    trusted_spec(run, trust)
    exporting.new_file(path)
    start_jax()
    from azjax.models.model import load_model

    load_model(run, trust).export_network(path, takes=takes)
