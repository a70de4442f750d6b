"""The model that every game of a rule shares. Cancelling a call stops its search."""

import asyncio
import dataclasses
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, get_args

import numpy as np

from azjax.analysis.analysing import Analysis, directed_turn
from azjax.analysis.defences import Defences
from azjax.analysis.position import Position
from azjax.analysis.review import Review, positions_to_search
from azjax.analysis.solving import Solution
from azjax.analysis.study import Seat
from azjax.config.files import override
from azjax.config.settings import GameConfig, Rule
from azjax.engines.at_level import AtLevel
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.levels import LEVELS, LevelName, choose_level
from azjax.engines.players import Turn
from azjax.engines.pool import Overloaded, Pool, Stop
from azjax.engines.puct_step import Parallelism
from azjax.engines.swap2 import answer_swap2
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.models.fitting import caution_for
from azjax.models.model import Model
from azjax.records.record import Record
from azjax.records.replaying import replay
from azjax.storage.catalogue import MAIN

SIZES = 13, 15, 20
# A tree keeps up to half of its nodes from the move before.
TREE_NODES, KEPT_TREES, MAX_SEARCHES = 2 * schema.MAX_SIMULATIONS, 64, 128
# An analysis that would overflow such a tree gets a large one, of which there are few at a time.
DEEP_NODES, MAX_DEEP_SEARCHES = 2**16, 4
# A review asks for this many positions at a time, so that it does not crowd out other players.
REVIEW_BATCH = 4
STEPS_BETWEEN_LEVELS = 16, 50, 200, 400, 800, schema.MAX_SIMULATIONS

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Listener:
    """Callbacks for a search's progress. They may be called from any thread."""

    compiling: Callable[[bool], None] = lambda is_compiling: None
    thinking: Callable[[Analysis], None] = lambda analysis: None


NO_LISTENER = Listener()


class SharedModel:
    """The engines of every game on the server. Each is compiled when it is first needed.

    Args:
        model: plays every size and rule that it can.
        by_rule: the models that play in its place under some rules.
    """

    def __init__(self, model: Model, by_rule: Mapping[str, Model] | None = None) -> None:
        self.model, self.options = model, _options_of(model)
        self._by_rule = by_rule or {}
        self.pool = Pool(MAX_SEARCHES, cores_a_task=Parallelism.usual().devices)
        self.is_closing = False  # Once it is set, searches end as if the server were busy.
        self._compiled: dict[Hashable, asyncio.Task[Any]] = {}
        self._compiling = asyncio.Lock()
        self._deep_searches = asyncio.Semaphore(MAX_DEEP_SEARCHES)

    def rules(self, size: int | None = None, rule: str | None = None) -> GameConfig:
        """The model's game with these changes. Raises `UserError` if they are not on offer."""
        chosen = {
            "size": self.options.size if size is None else size,
            "rule": rule or self.options.rule,
        }
        for name, offered in (("size", self.options.sizes), ("rule", self.options.rules)):
            if chosen[name] not in offered:
                choices = ", ".join(map(str, offered))
                raise UserError(f"the {name} {chosen[name]} is not offered; choose from {choices}.")
        return override(self.model.spec.game, chosen)

    def rules_of(self, record: Record) -> GameConfig:
        """The model's game for a record. Raises `UserError` if it is not on offer."""
        rules = self.rules(record.game.size, record.game.rule)
        if (rules.in_a_row, rules.max_stones) != (record.game.in_a_row, record.game.max_stones):
            raise UserError("the record is of another kind of game than this model plays.")
        return rules

    def caution(self, game: GameConfig) -> str | None:
        """A sentence, if the model learnt other rules than these."""
        caution = caution_for(game, self._model_for(game).spec)
        return caution and f"The model {caution}."

    async def engine_for(
        self, game: GameConfig, nodes: int = TREE_NODES, listener: Listener = NO_LISTENER
    ) -> Engine:
        """The compiled engine for a game, whose trees have this many nodes."""

        def ready_engine() -> Engine:
            model = self._model_for(game).for_game(game)
            engine = model.engine(tree_nodes=nodes, kept_trees=KEPT_TREES)
            start = model.position()
            engine.think(Task([start.turn()], Budget(1), wanted="analysis"))
            start.notation.winning_line(start.state)
            return engine

        return await self._once((game, nodes), ready_engine, listener)

    async def warm_up(self) -> None:
        """Compiles what playing the model's own game needs, and then what opening one does."""
        game = self.rules()
        await self.engine_for(game)
        await self._once((game, "records"), lambda: replay([Record(game, (0,))]), NO_LISTENER)

    async def analyse(
        self,
        position: Position,
        simulations: int,
        listener: Listener = NO_LISTENER,
        turn: Turn | None = None,
    ) -> Analysis:
        """Raises `Overloaded` if too many searches are under way, as every search here does.

        `turn` is the position's `directed_turn`, to search only some moves.
        """
        position.require_unfinished()
        game, rng = position.record.game, np.random.default_rng(0)
        task = Task([turn or position.turn()], Budget(simulations), rng=rng, wanted="analysis")
        if _is_directed(position, task):
            await self._ready_to_direct(game, listener)
        if simulations <= TREE_NODES:
            engine = await self.engine_for(game, listener=listener)
            return await self._analysis(engine, task, position, listener)
        if self._deep_searches.locked():
            raise Overloaded
        async with self._deep_searches:
            engine = await self.engine_for(game, DEEP_NODES, listener)
            return await self._analysis(engine, task, position, listener)

    async def move(
        self, position: Position, seat: Seat, table: Hashable, listener: Listener = NO_LISTENER
    ) -> tuple[int, Analysis]:
        """The action that the engine in `seat` plays, and its analysis.

        `table` names the game, for the trees kept between moves. Each side has its own, so that a
        weak one gains nothing from the other's search.
        """
        engine = await self._engine_in(position, seat, listener)
        task = Task([position.turn(seat=hash((table, position.mover)))])
        thought = await self._think(engine, task, position, listener)
        return thought.action, Analysis.of(position, thought)

    async def answer_swap2(
        self, position: Position, seat: Seat, table: Hashable, listener: Listener
    ) -> tuple[int, ...]:
        """The stones that the engine in `seat` places. `table` is as in `move`."""
        engine = await self._engine_in(position, seat, listener)
        turn = position.turn(seat=hash((table, "swap2")))
        return await self._run(
            lambda stop: answer_swap2(position.game, engine, Task([turn], stop=stop)).stones
        )

    async def review(self, game: Position, simulations: int) -> Review:
        """Searches each position of the game with this many simulations."""
        positions, analyses = positions_to_search(game), list[Analysis]()
        for first in range(0, len(positions), REVIEW_BATCH):
            some = positions[first : first + REVIEW_BATCH]
            analyses += await asyncio.gather(*(self.analyse(p, simulations) for p in some))
        return Review(game, analyses)

    async def solve(self, position: Position, seconds: float, listener: Listener) -> Solution:
        """Looks for a forced win or loss, for up to this long."""
        model = await self._solver_for(position.record.game, listener)
        return await self._run(
            lambda stop: model.solve(position, seconds, stop=stop, shorten="briefly")
        )

    async def defences(self, position: Position, seconds: float, listener: Listener) -> Defences:
        """Tries to refute each move, for up to this long."""
        model = await self._solver_for(position.record.game, listener)
        return await self._run(lambda stop: model.defences(position, seconds, stop=stop))

    async def _solver_for(self, game: GameConfig, listener: Listener) -> Model:
        model = self._model_for(game).for_game(game)
        await self._once((game, "solver"), lambda: model.solve("", nodes=1), listener)
        return model

    async def _ready_to_direct(self, game: GameConfig, listener: Listener) -> None:
        """That takes one more program. Compiled in the pool, it would hold up every other game."""
        engine = await self.engine_for(game, listener=listener)

        def direct() -> None:
            turn = directed_turn(self._model_for(game).for_game(game).position(), only=[0, 1])
            engine.think(Task([turn], Budget(1), wanted="analysis"))

        await self._once((game, "directed"), direct, listener)

    def _model_for(self, game: GameConfig) -> Model:
        return self._by_rule.get(game.rule, self.model)

    async def _engine_in(self, position: Position, seat: Seat, listener: Listener) -> Engine:
        name = seat.level or "full"
        level = choose_level(name, seat.simulations or self.options.levels[name])
        engine = await self.engine_for(position.record.game, listener=listener)
        return AtLevel(position.game, engine, level)

    async def _analysis(
        self, engine: Engine, task: Task, position: Position, listener: Listener
    ) -> Analysis:
        thought = await self._think(engine, task, position, listener)
        return Analysis.of(position, thought, _is_directed(position, task))

    async def _think(
        self, engine: Engine, task: Task, position: Position, listener: Listener
    ) -> Thought:
        def report(turn: Turn, thought: Thought) -> None:
            listener.thinking(Analysis.of(position, thought, _is_directed(position, task)))

        def think(stop: Stop) -> Sequence[Thought]:
            return engine.think(dataclasses.replace(task, report=report, stop=stop))

        (thought,) = await self._run(think)
        return thought

    async def _run(self, work: Callable[[Stop], T]) -> T:
        unwanted = threading.Event()
        future = self.pool.run(work, stop=lambda: unwanted.is_set() or self.is_closing)
        try:
            result = await asyncio.wrap_future(future)
        finally:
            unwanted.set()
        if self.is_closing:
            raise Overloaded
        return result

    async def _once(self, key: Hashable, prepare: Callable[[], T], listener: Listener) -> T:
        """Each program is compiled when it is first wanted, while other games go on."""

        async def in_turn() -> T:
            async with self._compiling:  # One at a time, since compiling takes much memory.
                return await asyncio.to_thread(prepare)

        if key not in self._compiled:
            self._compiled[key] = asyncio.create_task(in_turn())
        if is_awaited := not self._compiled[key].done():
            listener.compiling(True)
        try:
            return await asyncio.shield(self._compiled[key])
        except Exception:
            self._compiled.pop(key, None)  # It may have been short of memory only for a time.
            raise
        finally:
            if is_awaited:
                listener.compiling(False)


def _is_directed(position: Position, task: Task) -> bool:
    return bool((task.turns[0].legal != position.turn().legal).any())


def _options_of(model: Model) -> schema.Options:
    own = model.spec.game
    usual = own.in_a_row == 5 and not own.max_stones
    resizes = usual and model.spec.networks[MAIN].heads == "pooled"
    full = min(model.spec.search.simulations, schema.MAX_SIMULATIONS)
    budgets = {name: level.budget.simulations for name, level in LEVELS.items()}
    levels = {name: full if count is None else count for name, count in budgets.items()}
    named = [schema.Strength(name=n, level=n, simulations=None) for n in get_args(LevelName)]
    between = [
        schema.Strength(name=f"{count:,} simulations", level="full", simulations=count)
        for count in STEPS_BETWEEN_LEVELS
        if count not in levels.values()
    ]
    return schema.Options(
        sizes=sorted({own.size, *(SIZES if resizes else ())}),
        rules=list(get_args(Rule)) if usual else [own.rule],
        size=own.size,
        rule=own.rule,
        levels=levels,
        strengths=sorted(named + between, key=lambda step: step.simulations or levels[step.level]),
        max_file_bytes=schema.MAX_FILE_BYTES,
    )
