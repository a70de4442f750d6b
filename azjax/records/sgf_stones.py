"""The stones that SGF's nodes play and set up, as actions."""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from azjax.errors import UserError
from azjax.records.record import OFF_BOARD, Grid, action_at
from azjax.records.tree import GameTree, Node, Property

SETUP = ("AB", "AW", "AE")


@functools.cache
def move_property(player: int, action: int, size: int) -> Property:
    return "BW"[player], (format_point(action, size),)


def format_point(action: int, size: int) -> str:
    """SGF's two letters for an action."""
    if action == OFF_BOARD:
        return "zz"
    if action == size * size:  # a pass
        return ""
    return ascii_lowercase[action % size] + ascii_lowercase[action // size]


@functools.lru_cache(maxsize=4096)
def parse_point(letters: str, size: int) -> int | None:
    """None if the letters are no point of any board."""
    if not re.fullmatch("[a-z]{2}", letters):
        return None
    return action_at(ascii_lowercase.index(letters[1]), ascii_lowercase.index(letters[0]), size)


def is_pass(letters: str, size: int) -> bool:
    return letters in ("", "pass") or (letters == "tt" and size <= 19)


def move_played(node: Node, grid: Grid) -> tuple[int, int | None] | None:
    """The player, 0 for Black, and the action. A pass counts only in a game that has passes."""
    if node.move is None:
        return None
    colour, letters = node.move
    if is_pass(letters, grid.size):
        return ("BW".index(colour), grid.size**2) if grid.has_passes else None
    return "BW".index(colour), parse_point(letters, grid.size)


def with_implied_passes(tree: GameTree) -> GameTree:
    """Where a colour moves twice running on the main line, the other has passed in between."""
    moves = [(node, move[0]) for node in tree.line_from() if (move := tree[node].move)]
    for (_, before), (node, colour) in itertools.pairwise(moves):
        if colour == before:
            tree = tree.inserted_before(node, (("W" if colour == "B" else "B", ("",)),))
    return tree


def passes_between_stones(line: Iterable[Node], size: int) -> bool:
    """Whether a colour places two stones running, with the other's pass between them."""
    moves = (node.move for node in line if node.move)
    turns = "".join("-" if is_pass(letters, size) else colour for colour, letters in moves)
    return bool(re.search(r"([BW])-++\1", turns))


def sets_up(node: Node) -> bool:
    """Whether the node adds or removes stones other than by a move."""
    return any(name in SETUP and any(values) for name, values in node.properties)


def moves_along(line: Iterable[Node], grid: Grid) -> tuple[int, ...]:
    """Refuses a line that is not one of alternating moves from a single position."""
    moves: list[int] = []
    last_player = None
    for node in line:
        if moves and sets_up(node):
            raise UserError(f"stones are set up after move {len(moves)}, which is unsupported.")
        if move := move_played(node, grid):
            (player, action), number = move, len(moves) + 1
            if action is None or len(node.values("BW"[player])) > 1:
                letters = "][".join(node.values("BW"[player]))
                raise UserError(f"move {number}, {letters[:20]!r}, is not a point such as hh.")
            if player == last_player:
                raise UserError(
                    f"move {number} is out of turn; Gomoku allows a pass only in the main line of "
                    "a game of renju, as B[] or W[]."
                )
            moves.append(action)
            last_player = player
    return tuple(moves)


def setup_along(line: Iterable[Node], size: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Black's set-up stones, and White's."""
    stones = {
        point: name
        for node in line
        for name, values in node.properties
        if name in SETUP and any(values)
        for value in values
        for point in _setup_points(value, size)
    }
    black, white = (tuple(sorted(p for p in stones if stones[p] == n)) for n in ("AB", "AW"))
    return black, white


def first_player_along(line: Sequence[Node], grid: Grid) -> int:
    """Whoever plays first; else whom PL names; else whoever has fewer stones."""
    for node in line:
        if move := move_played(node, grid):
            return move[0]
    for node in line:
        if node.has(["PL"]):
            return int(node.text("PL").strip().upper() in ("W", "2"))
    black, white = setup_along(line, grid.size)
    return int(len(black) > len(white))


def _setup_points(value: str, size: int) -> list[int]:
    """One point, or the rectangle `aa:cc`."""
    first, _, last = value.strip().lower().partition(":")
    ends = [parse_point(corner, size) for corner in (first, last or first)]
    corners = [divmod(end, size) for end in ends if end is not None and end != OFF_BOARD]
    if len(corners) < 2:
        raise UserError(f"the set-up stone {value[:20]!r} is not a point of the board.")
    (top, bottom), (left, right) = map(sorted, zip(*corners, strict=True))
    return [r * size + c for r in range(top, bottom + 1) for c in range(left, right + 1)]
