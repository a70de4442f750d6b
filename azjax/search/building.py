"""The one way from search settings to a search."""

from typing import Any

from azjax.config.settings import PlayConfig, SearchConfig, SearchSettings
from azjax.core.game import HasForcedReplies, HasSymmetries
from azjax.nets.network import Network
from azjax.search.evaluators import Evaluator, InRandomSymmetry, NetworkEvaluator, with_knowledge
from azjax.search.gumbel import Gumbel
from azjax.search.puct import Puct


def build_search(
    network: Network, settings: PlayConfig, evaluator: Evaluator | None = None
) -> Gumbel | Puct:
    """A search over the network alone, unless an `evaluator` is given.

    Only self-play's settings, a `SearchConfig`, give a search with noise.
    """
    game, evaluator = network.game, evaluator or NetworkEvaluator(network, settings.softness)
    if settings.random_symmetry and isinstance(game, HasSymmetries):
        evaluator = InRandomSymmetry(game, evaluator, game.num_actions)
    can_force = settings.tactics and isinstance(game, HasForcedReplies)
    shared: dict[str, Any] = {
        "game": game,
        "evaluator": with_knowledge(game, evaluator, settings.tactics, settings.solver),
        "simulations": settings.simulations,
        "width": settings.width,
        "proofs": settings.proofs,
        "forced_replies": settings.forced_replies and can_force,
    }
    if isinstance(settings, SearchSettings) and settings.algorithm == "gumbel":
        return Gumbel(
            **shared,
            root_moves=settings.root_moves,
            value_scale=settings.value_scale,
            rescale_values=settings.rescale_values,
            skip_settled=settings.skip_settled,
            noise=1.0 if isinstance(settings, SearchConfig) else 0.0,
        )
    if isinstance(settings, SearchConfig):
        shared["dirichlet_alpha"] = settings.dirichlet_alpha
        shared["dirichlet_weight"] = settings.dirichlet_weight
    return Puct(**shared, c=settings.c_puct, first_play_penalty=settings.first_play_penalty)
