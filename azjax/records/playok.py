"""PlayOK's downloads: PGN whose turns alternate between two seats, whatever colours they take.

A turn is a stone, a choice of colour, or `--`. In renju, Black offers two fifth moves and White
repeats the one that stays. The tags and the score name the first seat Black.
"""

import re

from azjax.games.move_text import Passage, Token
from azjax.games.points import misplaced

_GOMOKU = ("60", "61")  # In both, only exactly five wins.
_OPENING_STONES = 5  # Either seat may place these.
_OTHER_SEAT = {"black": "white", "blackelo": "whiteelo", "blackrank": "whiterank", "1-0": "0-1"}
_OTHER_SEAT |= {second: first for first, second in _OTHER_SEAT.items()}


def is_playok(game: Passage) -> bool:
    site, kind = game.header("site").lower(), game.header("gametype")
    return bool(re.search("playok|kurnik", site) or re.fullmatch(r"\d+,\d+", kind))


def as_plain_game(game: Passage) -> Passage:
    """With its stones alone, its rule and size as headers, and its players under their colours."""
    turns = _turns(game)
    stones = [(index, turn) for index, turn in enumerate(turns) if turn.kind == "point"]
    is_renju = [turn.kind for turn in turns[1:2]] == ["skip"]
    if is_renju:
        offers, stones[4:6] = [turn.point for _, turn in stones[4:6]], []
        if len(stones) > 4 and (fifth := stones[4][1]).point not in offers:
            raise fifth.mistake(
                f"{fifth.text} is neither of the two fifth moves that were offered."
            )
        if len(stones) > 5:  # After the opening, `--` is a pass.
            stones[5:] = [
                (index, turn._replace(kind="typo", text="pass") if turn.kind == "skip" else turn)
                for index, turn in list(enumerate(turns))[stones[5][0] : stones[-1][0] + 1]
                if turn.kind != "colour"
            ]

    # The last choice of colour tells who is Black, until the stones after the opening do.
    choices = [i + (t.text.lower() == "white") for i, t in enumerate(turns) if t.kind == "colour"]
    blacks = [(turn + index) % 2 for index, (turn, _) in enumerate(stones)][_OPENING_STONES:]
    for black, (_, stone) in zip(blacks, stones[_OPENING_STONES:], strict=True):
        if black != blacks[0]:
            raise stone.mistake(f"{stone.text} follows a pass, which only renju allows.")
    headers, ending = game.headers, game.tokens("result", "comment")
    if [0, *choices, *blacks][-1] % 2:
        headers = {_OTHER_SEAT.get(name, name): _swapped(token) for name, token in headers.items()}
        ending = list(map(_swapped, ending))

    tag = game.headers.get("gametype") or game.headers["site"]._replace(text="60,15")
    kind, _, size = tag.text.partition(",")
    rule = "renju" if is_renju else "standard" if kind in _GOMOKU else f"GameType {kind}"
    settings = {"rule": tag._replace(text=rule), "size": tag._replace(text=size)}
    return Passage(game.titles, headers | settings, [[*(t for _, t in stones), *ending]])


def _turns(game: Passage) -> list[Token]:
    turns: list[Token] = []
    for token in game.tokens("point", "colour", "skip", "number", "typo", "words"):
        if token.kind in ("point", "colour", "skip"):
            turns.append(token)
        elif token.kind != "number":
            raise misplaced(token, sum(turn.kind == "point" for turn in turns), 15)
        elif len(turns) != 2 * (int(token.text) - 1):
            raise token.mistake(f"the number {token.text} is out of step; is a turn missing?")
    return turns


def _swapped(token: Token) -> Token:
    is_score = "result" in (token.kind, token.name)
    return token._replace(text=_OTHER_SEAT.get(token.text, token.text)) if is_score else token
