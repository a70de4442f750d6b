"""Finding a model by name, and reading what it is without loading its weights."""

import re
import zipfile
from pathlib import Path
from typing import Any, Literal, NamedTuple

from azjax.config.files import validate
from azjax.config.plugins import NO_PLUGINS, Plugins, require_trust
from azjax.config.settings import GameConfig, NetworkConfig, PlayConfig, Settings, Share
from azjax.errors import UserError
from azjax.storage import folders, migrate
from azjax.storage.exporting import PROGRAMS, SAFETENSORS, ZIP, format_of, unpacked
from azjax.storage.run import RunFolder

SHIPPED = Path(__file__).with_name("shipped")
DEFAULT_MODEL = "gomoku15"
MODEL_FOR_RULE = {"freestyle": DEFAULT_MODEL, "standard": "standard15", "renju": "renju15"}
GO_MODEL = "go9"
SHIPPED_NAMES = (*MODEL_FOR_RULE.values(), GO_MODEL)
MAIN, VALUE, ROLLOUT = "main", "value", "rollout"  # the names of a model's networks


class ModelKind(NamedTuple):
    """A kind of model. A recipe that makes a new one adds a line below, which names its own code.

    Code is named as `module:name`, and imported when it is needed.
    """

    networks: tuple[str, ...]
    # (model, search settings) -> its Evaluator, if that is not simply the main network
    evaluator: str | None = None
    # For a kind that plays without our search: the Settings of its options as a player, whose
    # module loads without JAX; and a function from (folder, options) to the Player.
    options: str | None = None
    player: str | None = None


MODEL_KINDS = {
    "alphazero": ModelKind((MAIN,)),
    "alphago": ModelKind(
        (MAIN, VALUE, ROLLOUT), evaluator="azjax.recipes.alphago.evaluator:mixed_evaluator"
    ),
    "amazons": ModelKind(
        (),
        options="azjax.recipes.amazons.settings:StudentOptions",
        player="azjax.recipes.amazons.players:student_player",
    ),
}


class ModelSpec(Settings):
    """The contents of `model.json`, which docs/formats.md describes."""

    kind: Literal[*MODEL_KINDS] = "alphazero"  # type: ignore[valid-type]
    game: GameConfig = GameConfig()
    networks: dict[str, NetworkConfig] = {}  # noqa: RUF012 (pydantic copies defaults)
    search: PlayConfig = PlayConfig()
    rollout_weight: Share = 0.0  # AlphaGo's λ
    card: dict[str, Any] = {}  # noqa: RUF012

    @property
    def code(self) -> dict[str, str]:
        """The settings that may name a user's code, by role."""
        main = self.networks.get(MAIN, NetworkConfig())
        return {"game": self.game.name, "network": main.architecture}

    def require_one_network(self, purpose: str) -> None:
        """Refuses any other model. `purpose` begins the message, as in "self-play needs"."""
        if len(self.networks) != 1:
            raise UserError(f"{purpose} needs a model of one network, not an {self.kind} model.")


def split_iteration(name: str | Path) -> tuple[Path, int | None]:
    """`RUN@N` as its two parts. A folder that really has such a name is taken as it is."""
    parts = re.fullmatch(r"(.+)@(\d{1,9})", str(name))
    if parts and not Path(name).exists():
        return folders.local_path(parts[1]), int(parts[2])
    return folders.local_path(name), None


def named_or_shipped(name: str | None, rule: str = "freestyle") -> str:
    """The model that the user named, or else the shipped one for this rule."""
    return MODEL_FOR_RULE[rule] if name is None else name


def find_model(name: str | Path) -> Path:
    """The folder of a shipped model's name, a model's folder or file, a run, or `RUN@ITERATION`.

    A shipped model's bare name always means that model. `./renju15` is a folder.
    """
    if name in SHIPPED_NAMES:
        return SHIPPED / name
    path, iteration = split_iteration(name)
    if iteration is None and path.is_file():
        if format_of(path) in PROGRAMS:
            raise UserError(f"{name} is a bare network, for use without azjax; export a .zip.")
        if format_of(path) in (ZIP, SAFETENSORS) or zipfile.is_zipfile(path):
            return unpacked(path)
    if (path / "model" / folders.MANIFEST).is_file():  # a pipeline's result, or a checkpoint's
        path /= "model"
    if RunFolder(path).exists:
        return pick_iteration(RunFolder(path).models(), iteration, path, "model")
    if iteration is None and any((path / f).is_file() for f in (folders.MANIFEST, "model.json")):
        return path
    raise UserError(
        f"there is no model {name}; give a model folder or file, a run folder, RUN@ITERATION, or "
        f"a shipped model ({', '.join(sorted(SHIPPED_NAMES))})."
    )


def pick_iteration(kept: dict[int, Path], iteration: int | None, run: Path, what: str) -> Path:
    """The folder kept for an iteration, or the latest. `what` is its name in a message."""
    if not kept:
        raise UserError(f"{run} has no {what} yet; train it first.")
    if iteration is None:
        return kept[max(kept)]
    if iteration not in kept:
        nearest = sorted(sorted(kept, key=lambda other: abs(other - iteration))[:8])
        choices = ", ".join(map(str, nearest))
        raise UserError(f"{run} has no {what} at iteration {iteration}; choose from {choices}.")
    return kept[iteration]


def read_spec(folder: Path) -> ModelSpec:
    """What a model folder holds. A damaged one is refused."""
    folders.verify(folder, "model")
    table = migrate.model_spec(folders.read_json(folder / "model.json"))
    spec = validate(ModelSpec, table, f"{folder}: ")
    own = [name for name, network in spec.networks.items() if ":" in network.architecture]
    if spec.networks.keys() != set(MODEL_KINDS[spec.kind].networks) or (
        own and len(spec.networks) > 1
    ):
        raise folders.DamagedError(f"{folder} lists the wrong networks; restore it from a copy.")
    return spec


def model_digest(folder: Path) -> str:
    """What tells a model from any other. Its copies have the same."""
    return migrate.model_digest(folders.digest(folder / folders.MANIFEST))


def trusted_spec(name: str | Path, trust: bool, plugins: Plugins = NO_PLUGINS) -> ModelSpec:
    """A named model's spec. One that names code is refused, unless that is trusted or given."""
    spec = read_spec(find_model(name))
    require_trust(name, spec.code, plugins, trust)
    return spec
