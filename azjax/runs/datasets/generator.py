"""Self-play with fixed weights, on every device, as the columns of a data set."""

import dataclasses
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from azjax.config.settings import Config
from azjax.core.compiling import Call, compiled
from azjax.core.devices import REPLICATED, SHARDED, Devices, own_key
from azjax.learn.selfplay import Games, SelfPlay
from azjax.models.model import Model
from azjax.nets.network import Weights
from azjax.runs import memory
from azjax.runs.datasets.columns import position_columns

ANY_SEED = np.zeros(2, np.uint32)


class Move(NamedTuple):
    """One move in every slot."""

    position: dict[str, Any]  # [B, ...] by column
    ended: Any  # these are the fields of `Samples`
    returns: Any
    moves: Any


class Generator:
    """Its `seed` is two 32-bit numbers."""

    def __init__(self, model: Model, config: Config, devices: Devices) -> None:
        self.network = model.network
        self.slot_share = devices.share("selfplay.slots", config.selfplay.slots)
        player = SelfPlay.from_config(model.network, config.search, config.selfplay)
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

    def memory(self) -> memory.Plan:
        games = memory.size_of(self._game_shapes) // self.devices.count
        return memory.Plan(self.devices, {"weights": memory.size_of(self.weights), "games": games})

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
        position = position_columns(self.network.game, samples)
        return games, Move(position, samples.ended, samples.returns, samples.moves)


def _key(seed: Array) -> Array:
    return jax.random.fold_in(jax.random.key(seed[0]), seed[1])
