"""How does `laptop` learn? Draws a run's curves; needs the `plots` extra.

azjax train laptop
cp runs/laptop/metrics.jsonl experiments/laptop_curves/
python experiments/laptop_curves/plot.py
"""

import json
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
TITLES = {
    "elo": "Elo over the first weights, 95% interval",
    "policy_loss": "Policy loss",
    "value_loss": "Value loss",
    "game_length": "Moves a game",
    "black_win_rate": "Black's win rate",
    "games": "Games played",
}


def main() -> None:
    lines = [json.loads(line) for line in (HERE / "metrics.jsonl").read_text().splitlines()]
    figure, axes = plt.subplots(2, 3, figsize=(11, 5.5), sharex=True, layout="constrained")
    for axis, (key, title) in zip(axes.flat, TITLES.items(), strict=True):
        known = [line for line in lines if line.get(key) is not None]
        minutes = [line["seconds"] / 60 for line in known]
        axis.plot(minutes, [line[key] for line in known], "o-" if key == "elo" else "-")
        if key == "elo":
            low, high = zip(*(line["elo_interval"] for line in known), strict=True)
            axis.fill_between(minutes, low, high, alpha=0.2)
        axis.set_title(title, fontsize=11)
        axis.grid(alpha=0.3)
    figure.supxlabel("Minutes of training")
    figure.savefig(HERE / "curves.png", dpi=90)


if __name__ == "__main__":
    main()
