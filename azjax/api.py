"""Training, loading and matches, each as one call."""

import signal
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from azjax.arena.folder import MatchFolder
from azjax.arena.openings import file_openings, repeated, varied_openings
from azjax.arena.sprt import USUAL_MOST_GAMES, Sprt
from azjax.arena.tournament import StoppedTournament, Tournament, round_robin
from azjax.config.files import validate
from azjax.config.plugins import Plugins, game_settings
from azjax.config.settings import Config, GameConfig
from azjax.core.accelerators import take_memory_as_needed
from azjax.core.cores import use_cores
from azjax.core.game import Game
from azjax.drawing.text import printable
from azjax.engines.players import Player
from azjax.games.building import build_game
from azjax.learn.losses import Criterion
from azjax.models.entrants import adapted, entrant, fingerprint
from azjax.models.fitting import choose_game
from azjax.models.model import Model, load_model
from azjax.models.names import PlayerName, check_match, parse_player
from azjax.paths import expanded
from azjax.records.adjudication import adjudicate, unread_result
from azjax.records.reading import find_records
from azjax.records.record import Choices, Problem, Record
from azjax.records.swap2 import asks_for_swap2, require_swap2
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.storage.catalogue import named_or_shipped
from azjax.storage.run import Metrics

if TYPE_CHECKING:
    import pgx


def load(
    name: str | Path | None = None,
    *,
    size: int | None = None,
    rule: str | None = None,
    trust: bool = False,
    game: Game | None = None,
    network: Any = None,
) -> Model:
    """A shipped model, a model's folder or file, a run's latest model, or `RUN@ITERATION`.

    Args:
        name: by default, the shipped model for the `rule`.
        size, rule: put the model on another board, or under another rule, than it was trained for.
        trust: import the code that the model names, if its game or network is someone's own.
        game, network: those parts as objects, which then need no trust.
    """
    take_memory_as_needed()
    use_cores(warn=False)
    if name is None:
        name = named_or_shipped(None, choose_game([], rule=rule).rule)
    model = load_model(name, trust, Plugins(game, network))
    return adapted(str(name), model, choose_game([model.spec], size=size, rule=rule))


def as_pgx(game: Game, inputs: Sequence[str] = ("plain",)) -> "pgx.Env":
    """Any game as one of pgx's environments.

    Args:
        game: such as `azjax.Gomoku(15, "renju")`, or your own.
        inputs: the groups of planes that make the observation, as in `network.inputs`.
    """
    from azjax.models.pgx_env import GameEnv

    return GameEnv(game, inputs)


def train(
    config: Config | str | Path | None = None,
    run: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    init: str | Path | None = None,
    fork: str | Path | None = None,
    data: str | Path | None = None,
    game: Game | None = None,
    network: Any = None,
    loss: Criterion | None = None,
    optimiser: Any = None,
    targets: Sequence[Any] | None = None,
    callback: Callable[[Metrics, Model], bool | None] | None = None,
    trust: bool = False,
    cores: int | None = None,
    search: Any = None,
    out: str | Path | None = None,
    starts: Any = None,
    sampler: Any = None,
) -> Model:
    """Trains, or resumes, and returns the latest model.

    Ctrl-C and SIGTERM save the run, and then have their usual effect.

    Args:
        config: a preset's name, a TOML file or a `Config`. By default the run's own; or `laptop`,
            or `tiny` for a game of your own.
        run: the run's folder, by default `runs/PRESET`.
        overrides: settings to change, by dotted key.
        minutes: stop after this long in this call.
        iterations: stop when the whole run has done this many.
        init: start from this model's weights.
        fork: start from this checkpoint, `RUN@ITERATION`; or go on from a piece's zip.
        data: learn from this data set, or these game records, instead of by self-play.
        game, network, loss, optimiser, targets, search, starts, sampler: your own, as
            docs/extending.md describes.
        callback: gets each iteration's metrics and model, and may return True to stop the run.
        trust: import the code that a run's own settings name, when `config` is left out.
        cores: use at most this many CPU cores. By default each gets games of its own, unless JAX
            has been used before with fewer devices; see docs/scaling.md.
        out: on stopping, leave a piece: the model in this zip, and the metrics beside it.
    """
    from azjax.runs.trainer import Trainer  # It imports orbax, which `load` does not need.

    if isinstance(search, str):
        overrides, search = {"search.algorithm": search, **(overrides or {})}, None
    plugins = Plugins(game, network, loss, optimiser, targets, search, starts, sampler)
    request = make_request(
        config, run, overrides, minutes, iterations, init, fork, data, trust, plugins, cores, out
    )
    use_cores(cores)
    stop = Stop(request.iterations, request.minutes)
    Trainer(request, stop, Watcher(), callback).train()
    if stop.signal_number:  # Or the caller would take the run for finished, and start the next.
        signal.raise_signal(stop.signal_number)
    return load_model(request.run.path, True, plugins)


def match(
    *players: str | Model | Player,
    games: int | None = None,
    openings: str | Path | None = None,
    opening: str | None = None,
    sprt: str | Sequence[float] | None = None,
    out: str | Path | None = None,
    seed: int = 0,
    game: GameConfig | Game | None = None,
    trust: bool = False,
    tick: Callable[[float], None] = lambda share: None,
    on_stop: Callable[[StoppedTournament], None] = lambda stopped: None,
) -> Tournament:
    """A match of two players, or a round robin of more.

    Args:
        players: names such as `gomoku15,sims=200`, models, or `Player` and `Engine` objects.
        games: for each pair of players; by default 100, or two for each opening of a file.
        openings: a file, or `"none"` for the empty board; by default, varied ones.
        opening: `"swap2"` has the players make the openings, and choose their colours.
        sprt: two leads in Elo, such as `(0, 20)`. The match ends once it can tell which the first
            player has. `games` is then the most, by default 20,000.
        out: a folder that keeps the games as they end. The same call resumes, or plays more.
        seed: decides the openings and the players' random choices.
        game: a game or its settings; by default the first model's, or else freestyle Gomoku.
        trust: import the code that the named models name.
        tick: is called as the games go on, with the share finished.
        on_stop: gets the `matches` and `records` so far, if Ctrl-C or an error ends the games.
    """
    check_match(len(players), games)
    swap2 = asks_for_swap2(opening, openings)
    test = None if sprt is None else Sprt(sprt, len(players))
    pairs = (games or (USUAL_MOST_GAMES if test else 100)) // 2
    take_memory_as_needed()
    use_cores(warn=False)
    named = [parse_player(p, trust) if isinstance(p, str) else p for p in players]
    folder = MatchFolder(out, [fingerprint(p) for p in named]) if out else None
    own_games = [p.parts.game for p in named if isinstance(p, Model)]
    if game is not None and not isinstance(game, GameConfig):
        own_games, game = [game], validate(GameConfig, game_settings(game))
    config = game or choose_game([p.spec for p in named if isinstance(p, PlayerName | Model)])
    rules = build_game(config, next(iter(own_games), None))
    if swap2:
        require_swap2(config)
        openings = "none"
    if openings is None:
        starts = varied_openings(rules, pairs, seed)
    elif openings == "none":
        starts = repeated([()], pairs)
    else:
        starts = file_openings(rules, expanded(openings))
        starts = repeated(starts, games // 2) if games else starts
    entrants = [entrant(place, player, config, rules) for place, player in enumerate(named, 1)]
    return round_robin(
        config, rules, entrants, starts, seed, tick, on_stop, swap2=swap2, sprt=test, folder=folder
    )


def read_records(
    *sources: str | Path, size: int | None = None, rule: str | None = None
) -> list[Record]:
    """The games in files, folders, zips and move strings, each replayed to find its result.

    A game that cannot be read gives a warning, and so does a result that is not understood.

    Args:
        size: the board's, for records that state none.
        rule: overrules the records' own.
    """
    found = [item for source in sources for item in find_records(source, Choices(size, rule))]
    for problem in (item for item in found if isinstance(item, Problem)):
        warnings.warn(printable(str(problem.error)), stacklevel=2)
    records = [
        verdict.record for verdict in adjudicate([r for r in found if isinstance(r, Record)])
    ]
    for remark in filter(None, map(unread_result, records)):
        warnings.warn(printable(f"{remark}."), stacklevel=2)
    return records
