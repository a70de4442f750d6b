"""What a user installs is complete: it trains and plays away from this checkout."""

import os
import pathlib
import shutil
import subprocess
import sys

import pytest

import azjax
from tests.helpers import QUICK_RUN, as_options

ROOT = pathlib.Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation"]


def run(*command, **arguments):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains_and_plays(source, tmp_path):
    project, site = tmp_path / "project", tmp_path / "site"
    shutil.copytree(ROOT / "azjax", project / "azjax")
    for name in ("pyproject.toml", "README.md", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        run(*PIP, "wheel", *OFFLINE, project, cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *step)
        requirement = f"git+{project.as_uri()}"
    run(*PIP, "install", *OFFLINE, "--target", site, requirement)

    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "input": "b2\n"}
    assert str(site) in run(sys.executable, "-c", "import azjax; print(azjax.__file__)", **there)
    command = shutil.which("azjax", path=site / "bin")
    run(command, "train", "tiny", "--iterations", 2, *as_options(QUICK_RUN), **there)
    for model in ("runs/tiny", "gomoku15"):
        assert "The engine plays" in run(command, "play", model, "--sims", 4, **there)


def test_every_public_name_loads():
    assert all(getattr(azjax, name).__name__ == name for name in azjax.__all__)
