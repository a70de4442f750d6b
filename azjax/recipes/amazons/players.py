"""The student's variants, its teacher and the greedy heuristic, as players."""

import functools
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np
import platformdirs

from azjax.config.files import validate
from azjax.core.compiling import compiled
from azjax.engines.players import Player, Turn
from azjax.recipes.amazons.boards import Options, WholeTurn, all_turns, boards_after, movers_board
from azjax.recipes.amazons.genetic import boltzmann_fitness, evolve
from azjax.recipes.amazons.measures import BATCHES, heuristic, measure
from azjax.recipes.amazons.networks import Graphs, Student, TreeAttention, bound
from azjax.recipes.amazons.settings import HEURISTIC, AmazonsSettings, StudentOptions
from azjax.recipes.amazons.teachers import Teacher
from azjax.recipes.amazons.tree import (
    Tree,
    backed_up,
    best_first_turn,
    first_turn,
    grow,
    run_together,
    turn_values,
)
from azjax.storage.catalogue import read_spec
from azjax.storage.model import load_weights

MATCH_REQUESTS = 10_000


class WholeTurnPlayer(Player):
    """It decides a turn at once, and remembers it for the two actions that follow."""

    def __init__(self) -> None:
        self._planned: dict[int, WholeTurn] = {}

    def decide(self, rng: np.random.Generator, boards: list[np.ndarray]) -> list[WholeTurn]:
        raise NotImplementedError

    def choose(self, rng: np.random.Generator, turns: Sequence[Turn], seats: int) -> list[int]:
        if boards := {t.seat: movers_board(t.state) for t in turns if t.state.phase == 0}:
            self._planned.update(zip(boards, self.decide(rng, list(boards.values())), strict=True))
        return [self._next_action(rng, turn) for turn in turns]

    def _next_action(self, rng: np.random.Generator, turn: Turn) -> int:
        phase, planned = int(turn.state.phase), self._planned.pop(turn.seat, None)
        if planned is None:  # A random opening has stopped in the middle of a turn.
            return int(rng.choice(np.flatnonzero(turn.legal)))
        if phase < 2:
            self._planned[turn.seat] = planned
        return planned[phase]


class Hybrid(WholeTurnPlayer):
    """Grows a tree by the autoencoders' scores. The variant says what then picks a node."""

    def __init__(self, student: Student, options: StudentOptions) -> None:
        super().__init__()
        self.student, self.options = student, options

    def decide(self, rng: np.random.Generator, boards: list[np.ndarray]) -> list[WholeTurn]:
        genes = random.Random(int(rng.integers(2**63)))
        return [tree[self.pick(tree, genes)].turn for tree in self.trees(rng, boards)]

    def trees(self, rng: np.random.Generator, boards: list[np.ndarray]) -> list[Tree]:
        o = self.options
        searches = [grow(board, o.nodes, rng, o.temperature, o.exploration) for board in boards]
        return run_together(searches, self._score)

    def pick(self, tree: Tree, genes: random.Random) -> int:
        """The node of depth 1 to play."""
        variant, backup = self.options.variant, self.options.backup
        if variant == "gat":
            return self._by_attention(tree)
        values = backed_up(tree, [node.value for node in tree], backup)
        if variant == "uct-ae":
            return best_first_turn(tree, values)
        fitness = boltzmann_fitness(tree, values, self.options.temperature)
        evolved = first_turn(tree, evolve(tree, fitness, genes))
        if variant == "sgga":
            return evolved
        return max(evolved, self._by_attention(tree), key=values.__getitem__)

    def _by_attention(self, tree: Tree) -> int:
        attended = _programs()[1](self.student, Graphs.of([tree], self.options.nodes))
        values = np.asarray(attended)[0].tolist()[: len(tree)]
        return best_first_turn(tree, backed_up(tree, values, self.options.backup))

    def _score(self, options: Sequence[Options]) -> np.ndarray:
        found, counts = measure(boards_after(options)), [len(o.turns) for o in options]
        has_arrow = np.repeat([o.turns[0][2] >= 0 for o in options], counts)
        # Padded to a power of two, so that few programs are compiled.
        rows = np.resize(np.arange(len(found)), max(1 << (len(found) - 1).bit_length(), BATCHES[1]))
        scores = _programs()[0](
            self.student, found[rows], has_arrow[rows], self.options.autoencoders
        )
        return np.asarray(scores)[: len(found)]


class TeacherPlayer(WholeTurnPlayer):
    """Plays the best-rated of `nodes` random turns; or the first, if none got a rating."""

    def __init__(self, teacher: Teacher, nodes: int) -> None:
        super().__init__()
        self.teacher, self.nodes = teacher, nodes

    def decide(self, rng: np.random.Generator, boards: list[np.ndarray]) -> list[WholeTurn]:
        drawn = [
            [turns[i] for i in rng.permutation(len(turns))[: self.nodes]]
            for turns in map(all_turns, boards)
        ]
        questions = [(b, turn) for b, turns in zip(boards, drawn, strict=True) for turn in turns]
        return _best(drawn, np.nan_to_num(turn_values(self.teacher.rate(questions)), nan=-1))


class Greedy(WholeTurnPlayer):
    """Plays the best of all turns by the heuristic, with no noise."""

    def decide(self, rng: np.random.Generator, boards: list[np.ndarray]) -> list[WholeTurn]:
        options = [Options(board, all_turns(board)) for board in boards]
        after = boards_after(options)
        return _best([o.turns for o in options], heuristic(measure(after), after.shape[1]))


def student_player(folder: Path, options: StudentOptions, teacher: Teacher | None = None) -> Player:
    """The model in `folder` as a player. `teacher` replaces the one that its card names."""
    if options.variant == "greedy":
        return Greedy()
    if options.variant == "teacher":
        return TeacherPlayer(teacher or _stored_teacher(folder), options.nodes)
    like = jax.eval_shape(Student.random, jax.random.key(0))
    return Hybrid(load_weights(folder, like), options)


def _stored_teacher(folder: Path) -> Teacher:
    """A model never names an address, which could lead the user's key astray."""
    card = read_spec(folder).card
    settings = validate(AmazonsSettings, card.get("settings", {}), f"{folder}: ").teacher
    if settings.name == HEURISTIC:
        return Teacher(settings, None)
    book = platformdirs.user_cache_path("azjax", ensure_exists=True) / "amazons-labels.jsonl"
    return Teacher(settings, book, max_requests=MATCH_REQUESTS)


def _best(turns: Sequence[Sequence[WholeTurn]], scores: np.ndarray) -> list[WholeTurn]:
    parts = np.split(scores, np.cumsum([len(own) for own in turns])[:-1])
    return [own[int(part.argmax())] for own, part in zip(turns, parts, strict=True)]


@functools.cache
def _programs() -> tuple[Callable[..., jax.Array], Callable[..., jax.Array]]:
    def attend(student: Student, graphs: Graphs) -> jax.Array:
        return bound(TreeAttention, student.attention)(graphs)

    return compiled(Student.scores, static_argnums=3), compiled(attend)
