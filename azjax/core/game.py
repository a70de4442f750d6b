"""What a game must offer, and what more it may offer.

Methods take one state; callers `vmap`. `A` is `num_actions`. How people read and type a game is in
`notation.py`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.types import PyTree, State
from azjax.errors import UserError

S = TypeVar("S")


class Game(Protocol[S]):
    """A two-player, zero-sum game. Hashable, so it can be a static argument of `jax.jit`.

    A finished game absorbs every action and keeps its returns. An illegal action loses, since
    compiled code cannot raise.
    """

    def __hash__(self) -> int: ...

    @property
    def num_actions(self) -> int:
        """`A`: the actions are the numbers from 0 to `A - 1`."""

    @property
    def max_steps(self) -> int:
        """No game lasts longer."""

    def init(self) -> S:
        """The state before the first move."""

    def step(self, state: S, action: Array) -> S:
        """The state after a scalar action, of the same shapes and types."""

    def observe(self, state: S) -> Array:
        """`[H, W, C]` planes, plain and complete, for the mover."""

    def legal_actions(self, state: S) -> Array:
        """`[A]` bool; never empty before the end."""

    def to_play(self, state: S) -> Array:
        """0 or 1; need not alternate."""

    def is_terminal(self, state: S) -> Array:
        """A scalar bool: the game is over."""

    def returns(self, state: S) -> Array:
        """`[2]`, per player; zeros until the end."""


class Tactics(NamedTuple):
    """What is certain about a position without searching it."""

    moves: Array  # [A] bool: legal moves, among which is a best one
    value: Array  # [] for the mover, where proven
    proven: Array  # [] bool
    plies: Array  # [] where proven, the moves until the end, counting both sides'


@runtime_checkable
class HasTactics(Protocol):
    """The search skips moves that are sure to lose, and knows when a result is certain."""

    def tactics(self, state: State) -> Tactics: ...


@runtime_checkable
class HasThreats(Protocol):
    """The search can try the moves that force an answer sooner than the network would."""

    def threats(self, state: State) -> Array:
        """`[A]` bool: the moves that the opponent must answer, or lose."""


@runtime_checkable
class HasForcedReplies(Protocol):
    """The search and self-play pass through positions that offer no choice."""

    def forced_reply(self, state: State) -> Array:
        """The only move that does not lose at once, or -1. It must not end the game."""


@runtime_checkable
class HasPositionKey(Protocol):
    """An engine evaluates a position once, whichever order of moves leads to it."""

    def position_key(self, state: State) -> Array:
        """`[2]` uint32: a hash that is equal for states which can share one evaluation."""


class ForcedWin(NamedTuple):
    """What a solver finds in `B` positions."""

    action: Array  # [B] the move that begins it, or -1 if none was found
    plies: Array  # [B] the moves until the end, counting both sides'


@runtime_checkable
class HasSolver(Protocol):
    """A quick look for forced wins, at every node of a search."""

    def forced_wins(self, states: State, budget: int) -> ForcedWin:
        """Takes a batch, unlike the other methods, so that its loop can end early."""


class Proof(NamedTuple):
    """A result that a prover has shown, and a line of best play."""

    value: float  # 1 or -1, for the mover
    plies: int  # the game ends within this many moves, whatever the loser does
    line: Sequence[int]


@runtime_checkable
class HasProver(Protocol):
    """A slow and exact search, which follows an engine's own."""

    def prove(
        self, state: State, *, nodes: int | None, seconds: float | None, stop: Callable[[], bool]
    ) -> Proof | None:
        """The shortest proof that it finds of a win or a loss. Called outside compiled code."""


@runtime_checkable
class HasPlanes(Protocol):
    """`network.inputs` can name further input planes."""

    def planes(self, state: State, name: str) -> Array:
        """`[H, W, C]`: a named group of input planes that is richer than `observe`."""


@runtime_checkable
class HasPatterns(Protocol):
    """Its planes `patterns` hold the numbers of the local patterns that each point matches.

    The number 0 marks a move that a rollout must not play.
    """

    @property
    def num_patterns(self) -> int: ...

    def roll_out(self, state: State, choose: Callable[[Array, Array, Array], Array]) -> Array:
        """The returns at the end of a game that is played on, faster than by `step`.

        `choose` gets those planes, the `[A]` moves allowed, and how many moves it has chosen.
        """


@runtime_checkable
class HasOwners(Protocol):
    """The game is won on territory."""

    def owners(self, state: State) -> Array:
        """`[H, W]`: 1 where a point counts for player 0, and -1 where it counts for player 1.

        The first actions are those points, row by row.
        """


@runtime_checkable
class HasMargin(Protocol):
    """Self-play can prefer a larger win, and a smaller loss."""

    @property
    def margin_weight(self) -> float:
        """The share of `returns` that is the margin, squeezed to lie between -1 and 1."""

    def with_margin(self, weight: float) -> Game:
        """The same game, with this `margin_weight`."""


@runtime_checkable
class HasSymmetries(Protocol):
    """The network learns from turned and mirrored positions."""

    @property
    def num_symmetries(self) -> int: ...

    def transform(self, state: State, policy: Array, symmetry: Array) -> tuple[State, Array]:
        """A state and an `[A]` array under one symmetry. Symmetry 0 is the identity."""


@runtime_checkable
class HasActionPoints(Protocol):
    """Pooled heads give each action's logit from the features of its own point."""

    @property
    def action_points(self) -> np.ndarray | None:
        """`[A]`: the point of the planes, `row * W + column`, that each action belongs to."""


@runtime_checkable
class HasCompactForm(Protocol):
    """The replay stores a smaller form of each state."""

    def pack(self, state: State) -> PyTree:
        """Any arrays from which `unpack` can make the state again."""

    def unpack(self, packed: PyTree) -> State:
        """The inverse of `pack`."""


@runtime_checkable
class HasOpenings(Protocol):
    """Random openings look natural."""

    def opening_logits(self, state: State) -> Array:
        """`[A]`: which random moves make a natural opening."""


@runtime_checkable
class HasOpeningBook(Protocol):
    """Matches start from even positions."""

    @property
    def opening_book(self) -> str | None:
        """The name of a shipped list of even openings for matches, if one fits."""


@runtime_checkable
class HasOpeningRule(Protocol):
    """Engines keep to a rule of the opening that records and people are free to break."""

    def opening_moves(self, state: State) -> np.ndarray:
        """`[A]` bool: the moves that the rule allows. Called outside compiled code."""


@runtime_checkable
class HasMirrorImages(Protocol):
    """An analysis shows once the moves that mirror each other."""

    def mirror_classes(self, state: State) -> np.ndarray:
        """`[A]`: a number that such moves share. Called outside compiled code."""


@runtime_checkable
class HasSwap2(Protocol):
    """Games can open by the swap2 rule."""

    def swap2_stones(self, rng: np.random.Generator, state: State, count: int) -> tuple[int, ...]:
        """Random moves, for each colour in turn, to weigh as an opening. Not for compiled code."""


@runtime_checkable
class HasCarelessMoves(Protocol):
    """The weak levels slip as a person would."""

    def careless_moves(self, state: State) -> np.ndarray:
        """`[A]` bool: the moves that a beginner might make. Called outside compiled code."""


def input_planes(game: Game, names: Sequence[str], state: State) -> Array:
    """`[H, W, C]`: the named groups of planes, side by side. Every game has `plain`.

    In a game with no other planes, `rich` is the same as `plain`.
    """

    def group(name: str) -> Array:
        if name == "plain" or (name == "rich" and not isinstance(game, HasPlanes)):
            return game.observe(state)
        if not isinstance(game, HasPlanes):
            raise UserError(f'{game} has no input planes {name}; set network.inputs = ["plain"].')
        return game.planes(state, name)

    return jnp.concatenate([group(name) for name in names], axis=-1)


@functools.cache
def square_symmetries(size: int) -> np.ndarray:
    """`[8, size * size]`: for each symmetry and point, the point whose content moves there."""
    points = np.arange(size * size).reshape(size, size)
    turned = [np.rot90(board, turns) for board in (points, points.T) for turns in range(4)]
    return np.stack(turned).reshape(8, -1)
