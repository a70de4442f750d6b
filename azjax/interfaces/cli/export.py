"""`azjax export`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from azjax.storage import folders
from azjax.storage.catalogue import find_model, read_spec


def export(
    run: Annotated[str, typer.Argument(help="A run folder, or RUN@ITERATION.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a run's model to a folder of its own."""
    source = find_model(run)
    spec = read_spec(source)
    with folders.sealing(folders.new_or_empty(folder), "model") as draft:
        litter = shutil.ignore_patterns(*folders.LITTER)
        shutil.copytree(source, draft, ignore=litter, dirs_exist_ok=True)
        folders.verify(draft, "model")  # or a bad copy would be sealed as good
        (draft / folders.MANIFEST).unlink()
    print(f"Wrote the model of iteration {spec.card.get('iterations')} to {folder}.")
