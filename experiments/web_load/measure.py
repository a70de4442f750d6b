"""How fast is `azjax serve` for one player and for 32, beside `azjax play`'s own search?

python experiments/web_load/measure.py | tee experiments/web_load/result.txt
"""

import concurrent.futures
import itertools
import statistics
import subprocess
import sys
import time

import httpx
import psutil

import azjax
from azjax.core.compiling import use_compilation_cache

SIMULATIONS, SECONDS = 200, 20


def play(address, player, until):
    """Game after game, each of at most ten moves beside the last stone. Gives each move's wait."""
    waits = []
    with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:

        def post(route, **fields):
            body = {"client_session_id": f"player {player}", **fields}
            return client.post(route, json=body).raise_for_status().json()

        while time.monotonic() < until:
            game = post("/new_game", n_simulations=SIMULATIONS)
            while not game["game_over"] and game["move_count"] < 10 and time.monotonic() < until:
                x, y = next_move(game["moves"], player)
                began = time.monotonic()
                game = post("/make_move", x=x, y=y)
                waits.append(time.monotonic() - began)
    return waits


def next_move(moves, player):
    row, column = moves[-1] if moves else (4 + player // 6, 4 + player % 6)
    free = (list(p) for p in itertools.product(range(15), repeat=2) if list(p) not in moves)
    return min(free, key=lambda point: abs(point[0] - row) + abs(point[1] - column))


def terminal_wait():
    model, waits = azjax.load(), []
    engine = model.engine(simulations=SIMULATIONS)
    for _ in range(10):
        moves = []
        while len(moves) < 10:
            moves.append(next_move(moves, 0))
            turn = model.position([15 * x + y for x, y in moves]).turn()
            began = time.monotonic()
            moves.append(list(divmod(engine.think(azjax.Task([turn]))[0].action, 15)))
            waits.append(time.monotonic() - began)
        engine.close()
    return statistics.median(waits)


def main():
    use_compilation_cache()
    command = [sys.executable, "-m", "azjax", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stdout if "http" in line).split()[1]
            play(address, 0, time.monotonic() + 1)  # It waits for the server to compile.
            print(f"azjax play: median wait {terminal_wait():.3f} s")
            print("players  moves/s  median wait  95% wait  server MB")
            for players in (1, 32, 32, 32, 1):
                began = time.monotonic()
                with concurrent.futures.ThreadPoolExecutor(players) as pool:
                    jobs = [pool.submit(play, address, n, began + SECONDS) for n in range(players)]
                waits = [wait for job in jobs for wait in job.result()]
                rate = len(waits) / (time.monotonic() - began)
                marks = statistics.quantiles(waits, n=20)
                memory = psutil.Process(server.pid).memory_info().rss / 1e6
                print(f"{players:7}{rate:9.1f}{marks[9]:13.3f}{marks[18]:10.3f}{memory:11.0f}")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
