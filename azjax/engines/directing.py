"""Directing a search: it plays only the moves that a turn's `legal` allows.

Only the root is directed. It gets a new prior and forgets what tactics and the solver said of it,
since they spoke of all its moves. Everything below it is true of the game itself.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from azjax.core.batching import select
from azjax.core.game import Game, HasOpeningRule
from azjax.core.stepping import PASS_OVER, advance
from azjax.core.types import Params, PRNGKey, State
from azjax.engines.engine import Thought
from azjax.engines.players import Turn
from azjax.errors import UserError
from azjax.search.evaluators import MASKED, Evaluation, WithSolver, WithTactics
from azjax.search.tree import ROOT, TreeSearch

# So few moves were named to be compared, and each gets an edge even if tactics rule it out.
FEW_MOVES = 16
# The weight of equal shares in a directed prior, so that an unlikely move is tried too.
EQUAL_SHARES = 0.5


class Direction(NamedTuple):
    """The moves that each of `B` roots may play."""

    allowed: np.ndarray  # [B, A]
    is_directed: np.ndarray  # [B] those are fewer than the legal moves

    @classmethod
    def of(cls, game: Game, turns: Sequence[Turn], states: State) -> "Direction":
        """That of the turns, and of the game's opening rule. `states` are theirs, padded to `B`."""
        _, status = advance(game, states, [PASS_OVER] * len(jax.tree.leaves(states)[0]))
        allowed = np.array(status.legal)
        for row, turn in zip(allowed, turns, strict=False):
            if row.any() and not (row & turn.legal).any():
                raise UserError("this turn allows no legal move; leave at least one in `legal`.")
            row &= turn.legal
            if isinstance(game, HasOpeningRule):
                by_the_rule = row & game.opening_moves(turn.state)
                row[:] = by_the_rule if by_the_rule.any() else row
        return cls(allowed, (allowed != status.legal).any(axis=1))

    def qualified(self, thoughts: Sequence[Thought]) -> list[Thought]:
        """Without the claim of a loss or a draw, which a move that was left out might escape."""
        return [
            thought._replace(proven=False, plies=None)
            if is_directed and (thought.value or 0) <= 0
            else thought
            for thought, is_directed in zip(thoughts, self.is_directed, strict=True)
        ]

    def applied(self, trees: mctx.Tree, guess: Callable[[], tuple[Array, Array]]) -> mctx.Tree:
        """`[B]` trees that hold only their evaluated roots, with those roots directed.

        It runs on the host, so that an undirected search pays nothing for it. `guess` gives
        `guess_without_knowledge` of the roots, and is called only where there is a choice to make.
        """
        nodes = trees.embeddings
        arrays = trees.children_prior_logits, trees.raw_values, nodes.moves, nodes.proven, nodes.key
        logits, values, moves, proven, keys = edited = jax.tree.map(np.array, arrays)
        for row in np.flatnonzero(self.is_directed):
            root, allowed, width = (row, ROOT), self.allowed[row], logits.shape[-1]
            known = np.zeros(len(allowed))
            known[... if moves is None else moves[root]] = np.exp(
                np.float64(logits[root]) - logits[root].max()
            )
            if allowed.sum() > FEW_MOVES and not known[~allowed].any():
                continue  # No move that was left out would be searched anyway.
            policy = known
            if allowed.sum() > 1 or proven[root]:
                policy, values[root] = (found[row] for found in jax.device_get(guess()))
            prior = _directed_prior(known, policy, allowed)
            if moves is not None:
                moves[root] = np.argsort(-prior, kind="stable")[:width]
                prior = prior[moves[root]]
            logits[root], proven[root] = MASKED, False
            np.log(prior, out=logits[root], where=prior > 0)
            if keys is not None:  # Or a transposition would take this prior.
                keys[root] = ~keys[root]
        logits, values, moves, proven, keys, means = jax.tree.map(
            lambda new, old: jax.device_put(new, old.sharding if old.committed else None),
            (*edited, values.copy()),
            (*arrays, trees.node_values),
        )
        return trees.replace(
            children_prior_logits=logits,
            raw_values=values,
            node_values=means,
            embeddings=nodes._replace(moves=moves, proven=proven, key=keys),
        )


def guess_without_knowledge(
    search: TreeSearch, weights: Params, states: State
) -> tuple[Array, Array]:
    """The `[B, A]` policy and `[B]` value of the search's evaluator, before tactics and solver."""
    evaluator = search.evaluator
    while isinstance(evaluator, WithTactics | WithSolver):
        evaluator = evaluator.evaluator
    plain = TreeSearch(search.game, evaluator, simulations=0)
    logits, value, _ = plain.evaluate(weights, jax.random.key(0), states)
    return jax.nn.softmax(logits), value


def directed_search(search: TreeSearch, weights: Params, root: State, allowed: Array) -> TreeSearch:
    """For compiled code: any search, directed to `[1, A]` moves at a `[1]` root."""
    policy, value = guess_without_knowledge(search, weights, root)

    def evaluator(params: Params, key: PRNGKey, states: State) -> Evaluation:
        found = search.evaluator(params, key, states)
        prior = _directed_prior(jax.nn.softmax(found.logits), policy, allowed)
        directed = Evaluation(jnp.where(allowed, jnp.log(prior), MASKED), value, jnp.zeros(1, bool))
        same = jax.tree.map(lambda a, b: (a == b).reshape(len(a), -1).all(axis=1), states, root)
        return select(jnp.stack(jax.tree.leaves(same)).all(axis=0), directed, found)

    return dataclasses.replace(search, evaluator=evaluator)


def _directed_prior(known: Any, policy: Any, allowed: Any) -> Any:
    """`[..., A]` each, of NumPy or JAX: the search's own prior, mixed with the network's."""

    def shares(weights: Any) -> Any:
        return weights * allowed / ((weights * allowed).sum(axis=-1, keepdims=True) + 1e-30)

    return shares(shares(known) + shares(policy) + EQUAL_SHARES * shares(1.0))
