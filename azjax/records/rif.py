"""RenjuNet's `.rif`: one XML document, with tables whose rows refer to one another by id."""

import collections
import io
from collections.abc import Iterator
from xml.etree import ElementTree

from azjax.errors import UserError
from azjax.games.points import format_move, parse_moves
from azjax.records.move_strings import require_no_repeats
from azjax.records.record import Choices, Record, Result, game_config, named_rule
from azjax.records.tree import GameTree

SIZE = 15
_ACTIONS = {format_move(action, SIZE): action for action in range(SIZE**2)}
_RESULTS: dict[float, Result] = {1: "black", 0.5: "draw", 0: "white"}
_TABLES = ("rule", "opening", "player", "tournament", "city")

Row = dict[str, str]
Tables = dict[str, dict[str, Row]]


def rif_games(data: bytes | str) -> Iterator[tuple[Row, Tables]]:
    """Each game's row, with the tables. A damaged file gives the games before the damage."""
    if isinstance(data, str):
        file: io.StringIO | io.BytesIO = io.StringIO(data.lstrip("\ufeff").lstrip())
        declares_entities = "<!ENTITY" in data
    else:
        file, declares_entities = io.BytesIO(data.lstrip()), b"<!ENTITY" in data
    if declares_entities:
        raise UserError("it declares XML entities, which no RenjuNet database has; remove them.")
    tables: Tables = collections.defaultdict(dict)
    games, fault = [], None
    try:
        for _, element in ElementTree.iterparse(file):
            tag = element.tag = element.tag.rpartition("}")[2].lower()
            if tag == "game":
                games.append(element.attrib | {child.tag: child.text or "" for child in element})
                element.clear()
            elif tag in _TABLES and "id" in element.attrib:
                tables[tag][element.attrib["id"].strip()] = element.attrib
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        fault = UserError(f"its XML is damaged ({error}); mend it there, or download it again.")
    yield from ((game, tables) for game in games)
    if fault:
        raise fault


def parse_rif_game(game_and_tables: tuple[Row, Tables], choices: Choices) -> Record:
    """The record of one of the rows that `rif_games` gives."""
    game, tables = game_and_tables

    def row(table: str, key: str | None) -> Row:
        return tables[table].get((key or "").strip(), {})

    tournament = row("tournament", game.get("tournament"))
    rule_name = row("rule", game.get("rule") or tournament.get("rule")).get("name", "")
    black, white = (_name(row("player", game.get(colour))) for colour in ("black", "white"))
    notes = {
        "RenjuNet game": game.get("id"),
        "Swaps": game.get("swap"),
        "Other fifth moves": game.get("alt"),
    }
    facts = {
        "RU": rule_name,
        "EV": tournament.get("name", ""),
        "DT": tournament.get("start", ""),
        "PC": row("city", tournament.get("city")).get("name", ""),
        "RO": game.get("round", ""),
        "ON": row("opening", game.get("opening")).get("name", ""),
        "GC": "\n".join(f"{label}: {text}" for label, text in notes.items() if text),
        "C": game.get("info", "").strip(),
    }
    config = game_config(size=SIZE, rule=choices.rule or _rule(rule_name))
    try:
        moves = _moves(game.get("move", ""), config.rule == "renju")
        result = _result(game.get("bresult", "").strip())
    except UserError as error:
        raise error.at(f"id {game.get('id', '?')}") from None
    return Record(config, moves, result, (black, white), tree=GameTree.of_facts(facts))


def _name(player: Row) -> str:
    return f"{player.get('name', '').strip()} {player.get('surname', '').strip()}".strip()


def _moves(text: str, passes: bool) -> tuple[int, ...]:
    try:
        # A database has ten million moves, and looking them up is much faster than parsing them.
        moves = [_ACTIONS[word] for word in text.split()]
    except KeyError:
        moves = parse_moves(text, SIZE, passes=passes)
    require_no_repeats(moves, SIZE)
    return tuple(moves)


def _result(score: str) -> Result | None:
    try:
        return _RESULTS[float(score.replace(",", "."))] if score else None
    except (KeyError, ValueError):
        raise UserError(f"bresult is {score[:20]!r}; write 1, 0.5 or 0, for Black.") from None


def _rule(name: str) -> str:
    """The database's Gomoku is that of tournaments, where only exactly five wins."""
    rule = named_rule(name)
    if "gomoku" in name.lower() and rule != "freestyle":
        return "standard"
    return rule or "renju"
