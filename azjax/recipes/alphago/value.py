"""Stage 4: games for the value network, of which the paper's sees one position each."""

import dataclasses
import functools
import math
import sys
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import optax
from jax import Array

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.core.batching import take
from azjax.core.game import Game
from azjax.engines.players import Forfeit, Player, RandomPlayer, Turn
from azjax.learn.losses import Terms
from azjax.learn.ownership import FinalOwners
from azjax.learn.samples import Batch
from azjax.learn.target_set import TargetSet
from azjax.nets.network import Prediction
from azjax.recipes.alphago.request import FIRST_RANDOM_MOVE
from azjax.runs.datasets.chunks import Chunk, Examples, hash_of
from azjax.runs.datasets.played import Played, played_positions, with_own_targets
from azjax.storage import folders

GAMES_A_FILE = 256
OWNERS_WEIGHT = 8.0


def value_loss(prediction: Prediction, batch: Batch, game: Game) -> tuple[Array, Terms]:
    """The value's mean squared error. The logits are ignored."""
    return optax.squared_error(prediction.value, batch.value).mean(), {}


def value_and_owners_loss(prediction: Prediction, batch: Batch, game: Game) -> tuple[Array, Terms]:
    """A value network has no other use for its logits, so each says who ends up with its point.

    That is far more to learn from than one result: Wu, "Accelerating Self-Play Learning in Go".
    Its loss is reported in place of the policy's.
    """
    owners_loss = optax.sigmoid_binary_cross_entropy(prediction.logits, batch.policy).mean()
    total, _ = value_loss(prediction, batch, game)
    return total + OWNERS_WEIGHT * owners_loss, {"policy_loss": owners_loss}


@dataclasses.dataclass(frozen=True, eq=False)
class Relay(Player):
    """The supervised policy plays up to one random move, and the reinforced one after it."""

    supervised: Player
    reinforced: Player
    last_random_move: int
    seed: int

    def random_move(self, moves: Sequence[int]) -> int:
        """Its number. The moves before the earliest one decide it, so no memory is needed."""
        checksum = zlib.crc32(repr((self.seed, tuple(moves[: FIRST_RANDOM_MOVE - 1]))).encode())
        return FIRST_RANDOM_MOVE + checksum % (self.last_random_move - FIRST_RANDOM_MOVE + 1)

    def choose(
        self, rng: np.random.Generator, turns: Sequence[Turn], seats: int
    ) -> list[int | Forfeit]:
        legs = [np.sign(len(turn.moves) + 1 - self.random_move(turn.moves)) for turn in turns]
        chosen: dict[int, int | Forfeit] = {}
        for leg, player in ((-1, self.supervised), (0, RandomPlayer()), (1, self.reinforced)):
            if own := [turn for turn, its in zip(turns, legs, strict=True) if its == leg]:
                actions = player.choose(rng, own, seats)
                chosen.update(zip((turn.seat for turn in own), actions, strict=True))
        return [chosen[turn.seat] for turn in turns]


def write_value_games(
    game: Game, relay: Relay, folder: Path, count: int, goes_on: Callable[[float], bool]
) -> bool:
    """Adds the games that are missing. It stops, with False, when `goes_on` returns False."""
    folder.mkdir(exist_ok=True)
    first = 0
    while first < count:
        path, seed = folder / f"{first:08d}.json", (relay.seed, first)
        if not goes_on(first / count):
            return False
        if not path.exists():
            pairs = math.ceil(min(GAMES_A_FILE, count - first) / 2)
            openings = varied_openings(game, pairs, seed)
            rows = [
                {"moves": g.moves, "return": g.first_return, "ply": relay.random_move(g.moves)}
                for g in play_match(game, (relay, relay), openings, seed)
            ]
            folders.write_json(path, {"games": rows}, indent=None)
        first += len(folders.read_json(path)["games"])
    return True


def value_chunks(
    game: Game,
    folder: Path,
    whole_games: bool = False,
    count: int | None = None,
    *,
    owners: bool = False,
) -> list[Chunk]:
    """The value network's examples, from the games that `write_value_games` left in a folder.

    Args:
        whole_games: every position from the random move on, and not only the one after it.
        count: takes only this many games, rounded up to whole pairs.
        owners: a position's policy is then the mover's share of each point at the end.
    """

    def load(games: list[dict]) -> Examples:
        played = played_positions(game, [g["moves"] for g in games], [g["return"] for g in games])
        first = np.array([g["ply"] for g in games])[played.game]
        hashes = np.array([hash_of(g["moves"]) for g in games])[played.game]
        wanted = played.ply >= first if whole_games else played.ply == first
        batch = played.batch._replace(policy=_shares(game, played)) if owners else played.batch
        return take(Examples(batch, hashes), wanted)

    chunks = []
    wanted = sys.maxsize if count is None else count + count % 2
    for path in sorted(folder.glob("*.json")):
        games = folders.read_json(path)["games"][:wanted]
        wanted -= len(games)
        left = np.array([len(g["moves"]) - g["ply"] for g in games])
        positions = int(left.clip(min=0).sum() if whole_games else (left > 0).sum())
        if positions:
            chunks.append(Chunk(positions, functools.partial(load, games)))
    return chunks


def _shares(game: Game, played: Played) -> Array:
    """`[B, A]`: 1 for a point that the mover ends with, 0 for the opponent's, and else a half."""
    batch = with_own_targets(TargetSet(game, 1.0, [FinalOwners()]), played)
    return (batch._asdict()[FinalOwners.name].astype(np.float32) + 1) / 2
