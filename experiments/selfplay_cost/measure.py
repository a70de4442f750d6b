"""What does a move of `laptop`'s self-play cost: beside the bare network, under renju, and at ten
times the games or the simulations? It uses a model's network, and plays into the middle game.

python experiments/selfplay_cost/measure.py [MODEL]
"""

import statistics
import sys
import time

import jax

import azjax
from azjax.parts import Parts
from azjax.training.alphazero import AlphaZero
from azjax.training.devices import Devices

CASES = {
    "laptop": {},
    "renju": {"game.rule": "renju"},
    "10x games": {"selfplay.slots": 320},
    "10x simulations": {"search.simulations": 160},
}
WARM_UP_MOVES, TIMED_MOVES = 15, 7


class SelfPlay:
    def __init__(self, settings: dict, model: azjax.Model) -> None:
        settings = {"network": model.spec.networks["main"].model_dump()} | settings
        self.plan = AlphaZero(azjax.load_config("laptop", settings), Parts(), Devices())
        self.weights = weights = model.weights
        self.games, self.key = self.plan.start(weights).games, jax.random.key(0)
        self.program = (
            azjax.compiled(self.plan.player).lower(weights, self.key, self.games).compile()
        )
        # The root is evaluated too.
        self.evaluations = len(self.games.history) * (self.plan.config.search.simulations + 1)

    def __call__(self) -> object:
        self.key = jax.random.split(self.key)[0]
        self.games, _ = self.program(self.weights, self.key, self.games)
        return self.games


def main() -> None:
    model = azjax.load(*sys.argv[1:2])
    cases = {name: SelfPlay(settings, model) for name, settings in CASES.items()}
    laptop = cases["laptop"]
    for _ in range(WARM_UP_MOVES):
        jax.block_until_ready([laptop(), cases["renju"]()])
    cases["10x simulations"].games = laptop.games
    planes = azjax.compiled(laptop.plan.network.planes)(laptop.games.states)
    apply = azjax.compiled(laptop.plan.network.apply)
    jobs = {"network": lambda: [apply(model.weights, planes) for _ in range(17)], **cases}

    seconds = {name: [] for name in jobs}
    for _ in range(TIMED_MOVES):
        for name, job in jobs.items():
            began = time.perf_counter()
            jax.block_until_ready(job())
            seconds[name].append(time.perf_counter() - began)
    network_rate = laptop.evaluations / statistics.median(seconds["network"])
    print(f"bare network: {network_rate:.0f} evaluations a second")
    print("case             seconds a move  share of that rate  working memory, MB")
    for name, case in cases.items():
        move = statistics.median(seconds[name])
        memory = case.program.memory_analysis().temp_size_in_bytes / 2**20
        print(f"{name:16}{move:15.3f}{case.evaluations / move / network_rate:20.2f}{memory:20.1f}")


if __name__ == "__main__":
    main()
