"""`azjax serve` itself, with the shipped model, on loopback."""

import base64
import concurrent.futures
import json
import subprocess

import httpx
import pytest
from fastapi import HTTPException

from azjax.interfaces.web.sessions import IDLE_SECONDS, MAX_SESSIONS, SessionStore
from tests.helpers import AZJAX

NEARLY_WON = "a1 a2 b1 b2 c1 c2 d1 d2"
HUNG_MS = 300_000  # Only to end a hang: on a slow CPU, a review takes half a minute.


@pytest.fixture(scope="module")
def address():
    with subprocess.Popen(
        [*AZJAX, "serve", "--port", "0", "--allow-host", "lab.example"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield next(line for line in server.stdout if "http" in line).split()[1]
        finally:
            server.terminate()


@pytest.fixture
def post(address, request):
    with httpx.Client(base_url=address, timeout=HUNG_MS / 1000, trust_env=False) as client:

        def send(route, status=200, session=request.node.name, **fields):
            answer = client.post(route, json={"client_session_id": session, **fields})
            assert status in (None, answer.status_code), answer.text
            return answer.json() if status else answer

        yield send


def test_games_expire_and_the_least_recently_used_goes_first():
    now = [0]
    sessions = SessionStore(lambda: now[0])
    for number in range(MAX_SESSIONS):
        sessions.open(str(number), number)
    now[0] = 10
    sessions.find("0")
    sessions.open("one too many", None)
    with pytest.raises(HTTPException):
        sessions.find("1")
    now[0] = IDLE_SECONDS + 5
    assert sessions.find("0").game == 0
    with pytest.raises(HTTPException, match="expired"):
        sessions.find("2")


@pytest.mark.slow
def test_a_game_by_the_api(post):
    start = post("/new_game", n_simulations=8)
    assert (start["move_count"], start["game_over"], start["winner"]) == (0, False, None)
    other = post("/new_game", session="other", human_color="white", n_simulations=8)
    board = post("/make_move", x=2, y=7)
    assert (board["move_count"], board["board_state"][2][7]) == (2, 1)
    assert sorted(cell for row in board["board_state"] for cell in row if cell) == [-1, 1]
    assert post("/state", session="other") == other and other["move_count"] == 1
    assert post("/undo") == start
    assert ";B[hc];W[" in board["sgf"]


@pytest.mark.slow
def test_refusals_give_the_reason_and_change_nothing(post):
    post("/new_game", n_simulations=8)
    before = post("/make_move", x=7, y=7)
    for route, status, fields, reason in [
        ("/make_move", 400, {"x": 7, "y": 7}, "h8, is already taken"),
        ("/make_move", 400, {"x": 0, "y": 15}, "off the board"),
        ("/make_move", 400, {"x": 10**30, "y": 0}, "off the board"),
        ("/make_move", 409, {"x": 0, "y": 0, "move_count": 0}, "out of turn"),
        ("/make_move", 422, {"x": "0", "y": 0}, "x: Input should be a valid integer"),
        ("/make_move", 422, {"x": True, "y": 0}, "valid integer"),
        ("/make_move", 404, {"x": 0, "y": 0, "session": "nobody"}, "unknown"),
        ("/ai_vs_ai_step", 409, {}, "not a game between two engines"),
        ("/new_game", 422, {"n_simulations": 1601}, "1600"),
        ("/new_game", 422, {"session": "x" * 129}, "128"),
        ("/new_game", 400, {"size": 14}, "choose from 13, 15, 20"),
        ("/load", 400, {"text": "(;SZ[9];B[aa])"}, "choose from 13, 15, 20"),
        ("/load", 400, {"text": "h8 i9\ng7 gg"}, "ine 2: 'gg', after move 3, is not a move"),
        ("/load", 400, {"base64": "é"}, "not valid base64"),
    ]:
        assert reason in post(route, status, **fields)["detail"]
    assert post("/load", None, text="h8" * 200_000).status_code == 413
    assert post("/state") == before

    post("/load", base64=base64.b64encode(NEARLY_WON.encode()).decode())
    won = post("/make_move", x=14, y=4)
    assert (won["winner"], won["win_rate"]) == ("black", 1)
    assert won["winning_line"] == [[14, column] for column in range(5)]
    assert "after the end" in post("/make_move", 400, x=0, y=0)["detail"]


@pytest.mark.slow
def test_a_double_click_makes_one_move(post):
    post("/new_game", n_simulations=400)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: post("/make_move", None, x=7, y=7), range(3)))
    assert sorted(answer.status_code // 100 for answer in answers) == [2, 4, 4]
    assert post("/state")["move_count"] == 2


@pytest.mark.slow
def test_the_real_engine_streams_an_analysis_and_answers_swap2(address):
    def updates(route, **fields):
        answer = httpx.post(f"{address}/study/{route}", json=fields, timeout=300, trust_env=False)
        return [json.loads(line) for line in answer.raise_for_status().iter_lines()]

    open_three = {"sgf": "(;GM[4];B[hh];W[aa];B[ih];W[oa];B[jh];W[ao])"}
    last = updates("analyse", game=open_three, simulations=8)[-1]
    assert last["done"] and last["evaluation"]["win_rate"] == 1
    assert last["evaluation"]["candidates"][0]["move"] in ("g8", "k8")

    seats = [{"name": "Ann"}, {"name": "azjax", "level": "medium"}]
    (view,) = updates("new", seats=seats, swap2=True)
    (view,) = updates("play", game=view["game"], moves=[112, 0, 113])  # White is in a corner.
    assert updates("reply", game=view["game"])[-1] == {"done": True, "choice": "black"}


@pytest.mark.slow
def test_on_loopback_it_answers_only_to_the_hosts_allowed(address):
    for host, status in (("other.example", 403), ("lab.example", 200), ("localhost:1", 200)):
        assert httpx.get(address, headers={"Host": host}, trust_env=False).status_code == status
