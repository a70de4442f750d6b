"""A trained model: its game, its network, its weights and how it searches."""

import dataclasses
import functools
import pkgutil
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.analysis.analysing import Analysis, MoveSet, analyse
from azjax.analysis.defences import Defences, defences
from azjax.analysis.inspection import Inspection
from azjax.analysis.position import Position, Source, as_position
from azjax.analysis.review import Review, positions_to_search
from azjax.analysis.solving import Solution, network_guide, require_solvable, solve
from azjax.config.files import override, validate
from azjax.config.games import GAMES
from azjax.config.plugins import NO_PLUGINS, Plugins, game_settings, name_of
from azjax.config.settings import GameConfig
from azjax.core.batching import stack
from azjax.core.compiling import Tuning, compiled
from azjax.core.game import HasProver
from azjax.core.types import Params, PyTree, State
from azjax.engines.engine import Budget, Engine
from azjax.engines.puct_step import Parallelism
from azjax.engines.search_engine import search_engine
from azjax.engines.with_priors import WithPriors
from azjax.engines.with_prover import WithProver
from azjax.errors import UserError
from azjax.games.building import build_game
from azjax.games.gomoku.prover.proving import Shorten
from azjax.models.fitting import caution_for, fitted_to, search_settings, unaliased
from azjax.models.programs import write_program
from azjax.nets.flops import forward_flops
from azjax.nets.network import Network, Weights
from azjax.search.bridge import MctxBridge
from azjax.search.building import build_search
from azjax.storage.catalogue import MAIN, MODEL_KINDS, VALUE, ModelSpec, find_model, trusted_spec
from azjax.storage.exporting import PROGRAMS, format_of, unwritten_format
from azjax.storage.model import load_weights, misfits, named_leaves, save_model
from azjax.version import WRITTEN_BY


class _Predicted(NamedTuple):
    position: Position
    policy: np.ndarray  # [A]
    value: float  # -1 to 1, for the mover


class Predicted(_Predicted):
    """What `Model.predict` gives. `extras` is no field, so that it unpacks as three."""

    extras: PyTree = None


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """A trained model. `azjax.load` and `azjax.train` give one.

    Args:
        spec: its game, its networks' settings, its search and its card.
        weights: the network's `Weights`; or a dictionary of them by name, if it has several.
        parts: your own game or network as objects, in place of the names in `spec`.
    """

    spec: ModelSpec
    weights: Params = dataclasses.field(repr=False)
    parts: Plugins = dataclasses.field(default=NO_PLUGINS, repr=False)

    @classmethod
    def of(cls, network: Network, weights: Weights) -> "Model":
        """The model of weights that your own loop has trained. `with_search` sets its search.

        Args:
            network: whose game and settings it takes.
            weights: as `network.init` gives them.
        """
        if not isinstance(network, Network):
            raise UserError(
                f"a model needs an azjax.Network, not a {type(network).__name__}; give "
                "azjax.Network(game, config.network), and then its weights."
            )
        wanted = named_leaves(network.shapes)
        if not isinstance(weights, Weights) or misfits(named_leaves(weights), wanted):
            raise UserError(
                "these weights do not fit the network; give azjax.Weights(params, stats), shaped "
                "as network.init makes them."
            )
        own = network.given
        named = {"architecture": name_of(own)} if own else {}
        table = {
            "game": game_settings(network.game),
            "networks": {MAIN: network.config.model_dump() | named},
            "search": {"tactics": not getattr(network.game, "max_stones", None)},
            "card": {"trained_by": "a loop of its author's own"} | WRITTEN_BY,
        }
        spec = validate(ModelSpec, table)
        game = None if spec.game.name in GAMES else network.game
        return cls(spec, weights, Plugins(game, own))

    @functools.cached_property
    def game(self) -> Any:
        """The rules that it plays by, as a `Game`."""
        return build_game(self.spec.game, self.parts.game)

    @property
    def network(self) -> Network:
        """The main network, whose policy guides the search."""
        return self.networks[MAIN]

    @property
    def card(self) -> dict[str, Any]:
        """How the model was trained, and how strong it measured."""
        return self.spec.card

    @property
    def networks(self) -> dict[str, Network]:
        """By name: `main`, and in an AlphaGo model `value` and `rollout`."""
        return {
            name: Network(self.game, config, self.parts.network_for(config))
            for name, config in self.spec.networks.items()
        }

    def search(self, **settings: Any) -> Any:
        """The model's search, a `Puct` or a `Gumbel`, with any search settings changed.

        It is a pure function of `(model.weights, key, states)`. `algorithm` may also be your own
        search, as an object or as `module:name`.
        """
        chosen, evaluator = search_settings(self.spec, settings), None
        if own_evaluator := MODEL_KINDS[self.spec.kind].evaluator:
            evaluator = pkgutil.resolve_name(own_evaluator)(self, chosen)
        given = unaliased(settings).get("algorithm", "")
        own = None if isinstance(given, str) else given
        return build_search(self.network, chosen, evaluator, own=own)

    def mctx(self, **settings: Any) -> MctxBridge:
        """The root and the recurrent function that stock mctx takes, with `model.weights`.

        They evaluate as `search` does, so `tactics=False, solver=0` leaves the bare network.
        """
        return MctxBridge(self.game, self.search(**settings).evaluator)

    def engine(
        self,
        *,
        cores: int | None = None,
        tree_nodes: int | None = None,
        kept_trees: int = 1,
        **settings: Any,
    ) -> Engine:
        """That search with the model's weights, ready to think about positions or enter a match.

        Args:
            cores: on a CPU, one position is searched on at most this many; by default, all.
            tree_nodes: the size of a tree; by default it suits the budget.
            kept_trees: this many seats keep their trees from move to move.
            settings: as for `search`. With `solver=0` the game's prover is left out too.
        """
        search, parallelism = self.search(**settings), self._parallelism(cores)
        engine = search_engine(
            search, self.weights, nodes=tree_nodes, kept_trees=kept_trees, parallelism=parallelism
        )
        if search_settings(self.spec, settings).solver and isinstance(self.game, HasProver):
            engine = WithProver(self.game, engine)

        def priors(state: State) -> np.ndarray:
            with parallelism.in_force():
                outputs = bare_program(self.network)(self._weights_by_name[MAIN], stack([state]))
            return np.asarray(outputs[0])[0]

        return WithPriors(engine, priors)

    def _parallelism(self, cores: int | None = None) -> Parallelism:
        return Parallelism.usual(cores, lambda: sum(map(forward_flops, self.networks.values())))

    def position(self, source: Source = "") -> Position:
        """Moves as a position of the model's own game. A record or a position brings its own."""
        return as_position(source, self.spec.game, self.game)

    def analyze(
        self,
        position: Source,
        sims: int | None = None,
        seconds: float | None = None,
        *,
        exclude: MoveSet = (),
        only: MoveSet | None = None,
    ) -> Analysis:
        """The best moves in a position.

        Args:
            position: moves such as `h8 i9`, a position or a record.
            sims, seconds: the search ends at whichever comes first. With neither, it has the
                model's own number of simulations.
            exclude, only: moves to leave out of the search; or the only ones to search.
        """
        model, found = self._facing([position])
        return analyse(model.engine(), found, Budget(sims, seconds), exclude=exclude, only=only)[0]

    def analyze_many(
        self,
        positions: Sequence[Source],
        sims: int | None = None,
        seconds: float | None = None,
        *,
        tick: Callable[[float], None] = lambda share: None,
    ) -> list[Analysis]:
        """Many positions of one game, in batches.

        Args:
            positions: each as for `analyze`.
            sims, seconds: the budget for each position.
            tick: is called with the share done.
        """
        model, found = self._facing(positions)
        return analyse(model.engine(), found, Budget(sims, seconds), tick)

    def review(
        self,
        game: Source,
        sims: int | None = None,
        seconds: float | None = None,
        *,
        tick: Callable[[float], None] = lambda share: None,
    ) -> Review:
        """What each move of a game cost its player.

        Args:
            game: moves such as `h8 i9`, a position or a record.
            sims, seconds: the budget for each position.
            tick: is called with the share done.
        """
        end = self.position(game)
        return Review(end, self.analyze_many(positions_to_search(end), sims, seconds, tick=tick))

    def solve(
        self,
        position: Source,
        seconds: float | None = None,
        *,
        plies: int | None = None,
        nodes: int | None = None,
        stop: Callable[[], bool] = lambda: False,
        shorten: Shorten = True,
    ) -> Solution:
        """A proof that the mover wins or loses, if one is found in time.

        Args:
            position: moves such as `h8 i9`, a position or a record.
            seconds, nodes: limits on the search for a proof.
            plies: looks only for a result within so many moves, counting both sides'.
            shorten: after the first proof, go on until the shortest is proven, or a limit.
                `briefly` gives that up after about as much work again.
            stop: is asked as the search goes on, and may return True to end it.
        """
        model, (found,) = self._facing([position])
        require_solvable(found.record.game)
        with model._parallelism(cores=1).in_force():
            guide = network_guide(model.network, self._weights_by_name[MAIN])
            return solve(
                found, guide, plies=plies, nodes=nodes, seconds=seconds, stop=stop, shorten=shorten
            )

    def defences(
        self,
        position: Source,
        seconds: float | None = None,
        *,
        plies: int | None = None,
        nodes: int | None = None,
        stop: Callable[[], bool] = lambda: False,
    ) -> Defences:
        """The opponent's threat, and each move that is not proven to lose. As for `solve`."""
        model, (found,) = self._facing([position])
        require_solvable(found.record.game)
        with model._parallelism(cores=1).in_force():
            guide = network_guide(model.network, self._weights_by_name[MAIN])
            return defences(found, guide, plies=plies, nodes=nodes, seconds=seconds, stop=stop)

    def predict(self, position: Source) -> Predicted:
        """The position, and the bare network's `[A]` policy and value for the mover there.

        The result unpacks as those three. Its `extras` are whatever else your own network gives,
        with no batch axis. An AlphaGo model's value is its value network's.
        """
        model, (found,) = self._facing([position])
        found.require_unfinished()
        policy, value, extras = model._predict(stack([found.state]))
        predicted = Predicted(found, policy[0], float(value[0]))
        predicted.extras = jax.tree.map(lambda a: a[0] if a.shape[:1] == (1,) else a, extras)
        return predicted

    def inspect(self, position: Source, sims: int | None = None) -> Inspection:
        """What the model sees in a position, as arrays that draw themselves.

        Args:
            position: moves such as `h8 i9`, a position or a record.
            sims: for the search behind the visits and the tree; by default, the model's own number.
        """
        model, (found,) = self._facing([position])
        found.require_unfinished()
        weights = self._weights_by_name[MAIN]
        return Inspection(found, model.network, weights, model._predict, model.engine, Budget(sims))

    def with_search(self, **settings: Any) -> "Model":
        """The same model, with any of the `[play]` settings changed."""
        spec = self.spec.model_copy(
            update={"search": override(self.spec.search, unaliased(settings))}
        )
        return dataclasses.replace(self, spec=spec)

    def for_game(self, game: GameConfig) -> "Model":
        """The same weights on another board or under another rule, if they can play there."""
        return dataclasses.replace(self, spec=fitted_to(game, self.spec))

    def save(self, path: str | Path) -> None:
        """Writes a model folder, which must be new or empty; or a new `.safetensors` or `.zip`."""
        if format_of(path) in PROGRAMS:
            raise UserError(f"{path} would hold no model; for the network, use export_network.")
        if refusal := unwritten_format(path):
            raise UserError(refusal)
        save_model(path, self.spec, self._weights_by_name)

    def export_network(self, path: str | Path, *, takes: str | None = None) -> None:
        """Writes the bare network as a program that runs without azjax.

        Args:
            path: a new `.onnx` or `.stablehlo` file.
            takes: for ONNX, Gomoku's `board`, or `planes`; for StableHLO, `planes` or `moves`.
        """
        write_program(path, self.networks, self._weights_by_name, takes)

    def _predict(self, states: State) -> tuple[np.ndarray, np.ndarray, PyTree]:
        """The bare `[B, A]` policy, the `[B]` value and the extras."""
        networks, weights = self.networks, self._weights_by_name
        policy, value, extras = bare_program(networks[MAIN])(weights[MAIN], states)
        if VALUE in networks:
            _, value, _ = bare_program(networks[VALUE])(weights[VALUE], states)
        return jax.device_get((policy, value, extras))

    @property
    def _weights_by_name(self) -> dict[str, Weights]:
        return self.weights if isinstance(self.weights, dict) else {MAIN: self.weights}

    def _facing(self, sources: Sequence[Source]) -> tuple["Model", list[Position]]:
        """The sources as positions, and this model on their board."""
        if isinstance(sources, str):
            raise UserError("analyze_many takes a list of positions; for one, use analyze.")
        positions = [self.position(source) for source in sources]
        game, *others = {position.record.game for position in positions} or {self.spec.game}
        if others:
            raise UserError("these positions differ in size or rule; analyse each kind apart.")
        if caution := caution_for(game, self.spec):
            warnings.warn(f"the model {caution}.", stacklevel=4)
        return self.for_game(game), positions


@functools.lru_cache(maxsize=8)
def bare_program(network: Network, tuning: Tuning = "usual") -> Callable[..., Any]:
    """From weights and `[B]` states to the `[B, A]` policy, the `[B]` value and the extras."""

    def number_or_none(leaf: Any) -> Any:
        """Extras may hold anything, but only numbers can leave compiled code."""
        return leaf if isinstance(leaf, jax.Array | np.ndarray | np.number | int | float) else None

    def predict(weights: Weights, states: State) -> tuple[jax.Array, jax.Array, PyTree]:
        logits, value, extras = network.apply(weights, network.inputs(states))
        legal = jax.vmap(network.game.legal_actions)(states)
        return jax.nn.softmax(logits, where=legal), value, jax.tree.map(number_or_none, extras)

    return compiled(predict, tuning=tuning)


def load_model(name: str | Path, trust: bool = False, plugins: Plugins = NO_PLUGINS) -> Model:
    """A model, by any name that `find_model` takes.

    Args:
        trust: import the code that the model names.
        plugins: objects that stand in for that code.
    """
    folder, spec = find_model(name), trusted_spec(name, trust, plugins)
    if MODEL_KINDS[spec.kind].player:
        raise UserError(f"{name} is an {spec.kind} student, which is a player for `match` alone.")
    networks = Model(spec, None, plugins).networks
    weights = {name: load_weights(folder, net.shapes, name) for name, net in networks.items()}
    return Model(spec, weights if len(weights) > 1 else weights[MAIN], plugins)
