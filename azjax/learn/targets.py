"""What the network is asked to predict. Each target is declared once, here or by a user."""

import dataclasses
from typing import Literal, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import DTypeLike

from azjax.core.game import Game
from azjax.core.types import State


class Later(NamedTuple):
    """One search of a game, as seen from a position at or before it."""

    distance: Array  # [] searches since the position's own, which has 0
    moves: Array  # [max_steps] from the position's own move to this search's, padded with -1
    state: State  # the position that was searched
    policy: Array  # [A] the search's
    value: Array  # [] the search's, for the mover of `state`
    ended: Array  # [] bool: its move ended the game
    returns: Array  # [2] per player, if it did
    history: Array  # [max_steps] the game's moves before `state`, padded with -1
    extras: dict[str, Array]  # whatever more the search gave
    action: Array  # [] the move that it played


class Target:
    """Something to predict about a position, made from the rest of its game.

    `make` is called with the position's own search and with each later one. The target is the sum
    of `value * weight` over those calls. A batch has it as NAME, and has NAME_mask, which is false
    where every weight was 0.

    >>> class MovesLeft(Target):
    ...     name, holds = "moves_left", "numbers"
    ...
    ...     def make(self, game, state, later):
    ...         return (later.moves >= 0).sum(), later.ended
    >>> import azjax
    >>> buffer = azjax.ReplayBuffer(azjax.Gomoku(3, in_a_row=3), window=10, targets=[MovesLeft()])
    >>> sorted(buffer.target_set.shapes)
    ['moves_left', 'moves_left_mask', 'policy', 'value']
    """

    name: str
    holds: Literal["numbers", "action", "per_action"]
    """How it turns with the board: `numbers` of any shape stay as they are, an `action` is one
    integer, and `per_action` is `[A, ...]`."""
    view: Literal["neutral", "mover"] = "neutral"
    """`mover`: `make` gives it for player 0, and a batch has it negated where player 1 moves."""
    dtype: DTypeLike | None = None
    """What the replay stores it as; by default, as it is made. A batch's floats are float32."""
    reach: int | None = None
    """If no search beyond this distance has any weight, saying so saves time."""
    has_mask: bool = True

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        """What one search adds to the target of one position: a value, and a scalar weight.

        Args:
            game: the rules.
            state: the position whose target this is.
            later: the search, of that position or of a later one in its game.
        """
        raise NotImplementedError

    def turn(self, value: Array, old_actions: Array) -> Array:
        """The target on a turned board, where action `a` is what `old_actions[a]` was."""
        if self.holds == "per_action":
            return value[old_actions]
        if self.holds == "action":
            new_action = jnp.argmax(old_actions == value).astype(value.dtype)
            return jnp.where(value < 0, value, new_action)
        return value


class PolicyTarget(Target):
    """The policy of the position's own search."""

    name, holds, dtype, reach, has_mask = "policy", "per_action", jnp.float16, 0, False

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        return later.policy, later.distance == 0


@dataclasses.dataclass(frozen=True)
class ValueTarget(Target):
    """TD(λ) over the search values q and the outcome z.

    For position t of a game whose last position is T, that is
    (1 - λ) Σ λ^(k-t) q_k + λ^(T-t+1) z, with k from t to T.
    """

    td_lambda: float
    name, holds, view, has_mask = "value", "numbers", "mover", False

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        search_value = later.value * player_sign(game, later.state)
        outcome = later.returns[0]  # 0 until the end
        mixed = (1 - self.td_lambda) * search_value + self.td_lambda * outcome
        return mixed, jnp.power(self.td_lambda, later.distance)


class SearchValue(Target):
    """The value of the position's own search, for its mover."""

    name, holds, reach, has_mask = "search_value", "numbers", 0, False

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        return later.value, later.distance == 0


class ExtraTarget(Target):
    """An extra of the position's own search. One that is `[A, ...]` turns with the board."""

    reach, has_mask = 0, False

    def __init__(self, name: str, is_per_action: bool) -> None:
        self.name, self.holds = name, "per_action" if is_per_action else "numbers"

    def make(self, game: Game, state: State, later: Later) -> tuple[Array, Array]:
        return later.extras[self.name], later.distance == 0


def player_sign(game: Game, state: State) -> Array:
    """1 where player 0 moves, and -1 where player 1 does."""
    return 1 - 2 * game.to_play(state)
