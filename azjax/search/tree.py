"""A game seen as mctx's search tree.

mctx knows no players and no ends. Here an edge's discount is -1 where the mover changes, and 0
where its result is settled, by the rules or by a proof; its reward is then that result.

A tree of `width` K is narrowed: mctx's action k is a node's k-th likeliest move.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.config.settings import SearchSettings
from azjax.core.batching import select
from azjax.core.game import Game, HasPositionKey
from azjax.core.stepping import MOST_REPLIES, PASS_OVER, play_while_forced
from azjax.core.types import Params, PRNGKey, PyTree, State
from azjax.errors import UserError
from azjax.search.evaluators import MASKED, PER_PLY, Evaluation, Evaluator
from azjax.search.proofs import node_proof, settled_results
from azjax.search.simulation import STAY, Selection, simulate

ROOT = mctx.Tree.ROOT_INDEX


class Node(NamedTuple):
    """mctx's embedding: what a tree holds of one position."""

    state: State
    moves: Array | None  # [K] the game's action on each edge; None at full width
    proven: Array  # [] bool: the evaluator knew the result
    replies: Array | None = None  # [R] the forced replies that came before it, padded with -1
    key: Array | None = None  # [2] the position's, where transpositions are looked for


class Arrival(NamedTuple):
    """`[B]` each: where edges lead, before those positions are evaluated."""

    state: State
    replies: Array | None
    key: Array | None
    mover: Array  # who played the edge


class NodeEvaluation(NamedTuple):
    """An `Evaluation`, narrowed to a node's `K` edges."""

    prior_logits: Array  # [B, K]
    moves: Array | None  # [B, K]
    value: Array  # [B]
    proven: Array  # [B]


class SearchResult(NamedTuple):
    """What a search has found for `B` positions. Your own may leave out the last three.

    A narrowed tree is indexed by candidate and not by move, so read `visits` and `qvalues`.
    """

    action: Array  # [B] the move to play
    policy: Array  # [B, A] the improved policy
    value: Array  # [B] the improved value, for the mover
    proven: Any = None  # [B] bool: the value is exact
    tree: mctx.Tree = None
    extras: dict[str, Array] | None = None  # [B, ...] each; self-play stores them for the loss

    @property
    def prior(self) -> Array:
        """`[B, A]`: the policy that the search began with, over the root's moves."""
        return self._by_move(jax.nn.softmax(self._root_tree.children_prior_logits[:, ROOT]))

    @property
    def visits(self) -> Array:
        """`[B, A]`: the simulations that each move got."""
        return self._by_move(self._root_tree.children_visits[:, ROOT])

    @property
    def qvalues(self) -> Array:
        """`[B, A]`: each move's value for the mover. As in mctx, it is 0 where `visits` is."""
        return self._by_move(self._root_tree.summary().qvalues)

    @property
    def _root_tree(self) -> mctx.Tree:
        if self.tree is None:
            raise UserError(
                "this search gave no tree, so no visits or Q, and no prior; have it return one."
            )
        return self.tree

    def _by_move(self, by_edge: Array) -> Array:
        moves = root_moves(self.tree) if isinstance(self.tree.embeddings, Node) else None
        return on_moves(by_edge, moves, jnp.zeros(self.policy.shape, by_edge.dtype))


@dataclasses.dataclass(frozen=True)
class TreeSearch:
    """What all searches share: a game and an evaluator, as the nodes and edges of mctx's tree.

    A subclass is a pure function from `(params, key, states)` to a `SearchResult`. `params` are the
    evaluator's, and `states` is a batch of `B`. It may take more arguments; see `run_search`.

    Args:
        game: the rules, with `A` actions.
        evaluator: from `(params, key, states)` to an `Evaluation`.
        simulations: for each position.
        width: a node keeps only its `K` likeliest moves as edges. With 0 it keeps all.
        proofs: back exact results up the tree, where they override averages.
        forced_replies: an edge is a move and the forced replies that follow it.
        keyed: each node holds its position's hash, so that an engine can find transpositions.
    """

    game: Game
    evaluator: Evaluator
    simulations: int
    width: int = 0
    proofs: bool = False
    forced_replies: bool = dataclasses.field(default=False, kw_only=True)
    keyed: bool = dataclasses.field(default=False, kw_only=True)

    @classmethod
    def options_from(cls, settings: SearchSettings) -> dict[str, Any]:
        """The keywords that settings give this class, beside `game`, `evaluator`, `simulations`."""
        return {name: getattr(settings, name) for name in ("width", "proofs", "forced_replies")}

    def __call__(self, params: Params, key: PRNGKey, states: State) -> SearchResult:
        """Searches `[B]` unfinished states."""
        raise NotImplementedError

    def first_trees(self, params: Params, states: State) -> mctx.Tree | None:
        """What a search that can reuse its trees gets as `earlier` on its first move; else None."""
        return None

    def root_node(self, states: State, moves: Array | None, proven: Array) -> Node:
        """The embeddings of `[B]` roots, whose edges have the `[B, K]` moves that `narrow` gave."""
        replies = jnp.full((len(proven), MOST_REPLIES), -1) if self.forced_replies else None
        return Node(states, moves, proven, replies, self._keys(states))

    def evaluate(self, params: Params, key: PRNGKey, states: State) -> Evaluation:
        """What the evaluator gives for `[B]` states, with illegal moves masked."""
        return _evaluate_legal(self.game, self.evaluator, params, key, states)

    def tree_bytes(self) -> int:
        """One game's tree: seven numbers an edge, and five and a state a node."""
        state = jax.tree.leaves(jax.eval_shape(self.game.init))
        edges = min(self.width or self.game.num_actions, self.game.num_actions)
        node = 28 * edges + 20 + sum(leaf.size * leaf.dtype.itemsize for leaf in state)
        return (self.simulations + 1) * node

    def narrow(self, scores: Array) -> Array | None:
        """`[B, K]`: the moves with the highest `[B, A]` scores, or None if all are kept."""
        if not 0 < self.width < self.game.num_actions:
            return None
        return jax.lax.top_k(scores, self.width)[1]

    def expand(
        self, params: Params, key: PRNGKey, edge: Array, parent: Node
    ) -> tuple[mctx.RecurrentFnOutput, Node]:
        """mctx's recurrent function: plays the `[B]` edges and evaluates where they lead."""
        arrival = self.follow(edge, parent)
        return self.new_node(arrival, self.opinion(params, key, arrival.state))

    def follow(self, edge: Array, parent: Node) -> Arrival:
        """The first part of `expand`: plays the `[B]` edges, and any forced replies."""
        game = self.game
        actions, replies = move_on(parent.moves, edge), None
        if self.forced_replies:
            actions = jnp.where(edge == STAY, PASS_OVER, actions)
            states, moves = play_while_forced(game, parent.state, actions, 1 + MOST_REPLIES)
            replies = moves[:, 1:]
        else:
            states = select(edge == STAY, parent.state, jax.vmap(game.step)(parent.state, actions))
        return Arrival(states, replies, self._keys(states), jax.vmap(game.to_play)(parent.state))

    def opinion(self, params: Params, key: PRNGKey, states: State) -> NodeEvaluation:
        """The second part of `expand`: `evaluate`, narrowed to each node's edges."""
        logits, value, proven = self.evaluate(params, key, states)
        moves = self.narrow(logits)
        return NodeEvaluation(on_edges(logits, moves), moves, value, proven)

    def new_node(
        self, arrival: Arrival, opinion: NodeEvaluation
    ) -> tuple[mctx.RecurrentFnOutput, Node]:
        """The last part of `expand`: the edges' rewards and discounts, and the nodes below them."""
        game, (states, replies, keys, mover) = self.game, arrival
        prior_logits, moves, value, proven = opinion
        plies = jnp.int32(1) if replies is None else 1 + (replies >= 0).sum(axis=1)
        sign = jnp.where(jax.vmap(game.to_play)(states) == mover, 1.0, -1.0)
        over = jax.vmap(game.is_terminal)(states)
        returns = jax.vmap(lambda state, player: game.returns(state)[player])(states, mover)
        output = mctx.RecurrentFnOutput(
            reward=jnp.where(over, returns, jnp.where(proven, sign * value * PER_PLY**plies, 0.0)),
            discount=jnp.where(over | proven, 0.0, sign),
            prior_logits=prior_logits,
            value=jnp.where(over, 0.0, value),
        )
        return output, Node(states, moves, proven, replies, keys)

    def _keys(self, states: State) -> Array | None:
        if self.keyed and isinstance(self.game, HasPositionKey):
            return jax.vmap(self.game.position_key)(states)
        return None

    def choose(self, tree: mctx.Tree, merit: Array, first: Array | None = None) -> Array:
        """`[B]`: the most visited root edge, and among equals the best by `[B, K]` merit.

        A `[B, K]` score given as `first` counts before the visits do. With proofs, the quickest
        proven win comes before all, and a proven loss last.
        """
        criteria = [tree.children_visits[:, ROOT], merit]
        if first is not None:
            criteria.insert(0, first)
        if self.proofs:
            criteria.insert(0, settled_results(tree, slice(None), ROOT)[1])
        left = ~tree.root_invalid_actions
        for criterion in criteria:
            criterion = jnp.where(left, criterion, -jnp.inf)
            left &= criterion == criterion.max(axis=-1, keepdims=True)
        return left.argmax(axis=-1)

    def root_result(self, tree: mctx.Tree, estimate: Array) -> tuple[Array, Array]:
        """`[B]` twice: the root's exact value or else `estimate`, and whether it is exact."""
        known = tree.embeddings.proven[:, ROOT]
        found, result = node_proof(tree, slice(None), ROOT)
        found &= self.proofs
        value = jnp.where(found, result, jnp.where(known, tree.raw_values[:, ROOT], estimate))
        return value, known | found

    def search_from(
        self,
        params: Params,
        key: PRNGKey,
        root: mctx.RootFnOutput,
        selection: Selection,
        simulations: int,
        capacity: int,
        extra_data: PyTree = None,
    ) -> mctx.Tree:
        """New trees, after `simulations`.

        Args:
            params: the evaluator's.
            key: for the evaluator, and to break ties.
            root: `[B]` evaluated roots, whose embedding is a `root_node`.
            selection: how to choose an edge, at the root and below it.
            simulations: how many to run now.
            capacity: the nodes to make room for below each root.
            extra_data: for the selection to read, as `tree.extra_data`.
        """

        def loop(start: int, stop: int, stock_body: Any, carry: PyTree) -> PyTree:
            key, tree = carry
            if simulations:
                tree = simulate(params, key, tree, self.expand, selection, simulations, self.proofs)
            return key, tree

        return mctx.search(
            params,
            key,
            root=root,
            recurrent_fn=self.expand,
            root_action_selection_fn=selection.root,
            interior_action_selection_fn=selection.interior,
            num_simulations=capacity,
            invalid_actions=root.prior_logits <= MASKED,
            extra_data=extra_data,
            loop_fn=loop,
        )


def run_search(
    search: Callable[..., SearchResult],
    params: Params,
    key: PRNGKey,
    states: State,
    temperature: Array | float = 0.0,
    earlier: mctx.Tree | None = None,
) -> SearchResult:
    """The one call by which self-play, data sets and players search `[B]` states.

    Args:
        search: it gets each of the last two arguments only if it has one of that name.
        params: the evaluator's.
        key: for noise, the evaluator, and drawing the move.
        states: none of them finished.
        temperature: a scalar or `[B]`. At 0 the best move is played.
        earlier: the trees of its last result, or at first its `first_trees`, if they are reused.
    """
    extras = extras_for(search, temperature=temperature, earlier=earlier)
    return search(params, key, states, **extras)


def extras_for(search: Callable[..., Any], **offered: PyTree) -> dict[str, PyTree]:
    """Those of the offered arguments that the search names."""
    taken = inspect.signature(search).parameters
    return {name: value for name, value in offered.items() if name in taken}


# Jitted so that the root and the leaves share one trace.
@functools.partial(jax.jit, static_argnums=(0, 1))
def _evaluate_legal(
    game: Game, evaluator: Evaluator, params: Params, key: PRNGKey, states: State
) -> Evaluation:
    logits, value, proven = evaluator(params, key, states)
    logits = jnp.where(jax.vmap(game.legal_actions)(states), logits.astype(jnp.float32), MASKED)
    return Evaluation(logits, value.astype(jnp.float32), proven)


def on_edges(by_move: Array, moves: Array | None) -> Array:
    """`[B, A]` to `[B, K]`."""
    return by_move if moves is None else jnp.take_along_axis(by_move, moves, axis=-1)


def on_moves(by_edge: Array, moves: Array | None, others: Array) -> Array:
    """`[B, K]` to `[B, A]`, with `others` `[B, A]` for the moves that have no edge."""
    if moves is None:
        return by_edge
    return jnp.put_along_axis(others, moves, by_edge, axis=-1, inplace=False)


def move_on(moves: Array | None, edge: Array) -> Array:
    """`[B]`: the game's action on one edge of each node."""
    return edge if moves is None else moves[jnp.arange(len(edge)), edge]


def root_moves(tree: mctx.Tree) -> Array | None:
    """`[B, K]`: the game's action on each edge of the roots; None at full width."""
    return None if tree.embeddings.moves is None else tree.embeddings.moves[:, ROOT]


def best_line(tree: mctx.Tree, edge: Array, length: int) -> Array:
    """`[B, length]`: the move on a root edge, then the most visited replies, padded with -1."""
    games = jnp.arange(len(edge))

    def follow(at: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        node, edge = at
        moves = jax.tree.map(lambda moves: moves[games, node], tree.embeddings.moves)
        child = jnp.where(node >= 0, tree.children_index[games, node, edge], -1)
        played = jnp.where(node >= 0, move_on(moves, edge), -1)[:, None]
        if tree.embeddings.replies is not None:
            replies = jnp.where(child[:, None] >= 0, tree.embeddings.replies[games, child], -1)
            played = jnp.hstack([played, replies])
        visits = tree.children_visits[games, child]
        return (jnp.where(visits.any(axis=-1), child, -1), visits.argmax(axis=-1)), played

    steps = jax.lax.scan(follow, (jnp.full_like(edge, ROOT), edge), length=length)[1]
    line = steps.swapaxes(0, 1).reshape(len(edge), -1)
    padding_last = jnp.argsort(line < 0, axis=1, stable=True)
    return jnp.take_along_axis(line, padding_last[:, :length], axis=1)
