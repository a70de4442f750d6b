"""AlphaGo Zero's gate: a candidate must beat the champion to take over self-play."""

from collections.abc import Callable

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.ratings import Score
from azjax.config.files import override
from azjax.config.settings import Config
from azjax.core import hosts
from azjax.engines.search_engine import search_engine
from azjax.nets.network import Network, Weights
from azjax.search.building import build_search


def candidates_score(
    config: Config,
    network: Network,
    contenders: tuple[Weights, Weights],
    iteration: int,
    pause: Callable[[float], None],
) -> float:
    """The first contender's, with the `[play]` search at self-play's number of simulations."""

    def play(tick: Callable[[float], None]) -> float:
        settings = override(config.play, {"simulations": config.search.simulations})
        search, seed = build_search(network, settings), (config.seed, iteration, 1)
        candidate, champion = (
            search_engine(search, hosts.local(weights)) for weights in contenders
        )
        openings = varied_openings(network.game, config.gating.games // 2, seed)
        return Score.of(
            play_match(network.game, (candidate, champion), openings, seed, tick=tick)
        ).score

    # In whole half points, since only 32-bit numbers can be passed around.
    halves = 2 * config.gating.games
    return int(hosts.gather(round(halves * (hosts.led(play, pause) or 0)))[0]) / halves
