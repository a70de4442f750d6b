"""Searches over a network, built from settings."""

import dataclasses

from azjax.config.settings import PlayConfig, SearchConfig
from azjax.nets.network import Network
from azjax.search.evaluators import Evaluator, NetworkEvaluator, with_knowledge
from azjax.search.gumbel import Gumbel
from azjax.search.puct import Puct


def play_search(network: Network, config: PlayConfig) -> Puct:
    """PUCT without noise."""
    return Puct(
        network.game,
        _evaluator(network, config),
        config.simulations,
        config.width,
        config.proofs,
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
        root_moves=config.root_moves,
        value_scale=config.value_scale,
        rescale_values=config.rescale_values,
    )


def _evaluator(network: Network, config: PlayConfig) -> Evaluator:
    evaluator = NetworkEvaluator(network, config.softness)
    return with_knowledge(network.game, evaluator, config.tactics, config.solver)
