"""The model that every game of a rule shares. Cancelling a call stops its search."""

import asyncio
import dataclasses
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, get_args

import numpy as np

from azjax.analysis.findings import Analysis
from azjax.analysis.position import Position
from azjax.analysis.review import Review, positions_to_search
from azjax.analysis.solving import Solution
from azjax.analysis.study import Seat
from azjax.config.files import override
from azjax.config.model_kinds import MAIN
from azjax.config.settings import GameConfig, Rule
from azjax.engines.at_level import AtLevel
from azjax.engines.engine import Budget, Engine, Task, Thought
from azjax.engines.levels import LEVELS, LevelName, choose_level
from azjax.engines.players import Turn
from azjax.engines.pool import Overloaded, Pool, Stop
from azjax.engines.spread import Spread
from azjax.engines.swap2 import answer_swap2
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.models.fitting import caution_for
from azjax.models.model import Model
from azjax.records.record import Record

SIZES = 13, 15, 20
# A tree keeps up to half of its nodes from the move before.
TREE_NODES, KEPT_TREES, MAX_SEARCHES = 2 * schema.MAX_SIMULATIONS, 64, 128
# An analysis that would overflow such a tree gets a large one, of which there are few at a time.
DEEP_NODES, MAX_DEEP_SEARCHES = 2**16, 4
# A review asks for this many positions at a time, so that it does not crowd out other players.
REVIEWED_AT_ONCE = 4
STEPS_BETWEEN_LEVELS = 16, 50, 200, 400, 800, schema.MAX_SIMULATIONS

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Watcher:
    """Is told how a call goes, from any thread."""

    compiling: Callable[[bool], None] = lambda is_compiling: None
    thinking: Callable[[Analysis], None] = lambda analysis: None


NOBODY = Watcher()


class SharedModel:
    def __init__(self, model: Model, by_rule: Mapping[str, Model] | None = None) -> None:
        self.model, self.options = model, _options_of(model)
        self._by_rule = by_rule or {}
        self.pool = Pool(MAX_SEARCHES, cores_a_task=Spread.usual().devices)
        self.is_closing = False  # Once it is set, searches end as if the server were busy.
        self._compiled: dict[Hashable, asyncio.Task[Any]] = {}
        self._compiling = asyncio.Lock()
        self._deep_searches = asyncio.Semaphore(MAX_DEEP_SEARCHES)

    def rules(self, size: int | None = None, rule: str | None = None) -> GameConfig:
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
        rules = self.rules(record.game.size, record.game.rule)
        if (rules.in_a_row, rules.max_stones) != (record.game.in_a_row, record.game.max_stones):
            raise UserError("the record is of another kind of game than this model plays.")
        return rules

    def caution(self, game: GameConfig) -> str | None:
        caution = caution_for(game, self._model_for(game).spec)
        return caution and f"The model {caution}."

    async def engine_for(
        self, game: GameConfig, nodes: int = TREE_NODES, watcher: Watcher = NOBODY
    ) -> Engine:
        def ready_engine() -> Engine:
            model = self._model_for(game).for_game(game)
            engine = model.engine(tree_nodes=nodes, kept_trees=KEPT_TREES)
            start = model.position()
            engine.think(Task([start.turn()], Budget(1), wanted="analysis"))
            start.notation.winning_line(start.state)
            return engine

        return await self._once((game, nodes), ready_engine, watcher)

    async def analyse(
        self, position: Position, simulations: int, watcher: Watcher = NOBODY
    ) -> Analysis:
        position.require_unfinished()
        game, rng = position.record.game, np.random.default_rng(0)
        task = Task([position.turn()], Budget(simulations), rng=rng, wanted="analysis")
        if simulations <= TREE_NODES:
            engine = await self.engine_for(game, watcher=watcher)
            return Analysis.of(position, await self._think(engine, task, position, watcher))
        if self._deep_searches.locked():
            raise Overloaded
        async with self._deep_searches:
            engine = await self.engine_for(game, DEEP_NODES, watcher)
            return Analysis.of(position, await self._think(engine, task, position, watcher))

    async def move(
        self, position: Position, seat: Seat, table: Hashable, watcher: Watcher = NOBODY
    ) -> tuple[int, Analysis]:
        """Each side of a table has its own tree, so a weak one gains nothing from the other."""
        engine = await self._seated(position, seat, watcher)
        task = Task([position.turn(seat=hash((table, position.mover)))])
        thought = await self._think(engine, task, position, watcher)
        return thought.action, Analysis.of(position, thought)

    async def answer_swap2(
        self, position: Position, seat: Seat, table: Hashable, watcher: Watcher
    ) -> tuple[int, ...]:
        engine = await self._seated(position, seat, watcher)
        turn = position.turn(seat=hash((table, "swap2")))
        return await self._run(
            lambda stop: answer_swap2(position.game, engine, Task([turn], stop=stop)).stones
        )

    async def review(self, game: Position, simulations: int) -> Review:
        positions, analyses = positions_to_search(game), list[Analysis]()
        for first in range(0, len(positions), REVIEWED_AT_ONCE):
            some = positions[first : first + REVIEWED_AT_ONCE]
            analyses += await asyncio.gather(*(self.analyse(p, simulations) for p in some))
        return Review(game, analyses)

    async def solve(self, position: Position, seconds: float, watcher: Watcher) -> Solution:
        game = position.record.game
        model = self._model_for(game).for_game(game)
        await self._once((game, "solver"), lambda: model.solve("", nodes=1), watcher)
        return await self._run(lambda stop: model.solve(position, seconds, stop=stop))

    def _model_for(self, game: GameConfig) -> Model:
        return self._by_rule.get(game.rule, self.model)

    async def _seated(self, position: Position, seat: Seat, watcher: Watcher) -> Engine:
        name = seat.level or "full"
        level = choose_level(name, seat.simulations or self.options.levels[name])
        engine = await self.engine_for(position.record.game, watcher=watcher)
        return AtLevel(position.game, engine, level)

    async def _think(
        self, engine: Engine, task: Task, position: Position, watcher: Watcher
    ) -> Thought:
        def report(turn: Turn, thought: Thought) -> None:
            watcher.thinking(Analysis.of(position, thought))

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

    async def _once(self, key: Hashable, prepare: Callable[[], T], watcher: Watcher) -> T:
        """Each program is compiled when it is first wanted, while other games go on."""

        async def in_turn() -> T:
            async with self._compiling:  # One at a time, since compiling takes much memory.
                return await asyncio.to_thread(prepare)

        if key not in self._compiled:
            self._compiled[key] = asyncio.create_task(in_turn())
        if is_awaited := not self._compiled[key].done():
            watcher.compiling(True)
        try:
            return await asyncio.shield(self._compiled[key])
        except Exception:
            self._compiled.pop(key, None)  # It may have been short of memory only for a time.
            raise
        finally:
            if is_awaited:
                watcher.compiling(False)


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
