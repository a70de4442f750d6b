"""What Rapfi thinks of a position, for the experiments that measure by it."""

import re
import subprocess

from azjax.games.gomoku.gomocup import RULE_CODES

# The shipped book of even openings keeps within this rating, at this many nodes.
EVEN, RATING_NODES = 70, 150_000


def evaluation(rapfi, game, moves, nodes):
    """Its last one before it moves, for the mover: "-35", or "+M11" for a win in 11 plies.

    It is empty if Rapfi moves without a search.
    """
    stones = [
        f"{move % game.size},{move // game.size},{1 + (len(moves) - ply) % 2}"
        for ply, move in enumerate(moves)
    ]
    settings = {
        "rule": RULE_CODES[game.rule],
        "max_node": nodes,
        "timeout_turn": 600_000,
        "timeout_match": 0,
        "thread_num": 1,
    }
    commands = [f"START {game.size}", *(f"INFO {key} {value}" for key, value in settings.items())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([rapfi], **pipes) as engine:
        print(*commands, "BOARD", *stones, "DONE", sep="\n", file=engine.stdin, flush=True)
        said = ""
        for line in engine.stdout:
            if found := re.search(r"Eval (\S+)", line):
                said = found[1]
            if re.fullmatch(r"\d+,\d+", line.strip()):
                break
        engine.kill()
    return said


def rating(rapfi, game, moves):
    """The evaluation of an opening as a number. A forced result counts as 10,000."""
    return int(re.sub(r"M\d+", "10000", evaluation(rapfi, game, moves, RATING_NODES)))
