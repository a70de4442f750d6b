"""A trained model: its game, its network, its weights and how it searches."""

import dataclasses
from pathlib import Path
from typing import Any

from azjax.config.files import override
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.gomoku import Gomoku
from azjax.nets.network import Network, Weights
from azjax.search.configured import play_search
from azjax.search.puct import Puct
from azjax.storage import folders
from azjax.storage.arrays import load_arrays, save_arrays
from azjax.storage.catalogue import MAIN, ModelSpec, find_model, read_spec


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    spec: ModelSpec
    weights: Weights = dataclasses.field(repr=False)

    @property
    def game(self) -> Gomoku:
        return Gomoku.from_config(self.spec.game)

    @property
    def network(self) -> Network:
        return Network(self.game, self.spec.networks[MAIN])

    @property
    def card(self) -> dict[str, Any]:
        """How the model was trained, and how strong it measured."""
        return self.spec.card

    def search(self, **settings: Any) -> Puct:
        """The model's search, with any of the `[play]` settings changed.

        It is a pure function of `(model.weights, key, states)`.
        """
        return play_search(self.network, override(self.spec.search, settings))

    def for_game(self, game: GameConfig) -> "Model":
        return Model(self.spec.for_game(game), self.weights)

    def save(self, path: str | Path) -> None:
        """Writes a model folder, at a path that is new or empty."""
        path = Path(path).expanduser().resolve()
        if path == Path.cwd():
            raise UserError("a model cannot replace the current folder; name a new one inside it.")
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise UserError(f"{path} already holds something; name a new or empty folder.")
        with folders.sealing(path, "model") as folder:
            folders.write_json(folder / "model.json", self.spec.model_dump(mode="json"))
            save_arrays(folder / MAIN, self.weights)


def load_model(name: str | Path) -> Model:
    folder = find_model(name)
    spec = read_spec(folder)
    network = Network(Gomoku.from_config(spec.game), spec.networks[MAIN])
    return Model(spec, load_arrays(folder / MAIN, network.shapes))
