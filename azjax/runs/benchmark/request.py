"""What the benchmark is asked to time, checked before JAX is imported."""

from typing import Any

from azjax.config.files import load_config, override
from azjax.config.parts import NETWORKS
from azjax.config.settings import Config
from azjax.errors import UserError
from azjax.models.fitting import choose_game
from azjax.runs.request import DEFAULT_PRESET
from azjax.storage.catalogue import MAIN, find_model, read_spec


def benchmark_config(preset: str | None, model: str | None, rule: str | None) -> Config:
    """The preset's settings for self-play, with the model's game and network, under the rule."""
    config = load_config(preset or DEFAULT_PRESET)
    game, network = config.game, config.network
    if model:
        spec = read_spec(find_model(model))
        spec.require_one_network("the benchmark")
        game, network = spec.game, spec.networks[MAIN]
    timed = [name for name, entry in NETWORKS.items() if "blocks" in entry.settings]
    if game.name != "gomoku" or network.architecture not in timed:
        raise UserError(f"the benchmark is for {', '.join(timed)} on Gomoku; name one.")
    game = choose_game([], **game.model_dump() | ({"rule": rule} if rule else {}))
    changes: dict[str, Any] = {"game": game, "network": network, "data.path": None}
    if game.max_stones:
        changes |= {f"{table}.tactics": False for table in ("search", "play")}
        changes |= {f"{table}.solver": 0 for table in ("search", "play")}
    return override(config, changes)
