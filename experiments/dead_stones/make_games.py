"""GNU Go plays itself on 9x9, leaving dead stones on the board, and then says which they are."""

import argparse
import json
import random
import subprocess
from pathlib import Path

GNUGO = "gnugo --mode gtp --chinese-rules --positional-superko --never-resign --boardsize 9"
OPENING_POINTS = [f"{column}{row}" for column in "BCDEFGH" for row in range(2, 9)]
RANDOM_MOVES = 4  # or the games would be much alike


def ask(gnugo, command):
    print(command, file=gnugo.stdin, flush=True)
    reply = "".join(iter(gnugo.stdout.readline, "\n"))
    assert reply.startswith("="), (command, reply)
    return reply[1:].upper().split()


def game(seed):
    command = [*GNUGO.split(), "--komi", "7.5", "--level", "1", "--seed", str(seed)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as gnugo:
        moves = random.Random(seed).sample(OPENING_POINTS, RANDOM_MOVES)
        for ply, move in enumerate(moves):
            ask(gnugo, f"play {'bw'[ply % 2]} {move}")
        while moves[-2:] != ["PASS", "PASS"]:
            moves += ask(gnugo, f"genmove {'bw'[len(moves) % 2]}")
        ask(gnugo, "level 10")
        questions = {
            "dead": "final_status_list dead",
            "seki": "final_status_list seki",
            "score": "final_score",
        }
        verdict = {key: " ".join(ask(gnugo, question)) for key, question in questions.items()}
    return {"seed": seed, "moves": " ".join(moves), **verdict}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--first-seed", type=int, default=1001)
    parser.add_argument("--games", type=int, default=60)
    args = parser.parse_args()
    with args.out.open("w") as file:
        for seed in range(args.first_seed, args.first_seed + args.games):
            print(json.dumps(game(seed)), file=file, flush=True)
