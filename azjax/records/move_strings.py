"""Records of typed moves, such as `h8i9g7` or `1. h8 i9`, with rows counted from the bottom."""

import collections
import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.games.fives import first_five
from azjax.games.move_text import SETTINGS, Line, Passage, Token, passages, points_in, starts_again
from azjax.games.points import actions_of, format_move
from azjax.records.playok import as_plain_game, is_playok
from azjax.records.record import (
    COLOURS,
    Choices,
    Reason,
    Record,
    Result,
    game_config,
    named_rule,
    rule_for,
    stated_size,
)
from azjax.records.results import format_result, parse_result
from azjax.records.tree import GameTree
from azjax.records.variations import main_line, whole_tree

_PROPERTIES = {
    "event": "EV",
    "date": "DT",
    "round": "RO",
    "site": "PC",
    "blackelo": "BR",
    "whiteelo": "WR",
    "rule": "RU",
}
_FIELDS = ("black", "white", "size", "result")
_RENJU_OPENING = re.compile(r"[DI](?:[1-9]|1[0-3])")


def looks_like_a_file(text: str) -> bool:
    return bool(re.fullmatch(r"\S*\.[A-Za-z]{2,4}", text))


def looks_like_moves(text: str) -> bool:
    """Whether an argument that names no file was meant as moves, perhaps with a typo."""
    return not looks_like_a_file(text) and any(points_in(*game.lines) for game in passages(text))


def mostly_moves(text: str) -> bool:
    """Whether a file that nobody named is a record, and not notes with a move or two in them."""
    moves = headers = 0
    for passage in passages(text):
        moves += sum(bool(points_in(line)) for line in passage.lines)
        headers += len(passage.headers)
    lines = sum(bool(line.strip()) for line in text.splitlines())
    return moves > 0 and 4 * moves >= lines - headers


def split_games(text: str) -> Iterator[Passage]:
    """Each game's part of the text. A size or a rule holds for the games below it."""
    standing: dict[str, Token] = {}
    for passage in passages(text):
        if any(token.kind == "tag" for token in passage.headers.values()):
            # In PGN, each game has tags of its own.
            standing = {name: token for name, token in standing.items() if token.kind != "tag"}
        headers = standing | passage.headers
        standing = {name: headers[name] for name in SETTINGS if name in headers}
        first, *others = _games_among(passage.lines)
        yield Passage(passage.titles, headers, first)
        yield from (Passage([], standing, lines) for lines in others)


def parse_typed_game(game: Passage, choices: Choices) -> Record:
    """The record of one of the games that `split_games` gives."""
    game = as_plain_game(game) if is_playok(game) else game
    usual = (choices.usual or GameConfig()).model_dump(exclude_none=True, exclude={"options"})
    with _naming(game.headers.get("size")):
        size = stated_size(game.header("size")) if game.header("size") else choices.size
    with _naming(game.headers.get("rule")):
        rule = rule_for(game.header("rule"), choices)
    if not choices.rule and not game.header("rule"):
        _require_no_other_rule(game, rule)
    config = game_config(**usual | {"size": size or usual["size"], "rule": rule})
    _require_no_opening_name(game.lines)
    moves = tuple(actions_of(game, config.size, size_is_guessed=not size, passes=rule == "renju"))
    if not config.max_stones:
        require_no_repeats(moves, config.size, game.tokens("point", "typo"))

    wordings = [*(token.text for token in game.tokens("result")), game.header("result")]
    result, reason = _result(wordings, len(moves))
    players = game.header("black"), game.header("white")
    record = Record(config, moves, result, players, reason=reason)
    others = (
        f"{k}: {v.text}" for k, v in game.headers.items() if k not in (*_PROPERTIES, *_FIELDS)
    )
    facts = {name: game.header(key) for key, name in _PROPERTIES.items()}
    facts["RE"] = format_result(record) or next((w for w in wordings if w.strip("*")), "")
    facts |= {"GN": " ".join(game.titles[:1]), "GC": "\n".join([*game.titles[1:], *others])}
    return _with_comments(dataclasses.replace(record, tree=GameTree.of_facts(facts)), game)


def require_no_repeats(moves: Sequence[int], size: int, typed: Sequence[Token] = ()) -> None:
    """Among moves that a person wrote down, a repeated point is a typo and not a forfeit."""
    stones = [action for action in moves if action != size * size]
    if len(set(stones)) < len(stones):
        again = next(i for i, move in enumerate(moves) if move in stones and moves.index(move) < i)
        with _naming(typed[again] if typed else None):
            raise UserError(
                f"move {again + 1}, {format_move(moves[again], size)}, repeats move "
                f"{moves.index(moves[again]) + 1}; mend whichever is the typo."
            )


def format_move_strings(records: Sequence[Record]) -> str:
    """A game a line, under the size and the rule wherever they change from the usual."""

    def text(ending: str) -> str:
        lines = []
        for above, record in zip([Record(GameConfig(), ()), *records], records, strict=False):
            game = record.game
            lines += [f"Size: {game.size}"] if game.size != above.game.size else []
            lines += [f"Rule: {game.rule}"] if game.rule != above.game.rule else []
            lines.append("".join(format_move(move, game.size) for move in record.moves) + ending)
        return "".join(f"{line}\n" for line in lines)

    # Other programs read bare move strings, so an end is marked only if lines would run together.
    found = sum(1 for _ in split_games(text("")))
    return text("" if found == sum(bool(record.moves) for record in records) else " *")


@contextlib.contextmanager
def _naming(token: Token | None) -> Iterator[None]:
    """Puts the token's line into a mistake."""
    try:
        yield
    except UserError as error:
        raise (token.mistake(error.sentence, error.argument) if token else error) from None


def _games_among(lines: list[Line]) -> list[list[Line]]:
    """Lines that can be one game are one game, unless they plainly start again."""
    if all(_is_listed(line, number) for number, line in enumerate(lines, start=1)):
        return [[line[1:]] for line in lines]
    if lines[0][0].kind == "number":
        # White's first move may bear the number 1 too, as in `1... j9`.
        return _divided(lines, lambda game, line: line[0].is_number_one and _has_a_reply(game))
    paragraphs = _divided(lines, lambda game, line: line[0].is_apart_from(game[-1][0]))
    if len(paragraphs) > 1 and _are_games(paragraphs):
        return [game for paragraph in paragraphs for game in _games_among(paragraph)]
    points = list(map(points_in, lines))
    if max(map(len, points)) < 2 or not starts_again(points):
        return [lines]
    # A game a line, unless lines often fit together, as those of a wrapped game do.
    runs = _divided(lines, lambda game, line: starts_again([points_in(*game), points_in(line)]))
    fitting = sum(len(run) > 1 and len(set(p := points_in(*run))) == len(p) for run in runs)
    each = [[line] for line in lines]
    is_list = len(runs) > max(1, 2 * fitting) and _are_games(each)
    return each if is_list else _divided(lines, _follows_the_end)


def _divided(lines: list[Line], starts: Callable[[list[Line], Line], bool]) -> list[list[Line]]:
    """Cut before each line of moves that `starts` a game, given the lines since the last cut."""
    games = [lines[:1]]
    for line in lines[1:]:
        if points_in(line) and starts(games[-1], line):
            games.append([])
        games[-1].append(line)
    return games


def _follows_the_end(game: list[Line], line: Line) -> bool:
    """Repeated points do not show where a wrapped game ends, so they are left to be named."""
    points = points_in(*game)
    return points[:1] == points_in(line)[:1] or first_five(points) == len(points)


def _are_games(parts: list[list[Line]]) -> bool:
    return all(map(_has_a_reply, parts)) and starts_again(points_in(*part) for part in parts)


def _has_a_reply(lines: list[Line]) -> bool:
    return len(points_in(*lines)) > 1


def _is_listed(line: Line, number: int) -> bool:
    """Whether its number counts games, a line each, and not moves."""
    numbers = [int(token.text) for token in line if token.kind == "number"]
    return line[0].kind == "number" and numbers == [number] and len(points_in(line)) > 2


def _require_no_other_rule(game: Passage, rule: str) -> None:
    """A title such as `Renju cup`, or a misspelt header, may or may not state the rule."""
    headers = (f"{name}: {game.header(name)}" for name in game.headers if name not in _FIELDS)
    for words in [*game.titles, *headers]:
        if named_rule(words) not in (None, rule):
            raise UserError(
                f"{words[:40]!r} may mean that the rule is {named_rule(words)}; add a line such "
                f"as `Rule: {named_rule(words)}`, or choose the rule.",
                argument="rule",
            )


def _require_no_opening_name(lines: list[Line]) -> None:
    first = lines[0][0]
    if len(lines[0]) == 1 and _has_a_reply(lines[1:2]) and _RENJU_OPENING.fullmatch(first.text):
        raise first.mistake(
            f"{first.text} could be a move or the name of an opening; put it beside the other "
            "moves, or put # before it."
        )


def _result(wordings: list[str], moves: int) -> tuple[Result | None, Reason | None]:
    """From the closing words, and lastly the header."""
    *closing, header = wordings
    # A bare `resigns` stands in the place of the loser's move.
    closing = [re.sub("(?i)^(?=resign)", f"{COLOURS[moves % 2]} ", text) for text in closing]
    stated = [parse_result(text) for text in (*closing, header)]
    results = {result for result, _ in stated if result}
    if len(results) > 1:
        both = " and ".join(repr(text) for text in wordings if text)
        raise UserError(f"its results, {both}, disagree; remove one.")
    return next(iter(results), None), next((reason for _, reason in stated if reason), None)


def _with_comments(record: Record, game: Passage) -> Record:
    comments, played = collections.defaultdict(list), 0
    for token in game.tokens("point", "typo", "comment"):
        if token.kind != "comment":
            played += 1
        else:
            comments[played].append(token.text)
    if not comments:
        return record
    tree, nodes = whole_tree(record), main_line(record)
    changes = {nodes[n]: tree[nodes[n]].with_values("C", "\n".join(c)) for n, c in comments.items()}
    return dataclasses.replace(record, tree=tree.changed(changes))
