"""Makes a model the shipped one, with the scores that measure.py found for it on its card.

    python experiments/strength/ship.py MODEL [--preset NAME] [--device TEXT] [--cpu-hours H]

Run it again on `gomoku15` after more matches: only the card then changes.
"""

import argparse
import json
import re
import shutil

from measure import RESULTS, lineage, training_of

from azjax.storage import folders
from azjax.storage.catalogue import DEFAULT_MODEL, SHIPPED, find_model, read_spec


def strength(model):
    for path in sorted(RESULTS.glob("*.json")):
        result = json.loads(path.read_text())
        budgets = re.fullmatch(r"rapfi (\d+) at (\d+)", result["name"])
        if budgets and result["training"] == training_of(model):
            yield {
                "simulations": int(budgets[2]),
                "opponent": f"Rapfi 0.43, classical220723, {int(budgets[1]):,} nodes",
                **{key: result[key] for key in ("games", "score", "score_interval")},
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("--preset", help="the one that its last stage used")
    parser.add_argument("--device", help="what that stage ran on")
    parser.add_argument("--cpu-hours", type=float, help="that stage's processor time")
    facts = vars(parser.parse_args())
    model = facts.pop("model")
    source = find_model(model)
    spec = read_spec(source).model_dump(mode="json")
    spec["card"] |= {key: fact for key, fact in facts.items() if fact is not None}
    cpu_hours = sum(card.get("cpu_hours", 0) for card in lineage(spec["card"]))
    spec["card"]["cpu_hours_in_all"] = round(cpu_hours, 1)
    spec["card"]["strength"] = list(strength(model))
    with folders.sealing(SHIPPED / DEFAULT_MODEL, "model") as draft:
        unsealed = shutil.ignore_patterns(folders.MANIFEST)
        shutil.copytree(source, draft, ignore=unsealed, dirs_exist_ok=True)
        folders.write_json(draft / "model.json", spec)


if __name__ == "__main__":
    main()
