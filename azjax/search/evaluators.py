"""Evaluators: `(params, key, states)` to move logits, values, and which values are proven."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import select
from azjax.core.compiling import row_by_row
from azjax.core.game import Game, HasPatterns, HasSolver, HasSymmetries, HasTactics, HasThreats
from azjax.core.types import Params, PRNGKey, PyTree, State
from azjax.errors import UserError

if TYPE_CHECKING:  # The brain runs compiled searches, and has no memory to spare for Flax.
    from azjax.nets.network import Network, Weights

# The logit of a move that must not be played. -inf would give NaN in a softmax.
MASKED = float(np.finfo(np.float32).min)
# A proven result counts for this much less with each move that it lies ahead.
PER_PLY = 0.9999


class Evaluation(NamedTuple):
    """What an evaluator makes of `B` positions, in a game of `A` actions."""

    logits: Array  # [B, A]; an evaluator may rule a move out with MASKED
    value: Array  # [B], -1 to 1, for the mover
    proven: Array  # [B] bool: the value is exact, so a search need look no deeper


Evaluator = Callable[[Params, PRNGKey, State], Evaluation]


@dataclasses.dataclass(frozen=True)
class UniformEvaluator:
    """Every move is as likely as the next, and every position is worth a draw."""

    game: Game

    def __call__(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        zeros = jnp.zeros(len(jax.tree.leaves(states)[0]))
        return Evaluation(jnp.zeros((len(zeros), self.game.num_actions)), zeros, zeros > 0)


@dataclasses.dataclass(frozen=True)
class NetworkEvaluator:
    """A network's policy and value. `softness`, the policy's temperature, divides the logits."""

    network: "Network"
    softness: float = 1.0

    def __call__(self, params: "Weights", key: PRNGKey, states: State) -> Evaluation:
        logits, value, _ = self.network.apply(params, self.network.inputs(states))
        return Evaluation(logits / self.softness, value, jnp.zeros(value.shape, bool))


@dataclasses.dataclass(frozen=True)
class WithThreatsFirst:
    """Another evaluator, with a `bonus` added to the logit of each move that makes a threat.

    A policy that learnt from short searches is too slow to start the attacks that take a long one.
    """

    game: HasThreats
    evaluator: Evaluator
    bonus: float

    def __call__(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        guess = self.evaluator(params, key, states)
        bonuses = self.bonus * jax.vmap(self.game.threats)(states)
        return guess._replace(logits=guess.logits + bonuses)


@dataclasses.dataclass(frozen=True)
class WithTactics:
    """Another evaluator, overruled wherever the game's exact tactics know better."""

    game: HasTactics
    evaluator: Evaluator

    def __call__(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        guess = self.evaluator(params, key, states)
        tactics = jax.vmap(self.game.tactics)(states)
        return Evaluation(
            jnp.where(tactics.moves, guess.logits, MASKED),
            jnp.where(tactics.proven, tactics.value * PER_PLY ** (tactics.plies - 1), guess.value),
            tactics.proven | guess.proven,
        )


@dataclasses.dataclass(frozen=True)
class WithSolver:
    """Another evaluator, overruled where it has no proof and the game's solver finds a win."""

    game: HasSolver
    evaluator: Evaluator
    budget: int

    def __call__(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        guess = self.evaluator(params, key, states)
        action, plies = self.game.forced_wins(states, self.budget)
        only = jnp.where(jnp.arange(guess.logits.shape[1]) == action[:, None], 0.0, MASKED)
        solved = Evaluation(only, PER_PLY ** (plies - 1), action >= 0)
        return select(solved.proven & ~guess.proven, solved, guess)


@dataclasses.dataclass(frozen=True)
class InRandomSymmetry:
    """Another evaluator, which sees each state turned or mirrored."""

    game: HasSymmetries
    evaluator: Evaluator
    actions: int

    def __call__(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        key, turn_key = jax.random.split(key)
        count, game = len(jax.tree.leaves(states)[0]), self.game
        symmetry = jax.random.randint(turn_key, (count,), 0, game.num_symmetries)
        turned, sources = jax.vmap(game.transform, (0, None, 0))(
            states, jnp.arange(self.actions), symmetry
        )
        seen = self.evaluator(params, key, turned)
        return seen._replace(
            logits=jnp.put_along_axis(seen.logits, sources, seen.logits, 1, inplace=False)
        )


@dataclasses.dataclass(frozen=True)
class RolloutEvaluator:
    """No preference among moves, and the result of one game as the value.

    Its moves are drawn from `policy`, or else uniformly. In a game that has patterns, the policy
    reads those.
    """

    game: Game
    policy: "Network | None" = None

    def __call__(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        movers = jax.vmap(self.game.to_play)(states)
        keys = jax.random.split(key, len(movers))
        draws = jax.vmap(lambda key: jax.random.uniform(key, (self.game.max_steps,)))(keys)
        roll_out = self._by_the_rules
        if isinstance(self.game, HasPatterns) and self.policy:
            roll_out = row_by_row(self._by_patterns)
        returns = jax.vmap(roll_out, (None, 0, 0))(params, draws, states)
        value = returns[jnp.arange(len(movers)), movers]
        logits = jnp.zeros((len(movers), self.game.num_actions))
        return Evaluation(logits, value, jnp.zeros(value.shape, bool))

    def _by_the_rules(self, params: Params, draws: Array, state: State) -> Array:
        game = self.game

        def move(carry: tuple[State, Array]) -> tuple[State, Array]:
            state, ply = carry
            inputs = self.policy and self.policy.inputs(jax.tree.map(lambda a: a[None], state))
            action = self._draw(params, inputs, game.legal_actions(state), draws[ply])
            return game.step(state, action), ply + 1

        end, _ = jax.lax.while_loop(lambda c: ~game.is_terminal(c[0]), move, (state, jnp.int32(0)))
        return game.returns(end)

    def _by_patterns(self, params: Params, draws: Array, state: State) -> Array:
        def choose(patterns: Array, allowed: Array, ply: Array) -> Array:
            return self._draw(params, patterns[None], allowed, draws[ply])

        assert isinstance(self.game, HasPatterns)
        return self.game.roll_out(state, choose)

    def _draw(self, params: Params, inputs: PyTree, allowed: Array, draw: Array) -> Array:
        """The action that a `draw` from 0 to 1 picks. `inputs` are a batch of one."""
        weights = allowed
        if self.policy:
            shares = jax.nn.softmax(self.policy.apply(params, inputs).logits[0], where=allowed)
            # Whole numbers, so that rounding in the sum can never pick an illegal move.
            weights = jnp.int32(shares * 2**20)
        rank = jnp.cumsum(weights)
        return jnp.argmax(rank > draw * rank[-1])


def with_knowledge(game: Game, evaluator: Evaluator, tactics: bool, solver: int) -> Evaluator:
    """An evaluator behind the game's tactics, and its solver with a budget; 0 leaves that out."""
    if tactics:
        if not isinstance(game, HasTactics):
            raise UserError(
                f"{game} offers no tactics; set search.tactics and play.tactics to false."
            )
        evaluator = WithTactics(game, evaluator)
    if solver:
        if not isinstance(game, HasSolver):
            raise UserError(f"{game} offers no solver; set search.solver and play.solver to 0.")
        evaluator = WithSolver(game, evaluator, solver)
    return evaluator
