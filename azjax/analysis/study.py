"""A game on a board: its whole tree, the place on show, and who is playing.

Looking, trying and playing on never change the game itself: their moves become variations. Only a
game that was begun here grows, at its end, until it has a result. Until then a played game is the
line that its players are on.

>>> from azjax import GameConfig
>>> study = Study.of(Record(GameConfig(), (112, 98), "black")).trying([97])
>>> study.record.moves, study.position.moves
((112, 98), ['h8', 'i9', 'h9'])
"""

import dataclasses
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from azjax.analysis import lines
from azjax.analysis.position import Position
from azjax.analysis.review import Review, annotated
from azjax.engines.levels import LevelName
from azjax.errors import UserError
from azjax.records.record import COLOURS, Record
from azjax.records.sgf_stones import move_played
from azjax.records.swap2 import ANSWERS, Choice, choice_of, require_swap2, with_choice
from azjax.records.tree import ROOT
from azjax.records.variations import (
    add_variation,
    delete_variation,
    main_line,
    promote_variation,
    whole_tree,
    with_property,
)

# `opened` never grows. `played` grows by its players' moves, and `entered` by any move.
Origin = Literal["opened", "played", "entered"]
Swap2Choice = Literal["black", "white", "add"]
_CREDIT = "Played on from here by {} (Black) and {} (White)."
_CREDITED = re.compile(re.escape(_CREDIT).replace(r"\{\}", "(.{0,100}?)"))


class Seat(NamedTuple):
    """A person, or an engine and its strength."""

    name: str
    level: LevelName | None = None  # an engine's; None for a person
    simulations: int | None = None  # instead of the level's own


Seats = tuple[Seat, Seat]  # Black's, and White's


@dataclasses.dataclass(frozen=True)
class Study:
    """It never changes: each method gives a new one. Nodes are those of `whole_tree(record)`."""

    record: Record
    node: int  # on show
    origin: Origin = "opened"
    seats: Seats | None = None
    head: int | None = None  # the node that the players have reached
    # During swap2: the stones at which the next choice is made. The opener then has the first seat.
    swap2_at: Literal[3, 5] | None = None

    @classmethod
    def of(cls, record: Record, origin: Origin = "opened") -> "Study":
        """Showing the end of the game."""
        record = dataclasses.replace(record, tree=whole_tree(record))
        return cls(record, main_line(record)[-1], origin)

    @property
    def position(self) -> Position:
        """The one on show."""
        return lines.position_at(self.record, self.node)

    @property
    def due(self) -> int | None:
        """The seat that is to act, if a game is under way."""
        if self.head is None:
            return None
        position = lines.position_at(self.record, self.head)
        if self.swap2_at:
            stones = len(position.moves)
            is_the_openers = stones < 3 or stones == 5
            return 0 if is_the_openers else 1
        return None if position.result else position.mover

    @property
    def choices(self) -> tuple[Swap2Choice, ...]:
        """What swap2 asks the seat that is due to choose from; nothing, if a stone is wanted."""
        if len(self.record.moves) != self.swap2_at:
            return ()
        return ("black", "white", "add") if self.swap2_at == 3 else ("black", "white")

    @property
    def seat_due(self) -> Seat | None:
        due = self.due
        return None if self.seats is None or due is None else self.seats[due]

    @property
    def engine_due(self) -> Seat | None:
        """The seat that is to act, if an engine has it."""
        seat = self.seat_due
        return seat if seat and seat.level else None

    def at(self, node: int) -> "Study":
        """Showing this node."""
        return dataclasses.replace(self, node=node)

    def back(self) -> "Study":
        """Showing the position before the move on show."""
        return self.at(self._back(self.node, 1))

    # Studying.

    def trying(self, moves: Sequence[int], *, is_aside: bool = False) -> "Study":
        """Showing the position after these moves, which are added to the tree if they are new.

        A single move extends an entered game, unless it is an aside.
        """
        position = lines.played(self.position, moves)
        record, node = add_variation(self.record, self.node, moves)
        is_entry = self.origin == "entered" and len(moves) == 1 and not is_aside
        if is_entry and self._can_grow_at(self.node):
            record = lines.with_game(record, position.record.moves)
        return dataclasses.replace(self, record=record, node=node)

    def promoted(self) -> "Study":
        """The line on show goes first at its nearest fork, and so may become the game itself."""
        self._require_colours()
        promoted = promote_variation(self.record, self.node)
        if promoted.moves == self.record.moves:
            return dataclasses.replace(self, record=promoted)
        if self.record.has_renju_pass and not promoted.has_renju_pass:
            raise UserError(
                "the game has a pass, which a variation cannot hold, so it stays first."
            )
        record, head = lines.with_game(self.record, promoted.moves, promoted.tree), self.head
        if self.origin == "played":
            is_declared = record.result and record.reason == "resignation"
            head = None if is_declared else main_line(record)[-1]
        return dataclasses.replace(self, record=record, head=head)

    def deleted(self) -> "Study":
        """Without the move on show and all that follows it. Only an entered game can lose moves."""
        record, moves = self.record, self.position.record.moves
        if not moves:
            raise UserError("there is no move to delete.")
        if self.origin == "entered" and self.node in main_line(record):
            record = lines.with_game(record, moves[:-1])
        tree = whole_tree(record)
        is_head_gone = self.head is None or self.node in tree.path_to(self.head)
        head = None if is_head_gone else self.head
        record = delete_variation(record, self.node)
        return dataclasses.replace(self, record=record, node=self.back().node, head=head)

    def commented(self, text: str) -> "Study":
        """With this comment on the node on show, in place of its own."""
        parts = [text.strip()] if text.strip() else []
        return dataclasses.replace(
            self, record=lines.with_paragraphs(self.record, self.node, parts)
        )

    def annotated(self, review: Review, is_partial: bool = False) -> Record:
        """The record with a review in it, of any line from the start. Lines keep their order."""
        moves, before = review.game.record.moves, whole_tree(self.record)
        line = dataclasses.replace(self.record, moves=moves)
        tree = whole_tree(annotated(line, review, is_partial))
        ordered = {}
        for node in before.walk():
            added = (child for child in tree[node].children if child not in before[node].children)
            ordered[node] = tree[node]._replace(children=(*before[node].children, *added))
        return lines.tidied(dataclasses.replace(self.record, tree=tree.changed(ordered)))

    # Playing.

    def playing_on(self, seats: Seats | None = None) -> "Study":
        """The players take up the position on show. Without `seats`, the same ones as before."""
        seats = seats or self.seats
        if seats is None:
            raise UserError("nobody has played this game here; say who plays.", argument="seats")
        if seats != self.seats and self.origin == "played":
            raise UserError("this game has its players; leave them out.", argument="seats")
        if self.node != self.head:
            self._require_colours()
        study = dataclasses.replace(self, seats=seats, head=self.node)
        if self.origin == "entered" and self.node == main_line(self.record)[-1]:
            record = dataclasses.replace(self.record, players=(seats[0].name, seats[1].name))
            return dataclasses.replace(study, record=record, origin="played")
        if self.origin == "played" and not self.record.result:
            record, moves = self.record, self.position.record.moves
            choice = choice_of(record)
            if choice and moves[: choice.stones] != record.moves[: choice.stones]:
                record = with_property(record, ROOT, "ON")  # Swap2 made other stones.
            return dataclasses.replace(study, record=lines.with_game(record, moves))
        return study

    def opening_with_swap2(self, seats: Seats) -> "Study":
        """On an empty board. The first seat opens, and nobody has a colour until one is chosen."""
        require_swap2(self.record.game)
        return Study(self.record, self.node, "played", seats, head=self.node, swap2_at=3)

    def choosing(self, choice: Swap2Choice) -> "Study":
        """The seat that is due takes a colour, or says that it will add two stones."""
        (opener, other), _ = self._under_way()
        if choice not in self.choices:
            raise UserError(f"swap2 offers no choice of {choice!r} here.")
        if choice == "add":
            return dataclasses.replace(self, swap2_at=5)
        made = Choice(choice, stones=len(self.record.moves))
        black, white = (opener, other) if made.opener == "black" else (other, opener)
        record = dataclasses.replace(
            with_choice(self.record, made), players=(black.name, white.name)
        )
        return dataclasses.replace(self, record=record, seats=(black, white), swap2_at=None)

    def playing(self, action: int) -> "Study":
        """The players' next move. The view follows it, unless it has gone elsewhere."""
        seats, before = self._under_way()
        if self.choices:
            raise UserError("swap2 wants a choice before the next stone.")
        position = lines.played(lines.position_at(self.record, before), [action])
        record, head = add_variation(self.record, before, [action])
        is_new = head >= len(whole_tree(self.record).nodes)
        is_replay = self.origin == "played" and head not in main_line(record)
        if self._plays_the_game_itself:
            record = lines.with_game(record, position.record.moves)
        elif (is_new or is_replay) and not _is_credited(record, head, seats):
            # A variation says who played it, since the record's names are of the game itself.
            parts = [_credit(seats), *lines.paragraphs(record, head)]
            record = lines.with_paragraphs(record, head, parts)
        node = head if self.node == before else self.node
        return dataclasses.replace(self, record=record, node=node, head=head)

    @property
    def undo_position(self) -> Position | None:
        """A person's last turn; between engines, one move back. It never crosses a swap2 choice."""
        if self.seats is None or self.head is None:
            return None
        position = lines.position_at(self.record, self.head)
        if self.swap2_at:
            stones = len(position.moves)
            return position.up_to(stones - 1) if stones not in ANSWERS else None
        people = [player for player, seat in enumerate(self.seats) if seat.level is None]
        earlier = position.before_last_turn_of(
            people[0] if len(people) == 1 else 1 - position.mover
        )
        choice = choice_of(self.record) if self.origin == "played" else None
        return None if earlier and choice and len(earlier.moves) < choice.stones else earlier

    def taken_back(self) -> "Study":
        """The players go back to `undo_position`. The moves stay in the tree, as a variation."""
        (_, head), earlier = self._under_way(), self.undo_position
        if earlier is None:
            raise UserError("there is no move to undo.")
        undone = len(lines.position_at(self.record, head).moves) - len(earlier.moves)
        record, node = self.record, self._back(head, undone)
        if self._plays_the_game_itself:
            record = lines.with_game(record, earlier.record.moves)
        return dataclasses.replace(self, record=record, node=node, head=node)

    def resigned(self) -> "Study":
        """The person gives up; of two people, the one who is to move.

        The result goes only on a line that these players have made.
        """
        seats, head = self._under_way()
        self._require_colours()
        if (due := self.due) is None:
            raise UserError("the game is over.")
        loser = next((player for player in (due, 1 - due) if seats[player].level is None), None)
        if loser is None:
            raise UserError("two engines are playing, so nobody can resign.")
        ending = dataclasses.replace(self.record, result=COLOURS[1 - loser], reason="resignation")
        record = self.record
        if self._plays_the_game_itself:
            record = ending
        elif head not in main_line(record) and _is_credited(record, head, seats):
            record = lines.with_result_noted(record, head, ending)
        return dataclasses.replace(self, record=record, node=head, head=None)

    @property
    def _plays_the_game_itself(self) -> bool:
        return self.origin == "played" and self._can_grow_at(self.head)

    def _can_grow_at(self, node: int | None) -> bool:
        return not self.record.result and node == main_line(self.record)[-1]

    def _require_colours(self) -> None:
        if self.swap2_at:
            raise UserError("the colours are not settled yet; finish the swap2 opening first.")

    def _under_way(self) -> tuple[Seats, int]:
        if self.seats is None or self.head is None:
            raise UserError("no game is being played; play on from a position first.")
        return self.seats, self.head

    def _back(self, node: int, moves: int) -> int:
        """The node of the position so many moves before a node's, or of the start."""
        tree, grid = whole_tree(self.record), self.record.grid
        stones = [step for step in tree.path_to(node) if move_played(tree[step], grid)]
        return [main_line(self.record)[0], *stones][max(len(stones) - moves, 0)]


def credited_players(comment: str) -> tuple[str, str] | None:
    """Black's name and White's, if a comment says who played on from its move."""
    found = _CREDITED.search(comment)
    return (found[1], found[2]) if found else None


def _credit(seats: Seats) -> str:
    return _CREDIT.format(seats[0].name, seats[1].name)


def _is_credited(record: Record, node: int, seats: Seats) -> bool:
    """Whether the latest credit on the way to a node is these players'."""
    tree = whole_tree(record)
    credits = [text for n in tree.path_to(node) if credited_players(text := tree[n].text("C"))]
    return bool(credits) and _credit(seats) in credits[-1]
