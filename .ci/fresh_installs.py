"""Does a fresh install work, with the dependencies' newest releases and no file of the checkout?

    python .ci/fresh_installs.py python3.11 python3.13 [--source wheel|git]

For each Python, this installs the last commit into new environments outside the checkout, once as
a wheel and once from its git URL. In each it trains, plays, solves and serves. It needs the
network, which is why it is not among the tests.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PATIENCE_SECONDS = 1200
SMALL_RUN = "selfplay.slots=16", "replay.min_positions=16", "search.simulations=4"
WIN_IN_FIVE = "f8 a1 g8 a15 h6 o1 h7 o15"


class Failure(Exception):
    pass


def run(*command: object, **how) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE_SECONDS, **how)
    if done.returncode:
        raise Failure(f"{' '.join(words)} exited with {done.returncode}:\n{done.stderr[-3000:]}")
    return done.stdout


def expect(wanted: str, output: str) -> None:
    if wanted not in output:
        raise Failure(f"expected {wanted!r} in:\n{output}")


def check_install(python: str, source: str, folder: Path) -> str:
    """Gives the versions that worked."""
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment["JAX_COMPILATION_CACHE_DIR"] = str(folder / "cache")
    there = {"cwd": folder, "env": environment}
    run(python, "-m", "venv", folder / "env", env=environment)

    pip, azjax = [programs / "python", "-m", "pip"], programs / "azjax"
    # Python 3.11's own pip refuses a named requirement whose git URL has no host.
    checkout = ROOT.as_uri().replace("file:///", "file://localhost/")
    url = f"git+{checkout}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", url, **there)
        url = next(folder.glob("azjax-*.whl")).as_uri()
    run(*pip, "install", "--no-compile", f"azjax[web] @ {url}", **there)

    settings = [word for setting in SMALL_RUN for word in ("--set", setting)]
    expect(
        "Finished 2 iterations", run(azjax, "train", "tiny", "--iterations", 2, *settings, **there)
    )
    expect("The engine plays", run(azjax, "play", "runs/tiny", "--sims", 4, input="c3\n", **there))
    expect('"win"', run(azjax, "solve", WIN_IN_FIVE, "--nodes", 20_000, "--json", **there))
    expect("= ", run(azjax, "gtp", "go9", "--sims", 4, input="genmove b\n", **there))
    check_server(azjax, there)

    installed = run(*pip, "freeze", **there).split()
    versions = [line for line in installed if line.startswith(("jax==", "flax=="))]
    return ", ".join([run(programs / "python", "--version").strip(), *versions])


def check_server(azjax: Path, there: dict) -> None:
    """The page and its files are served, and the shipped model makes a move."""
    command = [azjax, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **there) as server:
        deadline = threading.Timer(PATIENCE_SECONDS, server.kill)
        deadline.start()
        try:
            ready = next((line for line in server.stdout if line.startswith("Open ")), None)
            if ready is None:
                raise Failure("azjax serve ended before it was ready.")
            address = ready.split()[1]
            files = re.findall(r'"(static/[^"]+)"', fetch(address))
            if not files or not all(fetch(f"{address}/{name}") for name in files):
                raise Failure("the page lacks its script or its style.")
            game = {"client_session_id": "check", "human_color": "white", "n_simulations": 4}
            if json.loads(fetch(f"{address}/new_game", game))["move_count"] != 1:
                raise Failure("the web board's engine made no first move.")
        finally:
            deadline.cancel()
            server.terminate()


def fetch(address: str, body: dict | None = None) -> str:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(address, data, {"Content-Type": "application/json"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=PATIENCE_SECONDS) as answer:
        return answer.read().decode()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pythons", nargs="+", help="the interpreters to install with")
    parser.add_argument("--source", choices=["wheel", "git"], help="by default, both")
    arguments = parser.parse_args()
    failures = 0
    for python in arguments.pythons:
        for source in [arguments.source] if arguments.source else ["wheel", "git"]:
            with tempfile.TemporaryDirectory(prefix="azjax-install-") as folder:
                try:
                    outcome = f"works with {check_install(python, source, Path(folder))}"
                except (Failure, OSError, subprocess.TimeoutExpired) as failure:
                    failures += 1
                    outcome = f"FAILED: {failure}"
            print(f"{python}, from {source}: {outcome}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
