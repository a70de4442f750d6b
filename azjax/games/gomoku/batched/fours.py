"""Victory by continuous fours (VCF): a breadth-first search in which every reply is forced.

Fours that do not depend on one another are tried in one order only, and after two of them the next
must build on the second. That spares the search most of their combinations, which seldom win, so
the same budget finds more wins. It misses a win for want of budget, where a block makes that order
matter, or where it takes three unrelated fours in a row.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from azjax.core.batching import map_in_groups, select, take
from azjax.core.compiling import on_cpu
from azjax.core.game import ForcedWin
from azjax.core.loops import bounded_loop
from azjax.games.gomoku.batched.bitboards import cover, first_point, point_lines, windows
from azjax.games.gomoku.batched.fouls import are_fouls
from azjax.games.gomoku.batched.threats import Side

# On a CPU. In larger groups most rows sit idle, and in smaller ones the loop itself costs more.
SOLVED_TOGETHER = 8


class VcfProblem(NamedTuple):
    """One position to solve. All but the last two are `[L]` lines."""

    own: Array
    opposing: Array
    empty: Array
    moves_left: Array
    black: Array  # the attacker is Black


class _Node(NamedTuple):
    """A position with the attacker to move."""

    own: Array  # [L]
    opposing: Array  # [L]
    fours: Array  # [L] those yet to try
    follow_ups: Array  # [L] those that the last four has made possible; at the root, all
    has_fours: Array
    is_threatened: Array  # the defender has a four
    first: Array  # the move that the attack began with, or -1
    plies: Array


class _Four(NamedTuple):
    """A four that is being tried."""

    point: Array
    stone: Array  # [L] that point, as lines
    answer: Array  # the defender's point
    block: Array  # [L] that one, as lines
    completions: Array  # 0 if it cannot be played, 1 if it can be blocked, and more if it wins


class VcfSolver(NamedTuple):
    """The search under one set of rules."""

    size: int
    in_a_row: int
    rule: str

    def solve(self, problems: VcfProblem, budget: int) -> ForcedWin:
        """Tries up to `budget` fours in each of `[B]` positions."""
        roots = jax.vmap(self._root)(problems)
        if not on_cpu() or len(roots.first) <= SOLVED_TOGETHER:
            return self._solve_together(budget, problems, roots)
        # A group takes as long as its hardest position, so those with as many fours go together.
        order = jnp.argsort(jax.vmap(_count)(roots.fours))
        solve = functools.partial(self._solve_together, budget)
        found = map_in_groups(solve, SOLVED_TOGETHER, *take((problems, roots), order))
        return jax.tree.map(lambda array: array.at[order].set(array, unique_indices=True), found)

    def _solve_together(self, budget: int, problems: VcfProblem, node: _Node) -> ForcedWin:
        games = jnp.arange(len(node.first))
        # Child i is written at step i in every game, which XLA does in place.
        queue = jax.tree.map(lambda leaf: jnp.zeros((budget, *leaf.shape), leaf.dtype), node)
        waiting = jnp.zeros((budget, len(games)), bool)
        found = ForcedWin(jnp.full_like(node.first, -1), jnp.zeros_like(node.plies))

        def unfinished(carry: tuple) -> Array:
            node, _, _, found = carry
            return (node.has_fours & _beats(node.plies + 3, found)).any()

        def try_one(step: Array, carry: tuple) -> tuple:
            node, queue, waiting, found = carry
            four = jax.vmap(self._first_four)(problems, node)
            if self.rule == "renju":
                four = _allowing_for_fouls(problems, node, four, self.size)
            node, child, win = jax.vmap(self._try_four)(problems, node, four)
            queue = jax.tree.map(lambda all_, new: all_.at[step].set(new), queue, child)
            waiting = waiting.at[step].set(child.has_fours)
            oldest = waiting.argmax(axis=0)
            moves_on = ~node.has_fours & waiting.any(axis=0)
            node = select(moves_on, jax.tree.map(lambda all_: all_[oldest, games], queue), node)
            waiting &= ~(moves_on & (jnp.arange(budget)[:, None] == oldest))
            is_best = (win.action >= 0) & _beats(win.plies, found)
            return node, queue, waiting, select(is_best, win, found)

        return bounded_loop(unfinished, try_one, (node, queue, waiting, found), budget)[-1]

    def _root(self, problem: VcfProblem) -> _Node:
        ours, theirs = self._sides(problem, problem.own, problem.opposing)
        fours, is_threatened = _unless_threatened(ours.toward_five(2), theirs)
        # With a five on offer there is nothing to solve, and new completions could not be counted.
        fours = jnp.where(ours.fives(1).any(), 0, fours)
        start = jnp.int32(-1), jnp.int32(0)
        return _Node(
            problem.own, problem.opposing, fours, fours, fours.any(), is_threatened, *start
        )

    def _first_four(self, problem: VcfProblem, node: _Node) -> _Four:
        point = first_point(node.fours, self.size)
        stone = point_lines(point, self.size)
        allowed = node.has_fours & (node.plies + 3 <= problem.moves_left)
        completions = self._sides(problem, node.own | stone, node.opposing)[0].toward_five(1)
        answer = first_point(completions, self.size)
        block = point_lines(answer, self.size)
        return _Four(point, stone, answer, block, _count(completions) * allowed)

    def _try_four(
        self, problem: VcfProblem, node: _Node, four: _Four
    ) -> tuple[_Node, _Node, ForcedWin]:
        """The node less this four, the position after its block, and any win."""
        point, stone, _, block, count = four
        has_fouls = problem.black & (self.rule == "renju")
        ours, theirs = self._sides(problem, node.own | stone, node.opposing | block)
        # Fours that came before this one have had their turn, unless this one was forced.
        untried = ours.toward_five(2) & jnp.where(node.is_threatened, ours.empty, node.fours)
        is_follow_up = (node.follow_ups & stone).any() | node.is_threatened
        untried = jnp.where(is_follow_up, untried, 0)
        old = windows(node.own, ours.empty, self.in_a_row, gaps=2)
        new = cover(ours.fives(2) & ~old, self.in_a_row) & ours.empty
        fours, is_threatened = _unless_threatened(new | untried, theirs)
        fours = jnp.where(count == 1, fours, 0)

        # An open four next is seen at once, rather than after its turn in the queue.
        finishes = (count == 1) & ours.straight_fours(1).any() & ~is_threatened
        finishes &= ~has_fouls & (node.plies + 5 <= problem.moves_left)
        first = jnp.where(node.first < 0, point, node.first)
        win = ForcedWin(
            jnp.where((count >= 2) | finishes, first, -1), node.plies + 3 + 2 * finishes
        )
        child = _Node(
            ours.own, theirs.own, fours, new, fours.any(), is_threatened, first, node.plies + 2
        )
        left = node.fours & ~stone
        return node._replace(fours=left, has_fours=left.any()), child, win

    def _sides(self, problem: VcfProblem, own: Array, opposing: Array) -> tuple[Side, Side]:
        def side(stones: Array, black: Array) -> Side:
            exact = black if self.rule == "renju" else self.rule == "standard"
            return Side(stones, empty, stones * exact, self.size, self.in_a_row)

        empty = problem.empty & ~own & ~opposing
        return side(own, problem.black), side(opposing, ~problem.black)


def _beats(plies: Array, found: ForcedWin) -> Array:
    """Whether a win of this length would be the first, or shorter than the one found."""
    return (found.action < 0) | (plies < found.plies)


def _count(lines: Array) -> Array:
    return jax.lax.population_count(lines).sum(dtype=jnp.int32)


def _unless_threatened(fours: Array, defender: Side) -> tuple[Array, Array]:
    """The fours to try, and whether the defender has one. That leaves only its block to try, and
    two leave nothing."""
    threats = defender.toward_five(1)
    count = _count(threats)
    return jnp.where(count == 0, fours, jnp.where(count == 1, threats, 0)), count > 0


def _allowing_for_fouls(problems: VcfProblem, node: _Node, four: _Four, size: int) -> _Four:
    """Black may not make a four that is a foul, and cannot block one with a foul. All are `[B]`."""
    own, opposing = node.own, node.opposing
    empty = problems.empty & ~own & ~opposing
    black, empty, move = select(
        problems.black, (own, empty, four.point), (opposing, empty & ~four.stone, four.answer)
    )
    foul = are_fouls(black, empty, move, four.completions > 0, size)
    if_foul = jnp.where(problems.black, 0, 2)
    return four._replace(completions=jnp.where(foul, if_foul, four.completions))
