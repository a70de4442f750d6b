"""What do ten times the games, and ten times the simulations, cost a move of self-play?

python experiments/scaling/measure.py
"""

import statistics
import time

import jax

import azjax
from azjax.training.plan import Plan

CASES = [(8, 32), (80, 32), (8, 320)]


def main() -> None:
    moves = {}
    for slots, simulations in CASES:
        settings = {
            "network.channels": 24,
            "selfplay.slots": slots,
            "search.simulations": simulations,
        }
        plan = Plan(azjax.load_config("laptop", settings))
        state = plan.start()
        arguments = state.champion, state.key, state.games
        moves[slots, simulations] = (
            azjax.compiled(plan.player).lower(*arguments).compile(),
            arguments,
        )
    seconds = {case: [] for case in CASES}
    for _ in range(6):
        for case, (program, arguments) in moves.items():
            began = time.perf_counter()
            jax.block_until_ready(program(*arguments))
            seconds[case].append(time.perf_counter() - began)
    print("games  simulations  seconds a move  working memory, MB")
    for case, (program, _) in moves.items():
        memory = program.memory_analysis().temp_size_in_bytes / 2**20
        print(f"{case[0]:5}{case[1]:13}{statistics.median(seconds[case][1:]):16.3f}{memory:20.1f}")


if __name__ == "__main__":
    main()
