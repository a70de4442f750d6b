"""What a model sees in one position, as arrays that draw themselves."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.analysis.analysing import Analysis, analyse
from azjax.analysis.position import Position
from azjax.core.batching import stack
from azjax.core.compiling import compiled
from azjax.core.stepping import advance
from azjax.core.types import PyTree, State
from azjax.drawing.pictures import Branch, Mark, colour_scale, tree_picture
from azjax.drawing.svg import Picture, caption, tiled
from azjax.engines.engine import Budget, Engine, Task, Thought, Variation
from azjax.errors import UserError
from azjax.games.gomoku.game import Gomoku
from azjax.nets.network import Network, Weights

# Positions are evaluated this many at a time, so that one program serves every question.
BATCH = 32
BOARDS_A_ROW = 3


class Figure:
    """An array, `values`, and its picture. It draws itself in a notebook."""

    values: np.ndarray

    def picture(self) -> Picture:
        """The same as a `Picture`."""
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        """Writes the picture as `.svg` or `.png`."""
        self.picture().save(path)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def _repr_svg_(self) -> str:
        return self.picture().svg


@dataclasses.dataclass(frozen=True, eq=False)
class Heatmap(Figure):
    """Numbers on a board. One minus another, of the same position, is their difference.

    Args:
        position: whose board it is.
        title: what the numbers are.
        values: `[A]` by action, or `[H, W]` by point; or `[H, W, C]`, which is drawn as each
            point's root mean square. NaN and infinities, such as masked logits, are not drawn.
    """

    position: Position = dataclasses.field(repr=False)
    title: str
    values: np.ndarray

    def __post_init__(self) -> None:
        if not isinstance(self.position, Position):
            raise UserError("a heat map needs a Position; make one with model.position(moves).")
        shape, board = np.shape(self.values), self.position.board.shape
        actions = self.position.game.num_actions
        if shape != (actions,) and not (shape[:2] == board and len(shape) <= 3):
            raise UserError(
                f"these values have the shape {list(shape)}; give [{actions}] by action, or "
                f"{list(board)} by point, with or without channels after."
            )

    def picture(self) -> Picture:
        """The board, on a scale that has zero in its middle and the largest size at its ends."""
        values = np.nan_to_num(self.values, posinf=0, neginf=0)
        if values.dtype == bool and values.ndim < 3:
            board = self.position.picture({int(p): Mark(" ") for p in np.flatnonzero(values)})
            return tiled([[caption(self.title, board.width + 8)], [board]])
        if values.ndim == 1:
            values = self.position.by_point(values)
        elif values.ndim == 3:
            values = np.sqrt((values**2).mean(axis=-1))
        full = float(np.abs(values).max()) or 1.0
        board = self.position.picture(heat=values, full=full)
        return tiled(
            [[caption(self.title, board.width + 8)], [board], [colour_scale(full, board.width)]]
        )

    def __sub__(self, other: "Heatmap") -> "Heatmap":
        if not isinstance(other, Heatmap):
            return NotImplemented
        ours, theirs = self.position, other.position
        if (
            (self.title, self.values.shape) != (other.title, other.values.shape)
            or ours.to_play != theirs.to_play
            or not np.array_equal(ours.board, theirs.board)
        ):
            raise UserError(
                "these heat maps differ in their position, their kind or their shape; ask both "
                "models the same question."
            )
        return Heatmap(ours, f"Change: {self.title}", np.float32(self.values) - other.values)


@dataclasses.dataclass(frozen=True, eq=False)
class Heatmaps(Figure):
    """Several heat maps side by side. It is a sequence of them, and subtracts as they do."""

    maps: Sequence[Heatmap]

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        """Theirs, stacked."""
        return np.stack([each.values for each in self.maps])

    def picture(self) -> Picture:
        pictures = [each.picture() for each in self.maps]
        starts = range(0, len(pictures), BOARDS_A_ROW)
        return tiled([pictures[start : start + BOARDS_A_ROW] for start in starts])

    def __len__(self) -> int:
        return len(self.maps)

    def __getitem__(self, index: int | slice) -> "Heatmap | Heatmaps":
        return Heatmaps(self.maps[index]) if isinstance(index, slice) else self.maps[index]

    def __sub__(self, other: "Heatmaps") -> "Heatmaps":
        if not isinstance(other, Heatmaps):
            return NotImplemented
        if len(self) != len(other):
            raise UserError(f"{len(self)} heat maps face {len(other)}; subtract them one by one.")
        return Heatmaps([ours - theirs for ours, theirs in zip(self.maps, other.maps, strict=True)])


@dataclasses.dataclass(frozen=True, eq=False)
class SearchTree(Figure):
    """A part of a search's tree. Each of its `branches` is a move, with its `replies`."""

    branches: Sequence[Branch]

    @property
    def values(self) -> np.ndarray:  # type: ignore[override]
        """A record for each move: its `line`, its `visits`, and its `value` for its player."""

        def rows(branches: Sequence[Branch], line: str) -> Iterator[tuple[str, int, float]]:
            for branch in branches:
                yield line + branch.move, branch.visits, branch.value
                yield from rows(branch.replies, f"{line}{branch.move} ")

        fields = [("line", object), ("visits", int), ("value", float)]
        return np.array(list(rows(self.branches, "")), fields)

    def picture(self) -> Picture:
        return tree_picture(self.branches)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """A model's view of one position, from `model.inspect`. It searches once, when first needed.

    Values are from -1 to 1, for the player to move in this position.
    """

    position: Position
    _network: Network
    _weights: Weights
    _predict: Callable[[State], tuple[np.ndarray, np.ndarray, PyTree]]  # policy, value, extras
    _engine: Callable[[], Engine]
    _budget: Budget

    @property
    def analysis(self) -> Analysis:
        """As `model.analyze` gives, but with the whole tree."""
        return self._search.analysis

    @property
    def value(self) -> float:
        """The bare network's."""
        return float(self._predict(stack([self.position.state]))[1][0])

    def prior(self) -> Heatmap:
        """`[A]`: the bare network's probability for each move."""
        policy = self._predict(stack([self.position.state]))[0][0]
        return Heatmap(self.position, "Prior", policy)

    def move_values(self) -> Heatmap:
        """`[A]`: the bare network's value after each legal move; or the result, if it is over."""
        position, game = self.position, self.position.game
        actions = np.flatnonzero(position.turn().legal)
        states, values = stack([position.state] * BATCH), np.full(game.num_actions, np.nan)
        for some in _batches(actions):
            after, status = advance(game, states, some)
            ours = np.where(status.to_play == position.mover, 1, -1) * self._predict(after)[1]
            values[some] = np.where(status.over, status.returns[:, position.mover], ours)
        return Heatmap(position, "Value after each move", values)

    def visits(self) -> Heatmap:
        """`[A]`: each move's share of the search's simulations."""
        visits = np.zeros(self.position.game.num_actions)
        for option in self._search.thought.options:
            visits[option.line[0]] = option.visits
        return Heatmap(self.position, "Share of the visits", visits / (visits.sum() or 1))

    def moves(self) -> Heatmaps:
        """`[3, A]`: `move_values`, `prior` and `visits`, side by side."""
        return Heatmaps([self.move_values(), self.prior(), self.visits()])

    def stones(self) -> Heatmap:
        """`[N, N]`: the value, less the value without each stone. For Gomoku, with any network."""
        game, state = self.position.game, self.position.state
        if not isinstance(game, Gomoku):
            raise UserError("only Gomoku's stones can be taken off the board; use move_values.")

        def without(point: int) -> State:
            board = np.where(game.points == point, np.int8(0), state.board)
            recent: Any = np.where(state.recent == point, np.int16(-1), state.recent)
            return game.arranged(board, state.player)._replace(moves=state.moves, recent=recent)

        effects, value = np.full(state.board.shape, np.nan), self.value
        for some in _batches(np.flatnonzero(state.board)):
            effects.flat[some] = value - self._predict(stack(list(map(without, some))))[1]
        return Heatmap(self.position, "What each stone adds to the value", effects)

    def kept_points(self) -> Heatmap:
        """`[N, N]` bool: the points that a sparse network looks at."""
        inputs, _ = self._trace
        if not hasattr(inputs, "kept"):
            raise UserError("this network looks at every point; only a sparse one keeps a few.")
        kept = np.zeros(self.position.board.shape, bool)
        kept.flat[inputs.points[inputs.kept]] = True
        return Heatmap(self.position, "Kept points", kept)

    def activations(self) -> Heatmaps:
        """`[blocks, H, W, C]`: what each of the network's `blocks` gives; 0 at points not kept."""
        (inputs, outputs), (height, width) = self._trace, self.position.board.shape
        maps = []
        for number, output in enumerate(outputs, 1):
            rows = output.reshape(-1, output.shape[-1]) if isinstance(output, np.ndarray) else ()
            on_board = np.zeros((height * width, np.shape(rows)[-1]), np.float32)
            if hasattr(inputs, "kept"):
                on_board[inputs.points[inputs.kept]] = np.asarray(rows)[inputs.kept[0]]
            elif len(rows) == len(on_board):
                on_board[:] = rows
            else:
                break
            title = f"Activations of block {number}"
            maps.append(Heatmap(self.position, title, on_board.reshape(height, width, -1)))
        if not maps:
            raise UserError(
                "this network has no activations to show; keep its blocks in a list `blocks`, "
                "each giving [B, H, W, C]."
            )
        return Heatmaps(maps)

    def tree(self, depth: int = 3, width: int = 3, below: str = "") -> SearchTree:
        """The search's tree.

        Args:
            depth: in moves.
            width: the most visited this many moves are kept at each node.
            below: moves from this position, such as `h8 i9`; the tree starts after them.
        """
        if min(depth, width) < 1:
            raise UserError(f"a tree needs a depth and a width of 1 or more, not {depth}, {width}.")

        name, colours = self.position.notation.format_move, self.position.colours

        def pruned(moves: Sequence[Variation], depth: int) -> list[Branch]:
            return [
                Branch(name(action), colours[player] == "black", n, q, pruned(replies, depth - 1))
                for action, player, n, q, replies in (moves[:width] if depth else ())
            ]

        line = self.position.play(below).moves[len(self.position.moves) :]
        moves = self._search.thought.variations
        for played in line:
            moves = next((move.replies for move in moves if name(move.action) == played), [])
        if not moves:
            raise UserError(
                f"the search tried no move after {' '.join(line) or 'this position'}; give it "
                "more sims, or inspect that position itself."
            )
        return SearchTree(pruned(moves, depth))

    @functools.cached_property
    def _search(self) -> "_Search":
        engine = _WholeTree(self._engine())
        (analysis,) = analyse(engine, [self.position], self._budget)
        return _Search(analysis, *engine.thoughts)

    @functools.cached_property
    def _trace(self) -> tuple[PyTree, list[np.ndarray]]:
        """The network's inputs, and each block's output, for a batch of one."""
        program = _trace_program(self._network)
        return jax.device_get(program(self._weights, stack([self.position.state])))


class _Search(NamedTuple):
    analysis: Analysis  # which merges moves that mirror each other
    thought: Thought  # which does not


class _WholeTree(Engine):
    """An engine whose variations hold every move that it has tried. It keeps its last thoughts."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.thoughts: Sequence[Thought] = ()

    def think(self, task: Task) -> Sequence[Thought]:
        whole = dataclasses.replace(task, variations=(sys.maxsize, sys.maxsize))
        self.thoughts = self.engine.think(whole)
        return self.thoughts


def _batches(items: np.ndarray) -> Iterator[np.ndarray]:
    """The last is filled with repeats."""
    for start in range(0, len(items), BATCH):
        yield np.resize(items[start : start + BATCH], BATCH)


@functools.lru_cache(maxsize=8)
def _trace_program(network: Network) -> Callable[..., Any]:
    def trace(weights: Weights, states: State) -> tuple[PyTree, list[jax.Array]]:
        inputs = network.inputs(states)
        return inputs, network.block_outputs(weights, inputs)

    return compiled(trace, tuning="run once")
