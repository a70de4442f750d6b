"""The one way from search settings to a search, and the checks on a user's own."""

import dataclasses
import functools
import inspect
import pkgutil
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from azjax.config.parts import SEARCHES, search_entry
from azjax.config.plugins import import_plugin
from azjax.config.settings import HashableOptions, PlayConfig, SearchConfig, SearchSettings
from azjax.core.compiling import compiled
from azjax.core.game import HasForcedReplies, HasMargin, HasSymmetries, HasThreats
from azjax.core.shapes import require_shape
from azjax.core.stepping import random_opening
from azjax.core.types import Params, PRNGKey, State
from azjax.errors import UserError
from azjax.nets.network import Network
from azjax.search.evaluators import (
    Evaluator,
    InRandomSymmetry,
    NetworkEvaluator,
    UniformEvaluator,
    WithThreatsFirst,
    with_knowledge,
)
from azjax.search.extras import has_sound_weights, with_extras
from azjax.search.tree import ROOT, SearchResult, TreeSearch, extras_for

TRIAL_POSITIONS, TRIAL_MOVES = 8, 12
TOLERANCE = 1e-3


def build_search(
    network: Network,
    settings: PlayConfig,
    evaluator: Evaluator | None = None,
    *,
    own: Callable[..., Any] | None = None,
) -> TreeSearch:
    """The search that the settings name, built as `build(game, evaluator, simulations, **options)`.

    Args:
        network: gives the game, and evaluates its positions.
        settings: only self-play's, a `SearchConfig`, give a search with noise. Those of `[play]`
            name no algorithm, and get a player's default.
        evaluator: takes the network's place, behind the same tactics and solver.
        own: a user's class or function, in place of importing what `settings.algorithm` names.
    """
    game, evaluator = network.game, evaluator or NetworkEvaluator(network, settings.softness)
    if isinstance(settings, SearchConfig) and isinstance(game, HasMargin):
        game = game.with_margin(settings.margin_weight)
    if settings.random_symmetry and isinstance(game, HasSymmetries):
        evaluator = InRandomSymmetry(game, evaluator, game.num_actions)
    if settings.threat_bonus and settings.tactics and isinstance(game, HasThreats):
        evaluator = WithThreatsFirst(game, evaluator, settings.threat_bonus)
    evaluator = with_knowledge(game, evaluator, settings.tactics, settings.solver)
    can_force = settings.tactics and isinstance(game, HasForcedReplies)
    if not isinstance(settings, SearchSettings):
        settings = SearchSettings(**dict(settings))
    settings = settings.model_copy(update={"forced_replies": settings.forced_replies and can_force})

    entry = search_entry(settings.algorithm)
    if settings.algorithm in SEARCHES:
        build = pkgutil.resolve_name(entry.code)
    else:
        build = import_plugin("search", entry.code) if own is None else own
    options = build.options_from(settings) if hasattr(build, "options_from") else {}
    width = options.get("width", 0)
    if "options" in entry.settings:
        options |= settings.options
    if entry.is_tree_search:
        return build(game=game, evaluator=evaluator, simulations=settings.simulations, **options)
    search = CheckedSearch(
        game,
        evaluator,
        settings.simulations,
        width=width,
        forced_replies=settings.forced_replies,
        build=build,
        options=HashableOptions(options),
    )
    search.try_out(settings)
    return search


@dataclasses.dataclass(frozen=True, kw_only=True)
class CheckedSearch(TreeSearch):
    """Any search that keeps to docs/extending.md, with its results checked and completed.

    `build(game=, evaluator=, simulations=, **options)` gives the search itself.
    """

    build: Callable[..., Any]
    options: Mapping[str, Any]  # hashable, as settings' options are

    def __call__(
        self, params: Params, key: PRNGKey, states: State, temperature: Array | float = 0.0
    ) -> SearchResult:
        search, wanted = self._built(), "give a function of (params, key, states)"
        extras = extras_for(search, temperature=temperature)
        self._require_call(search, wanted, params, key, states, **extras)
        return self._completed(search(params, key, states, **extras), states)

    def try_out(self, settings: SearchSettings) -> None:
        """Refuses a search that fails on a few positions. It has no network there, to be quick."""
        if not isinstance(self.build, Hashable):
            raise UserError(f"{self._part} must be hashable; make it a frozen dataclass.")
        # The kind of temperature that it will get: a player's, self-play's, or one for each game.
        temperature: float | tuple[float, ...] = 0.0
        if isinstance(settings, SearchConfig):
            mixed = (1.0, 0.0) * (TRIAL_POSITIONS // 2)
            temperature = 1.0 if settings.sampled_moves is None else mixed
        _try_out(dataclasses.replace(self, evaluator=UniformEvaluator(self.game)), temperature)

    @property
    def _part(self) -> str:
        return f"the search {getattr(self.build, '__name__', type(self.build).__name__)}"

    def _built(self) -> Callable[..., Any]:
        # `evaluate` is the evaluator with illegal moves masked, so no search has to see to that.
        arguments = {"game": self.game, "evaluator": self.evaluate, "simulations": self.simulations}
        if taken := arguments.keys() & self.options.keys():
            raise UserError(f"{self._part} gets its {min(taken)} from azjax; remove that option.")
        arguments |= self.options
        wanted = "be a class or a function that takes (game, evaluator, simulations, **options)"
        self._require_call(self.build, wanted, **arguments)
        search = self.build(**arguments)
        if not callable(search):
            raise UserError(
                f"{self._part} must give a function of (params, key, states), not "
                f"{type(search).__name__}; see docs/extending.md."
            )
        return search

    def _require_call(self, function: Any, wanted: str, /, *arguments: Any, **named: Any) -> None:
        try:
            inspect.signature(function).bind(*arguments, **named)
        except TypeError as error:
            raise UserError(
                f"{self._part} must {wanted} ({error}); see docs/extending.md."
            ) from None

    def _completed(self, found: Any, states: State) -> SearchResult:
        part, batch = self._part, len(jax.tree.leaves(states)[0])
        result = _result_of(found) if isinstance(found, mctx.PolicyOutput) else found
        if not isinstance(result, SearchResult) or not isinstance(result.tree, mctx.Tree | None):
            raise UserError(
                f"{part} must return mctx's PolicyOutput, or azjax.SearchResult(action, policy, "
                "value) with an mctx.Tree or none; see docs/extending.md."
            )
        proven = jnp.zeros(batch, bool) if result.proven is None else result.proven
        require_shape(part, "action", result.action, (batch,), "iu")
        require_shape(part, "policy", result.policy, (batch, self.game.num_actions), "f")
        require_shape(part, "value", result.value, (batch,), "f")
        require_shape(part, "proven", proven, (batch,), "b")
        policy, value = jnp.float32(result.policy), jnp.float32(result.value)
        completed = SearchResult(jnp.int32(result.action), policy, value, proven, result.tree)
        return with_extras(part, completed, result.extras)


def _result_of(output: mctx.PolicyOutput) -> SearchResult:
    """The value is the mean Q of the moves tried, weighted by the improved policy.

    The root's own mean would count the bad moves that the search had to try.
    """
    tree, policy = output.search_tree, output.action_weights
    summary = tree.summary()
    weights = policy * (summary.visit_counts > 0)
    total = weights.sum(axis=-1)
    mean = (weights * summary.qvalues).sum(axis=-1) / total
    value = jnp.where(total > 0, mean, tree.raw_values[:, ROOT])
    return SearchResult(output.action, policy, value, tree=tree)


@functools.lru_cache(maxsize=32)
def _try_out(search: CheckedSearch, temperature: float | tuple[float, ...]) -> None:
    game, argument = search.game, np.array(temperature, np.float32)

    def trial(temperature: Array) -> tuple[Array, ...]:
        keys = jax.random.split(jax.random.key(0), TRIAL_POSITIONS)
        states, _ = jax.vmap(lambda key: random_opening(game, key, 0, TRIAL_MOVES))(keys)
        result = search(None, keys[0], states, temperature)
        legal = jax.vmap(game.legal_actions)(states)
        return legal, result.action, result.policy, result.value, has_sound_weights(result)

    try:
        # Compiled ahead of its call, so that it gives numbers even inside a user's `jax.jit`.
        program = compiled(trial, tuning="run once").lower(argument).compile()  # type: ignore[attr-defined]
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise UserError(
            f"{search._part} must work under jax.jit, and gave a {type(error).__name__}; use "
            "jax.numpy and jax.lax in place of NumPy and Python's control flow."
        ) from error
    legal, action, policy, value, are_weights_sound = jax.device_get(program(argument))
    is_played = action[:, None] == np.arange(game.num_actions)
    promises = {
        "choose a legal move": (is_played & legal).any(axis=1).all(),
        "give a policy of shares that sum to 1": (policy >= 0).all()
        and np.allclose(policy.sum(axis=1), 1, atol=TOLERANCE),
        "give illegal moves no share of its policy": (policy * ~legal).max() <= TOLERANCE,
        "give a value from -1 to 1": (np.abs(value) <= 1 + TOLERANCE).all(),
        "give finite weights of 0 or more": are_weights_sound,
    }
    occasion = "a trial" if argument.all() else "a trial at temperature 0"
    for promise, is_kept in promises.items():
        if not is_kept:
            raise UserError(
                f"{search._part} must {promise}, and did not in {occasion}; see docs/extending.md."
            )
