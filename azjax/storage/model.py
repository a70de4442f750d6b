"""A trained model: its game, its network, its weights and how it searches."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from azjax.config.files import override
from azjax.config.settings import GameConfig
from azjax.games.building import build_game
from azjax.nets.network import Network, Weights
from azjax.parts import NO_PARTS, Parts
from azjax.search.configured import play_search
from azjax.search.puct import Puct
from azjax.storage import folders
from azjax.storage.arrays import load_arrays, save_arrays
from azjax.storage.catalogue import MAIN, ModelSpec, find_model, trusted_spec


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    spec: ModelSpec
    weights: Weights = dataclasses.field(repr=False)
    parts: Parts = dataclasses.field(default=NO_PARTS, repr=False)

    @functools.cached_property
    def game(self) -> Any:
        return build_game(self.spec.game, self.parts.game)

    @property
    def network(self) -> Network:
        return Network(self.game, self.spec.networks[MAIN], self.parts.network)

    @property
    def card(self) -> dict[str, Any]:
        """How the model was trained, and how strong it measured."""
        return self.spec.card

    def search(self, **settings: Any) -> Puct:
        """The model's search, with any of the `[play]` settings changed.

        It is a pure function of `(model.weights, key, states)`.
        """
        return play_search(self.network, override(self.spec.search, settings))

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
            save_arrays(folder / MAIN, self.weights)


def load_model(name: str | Path, trust: bool = False, parts: Parts = NO_PARTS) -> Model:
    folder, spec = find_model(name), trusted_spec(name, trust, parts)
    blank = Model(spec, Weights({}, {}), parts)
    return dataclasses.replace(blank, weights=load_arrays(folder / MAIN, blank.network.shapes))


def load_weights(folder: Path, network: Network) -> Weights:
    """A model's weights, for a network that the caller has. Nothing is imported."""
    folders.verify(folder, "model")
    return load_arrays(folder / MAIN, network.shapes)
