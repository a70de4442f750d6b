"""How strong is a model? Plays the matches of this folder's README, and draws its curves.

    python experiments/strength/measure.py RAPFI [--model MODEL --out DIR] [--only TEXT ...]

Each match leaves a file in DIR, which for the shipped model is `results`, and is not played twice
by one model. So the command resumes, and several with different `--only` can share the work.
A model is known only by its training: after changing the search or the opponent, use an empty DIR.
A DIR that you name also keeps the games.
"""

import argparse
import itertools
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.engines.levels import LEVELS
from azjax.records.openings import BOOKS
from azjax.storage.catalogue import DEFAULT_MODEL, MODEL_FOR_RULE, find_model, read_spec
from azjax.storage.folders import write_json

RESULTS = Path(__file__).with_name("results")
BRAIN = "pbrain-azjax"
GAMES, LEVEL_GAMES = 200, 40
SIMULATIONS = 0, 3, 12, 50, 200, 800
# Boards and stages are compared at a search that scores near 50%, where each game says most.
SHORT_SEARCH = 32


def matches(model, rapfi, curve):
    """Each match's name, the model that it measures, its two players and its other arguments."""

    def against_rapfi(options, nodes, model=model):
        return model, [f"{model},{options}", f"engine:{rapfi},nodes={nodes},processes=16"]

    def at_equal_time(seconds, model=model):
        brains = f"{BRAIN} --model {model},cores=1", rapfi
        return model, [f"engine:{brain},seconds={seconds},processes=1" for brain in brains]

    for sims, nodes in (200, 10**3), (200, 10**4), (200, 10**5), (800, 10**5):
        yield f"rapfi {nodes} at {sims}", *against_rapfi(f"sims={sims}", nodes), {}
    unaided = "sims=200,tactics=false,solver=0,proofs=false"
    yield "unaided", *against_rapfi(unaided, 10**4), {}
    for seconds in 0.2, 1:
        yield f"equal time {seconds} on 1", *at_equal_time(seconds), {}
    yield "20x20 at equal time", *at_equal_time(0.2), {"game": azjax.GameConfig(size=20)}
    if model == DEFAULT_MODEL:
        for rule in "standard", "renju":
            own, game = MODEL_FOR_RULE[rule], {"game": azjax.GameConfig(rule=rule)}
            yield f"{own} at equal time", *at_equal_time(0.2, own), dict(game)
            game["openings"] = BOOKS / "balanced15.txt"  # so that the rules can be compared
            yield f"{own} rapfi 10000 at 200", *against_rapfi("sims=200", 10**4, own), game
            yield f"{own} over {model}", own, [f"{m},sims=200" for m in (own, model)], game
        own = MODEL_FOR_RULE["renju"]
        yield f"{own} on even openings", *against_rapfi("sims=200", 10**4, own), {}

    game = azjax.GameConfig(size=13)
    yield "board 13", *against_rapfi(f"sims={SHORT_SEARCH}", 10**4), {"game": game}
    for fewer, more in itertools.pairwise(SIMULATIONS):
        yield f"simulations {more}", model, [f"{model},sims={n}" for n in (more, fewer)], {}
    ladder = ["random", *(f"{model},level={level}" for level in LEVELS)]
    for level, (lower, higher) in zip(LEVELS, itertools.pairwise(ladder), strict=True):
        yield f"level {level}", model, [higher, lower], {"games": LEVEL_GAMES}
    for stage in curve:
        players = against_rapfi(f"sims={SHORT_SEARCH}", 10**4, stage)
        yield f"training {training_of(stage)['positions']}", *players, {}
    if curve:
        half = training_of(curve[-1])["minutes"] / 2
        halfway = min(curve, key=lambda stage: abs(training_of(stage)["minutes"] - half))
        players = [f"{stage},sims={SHORT_SEARCH}" for stage in (curve[-1], halfway)]
        yield "last doubling", curve[-1], players, {"games": 2 * GAMES}
        players = [f"{stage},seconds=0.1,cores=1" for stage in (curve[-1], curve[0])]
        yield "last stage over first", curve[-1], players, {}


def lineage(card):
    """A card, and those of the models that it started from."""
    while card:
        yield card
        card = card.get("parent")


def training_of(model):
    """Positions and minutes, over its whole lineage."""
    cards = list(lineage(read_spec(find_model(model)).card))
    positions, seconds = (sum(card[key] for card in cards) for key in ("positions", "seconds"))
    return {"positions": positions, "minutes": round(seconds / 60, 1)}


def play(name, model, players, arguments, out):
    path, training = out / f"{name.replace(' ', '-')}.json", training_of(model)
    if not path.exists() or json.loads(path.read_text())["training"] != training:
        if BRAIN in players[0]:  # A cold brain would play its first moves without a search.
            subprocess.run([BRAIN, "--model", model, "--warm", "--cores", "1"], check=True)
        games = path.with_suffix(f".{training['positions']}.games")
        summary = azjax.match(*players, out=games, **{"games": GAMES} | arguments).summary()
        del summary["players"]  # They hold paths.
        write_json(path, {"name": name, "training": training} | summary)
        if out == RESULTS:
            shutil.rmtree(games)
    result = json.loads(path.read_text())
    score = "{:.1%} ({:.1%} to {:.1%})".format(result["score"], *result["score_interval"])
    print(f"{name}: {score}, {result['games']} games, forfeits {result['forfeits']}", flush=True)


def draw(out):
    from matplotlib.figure import Figure

    results = [json.loads(path.read_text()) for path in out.glob("*.json")]
    figure = Figure((9, 3.2), layout="constrained")
    by_time, by_search = figure.subplots(1, 2)

    stages = sorted(
        (r["training"]["minutes"], r["elo"], *r["elo_interval"])
        for r in results
        if r["name"].startswith("training")
    )
    minutes, elo, low, high = np.array(stages, float).reshape(-1, 4).T
    by_time.errorbar(minutes, elo, (elo - low, high - elo), marker="o")
    by_time.set(xscale="log", xlabel="minutes of training")
    by_time.minorticks_off()
    ticks = [10 * 2**doublings for doublings in range(7)]
    by_time.set_xticks(ticks, map(str, ticks))
    by_time.set_title(f"Elo at {SHORT_SEARCH} simulations, over Rapfi at 10,000 nodes")

    named = {r["name"]: r for r in results}
    steps = [named.get(f"simulations {n}") for n in SIMULATIONS[1:]]
    steps = [(r["elo"], *r["elo_interval"]) for r in itertools.takewhile(bool, steps)]
    gain, low, high = np.array(steps, float).reshape(-1, 3).T
    # The steps are independent matches, so their variances add.
    error = np.sqrt(np.cumsum(((high - low) / 2) ** 2))
    by_search.errorbar(list(map(str, SIMULATIONS[1:]))[: len(gain)], gain.cumsum(), error, fmt="o-")
    by_search.set(xlabel="simulations", title="Elo over no search")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.title.set_fontsize(10)
    figure.savefig(out / "elo.png", dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rapfi", help="the engine's program")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--only", nargs="+", default=[""], help="matches whose names hold these")
    parser.add_argument("--curve", nargs="+", default=[], help="its stages in order, as RUN@N")
    arguments = parser.parse_args()
    if arguments.model != DEFAULT_MODEL and not arguments.out:
        parser.error("another model needs an --out of its own")
    out = arguments.out or RESULTS
    use_compilation_cache()
    out.mkdir(parents=True, exist_ok=True)
    for name, *match in matches(arguments.model, arguments.rapfi, arguments.curve):
        if any(re.search(rf"\b{re.escape(text)}\b", name) for text in arguments.only):
            play(name, *match, out)
    draw(out)


if __name__ == "__main__":
    main()
