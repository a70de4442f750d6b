"""Samples to and from the columns of a shard, which docs/data.md lists."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from azjax.core.game import Game
from azjax.learn.samples import Batch, Samples
from azjax.learn.target_set import TargetSet
from azjax.learn.whole_games import targets_of_games
from azjax.storage.arrays import named_leaves
from azjax.storage.dataset import Arrays, decode_policy, encode_policy


def position_columns(game: Game, samples: Samples) -> dict[str, Any]:
    """Those that are known as soon as the position has been searched."""
    return named_leaves({"state": samples.states}) | {
        "policy": encode_policy(samples.policy),
        "value": samples.value.astype(jnp.float16),
        "to_play": jax.vmap(game.to_play)(samples.states).astype(jnp.int8),
        "ply": samples.ply.astype(jnp.int16),
    }


def game_rows(shard: Arrays) -> np.ndarray:
    """`[P]`: each position's row of `moves`."""
    return shard["game"] % 2**32


def shard_batch(targets: TargetSet, shard: Arrays) -> Batch:
    """Every position of a shard, with the targets that the replay would have given it."""
    like = jax.eval_shape(targets.game.init)
    state_columns = [shard[name] for name in named_leaves({"state": like})]
    states = jax.tree.unflatten(jax.tree.structure(like), state_columns)
    policy: Any = decode_policy(shard["policy"])
    value: Any = shard["value"].astype(np.float32)
    game = game_rows(shard)
    is_last = np.append(game[1:] != game[:-1], True)
    return targets_of_games(
        targets,
        Batch(states, policy, value),
        ply=shard["ply"],
        following=np.where(is_last, -1, np.arange(len(game)) + 1),
        moves=shard["moves"][game],
        first_return=shard["outcome"] * (1 - 2 * shard["to_play"]),
    )
