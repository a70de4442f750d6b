"""An analysis of a position, and asking an engine for many."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

import numpy as np

from azjax.analysis.position import Position
from azjax.config.settings import MAX_SIMULATIONS
from azjax.core.compiling import on_cpu
from azjax.core.game import HasMirrorImages
from azjax.drawing.pictures import Branch, Mark, tree_picture
from azjax.drawing.svg import Picture, caption, table, tiled
from azjax.drawing.text import text_table
from azjax.engines.engine import Budget, Engine, Option, Task, Thought, Variation
from azjax.engines.players import Turn
from azjax.errors import UserError
from azjax.wording import counted

SHOWN = 8
# Positions in one task. Progress shows between tasks.
CPU_TASK, ACCELERATOR_TASK = 16, 256

MoveSet = str | Sequence[str | int]  # as text, such as `h8 i9`; or names or actions in a list


class Candidate(NamedTuple):
    """A move that the search has considered."""

    move: str
    visits: int
    prior: float  # the bare network's probability for it
    value: float | None  # -1 to 1, for the mover; None if it was never tried
    proven: bool
    line: list[str]  # the expected moves, starting with this one
    mirrors: Sequence[str] = ()  # other candidates that are its mirror images; `visits` has theirs


@dataclasses.dataclass(frozen=True, repr=False)
class Analysis:
    """`moves` holds the candidates, best first; `pandas.DataFrame(analysis.moves)` is a table."""

    position: Position
    value: float  # -1 to 1, for the mover
    proven: bool
    moves: list[Candidate]
    branches: list[Branch] = dataclasses.field(default_factory=list)
    plies: int | None = None  # a proven win or loss comes within this many moves, of both sides
    directed: bool = False  # some legal moves were left out, and the value is that of the others

    @classmethod
    def of(cls, position: Position, thought: Thought, directed: bool = False) -> "Analysis":
        """An engine's `thought` about the position, with its actions named."""
        name = position.notation.format_move

        def candidate(images: list[Option]) -> Candidate:
            option, visits = images[0], sum(image.visits for image in images)
            line = [name(action) for action in option.line]
            mirrors = [name(image.line[0]) for image in images[1:]]
            return Candidate(
                line[0], visits, option.prior, option.value, option.proven, line, mirrors
            )

        def branch(variation: Variation) -> Branch:
            action, player, visits, value, replies = variation
            is_black = position.colours[player] == "black"
            return Branch(name(action), is_black, visits, value, list(map(branch, replies)))

        groups = _grouped_by_mirroring(position, thought.options or [Option([thought.action])])
        candidates, value = list(map(candidate, groups)), thought.value or 0.0
        visits = {images[0].line[0]: sum(image.visits for image in images) for images in groups}
        mirrors = {image.line[0] for images in groups for image in images[1:]}
        branches = [
            branch(variation._replace(visits=visits.get(variation.action, variation.visits)))
            for variation in thought.variations
            if variation.action not in mirrors
        ]
        return cls(position, value, thought.proven, candidates, branches, thought.plies, directed)

    @property
    def best(self) -> Candidate:
        """The move that the engine would play."""
        return self.moves[0]

    @property
    def win_rate(self) -> float:
        """Black's, with a draw as half a win."""
        return (1 + self.value * (1 if self.position.to_play == "black" else -1)) / 2

    def to_dict(self) -> dict[str, Any]:
        """As `azjax analyze --json` prints it, but for the rules."""
        return {
            "to_play": self.position.to_play,
            "value": self.value,
            "proven": self.proven,
            "plies": self.plies,
            "directed": self.directed,
            "simulations": sum(candidate.visits for candidate in self.moves),
            "moves": [candidate._asdict() for candidate in self.moves],
        }

    def picture(self) -> Picture:
        """The board with the candidates on it, and their table."""
        marks = {
            self._action(candidate): Mark(letter, candidate is self.best)
            for letter, candidate in zip(ascii_uppercase, self._shown, strict=False)
        }
        listing = table(self._rows(line_length=8), [24, 50, 54, 54, 60, 240])
        summary = tiled([[caption(self._verdict, listing.width)], [listing]])
        return tiled([[self.position.picture(marks), summary]])

    def heatmap(self, of: Literal["prior", "visits"] = "visits") -> Picture:
        """The board, shaded by each candidate's share of the visits, or by its prior."""
        if of not in ("prior", "visits"):
            raise UserError(f"there is no heat map of {of!r}; choose prior or visits.")
        heat = np.zeros(self.position.game.num_actions)
        for candidate in self.moves:
            heat[self._action(candidate)] = getattr(candidate, of)
        board = self.position.picture(heat=heat / (heat.sum() or 1) if of == "visits" else heat)
        return tiled([[caption(f"The candidates' {of}, in percent", board.width)], [board]])

    def tree(self) -> Picture:
        """The most visited moves, three deep."""
        return tree_picture(self.branches)

    def summary(self) -> str:
        """The mover's chances, and a table of the candidates, as text."""
        return f"{self._verdict}\n{text_table(self._rows(line_length=None))}"

    def __repr__(self) -> str:
        return f"{self.position}\n{self.summary()}"

    def _repr_svg_(self) -> str:
        return self.picture().svg

    @property
    def _shown(self) -> list[Candidate]:
        return ([move for move in self.moves if move.visits or move.proven] or self.moves)[:SHOWN]

    @property
    def _verdict(self) -> str:
        outlook = f"{(1 + self.value) / 2:.0%} to win"
        if self.proven:
            outlook = proof_in_words(self.value, self.plies)
        among = ", among the allowed moves" if self.directed else ""
        return f"{self.position.to_play.title()} to move{among}: {outlook}"

    def _rows(self, line_length: int | None) -> list[list[str]]:
        rows = [[" ", "move", "visits", "prior", "to win", "line"]]
        for letter, c in zip(ascii_uppercase, self._shown, strict=False):
            chance = "-" if c.value is None else f"{(1 + c.value) / 2:.0%}"
            chance = _outcome(c.value or 0) if c.proven else chance
            shown = c.line[:line_length]
            line = " ".join(shown if shown == c.line else [*shown, "…"])
            rows.append([letter, c.move, str(c.visits), f"{c.prior:.0%}", chance, line])
        return rows

    def _action(self, candidate: Candidate) -> int:
        return self.position.notation.parse_moves(candidate.move)[0]


def _grouped_by_mirroring(position: Position, options: Sequence[Option]) -> list[list[Option]]:
    """Each option with its mirror images. The best leads, and the others rank by all the visits."""
    if not isinstance(position.game, HasMirrorImages):
        return [[option] for option in options]
    classes, groups = position.game.mirror_classes(position.state), dict[int, list[Option]]()
    for option in options:
        groups.setdefault(classes[option.line[0]], []).append(option)

    def rank(images: list[Option]) -> tuple[float, int]:
        return images[0].proven * (images[0].value or 0), sum(image.visits for image in images)

    best, *others = groups.values()
    return [
        best,
        *(sorted(others, key=rank, reverse=True) if len(groups) < len(options) else others),
    ]


def proof_in_words(value: float, plies: int | None) -> str:
    """
    >>> proof_in_words(1.0, 9), proof_in_words(0.0, None)
    ('a proven win in 9 plies', 'a proven draw')
    """
    distance = f" in {counted(plies, 'ply', 'plies')}" if plies else ""
    return f"a proven {_outcome(value)}{distance}"


def _outcome(value: float) -> str:
    return "win" if value > 0 else "loss" if value < 0 else "draw"


def directed_turn(position: Position, exclude: MoveSet = (), only: MoveSet | None = None) -> Turn:
    """The position as an engine takes it, with fewer moves to choose from.

    Args:
        exclude: moves to leave out. One that is illegal anyway changes nothing.
        only: if given, all other moves are left out. These must be legal.

    >>> directed_turn(Position("h8"), only="a15 b15 c15", exclude=["b15"]).legal.nonzero()[0]
    array([0, 2])
    """
    position.require_unfinished()
    turn, notation = position.turn(), position.notation
    allowed = np.array(turn.legal)
    if only is not None:
        allowed[:] = False
        for action in _actions(position, only, "only"):
            if not turn.legal[action]:
                reason = notation.why_illegal(turn.state, action)
                name = notation.format_move(action)
                raise UserError(f"{name} {reason}; name legal moves.", argument="only")
            allowed[action] = True
        if not allowed.any():
            raise UserError("no move is named; name at least one.", argument="only")
    allowed[_actions(position, exclude, "exclude")] = False
    if not allowed.any():
        raise UserError("no move is left to search; exclude fewer.", argument="exclude")
    return turn._replace(legal=allowed)


def _actions(position: Position, moves: MoveSet, argument: str) -> list[int]:
    actions: list[int] = []
    try:
        for move in [moves] if isinstance(moves, str) else moves:
            actions += position.notation.parse_moves(move) if isinstance(move, str) else [move]
    except UserError as error:
        raise UserError(error.sentence, argument=argument) from None
    if not all(0 <= action < position.game.num_actions for action in actions):
        last = position.game.num_actions - 1
        raise UserError(f"an action is a number from 0 to {last}.", argument=argument)
    return actions


def analyse(
    engine: Engine,
    positions: Sequence[Position],
    budget: Budget,
    progress: Callable[[float], None] = lambda share: None,
    *,
    exclude: MoveSet = (),
    only: MoveSet | None = None,
) -> list[Analysis]:
    """An analysis of each position. The same call gives the same results, if it has no clock.

    Args:
        budget: for each position.
        progress: is called between tasks, with the share done.
        exclude, only: direct each search, as in `directed_turn`.
    """
    simulations, seconds = budget.simulations, budget.seconds
    if simulations is not None and not 0 <= simulations <= MAX_SIMULATIONS:
        raise UserError(f"sims must be from 0 to {MAX_SIMULATIONS}, not {simulations}.")
    if seconds is not None and not 0 < seconds < math.inf:
        raise UserError(f"seconds must be above 0, not {seconds}.")
    turns = [directed_turn(position, exclude, only) for position in positions]
    is_alone = len(positions) == 1 or seconds is not None
    size = 1 if is_alone else CPU_TASK if on_cpu() else ACCELERATOR_TASK
    thoughts: list[Thought] = []
    for first in range(0, len(positions), size):
        progress(first / len(positions))
        some = [turn._replace(seat=seat) for seat, turn in enumerate(turns[first : first + size])]
        task = Task(some, budget, rng=np.random.default_rng(0), wanted="analysis", seats=size)
        thoughts += engine.think(task)
    return [
        Analysis.of(position, thought, bool((turn.legal != position.turn().legal).any()))
        for position, turn, thought in zip(positions, turns, thoughts, strict=True)
    ]
