"""A sweep's matches: which snapshots are rated, who plays whom, and the job that plays them.

The games grow in proportion to the runs.
"""

import functools
import itertools
import zlib
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.ratings import Score
from azjax.config.settings import GameConfig
from azjax.engines.players import Player
from azjax.games.building import build_game
from azjax.models.entrants import entrant
from azjax.models.names import parse_player
from azjax.runs.sweeps.jobs import Send
from azjax.runs.sweeps.plan import SweepConfig, Trial
from azjax.storage import folders
from azjax.storage.catalogue import read_spec

P = TypeVar("P", bound=Hashable)
# Before the last mark a snapshot only places a point on a curve, so it meets fewer.
EARLY_OPPONENTS = 2

PLAYERS_IN_MEMORY = 32


class Snapshot(NamedTuple):
    """A run's model at one mark, with the time and the positions that it took."""

    variant: str
    seed: int
    iteration: int
    seconds: float
    positions: int
    name: str  # RUN@ITERATION, within the sweep's runs
    folder: Path
    digest: str


Pair = tuple[Snapshot, Snapshot]


def snapshots_of(trial: Trial) -> list[Snapshot]:
    """For each mark, the kept model that is nearest to it."""
    run, seconds, marks = trial.request.run, trial.seconds(), trial.sweep.snapshots
    models = run.models()
    shares = {kept: trial.share(kept, seconds[kept]) for kept in models if kept < len(seconds)}

    def snapshot(iteration: int) -> Snapshot:
        folder = models[iteration]
        return Snapshot(
            variant=trial.variant,
            seed=trial.seed,
            iteration=iteration,
            seconds=seconds[iteration],
            positions=read_spec(folder).card["positions"],
            name=f"{run.path.name}@{iteration}",
            folder=folder,
            digest=folders.digest(folder / folders.MANIFEST),
        )

    def nearest(share: float) -> int:
        """The first weights stand for no mark, unless the run has no others."""
        return min(shares, key=lambda kept: (kept == 0, abs(shares[kept] - share), -kept))

    return [snapshot(nearest(mark / marks)) for mark in range(1, marks + 1)]


def pair_up(runs: Sequence[Sequence[P]], opponents: int) -> list[tuple[P, P]]:
    """`runs` holds each run's player at each mark.

    A player meets some others of its own mark, and one of the mark before, from another run.
    """
    marks = list(zip(*runs, strict=True))
    pairs = _within(marks[-1], opponents)
    for earlier, later in itertools.pairwise(marks):
        pairs += _within(earlier, EARLY_OPPONENTS)
        pairs += zip(earlier, [*later[1:], later[0]], strict=True)
    # A short run has the same model at several marks.
    return list({frozenset(pair): pair for pair in pairs}.values())


def _within(players: Sequence[P], opponents: int) -> list[tuple[P, P]]:
    """Round a ring, at distances that grow geometrically, so that few matches link any two.

    >>> [second for first, second in _within(range(100), 6) if first == 0]
    [1, 4, 14]
    """
    count, rings = len(players), opponents // 2
    if count - 1 <= opponents:
        return list(itertools.combinations(players, 2))
    distances = [max(ring + 1, round((count / 2) ** (ring / rings))) for ring in range(rings)]
    return [(players[i], players[(i + far) % count]) for far in distances for i in range(count)]


class Fixtures(NamedTuple):
    """The pairs of snapshots that are to play, and the sweep's terms for their matches."""

    sweep: SweepConfig
    game: GameConfig
    pairs: list[Pair]

    def identity(self, pair: Pair) -> dict[str, Any]:
        """A stored match stands for as long as its players and terms stay the same."""
        rules = zlib.crc32(self.game.model_dump_json(exclude_defaults=True).encode())
        digests = [snapshot.digest[:16] for snapshot in pair]
        terms = " ".join([*digests, f"{rules:08x}", str(self.sweep.games), self.sweep.player])
        return {"players": [snapshot.name for snapshot in pair], "terms": terms}


def play_fixtures(fixtures: Fixtures, send: Send) -> None:
    """Sends each match's result, for its first player."""
    sweep, game = fixtures.sweep, build_game(fixtures.game)

    @functools.lru_cache(maxsize=PLAYERS_IN_MEMORY)
    def player(snapshot: Snapshot) -> Player:
        # The sweep file is the user's own, and named any code that its runs name.
        text = ",".join(filter(None, [str(snapshot.folder), *sweep.player.split(",")]))
        return entrant(0, parse_player(text, trust=True), fixtures.game, game)[1]

    for first, second in fixtures.pairs:
        seed = zlib.crc32(f"{first.name} {second.name}".encode())
        openings = varied_openings(game, sweep.games // 2, seed)
        games = play_match(game, (player(first), player(second)), openings, seed)
        send(fixtures.identity((first, second)) | Score.of(games)._asdict())
