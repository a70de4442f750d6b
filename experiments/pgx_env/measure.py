"""Random steps a CPU second on 15x15 Gomoku: the bare game, `azjax.as_pgx`, and OpenSpiel."""

import argparse
import json
import random
import statistics
import time

import jax
import jax.numpy as jnp
import pyspiel
from pgx.experimental import auto_reset

import azjax

GAMES, STEPS = 256, 100


def in_jax(init, step, legal, observe=None):
    """A function that plays some steps, and says how many. Finished games start again."""

    def one(state, key):
        draw, reset = jax.random.split(key)
        counts = jnp.cumsum(legal(state))
        action = jnp.argmax(counts > jax.random.uniform(draw) * counts[-1])
        state = step(state, action, reset)
        return state, observe and observe(state)

    def turn(carry, key):
        # The observation is carried, so that the compiler cannot leave it out.
        after = jax.vmap(one)(carry[0], jax.random.split(key, GAMES))
        return (jax.lax.optimization_barrier(after) if observe else after), None

    states = jax.jit(jax.vmap(init))(jax.random.split(jax.random.key(0), GAMES))
    start = states, observe and jax.jit(jax.vmap(observe))(states)
    keys = jax.random.split(jax.random.key(1), STEPS)
    program = azjax.compiled(lambda start: jax.lax.scan(turn, start, keys)[0])
    return lambda: jax.block_until_ready(program(start)) and GAMES * STEPS


def in_open_spiel(observes):
    game = pyspiel.load_game("gomoku", {"size": 15, "connect": 5})

    def play():
        state = game.new_initial_state()
        for _ in range(STEPS * 20):
            state.apply_action(random.choice(state.legal_actions()))
            if state.is_terminal():
                state = game.new_initial_state()
            if observes:
                state.observation_tensor()
        return STEPS * 20

    return play


def players():
    game = azjax.Gomoku(15)
    env = azjax.as_pgx(game)
    resetting = auto_reset(env.step, env.init)

    def bare_step(state, action, key):
        state = game.step(state, action)
        return jax.lax.cond(state.over, game.init, lambda: state)

    def unobserved(function):
        return lambda *given: function(*given).replace(observation=jnp.zeros(()))

    bare = lambda key: game.init(), bare_step, game.legal_actions
    mask = lambda state: state.legal_action_mask  # noqa: E731
    blind = auto_reset(unobserved(env.step), unobserved(env.init))
    return {
        "bare game": in_jax(*bare),
        "as_pgx": in_jax(unobserved(env.init), blind, mask),
        "OpenSpiel": in_open_spiel(observes=False),
        "bare game, observed": in_jax(*bare, game.observe),
        "as_pgx, observed": in_jax(env.init, resetting, mask, lambda state: ()),
        "OpenSpiel, observed": in_open_spiel(observes=True),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    rounds, plays = parser.parse_args().rounds, players()
    rates = {name: [] for name in plays}
    for _ in range(1 + rounds):  # They take turns, and the first round compiles.
        for name, play in plays.items():
            began = time.process_time()
            rates[name].append(play() / (time.process_time() - began))
    print(json.dumps({n: round(statistics.median(r[1:])) for n, r in rates.items()}, indent=2))


if __name__ == "__main__":
    main()
