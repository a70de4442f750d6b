import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import azjax
from azjax.interfaces.gomocup.limits import Limits, tree_capacity
from azjax.interfaces.gomocup.protocol import Brain
from azjax.interfaces.gomocup.soosorv import Soosorv
from azjax.interfaces.gomocup.stones import Stones
from azjax.storage.catalogue import find_model, read_spec
from azjax.storage.exporting import copy_model
from azjax.storage.folders import draft_of
from tests.helpers import flip_a_bit

BRAIN = [sys.executable, "-c", "from azjax.interfaces.gomocup.main import main; main()"]
MOVE = r"\d+,\d+"
WARM_GAME = "START 15", "INFO rule 4", "INFO thread_num 1"
FOUR_TO_BLOCK = ["BOARD", "0,3,2", "9,9,1", "1,3,2", "9,11,1", "2,3,2", "5,12,1", "3,3,2", "DONE"]
# One worker runs these tests, so that the brain is compiled once.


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
        ("SWAP2BOARD\n7,7\nDONE", "ERROR .*0, 3 or 5.*"),
        ("TAKEBACK 0,0", "ERROR .*"),
        ("TAKEBACK 10,10", "OK"),
        ("TURN 10,10", MOVE),
        ("BOARD\n1,1,1\n1,1,2\nDONE", "ERROR .*taken.*"),
        ("\n".join(FOUR_TO_BLOCK).lower(), "4,3"),
        ("RESTART", "OK"),
        ("INFO rule 8", None),
        ("BEGIN", "ERROR rule 8.*"),
        ("INFO rule 2", None),
        ("BEGIN", "ERROR rule 2, a continuous game, is not supported.*"),
        ("INFO rule 4", None),
        ("BOARD\nDONE", "10,10"),
        ("SWAP2BOARD\nDONE", f"{MOVE} {MOVE} {MOVE}"),
        ("SWAP2BOARD\n7,7,1\n8,8,2\n7,7,1\nDONE", "ERROR 7,7 is already taken."),
        ("SWAP2BOARD\n7,7\n8,8\n9,7\nDONE", "SWAP"),
        ("TURN 8,8", "ERROR .*taken.*"),
        ("yxnbest 0", "ERROR .*number of lines.*"),
        ("yxsetdatabase\nC:\\games\\my.db", None),
        ("END", None),
        ("ABOUT", None),
    ]
    replies, _ = converse(*(command for command, _ in exchange), ending="\r\n")
    expected = [pattern for _, pattern in exchange if pattern]
    assert len(replies) == len(expected)
    for reply, pattern in zip(replies, expected, strict=True):
        assert re.fullmatch(pattern, reply)


def cold(*commands):
    """Every line, but for the notice, of a brain whose network is never ready."""
    lines, model = (
        [],
        mock.Mock(**{"searcher.return_value": None, "caution_for.return_value": None}),
    )
    Brain(model, lines.append).serve(commands)
    return [line for line in lines if "warming up" not in line]


@pytest.mark.parametrize("owner", [1, 2])
@pytest.mark.parametrize(
    ("rule", "length", "colour", "is_over"),
    [
        (0, 5, "black", True),
        (0, 6, "white", True),
        (1, 5, "white", True),
        (1, 6, "white", False),
        (4, 5, "black", True),
        (4, 6, "white", True),
        (4, 6, "black", False),
        (0, 4, "black", False),
    ],
)
def test_a_board_that_holds_a_five_gets_an_error(rule, length, colour, is_over, owner):
    is_ours = owner == 1
    others = length + {"black": 0 if is_ours else -1, "white": 1 if is_ours else 0}[colour]
    line = [f"{3 + n},{9 - n},{owner}" for n in range(length)]
    apart = [f"{2 * n},14,{3 - owner}" for n in range(others)]
    _, reply = cold("START 15", f"INFO rule {rule}", "BOARD", *line, *apart, "DONE")
    winner = "the brain" if is_ours else "the opponent"
    assert re.fullmatch(f"ERROR the game is over: {winner} has five.*" if is_over else MOVE, reply)


def test_a_turn_that_makes_five_gets_an_error():
    four = [f"{n},0,2" for n in range(1, 5)]
    _, block, reply = cold(
        "START 15", "BOARD", *four, "9,9,1", "9,11,1", "7,12,1", "DONE", "TURN 0,0"
    )
    assert block == "5,0" and reply.startswith("ERROR the game is over")


@pytest.mark.parametrize(
    "request_",
    ["board 1,1,1 1,1,2 done", "yxswap2step2", "yxswap2step3", "yxsoosorvstep4 1,1 done"],
)
def test_an_error_ends_the_game_that_yixin_board_would_wait_in(request_):
    *_, error, end = cold("yxshowinfo", "START 15 15", *request_.split())
    assert error.startswith("ERROR") and end == "-1,-1"


def test_blocked_points_and_paths_outlast_start_until_they_are_freed():
    def answer(*blocks):
        return cold(*" ".join(blocks).split(), "START 15", *FOUR_TO_BLOCK)[1:]

    played = " ".join(line[:-2] for line in FOUR_TO_BLOCK[1:-1])
    point, path = "yxblock 4,3 21,21 done", f"yxblockpath {played} 4,3 done"
    assert answer(point) == answer(path) != ["4,3"]
    for blocks in (
        [point, "yxblockundo 4,3 done"],
        [point, "yxblockreset"],
        [path, path.replace("path", "pathundo")],
        [path, "yxblockpathreset"],
        ["yxblockpath 7,7 4,3 done"],
    ):
        assert answer(*blocks) == ["4,3"]
    note, move = answer(f"yxblockpath {played} 4,3 1,1 done")
    assert "only once its last move is due" in note and move == "4,3"
    note, move = answer("yxblock", *(f"{x},{y}" for x in range(15) for y in range(15)), "done")
    assert "every legal move is blocked" in note and move == "4,3"
    error, _, move = cold("yxblock", "4,3", "h8", "done", "START 15", *FOUR_TO_BLOCK)
    assert error.startswith("ERROR 'h8' is not a point") and move == "4,3"


def test_searchdefend_lists_every_defence_and_plays_one():
    def answer(*stones):
        settings = "START 15 15", "INFO max_node 40", "INFO show_detail 1"
        return cold(*settings, "yxboard", *stones, "done", "yxsearchdefend")

    # A broken three: g8, h8 and j8.
    *marks, _, listed, move = answer("7,6,2", "0,0,1", "7,7,2", "14,0,1", "7,9,2")
    assert sorted(listed.removeprefix("MESSAGE defences ").split()) == ["f8", "i8", "k8"]
    assert move in ("7,5", "7,8", "7,10") and sum("LOSE" in mark for mark in marks) == 225 - 5 - 3
    open_four = [f"7,{n},2" for n in range(5, 9)]
    assert answer(*open_four, "0,0,1", "0,7,1", "14,0,1")[-2] == "MESSAGE defences none"
    assert answer("7,7,2")[-2] == "MESSAGE no threat found"


def test_a_cold_brain_answers_every_step_of_yixin_boards_openings():
    three, point = ["7,7", "6,7", "5,7"], r"\d+ \d+"
    four, board = [*three, "8,7"], ["yxboard", "7,7,2", "6,7,1", "5,7,2"]
    steps = {
        ("yxswap2step1",): [f"SWAP2 MOVE{n} {point}" for n in (1, 2, 3)],
        (*board, "done", "yxswap2step2"): ["SWAP2 SWAP1 YES"],
        (*board, "1,1,1", "2,2,2", "done", "yxswap2step3"): ["SWAP2 SWAP2 YES"],
        ("yxsoosorvstep1",): ["SOOSORV MOVE1 7 7", ".*MOVE2 [6-8] [6-8]", ".*MOVE3 [5-9] [5-9]"],
        ("yxsoosorvstep2", *three, "done"): ["SOOSORV SWAP1 NO"],
        ("yxsoosorvstep3", *three, "done"): [f"SOOSORV MOVE4 {point} [1-8]"],
        ("yxsoosorvstep4 2", *four, "done"): ["SOOSORV SWAP2 NO"],
        ("yxsoosorvstep5 2", *four, "done"): [
            f"SOOSORV MOVE5 {words}" for words in ("REFRESH", point, point, "DONE")
        ],
        ("yxsoosorvstep6", *four, "1,2", "done"): ["SOOSORV MOVE5C 1 2"],
    }
    for commands, wanted in steps.items():
        _, *lines = cold("START 15 15", "INFO rule 2", *commands)
        assert re.fullmatch("\n".join(f"MESSAGE {words}" for words in wanted), "\n".join(lines))


def test_soosorv_offers_no_mirror_images_and_counts_on_the_worst_offer():
    def at(x, y):
        return 15 * y + x

    # The four stones lie along y = 7, so 6,6 mirrors 6,8, and 7,6 mirrors 7,8.
    four = [at(7, 7), at(6, 7), at(5, 7), at(8, 7)]
    for_white = {at(6, 6): -0.6, at(6, 8): -0.6, at(7, 6): -0.1, at(7, 8): -0.1, at(9, 7): 0.3}
    shares = []

    def search(moves, share):
        shares.append(share)
        if len(moves) == 3:
            return azjax.Thought(four[3], -0.2)
        options = [azjax.Option([fifth]) for fifth in for_white]
        return azjax.Thought(0, for_white.get(moves[-1], 0.9), options=options)

    def answer(step, moves, offers=0):
        shares.clear()
        lines = Soosorv(Stones(15, {}), search).answer(step, moves, offers)
        assert sum(shares) == pytest.approx(1)
        return lines

    assert answer(2, four[:3]) == ["SWAP1 YES"]
    assert answer(3, four[:3]) == ["MOVE4 8 7 2"]
    assert (answer(4, four, 2), answer(4, four, 3)) == (["SWAP2 NO"], ["SWAP2 YES"])
    assert answer(5, four, 3)[1:-1] == ["MOVE5 6 6", "MOVE5 7 6", "MOVE5 9 7"]
    assert len(set(answer(5, four, 8)[1:-1])) == 8
    assert answer(6, [*four, at(6, 6), at(9, 7), at(7, 6)]) == ["MOVE5C 9 7"]


@pytest.mark.slow
@pytest.mark.parametrize(("chosen", "used"), [(None, "cpu"), ("cuda", "cuda")])
@pytest.mark.parametrize(("flags", "work"), [([], "_serve"), (["--warm"], "_warm")])
def test_jax_is_kept_to_the_cpu_unless_the_user_has_chosen(flags, work, chosen, used):
    script = (
        "from azjax.interfaces.gomocup import main;"
        f"main.{work} = lambda _: print(__import__('jax').config.jax_platforms); main.main()"
    )
    environment = {name: value for name, value in os.environ.items() if name != "JAX_PLATFORMS"}
    environment |= {"JAX_PLATFORMS": chosen} if chosen else {}
    said = subprocess.check_output([sys.executable, "-c", script, *flags], env=environment)
    assert said.split() == [used.encode()]


@pytest.mark.parametrize(("limit", "left"), [(10_500, 10), (1, 8)])
def test_the_engines_that_were_used_longest_ago_are_removed(tmp_path, monkeypatch, limit, left):
    from azjax.models import stored_engine

    files = [tmp_path / f"{number:032x}.engine" for number in range(14)]
    draft, foreign = draft_of(files[0], 7), tmp_path / "my.engine"
    for age, path in enumerate([foreign, draft, *files[:-1]]):
        stored_engine.write_compiled(bytes(950), path)
        os.utime(path, (age, age))
    monkeypatch.setattr(stored_engine, "MAX_CACHE_BYTES", limit)
    assert stored_engine.read_compiled(files[0])
    stored_engine.write_compiled(bytes(950), files[-1])
    assert set(tmp_path.iterdir()) == {foreign, files[0], *files[1 - left :]}


def test_a_missing_model_is_an_error_line():
    replies, _ = converse("START 15", "BOARD", "1,1,1", AZJAX_MODEL="nothing")
    assert len(replies) == 1 and replies[0].startswith("ERROR there is no model nothing")


def test_a_zipped_model_leaves_no_unpacked_copy_behind(tmp_path):
    packed, scratch = tmp_path / "net.zip", tmp_path / "scratch"
    copy_model(find_model("gomoku15"), packed)
    scratch.mkdir()
    replies, _ = converse("START 15", "END", AZJAX_MODEL=str(packed), TMPDIR=str(scratch))
    assert replies == ["OK"] and not list(scratch.glob("azjax-model-*"))


def test_warming_refuses_a_negative_limit():
    said = subprocess.run([*BRAIN, "--warm", "--memory=-350"], capture_output=True, text=True)
    assert said.returncode == 2 and "cannot be negative" in said.stderr


@pytest.fixture(scope="module")
def warmed():
    """The stored file of a brain that is warm for renju on one core."""
    command = [*BRAIN, "--warm", "--rule", "renju", "--cores", "1"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return Path(re.fullmatch(r"Ready for renju 15x15 on 1 core, [\d,]+ nodes: (.*)\n", said)[1])


class Dialogue:
    """A running brain, whose input stays open."""

    def __init__(self, process):
        self.process = process

    def send(self, *lines):
        print(*lines, sep="\n", file=self.process.stdin, flush=True)

    def until(self, pattern):
        """The lines up to and with the first that matches."""
        lines = []
        while not lines or not re.fullmatch(pattern, lines[-1]):
            lines.append(self.process.stdout.readline().strip())
            assert lines[-1] and not lines[-1].startswith(("ERROR", "UNKNOWN")), lines
        return lines


@pytest.fixture
def brain(warmed):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(BRAIN, **pipes) as process:
        yield Dialogue(process)
        process.kill()


@pytest.mark.slow
def test_max_node_is_exact_and_the_line_is_reported(warmed):
    settings = *WARM_GAME, "INFO max_node 33"
    replies, messages = converse(*settings, "BEGIN", "INFO max_node 7", *FOUR_TO_BLOCK, "END")
    assert re.fullmatch(f"OK {MOVE} 4,3", " ".join(replies))
    assert re.fullmatch(r"MESSAGE win \d+% simulations 33 line( [a-o]\d+)+", messages[-2])
    assert "simulations 7 line e12" in messages[-1]


@pytest.mark.slow
def test_a_session_as_yixin_board_holds_it(brain):
    brain.send("info show_detail 1", "yxshowinfo", "START 15 15")
    assert re.fullmatch(r"MESSAGE INFO MAX_THREAD_NUM \d+", brain.until("OK")[0])
    brain.send("INFO rule 2", "INFO thread_num 1", "INFO max_node 1000000000", "yxhashclear")

    # Row 3, column 7 would make a double three. Black's stones are the person's.
    black, white = ["3,5", "3,6", "5,7", "4,7"], ["14,0", "12,0", "10,0", "8,0"]
    stones = [line for b, w in zip(black, white, strict=True) for line in (f"{b},2", f"{w},1")]
    brain.send("start 15 15", "yxboard", *stones, "done", "yxshowforbid")
    assert brain.until("FORBID.*") == ["OK", "FORBID 0307."]
    brain.send("yxquerydatabaseone", "1,1", "done", "yxstop", "yxboard", "done", "yxshowforbid")
    assert brain.until("FORBID.*") == ["MESSAGE 'yxquerydatabaseone' is not supported", "FORBID ."]

    # With no limit it thinks until it is stopped, and shows its best move meanwhile.
    brain.send("INFO timeout_turn 100000000", "board", "7,7,2", "done")
    brain.until(f"MESSAGE REALTIME BEST {MOVE}")
    brain.send("yxstop")
    *_, summary, move = brain.until(MOVE)
    row, column = map(int, move.split(","))
    assert f"line {'abcdefghijklmno'[column]}{15 - row} " in summary

    brain.send("INFO max_node 20", "yxboard", "7,7,1", "6,8,2", "done", "yxnbest 6")
    listed = [re.match(r"MESSAGE \(\d\) win \d+% .*line (\w+)", s) for s in brain.until(MOVE)]
    assert len({line[1] for line in listed if line}) >= 2

    brain.send("INFO max_node 1000000000", "yxhashclear", "yxnbest 2", "yxstop")
    assert any(line.startswith("MESSAGE (1) win") for line in brain.until(MOVE))

    brain.send("board", "7,7,2", "done")
    brain.until(f"MESSAGE REALTIME BEST {MOVE}")
    brain.send("end")
    assert brain.process.wait(timeout=60) == 0


@pytest.mark.slow
def test_the_search_keeps_to_the_centre_to_blocks_and_to_nbestsym(brain):
    brain.send("yxshowinfo", *WARM_GAME, "INFO max_node 20", "BEGIN")
    assert brain.until(MOVE)[-1] == "7,7"

    brain.send("yxblock", "4,3", "done", *FOUR_TO_BLOCK, "yxblockreset", *FOUR_TO_BLOCK)
    assert brain.until(MOVE)[-1] != "4,3" == brain.until(MOVE)[-1]

    for nbestsym in (0, 1):
        brain.send(f"info nbestsym {nbestsym}", "yxboard", "7,7,2", "done", "yxnbest 4")
        listed = re.findall(r"\(\d\) win .*? line (\w)(\d+)", "\n".join(brain.until(MOVE)))
        offsets = {frozenset([abs(ord(x) - ord("h")), abs(int(y) - 8)]) for x, y in listed}
        assert len(listed) > 1 and (len(offsets) == len(listed)) == bool(nbestsym)


@pytest.mark.slow
def test_swap2_with_the_network(brain):
    brain.send(*WARM_GAME, "INFO max_node 8")
    brain.send("SWAP2BOARD", "7,7", "0,0", "8,7", "0,14", "7,8", "DONE")
    assert brain.until(f"SWAP|{MOVE}")[-1] == "SWAP"
    brain.send("SWAP2BOARD", "0,0", "7,7", "14,0", "8,7", "0,14", "DONE")
    assert brain.until(f"SWAP|{MOVE}")[-1] != "SWAP"
    brain.send("INFO timeout_turn 500", "SWAP2BOARD", "DONE")
    *_, message, proposal = brain.until(f"{MOVE} {MOVE} {MOVE}")
    assert message.endswith("for White") and len(set(proposal.split())) == 3


@pytest.mark.slow
def test_yixin_boards_openings_with_the_network(brain):
    brain.send("yxshowinfo", *WARM_GAME, "INFO max_node 16")
    brain.send("yxboard", "7,7,2", "0,0,1", "8,7,2", "done", "yxswap2step2")
    assert brain.until("MESSAGE SWAP2.*")[-1].endswith("SWAP1 YES")
    brain.send("yxboard", "0,0,2", "7,7,1", "14,0,2", "8,7,1", "0,14,2", "done", "yxswap2step3")
    assert brain.until("MESSAGE SWAP2.*")[-1].endswith("SWAP2 NO")

    four = "7,7", "6,7", "6,8", "0,0"
    brain.send("yxsoosorvstep4 2", *four, "done", "yxsoosorvstep6", *four, "7,8", "14,3", "done")
    assert brain.until("MESSAGE SOOSORV.*")[-1].endswith("SWAP2 NO")
    assert brain.until("MESSAGE SOOSORV.*")[-1].endswith("MOVE5C 14 3")


@pytest.mark.slow
def test_a_warm_brain_imports_no_library_for_networks_or_checkpoints(warmed):
    script = (
        "import sys; from azjax.interfaces.gomocup.main import BackgroundModel, Brain;"
        "Brain(BackgroundModel(None), print).serve(sys.argv[1:]); print(*sys.modules)"
    )
    commands = *WARM_GAME, "INFO max_node 2", "BEGIN"
    said = subprocess.run([sys.executable, "-c", script, *commands], capture_output=True, text=True)
    assert "simulations 2" in said.stdout
    assert not {"flax", "optax", "orbax.checkpoint"} & set(said.stdout.split())


@pytest.mark.slow
def test_a_damaged_engine_is_not_run(warmed, tmp_path):
    from azjax.models.stored_engine import read_compiled

    copy = Path(shutil.copy(warmed, tmp_path))
    assert read_compiled(copy)
    flip_a_bit(tmp_path)
    assert read_compiled(copy) is None


@pytest.mark.slow
def test_the_brain_plays_renju_through_our_own_manager(warmed):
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
    model = mock.Mock(**{"searcher.return_value": None})
    game = ["START 15", "BEGIN"]
    commands = ["INFO timeout_match 30000", *game, "INFO time_left 1500", *game, *game]
    with mock.patch("azjax.interfaces.gomocup.protocol.time", monotonic=lambda: 0.0):
        Brain(model, lambda line: None).serve(commands)
    allowed = [call.args[0] for call in model.searcher.call_args_list]
    assert allowed == pytest.approx([1.77, 0.06, 1.77])


def test_the_tree_is_sized_by_max_memory():
    spec = read_spec(find_model("gomoku15"))
    limits = 70 * 2**20, 350 * 2**20, 0
    assert [tree_capacity(spec, limit) for limit in limits] == [1024, 16384, 32768]
