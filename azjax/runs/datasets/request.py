"""What a call to write a data set asks for, checked before JAX is imported."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from azjax.config.files import override, validate
from azjax.config.plugins import NO_PLUGINS, require_trust
from azjax.config.settings import UNIMPORTABLE, Config
from azjax.errors import UserError
from azjax.runs.request import with_openings_found
from azjax.storage import folders
from azjax.storage.catalogue import (
    MAIN,
    SHIPPED,
    find_model,
    model_digest,
    split_iteration,
    trusted_spec,
)
from azjax.storage.dataset import MARKER, DataFolder
from azjax.storage.run import RunFolder


class DataRequest(NamedTuple):
    model: Path
    config: Config  # of which the seed, `search` and `selfplay` count
    folder: DataFolder
    made_by: dict[str, Any]  # what must stay the same for the set to be of one kind
    cores: int | None = None
    has_own_slots: bool = True  # or else the devices decide how many there are

    def manifest(self) -> dict[str, Any]:
        """The folder's manifest, or a new one."""
        if not self.folder.exists:
            game = self.config.game.model_dump(mode="json")
            return {"game": game, "made_by": self.made_by, "starts": 0, "next": 0, "shards": []}
        manifest = self.folder.manifest()
        stored = manifest["made_by"]
        if self.model.parent == SHIPPED and stored.get("model") != self.made_by["model"]:
            raise UserError(
                f"{self.folder.path} was begun with another model than the shipped "
                f"{self.model.name}. It can be read, but not extended with other weights; "
                "choose a new folder.",
                argument="out",
            )
        folders.require_unchanged(self.folder.path, stored, self.made_by, "out")
        return manifest


def make_data_request(
    model: str, out: Path, overrides: Mapping[str, Any], trust: bool, cores: int | None = None
) -> DataRequest:
    """Self-play is as in the model's training, but for `overrides`."""
    if others := [
        k for k in overrides if k != "seed" and not k.startswith(("search.", "selfplay."))
    ]:
        raise UserError(
            f"{others[0]} has no effect on self-play; set only search.* and selfplay.*."
        )
    source, spec = find_model(model), trusted_spec(model, trust)
    spec.require_one_network("self-play")
    trained = spec.card.get("config", {})
    table = {key: trained[key] for key in ("search", "selfplay") if key in trained}
    table |= {"game": spec.game, "network": spec.networks[MAIN], "play": spec.search}
    config = validate(Config, table | {"replay": {"capacity": 2**31 - 1}}, f"{model}: ")
    run = RunFolder(split_iteration(model)[0])
    if config.selfplay.openings and run.exists:  # A model knows only the file's name.
        config = override(config, {"selfplay.openings": run.config().selfplay.openings})
    config = with_openings_found(override(config, overrides))
    for role, key, name in (
        ("a search", "search.algorithm", config.search.algorithm),
        ("a function for starts", "selfplay.starts", config.selfplay.starts or ""),
    ):
        if name.startswith(UNIMPORTABLE):
            raise UserError(
                f"{model} was trained with {role} that cannot be imported; put it in a module, and "
                f"set {key} to its module:name."
            )
        if key not in overrides:
            require_trust(model, {key: name}, NO_PLUGINS, trust)
    made_by = {
        "iteration": spec.card.get("iterations"),
        "model": model_digest(source),
        "seed": config.seed,
        **_settings_that_count(config),
    }
    folder = DataFolder(folders.local_path(out))
    request = DataRequest(source, config, folder, made_by, cores, "selfplay.slots" in overrides)
    folders.require_ours(request.folder.path, MARKER, "data set", "out")
    request.manifest()
    return request


def _settings_that_count(config: Config) -> dict[str, dict[str, Any]]:
    selfplay = config.selfplay
    counted = {"opening_moves", "balance_openings", "false_resignations"}
    if selfplay.starts:
        counted |= {"starts", "starts_options"}
    if selfplay.short_simulations:
        counted |= {"short_simulations", "long_share"}
    return {
        "search": config.search.model_dump(mode="json"),
        "selfplay": selfplay.model_dump(mode="json", include=counted),
    }
