"""Self-play with fixed weights, in as many slots as the devices need, as a data set's columns."""

import dataclasses
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.files import override
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.core.compiling import Call, compiled, on_cpu
from azjax.core.devices import REPLICATED, SHARDED, Devices, choose_devices, own_key
from azjax.core.types import PRNGKey
from azjax.learn import parts
from azjax.learn.replay import ReplayBuffer
from azjax.learn.selfplay import Games
from azjax.learn.starts import reads_replay
from azjax.models.model import Model
from azjax.nets.network import Weights
from azjax.runs import resources
from azjax.runs.datasets.request import DataRequest
from azjax.runs.openings import digest_of, read_starts
from azjax.search.building import build_search
from azjax.storage.dataset import EXTRA, encode_policy
from azjax.storage.model import named_leaves

ANY_SEED = np.zeros(2, np.uint32)

# The slots that keep one device busy. An accelerator's are those of the `gpu` preset.
CORE_SLOTS, ACCELERATOR_SLOTS = 32, 4096
# A slot holds several copies of its tree, beside a network's activations.
MEMORY_FOR_TREES = 1 / 16
# For each device, the host holds this many bytes of games in progress at most.
HOST_BYTES = 2**30


class Move(NamedTuple):
    """One move in every slot."""

    position: dict[str, Array]  # [B, ...] by column
    ended: Array  # these are the fields of `Samples`
    returns: Array
    moves: Array


class Generator:
    """The compiled programs of self-play. Its `seed` is `[2]` uint32."""

    def __init__(self, model: Model, config: Config, devices: Devices) -> None:
        self.network = model.network
        self.slot_share = devices.share("selfplay.slots", config.selfplay.slots)
        searches, listed = parts.Searches(model.network, config), read_starts(config, model.game)
        starts = [own for own in parts.build_starts(config) if not reads_replay(own)]
        for own in starts:
            parts.try_starts(own, ReplayBuffer(model.game, window=1))
        player = parts.build_player(searches, starts, listed)
        extras = {name: [list(a.shape), _stored(a.dtype)] for name, a in searches.extras().items()}
        # What must stay the same for the set to be of one kind, and that the settings do not show.
        self.made_by = {"openings": digest_of(listed) if listed else None, "extras": extras or None}
        self.player = dataclasses.replace(player, play_out=1.0, resigns=False)
        self.config, self.devices = config, devices
        self.weights = devices.put(jax.device_get(model.weights), REPLICATED)
        self._move = devices.program(
            self._play_one_move, (REPLICATED, REPLICATED, REPLICATED, SHARDED), SHARDED
        )
        shapes = jax.eval_shape(self._start, self.weights, ANY_SEED)
        self._game_shapes = devices.laid_out(shapes, SHARDED)

    def calls(self) -> dict[str, Call]:
        arguments = self.weights, ANY_SEED, np.uint32(0), self._game_shapes
        return {"search": Call(self._move, arguments)}

    def memory(self) -> resources.Plan:
        games = resources.size_of(self._game_shapes) // self.devices.count
        return resources.Plan(
            self.devices, {"weights": resources.size_of(self.weights), "games": games}
        )

    def start(self, seed: np.ndarray) -> Games:
        program = compiled(self._start, out_shardings=self.devices.shardings(SHARDED))
        return program(self.weights, seed)

    def move(self, seed: np.ndarray, number: int, games: Games) -> tuple[Games, Move]:
        return self._move(self.weights, seed, np.uint32(number), games)

    def _start(self, weights: Weights, seed: Array) -> Games:
        key = jax.random.fold_in(_key(seed), 2**32 - 1)
        return self.player.init(weights, key, self.config.selfplay.slots)

    def _play_one_move(
        self, weights: Weights, seed: Array, number: Array, games: Games
    ) -> tuple[Games, Move]:
        key = own_key(jax.random.fold_in(_key(seed), number))
        _, last_temperature = self.config.search.temperature[-1]
        games, samples = self.player(weights, key, games, last_temperature)
        # Of the columns that docs/data.md lists, those known before the game ends.
        position = named_leaves({"state": samples.states}) | {
            "policy": encode_policy(samples.policy),
            "value": samples.value.astype(jnp.float16),
            "to_play": jax.vmap(self.network.game.to_play)(samples.states).astype(jnp.int8),
            "ply": samples.ply.astype(jnp.int16),
        }
        for name, extra in (samples.extras or {}).items():
            position[EXTRA + name] = extra.astype(_stored(extra.dtype))
        return games, Move(position, samples.ended, samples.returns, samples.moves)


def _stored(dtype: np.dtype) -> str:
    """NumPy alone cannot read bfloat16."""
    return "float32" if dtype == jnp.bfloat16 else dtype.name


def _key(seed: Array) -> PRNGKey:
    return jax.random.fold_in(jax.random.key(seed[0]), seed[1])


def fit_to_devices(request: DataRequest, model: Model, positions: int) -> tuple[Config, Devices]:
    """The request's settings, with slots that fill the devices unless the user chose them."""
    config = request.config
    if request.has_own_slots:
        return config, choose_devices(config, request.cores, learns=False)
    devices = choose_devices(config, request.cores, learns=False, has_slots=False)
    game, search = model.game, build_search(model.network, config.search)
    position_bytes = resources.size_of(jax.eval_shape(game.init)) + game.num_actions
    fitting = min(
        MEMORY_FOR_TREES * resources.capacity(devices) / search.tree_bytes(),
        HOST_BYTES / (game.max_steps * position_bytes),
    )
    share = slot_share(
        trained=math.ceil(config.selfplay.slots / devices.count),
        filling=CORE_SLOTS if on_cpu() else ACCELERATOR_SLOTS,
        fitting=int(fitting),
        longest_games=positions // (devices.count * game.max_steps),
    )
    share = int(hosts.gather(share).min())  # The hosts' memories may differ.
    return override(config, {"selfplay.slots": share * devices.count}), devices


def slot_share(*, trained: int, filling: int, fitting: int, longest_games: int) -> int:
    """One device's slots.

    Args:
        trained: its share of the slots that the model was trained with.
        filling: those that keep it busy.
        fitting: those that memory has room for.
        longest_games: how many games of the greatest length its share of the set would be. Every
            game that starts is finished, so more slots than this could overshoot a small set.

    >>> slot_share(trained=64, filling=4096, fitting=9000, longest_games=10**6)
    4096
    """
    share = min(filling, max(trained, longest_games), fitting)
    return max(share, 1)
