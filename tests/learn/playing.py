"""Self-play as a plain list of everything that was played."""

import jax

from azjax import Gomoku

GAME, SLOTS, MOVES = Gomoku(4, in_a_row=3), 3, 70


def play(player):
    """Each move's samples, and the games after it."""
    games = jax.jit(player.init, static_argnums=2)(None, jax.random.key(0), SLOTS)
    step, log = jax.jit(player), []
    for move in range(MOVES):
        games, samples = step(None, jax.random.key(move), games)
        log.append(jax.device_get((samples, games)))
    return log


def drawn_from(buffer, played, count):
    """A batch from a replay of all those moves."""
    replay, add = buffer.init(SLOTS), jax.jit(buffer.add)
    for samples, _ in played:
        replay = add(replay, samples)
    sample = jax.jit(buffer.sample, static_argnums=2)
    return jax.device_get(sample(replay, jax.random.key(0), count))
