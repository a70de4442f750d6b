"""Does the student beat its teacher, and does each part help? It needs the `plots` extra.

python experiments/amazons/measure.py DIR
"""

import json
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

import azjax
from azjax.core.compiling import use_compilation_cache

HERE = Path(__file__).parent
GAMES, NOISE_GAMES, NOISES = 200, 100, (0.5, 2.0)


def teach(run, *options):
    command = [sys.executable, "-m", "azjax", "amazons", "--run", run, *options]
    subprocess.run(list(map(str, command)), check=True)
    return json.loads((run / "model" / "model.json").read_text())["card"]


def play(first, second, games):
    summary = azjax.match(first, second, games=games).summary()
    return {key: summary[key] for key in ("games", "score", "score_interval")}


def plot(losses):
    figure = Figure((8, 2.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    for axes, name, style in (
        (left, "movement", "-"),
        (left, "arrow", "--"),
        (right, "attention", "-"),
    ):
        steps = [40 * (point + 1) for point in range(len(losses[name]))]
        axes.plot(steps, losses[name], style, label=name)
        axes.set_xlabel("steps")
        axes.legend()
    left.set(title="Autoencoders: squared error")
    right.set(title="Graph attention: cross-entropy")
    figure.savefig(HERE / "losses.png", dpi=90)


def main():
    use_compilation_cache()
    out = Path(sys.argv[1])
    student = out / "student"
    plot(teach(student, "--games", GAMES)["losses"])
    matches = json.loads((student / "results.json").read_text())
    results = {
        name: {key: m[key] for key in ("games", "score", "score_interval")}
        for name, m in matches.items()
    }

    results["uct-ae with depth normalisation at 20 nodes"] = play(
        f"{student},nodes=20", f"{student},variant=uct-ae,backup=depth,nodes=20", GAMES
    )
    for noise in NOISES:
        other = out / f"noise-{noise}"
        card = teach(other, "--noise", noise, "--games", 0)
        results[f"noise {noise}"] = {
            "correlation": card["correlation_with_heuristic"],
            "against its teacher": play(
                f"{other},nodes=20", f"{other},variant=teacher,nodes=20", NOISE_GAMES
            ),
            "against the default student": play(
                f"{other},nodes=20", f"{student},nodes=20", NOISE_GAMES
            ),
        }
    (HERE / "results.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
