"""At which move did `gomoku15` lose each game against Rapfi, and why?

    python experiments/plateau/lost_games.py RAPFI MATCH_FOLDER

The folder is what `azjax match --out` keeps, with `gomoku15` as the first player.
"""

import argparse
import re
import subprocess
from pathlib import Path

import azjax
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.storage.folders import read_journal, write_json

GAMES, SEARCH, DEEP_SEARCH, RAPFI_NODES = 50, 800, 6400, 1_000_000
# Below this value the search knows that it is behind. Below this prior a move is a surprise.
BEHIND, SURPRISE = -0.3, 0.02
RESULT = Path(__file__).with_name("results") / "lost_games.json"


def plies_to_win(rapfi, moves):
    """The length of the win that Rapfi finds for the mover, or None."""
    stones = [f"{m % 15},{m // 15},{1 + (len(moves) - i) % 2}" for i, m in enumerate(moves)]
    limits = [f"INFO max_node {RAPFI_NODES}", "INFO timeout_turn 60000"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(rapfi, **pipes) as engine:
        print(
            "START 15", *limits, "BOARD", *stones, "DONE", sep="\n", file=engine.stdin, flush=True
        )
        plies = None
        for line in engine.stdout:
            if score := re.search(r"Eval (\+M)?(-?\w+)", line):
                plies = int(score[2]) if score[1] else None
            if re.match(r"\d+,\d+", line):
                break
        print("END", file=engine.stdin, flush=True)
    return plies


def post_mortem(model, rapfi, game):
    """The losing move is the last that the search made without knowing that it was behind."""
    moves, name = game["moves"], model.game.format_move

    def analyze(plies, sims):
        return model.analyze(" ".join(map(name, moves[:plies])), sims=sims)

    own = [ply for ply in range(game["opening"], len(moves)) if ply % 2 == game["first_side"]]
    ply = next((ply for ply in reversed(own) if analyze(ply, SEARCH).value > BEHIND), None)
    if ply is None:
        return {"move": None}
    deep, after = analyze(ply, DEEP_SEARCH), analyze(ply + 1, SEARCH)
    played = [move for move in deep.moves if name(moves[ply]) in (move.move, *move.mirrors)]
    reply = [move for move in after.moves if name(moves[ply + 1]) in (move.move, *move.mirrors)]
    return {
        "move": ply + 1,
        "length": len(moves),
        "rapfi_wins_in": plies_to_win(rapfi, moves[: ply + 1]),
        "reply_is_a_surprise": not reply or reply[0].prior < SURPRISE,
        "deep_search_is_behind": deep.value <= BEHIND,
        "deep_search_plays_another": deep.moves[0] not in played,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rapfi", help="the engine's program")
    parser.add_argument("match", type=Path)
    arguments = parser.parse_args()
    use_compilation_cache()
    use_cores(1)
    model, games = azjax.load("gomoku15"), read_journal(arguments.match / "games.jsonl").entries
    lost = [game for game in games if game["score"] == 0][:GAMES]
    write_json(RESULT, [post_mortem(model, arguments.rapfi, game) for game in lost])


if __name__ == "__main__":
    main()
