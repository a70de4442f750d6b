"""The built-in games, by name. A new one is a module in `azjax.games`, and a line here."""

from typing import NamedTuple

BLACK_FIRST, WHITE_FIRST = ("black", "white"), ("white", "black")
GO_GAMES = {"go_9x9": 9, "go_19x19": 19}  # with the sides of their boards
GO_KOMI = 7.5


class GameEntry(NamedTuple):
    """What must be known about a game before JAX has loaded. The rest is found by protocol."""

    code: str  # its class, as module:name
    settings: tuple[str, ...] = ()  # the `[game]` settings that the class takes
    sizes: tuple[int, ...] = ()  # the usual one first; none, if any will do
    colours: tuple[str, str] | None = None  # of the player who moves first, and of the other
    is_portable: bool = False  # a model may play it with other settings than it learnt
    has_records: bool = False  # `azjax.records` reads and writes its games
    has_territory: bool = False  # its points have owners, and its results a margin


def _pgx(colours: tuple[str, str] | None = None) -> GameEntry:
    return GameEntry("azjax.games.pgx:PgxGame", ("name",), colours=colours)


_GO = GameEntry(
    "azjax.games.go.game:Go", ("name",), colours=BLACK_FIRST, has_records=True, has_territory=True
)

GAMES = {
    "gomoku": GameEntry(
        "azjax.games.gomoku.game:Gomoku",
        ("size", "rule", "in_a_row", "max_moves", "max_stones"),
        colours=BLACK_FIRST,
        is_portable=True,
        has_records=True,
    ),
    "amazons": GameEntry("azjax.games.amazons:Amazons", ("size",), (10, 8, 6), WHITE_FIRST),
    "animal_shogi": _pgx(),
    "chess": _pgx(WHITE_FIRST),
    "connect_four": _pgx(),
    "gardner_chess": _pgx(WHITE_FIRST),
    "go_9x9": _GO,
    "go_19x19": _GO,
    "hex": _pgx(),
    "othello": _pgx(BLACK_FIRST),
    "shogi": _pgx(BLACK_FIRST),
    "tic_tac_toe": _pgx(),
}


def game_entry(name: str) -> GameEntry:
    """Of a built-in game, or of a user's own `module:name`."""
    return GAMES.get(name) or GameEntry(name)


def colours_of(name: str) -> tuple[str, str]:
    """By player. In a game that names no colours, Black moves first."""
    return game_entry(name).colours or BLACK_FIRST


def side_names(name: str) -> tuple[str, str]:
    """What a report calls the side that moves first, and the other."""
    colours = game_entry(name).colours
    if colours is None:
        return "the first player", "the second player"
    return colours[0].title(), colours[1].title()
