"""A real server on loopback: its API, and its page in Chromium."""

import base64
import concurrent.futures
import os
import re
import shutil
import subprocess
import time

import httpx
import pytest
from fastapi import HTTPException
from playwright.sync_api import expect, sync_playwright

from azjax.interfaces.web.tables import IDLE_SECONDS, MAX_GAMES, Tables
from tests.helpers import AZJAX

pytestmark = pytest.mark.xdist_group("web")
NEARLY_WON = "a1 a2 b1 b2 c1 c2 d1 d2"
HUNG_MS = 300_000  # Only to end a hang: on a slow CPU, a review takes half a minute.
QUIET = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"


@pytest.fixture(scope="module")
def address():
    with subprocess.Popen(
        [*AZJAX, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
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
    tables = Tables(lambda: now[0])
    for number in range(MAX_GAMES):
        tables.open(str(number), number)
    now[0] = 10
    tables.find("0")
    tables.open("one too many", None)
    with pytest.raises(HTTPException):
        tables.find("1")
    now[0] = IDLE_SECONDS + 5
    assert tables.find("0").game == 0
    with pytest.raises(HTTPException, match="expired"):
        tables.find("2")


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
        ("/load", 400, {"text": "h8 i9\ng7 g8"}, "could be one game or 2 games"),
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


@pytest.fixture(scope="module")
def browser():
    chromium = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


class Page:
    def __init__(self, browser, address, **device):
        self.page, self.complaints = browser.new_page(**device), []
        self.page.on("console", lambda m: m.type == "error" and self.complaints.append(m.text))
        self.page.on("pageerror", lambda error: self.complaints.append(error))
        self.page.on("request", lambda r: address in r.url or self.complaints.append(r.url))
        self.page.set_default_timeout(HUNG_MS)
        self.page.goto(address)
        self.wait_for("Your move")

    def __getattr__(self, name):
        return getattr(self.page, name)

    def wait_for(self, status):
        expect(self.locator("body:not(.busy) #status")).to_have_text(
            re.compile(status), timeout=HUNG_MS
        )

    def wait_for_move(self, count):
        expect(self.locator("#move-count")).to_have_text(
            re.compile(rf"Move {count}\b"), timeout=HUNG_MS
        )
        self.wait_for(".")

    def start(self, **choices):
        for name, value in choices.items():
            self.select_option(f"#{name}", value)
        with self.expect_response(re.compile("new_game|load")):
            self.click("#start")
        self.wait_for(".")

    def game(self):
        return self.evaluate("JSON.parse(sessionStorage.last)")

    def play(self, row, column, how="click"):
        cell = self.locator("#board").bounding_box()["width"] / 16.1
        with self.expect_response("**/make_move"):
            getattr(self.page, how)(
                "#board", position={"x": (1.05 + column) * cell, "y": (1.05 + row) * cell}
            )
        self.wait_for(".")


@pytest.fixture
def page(browser, address, request):
    page = Page(browser, address, **getattr(request, "param", {}))
    yield page
    page.close()
    assert not page.complaints


@pytest.mark.slow
@pytest.mark.parametrize(("colour", "stone"), [("black", 1), ("white", -1)])
def test_a_whole_game_in_the_browser(page, colour, stone):
    page.start(colour=colour)
    for row, column in [(r, c) for r in (0, 14, 2, 12) for c in range(0, 15, 3)]:
        if not page.game()["game_over"] and not page.game()["board_state"][row][column]:
            page.play(row, column)
            assert page.game()["board_state"][row][column] == stone
    page.wait_for("The engine wins")
    assert len(page.game()["winning_line"]) >= 5


@pytest.mark.slow
def test_keyboard_hint_reload_undo_and_download(page):
    for key in ("Enter", "ArrowUp", "Enter"):
        page.press("#board", key)
    page.wait_for_move(2)
    assert page.game()["moves"][0] == [6, 7]
    page.click("#hint")
    expect(page.locator("#candidates li").first).to_contain_text("%", timeout=HUNG_MS)
    page.reload()
    page.wait_for_move(2)
    with page.expect_download() as download:
        page.click("#download")
    assert ";B[hg];W[" in download.value.path().read_text()
    page.click("#undo")
    page.wait_for_move(0)


@pytest.mark.slow
def test_engine_against_engine_pauses_steps_and_finishes(page):
    page.start(mode="ai_vs_ai", level="medium", level2="beginner")
    page.wait_for_move("[2-9]")
    page.click("#pause")
    page.wait_for("paused")
    count = page.game()["move_count"]
    time.sleep(0.8)
    page.click("#step")
    page.wait_for_move(count + 1)
    page.click("#pause")
    page.wait_for("wins")


@pytest.mark.slow
def test_analysis_of_an_uploaded_record(page):
    record = b"(;SZ[15]PB[<img src=x>];B[hh];W[aa];B[ih];W[ac];B[jh];W[ae])"
    page.select_option("#mode", "analysis")
    page.set_input_files("#file", {"name": "a.sgf", "mimeType": "text/plain", "buffer": record})
    page.start()
    expect(page.locator("#black-label")).to_contain_text("<img src=x>", timeout=HUNG_MS)
    assert page.locator("img").count() == 0 and None not in page.game()["win_rates"]
    page.click("#first")
    page.click("#forward")
    page.wait_for_move(1)
    page.play(6, 8)
    page.wait_for("a try")
    expect(page.locator("#candidates li").first).to_be_visible(timeout=HUNG_MS)
    assert len(page.game()["main_line"]) == 6
    page.click("#play-on")
    page.wait_for("Your move")
    page.play(0, 0)
    page.wait_for_move(4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        {
            "viewport": {"width": 375, "height": 667},
            "device_scale_factor": 3,
            "has_touch": True,
            "is_mobile": True,
        }
    ],
    indirect=True,
)
def test_a_phone(page):
    page.play(3, 11, "tap")
    assert page.game()["moves"][0] == [3, 11]
    box = page.locator("#board").bounding_box()
    assert box["width"] > 350 and box["y"] + box["height"] < 667
    assert page.evaluate("[document.body.scrollWidth, board.width]") == [375, 3 * box["width"]]


@pytest.mark.slow
def test_a_lost_connection_and_an_expired_game_have_a_way_on(page):
    page.play(7, 7)
    page.route("**/undo", lambda route: route.abort())
    page.click("#undo")
    expect(page.locator("#problem")).to_contain_text("cannot be reached")
    page.evaluate("sessionStorage.game = 'forgotten'")
    page.click("#way-on")
    expect(page.locator("#problem")).to_contain_text("expired")
    page.click("#way-on")
    expect(page.locator("#problem")).to_be_hidden()
    page.play(0, 0)
    page.wait_for_move(4)
    page.complaints[:] = [words for words in page.complaints if "Failed to load" not in words]
