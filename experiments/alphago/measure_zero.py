"""Does self-play alone beat the pipeline that learnt from games, as AlphaGo Zero's did?

python experiments/alphago/measure_zero.py DIR [SCALE]

The shipped `go9` plays. AlphaGo is trained as in measure_go.py, unless DIR has it already.
"""

from measure_go import LEVEL_10, measure


def matches(folder):
    return {
        "go9 against GNU Go": ("go9,sims=400", LEVEL_10, 200),
        "go9 against AlphaGo": ("go9,sims=300", f"{folder / 'alphago'},sims=300", 200),
    }


if __name__ == "__main__":
    measure(matches, "results_zero.json")
