"""The one model that every game shares."""

import asyncio
import dataclasses
from collections.abc import Hashable
from typing import get_args

import numpy as np

from azjax.analysis.findings import Analysis
from azjax.analysis.position import Position
from azjax.analysis.review import Review, positions_to_search
from azjax.config.files import override
from azjax.config.settings import GameConfig, Rule
from azjax.core.batching import stack
from azjax.engines.levels import LEVELS, Level
from azjax.engines.pool import SearchPool
from azjax.errors import UserError
from azjax.games.points import parse_moves
from azjax.interfaces.web import schema
from azjax.interfaces.web.game import WebGame
from azjax.models.model import Model
from azjax.records.judging import winning_lines
from azjax.records.record import Record
from azjax.search.puct import Puct
from azjax.storage.catalogue import MAIN

SIZES = 13, 15, 20
# A tree keeps up to half of its nodes from the move before.
TREE_NODES, KEPT_TREES, MAX_SEARCHES = 2 * schema.MAX_SIMULATIONS, 64, 128


class Engine:
    def __init__(self, model: Model) -> None:
        self.model, self.rng, own = model, np.random.default_rng(), model.spec.game
        self.pool = SearchPool(model.weights, TREE_NODES, KEPT_TREES, MAX_SEARCHES)
        usual = own.in_a_row == 5 and not own.max_stones
        resizes = usual and model.spec.networks[MAIN].heads == "pooled"
        full = min(model.spec.search.simulations, schema.MAX_SIMULATIONS)
        self.options = schema.Options(
            sizes=sorted({own.size, *(SIZES if resizes else ())}),
            rules=list(get_args(Rule)) if usual else [own.rule],
            size=own.size,
            rule=own.rule,
            levels={n: full if v.simulations is None else v.simulations for n, v in LEVELS.items()},
        )
        self._searches: dict[GameConfig, asyncio.Task[Puct]] = {}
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
        return LEVELS[name]._replace(simulations=simulations or self.options.levels[name])

    async def search_for(self, game: GameConfig) -> Puct:
        """Each size and rule is compiled once, when it is first wanted."""
        if game not in self._searches:
            self._searches[game] = asyncio.create_task(self._compile(game))
        try:
            return await asyncio.shield(self._searches[game])
        except Exception:
            self._searches.pop(game, None)  # It may have been short of memory only for a time.
            raise

    async def analyse(
        self, position: Position, simulations: int, owner: Hashable = None
    ) -> Analysis:
        position.require_unfinished()
        search = await self.search_for(position.record.game)
        future = self.pool.submit(search, position.state, simulations, owner)
        return Analysis.of(position, await asyncio.wrap_future(future))

    async def move(self, game: WebGame) -> WebGame:
        """Each side has its own tree, so that a weak one gains nothing from a strong one's."""
        position, side = game.position, int(game.position.state.player)
        level = game.levels[side]
        analysis = await self.analyse(position, level.simulations or 0, (game.identity, side))
        (best,) = parse_moves(analysis.best.move, position.game.size)
        action = level.move(self.rng, position.game, position.state, best)
        after = game.after(action)
        if action == best:
            after = after.rated(
                dataclasses.replace(analysis, position=after.position, value=-analysis.value)
            )
        return after.rated(analysis)

    async def review(self, game: Position, simulations: int) -> Review:
        """A batch at a time, so that a long game does not crowd out other players."""
        positions, analyses = positions_to_search(game), list[Analysis]()
        for first in range(0, len(positions), self.pool.batch):
            batch = positions[first : first + self.pool.batch]
            analyses += await asyncio.gather(*(self.analyse(p, simulations) for p in batch))
        return Review(game, analyses)

    async def _compile(self, game: GameConfig) -> Puct:
        def prepare() -> Puct:
            search, start = (
                self.model.for_game(game).search(simulations=0),
                Position(Record(game, ())),
            )
            self.pool.prepare(search, start.state)
            start.play([0])
            winning_lines(start.game, stack([start.state]))
            return search

        async with self._compiling:  # One at a time, since compiling takes much memory.
            return await asyncio.to_thread(prepare)
