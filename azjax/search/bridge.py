"""A game and an evaluator, as the root and the recurrent function that stock mctx takes."""

import dataclasses

import mctx
from jax import Array

from azjax.core.game import Game
from azjax.core.types import Params, PRNGKey, State
from azjax.search.evaluators import MASKED, Evaluator
from azjax.search.tree import Node, TreeSearch


@dataclasses.dataclass(frozen=True)
class MctxBridge:
    """mctx's actions are the game's own, and an embedding's `state` is the game's state.

    Illegal moves are masked at every node. An edge's discount is -1 where the mover changes, and 0
    where the game ends or the evaluator proves its result, which is then the reward.

    Args:
        game: the rules, with `A` actions.
        evaluator: from `(params, key, states)` to an `Evaluation`.

    >>> import azjax, jax, jax.numpy as jnp
    >>> game = azjax.Gomoku(3, in_a_row=3)
    >>> def uniform(params, key, states):
    ...     return azjax.Evaluation(jnp.zeros((1, 9)), jnp.zeros(1), jnp.zeros(1, bool))
    >>> bridge, key = azjax.MctxBridge(game, uniform), jax.random.key(0)
    >>> states = jax.tree.map(lambda leaf: leaf[None], game.position("a1 a2 b1 b2"))
    >>> root = bridge.root(None, key, states)
    >>> output = mctx.gumbel_muzero_policy(
    ...     None, key, root, bridge.recurrent_fn, 16, bridge.invalid_actions(root), gumbel_scale=0
    ... )
    >>> game.format_move(output.action[0])
    'c1'
    """

    game: Game
    evaluator: Evaluator

    def root(self, params: Params, key: PRNGKey, states: State) -> mctx.RootFnOutput:
        """`[B]` states, evaluated: `prior_logits` `[B, A]`, the mover's `value`, and embeddings."""
        logits, value, proven = self._tree.evaluate(params, key, states)
        node = self._tree.root_node(states, None, proven)
        return mctx.RootFnOutput(prior_logits=logits, value=value, embedding=node)

    def recurrent_fn(
        self, params: Params, key: PRNGKey, action: Array, embedding: Node
    ) -> tuple[mctx.RecurrentFnOutput, Node]:
        """Plays the `[B]` actions, and evaluates the positions that they lead to."""
        return self._tree.expand(params, key, action, embedding)

    def invalid_actions(self, root: mctx.RootFnOutput) -> Array:
        """`[B, A]`: the moves that are illegal, or that the evaluator rules out."""
        return root.prior_logits <= MASKED

    @property
    def _tree(self) -> TreeSearch:
        return TreeSearch(self.game, self.evaluator, simulations=0)
