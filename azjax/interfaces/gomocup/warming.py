"""`pbrain-azjax --warm`: compiling the brain's programs before a tournament."""

from collections.abc import Iterator

from azjax.config.files import validate
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.interfaces.gomocup.shape import Shape
from azjax.models.fitting import fitted_to
from azjax.storage.catalogue import named_or_shipped, trusted_spec
from azjax.wording import counted

GOMOCUP_GAMES = [(15, "freestyle"), (20, "freestyle"), (15, "standard"), (15, "renju")]


def warm(
    name: str | None,
    trust: bool,
    *,
    size: int | None,
    rule: str | None,
    memory: int,
    cores: int | None,
) -> Iterator[str]:
    """Stores what is missing, and yields a line about each shape. `memory` is in bytes."""
    models: dict[Shape, str] = {}
    for game in _games(size, rule):
        model = named_or_shipped(name, game.rule)
        spec = trusted_spec(model, trust)
        for threads in [cores] if cores else [0, 1]:
            models[Shape.fitting(fitted_to(game, spec), memory, threads)] = model
    from azjax.interfaces.gomocup import warm_engine

    if warm_engine.names_own_code(trusted_spec(named_or_shipped(name), trust)):
        raise UserError(
            f"{name} names code of its own, which cannot be stored; play one game with it instead, "
            "to cache what can be."
        )
    warm_engine.start_jax()
    for shape, model in models.items():
        path = warm_engine.kit_path(model, shape)
        if not warm_engine.read_kit(path):
            warm_engine.write_kit(warm_engine.make_kit(model, shape), path)
        board = f"{shape.game.rule} {shape.game.size}x{shape.game.size}"
        yield f"Ready for {board} on {counted(shape.cores, 'core')}, {shape.nodes:,} nodes: {path}"


def _games(size: int | None, rule: str | None) -> list[GameConfig]:
    games = GOMOCUP_GAMES
    if size is not None or rule:
        games = [(15 if size is None else size, rule or "freestyle")]
    return [validate(GameConfig, {"size": size, "rule": rule}) for size, rule in games]
