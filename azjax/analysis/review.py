"""A review of a game: what each move cost its player, and that as notes in its record."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from azjax.analysis.analysing import SHOWN, Analysis
from azjax.analysis.lines import paragraphs, with_paragraphs
from azjax.analysis.position import Position
from azjax.drawing.pictures import win_graph
from azjax.drawing.svg import Picture, caption, table, tiled
from azjax.drawing.text import text_graph, text_table
from azjax.errors import UserError
from azjax.records.record import Record
from azjax.records.variations import add_variation, main_line, whole_tree, with_property
from azjax.records.writing import check_destination, write_records

# A smaller drop in the chance of winning is within the noise of a search.
MISTAKE = 0.1
# A loss from which a move is marked as very bad.
BLUNDER = 0.3
# A review's words in a record, by which `outline` reads it again.
CHANCE, CHOICE = "Black's chance of winning:", "The engine's choice."
LOSING_MOVE, LOST_AT = "It is the move that lost the game.", "The game is provably lost from here."
_MOVE_MARKS = ("BM", "DO", "IT", "TE")  # SGF allows a move one of these


class ReviewedMove(NamedTuple):
    """A move of the game, beside the one that the search prefers."""

    number: int
    player: str
    move: str
    win_rate: float  # Black's, after the move
    loss: float  # how much of the player's chance of winning it gave away
    best: str
    line: list[str]  # the expected moves after `best`, starting with it
    missed_win: bool  # there was a proven win, and after this move a proven draw or loss
    best_wins: bool = False  # `best` is proven to win

    @property
    def is_mistake(self) -> bool:
        """Whether it gave away at least `MISTAKE` of the chance of winning."""
        return self.loss >= MISTAKE

    @property
    def advice(self) -> str:
        """What was better, in words."""
        if self.missed_win:
            return f"missed a win: {' '.join(self.line)}"
        return f"better: {self.best}" + ", a proven win" * self.best_wins


def positions_to_search(game: Position) -> list[Position]:
    """The position after each number of moves from 0, but for one where the game is over."""
    if not game.moves:
        raise UserError("this game has no moves to review; analyse its position instead.")
    return [game.up_to(move) for move in range(len(game.moves) + (not game.result))]


@dataclasses.dataclass(frozen=True, repr=False)
class Review:
    """`pandas.DataFrame(review.moves)` is a table. `analyses[n]` is of the board after n moves."""

    game: Position
    analyses: Sequence[Analysis]

    @property
    def win_rates(self) -> list[float]:
        """Black's, after each number of moves from 0."""
        end = [] if self.game.win_rate is None else [self.game.win_rate]
        return [analysis.win_rate for analysis in self.analyses] + end

    @property
    def moves(self) -> list[ReviewedMove]:
        """Each move of the game, in order."""
        rates, proven = self.win_rates, [*(analysis.proven for analysis in self.analyses), True]
        moves = []
        for number, (move, before) in enumerate(
            zip(self.game.moves, self.analyses, strict=False), 1
        ):
            player, best = before.position.to_play, before.best
            kept = rates[number] if player == "black" else 1 - rates[number]
            differs = move != best.move
            loss = max((1 + before.value) / 2 - kept, 0.0) * differs
            wins = before.proven and before.value > 0
            # A search that finds no win has not shown that there is none.
            missed = differs and wins and proven[number] and kept < 1
            moves.append(
                ReviewedMove(
                    number, player, move, rates[number], loss, best.move, best.line, missed, wins
                )
            )
        return moves

    @property
    def mistakes(self) -> list[ReviewedMove]:
        """Worst first."""
        return sorted((move for move in self.moves if move.is_mistake), key=lambda m: -m.loss)

    @property
    def losing_move(self) -> ReviewedMove | None:
        """The mistake that lost the game: it gave away the most that never came back.

        A chance above a half counts as a half, since missing a win does not lose. It is None
        unless the game ends with a loser, by its result or by a chance under `MISTAKE`.
        """
        rates, result = self.win_rates, self.game.record.result
        winner = "black" if rates[-1] > 0.5 else "white"
        chances = [1 - rate if winner == "black" else rate for rate in rates]
        if result != winner and (result or chances[-1] >= MISTAKE):
            return None
        lasting = {
            min(chances[move.number - 1], 0.5) - max(chances[move.number :]): move
            for move in self.mistakes
            if move.player != winner
        }
        return lasting[max(lasting)] if lasting and max(lasting) > 0 else None

    @property
    def lost_at(self) -> ReviewedMove | None:
        """The earliest move after which its player is proven lost, and never again ahead."""
        rates, proven = self.win_rates, [*(analysis.proven for analysis in self.analyses), True]
        loser, found = "white" if rates[-1] > 0.5 else "black", None
        winners_rates = [rate if loser == "white" else 1 - rate for rate in rates]
        is_won = False
        for move in reversed(self.moves):
            chance = winners_rates[move.number]
            if chance <= 0.5:
                break
            # Where the winner has a move that is proven to win, the position before it is won too.
            is_won |= proven[move.number]
            if move.player == loser and is_won:
                found, is_won = move, False
        return found

    def to_dict(self) -> dict[str, Any]:
        """As `azjax analyze --review --json` prints it, but for the rules."""
        return {
            "result": self.game.record.result,
            "win_rates": self.win_rates,
            "losing_move": self.losing_move.number if self.losing_move else None,
            "lost_at": self.lost_at.number if self.lost_at else None,
            "moves": [move._asdict() for move in self.moves],
            "mistakes": [move._asdict() for move in self.mistakes],
        }

    def save(self, path: str | Path) -> None:
        """Writes a new SGF file, with a comment on each move and a variation at each mistake."""
        require_sgf_destination(Path(path))
        check_destination(Path(path), [self.game.record])
        write_records([annotated(self.game.record, self)], path)

    def picture(self) -> Picture:
        """The last position, the graph of Black's chances, and the worst mistakes."""
        rows = [
            [cell if len(cell) < 36 else f"{cell[:35].rpartition(' ')[0]} …" for cell in row]
            for row in self._rows()
        ]
        listing = table(rows, [66, 56, 50, 50, 230])
        graph = win_graph(self.win_rates, [move.number for move in self.mistakes[:SHOWN]])
        below = listing if self.mistakes else caption("No mistakes were found.", graph.width)
        return tiled([[self.game.picture(), tiled([[graph], [below]])]])

    def summary(self) -> str:
        """The graph of Black's chances, and the worst mistakes, as text."""
        listing = text_table(self._rows()) if self.mistakes else "No mistakes were found."
        lines = ["Black's chance of winning, after each move:", text_graph(self.win_rates), listing]
        if lost := self.losing_move:
            lines.append(f"{lost.player.title()} lost the game at move {lost.number}, {lost.move}.")
        if lost := self.lost_at:
            lines.append(
                f"{lost.player.title()} is provably lost after move {lost.number}, {lost.move}."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self.game}\n{self.summary()}"

    def _repr_svg_(self) -> str:
        return self.picture().svg

    def _rows(self) -> list[list[str]]:
        return [["mistake", "by", "move", "loses", " "]] + [
            [str(move.number), move.player.title(), move.move, f"{move.loss:.0%}", move.advice]
            for move in self.mistakes[:SHOWN]
        ]


def require_sgf_destination(path: Path) -> None:
    """Raises `UserError` unless a new `.sgf` file can be written there."""
    if path.suffix.lower() != ".sgf":
        raise UserError(f"only SGF can hold a review's comments; end {path} in .sgf.")
    check_destination(path)


def annotated(record: Record, review: Review, is_partial: bool = False) -> Record:
    """The record with a comment on each move, and the engine's line beside each mistake.

    All that the record held stays, but for an earlier review's comments and win rates. A partial
    review, of a line's first moves, does not say where the game was lost.
    """
    if review.game.record.moves != record.moves:
        raise UserError("this review is of other moves than the record's; review the record.")
    nodes = main_line(record)
    for node, rate in zip(nodes, review.win_rates, strict=True):
        # Sabaki draws its graph from this property: Black's chance, in percent.
        record = with_property(record, node, "SBKV", f"{100 * rate:.2f}")
    story = {} if is_partial else {LOSING_MOVE: review.losing_move, LOST_AT: review.lost_at}
    for move in review.moves:
        comment = f"{CHANCE} {move.win_rate:.0%}."
        if move.is_mistake:
            comment += f" This loses {move.loss:.0%}; {move.advice}."
            line = review.game.notation.parse_moves(" ".join(move.line))
            record = _with_better_line(record, nodes[move.number - 1], line)
            if not whole_tree(record)[nodes[move.number]].has(_MOVE_MARKS):
                emphasis = "2" if move.loss >= BLUNDER else "1"
                record = with_property(record, nodes[move.number], "BM", emphasis)
        comment += "".join(f" {words}" for words, at in story.items() if at == move)
        record = _with_comment(record, nodes[move.number], comment)
    return record


def _with_better_line(record: Record, before: int, line: list[int]) -> Record:
    first, *rest = line
    record, node = add_variation(record, before, [first])
    record, _ = add_variation(record, node, rest)
    return _with_comment(record, node, CHOICE)


def _with_comment(record: Record, node: int, comment: str) -> Record:
    """Below the node's own comment, as a paragraph."""
    kept = [part for part in paragraphs(record, node) if not part.startswith((CHANCE, CHOICE))]
    return with_paragraphs(record, node, [*kept, comment])
