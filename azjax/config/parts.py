"""The built-in networks, searches and samplers, by name. A new one is a module, and a line here.

An entry holds what must be known before JAX has loaded, and names its code as `module:name`. That
code is called as a user's own is; docs/extending.md has the contracts.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from azjax.config.settings import Config

LAYERS = "blocks", "channels", "batch_norm", "heads"
# The `[search]` settings that only one search takes.
GUMBEL = "root_moves", "value_scale", "rescale_values", "skip_settled"
PUCT_IN_PLAY = "c_puct", "first_play_penalty", "history", "lcb"
PUCT = *PUCT_IN_PLAY, "dirichlet_alpha", "dirichlet_weight", "temperature", "sampled_moves"
# Those that any search takes, but only with `tactics`.
NEED_TACTICS = "forced_replies", "threat_bonus"
MAX_GUMBEL_SIMULATIONS = 10_000


class NetworkEntry(NamedTuple):
    code: str
    # The `[network]` settings that it takes, beside `inputs`.
    settings: tuple[str, ...] = (*LAYERS, "precision")
    # Raises ValueError if the rest of a config does not suit it.
    check: Callable[["Config"], None] = lambda config: None
    # With pooled heads, `nets/growing.py` can add blocks and channels to trained weights.
    can_grow: bool = False
    # It is made of small matrix products, so a CPU runs it on one thread, and many steps a call.
    has_small_kernels: bool = False


class SearchEntry(NamedTuple):
    code: str
    # The `[search]` settings that it takes, beside those that all searches do.
    settings: tuple[str, ...] = ("options",)
    # It is a `TreeSearch` that needs no checking, and is used as it is.
    is_tree_search: bool = False
    # It can stop after any simulation, and later go on: so it keeps to a clock, and reuses trees.
    is_anytime: bool = False
    # If it plans its simulations when it compiles, it needs from 1 to this many.
    most_simulations: int | None = None


def _needs_stones(config: "Config") -> None:
    network = config.network
    starts_with_stones = network.inputs[0] in ("plain", "threats")
    if config.game.name != "gomoku" or not starts_with_stones or network.batch_norm:
        raise ValueError(
            f"the {network.architecture} network needs Gomoku, inputs that start with plain or "
            'threats, and no batch_norm; change those, or set network.architecture = "resnet"'
        )


def _needs_patterns(config: "Config") -> None:
    planes = "plain" if config.game.name == "gomoku" else "patterns"
    if config.network.inputs != (planes,):
        raise ValueError(f'the patterns network needs network.inputs = ["{planes}"]')


NETWORKS = {
    "resnet": NetworkEntry("azjax.nets.resnet:ResNet", (*LAYERS, "precision", "ownership")),
    "lines": NetworkEntry("azjax.nets.linenet:LineNet", check=_needs_stones, can_grow=True),
    "sparse": NetworkEntry(
        "azjax.nets.sparsenet:SparseNet",
        (*LAYERS, "precision", "points"),
        check=_needs_stones,
        can_grow=True,
        has_small_kernels=True,
    ),
    "convnet": NetworkEntry("azjax.nets.alphago:ConvNet"),
    "patterns": NetworkEntry("azjax.nets.alphago:rollout_policy", ("precision",), _needs_patterns),
}

SEARCHES = {
    "gumbel": SearchEntry(
        "azjax.search.gumbel:Gumbel",
        GUMBEL,
        is_tree_search=True,
        most_simulations=MAX_GUMBEL_SIMULATIONS,
    ),
    "puct": SearchEntry("azjax.search.puct:Puct", PUCT, is_tree_search=True, is_anytime=True),
}

SAMPLERS = {
    "uniform": "azjax.learn.sampling:Sampler",
    "surprise": "azjax.learn.methods.prioritised:BySurprise",
    "error": "azjax.learn.methods.prioritised:ByError",
}


def network_entry(name: str) -> NetworkEntry:
    """Of a built-in network, or of a user's own `module:name`."""
    return NETWORKS.get(name) or NetworkEntry(name, ("options",))


def search_entry(name: str) -> SearchEntry:
    """Of a built-in search, or of a user's own, which may be a subclass of any built-in one."""
    return SEARCHES.get(name) or SearchEntry(name, ("options", *_settings_of_searches()))


def ignored_by_search(name: str) -> set[str]:
    """The `[search]` settings that only other searches take."""
    return {"options", *_settings_of_searches()} - set(search_entry(name).settings)


def _settings_of_searches() -> list[str]:
    return [setting for entry in SEARCHES.values() for setting in entry.settings]
