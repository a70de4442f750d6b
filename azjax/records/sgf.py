"""SGF trees as records, and records as SGF. What no field of a record holds is in its tree."""

import contextlib
import re
from collections.abc import Sequence

from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.records.record import (
    OFF_BOARD,
    Choices,
    Reason,
    Record,
    game_config,
    grid_of,
    named_rule,
    renju_pass,
    rule_for,
    stated_size,
)
from azjax.records.results import format_result, parse_margin, parse_result, reason_in
from azjax.records.sgf_go import game_of, go_game, go_rules, go_size, with_go_facts
from azjax.records.sgf_stones import (
    SETUP,
    first_player_along,
    format_point,
    moves_along,
    passes_between_stones,
    setup_along,
    with_implied_passes,
)
from azjax.records.sgf_syntax import format_tree
from azjax.records.tree import ROOT, GameTree, Node, unescape
from azjax.records.variations import whole_tree
from azjax.version import VERSION

# Private properties, written only for games that plain SGF cannot describe.
_VARIANTS = {"XL": "in_a_row", "XM": "max_moves", "XS": "max_stones"}
# What a record's own fields say, or the file says about itself.
FIELD_PROPERTIES = ("FF", "GM", "CA", "SZ", "RU", *_VARIANTS, "PB", "PW", "RE", "XR")
_DECLARED: tuple[Reason, ...] = ("resignation", "time", "forfeit", "foul")


def parse_sgf(tree: GameTree, choices: Choices) -> Record:
    """The record of a tree's main line, of Gomoku or of Go. The record keeps the tree."""
    line, facts = _main_line(tree), facts_of(tree)
    is_go = game_of(line, facts, choices) == "go"
    if is_go:
        tree = with_implied_passes(tree)
        line = _main_line(tree)
    size = stated_size(facts["SZ"]) if "SZ" in facts else choices.size
    game = go_game(size or go_size(choices)) if is_go else _gomoku_game(size or 15, facts, choices)
    grid = grid_of(game)
    if renju_pass(game) and passes_between_stones(line, grid.size):
        grid = grid._replace(has_passes=True)
    moves = moves_along(line, grid)
    if not size and OFF_BOARD in moves:
        raise UserError(
            f"it has no SZ, and a move is off a {grid.size}x{grid.size} board; give the size.",
            argument="size",
        )
    result, reason = parse_result(facts.get("RE", ""))
    record = Record(
        game,
        moves,
        result,
        (facts.get("PB", ""), facts.get("PW", "")),
        setup_along(line, grid.size),
        first_player_along(line, grid),
        # c-gomoku-cli gives the reason in the root's TE.
        reason=reason_in(facts.get("XR", "")) or reason or reason_in(tree[ROOT].text("TE")),
        tree=tree,
    )
    return with_go_facts(record, facts) if is_go else record


def format_sgf(record: Record) -> str:
    """The record's whole tree. Where its fields and its tree differ, the fields hold."""
    tree = _with_setup(whole_tree(record), record)
    facts = facts_of(record.tree or GameTree())
    stated = {
        "FF": "4",
        "GM": "1" if record.is_go else "4",
        "CA": "UTF-8",
        "AP": f"azjax:{VERSION}",
        "SZ": str(record.grid.size),
        **(go_rules(record, facts) if record.is_go else _gomoku_rules(record, facts)),
        "PB": record.players[0],
        "PW": record.players[1],
        "RE": (result := result_text(record, facts.get("RE", ""))),
        # To SGF a foul is a forfeit.
        "XR": "foul" if record.reason == "foul" and result.endswith("+F") else "",
    }
    root = Node()
    for name, text in stated.items():
        if text or facts.get(name) == "":
            root = root.with_values(name, text)
    tree = _without(tree, [name for name in stated if name != "AP"])
    properties = tuple((dict(root.properties) | dict(tree[ROOT].properties)).items())
    return format_tree(tree.changed({ROOT: tree[ROOT]._replace(properties=properties)}))


def facts_of(tree: GameTree) -> dict[str, str]:
    """The first value of each property along the main line."""
    first = {name: v[0] for node in reversed(_main_line(tree)) for name, v in node.properties}
    return {name: unescape(value) for name, value in first.items()}


def result_text(record: Record, stated: str) -> str:
    """RE in the file's own words, unless the record now says otherwise."""
    result, reason = parse_result(stated)
    new_reason = record.reason in _DECLARED and record.reason != reason
    if new_reason and record.tree and reason_in(record.tree[ROOT].text("TE")) == record.reason:
        new_reason = False
    new_margin = record.margin not in (None, parse_margin(stated))
    is_same = result == record.result and not new_reason and not new_margin
    return stated if is_same else format_result(record)


def _main_line(tree: GameTree) -> list[Node]:
    return [tree.nodes[node] for node in tree.line_from()]


def _gomoku_game(size: int, facts: dict[str, str], choices: Choices) -> GameConfig:
    variant = {
        key: int(facts[name])
        for name, key in _VARIANTS.items()
        if re.fullmatch(r"\d{1,9}", facts.get(name, ""))
    }
    return game_config(size=size, rule=rule_for(facts.get("RU", ""), choices), **variant)


def _gomoku_rules(record: Record, facts: dict[str, str]) -> dict[str, str]:
    variant = record.game.model_dump(exclude_defaults=True)
    return {
        "RU": _rule_text(record, facts.get("RU", "")),
        **{name: str(variant.get(key, "")) for name, key in _VARIANTS.items()},
    }


def _rule_text(record: Record, stated: str) -> str:
    """RU in the file's own words if they give the record's rule; else that rule's name."""
    rule = record.game.rule
    with contextlib.suppress(UserError):
        if stated.strip() and rule_for(stated, Choices()) == rule:
            return stated
    is_other_news = stated.strip() and not named_rule(stated) and not stated.strip().isdigit()
    return f"{rule.title()} ({stated})" if is_other_news else rule.title()


def _with_setup(tree: GameTree, record: Record) -> GameTree:
    size = record.grid.size
    if setup_along(_main_line(tree), size) != tuple(tuple(sorted(s)) for s in record.setup):
        tree = _without(tree, SETUP)
        root = tree[ROOT]
        for name, stones in zip(("AB", "AW"), record.setup, strict=True):
            root = root.with_values(name, *(format_point(stone, size) for stone in stones))
        tree = tree.changed({ROOT: root})
    is_new = record.has_setup and record.tree is None
    if is_new or first_player_along(_main_line(tree), record.grid) != record.first_player:
        tree = tree.changed({ROOT: tree[ROOT].with_values("PL", "BW"[record.first_player])})
    return tree


def _without(tree: GameTree, names: Sequence[str]) -> GameTree:
    """Without these properties on its main line."""
    return tree.changed({n: tree[n].without(names) for n in tree.line_from() if tree[n].has(names)})
