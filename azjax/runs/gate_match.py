"""The match by which the gate judges a candidate."""

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.ratings import Score
from azjax.config.files import override
from azjax.core import hosts
from azjax.engines.search_engine import search_engine
from azjax.learn.setup import Setup
from azjax.learn.steps import Progress
from azjax.nets.network import Weights
from azjax.search.building import build_search


def candidates_score(
    setup: Setup, candidate: Weights, champion: Weights, iteration: int, progress: Progress
) -> float:
    """With the `[play]` search, at self-play's number of simulations."""
    config = setup.config
    # The score goes round in whole half points, since only 32-bit numbers can.
    all_half_points = 2 * config.gating.games

    def play(progress: Progress) -> int:
        settings = override(config.play, {"simulations": config.search.simulations})
        search, seed = build_search(setup.network, settings), (config.seed, iteration, 1)
        players = (
            search_engine(search, hosts.local(candidate)),
            search_engine(search, hosts.local(champion)),
        )
        openings = varied_openings(setup.game, config.gating.games // 2, seed)
        games = play_match(setup.game, players, openings, seed, tick=progress)
        return round(all_half_points * Score.of(games).score)

    half_points = hosts.on_leader(play, progress) or 0
    leaders_half_points = int(hosts.gather(half_points)[0])
    return leaders_half_points / all_half_points
