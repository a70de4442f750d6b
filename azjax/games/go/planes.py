"""The input planes of Silver et al., "Mastering the game of Go with deep neural networks".

Two of them need ladders, which are read depth first. The hunter may give atari on either liberty.
The prey may extend, or capture a neighbour. It has escaped with three liberties, and is caught if
its move leaves it in atari.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.compiling import row_by_row
from azjax.games.go.bitboards import beside, count, first, to_points
from azjax.games.go.light_board import (
    LightBoard,
    chain_at,
    find_chains,
    legal_points,
    own_eyes,
    play,
    saving_points,
)

STEPS = 8

# A ladder that is still unread after this many steps for each row of the board counts as escaped.
STEPS_A_ROW = 24


def alphago_planes(
    board: LightBoard, labels: Array, history: Array, legal: Array, *, ladders: bool
) -> Array:
    """`[N, N, 48]`, in the order of docs/alphago.md.

    Args:
        board: the position.
        labels: `[N, N]`, as for `find_chains`.
        history: `[8, N, N]`, the last boards, newest first.
        legal: `[N, N]`. The planes that describe a move are 0 elsewhere.
        ladders: without them their two planes are 0. They are the slowest to compute.
    """
    chains = find_chains(labels)
    turns_since = jnp.cumprod((history == history[0]) & (labels != 0), axis=0).sum(axis=0)
    self_atari = jnp.where(chains.liberties_after == 1, count(chains.joined), 0)
    captures = escapes = jnp.zeros_like(legal)
    if ladders:
        captures, escapes = map(to_points, row_by_row(ladder_moves)(board))
    ones, sensible = jnp.ones_like(legal), ~to_points(own_eyes(board))
    groups = [
        jnp.stack([labels > 0, labels < 0, labels == 0, ones], axis=-1),
        _one_hot(turns_since),
        _one_hot(chains.liberties),
        _one_hot(legal * (count(chains.captured) + 1)),  # the first step is for no capture
        _one_hot(legal * self_atari),
        _one_hot(legal * chains.liberties_after),
        jnp.stack([legal & captures, legal & escapes, legal & sensible, ~ones], axis=-1),
    ]
    return jnp.concatenate(groups, axis=-1, dtype=jnp.float32)


def _one_hot(numbers: Array) -> Array:
    """`[N, N, 8]`: from 1 to 8 or more. A 0 lights no plane."""
    return jnp.minimum(numbers, STEPS)[..., None] == np.arange(1, STEPS + 1)


class _Reading(NamedTuple):
    boards: LightBoard  # [D, N] each: those along the line being read
    untried: Array  # [D, N] the moves left on each
    depth: Array
    steps: Array


def ladder_moves(board: LightBoard) -> tuple[Array, Array]:
    """Bitboards of the moves that capture a chain in a ladder, and of those that escape one."""

    def one_chain(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        left, captures, escapes = carry
        prey = first(left)
        wins, is_own = _winning_moves(board, prey), (prey & board.own).any()
        return (
            left & ~chain_at(board, prey),
            jnp.where(is_own, captures, captures | wins),
            jnp.where(is_own, escapes | wins, escapes),
        )

    hunted = board.opposing & board.two_liberties | board.own & board.in_atari
    none = jnp.zeros_like(hunted)
    _, captures, escapes = jax.lax.while_loop(lambda c: c[0].any(), one_chain, (hunted, none, none))
    return captures, escapes


def _moves(board: LightBoard, prey: Array) -> Array:
    """The mover's, in the ladder of the stone `prey`. A hunter whose prey has escaped has none."""
    chain = chain_at(board, prey)
    ataris = beside(chain & board.opposing & board.two_liberties)
    return (ataris | saving_points(board, chain & board.own)) & legal_points(board)


def _winning_moves(board: LightBoard, prey: Array) -> Array:
    def one_move(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        left, wins = carry
        move = first(left)
        return left & ~move, jnp.where(_wins(board, prey, move), wins | move, wins)

    start = _moves(board, prey), jnp.zeros_like(prey)
    return jax.lax.while_loop(lambda carry: carry[0].any(), one_move, start)[1]


def _wins(board: LightBoard, prey: Array, move: Array) -> Array:
    most_steps = STEPS_A_ROW * len(prey)

    def try_a_move(reading: _Reading) -> _Reading:
        boards, untried, depth, steps = reading
        move = first(untried[depth])
        after = play(jax.tree.map(lambda rows: rows[depth], boards), move)
        is_caught = (prey & after.opposing & after.in_atari).any()
        boards = jax.tree.map(lambda rows, new: _with_row(rows, new, depth + 1), boards, after)
        untried = _with_row(untried, untried[depth] & ~move, depth)
        untried = _with_row(untried, _moves(after, prey), depth + 1)
        return _Reading(boards, untried, _next_depth(untried, depth + ~is_caught), steps + 1)

    # A line is never longer than the steps taken.
    boards, untried = jax.tree.map(lambda bits: jnp.tile(bits, (most_steps + 1, 1)), (board, move))
    end = jax.lax.while_loop(
        lambda reading: (reading.depth >= 0) & (reading.steps < most_steps),
        try_a_move,
        _Reading(boards, untried, jnp.int32(0), jnp.int32(0)),
    )
    return jnp.where(end.depth < 0, end.depth == -1, (prey & board.own).any())


def _next_depth(untried: Array, depth: Array) -> Array:
    """A side with no move left has lost, so the move that it made two plies before has failed too.

    This gives -2 if the first move of the line fails, and -1 if it wins.
    """
    return jax.lax.while_loop(lambda d: (d >= 0) & ~untried[d].any(), lambda d: d - 2, depth)


def _with_row(rows: Array, row: Array, index: Array) -> Array:
    """Not `.at`, which scatters."""
    return jax.lax.dynamic_update_index_in_dim(rows, row, index, axis=0)
