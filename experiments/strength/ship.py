"""Makes a model the shipped one for its rule, with the scores that measure.py found on its card.

    python experiments/strength/ship.py MODEL

The model, and each one that it started from, must come from a preset as it stands, with any seed.
Run it again on the shipped model after more matches: only the card then changes.
"""

import argparse
import json
import re
import shutil
import sys

from measure import RESULTS, lineage, training_of

import azjax
from azjax.config.files import differences, preset_names
from azjax.runs.request import FREE_TO_CHANGE
from azjax.storage import folders
from azjax.storage.catalogue import MODEL_FOR_RULE, SHIPPED, find_model, read_spec


def preset_of(card):
    trained = azjax.Config.model_validate(card["config"])
    for name in preset_names():
        changed = differences(azjax.load_config(name), trained)
        if all(key.startswith((*FREE_TO_CHANGE, "seed", "play.")) for key in changed):
            return name
    sys.exit("The model, or one that it started from, has the settings of no preset.")


def cpu_hours(card):
    """This takes the run to have had its cores to itself."""
    count, kind = card["device"].split(" x ")
    return round(int(count) * card["seconds"] / 3600, 2) if kind == "cpu" else 0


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
    model = parser.parse_args().model
    source = find_model(model)
    spec = read_spec(source).model_dump(mode="json")
    for card in lineage(spec["card"]):
        card["preset"] = preset_of(card)
        card["cpu_hours"] = cpu_hours(card)
    in_all = sum(card["cpu_hours"] for card in lineage(spec["card"]))
    spec["card"]["cpu_hours_in_all"] = round(in_all, 1)

    spec["search"] = azjax.load_config(spec["card"]["preset"]).play.model_dump(mode="json")
    spec["card"]["strength"] = list(strength(model))
    with folders.sealing(SHIPPED / MODEL_FOR_RULE[spec["game"]["rule"]], "model") as draft:
        unsealed = shutil.ignore_patterns(folders.MANIFEST)
        shutil.copytree(source, draft, ignore=unsealed, dirs_exist_ok=True)
        folders.write_json(draft / "model.json", spec)


if __name__ == "__main__":
    main()
