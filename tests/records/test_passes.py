"""A pass in the middle of a game of renju."""

import json

import pytest

import azjax
from azjax import Position, UserError
from azjax.analysis.outline import outline
from azjax.records.adjudication import adjudicate
from azjax.records.reading import records_in
from azjax.records.record import Choices
from azjax.records.sgf import format_sgf
from tests.helpers import azjax_command

MOVES = "h8 a1 i8 pass j8 a3 k8 pass l8"
SGF = "(;GM[4]SZ[15]RU[renju];B[hh];W[ao];B[ih];W[];B[jh];W[am];B[kh];W[tt];B[lh])"
RIF = f'<database><games><game id="1"><move>{MOVES}</move></game></games></database>'


@pytest.mark.parametrize("text", [SGF, RIF, f"Rule: renju\n{MOVES}"])
def test_the_game_goes_on_after_a_pass(text):
    (record,) = records_in(text, Choices())
    (verdict,) = adjudicate([record])
    assert (verdict.record.result, verdict.five, verdict.remark) == ("black", True, None)
    position = Position(record)
    assert (" ".join(position.moves), position.result) == (MOVES, "black")
    assert (position.up_to(4).to_play, position.up_to(4).board.sum()) == ("black", 1)
    assert records_in(format_sgf(record), Choices()) == [record]
    assert [entry.problem for entry in outline(record)] == [None] * 10


def test_a_position_takes_its_own_moves_back_but_a_player_may_not_pass():
    assert " ".join(Position(MOVES, rule="renju").moves) == MOVES
    with pytest.raises(UserError, match=r"that is a pass.*name a point"):
        Position("h8", rule="renju").play_turn("pass")


def test_a_foul_after_a_pass_forfeits():
    (record,) = records_in("f8 pass g8 a1 h6 pass h7 a15 h8", Choices(rule="renju"))
    (verdict,) = adjudicate([record])
    assert (verdict.record.result, verdict.record.reason) == ("white", "foul")
    assert "move 9 (h8)" in verdict.remark


def test_only_renju_has_passes_and_only_sgf_writes_them(tmp_path):
    with pytest.raises(UserError, match="move 4 is out of turn"):
        records_in(SGF, Choices(rule="freestyle"))
    with pytest.raises(UserError, match="move 4 is out of turn"):
        records_in(SGF.replace(";W[];", ";"), Choices())
    with pytest.raises(UserError, match="cannot hold a pass"):
        azjax.write_records(records_in(SGF, Choices()), tmp_path / "game.psq")
    listed = azjax_command("records", MOVES, "--rule", "renju", "--json")
    assert json.loads(listed.stdout)["moves"] == MOVES.split()
