"""What each game calls its two sides. Nothing here imports JAX."""

WHITE_MOVES_FIRST = {"amazons", "chess", "gardner_chess"}
BLACK_MOVES_FIRST = {"gomoku", "go_9x9", "go_19x19", "othello", "shogi"}


def side_names(game: str) -> tuple[str, str]:
    """The name of the side that moves first, and the other's."""
    if game in WHITE_MOVES_FIRST:
        return "White", "Black"
    if game in BLACK_MOVES_FIRST:
        return "Black", "White"
    return "the first player", "the second player"
