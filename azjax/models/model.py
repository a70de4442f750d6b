"""A trained model: its game, its network, its weights and how it searches."""

import dataclasses
import functools
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from azjax.analysis.analysing import analyse
from azjax.analysis.findings import Analysis
from azjax.analysis.position import Position, Source, as_position
from azjax.analysis.review import Review, positions_to_search
from azjax.config.files import override
from azjax.config.plugins import NO_PLUGINS, Plugins
from azjax.config.settings import GameConfig
from azjax.core.batching import stack
from azjax.core.compiling import compiled
from azjax.engines.thinker import DEFAULT_CAPACITY, Thinker
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.nets.network import Network, Weights
from azjax.search.building import play_search
from azjax.search.evaluators import MixedEvaluator, NetworkEvaluator, RolloutEvaluator
from azjax.search.puct import Puct
from azjax.storage import folders
from azjax.storage.arrays import load_arrays, save_arrays
from azjax.storage.catalogue import MAIN, ROLLOUT, VALUE, ModelSpec, find_model, trusted_spec


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    spec: ModelSpec
    weights: Any = dataclasses.field(repr=False)  # `Weights`; by name, if it has several networks
    parts: Plugins = dataclasses.field(default=NO_PLUGINS, repr=False)

    @functools.cached_property
    def game(self) -> Any:
        return build_game(self.spec.game, self.parts.game)

    @property
    def network(self) -> Network:
        return self._networks[MAIN]

    @property
    def card(self) -> dict[str, Any]:
        """How the model was trained, and how strong it measured."""
        return self.spec.card

    def search(self, **settings: Any) -> Puct:
        """The model's search, with any of the `[play]` settings changed.

        It is a pure function of `(model.weights, key, states)`.
        """
        config, networks, mixed = override(self.spec.search, settings), self._networks, None
        if self.spec.kind == "alphago":
            mixed = MixedEvaluator(
                NetworkEvaluator(networks[MAIN], config.softness),
                NetworkEvaluator(networks[VALUE]),
                RolloutEvaluator(self.game, networks[ROLLOUT]),
                (MAIN, VALUE, ROLLOUT),
                self.spec.rollout_weight,
            )
        return play_search(self.network, config, mixed)

    def thinker(self, capacity: int = DEFAULT_CAPACITY) -> Thinker:
        return Thinker(self.search(simulations=0), self.weights, capacity)

    def analyze(
        self, position: Source, sims: int | None = None, seconds: float | None = None
    ) -> Analysis:
        """The best moves after some moves such as `h8 i9`, or in a position or a record."""
        return self.analyze_many([position], sims, seconds)[0]

    def analyze_many(
        self,
        positions: Sequence[Source],
        sims: int | None = None,
        seconds: float | None = None,
        *,
        tick: Callable[[float], None] = lambda share: None,
    ) -> list[Analysis]:
        """Many positions of one game, in batches. `tick` is called with the share done."""
        model, found = self._facing(positions)
        sims = self.spec.search.simulations if sims is None and seconds is None else sims
        return analyse(model.search(simulations=0), self.weights, found, sims, seconds, tick)

    def review(
        self,
        game: Source,
        sims: int | None = None,
        seconds: float | None = None,
        *,
        tick: Callable[[float], None] = lambda share: None,
    ) -> Review:
        """What each move of a game cost its player. The budget is for each position."""
        end = as_position(game, self.spec.game)
        return Review(end, self.analyze_many(positions_to_search(end), sims, seconds, tick=tick))

    def predict(self, position: Source) -> tuple[Position, np.ndarray, float]:
        """The position, and the bare network's `[A]` policy and value for the mover there.

        An AlphaGo model's value is its value network's.
        """
        model, (found,) = self._facing([position])
        found.require_unfinished()
        networks, weights, states = model._networks, self._weights_by_name, stack([found.state])
        policy, value = _bare_program(networks[MAIN])(weights[MAIN], states)
        if VALUE in networks:
            _, value = _bare_program(networks[VALUE])(weights[VALUE], states)
        return found, np.asarray(policy[0]), float(value[0])

    def with_search(self, **settings: Any) -> "Model":
        """The same model, with any of the `[play]` settings changed."""
        spec = self.spec.model_copy(update={"search": override(self.spec.search, settings)})
        return dataclasses.replace(self, spec=spec)

    def for_game(self, game: GameConfig) -> "Model":
        return dataclasses.replace(self, spec=self.spec.for_game(game))

    def save(self, path: str | Path) -> None:
        """Writes a model folder, at a path that is new or empty."""
        with folders.sealing(folders.vacant(path), "model") as folder:
            folders.write_json(folder / "model.json", self.spec.model_dump(mode="json"))
            for name, weights in self._weights_by_name.items():
                save_arrays(folder / name, weights)

    @property
    def _networks(self) -> dict[str, Network]:
        configs = self.spec.networks.items()
        return {name: Network(self.game, config, self.parts.network) for name, config in configs}

    @property
    def _weights_by_name(self) -> dict[str, Weights]:
        return self.weights if isinstance(self.weights, dict) else {MAIN: self.weights}

    def _facing(self, sources: Sequence[Source]) -> tuple["Model", list[Position]]:
        """The sources as positions, and this model on their board."""
        self.spec.require_gomoku("analysis")
        if isinstance(sources, str):
            raise UserError("analyze_many takes a list of positions; for one, use analyze.")
        positions = [as_position(source, self.spec.game) for source in sources]
        game, *others = {position.record.game for position in positions} or {self.spec.game}
        if others:
            raise UserError("these positions differ in size or rule; analyse each kind apart.")
        if caution := self.spec.untrained_for(game):
            warnings.warn(f"the model {caution}.", stacklevel=4)
        return self.for_game(game), positions


@functools.lru_cache(maxsize=8)
def _bare_program(network: Network) -> Callable[..., Any]:
    def predict(weights: Weights, states: Any) -> Any:
        logits, value, _ = network.apply(weights, network.inputs(states))
        return jax.nn.softmax(logits, where=jax.vmap(network.game.legal_actions)(states)), value

    return compiled(predict)


def load_model(name: str | Path, trust: bool = False, plugins: Plugins = NO_PLUGINS) -> Model:
    folder, spec = find_model(name), trusted_spec(name, trust, plugins)
    if spec.kind == "amazons":
        raise UserError(f"{name} is an Amazons student, which is a player for `match` alone.")
    networks = Model(spec, None, plugins)._networks
    weights = {name: load_arrays(folder / name, net.shapes) for name, net in networks.items()}
    return Model(spec, weights if len(weights) > 1 else weights[MAIN], plugins)


def load_weights(folder: Path, network: Network) -> Weights:
    """A model's weights, for a network that the caller has. Nothing is imported."""
    folders.verify(folder, "model")
    return load_arrays(folder / MAIN, network.shapes)
