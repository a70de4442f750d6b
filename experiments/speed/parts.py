"""Where does the default preset's time go on one core, and how many evaluations decide nothing?

    python experiments/speed/parts.py RUN [--out FILE]

RUN is a trained `laptop` run, so that the positions and the trees are those of real training.
"""

import argparse
import dataclasses
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import azjax
from azjax.core.batching import stack
from azjax.core.cores import use_cores
from azjax.core.devices import Devices
from azjax.core.stepping import play_forced_replies
from azjax.learn.alphazero import AlphaZero
from azjax.learn.setup import Setup
from azjax.nets.flops import forward_flops
from azjax.runs.benchmark.jobs import Job, matmul_job, time_jobs
from azjax.search.evaluators import MASKED

CORES, WARM_UP_MOVES, MOVES = 2, 60, 40


def one_cores_share(size=15):
    whole = azjax.load_config("laptop")
    changes = {
        "game.size": size,
        "selfplay.slots": whole.selfplay.slots // CORES,
        "learning.batch_size": whole.learning.batch_size // CORES,
        "replay.capacity": whole.replay.capacity // CORES,
    }
    config = azjax.load_config(whole, changes)
    return AlphaZero(Setup.build(config, Devices(jax.devices()[:1], "one thread")))


def played_in(alphazero, weights):
    state = alphazero.init(weights)
    for _ in range(WARM_UP_MOVES):
        games, samples = alphazero.play_move(state)
        state = state.after_move(games=games, replay=alphazero.remember(state.replay, samples))
    return state


def self_play_job(alphazero, start):
    def run():
        state = start
        for _ in range(MOVES):
            state = state.after_move(games=alphazero.play_move(state)[0])
        return state.games

    return Job(run, MOVES * alphazero.slot_share * (alphazero.config.search.simulations + 1))


def searches(player, weights, games):
    """The trees of some moves of self-play, `[MOVES, B, ...]`."""

    def move(key, games):
        tree = player.search(weights, jax.random.split(key)[0], games.states).tree
        return player(weights, key, games)[0], tree

    program, trees = azjax.compiled(move), []
    for number in range(2 * MOVES):
        games, tree = program(jax.random.key(number), games)
        trees.append(jax.device_get(tree))
    return stack(trees[MOVES:])


def waste(trees):
    """Shares of all evaluations; and of the searches."""
    exists, proven = trees.node_visits > 0, trees.embeddings.proven
    one_move = exists & ~proven & ((trees.children_prior_logits > MASKED).sum(axis=-1) == 1)
    shares = {
        "of a position with one move": one_move.mean(),
        "spent on a settled edge": (~exists).mean(),
        "of a position that is then proven": (exists & proven).mean(),
        "searches of a root with one move": one_move[:, :, 0].mean(),
    }
    return {name: round(float(share), 3) for name, share in shares.items()}


def part_jobs(alphazero, weights, trees):
    """Each part alone, on the batches of leaves that those searches evaluated."""
    game, network = alphazero.setup.game, alphazero.setup.network
    batches = jax.tree.map(
        lambda a: jnp.asarray(a[::4].swapaxes(1, 2).reshape(-1, a.shape[1], *a.shape[3:])),
        trees.embeddings.state,
    )
    parts = {
        "network, with its inputs": lambda s: network.apply(weights, network.inputs(s))[:2],
        "tactics": jax.vmap(game.tactics),
        "solver": lambda s: game.forced_wins(s, alphazero.config.search.solver),
        "forced replies": lambda s: play_forced_replies(game, s, ~s.over),
    }

    def job(part):
        program = azjax.compiled(lambda all_: jax.lax.map(part, all_), tuning="one thread")
        return Job(lambda: program(batches), batches.player.size)

    return {name: job(part) for name, part in parts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/parts.json")
    arguments = parser.parse_args()
    use_cores(1)
    weights, alphazero, large = (
        azjax.load(arguments.run).weights,
        one_cores_share(),
        one_cores_share(20),
    )
    state = played_in(alphazero, weights)
    search = dataclasses.replace(alphazero.player.search, forced_replies=False, skip_settled=False)
    plain = searches(dataclasses.replace(alphazero.player, search=search), weights, state.games)
    samples = alphazero.steps_a_call * alphazero.batch_share
    jobs = {
        "self-play": self_play_job(alphazero, state),
        "self-play on 20x20": self_play_job(large, played_in(large, weights)),
        **part_jobs(alphazero, weights, plain),
        "learning, a sample": Job(
            lambda: alphazero.update(state, alphazero.data(state), alphazero.steps_a_call), samples
        ),
        "matmul": matmul_job(),
    }
    rates = {name: timing.rate for name, timing in time_jobs(jobs, repeats=5).items()}
    gflops = rates.pop("matmul")
    costs = {name: 1e6 / rate for name, rate in rates.items()}
    costs["the network's products, at the core's best rate"] = (
        forward_flops(alphazero.setup.network) / gflops / 1e3
    )
    result = {
        "microseconds an evaluation": {name: np.round(cost, 1) for name, cost in costs.items()},
        "matmul_gflops": round(gflops, 1),
        "evaluations, without forced_replies and skip_settled": waste(plain),
        "evaluations, with them": waste(searches(alphazero.player, weights, state.games)),
    }
    arguments.out.write_text(json.dumps(result, indent=2) + "\n")
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
