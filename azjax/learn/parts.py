"""The replaceable parts on a position's path, built from settings, and tried before a run starts.

They are the starts, the search with whatever it adds to a sample, the sampler, and reanalysis.
"""

import contextlib
import dataclasses
import functools
import inspect
import math
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.files import override
from azjax.config.parts import SAMPLERS, search_entry
from azjax.config.plugins import (
    NO_PLUGINS,
    Plugins,
    as_sequence,
    import_plugin,
    require_call,
    short_name,
)
from azjax.config.settings import Config, SearchConfig
from azjax.core.compiling import compiled
from azjax.core.shapes import require_shape
from azjax.core.stepping import random_opening
from azjax.core.types import Params, PRNGKey, State
from azjax.errors import UserError
from azjax.learn.methods.playout_caps import with_playout_caps
from azjax.learn.methods.reanalysis import Reanalysis
from azjax.learn.methods.restarts import Restarts
from azjax.learn.methods.surprise import with_surprise
from azjax.learn.replay import ReplayBuffer
from azjax.learn.samples import Batch, Samples
from azjax.learn.sampling import ReplayView, Sampler
from azjax.learn.selfplay import SelfPlay
from azjax.learn.setup import Setup, build_targets
from azjax.learn.starts import Starts, play_starts, reads_replay, run_starts
from azjax.learn.target_set import Shapes, Sums
from azjax.nets.network import Network
from azjax.search.building import build_search
from azjax.search.evaluators import Evaluator, UniformEvaluator
from azjax.search.tree import SearchResult, run_search

TRIAL_SLOTS, TRIAL_MOVES = 32, 6


@dataclasses.dataclass(frozen=True)
class Searches:
    """Builds the searches of self-play. With `surprise`, they give that extra too."""

    network: Network
    config: Config
    own: Any = None
    surprise: bool = False

    @property
    def are_wrapped(self) -> bool:
        return self.surprise or self.config.selfplay.short_simulations > 0

    def long(self, evaluator: Evaluator | None = None) -> Callable[..., SearchResult]:
        """The search of `[search]`. An `evaluator` takes the network's place."""
        return self._built(self.config.search, evaluator)

    def of_a_move(self, evaluator: Evaluator | None = None) -> Callable[..., SearchResult]:
        """That search, or under playout caps its mix with a short one."""
        search, selfplay = self.config.search, self.config.selfplay
        if not selfplay.short_simulations:
            return self.long(evaluator)
        # Gumbel keeps its noise, which is how it draws its move, as PUCT keeps its temperature.
        short = override(
            search, {"simulations": selfplay.short_simulations, "dirichlet_weight": 0.0}
        )
        return with_playout_caps(
            self.long(evaluator), self._built(short, evaluator), selfplay.long_share
        )

    def extras(self) -> Shapes:
        """Those of one sample. A search is slow to trace, so this one has no network."""
        game = self.network.game
        if search_entry(self.config.search.algorithm).is_tree_search and not self.are_wrapped:
            return {}

        def extras(key: PRNGKey) -> dict[str, Array]:
            states = jax.vmap(lambda _: game.init())(jnp.zeros(2))
            result = run_search(search, None, key, states, jnp.float32(1))
            return {name: extra[0] for name, extra in (result.extras or {}).items()}

        search = self.of_a_move(UniformEvaluator(game))
        return jax.eval_shape(extras, jax.random.key(0))

    def _built(self, settings: SearchConfig, evaluator: Evaluator | None) -> Any:
        search = build_search(self.network, settings, evaluator, own=self.own)
        return with_surprise(search) if self.surprise else search


class Path(NamedTuple):
    """The parts of a run that learns by self-play."""

    setup: Setup  # with the targets and extras that these parts need
    player: SelfPlay
    buffer: ReplayBuffer
    # From `(weights, key, replay, count)` to `[count]` places, and their fresh targets.
    reanalyse: Callable[[Params, PRNGKey, ReplayView, int], tuple[Array, Sums]]
    written_back: tuple[str, ...]  # the targets that the sampler writes after each batch

    @property
    def starts_read_replay(self) -> bool:
        return any(map(reads_replay, self.player.starts))


def build_path(setup: Setup, listed: Starts | None = None) -> Path:
    """Refuses a user's own part if it breaks its contract. `listed` is as in `build_player`."""
    config, plugins = setup.config, setup.plugins
    starts, sampler = build_starts(config, plugins), build_sampler(config, plugins)
    reanalyser = sampler if hasattr(sampler, "reanalyse") else Reanalysis(config.replay.td_lambda)
    readers = [*starts, sampler, *([reanalyser] if config.replay.reanalyse else [])]
    surprise = any(getattr(part, "needs_surprise", False) for part in readers)
    searches = Searches(setup.network, config, plugins.search, surprise)
    needed = [target for part in readers for target in as_sequence(getattr(part, "targets", ()))]
    setup = setup.with_targets(build_targets(needed), extras=searches.extras())
    buffer = ReplayBuffer(
        setup.game,
        window=math.ceil(config.replay.capacity / config.selfplay.slots),
        td_lambda=config.replay.td_lambda,
        symmetries=config.replay.symmetries,
        newest_share=config.replay.newest_share,
        targets=setup.targets.own,
        extras=setup.targets.extras,
        sampler=sampler,
    )
    if config.selfplay.starts:
        try_starts(starts[0], buffer)
    if config.replay.sampler not in SAMPLERS:
        _try_sampler(buffer)
    if config.replay.reanalyse and reanalyser is sampler:
        _trace_reanalysis(buffer, searches.long(UniformEvaluator(setup.game)))
    reanalyse = functools.partial(_reanalyse, reanalyser, searches.long())
    player = build_player(searches, starts, listed)
    return Path(setup, player, buffer, reanalyse, _written_back(buffer, setup.network))


def build_player(searches: Searches, starts: list[Starts], listed: Starts | None) -> SelfPlay:
    """`listed` are those of the file `selfplay.openings`, which replace the random openings."""
    config = searches.config
    player = SelfPlay.from_config(searches.network, config.search, config.selfplay, searches.own)
    if listed:
        player = dataclasses.replace(player, opening_moves=(0, 0), balance_openings=False)
        starts = [listed, *starts]
    search_with = searches.of_a_move() if searches.are_wrapped else None
    return dataclasses.replace(player, starts=tuple(starts), search_with=search_with)


def build_starts(config: Config, plugins: Plugins = NO_PLUGINS) -> list[Starts]:
    """A user's own, and then restarts. Each is given the openings of the one before."""
    selfplay, starts = config.selfplay, []
    if selfplay.starts:
        own = build_part("starts", plugins.starts or selfplay.starts, selfplay.starts_options)
        wanted = "be a function of (game, key, openings), or of those and replay"
        named = {"replay": None} if callable(own) and reads_replay(own) else {}
        require_call(f"the starts {short_name(own)}", own, wanted, None, None, None, **named)
        starts.append(own)
    if selfplay.restarts:
        starts.append(Restarts(selfplay.restarts, selfplay.restart_by == "surprise"))
    return starts


def build_sampler(config: Config, plugins: Plugins = NO_PLUGINS) -> Sampler:
    name = config.replay.sampler
    given = pkgutil.resolve_name(SAMPLERS[name]) if name in SAMPLERS else plugins.sampler or name
    options = {} if name == "uniform" else config.replay.sampler_options
    sampler = build_part("sampler", given, options)
    part = f"the sampler {short_name(sampler)}"
    if not isinstance(sampler, Sampler):
        raise UserError(f"{part} must be a subclass of azjax.Sampler; see docs/extending.md.")
    methods = {
        "draw": ("key", "replay", "count"),
        "write_back": ("prediction", "batch", "game"),
        "reanalyse": ("key", "replay", "count", "search"),
    }
    for method, arguments in methods.items():
        if hasattr(sampler, method):
            wanted = f"have {method} take ({', '.join(arguments)})"
            require_call(part, getattr(sampler, method), wanted, *arguments)
    return sampler


def build_part(role: str, given: Any, options: Mapping[str, Any]) -> Any:
    """From an object or its `module:name`. A class is built with the options, and a function gets
    them as keywords."""
    part = import_plugin(role, given) if isinstance(given, str) else given
    if inspect.isclass(part):
        require_call(f"the {role} {short_name(part)}", part, "suit its options", **options)
        return part(**options)
    if not options:
        return part
    if not inspect.isfunction(part):
        raise UserError(f"the {role} {short_name(part)} is already built; give it no options.")
    try:
        inspect.signature(part).bind_partial(**options)
    except TypeError as error:
        raise UserError(
            f"the {role} {short_name(part)} must suit its options ({error}); see docs/extending.md."
        ) from None
    return functools.partial(part, **options)


def batch_shapes(buffer: ReplayBuffer, size: int) -> Batch:
    """Those of a batch that the buffer's sampler draws."""
    if type(buffer.sampler).draw is Sampler.draw:
        return buffer.target_set.batch_shapes(size)
    return jax.eval_shape(lambda: buffer.sample(buffer.init(1), jax.random.key(0), size))


def _written_back(buffer: ReplayBuffer, network: Network) -> tuple[str, ...]:
    """The names that the sampler's `write_back` gives, found by tracing it."""
    sampler, part = buffer.sampler, f"the sampler {short_name(buffer.sampler)}"
    if type(sampler).write_back is Sampler.write_back:
        return ()
    prediction = network.prediction_shapes
    size = len(prediction.value)
    with _under_jit(part):
        batch = batch_shapes(buffer, size)
        fields = jax.eval_shape(
            lambda p, b: sampler.write_back(p, b, buffer.game), prediction, batch
        )
    buffer.target_set.require_fields(part, fields, size)
    return tuple(fields)


def _reanalyse(
    reanalyser: Any,
    search: Callable[..., SearchResult],
    weights: Params,
    key: PRNGKey,
    replay: ReplayView,
    count: int,
) -> tuple[Array, Sums]:
    def search_again(key: PRNGKey, states: State) -> SearchResult:
        return run_search(search, weights, key, states, jnp.float32(1))

    part = f"the sampler {short_name(reanalyser)}"
    found = reanalyser.reanalyse(key, replay, count, search_again)
    if not isinstance(found, tuple) or len(found) != 2:
        raise UserError(f"{part} must reanalyse to (index, targets); see docs/extending.md.")
    require_shape(part, "its index", found[0], (count,), "iu")
    replay.buffer.target_set.require_fields(part, found[1], count)
    return found


def _trace_reanalysis(buffer: ReplayBuffer, search: Callable[..., SearchResult]) -> None:
    def trial(key: PRNGKey) -> tuple[Array, Sums]:
        return _reanalyse(buffer.sampler, search, None, key, ReplayView(buffer, buffer.init(1)), 2)

    with _under_jit(f"the sampler {short_name(buffer.sampler)}"):
        jax.eval_shape(trial, jax.random.key(0))


def try_starts(starts: Starts, buffer: ReplayBuffer) -> None:
    """Refuses starts that fail on a few games."""
    game, part = buffer.game, f"the starts {short_name(starts)}"

    def trial(key: PRNGKey) -> tuple[Array, Array]:
        replay, openings = _trial_replay(buffer, key)
        moves = run_starts(starts, game, key, openings, replay)
        return moves, play_starts(game, moves)[1]

    for row, played in zip(*_run_trial(part, trial), strict=True):
        if (row[played:] >= 0).any():
            listed = row[: np.flatnonzero(row >= 0)[-1] + 1].tolist()
            raise UserError(
                f"{part} must give legal moves that do not end the game, and then only -1, but "
                f"gave {listed} in a trial; see docs/extending.md."
            )


def _try_sampler(buffer: ReplayBuffer) -> None:
    """Refuses a sampler that draws wrongly from a small replay."""
    part = f"the sampler {short_name(buffer.sampler)}"

    def trial(key: PRNGKey) -> tuple[Array, Array]:
        view, _ = _trial_replay(buffer, key)
        batch, index, _ = view.buffer.draw(view.replay, key, TRIAL_SLOTS)
        is_valid = view.valid.at[index].get(mode="fill", fill_value=False) & (index >= 0)
        return is_valid, getattr(batch, "sample_weight", jnp.ones(1))

    is_valid, weight = _run_trial(part, trial)
    promises = {
        "draw only places where replay.valid is true": is_valid.all(),
        "give finite weights of 0 or more": ((weight >= 0) & np.isfinite(weight)).all(),
    }
    for promise, is_kept in promises.items():
        if not is_kept:
            raise UserError(
                f"{part} must {promise}, and did not in a trial; see docs/extending.md."
            )


@contextlib.contextmanager
def _under_jit(part: str) -> Iterator[None]:
    """Explains the commonest faults of a part that is traced within the block."""
    try:
        yield
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
        raise UserError(
            f"{part} must work under jax.jit, and gave a {type(error).__name__}; use jax.numpy and "
            "jax.lax in place of NumPy and Python's control flow."
        ) from error


def _run_trial(part: str, trial: Callable[[PRNGKey], Any]) -> Any:
    with _under_jit(part):
        return jax.device_get(compiled(trial, tuning="run once")(jax.random.key(0)))


def _trial_replay(buffer: ReplayBuffer, key: PRNGKey) -> tuple[ReplayView, Array]:
    """A replay of one random position a slot, each as a whole game; and the moves to those."""
    game, buffer = buffer.game, dataclasses.replace(buffer, window=1)
    keys = jax.random.split(key, TRIAL_SLOTS)
    states, moves = jax.vmap(lambda key: random_opening(game, key, 0, TRIAL_MOVES))(keys)
    legal, ply = jax.vmap(game.legal_actions)(states), (moves >= 0).sum(axis=1)
    samples = Samples(
        states,
        policy=legal / legal.sum(axis=1, keepdims=True),
        value=jax.random.uniform(key, (TRIAL_SLOTS,), minval=-1),
        ended=jnp.ones(TRIAL_SLOTS, bool),
        returns=jnp.tile(jnp.array([1.0, -1.0]), (TRIAL_SLOTS, 1)),
        ply=ply,
        moves=moves.at[jnp.arange(TRIAL_SLOTS), ply].set(legal.argmax(axis=1)),
        extras={
            name: jax.random.uniform(key, (TRIAL_SLOTS, *like.shape)).astype(like.dtype)
            for name, like in buffer.extras.items()
        },
    )
    return ReplayView(buffer, buffer.add(buffer.init(TRIAL_SLOTS), samples)), moves
