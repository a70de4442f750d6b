"""Which moves meet a threat? The prover's list of defences, for a position."""

import dataclasses
from collections.abc import Callable
from typing import Any

from azjax.analysis.position import Position
from azjax.analysis.solving import checked_seconds, require_solvable
from azjax.drawing.pictures import Mark
from azjax.drawing.svg import Picture, caption, tiled
from azjax.games.gomoku.prover.best_first import Guide
from azjax.games.gomoku.prover.defending import find_defences
from azjax.wording import counted


@dataclasses.dataclass(frozen=True, repr=False)
class Defences:
    """The moves that were not proven to lose, and those that were."""

    position: Position
    threat: list[str]  # the opponent's win if the mover passed; empty if none was found
    moves: list[str]  # not refuted, the safest-looking first; with no threat, every legal move
    losing: dict[str, int]  # by move, the plies within which the game then ends, counting that move
    nodes: int  # how much work it took

    def to_dict(self) -> dict[str, Any]:
        """As `azjax solve --defences --json` prints it, but for the rules."""
        return {
            "to_play": self.position.to_play,
            "threat": self.threat,
            "moves": self.moves,
            "losing": self.losing,
            "nodes": self.nodes,
        }

    def summary(self) -> str:
        """The defences and the threat, as text."""
        lines = [self._verdict]
        if self.threat and self.moves:
            lines += [" ".join(self.moves)]
            lines += ["Every other move is proven to lose; a longer search may refute these too."]
        if self.threat:
            lines += [f"The threat: {' '.join(self.threat)}"]
        return "\n".join(lines)

    def picture(self) -> Picture:
        """The board, with the defences numbered from the safest-looking."""
        actions = [self.position.notation.parse_moves(move)[0] for move in self.moves]
        marks = {action: Mark(str(rank)) for rank, action in enumerate(actions, 1)}
        board = self.position.picture(marks if self.threat else {})
        return tiled([[caption(self._verdict, board.width)], [board]])

    def __repr__(self) -> str:
        return f"{self.position}\n{self.summary()}"

    def _repr_svg_(self) -> str:
        return self.picture().svg

    @property
    def _verdict(self) -> str:
        found = counted(len(self.moves), "defence") if self.moves else "every move loses"
        mover = f"{self.position.to_play.title()} to move"
        return f"{mover}: {found if self.threat else 'no threat found'}"


def defences(
    position: Position,
    guide: Guide | None = None,
    *,
    plies: int | None = None,
    nodes: int | None = None,
    seconds: float | None = None,
    stop: Callable[[], bool] = lambda: False,
) -> Defences:
    """Finds the opponent's threat, and each move that is not proven to lose.

    Args:
        plies: a move loses only if the game then ends within so many, counting that move.
        guide, nodes, seconds, stop: as for `solve`.

    >>> sorted(defences(Position("h8 a1 i8 a15 j8"), nodes=2000).moves)
    ['g8', 'k8']
    """
    require_solvable(position.record.game)
    seconds = checked_seconds(plies, nodes, seconds)
    position.require_unfinished()
    game = position.game
    found = find_defences(
        position.board,
        position.mover,
        rule=game.rule,
        in_a_row=game.in_a_row,
        moves_left=game.max_steps - int(position.state.moves),
        plies=plies,
        guide=guide,
        nodes=nodes,
        seconds=seconds,
        stop=stop,
    )
    name = position.notation.format_move
    losing = {name(move): found.losing[move].plies + 1 for move in sorted(found.losing)}
    threat, moves = list(map(name, found.threat)), list(map(name, found.holding))
    return Defences(position, threat, moves, losing, found.nodes)
