"""Learning who ends up with each point: Wu, "Accelerating Self-Play Learning in Go" (2019)."""

import jax.numpy as jnp
import optax
from jax import Array

from azjax.core.game import Game, HasOwners
from azjax.core.types import State
from azjax.learn.losses import Terms, alphazero_loss
from azjax.learn.samples import Batch
from azjax.learn.targets import Later, Target
from azjax.nets.network import Prediction

# Twice KataGo's, since only the games that are played out have this target.
OWNERSHIP_WEIGHT = 3.0


class FinalOwners(Target):
    """`[A]`: 1 for each point that the mover ends with, and -1 for the opponent's.

    A game that is conceded has none, since its board was never counted.
    """

    name, holds, view, dtype = "final_owners", "per_action", "mover", jnp.int8

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        assert isinstance(game, HasOwners)
        after = game.step(later.state, later.action)
        owners = game.owners(after).ravel()
        return jnp.pad(owners, (0, game.num_actions - len(owners))), game.is_terminal(after)


def loss_with_ownership(
    prediction: Prediction, batch: Batch, game: Game, value_weight: float = 1.0
) -> tuple[Array, Terms]:
    """`alphazero_loss`, and the cross-entropy of the `[B, H * W]` ownership logits in `extras`."""
    total, terms = alphazero_loss(prediction, batch, game, value_weight)
    logits, targets = prediction.extras, batch._asdict()
    movers_share = (targets["final_owners"][:, : logits.shape[1]] + 1) / 2
    is_known = targets["final_owners_mask"]
    errors = optax.sigmoid_binary_cross_entropy(logits, movers_share).mean(axis=1)
    ownership_loss = (errors * is_known).sum() / jnp.maximum(is_known.sum(), 1)
    return total + OWNERSHIP_WEIGHT * ownership_loss, terms | {"ownership_loss": ownership_loss}
