"""A checkpoint: everything that a run needs to go on, and its model at that moment."""

import contextlib
from pathlib import Path
from typing import Any, NamedTuple

import jax

from azjax.config.files import validate
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.models.model import Model
from azjax.storage import folders
from azjax.storage.arrays import load_arrays, named_leaves, save_arrays

# An array is stored under its path in the state, but these keep the names that format 1 gave them.
STORED_NAMES = {
    "counters-step": "counters-tick",
    "replay-targets-policy": "replay-policy",
    "replay-targets-value": "replay-value",
}


class Checkpoint(NamedTuple):
    """What is known about a checkpoint before its arrays are read."""

    path: Path
    config: Config
    seconds: float  # of training, up to here

    @classmethod
    def open(cls, path: Path) -> "Checkpoint":
        folders.verify(path, "checkpoint")
        facts = folders.read_json(path / "checkpoint.json")
        return cls(path, validate(Config, facts["config"], f"{path}: "), facts["seconds"])

    def load(self, like: Any) -> Any:
        wanted = _by_stored_name(like)
        stored = load_arrays(self.path / "state", wanted, together=True)
        return jax.tree.unflatten(jax.tree.structure(like), [stored[name] for name in wanted])

    def save(self, state: Any, model: Model | None) -> None:
        """Every process writes its part of the state. The leader, with the model, does the rest."""
        leaders_token = int(hosts.gather(folders.new_token())[0])
        draft = folders.draft_of(self.path, leaders_token)
        with folders.sealing(self.path, "checkpoint", draft) if model else contextlib.nullcontext():
            hosts.wait_for_all()
            save_arrays(draft / "state", _by_stored_name(state), together=True)
            if model:
                facts = {"config": self.config.model_dump(mode="json"), "seconds": self.seconds}
                folders.write_json(draft / "checkpoint.json", facts)
                model.save(draft / "model")
        hosts.wait_for_all()


def _by_stored_name(state: Any) -> dict[str, Any]:
    return {STORED_NAMES.get(name, name): leaf for name, leaf in named_leaves(state).items()}
