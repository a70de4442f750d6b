"""Checks `--sprt`, and the score of a stopped match, on results whose truth is known.

python experiments/matches/simulate.py
"""

import contextlib
import itertools
import math
from pathlib import Path

import numpy as np

import azjax
from azjax.arena.sprt import BOUND, PAIR_SCORES, log_likelihood_ratio
from azjax.engines.players import RESIGNATION, RandomPlayer
from azjax.storage.folders import write_json

TESTS, PAIRS_AT_ONCE = 2000, 64
# The two leads; the share of openings that decide both games; and of the other games, drawn ones.
CASES = ((0, 20), 0.0, 0.0), ((0, 20), 0.5, 0.1), ((0, 50), 0.3, 0.0), ((0, 200), 0.0, 0.0)
STOPS, GAMES, SHORT, LONG = 100, 400, 10, 30


def expected_score(elo):
    return 1 / (1 + 10 ** (-elo / 400))


def pair_chances(elo, decided, drawn):
    """`[5]`: of 0 to 2 points."""
    won = (expected_score(elo) - decided / 2) / (1 - decided) - drawn / 2
    game = [1 - won - drawn, drawn, won]
    return (1 - decided) * np.convolve(game, game) + decided * (PAIR_SCORES == 0.5)


def run_tests(rng, chances, elos):
    """`[TESTS]` twice: whether each accepted H1, and its games."""
    counts, accepted, games = np.zeros((TESTS, 5), int), [], []
    while len(counts):
        pairs = np.eye(5, dtype=int)[rng.choice(5, (len(counts), PAIRS_AT_ONCE), p=chances)]
        running = counts[:, None] + pairs.cumsum(axis=1)
        llr = log_likelihood_ratio(running, *elos)
        has_crossed = np.abs(llr) >= BOUND
        ended = has_crossed.any(axis=1)
        first = ended, has_crossed.argmax(axis=1)[ended]
        accepted += list(llr[first] > 0)
        games += list(2 * running[first].sum(axis=1))
        counts = running[~ended, -1]
    return np.array(accepted), np.array(games)


def walds_games(chances, elos):
    """The mean length if the ratio moved as a Brownian motion."""
    low, high = map(expected_score, elos)
    mean = chances @ PAIR_SCORES
    variance = (high - low) ** 2 / (chances @ (PAIR_SCORES - mean) ** 2)
    drift = variance * (mean - (low + high) / 2) / (high - low)
    return 2 * BOUND * math.tanh(BOUND * drift / variance) / drift


def sequential_tests():
    rng = np.random.default_rng(0)
    for elos, decided, drawn in CASES:
        for truth in elos[0], sum(elos) / 2, elos[1]:
            chances = pair_chances(truth, decided, drawn)
            accepted, games = run_tests(rng, chances, elos)
            yield {
                "sprt": elos,
                "decided_openings": decided,
                "draws": drawn,
                "true_elo": truth,
                "tests": TESTS,
                "accepted_h1": accepted.mean(),
                "mean_games": round(games.mean()),
                "walds_games": round(walds_games(chances, elos)),
                "games_at_95_percent": round(np.quantile(games, 0.95)),
            }


class Resigning(RandomPlayer):
    """It resigns a share of the games that reach a length."""

    def __init__(self, length, share):
        self.length, self.share = length, share

    def choose(self, rng, turns, seats):
        return [
            RESIGNATION if len(turn.moves) // 2 == self.length // 2 and luck < self.share else move
            for turn, move, luck in zip(
                turns, super().choose(rng, turns, seats), rng.random(len(turns)), strict=True
            )
        ]


def stopped_match(seed, stop_turn):
    """Even players, of whom the first wins the short games and loses the long ones."""
    turns, stopped = itertools.count(), []

    def tick(share):
        if next(turns) == stop_turn:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        players = Resigning(LONG, 1.0), Resigning(SHORT, 0.5)
        azjax.match(
            *players, games=GAMES, openings="none", seed=seed, tick=tick, on_stop=stopped.append
        )
    return [game.score for match in stopped[0].matches for game in match.games]


def stopped_matches():
    for turn in 20, 50, 100, 200:
        scores = [stopped_match(seed, turn) for seed in range(STOPS)]
        pooled = np.concatenate(scores)
        yield {
            "stopped_at_turn": turn,
            "matches": STOPS,
            "mean_games_scored": len(pooled) / STOPS,
            "score": round(pooled.mean(), 4),
        }


if __name__ == "__main__":
    results = {"sprt": list(sequential_tests()), "stopped": list(stopped_matches())}
    write_json(Path(__file__).with_name("simulated.json"), results)
    print(*results["sprt"], *results["stopped"], sep="\n")
