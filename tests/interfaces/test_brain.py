import os
import re
import subprocess
import sys
from unittest import mock

import pytest

import azjax
from azjax.interfaces.gomocup.background import tree_capacity
from azjax.interfaces.gomocup.clock import Limits
from azjax.interfaces.gomocup.protocol import Brain
from azjax.storage.catalogue import find_model, read_spec

BRAIN = [sys.executable, "-c", "from azjax.interfaces.gomocup.main import main; main()"]
MOVE = r"\d+,\d+"
FOUR_TO_BLOCK = ["BOARD", "0,3,2", "9,9,1", "1,3,2", "9,11,1", "2,3,2", "5,12,1", "3,3,2", "DONE"]


def converse(*commands, ending="\n", **environment):
    """The brain's replies, and its messages. It gets all commands at once, then end of input."""
    text = ending.join(commands).encode()
    result = subprocess.run(BRAIN, input=text, capture_output=True, env=os.environ | environment)
    assert (result.returncode, result.stderr) == (0, b"")
    lines = result.stdout.decode().splitlines()
    messages = [line for line in lines if line.startswith("MESSAGE ")]
    return [line for line in lines if line not in messages], messages


def test_protocol_without_waiting_for_the_network():
    exchange = [
        ("about", r'name="azjax", version="[\d.]+"'),
        ("TURN 1,1", "ERROR .*START.*"),
        ("START 4", "ERROR .*"),
        ("RECTSTART 15,20", "ERROR .*square.*"),
        ("info timeout_turn 0", None),
        ("INFO folder C:\\a b", None),
        ("", None),
        ("start 20", "OK"),
        ("begin", "10,10"),
        ("TURN 10,10", "ERROR .*taken.*"),
        ("TURN 20,0", "ERROR .*not a point.*"),
        ("TURN a,b", "ERROR .*not a point.*"),
        ("dance 1", "UNKNOWN .*"),
        ("SWAP2BOARD\n7,7\nDONE", "UNKNOWN .*"),
        ("TAKEBACK 0,0", "ERROR .*"),
        ("TAKEBACK 10,10", "OK"),
        ("TURN 10,10", MOVE),
        ("BOARD\n1,1,1\n1,1,2\nDONE", "ERROR .*taken.*"),
        ("\n".join(FOUR_TO_BLOCK).lower(), "4,3"),
        ("RESTART", "OK"),
        ("INFO rule 8", None),
        ("BEGIN", "ERROR rule 8.*"),
        ("INFO rule 4", None),
        ("BOARD\nDONE", "10,10"),
        ("END", None),
        ("ABOUT", None),
    ]
    replies, _ = converse(*(command for command, _ in exchange), ending="\r\n")
    expected = [pattern for _, pattern in exchange if pattern]
    assert len(replies) == len(expected)
    for reply, pattern in zip(replies, expected, strict=True):
        assert re.fullmatch(pattern, reply)


def test_a_missing_model_is_an_error_line():
    replies, _ = converse("START 15", "BOARD", "1,1,1", AZJAX_MODEL="nothing")
    assert len(replies) == 1 and replies[0].startswith("ERROR there is no model nothing")


@pytest.mark.slow
def test_max_node_is_exact_and_the_line_is_reported():
    commands = "START 15", "INFO max_node 33", "BEGIN", "INFO max_node 7", *FOUR_TO_BLOCK
    replies, messages = converse(*commands)
    assert re.fullmatch(f"OK {MOVE} 4,3", " ".join(replies))
    assert re.fullmatch(r"MESSAGE win \d+% simulations 33 line( [a-o]\d+)+", messages[0])
    assert "simulations 7 line e12" in messages[1]


@pytest.mark.slow
def test_the_brain_plays_renju_through_our_own_manager():
    name = f'engine:"{BRAIN[0]}" -c "{BRAIN[2]}",nodes=8,seconds=300,processes=1'
    summary = azjax.match(name, "random", games=2, game=azjax.GameConfig(rule="renju")).summary()
    assert (summary["wins"], summary["forfeits"]) == (2, [])


@pytest.mark.parametrize(
    ("limits", "least", "most"),
    [
        (Limits(timeout_turn=0), 0, 0),
        (Limits(timeout_turn=5000, time_left=2**31 - 1), 4, 4.9),
        (Limits(timeout_turn=30_000, timeout_match=180_000), 5, 15),
        (Limits(timeout_turn=30_000, timeout_match=180_000, time_left=1500), 0.01, 0.15),
        (Limits(timeout_turn=1000, time_left=-5), 0, 0),
        (Limits(max_node=100), 1e9, float("inf")),
    ],
)
def test_time_for_a_move(limits, least, most):
    assert least <= limits.seconds() <= most


def test_the_game_clock_is_never_used_up_even_if_the_manager_does_not_report_it():
    limits, spent = Limits(timeout_turn=5000, timeout_match=10_000), 0
    for _ in range(200):
        seconds = limits.seconds() + 0.002
        limits.spend(seconds)
        spent += seconds
    assert 9 < spent < 10


def test_the_managers_clock_survives_start_and_our_own_does_not():
    model = mock.Mock(**{"move.return_value": (0, ""), "spec.game.size": 15})
    game = ["START 15", "BEGIN"]
    commands = ["INFO timeout_match 30000", *game, "INFO time_left 1500", *game, *game]
    Brain(model, lambda line: None).serve(commands)
    allowed = [call.args[2] for call in model.move.call_args_list]
    assert allowed == pytest.approx([1.77, 0.06, 1.77])


def test_the_tree_is_sized_by_max_memory():
    spec = read_spec(find_model("gomoku15"))
    limits = 70 * 2**20, 350 * 2**20, 0
    assert [tree_capacity(spec, limit) for limit in limits] == [1024, 16384, 32768]
