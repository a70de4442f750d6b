"""The engine's PUCT tree: starting one, keeping one from move to move, and reading it.

`puct_step.py` grows it, and `puct_engine.py` decides for how long.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np

from azjax.core.batching import take
from azjax.core.game import Game
from azjax.core.types import Params, PyTree, State
from azjax.engines.batches import RootSummary, plain_value
from azjax.engines.engine import Option, Variation
from azjax.search.evaluators import MASKED
from azjax.search.proofs import edge_plies, settled_results
from azjax.search.puct import Puct
from azjax.search.reuse import subtree
from azjax.search.tree import ROOT, best_line, move_on, root_moves

LINE_LENGTH = 12


def new_trees(search: Puct, weights: Params, states: State, capacity: int) -> mctx.Tree:
    """Trees with room for `capacity` nodes, whose roots hold the `[B]` states, unevaluated."""
    tree = search.blank(weights, states, capacity)
    links = "parents", "action_from_parent", "children_index"
    unlinked = {name: jnp.full_like(getattr(tree, name), -1) for name in links}
    return _rooted_at(states, tree.replace(**unlinked))


def rerooted(states: State, earlier: mctx.Tree) -> mctx.Tree:
    """What the earlier trees hold below the `[B]` states. One that has no such node starts anew."""
    return _rooted_at(states, subtree(earlier, states))


def _rooted_at(states: State, tree: mctx.Tree) -> mctx.Tree:
    held = jax.tree.map(
        lambda nodes, root: nodes.at[:, ROOT].set(root), tree.embeddings.state, states
    )
    return with_playable_roots(tree.replace(embeddings=tree.embeddings._replace(state=held)))


def with_playable_roots(tree: mctx.Tree) -> mctx.Tree:
    """The trees, with each root's mask brought into line with its prior."""
    return tree.replace(root_invalid_actions=tree.children_prior_logits[:, ROOT] <= MASKED)


def summarise_roots(search: Puct, tree: mctx.Tree) -> RootSummary:
    """The little that the loop reads after every slice."""
    edge, value, proven = search.best_edge(tree)
    forced = (~tree.root_invalid_actions).sum(axis=1) == 1
    visits = tree.children_visits[:, ROOT]
    is_chosen = jnp.arange(visits.shape[1]) == edge[:, None]
    lead = (visits * is_chosen).max(axis=1) - (visits * ~is_chosen).max(axis=1)
    action = move_on(root_moves(tree), edge)
    return RootSummary(action, value, proven, forced, visits.sum(axis=1), lead)


class RootReport(NamedTuple):
    """What a tree says of its root. `K` counts the root's edges; a batch leads with `B`."""

    edge: PyTree  # [] the one to play
    value: PyTree  # [] -1 to 1, for the mover
    proven: PyTree  # []
    playable: PyTree  # [K]
    priors: PyTree  # [K]
    visits: PyTree  # [K]
    values: PyTree  # [K] where visited
    settled: PyTree  # [K] the value is exact
    lines: PyTree  # [K, LINE_LENGTH] each edge's move, then the expected ones, padded with -1
    plies: PyTree  # [K] how much of its line each edge is: its move, and any forced replies

    def options(self) -> list[Option]:
        """Best first."""

        def rank(edge: int) -> tuple[float, ...]:
            known_result = self.values[edge] * self.settled[edge]
            return edge == self.edge, known_result, self.visits[edge], self.priors[edge]

        edges = sorted(np.flatnonzero(self.playable).tolist(), key=rank, reverse=True)
        return [self._option(edge) for edge in edges]

    def best_moves(self) -> list[int]:
        """The whole of the best edge, since a tree holds no position in the middle of one."""
        return self.lines[self.edge, : self.plies[self.edge]].tolist()

    def _option(self, edge: int) -> Option:
        line = [action for action in self.lines[edge].tolist() if action >= 0]
        visits, proven = int(self.visits[edge]), bool(self.settled[edge])
        value = plain_value(self.values[edge], proven) if visits else None
        return Option(line, visits, float(self.priors[edge]), value, proven)


def report_roots(search: Puct, tree: mctx.Tree) -> RootReport:
    """Everything that the `[B]` trees say of their roots' moves."""
    visits = tree.children_visits[:, ROOT]
    edges = jnp.broadcast_to(jnp.arange(visits.shape[1]), visits.shape)
    return RootReport(
        *search.best_edge(tree),
        playable=~tree.root_invalid_actions,
        priors=jax.nn.softmax(tree.children_prior_logits[:, ROOT]),
        visits=visits,
        values=tree.summary().qvalues,
        settled=settled_results(tree, slice(None), ROOT)[0],
        lines=jax.vmap(lambda edge: best_line(tree, edge, LINE_LENGTH), 1, 1)(edges),
        plies=edge_plies(tree, tree.children_index[:, ROOT]),
    )


def variations(
    game: Game, tree: mctx.Tree, depth: int, width: int, node: int = ROOT
) -> list[Variation]:
    """The most visited moves below a node of one game's tree, which holds NumPy arrays."""
    if node < 0 or depth <= 0:
        return []
    visits, (states, moves, _, replies, _) = tree.children_visits[node], tree.embeddings
    values = (
        tree.children_rewards[node] + tree.children_discounts[node] * tree.children_values[node]
    )
    mover = int(game.to_play(take(states, node)))

    def variation(edge: int) -> Variation:
        """The edge's move, then any forced replies, each as the only reply to the one before."""
        child = tree.children_index[node, edge]
        line = [edge if moves is None else moves[node, edge]]
        if replies is not None and child >= 0:
            line += [reply for reply in replies[child] if reply >= 0]
        below = variations(game, tree, depth - len(line), width, child)
        for ply, action in reversed(list(enumerate(line[:depth]))):
            is_the_movers = ply % 2 == 0
            player = mover if is_the_movers else 1 - mover
            value = float(values[edge] if is_the_movers else -values[edge])
            below = [Variation(int(action), player, int(visits[edge]), value, below)]
        return below[0]

    most_visited = np.argsort(-visits, kind="stable")[:width]
    return [variation(edge) for edge in most_visited if visits[edge]]
