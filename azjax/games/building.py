"""A game from its settings. A user's own is checked against the Game protocol first."""

import functools
import pkgutil

import jax
import jax.numpy as jnp

from azjax.config.games import GAMES
from azjax.config.plugins import import_plugin
from azjax.config.settings import GameConfig
from azjax.core.game import Game
from azjax.core.shapes import require_shape
from azjax.errors import UserError

MEMBERS = "num_actions max_steps init step observe legal_actions to_play is_terminal returns"


def build_game(config: GameConfig, given: Game | None = None) -> Game:
    """`given` is the user's object, if they passed one."""
    if entry := GAMES.get(config.name):
        settings = {key: getattr(config, key) for key in entry.settings}
        return pkgutil.resolve_name(entry.code)(**settings)
    game = _named_game(config) if given is None else given
    part = f"the game {type(game).__name__}"
    if isinstance(game, type):
        raise UserError(f"the game {game.__name__} is a class; pass an instance of it.")
    if missing := [name for name in MEMBERS.split() if not hasattr(game, name)]:
        raise UserError(f"{part} lacks {', '.join(missing)}; see docs/extending.md.")
    if game.__hash__ is None:
        raise UserError(f"{part} must be hashable; make it a frozen dataclass.")
    _check_shapes(game, part)
    return game


@functools.cache
def _named_game(config: GameConfig) -> Game:
    found = import_plugin("game", config.name)
    try:
        return found(**config.options) if callable(found) else found
    except TypeError as error:
        raise UserError(f"game.options do not fit {config.name} ({error}); correct them.") from None


@functools.cache
def _check_shapes(game: Game, part: str) -> None:
    state = jax.eval_shape(game.init)
    for method, shape, kind in (
        ("legal_actions", (game.num_actions,), "b"),
        ("to_play", (), "iu"),
        ("is_terminal", (), "b"),
        ("returns", (2,), "f"),
    ):
        require_shape(part, method, jax.eval_shape(getattr(game, method), state), shape, kind)
    planes = jax.eval_shape(game.observe, state)
    if len(getattr(planes, "shape", ())) != 3:
        raise UserError(f"{part} must give observe the shape [H, W, C], not {planes}; reshape it.")
    before, after = (
        jax.tree.map(lambda leaf: f"{leaf.dtype}{list(leaf.shape)}", tree)
        for tree in (state, jax.eval_shape(game.step, state, jnp.int32(0)))
    )
    if before != after:
        raise UserError(
            f"{part} must give step the types and shapes of init, {before}, not {after}."
        )
