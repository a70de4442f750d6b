"""AlphaGo's five stages. Each of the first four is an ordinary run in a folder of its own."""

import contextlib
import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from azjax.config.files import override
from azjax.config.plugins import Plugins
from azjax.core.batching import stack
from azjax.core.compiling import compiled
from azjax.core.game import HasOwners
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.learn.algorithm import Algorithm
from azjax.learn.losses import Criterion
from azjax.learn.setup import Setup
from azjax.learn.supervised import Supervised
from azjax.models.model import Model, load_model
from azjax.nets.network import Weights
from azjax.recipes.alphago.reinforce import Reinforce, reinforce_loss, sampling_player
from azjax.recipes.alphago.request import AlphaGoRequest
from azjax.recipes.alphago.value import (
    Relay,
    value_and_owners_loss,
    value_chunks,
    value_loss,
    write_value_games,
)
from azjax.runs.datasets.stream import ChunkStream
from azjax.runs.request import Request, make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer
from azjax.storage import folders
from azjax.storage.catalogue import MAIN, ROLLOUT, VALUE, ModelSpec
from azjax.storage.model import load_weights
from azjax.storage.run import RunFolder
from azjax.version import WRITTEN_BY

ROLLOUT_WEIGHT = 0.5
TIMED_BATCH = 64
Shown = contextlib.AbstractContextManager


class _Stopped(Exception):
    """A stage was saved before its end."""


@dataclasses.dataclass
class Pipeline:
    """Runs the stages that the request's folder does not hold yet.

    Args:
        stop: when it is due, the stage under way is saved.
        watching: gives the watcher of one stage's training.
        progress: from a task's name, to a function that is told the share done.
    """

    request: AlphaGoRequest
    stop: Stop
    watching: Callable[[Request], Shown[Watcher]]
    progress: Callable[[str], Shown[Callable[[float], None]]]

    def run(self, last_stage: int = 5) -> dict[str, Any] | None:
        """The results of the stages up to the last, or None if it was stopped first."""
        with folders.locked(self.request.folder, "run"), contextlib.suppress(_Stopped):
            game = build_game(self.request.game)
            if self.request.stages.learn_owners and not isinstance(game, HasOwners):
                raise UserError("nobody owns the points in this game; set learn_owners = false.")
            self.request.create()
            made: dict[str, Model] = {}
            stages = {
                "policy": lambda: self._stage("policy", data="records"),
                "rollout": lambda: self._stage("rollout", data="records"),
                "reinforce": self._reinforce,
                "value": lambda: self._value(made["policy"], made["reinforce"]),
                "model": lambda: self._assemble(made["policy"], made["value"], made["rollout"]),
            }
            for name in list(stages)[:last_stage]:
                made[name] = stages[name]()
            return self._results(made)
        return None

    def _reinforce(self) -> Model:
        run = RunFolder(self.request.folder / "reinforce")

        def algorithm(setup: Setup) -> Reinforce:
            def draw_snapshot(rng: np.random.Generator) -> Weights:
                snapshots = run.snapshots()
                _, folder = snapshots[rng.integers(len(snapshots))]
                return load_weights(folder, setup.network.shapes)

            return Reinforce(setup, draw_snapshot)

        return self._stage("reinforce", loss=reinforce_loss, algorithm=algorithm)

    def _value(self, policy: Model, reinforced: Model) -> Model:
        stages, folder = self.request.stages, self.request.folder / "value-games"
        first, second = (
            sampling_player(model.network, model.weights, stages.value_softness)
            for model in (policy, reinforced)
        )
        relay = Relay(first, second, stages.last_random_move, stages.value.seed)
        with self.stop.on_signals(), self.progress("playing the value network's games") as show:

            def goes_on(share: float) -> bool:
                show(share)
                return not self.stop.is_due

            if not write_value_games(policy.game, relay, folder, stages.value_games, goes_on):
                raise _Stopped
        chunks = value_chunks(
            policy.game, folder, stages.whole_games, stages.value_games, owners=stages.learn_owners
        )
        if not chunks:
            raise UserError(
                "every value game ended before its random move; lower last_random_move."
            )

        def algorithm(setup: Setup) -> Supervised:
            return Supervised(setup, ChunkStream(setup.config, chunks))

        loss = value_and_owners_loss if stages.learn_owners else value_loss
        return self._stage("value", data=folder.name, loss=loss, algorithm=algorithm)

    def _stage(
        self,
        name: str,
        data: str | None = None,
        loss: Criterion | None = None,
        algorithm: Callable[[Setup], Algorithm] | None = None,
    ) -> Model:
        """A stage with a loss of its own starts from the supervised policy."""
        folder, stages = self.request.folder, self.request.stages
        changes: dict[str, Any] = {"game": self.request.game.model_dump()}
        changes |= {"data.path": str((folder / data).resolve())} if data else {}
        changes |= {"network": stages.policy.network.model_dump()} if loss else {}
        config, run = override(getattr(stages, name), changes), RunFolder(folder / name)
        if not run.has_started or max(run.models()) < config.iterations:
            init = folder / "policy" if loss and not run.has_started else None
            request = make_request(config, run.path, init=init, plugins=Plugins(loss=loss))
            self.stop.iterations = request.iterations
            with self.watching(request) as watcher:
                Trainer(request, self.stop, watcher, algorithm=algorithm).train()
            if self.stop.is_due:
                raise _Stopped
        return load_model(run.path)

    def _assemble(self, policy: Model, value: Model, rollout: Model) -> Model:
        """Stage 5: the supervised prior, and leaves that mix the value network with a rollout."""
        models = {MAIN: policy, VALUE: value, ROLLOUT: rollout}
        spec = ModelSpec(
            kind="alphago",
            game=self.request.game,
            networks={name: model.spec.networks[MAIN] for name, model in models.items()},
            search=self.request.stages.search,
            rollout_weight=ROLLOUT_WEIGHT,
            card={
                "trained_by": "AlphaGo's pipeline",
                **WRITTEN_BY,
                "parts": {name: model.card for name, model in models.items()},
            },
        )
        assembled = Model(spec, {name: model.weights for name, model in models.items()})
        if not (path := self.request.folder / "model").exists():
            assembled.save(path)
        return assembled

    def _results(self, made: dict[str, Model]) -> dict[str, Any]:
        def last(stage: str, key: str) -> float | None:
            return [{}, *RunFolder(self.request.folder / stage).metrics()][-1].get(key)

        results: dict[str, dict[str, float | None]] = {
            name: {"accuracy": last(name, "held_out_accuracy"), "positions_per_s": _speed(model)}
            for name, model in list(made.items())[:2]
        }
        results["reinforce"] = {"pool_score": last("reinforce", "pool_score")}
        results["value"] = {
            key: last("value", key) for key in ("value_loss", "held_out_value_loss")
        }
        results = {name: figures for name, figures in results.items() if name in made}
        folders.write_json(self.request.folder / "results.json", results)
        return results


def _speed(model: Model) -> int:
    """Positions a second, input planes included."""
    network, seconds = model.network, []
    states = stack([model.game.init()] * TIMED_BATCH)
    policy = compiled(lambda weights, states: network.apply(weights, network.inputs(states)).logits)
    for _ in range(21):
        began = time.perf_counter()
        jax.block_until_ready(policy(model.weights, states))
        seconds.append(time.perf_counter() - began)
    return round(TIMED_BATCH / statistics.median(seconds))
