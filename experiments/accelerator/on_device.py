"""Everything worth knowing about an accelerator, within 9 minutes, offline, in one JSON file.

python experiments/accelerator/on_device.py [--small] [--alone] [--minutes M] [--out FILE]

Each check is a process of its own, with a share of the time. One that fails or runs late is
recorded as such, and the rest go on. This process never starts JAX, so it holds no device.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
# The checks of one stage run side by side. Those that are timed have a stage to themselves.
# `bench` compiles a dozen searches, so a first run fills the cache beside the other checks.
STAGES = [
    (0.35, ["tests", "agreement", "kill_and_resume", "bench"]),
    (0.15, ["slots"]),
    (0.08, ["slots_in_graphs"]),
    (0.08, ["slots_ending_early"]),
    (0.21, ["training"]),  # whose self-play `slots` has compiled
    (0.13, ["bench"]),
]
# For a device that serves one process at a time.
STAGES_ALONE = [
    (0.25, ["tests"]),
    (0.10, ["agreement"]),
    (0.15, ["kill_and_resume"]),
    (0.10, ["slots"]),
    (0.05, ["slots_in_graphs"]),
    (0.05, ["slots_ending_early"]),
    (0.15, ["training"]),
    (0.15, ["bench"]),
]
SPARE_SECONDS = 5
XLA_FLAGS = {"slots_in_graphs": "--xla_gpu_enable_command_buffer=+WHILE"}


def start(check, folder, seconds, flags):
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": str(folder.parent / "compiled"),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    if check in XLA_FLAGS:
        environment["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {XLA_FLAGS[check]}"
    command = [sys.executable, HERE / "checks.py", check, folder, str(seconds)]
    folder.mkdir()
    with (folder / "log").open("w") as log:
        return subprocess.Popen(
            command + flags,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def end(process):
    """With whatever it has started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def outcome(process, folder, deadline):
    try:
        status = "failed" if process.wait(max(deadline - time.monotonic(), 0)) else "passed"
    except subprocess.TimeoutExpired:
        status = "out of time"
    end(process)
    found = {"status": status}
    if (folder / "figures.json").exists():
        found |= json.loads((folder / "figures.json").read_text())
    if status != "passed":
        found["log"] = (folder / "log").read_text(errors="replace")[-3000:]
    return found


def run_stage(checks, folders, seconds, flags):
    deadline = time.monotonic() + seconds
    with contextlib.ExitStack() as stack:
        processes = {}
        for check in checks:
            processes[check] = start(check, folders[check], seconds, flags)
            stack.callback(end, processes[check])
        return {check: outcome(processes[check], folders[check], deadline) for check in checks}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--small", action="store_true", help="sizes for trying it on a CPU")
    parser.add_argument("--alone", action="store_true", help="one process at a time, as on a TPU")
    parser.add_argument("--minutes", type=float, default=9.0)
    parser.add_argument("--out", type=Path, default=Path("on_device.json"))
    options = parser.parse_args()
    stages = STAGES_ALONE if options.alone else STAGES
    flags = [f"--{name}" for name in ("small", "alone") if getattr(options, name)]
    began, result = time.monotonic(), {"small": options.small}
    with tempfile.TemporaryDirectory() as work:
        for index, (share, checks) in enumerate(stages):
            # Time that a stage leaves goes to the later ones.
            left = 60 * options.minutes - SPARE_SECONDS - (time.monotonic() - began)
            seconds = left * share / sum(later for later, _ in stages[index:])
            folders = {check: Path(work, f"{index}-{check}") for check in checks}
            found = run_stage(checks, folders, seconds, flags)
            print({check: found[check]["status"] for check in checks}, flush=True)
            if len(checks) > 1:
                found.pop("bench")  # It was timed beside the others.
            result |= found | {"seconds": round(time.monotonic() - began)}
            options.out.write_text(json.dumps(result, indent=2) + "\n")
    print(f"Wrote {options.out}.")
    statuses = {result[check]["status"] for _, checks in stages for check in checks}
    sys.exit(statuses != {"passed"})


if __name__ == "__main__":
    main()
