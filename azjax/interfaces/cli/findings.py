"""Printing what a search has found, with the rules under which it holds."""

from typing import TYPE_CHECKING, Any

from azjax.config.settings import GameConfig
from azjax.interfaces.cli.terminal import console, print_json, tell
from azjax.models.fitting import caution_for
from azjax.records.record import game_in_words
from azjax.storage.catalogue import trusted_spec

if TYPE_CHECKING:
    from azjax.analysis.position import Position


def rules_in_words(game: GameConfig) -> list[str]:
    """A line for Gomoku, whose rules come from a model, a file or an option; otherwise none.

    >>> rules_in_words(GameConfig(size=6, in_a_row=4, max_moves=20))
    ['Rules: 6x6 freestyle, 4 in a row, max_moves 20.']
    """
    if game.name != "gomoku":
        return []
    limits = {"max_stones": game.max_stones, "max_moves": game.max_moves}
    limited = "".join(f", {name} {limit}" for name, limit in limits.items() if limit)
    return [f"Rules: {game_in_words(game)}, {game.in_a_row} in a row{limited}."]


def note_other_rules(game: GameConfig, model: str, name: str | None, trust: bool) -> None:
    if caution := caution_for(game, trusted_spec(model, trust)):
        tell(f"Note: {name or 'the model'} {caution}.")


def print_finding(position: "Position", finding: Any, as_json: bool) -> None:
    """A solution, an analysis or a review."""
    game = position.record.game
    if as_json:
        rules = game.model_dump(exclude={"name", "options"}) if game.name == "gomoku" else None
        print_json(finding.to_dict() | {"rules": rules})
    else:
        console().print(position, *rules_in_words(game), finding.summary(), sep="\n")
