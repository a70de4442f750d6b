"""Searches over a network, built from settings."""

import dataclasses

from azjax.config.settings import PlayConfig, SearchConfig
from azjax.core.game import HasForcedReplies, HasSymmetries
from azjax.nets.network import Network
from azjax.search.evaluators import Evaluator, InRandomSymmetry, NetworkEvaluator, with_knowledge
from azjax.search.gumbel import Gumbel
from azjax.search.puct import Puct


def play_search(network: Network, config: PlayConfig, evaluator: Evaluator | None = None) -> Puct:
    """PUCT without noise, over the network alone unless an `evaluator` is given."""
    return Puct(
        network.game,
        _evaluator(network, config, evaluator),
        config.simulations,
        config.width,
        config.proofs,
        forced_replies=_plays_forced_replies(network, config),
        c=config.c_puct,
        first_play_penalty=config.first_play_penalty,
    )


def selfplay_search(network: Network, config: SearchConfig) -> Gumbel | Puct:
    """Either algorithm, with its noise."""
    if config.algorithm == "puct":
        return dataclasses.replace(
            play_search(network, config),
            dirichlet_alpha=config.dirichlet_alpha,
            dirichlet_weight=config.dirichlet_weight,
        )
    return Gumbel(
        network.game,
        _evaluator(network, config),
        config.simulations,
        config.width,
        config.proofs,
        forced_replies=_plays_forced_replies(network, config),
        root_moves=config.root_moves,
        value_scale=config.value_scale,
        rescale_values=config.rescale_values,
        skip_settled=config.skip_settled,
    )


def _plays_forced_replies(network: Network, config: PlayConfig) -> bool:
    return config.forced_replies and config.tactics and isinstance(network.game, HasForcedReplies)


def _evaluator(network: Network, config: PlayConfig, given: Evaluator | None = None) -> Evaluator:
    game, evaluator = network.game, given or NetworkEvaluator(network, config.softness)
    if config.random_symmetry and isinstance(game, HasSymmetries):
        evaluator = InRandomSymmetry(game, evaluator, game.num_actions)
    return with_knowledge(game, evaluator, config.tactics, config.solver)
