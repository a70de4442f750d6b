"""Where a game of a person against an engine stands. It reads and prints nothing."""

import dataclasses

from azjax.analysis.position import Position
from azjax.config.games import GO_KOMI
from azjax.errors import UserError
from azjax.records.record import Record, Result
from azjax.records.swap2 import Choice, opener_decides, with_choice
from azjax.records.variations import main_line, with_property


@dataclasses.dataclass(frozen=True)
class HumanGame:
    """It never changes: each method gives a new one, so undo and redo keep the old."""

    position: Position
    person: int  # their player; until swap2 has settled that, 0 if they open
    in_swap2: bool = False
    choice: Choice | None = None
    resigned: bool = False
    side_changes: tuple[int, ...] = ()  # the person and the engine changed sides after these moves

    @property
    def stones(self) -> int:
        """How many moves have been played."""
        return len(self.position.record.moves)

    @property
    def colour(self) -> Result:
        """The person's."""
        return self.position.colours[self.person]

    @property
    def is_persons_turn(self) -> bool:
        if self.in_swap2:
            return opener_decides(self.stones) == (self.person == 0)
        return self.position.mover == self.person

    @property
    def result(self) -> Result | None:
        return self.position.colours[1 - self.person] if self.resigned else self.position.result

    @property
    def margin(self) -> float | None:
        """The winner's, in a game that has been played out and counted."""
        score = self.position.score if self.position.result else None
        return abs(score) if score else None

    @property
    def result_in_words(self) -> str:
        """For the person; nothing while the game goes on."""
        if self.result in (None, "draw"):
            return "The game is drawn." if self.result else ""
        who = "You win" if self.result == self.colour else "The engine wins"
        cause = "You resign. " if self.resigned else ""
        margin = f", by {self.margin:g}" if self.margin else ""
        return f"{cause}{who} as {str(self.result).title()}{margin}."

    def at(self, position: Position) -> "HumanGame":
        """The same players, in another position."""
        return dataclasses.replace(self, position=position, resigned=False)

    def after_swap2(self, stones: tuple[int, ...], choice: Choice | None) -> "HumanGame":
        """After either player's step: these stones, and the choice of colours if one is made."""
        game = self.at(self.position.play(stones))
        if choice is None:
            return game
        person = self.person if choice.opener == "black" else 1 - self.person
        return dataclasses.replace(game, person=person, in_swap2=False, choice=choice)

    def with_sides_changed(self) -> "HumanGame":
        changes = tuple(sorted(set(self.side_changes) ^ {self.stones}))
        return dataclasses.replace(self, person=1 - self.person, side_changes=changes)

    def undone(self) -> "HumanGame":
        """Before the person's resignation, or their last turn since the colours were settled."""
        if self.resigned:
            return self.at(self.position)
        earlier = self.position.before_last_turn_of(self.person)
        first = self.choice.stones if self.choice else 0
        if self.in_swap2 or earlier is None or len(earlier.record.moves) < first:
            raise UserError("There is no move of yours to undo.")
        stones = len(earlier.record.moves)
        changes = tuple(sorted({min(move, stones) for move in self.side_changes}))
        return dataclasses.replace(self.at(earlier), side_changes=changes)

    def record(self, engine_name: str) -> Record:
        """The game so far, in which the engine has this name."""
        players = ("person", engine_name) if self.colour == "black" else (engine_name, "person")
        record = dataclasses.replace(
            self.position.record.bare(),
            result=self.result,
            players=players,
            reason="resignation" if self.resigned else "points" if self.margin else None,
            komi=GO_KOMI if self.position.record.komi is None else self.position.record.komi,
            margin=self.margin,
        )
        for move in self.side_changes:
            node = main_line(record)[move]
            record = with_property(record, node, "C", "The players changed sides here.")
        return with_choice(record, self.choice) if self.choice else record
