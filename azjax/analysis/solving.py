"""Is this position won, and how? The exact prover, guided by a network."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from azjax.analysis.position import Position
from azjax.config.settings import GameConfig
from azjax.core.compiling import compiled, default_device
from azjax.drawing.pictures import Mark
from azjax.drawing.svg import Picture, caption, tiled
from azjax.errors import UserError
from azjax.games.gomoku.prover.best_first import Guide
from azjax.games.gomoku.prover.budget import DEFAULT_SECONDS
from azjax.games.gomoku.prover.proving import MOST_PLIES, Result, Shorten
from azjax.nets.network import Network, Weights
from azjax.wording import counted


@dataclasses.dataclass(frozen=True, repr=False)
class Solution:
    """A proof's result and its main line. `unknown` claims nothing."""

    position: Position
    result: Result  # for the mover
    line: list[str]  # legal moves to the five, against the longest defence found
    plies: int | None  # the game ends within this many moves, counting both sides'
    foul: str | None  # in renju, where Black may not block the line's last four
    nodes: int  # how much work it took
    shortest: bool = False  # it is proven that the winner has no shorter win
    none_within: int | None = None  # it is proven that neither side wins within so many plies

    def to_dict(self) -> dict[str, Any]:
        """As `azjax solve --json` prints it, but for the rules."""
        return {
            "to_play": self.position.to_play,
            "result": self.result,
            "line": self.line,
            "plies": self.plies,
            "shortest": self.shortest,
            "none_within": self.none_within,
            "foul": self.foul,
            "nodes": self.nodes,
        }

    def summary(self) -> str:
        """The result and its line, as text."""
        lines = [self._verdict]
        if self.line:
            lines.append(" ".join(self.line))
        if self.plies:
            lines.append(
                "There is no shorter win." if self.shortest else "A shorter win may exist."
            )
        if self.foul:
            lines.append(f"Black cannot block at {self.foul}, which is a foul.")
        return "\n".join(lines)

    def picture(self) -> Picture:
        """The board, with the line's moves numbered from 1, and the winner's in bold."""
        actions = self.position.notation.parse_moves(" ".join(self.line))
        marks = {
            action: Mark(str(ply), strong=(len(actions) - ply) % 2 == 0)
            for ply, action in enumerate(actions, 1)
        }
        board = self.position.picture(marks)
        return tiled([[caption(self._verdict, board.width)], [board]])

    def __repr__(self) -> str:
        return f"{self.position}\n{self.summary()}"

    def _repr_svg_(self) -> str:
        return self.picture().svg

    @property
    def _verdict(self) -> str:
        mover = f"{self.position.to_play.title()} to move"
        if self.none_within:
            within = counted(self.none_within, "ply", "plies")
            return f"{mover}: neither side can force a win within {within}"
        if self.plies is None:
            return f"{mover}: no forced result found"
        verb = "wins" if self.result == "win" else "loses"
        return f"{mover}: {verb} in {counted(self.plies, 'ply', 'plies')}"


def require_solvable(game: GameConfig) -> None:
    """Raises `UserError` for a game that the prover does not know."""
    if game.name != "gomoku" or game.max_stones:
        raise UserError("only Gomoku without max_stones can be solved; analyse this game instead.")


def checked_seconds(plies: int | None, nodes: int | None, seconds: float | None) -> float | None:
    """The time that a search gets. Raises `UserError` for a limit that allows nothing."""
    if seconds is not None and not seconds > 0:
        raise UserError(f"the time must be above 0 seconds, not {seconds}.", argument="seconds")
    if nodes is not None and nodes < 1:
        raise UserError(f"the budget must be at least 1 node, not {nodes}.", argument="nodes")
    if plies is not None and plies < 1:
        raise UserError(f"a win takes at least 1 ply, not {plies}.", argument="plies")
    return DEFAULT_SECONDS if seconds is None and nodes is None else seconds


def solve(
    position: Position,
    guide: Guide | None = None,
    *,
    plies: int | None = None,
    nodes: int | None = None,
    seconds: float | None = None,
    stop: Callable[[], bool] = lambda: False,
    shorten: Shorten = True,
) -> Solution:
    """Looks for a forced win or loss.

    Args:
        guide: orders the prover's moves, as `network_guide` does. It cannot make a proof wrong.
        plies: looks only for a win or a loss within so many moves, counting both sides'.
        nodes, seconds: the limits. With neither, it takes up to `DEFAULT_SECONDS`.
        stop: is asked often, and ends the search when it returns True.
        shorten: having found a proof, go on until the shortest is proven, or a limit.
            `briefly` gives that up after about as much work again.

    >>> solve(Position("h8 a1 i8 a15 j8 o1"), nodes=1000).plies
    3
    """
    require_solvable(position.record.game)
    seconds = checked_seconds(plies, nodes, seconds)
    position.require_unfinished()
    prove = position.game.prover(position.state)
    outcome = prove(
        guide=guide, plies=plies, nodes=nodes, seconds=seconds, stop=stop, shorten=shorten
    )
    name = position.notation.format_move
    foul = None if outcome.foul is None else name(outcome.foul)
    line = [name(action) for action in outcome.line]
    shortest = outcome.is_exhaustive and outcome.plies is not None
    is_none = outcome.is_exhaustive and outcome.plies is None
    none_within = min(plies, MOST_PLIES) if plies and is_none else None
    return Solution(
        position, outcome.result, line, outcome.plies, foul, outcome.nodes, shortest, none_within
    )


def network_guide(network: Network, weights: Weights) -> Guide:
    """A Gomoku network's policy and value as advice. It is compiled by the time this returns."""
    program, on_device = _advising_program(network), jax.device_put(weights, default_device())

    def guide(board: np.ndarray, player: int) -> tuple[np.ndarray, float]:
        advice = np.asarray(program(on_device, board, np.int8(player)))
        return advice[:-1], float(advice[-1])

    size = math.isqrt(network.game.num_actions)
    guide(np.zeros((size, size), np.int8), 0)
    return guide


@functools.lru_cache(maxsize=8)
def _advising_program(network: Network) -> Callable[..., Any]:
    game: Any = network.game

    def advise(weights: Weights, board: jax.Array, player: jax.Array) -> jax.Array:
        """`[A + 1]`: the logits, and then the value, since one array comes back sooner than two."""
        states = jax.vmap(game.arrange)(board[None], player[None])
        logits, value, _ = network.apply(weights, network.inputs(states))
        return jnp.append(logits[0], value)

    return compiled(advise)
