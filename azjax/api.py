"""Training, loading and matches, each as one call."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from azjax.config.settings import Config, GameConfig, SearchConfig
from azjax.drawing.text import printable
from azjax.evaluation.engine import EnginePlayer
from azjax.evaluation.names import (
    EngineOptions,
    PlayerName,
    UctOptions,
    check_match,
    choose_game,
    parse_player,
)
from azjax.evaluation.openings import file_openings, repeated, varied_openings
from azjax.evaluation.players import Player, RandomPlayer, SearchPlayer
from azjax.evaluation.tournament import Tournament, round_robin
from azjax.games.gomoku import Gomoku
from azjax.records.judging import judge
from azjax.records.reading import find_records
from azjax.records.record import Choices, Problem, Record
from azjax.search.evaluators import RolloutEvaluator
from azjax.search.gumbel import Gumbel
from azjax.search.uct import Uct
from azjax.storage.catalogue import DEFAULT_MODEL
from azjax.storage.model import Model, load_model
from azjax.training.driver import Stop, Watcher
from azjax.training.request import make_request
from azjax.training.trainer import Callback, Trainer


def load(
    name: str | Path = DEFAULT_MODEL, *, size: int | None = None, rule: str | None = None
) -> Model:
    """A shipped model, a model folder, a run's latest model, or `RUN@ITERATION`.

    `size` and `rule` put it on another board than the one it was trained on.
    """
    model = load_model(name)
    return _adapted(str(name), model, choose_game([model.spec], size=size, rule=rule))


def train(
    config: Config | str | Path | None = None,
    run: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    init: str | Path | None = None,
    fork: str | Path | None = None,
    callback: Callback | None = None,
) -> Model:
    """Trains, or resumes, and returns the latest model. Ctrl-C saves the run and returns too.

    Args:
        config: a preset's name, a TOML file or a `Config`. By default the run's own, or `laptop`.
        run: the run's folder, by default `runs/PRESET`.
        overrides: settings to change, by dotted key.
        minutes: stop after this long in this call.
        iterations: stop when the whole run has done this many.
        init: start from this model's weights.
        fork: start from this checkpoint, `RUN@ITERATION`.
        callback: gets each iteration's metrics and model, and may return True to stop the run.
    """
    request = make_request(config, run, overrides, minutes, iterations, init, fork)
    Trainer(request, Watcher(), callback).train(Stop(request.iterations, request.minutes))
    return load_model(request.run.path)


def match(
    *players: str | Player,
    games: int | None = None,
    openings: str | Path | None = None,
    seed: int = 0,
    game: GameConfig | None = None,
    tick: Callable[[float], None] = lambda share: None,
) -> Tournament:
    """A match of two players, or a round robin of more.

    Args:
        players: names such as `gomoku15,sims=200`, or `Player` objects.
        games: for each pair of players; by default 100, or two for each opening of a file.
        openings: a file, or `"none"` for the empty board; by default, varied ones.
        seed: decides the openings and the players' random choices.
        game: by default the first model's, or else freestyle Gomoku.
        tick: is called as the games go on, with the share finished.
    """
    check_match(len(players), games)
    named = [parse_player(player) if isinstance(player, str) else player for player in players]
    config = game or choose_game([name.spec for name in named if isinstance(name, PlayerName)])
    rules = Gomoku.from_config(config)
    if openings is None:
        starts = varied_openings(rules, (games or 100) // 2, seed)
    elif openings == "none":
        starts = repeated([()], (games or 100) // 2)
    else:
        starts = file_openings(rules, Path(openings).expanduser())
        starts = repeated(starts, games // 2) if games else starts
    entrants = [
        (name.text, _build_player(name, config))
        if isinstance(name, PlayerName)
        else (type(name).__name__, name)
        for name in named
    ]
    return round_robin(config, entrants, starts, seed, tick)


def read_records(
    *sources: str | Path, size: int | None = None, rule: str | None = None
) -> list[Record]:
    """The games in files, folders, zips and move strings, each replayed to find its result.

    `size` is for records that state none, and `rule` overrules theirs. A game that cannot be read
    gives a warning.
    """
    found = [item for source in sources for item in find_records(source, Choices(size, rule))]
    for problem in (item for item in found if isinstance(item, Problem)):
        warnings.warn(printable(str(problem)), stacklevel=2)
    return [verdict.record for verdict in judge([r for r in found if isinstance(r, Record)])]


def _build_player(name: PlayerName, config: GameConfig) -> Player:
    options, game = name.options, Gomoku.from_config(config)
    if isinstance(options, UctOptions):
        return SearchPlayer(Uct(game, RolloutEvaluator(game), options.sims))
    if isinstance(options, EngineOptions):
        seconds = options.seconds or (60.0 if options.nodes else 1.0)
        return EnginePlayer(game, name.command, options.nodes, seconds, options.processes)
    if options is None:
        return RandomPlayer()
    assert name.folder
    model = _adapted(name.text, load_model(name.folder), config)
    settings = options.model_dump(exclude={"search", "sims"}, exclude_none=True)
    puct = model.search(
        **settings, **({} if options.sims is None else {"simulations": options.sims})
    )
    if options.search == "puct":
        return SearchPlayer(puct, model.weights)
    usual = SearchConfig()
    gumbel = Gumbel(
        game,
        puct.evaluator,
        puct.simulations,
        puct.width,
        puct.proofs,
        root_moves=usual.root_moves,
        value_scale=usual.value_scale,
        rescale_values=usual.rescale_values,
        noise=0.0,
    )
    return SearchPlayer(gumbel, model.weights)


def _adapted(name: str, model: Model, game: GameConfig) -> Model:
    if caution := model.spec.untrained_for(game):
        warnings.warn(f"{name} {caution}.", stacklevel=3)
    return model.for_game(game)
