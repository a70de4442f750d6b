"""The whole of an offline machine's work, on this CPU: install, and train three pieces.

python experiments/accelerator/rehearse.py python3.12 [--minutes M] [--out FILE]

It builds an environment like that of a machine with JAX, and gathers the wheels that it lacks.
Each piece then gets a new folder with only the checkout, those wheels and the piece before, an
empty compilation cache, and no network. It needs Linux's `unshare`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HAS = """jax==0.11.2 jaxlib==0.11.2 flax optax orbax-checkpoint numpy scipy typer rich filelock
    flatbuffers safetensors pytest""".split()  # noqa: SIM905
# These come with an optional part of orbax, which such a machine need not have.
LACKS = "pydantic", "pydantic-core", "annotated-types", "typing-inspection"
MOST_UPLOADED, MOST_A_FILE = 64 * 2**20, 16 * 2**20
# The preset's own network and search. The rate shrinks with the root of the batch.
SMALL = {
    "selfplay.slots": 16,
    "learning.batch_size": 64,
    "learning.rate": 2.5e-4,
    "replay.capacity": 8000,
    "replay.min_positions": 1000,
    "rating.games": 16,
    "rating.simulations": 4,
}
MATCH = "--games", 200, "--json"
SIMULATIONS = 4


def run(*command, **how):
    words = list(map(str, command))
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def bare_environment(python, folder):
    run(python, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", "-q", *HAS)
    run(folder / "bin/python", "-m", "pip", "uninstall", "-qy", *LACKS)
    return folder / "bin/python"


def pack(python, upload):
    """The checkout's files, and the wheels."""
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0")[:-1]:
        (upload / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, upload / name)
    listing = upload / "installed.txt"
    listing.write_text(run(python, "-m", "pip", "list", "--format=freeze"))
    version = run(python, "-c", "import sys; print(*sys.version_info[:2], sep='.')").strip()
    gather = HERE / "gather_wheels.py", listing, "--python", version, "--checks"
    run(sys.executable, *gather, cwd=upload)


def offline(python, machine, *arguments):
    """Runs Python in the machine's folder, as docs/install.md has it."""
    environment = {
        "PATH": os.defpath,
        "HOME": str(machine),
        "PYTHONPATH": f"{machine}:{machine / 'site'}",
    }
    command = "unshare", "--map-root-user", "--net", python, *arguments
    return run(*command, cwd=machine, env=environment)


def train_piece(python, machine, start, minutes):
    began = time.monotonic()
    wheels = sorted(machine.glob("wheels/*.whl"))
    install = "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--target", "site"
    offline(python, machine, *install, *wheels)
    installed = time.monotonic()
    train = "-m", "azjax", "train", *start, "--minutes", minutes, "--out", f"{machine.name}.zip"
    print(offline(python, machine, *train), flush=True)
    return {
        "seconds_to_install": round(installed - began),
        "seconds_in_command": round(time.monotonic() - installed),
    }


def rehearse(python, work, minutes):
    python, upload = bare_environment(python, work / "env"), work / "upload"
    pack(python, upload)
    uploaded = sum(path.stat().st_size for path in upload.rglob("*") if path.is_file())
    assert uploaded < MOST_UPLOADED
    result = {"wheels": sorted(path.name for path in upload.glob("wheels/*"))}
    result |= {"uploaded_bytes": uploaded, "minutes": minutes, "settings": SMALL, "pieces": []}

    start = ["gpu", "--init", "gomoku15", *(f"--set={key}={SMALL[key]}" for key in SMALL)]
    before, files, lines = "gomoku15", [], []
    for name in ("first", "second", "third"):
        machine = shutil.copytree(upload, work / name)
        for file in files:
            shutil.copy(file, machine)
        figures = train_piece(python, machine, start, minutes)
        files = [machine / f"{name}.zip", machine / f"{name}.metrics.jsonl"]
        earlier, lines = lines, list(map(json.loads, files[1].read_text().splitlines()))
        assert lines[: len(earlier)] == earlier and len(lines) > len(earlier)
        assert [line["iteration"] for line in lines] == list(range(1, len(lines) + 1))
        assert all(file.stat().st_size < MOST_A_FILE for file in files)

        players = [f"{model},sims={SIMULATIONS}" for model in (files[0].name, before)]
        match = json.loads(offline(python, machine, "-m", "azjax", "match", *players, *MATCH))
        trained = lines[-1]["seconds"] - (earlier[-1]["seconds"] if earlier else 0)
        figures |= {
            "seconds_in_iterations": round(trained),
            "bytes": [file.stat().st_size for file in files],
            **{key: lines[-1][key] for key in ("iteration", "positions", "steps")},
            "rated_iterations": [line["iteration"] for line in lines if "elo" in line],
            "against_its_start": match,
        }
        result["pieces"].append(figures)
        before = files[0].name
        start = ["--from", before]
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="that of the offline machine")
    parser.add_argument("--minutes", type=float, default=2.0, help="for each piece")
    parser.add_argument("--out", type=Path, default=HERE / "results/rehearsal.json")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        result = rehearse(options.python, Path(work), options.minutes)
    options.out.write_text(json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    main()
