"""Writes the openings that settings are tuned on. Published matches use others.

    python experiments/plateau/make_openings.py MODEL

Of many random openings of 4 to 7 moves, it keeps those that the model's search rates most even.
"""

import sys
from pathlib import Path

import jax
import numpy as np

import azjax
from azjax.core.stepping import random_opening

DRAWN, KEPT, SIMULATIONS = 1500, 300, 64

model = azjax.load(sys.argv[1])
keys = jax.random.split(jax.random.key(0), DRAWN)
states, moves = jax.jit(jax.vmap(lambda key: random_opening(model.game, key, 4, 7)))(keys)
search = jax.jit(model.search(simulations=SIMULATIONS))
values = search(model.weights, jax.random.key(1), states).value
most_even = np.asarray(moves)[np.sort(np.argsort(np.abs(values))[:KEPT])]
lines = [" ".join(map(model.game.format_move, row[row >= 0])) for row in most_even]
Path(__file__).with_name("tuning_openings.txt").write_text("\n".join(lines) + "\n")
