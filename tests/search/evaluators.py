"""Evaluators that need no training."""

import dataclasses

import jax
import jax.numpy as jnp

from azjax import Evaluation, Gomoku
from azjax.core.batching import stack


@dataclasses.dataclass(frozen=True)
class Blank:
    game: Gomoku

    def __call__(self, params, key, states):
        zeros = jnp.zeros(len(states.board))
        return Evaluation(jnp.zeros((len(zeros), self.game.num_actions)), zeros, zeros != 0)


@dataclasses.dataclass(frozen=True)
class Arbitrary:
    """A fixed function of the board with no ties, which would be broken at random."""

    game: Gomoku

    def __call__(self, params, key, states):
        points = self.game.num_actions
        mix = jax.random.normal(jax.random.key(1), (points + 1, points + 1))
        noise = jnp.sin(states.board.reshape(-1, points) @ mix[1:] + mix[0])
        return Evaluation(2 * noise[:, 1:], 0.6 * noise[:, 0], jnp.zeros(len(noise), bool))


def positions(game, *move_lists):
    return stack([game.position(moves) for moves in move_lists])
