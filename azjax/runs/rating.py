"""Elo during training: the new weights against earlier snapshots, anchored at the first."""

from collections.abc import Callable

from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.ratings import BradleyTerry, Pairing, Score
from azjax.config.files import override
from azjax.engines.search_engine import search_engine
from azjax.learn.setup import Setup
from azjax.nets.network import Weights
from azjax.search.building import build_search
from azjax.storage.folders import DamagedError
from azjax.storage.model import load_weights
from azjax.storage.run import Metrics, RunFolder


def rate(
    setup: Setup,
    run: RunFolder,
    iteration: int,
    weights: Weights,
    tick: Callable[[float], None],
    note: Callable[[str], None],
) -> Metrics:
    """Plays the last rated snapshot and one from half as far into the run, and refits all ratings.

    The games have a seed of their own, so training's random numbers are untouched.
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
                chosen[iteration] = load_weights(kept[iteration], setup.network)
            return chosen
        except DamagedError:
            note(f"Snapshot {kept[iteration]} is damaged, so the rating passes over it.")
            usable.remove(iteration)
    return {}
