"""The web board's routes and its guards, around a scripted engine."""

import base64
import json
import threading

import httpx
import pytest
from fastapi import Response
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from azjax.interfaces.web.hosts import HostCheck
from azjax.interfaces.web.schema import MAX_STUDY_BODY_BYTES
from azjax.interfaces.web.shared_model import MAX_DEEP_SEARCHES
from tests.helpers import wait_until
from tests.interfaces.web_server import Server, TopLeftEngine

GAME = {"sgf": "(;GM[4]RE[W+T];B[hh];W[ig](;B[gg])(;B[hh]))"}
FIVE = "(;GM[4];B[aa];W[ab];B[ba];W[bb];B[ca];W[cb];B[da];W[db];B[ea])"


@pytest.fixture(scope="module")
def server():
    running = Server(hosts=["lab.example"])
    yield running
    running.stop()


@pytest.fixture(scope="module")
def client(server):
    with httpx.Client(base_url=server.address, timeout=120, trust_env=False) as opened:
        yield opened


@pytest.mark.parametrize(
    ("header", "allowed", "is_let_in"),
    [
        ("localhost:8080", [], True),
        ("127.0.0.1", [], True),
        ("[::1]:80", [], True),
        ("Board.LocalHost.", [], True),
        ("other.example", [], False),
        ("localhost.other.example", [], False),
        ("127.0.0.1.other.example", [], False),
        ("", [""], False),
        ("lab.example:443", ["https://Lab.example/proxy/8080/"], True),
        ("x.lab.example", ["*.lab.example"], True),
        ("xlab.example", ["*.lab.example"], False),
        ("other.example", ["*"], True),
        ("127.0.0.2:8080", [], True),
        ("Lab.example.:80", ["lab.example"], True),
        ("[2001:db8::1]:80", ["[2001:db8::1]"], True),
        ("lab.example", ["www.lab.example"], False),
        ("lab.example", ["*lab.example", "l*.example"], False),
    ],
)
def test_which_hosts_are_answered(header, allowed, is_let_in):
    client = TestClient(HostCheck(Response(), allowed))  # in this process, with no socket
    assert client.get("/", headers={"Host": header}).status_code == (200 if is_let_in else 403)


def test_another_hosts_request_is_refused_with_the_way_out(client):
    for route in ("/", "/options", "/static/app.js"):
        refusal = client.get(route, headers={"Host": "other.example:8080"})
        assert refusal.status_code == 403 and "--allow-host other.example" in refusal.text
        assert client.get(route, headers={"Host": "lab.example"}).status_code == 200


@pytest.mark.parametrize(
    ("route", "fields", "status", "reason"),
    [
        ("try", {"moves": [112]}, 400, "h8, is already taken"),
        ("try", {"moves": [10**30]}, 400, "off the board"),
        ("try", {"moves": [0], "node": 4}, 400, "already taken"),
        ("try", {"moves": [0], "node": -1}, 400, "no node -1"),
        ("play", {"moves": [0]}, 400, "No game is being played"),
        ("play_on", {}, 400, "say who plays"),
        ("delete", {}, 400, "in the game itself"),
        ("reply", {}, 400, "not an engine's turn"),
        ("review", {"moves": [112], "evaluations": []}, 400, "needs 2 evaluations"),
        ("analyse", {"simulations": 50_001}, 422, "50000"),
        ("analyse", {"only": ["h8"]}, 400, "already taken"),
        ("analyse", {"only": []}, 400, "at least one"),
        ("analyse", {"only": [0], "exclude": ["a15"]}, 400, "exclude fewer"),
        ("analyse", {"exclude": [10**30]}, 400, "from 0 to 224"),
        ("defences", {"game": {"sgf": FIVE}}, 400, "won by Black"),
        ("solve", {"seconds": 61}, 422, "60"),
        ("undo", {"game": {"sgf": "(;GM[4]" + ";C[]" * 5000 + ")"}}, 400, "limit of 5,000"),
        ("undo", {"game": {"sgf": "(;GM[4]SZ[9])"}}, 400, "choose from 13, 15, 20"),
    ],
)
def test_a_refusal_names_its_cause(client, route, fields, status, reason):
    answer = client.post(f"/study/{route}", json={"game": GAME, **fields})
    assert answer.status_code == status and reason in answer.json()["detail"]


def test_a_league_is_listed_and_a_body_past_the_limit_is_refused(client):
    league = "".join(f"(;GM[4]PB[{n}]C[{'x' * 1000}];B[hh])" for n in range(400))
    games = client.post("/study/open", json={"text": league}).json()["games"]
    assert [game["players"][0] for game in games] == [str(n) for n in range(400)]
    chosen = client.post("/study/open", json={"text": league, "number": 400}).json()
    assert chosen["view"]["players"] == ["399", ""]
    assert client.post("/study/open", content=b" " * (MAX_STUDY_BODY_BYTES + 1)).status_code == 413


@given(st.text(st.sampled_from("[]()\\;:BCW ab\n五"), max_size=12))
def test_any_comment_comes_back_and_spoils_no_move(client, text):
    view = client.post("/study/comment", json={"game": GAME, "node": 1, "text": text}).json()
    assert view["nodes"][1].get("comment", "") == text.strip()
    assert [node.get("move") for node in view["nodes"]] == [None, "h8", "i9", "g9", "h8"]


def test_hanging_up_stops_a_search_and_few_deep_ones_run_at_once(client, server):
    server.engine.holds_from = 0
    request = client.build_request(
        "POST", "/study/analyse", json={"game": GAME, "simulations": 9999}
    )
    answers = [client.send(request, stream=True) for _ in range(MAX_DEEP_SEARCHES)]
    streams = [map(json.loads, answer.iter_lines()) for answer in answers]
    for updates in streams:
        assert next(u for u in updates if "evaluation" in u)["evaluation"]["win_rate"] == 0.6
    assert "busy" in client.send(request).json()["error"]
    for answer in answers:
        answer.close()
    wait_until(lambda: not server.engine.searches)
    server.engine.holds_from = None
    assert client.send(request).json()["done"]


def test_the_server_answers_while_it_compiles(monkeypatch):
    compiled, think = threading.Event(), TopLeftEngine.think
    monkeypatch.setattr(TopLeftEngine, "think", lambda *args: compiled.wait(120) and think(*args))
    running = Server()
    try:
        with httpx.Client(base_url=running.address, timeout=120, trust_env=False) as client:
            game = client.post("/study/new", json={}).json()["game"]
            with client.stream("POST", "/study/analyse", json={"game": game}) as answer:
                updates = map(json.loads, answer.iter_lines())
                assert next(updates) == {"compiling": True}
                compiled.set()
                assert list(updates)[-1]["done"]
    finally:
        compiled.set()
        running.stop()


@pytest.fixture
def post(client, request):
    def send(route, **fields):
        answer = client.post(route, json={"client_session_id": request.node.name, **fields})
        return answer.raise_for_status().json()

    return send


def test_a_session_loads_a_record_by_its_name_or_under_another_rule(post):
    psq = base64.b64encode(b"8,8\n9,7\n").decode()
    assert post("/load", base64=psq, name="5_9_5_1.psq", size=15)["result"].startswith("black won")
    as_go = post("/load", text="(;GM[1]SZ[15]KM[6.5];B[hh])", as_rule="standard")
    assert as_go["rule"] == "standard"


def test_a_game_of_go_is_refused_by_name(client):
    fields = {"client_session_id": "go", "text": "(;GM[1]SZ[19]KM[6.5];B[pd];W[dp])"}
    answer = client.post("/load", json=fields)
    assert answer.is_client_error and "a game of Go" in answer.text


def test_a_session_loads_a_line_of_two_moves_by_its_number(post):
    assert post("/load", text="h8 i9 *\ng7 g8", number=2)["main_line"] == [[8, 6], [7, 6]]


def test_a_session_extends_and_cuts_a_loaded_game_at_its_end_whatever_its_result(post):
    line = [[7, 7], [6, 8], [6, 6]]
    assert post("/load", text=GAME["sgf"])["result"] == "white won on time"
    assert post("/review")["mistakes"] == []
    longer = post("/make_move", x=0, y=0)
    assert (longer["main_line"], longer["mistakes"]) == ([*line, [0, 0]], None)
    assert longer["sgf"].split("RU[Freestyle]")[1].split() == [";B[hh];W[ig];B[gg];W[aa])"]
    assert post("/go_to", move_count=4)["moves"] == longer["moves"]

    post("/load", text=GAME["sgf"])
    shorter = post("/undo")
    assert (shorter["main_line"], shorter["result"]) == (line[:2], None)
    assert shorter["sgf"].split("RU[Freestyle]")[1].split() == [";B[hh];W[ig])"]

    assert post("/load", text="a1 a2 b1 b2 c1 c2 d1 d2 e1")["result"] == "black won by a five"
    assert len(post("/undo")["main_line"]) == 8
    other = post("/make_move", x=0, y=0)
    assert other["main_line"] == other["moves"] and "RE[" not in other["sgf"]


def test_a_session_that_plays_on_keeps_only_a_result_that_the_board_shows(post):
    post("/load", text=GAME["sgf"])
    assert post("/play_on", human_color="white")["result"] is None
    post("/load", text="a1 a2 b1 b2 c1 c2 d1 d2 e1")
    assert post("/play_on", human_color="white")["result"] == "black won by a five"


def test_a_sessions_try_away_from_the_end_leaves_the_game_as_it_was(post):
    post("/load", text=GAME["sgf"])
    reviewed = post("/review")
    post("/go_to", move_count=2)
    for board in (post("/make_move", x=0, y=0), post("/undo"), post("/undo")):
        assert all(board[key] == reviewed[key] for key in ("main_line", "mistakes", "sgf"))
    played_on = post("/play_on", human_color="black")
    assert (played_on["main_line"], played_on["players"]) == ([[7, 7], [0, 0]], ["person", "azjax"])
    assert post("/undo")["main_line"] == []


def test_a_directed_hint_leaves_the_positions_win_rate_alone(post):
    post("/load", text="h8 i9")
    assert post("/hint", exclude=["a15", 1])["candidates"][0]["move"] == "c15"
    board = post("/hint", only=["c4"])
    assert [(move["move"], move["value"]) for move in board["candidates"]] == [("c4", -0.4)]
    assert board["win_rate"] == 0.6
