"""Running `azjax train` as any git revision had it, with the libraries installed now."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def git(*arguments):
    return subprocess.check_output(["git", "-C", REPOSITORY, *arguments], text=True).strip()


def unpack(revision, folder):
    """The folder that holds that revision's package."""
    source = folder / f"source-{git('rev-parse', '--short', revision)}"
    source.mkdir(parents=True, exist_ok=True)
    git("archive", "--output", source / "azjax.tar", revision, "azjax")
    with tarfile.open(source / "azjax.tar") as archive:
        archive.extractall(source, filter="data")
    subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
    return source


def start_training(source, run, settings, *options, cache=None):
    """The process of `azjax train laptop`. Its output is a pipe."""
    changes = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    command = [sys.executable, "-u", "-m", "azjax", "train", "laptop", "--run", run]
    environment = os.environ | ({"JAX_COMPILATION_CACHE_DIR": str(cache)} if cache else {})
    # Python looks for the package in the current folder first.
    return subprocess.Popen(
        [*command, *changes, *options],
        cwd=source,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def metrics_of(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
