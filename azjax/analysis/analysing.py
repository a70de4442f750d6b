"""Searching positions, many in a batch."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import mctx
import numpy as np

from azjax.analysis.findings import Analysis
from azjax.analysis.position import Position
from azjax.config.settings import MAX_SIMULATIONS
from azjax.core.batching import stack, take
from azjax.core.compiling import on_cpu
from azjax.drawing.diagrams import Branch
from azjax.engines.thinker import DEFAULT_CAPACITY, Thinker, Thought
from azjax.errors import UserError
from azjax.search.puct import Puct

CPU_BATCH, ACCELERATOR_BATCH = 8, 256
MOST_NODES = 2**18
TREE_DEPTH = TREE_WIDTH = 3


def analyse(
    search: Puct,
    weights: Any,
    positions: Sequence[Position],
    simulations: int | None,
    seconds: float | None = None,
    tick: Callable[[float], None] = lambda share: None,
) -> list[Analysis]:
    """Each position gets `simulations`, or `seconds`, or whichever ends first."""
    if simulations is not None and not 0 <= simulations <= MAX_SIMULATIONS:
        raise UserError(f"sims must be from 0 to {MAX_SIMULATIONS}, not {simulations}.")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UserError(f"seconds must be above 0, not {seconds}.")
    for position in positions:
        position.require_unfinished()
    # Few shapes, so that few programs are compiled.
    size = 1 if len(positions) == 1 or seconds else CPU_BATCH if on_cpu() else ACCELERATOR_BATCH
    wanted = 2 * (MOST_NODES // 8 if simulations is None else max(simulations, 1))
    least = DEFAULT_CAPACITY if size == 1 else 2048
    capacity = min(max(2 ** math.ceil(math.log2(wanted)), least), MOST_NODES)

    found: list[Analysis] = []
    for first in range(0, len(positions), size):
        tick(first / len(positions))
        batch, thinker = positions[first : first + size], Thinker(search, weights, capacity)
        thoughts = thinker.think_all(_states(batch, size), simulations, seconds or math.inf)
        trees = jax.device_get(thinker.trees)
        analyses = [
            dataclasses.replace(
                Analysis.of(position, take(thoughts, row)),
                branches=_branches(position, take(trees, row)),
            )
            for row, position in enumerate(batch)
        ]
        del trees  # On a CPU these share the memory that the next search wants to reuse.
        found += _with_whole_proofs(analyses, thinker, thoughts, size)
    return found


def _states(positions: Sequence[Position], size: int) -> Any:
    return stack([positions[row % len(positions)].state for row in range(size)])


def _with_whole_proofs(
    analyses: list[Analysis], thinker: Thinker, thoughts: Thought, size: int
) -> list[Analysis]:
    """A proof ends in the tree where tactics or the solver take over; this plays it out."""
    ends = [analysis.position for analysis in analyses]
    going = [row for row, analysis in enumerate(analyses) if analysis.proven]
    while going:
        for row in going:
            # A whole edge, since the tree holds no position in the middle of one.
            thought = take(thoughts, row)
            ends[row] = ends[row].play(thought.line[: thought.plies[thought.edge]])
        thoughts = thinker.think_all(_states(ends, size), 0)
        # Where the winner cannot find the proof again, the rest of the line would be a guess.
        going = [
            row
            for row in going
            if not ends[row].result
            and (thoughts.proven[row] or analyses[row].win_rate != 1 - ends[row].state.player)
        ]

    def completed(analysis: Analysis, end: Position) -> Analysis:
        if not end.result or (1 + end.state.outcome) / 2 != analysis.win_rate:
            return analysis
        best = analysis.best._replace(line=end.moves[len(analysis.position.moves) :])
        return dataclasses.replace(analysis, moves=[best, *analysis.moves[1:]])

    return list(map(completed, analyses, ends))


def _branches(position: Position, tree: mctx.Tree, node: int = 0, depth: int = 0) -> list[Branch]:
    if node < 0 or depth >= TREE_DEPTH:
        return []
    visits, moves = tree.children_visits[node], tree.embeddings.moves
    values = (
        tree.children_rewards[node] + tree.children_discounts[node] * tree.children_values[node]
    )
    black, name = bool(tree.embeddings.state.player[node] == 0), position.game.format_move

    def branch(edge: int) -> Branch:
        """The edge's move, then any forced replies, each as the only branch of the one before."""
        child, replies = tree.children_index[node, edge], tree.embeddings.replies
        line = [edge if moves is None else moves[node, edge]]
        if replies is not None and child >= 0:
            line += [reply for reply in replies[child] if reply >= 0]
        below = _branches(position, tree, child, depth + len(line))
        for ply, action in reversed(list(enumerate(line[: TREE_DEPTH - depth]))):
            is_the_movers = ply % 2 == 0
            value = float(values[edge] if is_the_movers else -values[edge])
            below = [Branch(name(action), black == is_the_movers, int(visits[edge]), value, below)]
        return below[0]

    most_visited = np.argsort(-visits, kind="stable")[:TREE_WIDTH]
    return [branch(edge) for edge in most_visited if visits[edge]]
