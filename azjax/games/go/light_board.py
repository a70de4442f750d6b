"""Go's chains, liberties and moves on bitboards, where pgx's step would cost many times as much.

Ladders and rollouts play on this light board. It has no history, so of repeated boards it bars only
a simple ko's.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.games.go.bitboards import (
    CORNERS,
    SIDES,
    beside,
    complement,
    count,
    first,
    flood,
    shifted,
    single,
    to_bits,
    twice,
)


class Chains(NamedTuple):
    """By point. The last three are of a stone of the mover's there, if the point is empty."""

    liberties: Array  # [N, N] of the chain on the point; 0 if it is empty
    captured: Array  # [N, N, N] a bitboard of the stones that it would take
    joined: Array  # [N, N, N] a bitboard of the chain that it would be part of
    liberties_after: Array  # [N, N] of that chain


def find_chains(labels: Array) -> Chains:
    """`labels` `[N, N]` is equal within a chain: above 0 for the mover's, and 0 where empty."""
    size, empty = len(labels), to_bits(labels == 0)
    here = labels[..., None, None]
    chain = to_bits((labels == here) & (here != 0))
    liberties = count(beside(chain) & empty)

    def of_neighbours(wanted: Array) -> Array:
        padded = jnp.pad(jnp.where(wanted[..., None], chain, 0), ((1, 1), (1, 1), (0, 0)))
        up, left, right, down = (padded[1 + r :, 1 + c :][:size, :size] for r, c in SIDES)
        return up | left | right | down

    stone = single(jnp.asarray(np.arange(size * size).reshape(size, size)), size)
    captured = of_neighbours((labels < 0) & (liberties == 1))
    joined = of_neighbours(labels > 0) | stone
    liberties_after = count(beside(joined) & (empty | captured) & ~stone)
    return Chains(liberties, captured, joined, liberties_after)


class LightBoard(NamedTuple):
    """Bitboards, `[N]` each."""

    own: Array  # the mover's stones
    opposing: Array
    in_atari: Array  # the stones of either side whose chain has one liberty
    two_liberties: Array
    ko: Array
    last_move: Array

    @property
    def empty(self) -> Array:
        return complement(self.own | self.opposing)


def light_board(labels: Array, ko: Array, last_move: Array) -> LightBoard:
    """From `[N, N]` arrays: labels as for `find_chains`, and two masks."""
    liberties = find_chains(labels).liberties
    masks = labels > 0, labels < 0, liberties == 1, liberties == 2, ko, last_move
    return LightBoard(*map(to_bits, masks))


def legal_points(board: LightBoard) -> Array:
    """The mover's: those that are empty, and neither suicide nor a ko."""
    gives_liberty = board.empty | board.own & ~board.in_atari | board.opposing & board.in_atari
    return board.empty & beside(gives_liberty) & ~board.ko


def own_eyes(board: LightBoard) -> Array:
    """Empty points among own stones that are out of atari, unless the corners make the eye false.

    That takes two opposing stones, or one at the edge of the board.
    """
    enclosed = board.empty & ~beside(complement(board.own & ~board.in_atari))
    everywhere = complement(jnp.zeros_like(board.own))
    edge = complement(shifted(everywhere, 1, 1) & shifted(everywhere, -1, -1))
    return enclosed & ~twice([edge, *(shifted(board.opposing, *step) for step in CORNERS)])


def sensible_points(board: LightBoard) -> Array:
    """The legal points that fill no own eye."""
    return legal_points(board) & ~own_eyes(board)


def saving_points(board: LightBoard, stones: Array) -> Array:
    """Where the mover's `stones`, which are in atari, can extend or capture a neighbour."""
    neighbours = flood(beside(stones), board.opposing & board.in_atari)
    return beside(stones | neighbours) & board.empty


def play(board: LightBoard, stone: Array) -> LightBoard:
    """After a legal move, given as the set of its point. The empty set is a pass."""
    near = beside(stone)
    captured = flood(near, board.opposing & board.in_atari)
    is_ko = (count(captured) == 1) & ~(near & ~board.opposing).any()
    after = LightBoard(
        own=board.opposing & ~captured,
        opposing=board.own | stone,
        in_atari=board.in_atari & ~captured,
        two_liberties=board.two_liberties,
        ko=jnp.where(is_ko, captured, 0),
        last_move=stone,
    )
    return _recounted(after, (stone | near | beside(captured)) & ~after.empty)


def chain_at(board: LightBoard, stone: Array) -> Array:
    """The chain of a stone of either side, given as the set of its point."""
    return flood(stone, jnp.where((stone & board.own).any(), board.own, board.opposing))


def _recounted(board: LightBoard, stones: Array) -> LightBoard:
    """With the liberties of these stones' chains brought up to date."""

    def one_chain(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        left, in_atari, two_liberties = carry
        chain = chain_at(board, first(left))
        liberties = count(beside(chain) & board.empty)
        return (
            left & ~chain,
            jnp.where(liberties == 1, in_atari | chain, in_atari & ~chain),
            jnp.where(liberties == 2, two_liberties | chain, two_liberties & ~chain),
        )

    start = stones, board.in_atari, board.two_liberties
    _, in_atari, two_liberties = jax.lax.while_loop(lambda c: c[0].any(), one_chain, start)
    return board._replace(in_atari=in_atari, two_liberties=two_liberties)
