"""`azjax export`."""

from pathlib import Path
from typing import Annotated

import typer

from azjax.storage.catalogue import find_model


def export(
    run: Annotated[str, typer.Argument(help="A run folder, or RUN@ITERATION.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a run's model to a folder of its own."""
    source = find_model(run)
    from azjax.storage.model import load_model

    model = load_model(source)
    model.save(folder)
    print(f"Wrote the model of iteration {model.card['iterations']} to {folder}.")
