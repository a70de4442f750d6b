"""What each other feature costs through each interface, beside its plain cost in the same run.

    python experiments/speed/wide.py ROW [--quick]

These are rows of table.py. Each has a small input and one ten times as large; `--quick` leaves out
the large one. Times are CPU seconds, except those of moves, which are by the clock. Compiling is
left out. A command is timed whole, beside a whole process of plain.py.
"""

import contextlib
import functools
import gc
import itertools
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import jax
import numpy as np
import plain
from sgfmill import boards

import azjax
from azjax.arena.openings import BATCH, varied_openings
from azjax.arena.ratings import BradleyTerry, Pairing, Score
from azjax.config.settings import NetworkConfig
from azjax.engines.programs import Dialect, Process
from azjax.interfaces.cli.terminal import start_jax
from azjax.records.sgf_stones import format_point
from azjax.runs.sweeps.folder import SweepFolder
from azjax.runs.sweeps.pairing import Snapshot, pair_up
from azjax.runs.sweeps.plan import SweepConfig
from azjax.runs.sweeps.results import write_results
from azjax.runs.sweeps.sweeping import summarise
from azjax.storage.dataset import DataFolder

AZJAX, PLAIN = (sys.executable, "-m", "azjax"), (sys.executable, plain.__file__)
BRAIN = sys.executable, "-c", "from azjax.interfaces.gomocup.main import main; main()"
MEASURES, SEEDS = {}, itertools.count()


def row(*sizes):
    """Makes a row of table.py from a generator of `(work, seconds, plain seconds)`.

    The generator gets an empty folder and the sizes, in a process of the later revision.
    """

    def make_row(measure):
        MEASURES[measure.__name__] = measure, sizes

        @functools.wraps(measure)
        def of_later_revision(revisions):
            return json.loads(revisions[1].python(__file__, measure.__name__))

        return of_later_revision

    return make_row


def cpu_seconds(work, *arguments):
    """Of this process, and of those that it waits for."""

    def so_far():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    gc.collect()  # or a short piece of work may pay for the garbage of all before it
    began = so_far()
    work(*arguments)
    return so_far() - began


def clock_seconds(work, *arguments):
    gc.collect()
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE).stdout


def go_game(rng):
    """200 random moves on 19x19, none of them a suicide or a ko."""
    board, moves, ko = boards.Board(19), [], None
    while len(moves) < 200:
        point, colour = rng.choice(board.board_points), "bw"[len(moves) % 2]
        if not board.get(*point) and point != ko:
            after = board.copy()
            next_ko = after.play(*point, colour)
            if after.get(*point):
                board, moves, ko = after, [*moves, point], next_ko
    return sgf_text("GM[1]SZ[19]KM[7.5]RE[B+R]", moves, 19)


def gomoku_game(rng):
    """Random moves on the middle 9x9 points, until a five."""
    points = [(row, column) for row in range(3, 12) for column in range(3, 12)]
    return sgf_text("GM[4]SZ[15]", plain.up_to_five(rng.sample(points, len(points))), 15)


def sgf_text(facts, points, size):
    letters = [format_point(row * size + column, size) for row, column in points]
    moves = "".join(f";{'BW'[ply % 2]}[{pair}]" for ply, pair in enumerate(letters))
    return f"(;FF[4]{facts}PB[One]PW[Other]{moves})\n"


def records(folder, counts, make_game):
    rng = random.Random(0)
    games = [make_game(rng) for _ in range(counts[0])]

    def convert(path, to):
        azjax.write_records(azjax.read_records(path), to)

    for count in counts:
        path, new = folder / f"{count}.sgf", (folder / f"{count}-{n}.sgf" for n in range(4))
        path.write_text("".join(games) * (count // len(games)))
        if count == counts[0]:
            azjax.read_records(path), plain.read_games(path)
        yield (
            f"{count:,} games, read and replayed in Python",
            cpu_seconds(azjax.read_records, path),
            cpu_seconds(plain.read_games, path),
        )
        yield (
            f"{count:,} games, converted in Python",
            cpu_seconds(convert, path, next(new)),
            cpu_seconds(plain.convert_games, path, next(new)),
        )
        yield (
            f"{count:,} games, converted by the command",
            cpu_seconds(run, *AZJAX, "records", path, "--to", next(new)),
            cpu_seconds(run, *PLAIN, "convert_games", path, next(new)),
        )


@row(50, 500)
def go_records(folder, counts):
    """Games of 200 moves on 19x19, beside sgfmill."""
    return records(folder, counts, go_game)


@row(200, 2000)
def gomoku_records(folder, counts):
    """Games of about 50 moves, beside sgfmill and a plain search for the five."""
    return records(folder, counts, gomoku_game)


@row(2000, 20_000)
def data_set(folder, sizes):
    """Self-play has 2 simulations a move, so that it hides little of the writing."""
    simulations, slots, writing, held = 2, 32, [], []
    run(*PLAIN, "self_play", simulations, slots, 1)
    for size in sizes:
        options = "--sims", simulations, "--slots", slots, "--out", folder / str(size)
        writing.append(
            cpu_seconds(run, *AZJAX, "selfplay", "gomoku15", "--positions", size, *options)
        )
        held.append(sum(s.positions for s in DataFolder(folder / str(size)).manifest()["shards"]))
    playing = map(float, run(*PLAIN, "self_play", simulations, slots, *held).split())

    def each_batch(batches, path):
        for _ in batches(path):
            pass

    shuffled = functools.partial(azjax.read_data, seed=0)
    for size, *seconds in zip(sizes, writing, playing, strict=True):
        yield f"{size:,} positions, written by the command", *seconds
        each_batch(shuffled, folder / str(size))
        yield (
            f"{size:,} positions, read again in Python",
            cpu_seconds(each_batch, shuffled, folder / str(size)),
            cpu_seconds(each_batch, plain.data_batches, folder / str(size)),
        )


def moves_beside_python(interface, model, simulations, ready):
    """`ready(position)` sets a position up, and gives the call that makes the interface move."""
    engine, seconds = model.engine(), []
    # No position comes twice, since an interface may remember its search.
    for opening in varied_openings(model.game, 5, seed=next(SEEDS)):
        position = model.position(opening)
        task = azjax.Task([position.turn()], azjax.Budget(simulations))
        seconds.append((clock_seconds(ready(position)), clock_seconds(engine.think, task)))
    work = f"a move at {simulations:,} simulations, through {interface}"
    return work, *np.mean(seconds[1:], axis=0)  # The first compiles.


@contextlib.contextmanager
def talking_to(command, reply, goodbye):
    """A function that sends the program lines, and waits for its reply."""
    process = Process(list(map(str, command)), Dialect(reply, goodbye))
    try:
        yield lambda *lines: process.ask(lines, 300)
    finally:
        process.end()


@row(20, 200)
def gtp_moves(folder, budgets):
    """On 19x19, with random weights in a small network."""
    settings = NetworkConfig(inputs=["plain"], blocks=2, channels=16)
    network = azjax.Network(azjax.PgxGame("go_19x19"), settings)
    untrained = azjax.Model.of(network, network.init(jax.random.key(0)))
    untrained.with_search(tactics=False).save(folder / "go")
    model = azjax.load(folder / "go")

    def ready(ask, position):
        ask("clear_board")
        for ply, move in enumerate(position.moves):
            ask(f"play {'bw'[ply % 2]} {move}")
        return lambda: ask(f"genmove {position.to_play}")

    for simulations in budgets:
        command = *AZJAX, "gtp", folder / "go", "--sims", simulations
        with talking_to(command, "=", "quit") as ask:
            yield moves_beside_python("GTP", model, simulations, functools.partial(ready, ask))


@row(160, 1600)
def brain_moves(folder, budgets):
    """`gomoku15`, limited by `max_node`."""

    def ready(position):
        ask("RESTART")
        moves = position.record.moves
        stones = [f"{m % 15},{m // 15},{1 + (len(moves) - n) % 2}" for n, m in enumerate(moves)]
        return lambda: ask(f"INFO max_node {simulations}", "BOARD", *stones, "DONE")

    with talking_to(BRAIN, r"OK|\d+,\d+", "END") as ask:
        ask("START 15", "INFO timeout_turn 300000", "INFO timeout_match 0")
        for simulations in budgets:
            yield moves_beside_python("the brain", azjax.load(), simulations, ready)


@contextlib.contextmanager
def serving():
    """A function that posts to a route of `azjax serve`, and waits for the whole answer."""
    command = *AZJAX, "serve", "--model", "gomoku15", "--port", "0"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if "http" in line).split()[1]
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                yield lambda route, **body: client.post(route, json=body).raise_for_status()
        finally:
            server.terminate()


@row((160, 200), (1600, 2000))
def web(folder, sizes):
    """A session's move and a study's analysis with `gomoku15`, and a file of games to list."""
    model, rng = azjax.load(), random.Random(0)

    def session_ready(position):
        in_session = functools.partial(post, client_session_id="timed")
        in_session("/load", text=" ".join(position.moves))
        in_session("/play_on", game_mode="ai_vs_ai", n_simulations=simulations)
        return lambda: in_session("/ai_vs_ai_step")

    def study_ready(position):
        game = {"sgf": sgf_text("GM[4]", [divmod(m, 15) for m in position.record.moves], 15)}
        body = {"game": game, "node": len(position.moves), "simulations": simulations}
        return lambda: post("/study/analyse", **body)

    def listing(count):
        path, text = folder / "games.sgf", "".join(gomoku_game(rng) for _ in range(count))
        path.write_text(text)
        opening = functools.partial(post, "/study/open", text=text)
        return clock_seconds(opening), clock_seconds(plain.read_games, path)

    with serving() as post:
        for simulations, count in sizes:
            yield moves_beside_python("a session", model, simulations, session_ready)
            yield moves_beside_python("a study", model, simulations, study_ready)
            seconds = np.median([listing(count) for _ in range(3)], axis=0)
            yield f"{count:,} games of Gomoku, listed", *seconds


@row((6, 114), (18, 112))
def league(folder, sizes):
    """So many players of `random`, and so many games for each two."""
    azjax.match("random", "random", "random", games=BATCH).summary()
    played = []

    def play_and_rate(players, games):
        result = azjax.match(*["random"] * players, games=games)
        result.summary()
        played[:] = (game for match in result.matches for game in match.games)

    for size in sizes:
        seconds = cpu_seconds(play_and_rate, *size)
        moves = sum(len(game.moves) for game in played)
        work = f"{len(played):,} games, played and rated in Python"
        timed = min(moves, 400_000)  # Each plain move costs the same.
        yield work, seconds, cpu_seconds(plain.random_moves, timed) * moves / timed


def made_up_sweep(variants, seeds=5, marks=4):
    """The arguments of `summarise`."""
    rng, names = np.random.default_rng(0), [f"variant {number}" for number in range(variants)]
    runs = [
        [Snapshot(name, seed, mark, mark, mark, "", Path(), "") for mark in range(marks)]
        for seed in range(seeds)
        for name in names
    ]
    logits = {snapshot: rng.normal(snapshot.iteration / 2, 0.5) for run in runs for snapshot in run}
    pairings = [
        Pairing(a, b, Score(20, rng.binomial(20, 1 / (1 + np.exp(logits[b] - logits[a]))) / 20, 20))
        for a, b in pair_up(runs, opponents=6)
    ]
    return SweepConfig(variants={name: {} for name in names}), runs, pairings, [], {}


@row(5, 50)
def sweep(folder, sizes):
    """So many variants, with 5 seeds and 4 marks."""
    summarise(*made_up_sweep(2))
    results = {}
    for variants in sizes:
        _, runs, pairings, _, _ = arguments = made_up_sweep(variants)
        yield (
            f"{len(runs)} runs: every interval, beside one fit that gives none",
            cpu_seconds(lambda *given: results.update(summarise(*given)), *arguments),
            cpu_seconds(BradleyTerry, pairings, runs[0][0]),
        )
        (folder / "report.png").unlink(missing_ok=True)
        write_results(SweepFolder(folder), results)
        yield (
            f"{len(runs)} runs, reported by the command",
            cpu_seconds(run, *AZJAX, "report", folder),
            cpu_seconds(run, *PLAIN, "plot_sweep", folder),
        )


ROWS = go_records, gomoku_records, data_set, gtp_moves, brain_moves, web, league, sweep


def main():
    measure, sizes = MEASURES[sys.argv[1]]
    start_jax()
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for work, ours, least in measure(Path(folder), sizes[: 1 if "--quick" in sys.argv else 2]):
            seconds = {"seconds": round(ours, 4), "plain": round(least, 4)}
            figures[work] = seconds | {"ratio": round(ours / least, 2)}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
