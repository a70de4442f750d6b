"""The games whose turns the teacher rates."""

import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from azjax.errors import UserError
from azjax.games.amazons import Amazons
from azjax.recipes.amazons.boards import Options, movers_board, next_board, queen_moves
from azjax.recipes.amazons.genetic import evolve
from azjax.recipes.amazons.settings import AmazonsSettings
from azjax.recipes.amazons.teachers import Question, Teacher, true_ratings
from azjax.recipes.amazons.tree import MOVE_SHARE, Tree, first_turn, grow, run_together
from azjax.wording import counted

# With this many useless replies and not one label, more requests would only waste money.
PATIENCE = 50


class Labels(NamedTuple):
    trees: list[Tree]
    ratings: np.ndarray  # [Q, 2] for the trees' nodes in turn; NaN where there is none

    @property
    def questions(self) -> list[Question]:
        return [(node.board, node.turn) for tree in self.trees for node in tree]

    def summary(self) -> dict[str, Any]:
        usable = np.isfinite(self.ratings[:, 0])
        given, true = self.ratings[usable], true_ratings(self.questions)[usable]
        correlations = [
            round(float(np.corrcoef(a, b)[0, 1]), 3) if np.ptp(a) and np.ptp(b) else None
            for a, b in zip(given.T, true.T, strict=True)
        ]
        return {
            "labels": len(given),
            "unusable": int((~usable).sum()),
            "distinct": len(np.unique(given, axis=0)),
            "correlation_with_heuristic": dict(
                zip(("movement", "arrow"), correlations, strict=True)
            ),
        }


def label_games(
    settings: AmazonsSettings, teacher: Teacher, tick: Callable[[float], None]
) -> Labels:
    """In each position the teacher rates a small random tree, and its ratings choose the turn.

    The seed and the answers decide everything, so a resumed job asks the same questions again.
    """
    rng, genes = np.random.default_rng(settings.seed), random.Random(settings.seed)
    board = start = movers_board(Amazons(settings.size).init())
    trees, ratings, asked = [], [], 0
    while asked < settings.labels:
        tick(asked / settings.labels)
        (tree,) = run_together([grow(board, settings.tree_nodes, rng, 1.0, 0.0)], _no_opinion)
        rated = teacher.rate([(node.board, node.turn) for node in tree])
        trees.append(tree)
        ratings.append(rated)
        asked += len(tree)
        if asked >= min(PATIENCE, settings.labels) and all(np.isnan(r).all() for r in ratings):
            raise UserError(
                f"none of the teacher's first {counted(asked, 'reply', 'replies')} was two "
                "ratings; choose another teacher.",
                argument="teacher",
            )
        # A turn with no rating is not steered towards; it gets no label from this.
        values = np.nan_to_num(rated @ [MOVE_SHARE, 1 - MOVE_SHARE]).tolist()
        firsts = (index for index, node in enumerate(tree) if node.depth == 1)
        chosen = (
            evolve(tree, values, genes) if settings.sgga else max(firsts, key=values.__getitem__)
        )
        board = next_board(board, first_turn(tree, chosen))
        board = board if queen_moves(board) else start
    return Labels(trees, np.concatenate(ratings))


def _no_opinion(options: Sequence[Options]) -> np.ndarray:
    return np.zeros((sum(len(o.turns) for o in options), 6), np.float32)
