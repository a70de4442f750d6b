"""The one model that every game shares."""

import asyncio
import dataclasses
from typing import get_args

import numpy as np

from azjax.analysis.findings import Analysis
from azjax.analysis.position import Position
from azjax.analysis.review import Review, positions_to_search
from azjax.config.files import override
from azjax.config.model_kinds import MAIN
from azjax.config.settings import GameConfig, Rule
from azjax.engines.at_level import AtLevel
from azjax.engines.engine import Budget, Engine, Task
from azjax.engines.levels import LEVELS, Level, choose_level
from azjax.engines.pool import Pool
from azjax.engines.spread import Spread
from azjax.errors import UserError
from azjax.interfaces.web import schema
from azjax.interfaces.web.game import WebGame
from azjax.models.model import Model

SIZES = 13, 15, 20
# A tree keeps up to half of its nodes from the move before.
TREE_NODES, KEPT_TREES, MAX_SEARCHES = 2 * schema.MAX_SIMULATIONS, 64, 128
# A review asks for this many positions at a time, so that it does not crowd out other players.
REVIEWED_AT_ONCE = 4


class SharedModel:
    def __init__(self, model: Model) -> None:
        self.model, own = model, model.spec.game
        self.pool = Pool(MAX_SEARCHES, cores_a_task=Spread.usual().devices)
        usual = own.in_a_row == 5 and not own.max_stones
        resizes = usual and model.spec.networks[MAIN].heads == "pooled"
        full = min(model.spec.search.simulations, schema.MAX_SIMULATIONS)
        budgets = {name: level.budget.simulations for name, level in LEVELS.items()}
        self.options = schema.Options(
            sizes=sorted({own.size, *(SIZES if resizes else ())}),
            rules=list(get_args(Rule)) if usual else [own.rule],
            size=own.size,
            rule=own.rule,
            levels={name: full if count is None else count for name, count in budgets.items()},
        )
        self._engines: dict[GameConfig, asyncio.Task[Engine]] = {}
        self._compiling = asyncio.Lock()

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

    def level(self, name: str, simulations: int | None) -> Level:
        return choose_level(name, simulations or self.options.levels[name])

    async def engine_for(self, game: GameConfig) -> Engine:
        """Each size and rule is compiled once, when it is first wanted."""
        if game not in self._engines:
            self._engines[game] = asyncio.create_task(self._compile(game))
        try:
            return await asyncio.shield(self._engines[game])
        except Exception:
            self._engines.pop(game, None)  # It may have been short of memory only for a time.
            raise

    async def analyse(self, position: Position, simulations: int) -> Analysis:
        position.require_unfinished()
        engine, rng = await self.engine_for(position.record.game), np.random.default_rng(0)
        task = Task([position.turn()], Budget(simulations), rng=rng, wanted="analysis")
        (thought,) = await asyncio.wrap_future(self.pool.submit(engine, task))
        return Analysis.of(position, thought)

    async def move(self, game: WebGame) -> WebGame:
        """Each side has its own tree, so that a weak one gains nothing from a strong one's."""
        position, side = game.position, game.position.mover
        engine = await self.engine_for(position.record.game)
        engine = AtLevel(position.game, engine, game.levels[side])
        task = Task([position.turn(seat=2 * game.number + side)])
        (thought,) = await asyncio.wrap_future(self.pool.submit(engine, task))
        analysis, after = Analysis.of(position, thought), game.after(thought.action)
        if after.position.moves[-1] == analysis.best.move:  # not a slip, so the value still holds
            after = after.rated(
                dataclasses.replace(analysis, position=after.position, value=-analysis.value)
            )
        return after.rated(analysis)

    async def review(self, game: Position, simulations: int) -> Review:
        positions, analyses = positions_to_search(game), list[Analysis]()
        for first in range(0, len(positions), REVIEWED_AT_ONCE):
            some = positions[first : first + REVIEWED_AT_ONCE]
            analyses += await asyncio.gather(*(self.analyse(p, simulations) for p in some))
        return Review(game, analyses)

    async def _compile(self, game: GameConfig) -> Engine:
        def ready_engine() -> Engine:
            model = self.model.for_game(game)
            engine = model.engine(tree_nodes=TREE_NODES, kept_trees=KEPT_TREES)
            start = model.position()
            engine.think(Task([start.turn()], Budget(1), wanted="analysis"))
            start.notation.winning_line(start.state)
            return engine

        async with self._compiling:  # One at a time, since compiling takes much memory.
            return await asyncio.to_thread(ready_engine)
