import numpy as np
import pytest

import azjax
from azjax import GameConfig, Record
from azjax.games.points import parse_moves
from azjax.records.judging import judge
from azjax.records.record import OFF_BOARD

FIVE = "a1 a2 b1 b2 c1 c2 d1 d2 e1"


def record(moves, result=None, rule="freestyle", **more):
    return Record(GameConfig(rule=rule), tuple(parse_moves(moves, 15)), result, **more)


@pytest.mark.parametrize(
    ("given", "moves", "result", "five", "remark"),
    [
        (record(FIVE, "white"), 9, "black", True, None),
        (record("a1 a2", "white"), 2, "white", False, None),
        (record(FIVE + " e2 f7"), 9, "black", True, "ended at move 9, and 2 moves follow it"),
        (record("a1 a1"), 1, "black", False, "White forfeits: move 2 (a1) is already taken"),
        (record("a1 a2 a2 a3"), 2, "white", False, "is already taken, and 1 move follows it"),
        (Record(GameConfig(), (0, OFF_BOARD)), 1, "black", False, "move 2 is off the board"),
        (record("e15", setup=((), (0, 1, 2, 3)), first_player=1), 1, "white", True, None),
        (record("", setup=((0, 1, 2, 3, 4), ())), 0, "black", True, None),
        (record("f8 a1 g8 a3 h6 a5 h7 a7 h8", rule="renju"), 8, "white", False, "a double three"),
    ],
)
def test_the_winner_comes_from_the_moves(given, moves, result, five, remark):
    (verdict,) = judge([given])
    assert (len(verdict.record.moves), verdict.record.result, verdict.five) == (moves, result, five)
    assert remark in verdict.remark if remark else verdict.remark is None


def test_records_become_training_positions():
    batches = list(azjax.record_batches(azjax.read_records(FIVE, "h8 i9") * 150, batch_size=64))
    assert [len(batch.value) for batch in batches] == [64] * 25 + [50]
    seen = {
        (int(np.abs(board).sum()), int(policy.argmax()), float(value))
        for batch in batches
        for board, policy, value in zip(batch.states.board, batch.policy, batch.value, strict=True)
    }
    won = {(ply, action, (-1) ** ply) for ply, action in enumerate(parse_moves(FIVE, 15))}
    assert seen == won | {(0, 112, 0), (1, 98, 0)}
