"""The AlphaZero cycle."""

import math

import jax
import numpy as np

from azjax.errors import UserError
from azjax.storage.run import Metrics
from azjax.training.driver import Pause
from azjax.training.plan import Counters, Plan, TrainState


def cycle(plan: Plan, state: TrainState, pause: Pause) -> TrainState:
    """One turn of the cycle: play, remember, learn, promote.

    The run may be saved or stopped at any `pause`, so the loops start where the state stands.
    """
    moves = plan.config.selfplay.moves
    for move in range(state.counters.tick, moves):
        pause(state, "self-play", move / moves)
        games, samples = plan.self_play(state)
        state = _tick(state._replace(games=games, replay=plan.remember(state.replay, samples)), {})

    steps = plan.steps(state.replay)
    for step in range(state.counters.tick - moves, steps):
        pause(state, "learning", step / steps)
        learner, losses = plan.learn(state)
        state = _tick(state._replace(learner=learner), losses)

    return state._replace(champion=state.learner.average)


def _tick(state: TrainState, losses: dict[str, float]) -> TrainState:
    counters = state.counters
    if not all(map(math.isfinite, losses.values())):
        raise UserError(
            f"the loss is no longer finite in iteration {counters.iteration + 1}, so the run stops "
            "at its last good checkpoint; fork that with --from and a lower learning.rate."
        )
    sums = {name: total + losses.get(name, 0.0) for name, total in counters.losses.items()}
    return state._replace(counters=counters._replace(tick=counters.tick + 1, losses=sums))


def close_iteration(plan: Plan, state: TrainState) -> tuple[TrainState, Metrics]:
    """Turns the iteration's sums into its metrics, and clears them."""
    before, tally = state.counters, jax.device_get(state.games.tally)
    steps = before.tick - plan.config.selfplay.moves
    games, moves, wins, draws = (int(count.sum()) for count in tally)
    counters = Counters(
        losses=dict.fromkeys(before.losses, 0.0),
        iteration=before.iteration + 1,
        positions=before.positions + plan.config.selfplay.slots * plan.config.selfplay.moves,
        games=before.games + games,
    )
    metrics = {
        "iteration": counters.iteration,
        "positions": counters.positions,
        "games": counters.games,
        **{name: _mean(before.losses[name], steps) for name in sorted(before.losses)},
        "game_length": _mean(moves, games),
        "black_win_rate": _mean(wins, games),
        "draw_rate": _mean(draws, games),
        "replay_size": plan.replay_size(state.replay),
        "steps": int(state.learner.steps),
    }
    cleared = state.games._replace(tally=jax.device_put(jax.tree.map(np.zeros_like, tally)))
    return state._replace(games=cleared, counters=counters), metrics


def _mean(total: float, count: int) -> float | None:
    return total / count if count else None
