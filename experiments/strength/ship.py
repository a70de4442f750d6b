"""Makes a model the shipped one for its rule or for Go. Its card gets any scores of measure.py.

    python experiments/strength/ship.py MODEL --runs RUN ...

The model, and each one that it started from, must come from a preset as it stands, with any seed.
`--runs` are the runs that made them, newest first, as far back as a shipped model.
Run it again on the shipped model after more matches: only the card then changes.
"""

import argparse
import json
import re
import shutil
import sys

import numpy as np
from measure import RESULTS, lineage, training_of

import azjax
from azjax.config.files import differences, preset_names
from azjax.runs.request import FREE_TO_CHANGE
from azjax.storage import folders
from azjax.storage.catalogue import GO_MODEL, MODEL_FOR_RULE, SHIPPED, find_model, read_spec


def preset_of(card):
    trained = azjax.Config.model_validate(card["config"])
    for name in preset_names():
        changed = differences(azjax.load_config(name), trained)
        if all(key.startswith((*FREE_TO_CHANGE, "seed", "play.")) for key in changed):
            return name
    sys.exit("The model, or one that it started from, has the settings of no preset.")


def cpu_hours(card, metrics):
    """By iteration, since a run may resume on other cores. It is taken to have had them alone."""
    lines = metrics[: card["iterations"]]
    if len(lines) < card["iterations"] or (lines and lines[-1]["positions"] > card["positions"]):
        sys.exit("A run in --runs did not make the model in its place; name them newest first.")
    seconds = np.diff([0, *(line["seconds"] for line in lines)])
    hours = seconds @ [line["devices"] for line in lines] / 3600
    return round(float(hours), 2) if card["device"].split()[2] == "cpu" else 0


def strength(model):
    for path in sorted(RESULTS.glob("*.json")):
        result = json.loads(path.read_text())
        budgets = re.search(r"rapfi (\d+) at (\d+)$", result["name"])
        if budgets and result["training"] == training_of(model):
            yield {
                "simulations": int(budgets[2]),
                "opponent": f"Rapfi 0.43, classical220723, {int(budgets[1]):,} nodes",
                **{key: result[key] for key in ("games", "score", "score_interval")},
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--runs", nargs="+", default=[])
    arguments = parser.parse_args()
    model = arguments.model
    source = find_model(model)
    if not any(source.glob("*.safetensors")):
        sys.exit("The model is in format 1; load it and save it, and ship that copy.")
    spec = read_spec(source).model_dump(mode="json")
    for card in lineage(spec["card"]):
        card["preset"] = preset_of(card)
    uncounted = [card for card in lineage(spec["card"]) if "cpu_hours" not in card]
    if len(arguments.runs) != len(uncounted):
        sys.exit(f"--runs must name {len(uncounted)}: one for each stage that was never shipped.")
    for card, run in zip(uncounted, arguments.runs, strict=True):
        card["cpu_hours"] = cpu_hours(card, azjax.Run(run).metrics)
    in_all = sum(card["cpu_hours"] for card in lineage(spec["card"]))
    spec["card"]["cpu_hours_in_all"] = round(in_all, 1)

    spec["search"] = azjax.load_config(spec["card"]["preset"]).play.model_dump(mode="json")
    spec["card"]["strength"] = list(strength(model))
    is_go = spec["game"]["name"] == "go_9x9"
    name = GO_MODEL if is_go else MODEL_FOR_RULE[spec["game"]["rule"]]
    with folders.sealing(SHIPPED / name, "model") as draft:
        for weights in source.glob("*.safetensors"):
            shutil.copy(weights, draft)
        folders.write_json(draft / "model.json", spec)


if __name__ == "__main__":
    main()
