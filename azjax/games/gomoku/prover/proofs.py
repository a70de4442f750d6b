"""Proofs, and the three rules that make them. Soundness rests on this file, not on any search.

A proof is a strategy for the attacker, with the conditions under which it wins: stones that must be
there, points that must be free, and how many of the defender's stones each window may hold. It
holds on every board that meets them.

That is how quiet defences are refuted. The attacker first shows a win against a pass. A defence
that leaves that proof's conditions true loses to it, and each of the others gets a proof of its
own. These are the relevance zones of Thomsen's lambda search and of Wu and Lin's work on Connect6,
kept by window.
"""

import dataclasses

from azjax.games.gomoku.prover.board import Board, members
from azjax.games.gomoku.prover.fouls import check_foul, defender_may_play


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class ProofTree:
    """The attacker's winning strategy, and the conditions under which it holds."""

    plies: int  # the attacker wins within this many
    present: int  # the bits of `Board.stones` that must be set
    absent: int  # those that must be clear
    limits: int  # the bits of the defender's tally that must be clear

    def holds_on(self, board: Board) -> bool:
        stones = board.stones
        return (
            not stones & self.absent
            and stones & self.present == self.present
            and not board.defender & self.limits
            and self.plies <= board.left
        )


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class AttackerProof(ProofTree):
    """The attacker is to move, and wins."""

    move: int
    then: "DefenderProof | None"  # None if the move makes a five


@dataclasses.dataclass(slots=True, eq=False, repr=False)
class DefenderProof(ProofTree):
    """The defender is to move, and loses."""

    replies: dict[int, AttackerProof]  # by the defender's move
    otherwise: AttackerProof  # against every other legal move


def by_five(board: Board, point: int) -> AttackerProof:
    """`point` is one of `board.attackers_fives()`."""
    geometry = board.geometry
    window = ((board.attacker & geometry.through[point]) >> geometry.lacking_one).bit_length() - 1
    absent = _free(board, 1 << point)
    if board.roles.attacker_is_exact:
        absent |= geometry.flanks[window]
    return AttackerProof(
        1, geometry.points[window] ^ 1 << point, absent, geometry.fives, point, None
    )


def by_move(board: Board, point: int, then: DefenderProof) -> AttackerProof:
    """`point` is legal, and `then` holds after it."""
    present, absent = then.present & ~(1 << point), then.absent | _free(board, 1 << point)
    if board.roles.attacker_has_fouls:
        also_present, also_absent = _staying_legal(board, point)
        present, absent = present | also_present, absent | also_absent
    limits = then.limits & board.geometry.not_through[point]
    return AttackerProof(then.plies + 1, present, absent, limits, point, then)


def by_every_reply(
    board: Board, replies: dict[int, AttackerProof], otherwise: AttackerProof
) -> DefenderProof:
    """`otherwise` holds after a pass, and `replies` answers each of `defences` against it."""
    geometry, area, level = board.geometry, board.geometry.area, board.geometry.level
    # Any window may gain a stone, so each limit falls by one. A window that is at its limit keeps
    # it, since all its empty points have replies; but only while it has the same stones.
    tighter = otherwise.limits >> level
    at_limit = tighter & board.defender
    limits = otherwise.limits | (tighter ^ at_limit)
    crowded = geometry.cover(at_limit)
    present, absent = otherwise.present | (crowded << area) & board.stones, otherwise.absent
    unanswered = (crowded | absent >> area) & board.empty

    plies, longest = otherwise.plies - 1, 0
    for point, reply in replies.items():
        unanswered &= ~(1 << point)
        present |= reply.present & ~(1 << (point + area))
        absent |= reply.absent
        before = reply.limits | ((reply.limits >> level) & geometry.through[point])
        if board.roles.defender_is_exact:
            before &= geometry.not_flanked[point]
        limits |= before
        if reply.plies > plies:
            plies, longest = reply.plies, 1 << point
    absent |= _free(board, longest)  # so that `plies` is the length of a line that can be played

    for point in members(unanswered):
        if defender_may_play(board, point):
            raise AssertionError(f"the defence at point {point} has not been refuted")
        also_present, also_absent = _unchanged_around(board, check_foul(board, point).examined)
        present, absent = present | also_present, absent | also_absent
    return DefenderProof(
        max(plies, otherwise.plies) + 1, present, absent, limits, replies, otherwise
    )


def defences(board: Board, threat: AttackerProof) -> list[int]:
    """The defender's legal moves after which a proof against a pass no longer holds."""
    geometry = board.geometry
    crowded = geometry.cover((threat.limits >> geometry.level) & board.defender)
    points = members((crowded | threat.absent >> geometry.area) & board.empty)
    if board.roles.defender_has_fouls:
        return [point for point in points if defender_may_play(board, point)]
    return list(points)


def _free(board: Board, points: int) -> int:
    return points | points << board.geometry.area


def _unchanged_around(board: Board, centres: tuple[int, ...]) -> tuple[int, int]:
    """What must be present, and absent, for all the surroundings of some points to be as now."""
    points = 0
    for centre in centres:
        for line in board.geometry.surroundings[centre]:
            points |= line
    return board.stones & _free(board, points), _free(board, points & board.empty)


def _staying_legal(board: Board, point: int) -> tuple[int, int]:
    """What must be present, and absent, for a legal move of Black's attack to be no foul."""
    examined = check_foul(board, point).examined
    if len(examined) > 1:  # A white stone can make a false three real.
        return _unchanged_around(board, examined)
    # More white stones only take shapes away, and a line needs two black stones to have a shape.
    present = absent = 0
    for line in board.geometry.surroundings[point]:
        absent |= line & ~board.stones
        if (line & board.stones).bit_count() >= 2:
            present |= board.stones & _free(board, line)
    return present, absent
