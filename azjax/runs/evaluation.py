"""The matches that a run plays between its own weights: the gate's, and those that give its Elo."""

from collections.abc import Callable

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.ratings import BradleyTerry, Pairing, Score
from azjax.config.files import override
from azjax.core import hosts
from azjax.engines.search_engine import search_engine
from azjax.learn.setup import Setup
from azjax.learn.steps import Progress
from azjax.nets.network import Weights
from azjax.search.building import build_search
from azjax.storage.folders import DamagedError
from azjax.storage.model import load_weights
from azjax.storage.run import Metrics, RunFolder


def candidates_score(
    setup: Setup, candidate: Weights, champion: Weights, iteration: int, progress: Progress
) -> float:
    """The gate's match: the candidate's score against the champion, from 0 to 1, in every process.

    Both have the `[play]` search, at self-play's number of simulations.
    """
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


def rate(
    setup: Setup,
    run: RunFolder,
    iteration: int,
    weights: Weights,
    tick: Progress,
    note: Callable[[str], None],
) -> Metrics:
    """Plays the last rated snapshot and one from half as far into the run, and refits all ratings.

    The games have a seed of their own, so training's random numbers are untouched. Elo is
    anchored at the run's first weights.

    Args:
        iteration: the one that gave the `weights`.
        tick: is called with the share of the games finished.
        note: is told of snapshots that cannot be played.

    Returns:
        The metrics `elo`, `elo_interval` and `matches`; or none, if there is nobody to play.
    """
    config = setup.config
    history = _anchored_matches(run)
    opponents = _opponents(setup, run, [0, *history], note)
    if not opponents:
        note("No rated snapshot is left to play, so this run gets no further Elo.")
        return {}
    settings = override(config.play, {"simulations": config.rating.simulations})
    search = build_search(setup.network, settings)
    openings = varied_openings(setup.game, config.rating.games // 2, (config.seed, iteration))

    history[iteration] = []
    for index, (opponent, rival) in enumerate(opponents.items()):
        games = play_match(
            setup.game,
            (search_engine(search, weights), search_engine(search, rival)),
            openings[index :: len(opponents)],
            seed=(config.seed, iteration),
            seats=config.rating.games,
            tick=lambda share, index=index: tick((index + share) / len(opponents)),  # type: ignore[misc]
        )
        history[iteration].append({"opponent": opponent, **Score.of(games)._asdict()})

    pairings = [
        Pairing(player, match["opponent"], Score(*(match[field] for field in Score._fields)))
        for player, matches in history.items()
        for match in matches
    ]
    fit = BradleyTerry(pairings, anchor=0)
    elo, low, high = (round(value, 1) for value in fit.rating(fit.average([iteration])))
    return {"elo": elo, "elo_interval": [low, high], "matches": history[iteration]}


def _anchored_matches(run: RunFolder) -> dict[int, list[Metrics]]:
    """By iteration, the matches that lead back to the first weights. A line may be missing."""
    history: dict[int, list[Metrics]] = {}
    for line in run.metrics():
        played = line.get("matches", ())
        if linked := [m for m in played if m["opponent"] == 0 or m["opponent"] in history]:
            history[line["iteration"]] = linked
    return history


def _opponents(
    setup: Setup, run: RunFolder, rated: list[int], note: Callable[[str], None]
) -> dict[int, Weights]:
    kept = dict(run.snapshots())
    usable = [iteration for iteration in rated if iteration in kept]
    while usable:
        chosen = {}
        try:
            for iteration in sorted({usable[-1], usable[(len(usable) - 1) // 2]}):
                chosen[iteration] = load_weights(kept[iteration], setup.network.shapes)
            return chosen
        except DamagedError:
            note(f"Snapshot {kept[iteration]} is damaged, so the rating passes over it.")
            usable.remove(iteration)
    return {}
