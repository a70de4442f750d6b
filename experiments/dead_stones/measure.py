"""How often azjax agrees with GNU Go on dead stones, on the score, and on when to pass."""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from azjax.games.go.conduct import is_hopeless, worthwhile_moves
from azjax.games.go.host_board import host_board
from azjax.games.go.status import estimate_status
from azjax.games.points import GO_COLUMNS, format_move

HERE = Path(__file__).parent
SIZE, KOMI = 9, 7.5
BOARD, PASS = host_board(SIZE), SIZE * SIZE
ACTIONS = {format_move(action, SIZE, GO_COLUMNS).upper(): action for action in range(PASS + 1)}
EARLIER = 10  # so many stones before the end, a game is taken to be unfinished


def points(vertices):
    return BOARD.set_of(ACTIONS[vertex] for vertex in vertices.split())


def boards(moves):
    """The board after each stone, with the player who is then to move."""
    stones = [0, 0]
    for ply, move in enumerate(moves.split()):
        mover, other = ply % 2, 1 - ply % 2
        if move != "PASS":
            stones[mover] |= points(move)
            near = BOARD.beside(points(move))
            stones[other] ^= BOARD.without_liberty(near, stones[other], stones[mover])
            board = np.zeros(PASS, int)
            board[BOARD.actions_of(stones[0])], board[BOARD.actions_of(stones[1])] = 1, -1
            yield board.reshape(SIZE, SIZE), other


def compare(game):
    played = list(boards(game["moves"]))
    began = time.process_time()
    status = estimate_status(played[-1][0])
    seconds = time.process_time() - began
    margin = float(game["score"].replace("B+", "").replace("W+", "-"))
    black, white = status.stones
    all_alive = BOARD.area(black, white).bit_count() - BOARD.area(white, black).bit_count()
    board, mover = played[-1 - EARLIER]
    earlier, winner = estimate_status(board), int(margin < 0)
    return seconds, {
        "has dead stones": bool(game["dead"]),
        "has a seki": bool(game["seki"]),
        "same dead stones": status.dead == points(game["dead"]),
        "same stones in seki": status.seki == points(game["seki"]),
        "same score": status.lead - KOMI == margin,
        "same winner": (status.lead - KOMI) * margin > 0,
        "same score, every stone alive": all_alive - KOMI == margin,
        "same winner, every stone alive": (all_alive - KOMI) * margin > 0,
        "both sides answer a pass with a pass": all(
            worthwhile_moves(status, player, KOMI, PASS) == [PASS] for player in (0, 1)
        ),
        "earlier, the mover answers a pass with a pass": PASS
        in worthwhile_moves(earlier, mover, KOMI, PASS),
        "the loser would resign": is_hopeless(status, 1 - winner, KOMI),
        "the winner would resign, then or earlier": any(
            is_hopeless(verdict, winner, KOMI) for verdict in (status, earlier)
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=Path, default=HERE / "games.jsonl")
    parser.add_argument("--out", type=Path, default=HERE / "result.json")
    args = parser.parse_args()
    games = [json.loads(line) for line in args.games.read_text().splitlines()]
    seconds, facts = zip(*map(compare, games), strict=True)
    seeds_by_fact = {
        name: {game["seed"] for game, found in zip(games, facts, strict=True) if found[name]}
        for name in facts[0]
    }
    agreed = seeds_by_fact["same dead stones"] & seeds_by_fact["same score"]
    result = {
        "games": len(games),
        **{name: len(seeds) for name, seeds in seeds_by_fact.items()},
        "seeds of the disagreements": [g["seed"] for g in games if g["seed"] not in agreed],
        "median CPU seconds a verdict": round(float(np.median(seconds)), 2),
    }
    args.out.write_text(json.dumps(result, indent=2) + "\n")
    print(args.out.read_text())


if __name__ == "__main__":
    main()
