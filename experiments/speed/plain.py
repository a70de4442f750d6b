"""The plainest direct means for the work that wide.py times. As a script: FUNCTION ARGUMENT...

Each function imports only what it uses, since a command is compared with a whole process.
"""

import json
import sys
import time
from pathlib import Path


def read_games(path):
    """sgfmill's games, each played out: Go on sgfmill's board, and Gomoku up to its five."""
    from sgfmill import sgf, sgf_grammar, sgf_moves

    trees = sgf_grammar.parse_sgf_collection(Path(path).read_bytes())
    games = [sgf.Sgf_game.from_coarse_game_tree(tree) for tree in trees]
    for game in games:
        board, moves = sgf_moves.get_setup_and_moves(game)
        if game.get_root().get("GM") == 1:
            for colour, point in moves:
                board.play(*point, colour)
        else:
            up_to_five(point for _, point in moves)
    return games


def up_to_five(points):
    """The points, as far as the first that makes five or more in a row."""
    colours = {}
    for x, y in points:
        colour = colours[x, y] = len(colours) % 2
        for dx, dy in ((0, 1), (1, 0), (1, 1), (1, -1)):
            run = 1
            for step in (1, -1):
                distance = step
                while colours.get((x + distance * dx, y + distance * dy)) == colour:
                    run, distance = run + 1, distance + step
            if run >= 5:
                return list(colours)
    return list(colours)


def convert_games(path, to):
    Path(to).write_bytes(b"".join(game.serialise() for game in read_games(path)))


def self_play(simulations, slots, *positions):
    """Prints the process's CPU seconds as it reaches each number of positions. Nothing is kept."""
    import jax
    import numpy as np

    import azjax
    from azjax.interfaces.cli.terminal import start_jax
    from azjax.runs.datasets.generator import Generator, fit_to_devices
    from azjax.runs.datasets.request import make_data_request

    start_jax(trains=True)
    settings = {"search.simulations": int(simulations), "selfplay.slots": int(slots)}
    request, model = make_data_request("gomoku15", Path("unused"), settings, False), azjax.load()
    generator = Generator(model, *fit_to_devices(request, model, 0))
    seed, move = np.array([0, 1], np.uint32), 0
    games = generator.start(seed)
    for wanted in map(int, positions):
        while move * int(slots) < wanted:
            games, _ = jax.block_until_ready(generator.move(seed, move, games))
            move += 1
        print(time.process_time())


def data_batches(folder, size=1024):
    """The shards of a set of 15x15 Gomoku, as shuffled batches of planes, policies and outcomes."""
    import numpy as np

    rng = np.random.default_rng(0)
    for path in sorted(Path(folder).glob("*.npz")):
        with np.load(path) as file:
            shard = dict(file)
        order = rng.permutation(len(shard["ply"]))
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            board, sign = shard["state-board"][rows], 1 - 2 * shard["to_play"][rows, None, None]
            last = shard["state-recent"][rows, :1, None] == np.arange(225).reshape(15, 15)
            planes = np.broadcast_arrays(board == sign, board == -sign, last, sign == 1)
            weights = shard["policy"][rows].astype(np.float32) ** 2
            policy = weights / weights.sum(axis=1, keepdims=True)
            yield np.stack(planes, -1).astype(np.float32), policy, shard["outcome"][rows]


def random_moves(count):
    """The rules and the random player alone, on batches that are always full."""
    import jax
    import numpy as np

    import azjax
    from azjax.arena.openings import BATCH
    from azjax.core.batching import stack
    from azjax.core.stepping import PASS_OVER, advance
    from azjax.engines.players import RandomPlayer, Turn

    game, player, rng = azjax.Gomoku(), RandomPlayer(), np.random.default_rng(0)
    start = advance(game, stack([jax.device_get(game.init())] * BATCH), [PASS_OVER] * BATCH)
    for step in range(count // BATCH):
        if step % 100 == 0:  # about a random game's length
            states, status = start
        legal = status.legal | status.over[:, None]
        turns = [Turn(seat, (), None, legal[seat]) for seat in range(BATCH)]
        states, status = advance(game, states, player.choose(rng, turns, BATCH))


def plot_sweep(folder):
    from matplotlib.figure import Figure

    results = json.loads(Path(folder, "results.json").read_text())
    names = [variant["variant"] for variant in results["variants"]]
    figure = Figure((11, max(4.5, 1 + 0.3 * len(names))))
    curves, differences = figure.subplots(1, 2)
    for name in names:
        points = [point for point in results["curves"] if point["variant"] == name]
        x, elo, ends = ([p[key] for p in points] for key in ("seconds", "elo", "elo_interval"))
        curves.plot(x, elo, label=name)
        curves.fill_between(x, *zip(*ends, strict=True), alpha=0.15)
    curves.legend()
    differences.plot([variant["elo"] for variant in results["variants"]], names, "o")
    figure.savefig(Path(folder, "plain.png"), dpi=100)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
