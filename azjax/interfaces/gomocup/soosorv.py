"""The Soosõrv opening of renju, as Yixin-Board leads it. It needs no JAX.

One player places three stones, and the other may take Black. White places the fourth and names a
number, and again the colours may be exchanged. Black offers that many fifth moves, no two of them
symmetrical, and White keeps one.
"""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from azjax.engines.engine import Thought
from azjax.errors import UserError
from azjax.games.gomoku.heuristics import opening_weights
from azjax.interfaces.gomocup.stones import Stones

MAX_OFFERS = 8
OPENINGS_TRIED = 8

# Searches the position after these moves, with this share of the whole answer's budget.
Search = Callable[[Sequence[int], float], Thought]


class Soosorv:
    def __init__(self, stones: Stones, search: Search) -> None:
        """`stones` gives the board's size, and the form of a point."""
        self._stones, self._search, self._rng = stones, search, np.random.default_rng()

    def answer(self, step: int, moves: list[int], offers: int) -> list[str]:
        """Yixin-Board's words for our part in a step. Steps 4 and 5 come with `offers`."""
        point = self._stones.format_spaced
        match step, len(moves):
            case 1, 0:
                return [f"MOVE{n} {point(move)}" for n, move in enumerate(self._opening(), 1)]
            case 2, 3:
                return [f"SWAP1 {'YES' if self._value(moves, 1) < 0 else 'NO'}"]
            case 3, 3:
                # The opponent may take either colour next, so the number should make them even.
                fourth = self._search(moves, 0.2).action
                values = self._worst_offers([*moves, fourth], MAX_OFFERS, 0.8)
                return [f"MOVE4 {point(fourth)} {1 + np.abs(values).argmin()}"]
            case 4, 4 if 1 <= offers <= MAX_OFFERS:
                return [f"SWAP2 {'YES' if self._worst_offers(moves, offers, 1)[-1] > 0 else 'NO'}"]
            case 5, 4 if 1 <= offers <= MAX_OFFERS:
                offered = map(point, self._offers(moves, offers, 1))
                return [f"MOVE5 {words}" for words in ("REFRESH", *offered, "DONE")]
            case 6, count if count > 4:
                fifths, share = moves[4:], 1 / (count - 4)
                kept = max(fifths, key=lambda fifth: self._value([*moves[:4], fifth], share))
                return [f"MOVE5C {point(kept)}"]
        raise UserError(
            f"these stones, or this number of offers, do not fit Soosorv's step {step}."
        )

    def _value(self, moves: Sequence[int], share: float) -> float:
        """For the mover, who is White after three or five stones."""
        return self._search(moves, share).value or 0.0

    def _opening(self) -> list[int]:
        """The most even of a few that start in the centre, and keep to its 3x3 and then its 5x5."""
        size = self._stones.size
        distance = np.abs(np.indices((size, size)) - size // 2).max(axis=0)
        squares = (np.flatnonzero(distance <= reach).tolist() for reach in range(3))
        allowed = [moves for moves in itertools.product(*squares) if len(set(moves)) == 3]
        tried = self._rng.choice(allowed, OPENINGS_TRIED, replace=False).tolist()
        return min(tried, key=lambda moves: abs(self._value(moves, 1 / OPENINGS_TRIED)))

    def _offers(self, moves: list[int], count: int, share: float) -> list[int]:
        """Black's best fifth moves. The nearest points follow, if the search lists too few."""
        board = self._stones.after(moves).board
        listed = [option.line[0] for option in self._search(moves, share).options]
        others = [point for point in np.argsort(-opening_weights(board)) if point not in moves]
        by_form: dict[object, int] = {}
        for fifth in (*listed, *others):
            by_form.setdefault(canonical([*moves, fifth], len(board)), int(fifth))
            if len(by_form) == count:
                break
        return list(by_form.values())

    def _worst_offers(self, moves: list[int], count: int, share: float) -> np.ndarray:
        """`[count]`: White's value, if Black had to offer 1, 2 and so on up to `count` moves."""
        share /= count + 1
        fifths = self._offers(moves, count, share)
        return np.sort([self._value([*moves, fifth], share) for fifth in fifths])


def canonical(moves: Sequence[int], size: int) -> object:
    """The same for positions whose stones differ only by a turn, a reflection or a shift."""
    points, images = np.stack(np.divmod(moves, size), axis=1), []
    for axes, *signs in itertools.product(([0, 1], [1, 0]), (1, -1), (1, -1)):
        image = points[:, axes] * signs
        image -= image.min(axis=0)
        images.append(sorted((ply % 2, *point) for ply, point in enumerate(image.tolist())))
    return tuple(min(images))
