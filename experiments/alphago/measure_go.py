"""How strong is AlphaGo on 9x9 Go, and do the paper's comparisons hold there?

python experiments/alphago/measure_go.py DIR [SCALE]

The same command resumes. SCALE shrinks every number of games and of iterations.
"""

import functools
import json
import math
import shutil
import sys
from pathlib import Path

from jobs import Job, Ledger

import azjax
from azjax.arena.matches import PlayedGame
from azjax.arena.openings import varied_openings
from azjax.arena.tournament import Match
from azjax.engines.players import RESIGNATION
from azjax.recipes.alphago.request import TRAINED, usual_stages
from azjax.storage.folders import write_json

GAME = azjax.GameConfig(name="go_9x9")
GNU_GO = "gtp:gnugo --mode gtp --chinese-rules --capture-all-dead --positional-superko --komi 7.5"
LEVEL_10 = f"{GNU_GO} --level 10"
# Level 10 takes twenty times as long. Two levels, since equal ones would play each game twice.
TEACHERS = [f"{GNU_GO} --level {level} --never-resign --cache-size 1" for level in (0, 1)]
TEACHER_GAMES, TEACHER_GAMES_A_JOB = 3000, 500
GAMES_A_JOB = 100
HELD_OUT = 200  # openings for the matches, which the teacher never plays


def matches(folder):
    """By name: the two players, and the games."""
    run = folder / "alphago"
    policy = run / "policy"
    value, mixed, rollouts = (f"{run},sims=32,rollout_weight={x}" for x in (0.0, 0.5, 1.0))
    return {
        "AlphaGo against GNU Go": (f"{run},sims=300", LEVEL_10, 200),
        "AlphaGo against its policy": (f"{run},sims=100", policy, 200),
        "mixed against value": (mixed, value, 200),
        "mixed against rollouts": (mixed, rollouts, 200),
        "value against rollouts": (value, rollouts, 200),
        "REINFORCE against its start": (run / "reinforce", policy, 400),
    }


class Measurement:
    def __init__(self, folder, scale, matches):
        self.folder, self.scale, self.ledger = folder, scale, Ledger(folder / "jobs")
        self.game, self.matches = azjax.PgxGame(GAME.name), matches(folder)
        openings = varied_openings(self.game, HELD_OUT + self.scaled(TEACHER_GAMES // 2), seed=0)
        self.match_openings, self.teacher_openings = openings[:HELD_OUT], openings[HELD_OUT:]

    def scaled(self, number):
        return math.ceil(number * self.scale)

    def jobs(self):
        jobs = self.match_jobs("teacher", TEACHERS, self.teacher_openings, TEACHER_GAMES_A_JOB)
        jobs.append(Job("alphago", self.alphago, [job.name for job in jobs]))
        for name, (*players, games) in self.matches.items():
            openings = self.match_openings[: self.scaled(games // 2)]
            jobs += self.match_jobs(name, players, openings, GAMES_A_JOB, ["alphago"])
        return jobs

    def match_jobs(self, name, players, openings, games_a_job, after=()):
        size = games_a_job // 2
        return [
            Job(
                f"{name} {part}",
                functools.partial(self.match, name, part, players, openings[first : first + size]),
                after,
            )
            for part, first in enumerate(range(0, len(openings), size))
        ]

    def match(self, name, part, players, openings):
        listed, saved = self.folder / "jobs" / f"{name} {part}.txt", self.games_folder(name)
        lines = (" ".join(map(self.game.notation.format_move, moves)) for moves in openings)
        listed.write_text("\n".join(lines))
        saved.mkdir(parents=True, exist_ok=True)
        saved /= f"{part}.sgf"
        saved.unlink(missing_ok=True)  # the games of a job that was stopped
        options = "--game", GAME.name, "--openings", listed, "--seed", part, "--save", saved
        return ["match", *players, *options]

    def games_folder(self, name):
        return self.folder / "games" / name

    def alphago(self):
        stages = usual_stages(GAME)
        settings = {"value_games": self.scaled(stages.value_games)}
        for stage in TRAINED:
            iterations = self.scaled(getattr(stages, stage).iterations)
            settings[f"{stage}.iterations"] = iterations
            settings[f"{stage}.learning.schedule.horizon"] = iterations
        options = [f"--set={key}={value}" for key, value in settings.items()]
        return ["alphago", self.games_folder("teacher"), "--run", self.folder / "alphago", *options]

    def results(self):
        teacher = azjax.read_records(self.games_folder("teacher"))
        return {
            "scale": self.scale,
            "CPU minutes": {
                "teacher": round(self.ledger.minutes("teacher"), 1),
                "alphago": round(self.ledger.minutes("alphago"), 1),
            },
            "teacher": {
                "games": len(teacher),
                "distinct_games": len({record.moves for record in teacher}),
                "positions": sum(len(record.moves) for record in teacher),
            },
            "stages": json.loads((self.folder / "alphago" / "results.json").read_text()),
            "matches": {name: self.summary(name) for name in self.matches},
        }

    def summary(self, name):
        """The seconds a move are the whole match's, so they include the opponent's reply."""
        players = [str(player).replace(f"{self.folder}/", "") for player in self.matches[name][:2]]
        games = []
        for number, record in enumerate(azjax.read_records(self.games_folder(name))):
            side = number % 2
            has_won = record.result == ("black", "white")[side]
            forfeit = {"forfeit": "forfeited", "resignation": RESIGNATION.reason}.get(record.reason)
            games.append(PlayedGame(record.moves, side, float(has_won), forfeit))
        seconds = 60 * self.ledger.minutes(f"{name} ") / sum(len(game.moves) / 2 for game in games)
        return Match(tuple(players), games).summary() | {"seconds_a_move": round(seconds, 3)}


def measure(matches, file_name):
    if not shutil.which("gnugo"):
        sys.exit("gnugo is not on the path; Debian puts it in /usr/games.")
    folder, scale = Path(sys.argv[1]).absolute(), float(sys.argv[2]) if sys.argv[2:] else 1.0
    measurement = Measurement(folder, scale, matches)
    if not_done := measurement.ledger.run(measurement.jobs()):
        sys.exit(f"Not done: {', '.join(not_done)}. The same command resumes.")
    path = Path(__file__).with_name(file_name) if scale == 1 else folder / file_name
    write_json(path, measurement.results(), indent=1)
    print(f"The results are in {path}.")


if __name__ == "__main__":
    measure(matches, "results_go9.json")
