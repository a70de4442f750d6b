"""A data set's shards as batches, for supervised learning and for a user's own code."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from azjax.config.plugins import Plugins, as_sequence, require_trust
from azjax.core.batching import rebatched
from azjax.core.compiling import compiled
from azjax.core.game import Game, input_planes
from azjax.core.types import State
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.learn.samples import Batch, batch_of
from azjax.learn.setup import build_targets
from azjax.learn.target_set import Shapes, TargetSet, targets_of_games
from azjax.storage.dataset import EXTRA, MARKER, Arrays, DataFolder, decode_policy
from azjax.storage.folders import local_path
from azjax.storage.model import named_leaves


def read_data(
    path: str | Path,
    batch_size: int = 1024,
    *,
    seed: int | None = None,
    inputs: Sequence[str] = ("plain",),
    td_lambda: float = 1.0,
    targets: Sequence[Any] = (),
    game: Game | None = None,
    trust: bool = False,
) -> Iterator[Batch]:
    """Every position of a data set, once, in NumPy batches; the last batch may be short.

    One shard is read at a time, and its digest is checked first. A batch has `states`, `planes`
    `[B, H, W, C]`, the search's `policy` `[B, A]`, and `value` `[B]` for the mover. It has the
    search's extras too, if there were any.

    Args:
        path: a folder that `azjax selfplay` wrote.
        batch_size: positions a batch.
        seed: shuffles the shards, and the positions of each. By default they come game by game.
        inputs: the groups of planes, as in `network.inputs`.
        td_lambda: the value is the game's outcome at 1, and the search's value at 0.
        targets: your own, as docs/extending.md describes. Each adds NAME and NAME_mask.
        game: your own game, if the set is of one.
        trust: import that game by the name that the set gives.
    """
    folder = DataFolder(local_path(path))
    if not folder.exists:
        raise UserError(
            f"{path} is not a data set, since it has no {MARKER}; name a folder that "
            "`azjax selfplay` wrote."
        )
    if not isinstance(batch_size, int | np.integer) or batch_size < 1:
        raise UserError(
            f"a batch must hold 1 position or more, not {batch_size}.", argument="batch_size"
        )
    if not 0 <= td_lambda <= 1:
        raise UserError(f"lambda must be from 0 to 1, not {td_lambda}.", argument="td_lambda")
    require_trust(path, {"game": folder.game().name}, Plugins(game=game), trust)
    rules = build_game(folder.game(), game)
    target_set = TargetSet(rules, td_lambda, build_targets(targets), stored_extras(path))
    planes_program = _planes_program(rules, tuple(as_sequence(inputs)))

    shards = folder.manifest()["shards"]
    rng = None if seed is None else np.random.default_rng(seed)
    if rng is not None:
        rng.shuffle(shards)
    pools = (shard_batch(target_set, folder.read(shard)) for shard in shards)
    return (
        batch_of(**batch._asdict(), planes=np.asarray(planes_program(batch.states)))
        for batch in rebatched(pools, batch_size, rng)
    )


@functools.lru_cache(maxsize=4)  # A loop reads its set once an epoch.
def _planes_program(game: Game, inputs: tuple[str, ...]) -> Callable[[State], jax.Array]:
    planes_of = functools.partial(input_planes, game, inputs)
    jax.eval_shape(lambda: planes_of(game.init()))  # It refuses planes that the game lacks.
    return compiled(jax.vmap(planes_of))


def stored_extras(path: str | Path) -> Shapes:
    """Of one position of a data set. Game records have none."""
    folder = DataFolder(local_path(path))
    extras = folder.manifest()["made_by"].get("extras") if folder.exists else None
    return {name: jax.ShapeDtypeStruct(*like) for name, like in (extras or {}).items()}


def game_rows(shard: Arrays) -> np.ndarray:
    """`[P]`: each position's row of `moves`."""
    return shard["game"] % 2**32


def shard_batch(targets: TargetSet, shard: Arrays) -> Batch:
    """Every position of a shard, with the targets that the replay would have given it."""
    like = jax.eval_shape(targets.game.init)
    state_columns = [shard[name] for name in named_leaves({"state": like})]
    states = jax.tree.unflatten(jax.tree.structure(like), state_columns)
    policy: Any = decode_policy(shard["policy"])
    if targets.td_lambda == 1 and not targets.own and not targets.extras:
        outcome: Any = shard["outcome"].astype(np.float32)
        return Batch(states, policy, outcome)  # There is nothing to add up.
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
        extras={name: shard[EXTRA + name] for name in targets.extras},
    )
