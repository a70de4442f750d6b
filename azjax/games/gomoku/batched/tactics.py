"""Gomoku's exact tactics: what the threats on the board force."""

import jax.numpy as jnp
from jax import Array

from azjax.core.game import Tactics
from azjax.games.gomoku.batched.bitboards import count_directions, first_point, point_lines
from azjax.games.gomoku.batched.threats import Side, defences, find_fours


def find_tactics(
    mover: Side, opponent: Side, legal: Array, moves_left: Array, opponent_has_fouls: Array
) -> Tactics:
    """Make a five; else block one; else make a double four; else stop the opponent's.

    Args:
        legal: `[N, N]` bool, for the mover.
        moves_left: `[]`. A threat counts only if the game lasts long enough to carry it out.
        opponent_has_fouls: `[]` bool, true for White's move under renju.
    """
    ours, theirs = find_fours(mover), find_fours(opponent)
    fives, blocks = legal & (ours.fives > 0), theirs.fives > 0
    must_block = blocks.any() & (moves_left >= 2)
    doubles = legal & (ours.completions >= 2) & (moves_left >= 3) & (blocks | ~must_block)
    # Whether Black's double four is a foul can change with White's move, so it proves nothing.
    their_doubles = (theirs.completions >= 2) & (moves_left >= 4) & ~opponent_has_fouls
    answers = legal & (defences(opponent, theirs) | (ours.completions > 0))

    overrun = must_block & ((blocks.sum() > 1) | ~(blocks & legal).any())
    outflanked = ~must_block & their_doubles.any() & ~answers.any()
    won = fives.any() | (doubles.any() & ~overrun)
    lost = ~won & (overrun | outflanked)

    # The first of these that is not empty. A lost position is still defended.
    choices = [
        fives,
        doubles,
        legal & blocks & must_block,
        answers & their_doubles.any(),
        legal & their_doubles,
    ]
    moves = jnp.select([choice.any() for choice in choices], choices, legal)
    plies = jnp.where(won, jnp.where(fives.any(), 1, 3), jnp.where(overrun, 2, 4))
    return Tactics(moves.reshape(-1), won.astype(jnp.float32) - lost, won | lost, plies)


def threatening_points(mover: Side) -> Array:
    """`[A]` bool: a stone there makes a four, or a three that can become a straight four."""
    lines = mover.toward_five(2) | mover.toward_straight_four(2)
    return count_directions([lines], mover.size)[0].reshape(-1) > 0


def only_block(mover: Side, opponent: Side, legal: Array, moves_left: Array) -> Array:
    """The one move that stops a five, if the mover has no five to make; or else -1.

    `legal` is `[A]`.
    """
    threats = opponent.toward_five(1)
    block = first_point(threats, mover.size)
    # One five may be completed in several directions, but two points cannot both be blocked.
    other_threats = threats & ~point_lines(block, mover.size)
    forced = threats.any() & ~(other_threats | mover.fives(1)).any()
    return jnp.where(forced & legal[block] & (moves_left >= 2), block, -1)
