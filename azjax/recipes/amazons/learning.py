"""Teaching the student: the teacher rates the turns of some games, and the networks fit those."""

import dataclasses
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from azjax.core.batching import take
from azjax.core.compiling import compiled
from azjax.core.types import Params, PRNGKey, PyTree
from azjax.errors import UserError
from azjax.games.amazons import Amazons
from azjax.learn.learner import Learner
from azjax.learn.losses import LossReport
from azjax.nets.network import Weights
from azjax.recipes.amazons.boards import movers_board, next_board, queen_moves
from azjax.recipes.amazons.genetic import evolve
from azjax.recipes.amazons.networks import Autoencoder, Graphs, Student, TreeAttention, bound
from azjax.recipes.amazons.settings import AmazonsSettings
from azjax.recipes.amazons.teachers import Question, Teacher, measures_of, true_ratings
from azjax.recipes.amazons.tree import (
    Tree,
    best_first_turn,
    first_turn,
    random_tree,
    turn_features,
    turn_values,
)
from azjax.wording import counted

# With this many useless replies and not one label, more requests would only waste money.
PATIENCE = 50

BATCH, RATE, CURVE_POINTS = 128, 3e-3, 50
Curves = dict[str, list[float]]


class Labels(NamedTuple):
    """The trees of the labelling games, and the teacher's ratings of their turns."""

    trees: list[Tree]
    ratings: np.ndarray  # [Q, 2] for the trees' nodes in turn; NaN where there is none

    @property
    def questions(self) -> list[Question]:
        return [(node.board, node.turn) for tree in self.trees for node in tree]

    def summary(self) -> dict[str, Any]:
        usable = np.isfinite(self.ratings[:, 0])
        given, true = self.ratings[usable], true_ratings(self.questions)[usable]
        correlations = {
            part: round(float(np.corrcoef(a, b)[0, 1]), 3) if np.ptp(a) and np.ptp(b) else None
            for part, a, b in zip(("movement", "arrow"), given.T, true.T, strict=True)
        }
        return {
            "labels": len(given),
            "unusable": int((~usable).sum()),
            "distinct": len(np.unique(given, axis=0)),
            "correlation_with_heuristic": correlations,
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
        tree = random_tree(board, settings.tree_nodes, rng)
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
        values = np.nan_to_num(turn_values(rated)).tolist()
        chosen = evolve(tree, values, genes) if settings.sgga else best_first_turn(tree, values)
        board = next_board(board, tree[first_turn(tree, chosen)].turn)
        board = board if queen_moves(board) else start
    return Labels(trees, np.concatenate(ratings))


def teach(settings: AmazonsSettings, labels: Labels) -> tuple[Student, Curves]:
    """The student, and each network's training loss over its steps."""
    found, usable = measures_of(labels.questions), np.isfinite(labels.ratings[:, 0])
    student = jax.device_get(compiled(Student.random)(jax.random.key(settings.seed)))
    student = student._replace(
        mean=found.mean(axis=(0, 1)), deviation=found.std(axis=(0, 1)) + 1e-3
    )
    inputs, curves, decoded = student.standardised(found), {}, []

    squared = _fitter(_squared_error, optax.adam(RATE), settings)
    for part, name in enumerate(("movement", "arrow")):
        data = inputs[usable, part], labels.ratings[usable, part]
        params, curves[name] = squared(getattr(student, name), data)
        student = student._replace(**{name: params})
        decoded.append(np.asarray(bound(Autoencoder, params)(inputs[:, part])[1]))

    features = iter(turn_features(*decoded))
    trees = [
        [dataclasses.replace(node, features=next(features)) for node in t] for t in labels.trees
    ]
    targets = np.full((len(trees), settings.tree_nodes), np.nan, np.float32)
    present = np.arange(settings.tree_nodes) < np.array([len(tree) for tree in trees])[:, None]
    targets[present] = turn_values(labels.ratings)
    fit = _fitter(_cross_entropy, optax.rmsprop(RATE / 3), settings)
    graphs = Graphs.of(trees, settings.tree_nodes)
    attention, curves["attention"] = fit(student.attention, (graphs, targets))
    return student._replace(attention=attention), curves


def _squared_error(params: Params, key: PRNGKey, measures: Array, ratings: Array) -> Array:
    return optax.squared_error(bound(Autoencoder, params)(measures)[0], ratings).mean()


def _cross_entropy(params: Params, key: PRNGKey, graphs: Graphs, targets: Array) -> Array:
    values = bound(TreeAttention, params)(graphs, key).clip(1e-6, 1 - 1e-6)
    known, targets = jnp.isfinite(targets), jnp.nan_to_num(targets)
    errors = -targets * jnp.log(values) - (1 - targets) * jnp.log1p(-values)
    return (errors * known).sum() / known.sum().clip(1)


def _fitter(
    error: Callable[..., Array], optimiser: optax.GradientTransformation, settings: AmazonsSettings
) -> Callable[[Params, PyTree], tuple[Params, list[float]]]:
    """A function from first weights and `(inputs, targets)` to trained weights and a curve."""

    def loss(weights: Weights, batch: PyTree) -> tuple[Array, LossReport]:
        step, data = batch
        total = error(weights.params, jax.random.key(step), *data)
        return total, LossReport({"loss": total}, {})

    learner = Learner(loss, optimiser, average=0.99)
    update = compiled(learner.update)

    def fit(params: Params, data: PyTree) -> tuple[Params, list[float]]:
        rng = np.random.default_rng(settings.seed)
        state, losses = learner.init(Weights(params, {})), []
        for step in range(settings.steps):
            state, terms = update(state, (step, take(data, rng.integers(len(data[1]), size=BATCH))))
            losses.append(float(terms["loss"]))
        parts = np.array_split(losses, min(CURVE_POINTS, len(losses)))
        curve = [round(float(part.mean()), 5) for part in parts]
        return jax.device_get(state.average.params), curve

    return fit
