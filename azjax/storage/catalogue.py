"""Finding a model by name, and reading what it is without loading its weights."""

import re
import zipfile
from pathlib import Path
from typing import Any, Literal

from azjax.config.files import validate
from azjax.config.model_kinds import MAIN, MODEL_KINDS
from azjax.config.plugins import NO_PLUGINS, Plugins, require_trust
from azjax.config.settings import GameConfig, NetworkConfig, PlayConfig, Settings, Share
from azjax.errors import UserError
from azjax.storage import folders
from azjax.storage.exporting import STABLEHLO, ZIP, format_of
from azjax.storage.model_zip import unpacked
from azjax.storage.run import RunFolder

SHIPPED = Path(__file__).with_name("shipped")
EARLIER = Path(__file__).with_name("earlier")
DEFAULT_MODEL = "gomoku15"
MODEL_FOR_RULE = {"freestyle": DEFAULT_MODEL, "standard": "standard15", "renju": "renju15"}


class ModelSpec(Settings):
    """The contents of `model.json`."""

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
    if name is not None:
        return name
    shipped = MODEL_FOR_RULE[rule]
    return str(SHIPPED / shipped) if _is_users_own(shipped) else shipped


def _is_users_own(name: str | Path) -> bool:
    """0.1.0 shipped only the default model, so any other name may be a user's folder already."""
    return name != DEFAULT_MODEL and Path(name).exists()


def find_model(name: str | Path) -> Path:
    """The folder of a shipped model's name, a model's folder or zip, a run, or `RUN@ITERATION`."""
    shipped = sorted(path.name for path in SHIPPED.glob("*"))
    if name in shipped and not _is_users_own(name):
        return SHIPPED / name
    path, iteration = split_iteration(name)
    if iteration is None and path.is_file():
        if format_of(path) == STABLEHLO:
            raise UserError(f"{name} is a bare network, for use without azjax; export a .zip.")
        if format_of(path) == ZIP or zipfile.is_zipfile(path):
            return unpacked(path)
    if (path / "model" / folders.MANIFEST).is_file():  # a pipeline's result, or a checkpoint's
        path /= "model"
    if RunFolder(path).exists:
        return pick_iteration(RunFolder(path).models(), iteration, path, "model")
    if iteration is None and any((path / f).is_file() for f in (folders.MANIFEST, "model.json")):
        return path
    if name in shipped:
        raise UserError(f"./{name} is not a model, and hides the shipped {name}; rename it.")
    raise UserError(
        f"there is no model {name}; give a model folder or zip, a run folder, RUN@ITERATION, or "
        f"a shipped model ({', '.join(shipped)})."
    )


def earlier_models(name: object) -> list[Path]:
    """A shipped model as earlier releases had it, newest first; none for anything else."""
    found = [path for path in EARLIER.glob("*/*") if path.name == name]
    return sorted(found, key=lambda path: int(path.parent.name), reverse=True)


def pick_iteration(kept: dict[int, Path], iteration: int | None, run: Path, what: str) -> Path:
    """The folder kept for an iteration, or the latest."""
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
    spec = validate(ModelSpec, folders.read_json(folder / "model.json"), f"{folder}: ")
    if "forced_replies" not in spec.search.model_fields_set:  # The model is older than the setting.
        search = spec.search.model_copy(update={"forced_replies": spec.search.tactics})
        spec = spec.model_copy(update={"search": search})
    own = [name for name, network in spec.networks.items() if ":" in network.architecture]
    if spec.networks.keys() != set(MODEL_KINDS[spec.kind].networks) or (
        own and len(spec.networks) > 1
    ):
        raise folders.DamagedError(f"{folder} lists the wrong networks; restore it from a copy.")
    return spec


def trusted_spec(name: str | Path, trust: bool, plugins: Plugins = NO_PLUGINS) -> ModelSpec:
    """A named model's spec. One that names code is refused, unless that is trusted or given."""
    spec = read_spec(find_model(name))
    require_trust(name, spec.code, plugins, trust)
    return spec
