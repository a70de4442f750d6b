"""What someone with only the installed package can add, each in one file."""

import json
import sys

import pytest

import azjax
from tests.helpers import QUICK_RUN, as_options, azjax_command

GAME_FILE = """
import dataclasses

import jax.numpy as jnp

import azjax


@dataclasses.dataclass(frozen=True)
class Pairs:
    "Take turns to mark a cell in a row of five. Two marks of yours side by side win."

    num_actions = max_steps = 5

    def init(self):
        return jnp.zeros(5, jnp.int8)  # 1 for the first player's marks, -1 for the other's

    def step(self, cells, action):
        marked = cells.at[action].set(jnp.int8(1 - 2 * self.to_play(cells)))
        return jnp.where(self.is_terminal(cells), cells, marked)

    def observe(self, cells):
        own = cells * (1 - 2 * self.to_play(cells))
        return jnp.stack([own == 1, own == -1], axis=-1, dtype=jnp.float32)[None]

    def legal_actions(self, cells):
        return cells == 0

    def to_play(self, cells):
        return (cells != 0).sum() % 2

    def is_terminal(self, cells):
        return self.returns(cells).any() | (cells != 0).all()

    def returns(self, cells):
        pairs = cells[1:] + cells[:-1]
        first = (pairs == 2).any().astype(jnp.float32) - (pairs == -2).any()
        return jnp.stack([first, -first])

    @property
    def notation(self):
        return Letters(self)


class Letters(azjax.Notation):
    def format_move(self, action):
        return "abcde"[action]

    def point(self, state, action):
        return action
"""


@pytest.mark.slow
def test_a_new_game_trains_is_played_in_the_terminal_and_is_analysed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "pairs_game.py").write_text(GAME_FILE)

    def run(*words, stdin=""):
        result = azjax_command(*words, stdin=stdin, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        return result.stdout

    settings = {key: value for key, value in QUICK_RUN.items() if not key.startswith("game.")}
    settings |= {"game.name": "pairs_game:Pairs", "iterations": 2, "rating.every": 0}
    assert "Play it: azjax play" in run("train", "tiny", "--run", "run", *as_options(settings))

    # After c, the first player has two ways to win, and only one can be blocked.
    played = run("play", "run", "--trust", stdin="z\nc d\nc\nc\nb\nd\n")
    for words in (
        "'z' is not a move",
        "a turn is one move",
        "c is illegal",
        " 1  .  .  .  .  .  1",
    ):
        assert words in played
    assert played.endswith("You win as Black.\n")

    analyze = "analyze", "--model", "run", "--trust", "--sims", 200
    analysis = json.loads(run(*analyze, "a e", "--json", "--svg", "board.svg"))
    assert (analysis["moves"][0]["move"], analysis["value"]) == ("b", 1)
    review = json.loads(run(*analyze, "a e c d", "--review", "--json"))
    assert (review["mistakes"][0]["move"], review["mistakes"][0]["best"]) == ("c", "b")


class Mirror(azjax.Engine):
    """Answers a move with its image in the centre, where that is free."""

    def think(self, task):
        return [azjax.Thought(self.answer(turn), value=0.0) for turn in task.turns]

    def answer(self, turn):
        image = len(turn.legal) - 1 - turn.moves[-1] if turn.moves else 0
        return image if turn.legal[image] else int(turn.legal.argmax())


def test_a_new_engine_enters_a_match():
    board = azjax.GameConfig(size=4, in_a_row=3)
    match = azjax.match("random", Mirror(), games=8, openings="none", game=board)
    assert match.summary()["players"] == ["random", "Mirror"]
    as_white = [record.moves for record in match.records() if record.players[1] == "Mirror"]
    assert len(as_white) == 4
    for moves in as_white:
        assert all(
            black + white == 15 for black, white in zip(moves[::2], moves[1::2], strict=False)
        )
