import dataclasses
import json
import random

import numpy as np
import pytest
from sgfmill import boards, sgf, sgf_moves

import azjax
from azjax import GameConfig, Position, Record, UserError
from azjax.records.adjudication import adjudicate
from azjax.records.reading import records_in
from azjax.records.record import Choices
from azjax.records.replaying import replay
from azjax.records.sgf import format_sgf
from tests.helpers import azjax_command

GO, PASS = GameConfig(name="go_9x9"), 81
HEAD = "(;GM[1]SZ[9]"
# Black's last move takes b8, which White may not take back at once.
KO = ";B[ba];W[ca];B[ab];W[db];B[bc];W[cc];B[ee];W[bb];B[cb]"


def read(text):
    (record,) = records_in(text, Choices())
    return record


def stones_by_sgfmill(text):
    board, moves = sgf_moves.get_setup_and_moves(sgf.Sgf_game.from_string(text))
    for colour, point in moves:
        if point:
            board.play(*point, colour)
    signs = {"b": 1, "w": -1, None: 0}
    return np.array(
        [[signs[board.get(8 - row, column)] for column in range(9)] for row in range(9)]
    )


def random_game(seed):
    """Written by sgfmill: a handicap, and then moves that are no suicide and repeat no board."""
    rng, game, board, seen = random.Random(seed), sgf.Sgf_game(9), boards.Board(9), set()
    board.apply_setup([(2, 2), (6, 6)], [], [])
    sgf_moves.set_initial_position(game, board)
    for colour in "wb" * 70:
        point, after = rng.choice(board.board_points), board.copy()
        while after.get(*point):
            point = rng.choice(board.board_points)
        after.play(*point, colour)
        stones = frozenset(after.list_occupied_points())
        if after.get(*point) and stones not in seen:
            game.extend_main_sequence().set_move(colour, point)
            board = after
            seen.add(stones)
    return game.serialise().decode()


@pytest.mark.parametrize("seed", range(3))
def test_a_game_replays_as_sgfmill_has_it(seed):
    text = random_game(seed)
    record = read(text)
    assert (record.setup, record.first_player) == (((24, 56), ()), 1)
    expected = stones_by_sgfmill(text)
    assert np.count_nonzero(expected) < sum(move != PASS for move in record.moves)  # some captured
    assert (Position(record).board == expected).all()
    assert (stones_by_sgfmill(format_sgf(record.bare())) == expected).all()


@pytest.mark.parametrize("passing", [";W[]", ";W[tt]", ""])
def test_a_pass_is_a_move_even_if_it_is_only_implied(passing):
    record = read(f"{HEAD};B[ee]{passing};B[ia];W[ai])")
    assert record.moves == (40, PASS, 8, 72)
    assert read(format_sgf(record)) == record


@pytest.mark.parametrize(
    ("facts", "komi", "result", "reason", "margin"),
    [
        ("KM[6.5]RE[B+3.5]", 6.5, "black", "points", 3.5),
        ("KM[5,5]RE[W+0,5]", 5.5, "white", "points", 0.5),
        ("KM[0]RE[W+Resign]", 0, "white", "resignation", None),
        ("KM[-3]RE[B+T]", -3, "black", "time", None),
        ("KM[7]RE[Jigo]", 7, "draw", None, None),
        ("KM[375]RE[Void]", None, None, None, None),
        ("RE[White wins by 12 points]", None, "white", "points", 12),
    ],
)
def test_komi_and_results(facts, komi, result, reason, margin):
    record = read(f"{HEAD}{facts};B[ee])")
    assert (record.komi, record.result, record.reason) == (komi, result, reason)
    assert record.margin == margin and facts in format_sgf(record)


def test_a_new_record_is_written_with_its_handicap():
    record = Record(GO, (40, PASS), "white", setup=((20, 60), ()), first_player=1, komi=0.5)
    text = format_sgf(dataclasses.replace(record, reason="points", margin=2.5))
    game = sgf.Sgf_game.from_string(text)
    assert (game.get_handicap(), game.get_komi(), game.get_root().get("RE")) == (2, 0.5, "W+2.5")
    assert text.endswith(";W[ee];B[])\n") and read(text) == record


@pytest.mark.parametrize(
    ("moves", "kept", "remark"),
    [
        (KO + ";W[gg];B[hh];W[bb]", 12, None),
        (KO + ";W[bb];B[hh]", 9, "move 10 (b8) would repeat an earlier position"),
        (KO + ";W[aa]", 9, "move 10 (a9) is suicide"),
        (KO + ";W[ee]", 9, "move 10 (e5) is already taken"),
        (";B[ee];W[ss]", 1, "move 2 is off the board"),
        (";B[ee];W[];B[];W[aa]", 3, "the game ended at move 3"),
    ],
)
def test_a_game_is_read_up_to_an_illegal_move_and_keeps_its_result(moves, kept, remark):
    (verdict,) = adjudicate([read(f"{HEAD}KM[6.5]RE[W+1.5]{moves})")])
    assert (len(verdict.record.moves), verdict.record.result) == (kept, "white")
    assert verdict.remark.startswith(remark) if remark else verdict.remark is None
    assert format_sgf(verdict.record).count("[") >= moves.count("[")  # the rest is a variation


def ko_fight(rng):
    """Random moves on the empty points around a ko, and passes. sgfmill lifts the captures."""
    board, moves, points = boards.Board(9), read(f"{HEAD}{KO})").moves, []
    for ply in range(30):
        empty = [p for p in (0, 1, 2, 3, 9, 10, 11, 18) if not board.get(*divmod(p, 9))]
        points.append(moves[ply] if ply < len(moves) else rng.choice([*empty, PASS]))
        if points[-1] != PASS:
            board.play(*divmod(points[-1], 9), "bw"[ply % 2])
    return Record(GO, tuple(points))


def test_only_irregular_games_need_the_compiled_rules():
    rng, calls = random.Random(0), []
    games = [ko_fight(rng) for _ in range(64)]
    found = replay(games)
    remarks = "".join(verdict.remark or "" for verdict in found)
    assert all(word in remarks for word in ("suicide", "repeat", "ended"))
    legal = [verdict.record for verdict in found]
    assert [v.record for v in adjudicate(legal, lambda: calls.append(1))] == legal and not calls
    one_more = [Record(GO, g.moves[: len(r.moves) + 1]) for g, r in zip(games, legal, strict=True)]
    assert [verdict.record for verdict in adjudicate(one_more)] == legal


def test_setup_stones_need_a_liberty():
    with pytest.raises(UserError, match="no liberty"):
        read(f"{HEAD}KM[6.5]AB[aa]AW[ab][ba])")


def test_records_give_positions_to_learn_from():
    (batch,) = azjax.record_batches([read(f"{HEAD}RE[B+R]{KO};W[])")], batch_size=16)
    by_ply = np.argsort(batch.states.moves)
    assert batch.policy[by_ply].argmax(axis=1).tolist()[-3:] == [10, 11, PASS]
    assert batch.value[by_ply].tolist() == [1, -1] * 5


def test_the_command_lists_and_converts_go_beside_gomoku(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.mgt").write_text(f"{HEAD}HA[2]KM[0.5]RE[B+2.5]AB[cg][gc];W[ia]C[odd];B[])")
    (tmp_path / "in/b.sgf").write_text("(;GM[4];B[hh])")
    listing = azjax_command("records", "in", cwd=tmp_path).stdout
    assert "9x9 Go, komi 0.5, 2 handicap stones, 2 moves, black won by 2.5" in listing
    assert "1 game of Go: 1 won by Black" in listing and "15x15 freestyle, 1 move" in listing
    facts = json.loads(azjax_command("records", "in/a.mgt", "--json", cwd=tmp_path).stdout)
    assert (facts["game"], facts["moves"], facts["first"]) == ("go_9x9", ["j9", "pass"], "white")
    assert (facts["setup"]["black"], facts["komi"], facts["margin"]) == (["g7", "c3"], 0.5, 2.5)

    assert azjax_command("records", "in", "--to", "all.sgf", cwd=tmp_path).returncode == 0
    assert azjax.read_records(tmp_path / "all.sgf") == azjax.read_records(tmp_path / "in")
    assert "C[odd]" in (tmp_path / "all.sgf").read_text()
    refusal = azjax_command("records", "in", "--to", "all.zip", cwd=tmp_path)
    assert "write Go as .sgf" in refusal.stderr and not (tmp_path / "all.zip").exists()
