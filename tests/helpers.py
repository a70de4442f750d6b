"""Ways to run azjax as a user does."""

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import time
import warnings
from pathlib import Path
from unittest import mock

import pytest

from azjax.interfaces.cli.main import run_command

QUICK_RUN = {
    "iterations": 6,
    "game.size": 4,
    "game.in_a_row": 3,
    "network.blocks": 1,
    "network.channels": 8,
    "search.simulations": 4,
    "selfplay.slots": 8,
    "selfplay.moves": 6,
    "replay.capacity": 200,
    "replay.min_positions": 40,
    "learning.batch_size": 32,
    "play.simulations": 32,
    "rating.every": 3,
    "rating.games": 8,
    "rating.simulations": 2,
    "checkpoints.minutes": 0.0,
    "checkpoints.keep": 10,
}
AZJAX = [sys.executable, "-m", "azjax"]


def as_options(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={value}")]


def azjax_command(*arguments, stdin="", cwd="."):
    """In this process, which spares the imports and shares compiled programs."""
    out, err, words = io.StringIO(), io.StringIO(), list(map(str, arguments))
    with (
        contextlib.chdir(cwd),
        mock.patch.multiple(sys, stdin=io.StringIO(stdin), stdout=out, stderr=err),
        warnings.catch_warnings(action="default", category=UserWarning),
        pytest.raises(SystemExit) as ending,
    ):
        run_command(words)
    return subprocess.CompletedProcess(
        words, ending.value.code or 0, out.getvalue(), err.getvalue()
    )


def azjax_process(*arguments, stdin="", **how):
    command = [*AZJAX, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, encoding="utf-8", timeout=600, **how
    )


def with_devices(count):
    """The environment of a process that has this many CPU devices."""
    return os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(count)}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, *processes):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline and all(p.poll() is None for p in processes)
        time.sleep(0.01)


def metrics_of(run):
    """Without the one value that depends on the clock."""
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return [{key: value for key, value in line.items() if key != "seconds"} for line in lines]


def unpack_stores(name, folder):
    """Fills the folder from one of the archives that releases wrote, and returns it."""
    with tarfile.open(Path(__file__).parent / "released" / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_a_bit(folder):
    largest = max((p for p in folder.rglob("*") if p.is_file()), key=lambda p: p.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 1
    largest.write_bytes(data)
