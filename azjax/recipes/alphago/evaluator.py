"""Stage 5: how an AlphaGo model evaluates a leaf."""

import dataclasses

from azjax.config.settings import PlayConfig
from azjax.core.types import Params, PRNGKey, State
from azjax.models.model import Model
from azjax.search.evaluators import Evaluation, Evaluator, NetworkEvaluator, RolloutEvaluator
from azjax.storage.catalogue import MAIN, ROLLOUT, VALUE


@dataclasses.dataclass(frozen=True)
class MixedEvaluator:
    """AlphaGo's: one evaluator's moves, and a value of (1 - λ) · a second's + λ · a third's.

    `params` holds the three evaluators' weights, under their `names`. λ is `rollout_weight`.
    """

    prior: Evaluator
    value: Evaluator
    rollout: Evaluator
    names: tuple[str, str, str]
    rollout_weight: float

    def __call__(self, params: dict[str, Params], key: PRNGKey, states: State) -> Evaluation:
        prior = self.prior(params[self.names[0]], key, states)
        shares = (self.value, 1 - self.rollout_weight), (self.rollout, self.rollout_weight)
        values = [
            share * evaluator(params[name], key, states).value
            for name, (evaluator, share) in zip(self.names[1:], shares, strict=True)
            if share
        ]
        return prior._replace(value=sum(values[1:], values[0]))


def mixed_evaluator(model: Model, settings: PlayConfig) -> MixedEvaluator:
    """From an AlphaGo model's policy, value and rollout networks."""
    networks = model.networks
    return MixedEvaluator(
        NetworkEvaluator(networks[MAIN], settings.softness),
        NetworkEvaluator(networks[VALUE]),
        RolloutEvaluator(model.game, networks[ROLLOUT]),
        (MAIN, VALUE, ROLLOUT),
        model.spec.rollout_weight,
    )
