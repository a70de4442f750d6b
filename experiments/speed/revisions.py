"""Running azjax as any git revision had it, with the libraries installed now."""

import json
import os
import re
import subprocess
import sys
import tarfile
import time
import tomllib
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def git(*arguments):
    return subprocess.check_output(["git", "-C", REPOSITORY, *arguments], text=True).strip()


class Revision:
    """One revision's package, unpacked into a new folder, with a compilation cache of its own."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        folder.mkdir(parents=True)
        git("archive", "--output", folder / "azjax.tar", name, "azjax")
        with tarfile.open(folder / "azjax.tar") as archive:
            archive.extractall(folder, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)

    @property
    def brain(self):
        """The command that starts its Gomocup brain."""
        project = tomllib.loads(git("show", f"{self.name}:pyproject.toml"))
        main = project["project"]["scripts"]["pbrain-azjax"]
        start = f"import pkgutil, sys; sys.path.insert(0, {str(self.folder)!r}); "
        return [sys.executable, "-c", f"{start}pkgutil.resolve_name({main!r})()"]

    def python(self, *arguments, **options):
        """What Python prints with these arguments."""
        process = self._start(arguments, **options)
        output, _ = process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return output

    def timed(self, *arguments, cache=None):
        """The seconds that the `azjax` command takes."""
        began = time.monotonic()
        self.python("-m", "azjax", *arguments, cache=cache)
        return time.monotonic() - began

    def train(self, run, positions, *options, cache=None):
        """The metrics of `laptop` up to so many positions. Each line's `wall` counts starting."""
        command = "-u", "-m", "azjax", "train", "laptop", "--run", run, *options
        began, ends, metrics = time.monotonic(), [], run / "metrics.jsonl"
        with self._start(command, cache=cache) as process:
            for printed in process.stdout:
                if re.match(r"\s*\d+\s+\d+:\d\d", printed):
                    ends.append(time.monotonic() - began)
                    lines = [json.loads(line) for line in metrics.read_text().splitlines()]
                    if lines[-1]["positions"] >= positions:
                        process.terminate()
                        process.communicate()
                        return [a | {"wall": end} for a, end in zip(lines, ends, strict=False)]
        raise subprocess.CalledProcessError(process.returncode, process.args)

    def _start(self, arguments, cache=None, cores=None):
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
        variables = {
            "PYTHONPATH": str(self.folder),  # for a script, and the processes that it starts
            "JAX_COMPILATION_CACHE_DIR": str(cache or self.folder / "cache"),
        }
        return subprocess.Popen(
            ["taskset", "-c", allowed, sys.executable, *map(str, arguments)],
            cwd=self.folder,  # where Python looks for the package first
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            text=True,
        )
