"""The web board's page in a browser, at a desktop's size and at a phone's."""

import io
import zipfile

import pytest
from playwright.sync_api import expect, sync_playwright
from sgfmill import sgf_grammar

from azjax.interfaces.web.schema import MAX_FILE_BYTES
from azjax.records.reading import records_in
from azjax.records.record import Choices
from tests.helpers import wait_until
from tests.interfaces.web_browser import DEVICES, Visitor, launch
from tests.interfaces.web_server import Server

pytestmark = pytest.mark.slow
# h8 i9 a1 g7 i8, with a label and a second line. The scripted engine dislikes a1.
RESIGNED = (
    "(;GM[4]SZ[15]PB[<img src=x>]PW[Bo]DT[2024-05-01]RE[B+R];B[hh]LB[ih:X]C[<b>fine</b>]"
    "(;W[ig];B[ao];W[gi];B[ih])(;W[gg]C[or this]))"
)
PSQ = "Piskvorky 15x15, 11:11, 0\n8,8,0\n9,7,0\n7,7,0\n{}.zip\nBo.zip\n-1\n1,Freestyle15_2\n"


@pytest.fixture(scope="module")
def server():
    running = Server()
    yield running
    running.stop()


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    with sync_playwright() as playwright:
        yield launch(playwright, downloads)


@pytest.fixture(scope="module", params=DEVICES)
def visitor(request, browser, server, downloads):
    """One window for all the tests of a size, since opening one costs more than most tests."""
    device = DEVICES[request.param]
    with browser.new_context(**device) as context:
        yield Visitor(context.new_page(), server.address, device.get("has_touch", False), downloads)


@pytest.fixture
def user(visitor, server):
    visitor.arrives()
    yield visitor
    visitor.leaves()
    server.engine.holds_from = None
    assert not visitor.complaints


def saved_record(user):
    (record,) = records_in(user.saves()[1], Choices())
    return record


def lines_of(text):
    """The points of each line of an SGF, as another program reads them."""

    def lines(tree, before):
        moves = [node[c][0].decode() for node in tree.sequence for c in "BW" if c in node]
        below = [line for child in tree.children for line in lines(child, before + moves)]
        return below or [" ".join(before + moves)]

    return lines(sgf_grammar.parse_sgf_game(text.encode()), [])


def test_an_opened_game_is_not_changed_by_trying_or_undoing(user):
    user.opens(RESIGNED)
    user.sees(status="Black won by resignation", black_name="<img src=x>", moves="<b>fine</b>")
    assert user.locator("img, #moves p b").count() == 0
    user.presses("review")
    user.sees(mistakes_tab="Mistakes 1")
    user.presses("undo")
    user.sees(move_number="Move 4: g7")
    user.presses("forward")
    user.plays("k10 k11 k12")
    user.presses("back")
    user.sees(status="a variation", move_number="Move 7: k11", mistakes_tab="Mistakes 1")
    user.presses("forward")
    user.sees(move_number="Move 8: k12")
    user.presses("moves-tab")
    user.touches("#moves > .move:has-text('h8')")
    assert user.points(".mark") == ["i8"]

    name, text = user.saves()
    assert name == "img src=x vs Bo 2024-05-01.sgf"
    game, tried, better = "hh ig ao gi ih", "hh ig ao gi ih kf ke kd", "hh ig aa ba ca"
    assert lines_of(text) == [game, tried, better, "hh gg"]
    assert all(part in text for part in ("RE[B+R]", "LB[ih:X]", "C[or this]", "SBKV[10.00]"))


def test_a_result_is_listed_with_its_own_move_and_not_under_a_variation(user):
    user.opens("(;GM[4]RE[W+R];B[hh](;W[ig])(;W[gg]))")
    user.sees(moves="^1h82i9White won by resignation2g9$")


def test_variations_are_promoted_deleted_and_brought_back(user):
    user.opens(RESIGNED)
    expect(user.locator("#delete")).to_be_disabled()
    user.touches("#moves .variation .move")
    user.presses("promote")
    user.sees(status="^Black to move$")
    user.touches("#moves .variation .move:has-text('a1')")
    user.presses("delete")
    user.sees(message="Deleted 3 moves", move_number="Move 2: i9")
    user.presses("message-offer")
    user.sees(move_number="Move 3: a1")
    user.presses("promote", "last")
    user.sees(status="Black won by resignation")
    user.presses("comment")
    user.fill("#comment-text", "a ] and a \\")
    user.presses("comment-keep")
    user.sees(moves=r"a \] and a \\")
    assert saved_record(user) == records_in(RESIGNED, Choices())[0]


def test_playing_on_keeps_the_records_names_and_credits_the_new_moves(user):
    user.opens(PSQ.format("Ann"), "5_9_5_1.psq")
    user.sees(status="Black won without a five")
    user.presses("pause")
    user.fills_in(person="Cy", strength="2")
    user.sees(status="Your move", white_name="Cy", black_name=r"azjax \(medium\)")
    user.plays("k10")
    user.presses("resign")
    user.sees(status="Black won by resignation")
    text = user.saves()[1]
    assert lines_of(text) == ["hh ig gg", "hh ig gg kf aa"]
    assert all(part in text for part in ("PB[Ann.zip]", "RE[B+]", "(Black) and Cy (White)"))


def test_a_game_goes_on_with_its_own_players_after_a_review(user, server):
    user.starts(person="Cy", strength="5")
    user.plays("h8")
    user.presses("new-game")
    user.fill("[name=strength]", "0")
    user.touches("#players-dialog [data-close]")
    user.presses("review")
    user.waits()
    user.sees(mistakes_tab="Mistakes 0", status="paused")
    user.presses("pause")
    user.sees(status="Your move", white_name=r"azjax \(hard\)", facts="15 . 15 . Freestyle")
    server.engine.budgets.clear()
    user.plays("h9 h10")
    assert max(server.engine.budgets) == 100
    user.presses("undo")
    user.sees(move_number="Move 4")
    user.plays("j10 k10 l10")
    user.sees(status="White won by a five")
    assert len(user.points(".winning")) == 5
    user.locator("#status").scroll_into_view_if_needed()
    expect(user.locator("#new-game")).to_be_in_viewport(ratio=1)
    record = saved_record(user)
    assert (record.players, record.result) == (("Cy", "azjax (hard)"), "white")

    user.starts()
    user.sees(move_number="Move 0")
    user.presses("recent")
    user.touches("#recent-games button:has-text('10 moves')")
    user.sees(status="White won by a five", moves="h10")


def test_two_engines_pause_and_step_and_nothing_moves_under_the_pointer(user, server):
    boxes = "all => all.map(e => [e.offsetTop, e.offsetLeft, e.offsetWidth])"
    parts = user.locator("#table, #pause, #review, #stop, #back, #new-game, #record")
    before = parts.evaluate_all(boxes)
    user.starts(mode="engines", strength="3", strength2="9")
    user.sees(move_number="Move [1-9]", white_name="1,600 simulations")
    assert parts.evaluate_all(boxes) == before
    user.presses("pause", "review")
    user.sees(status="paused", mistakes_tab="Mistakes 0")
    user.waits()
    stones = len(user.points(".stone"))
    user.press("#step", "Enter")
    user.sees(move_number=f"Move {stones + 1}:", status="paused")
    expect(user.locator("#step")).to_be_focused()
    assert parts.evaluate_all(boxes) == before
    server.engine.holds_from = stones + 3  # Or that move would be on show only for a moment.
    user.presses("pause")
    user.sees(move_number=f"Move {stones + 3}:")
    assert user.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_foul_is_marked_and_its_refusal_is_in_sight_and_moves_nothing(user):
    user.opens('[Rule "renju"]\nf8 a15 g8 c15 h9 e15 h10 g15')
    assert user.points(".foul") == ["h8"]
    top = "document.getElementById('table').offsetTop"
    before = user.evaluate(top)
    user.points_at("h8")
    user.sees(message="h8, makes a double three", move_number="Move 8")
    expect(user.locator("#message")).to_be_in_viewport(ratio=1)
    assert user.evaluate(top) == before
    user.presses("back")
    assert user.points(".foul") == []


def test_the_game_comes_back_whole_after_a_reload_and_a_restart(user, server):
    user.plays("h8 a1")
    user.presses("review")
    user.sees(mistakes_tab="Mistakes 1")
    user.presses("pause")
    user.sees(status="Your move")
    user.route("**/study/new", lambda route: None)
    user.presses("new-game")
    user.fills_in(size="13")
    user.sees(status="Setting up")
    with user.expect_request("**/study/analyse"):  # A restarted server must compile again.
        user.reload()
    user.sees(status="Your move", facts="15 . 15", move_number="Move 4", mistakes_tab="Mistakes 1")

    server.engine.holds_from = 5
    user.points_at("h9")
    user.sees(status="thinking")
    wait_until(lambda: server.engine.searches)
    server.stop()
    user.sees(message="cannot be reached")
    server.start()
    user.sees(status="Your move", move_number="Move 6")
    expect(user.locator("#message")).to_be_hidden()
    expect(user.locator("#graph .game")).to_have_attribute("data-known", "7")


def test_an_unknown_value_looks_unknown_and_a_stopped_review_goes_on(user, server):
    user.presses("live")
    user.opens(RESIGNED)
    user.sees(black_rate=r"^\?$")
    expect(user.locator("#bar")).to_have_class("unknown")
    server.engine.holds_from = 4
    user.presses("review")
    user.sees(activity="Reviewing: 3 of 5", mistakes_tab=r"Mistakes 1\+")
    expect(user.locator("#graph .game")).to_have_attribute("data-known", "5")
    user.presses("stop")
    wait_until(lambda: not server.engine.searches)
    stopped = "stopped after move 3 of 5"
    user.sees(black_rate=r"^\?$", message=stopped, mistakes=stopped)
    server.engine.holds_from = None
    user.presses("go-on")
    user.sees(mistakes_tab="Mistakes 1$", mistakes="^Latest first3", black_rate="10%")


def test_a_mistakes_advice_agrees_with_the_candidates(user):
    user.opens(RESIGNED)
    user.presses("review", "mistakes-tab")
    user.sees(mistakes="3. Black a1 loses 50%; better: a15")
    user.touches("#mistakes .mistake")
    user.waits()
    user.sees(move_number="Move 2", candidates="^a1560%")
    user.presses("think")
    user.sees(candidates="^b1560%", mistakes="better: b15")


def test_a_variation_is_reviewed_and_a_saved_review_draws_its_graph_again(user):
    user.presses("live")
    user.opens(RESIGNED)
    user.touches("#moves .variation .move")
    user.plays("a1")
    user.presses("review", "mistakes-tab")
    user.sees(mistakes="3. Black a1 in a variation loses 50%")
    text = user.saves()[1]
    assert lines_of(text) == ["hh ig ao gi ih", "hh gg ao", "hh gg aa ba ca"]
    user.opens(text, "again.sgf")
    user.sees(status="Black won by resignation")
    expect(user.locator("#graph .game")).to_have_attribute("data-known", "2")


def test_thinking_is_live_shows_its_lines_and_stops(user, server):
    server.engine.holds_from = 2
    user.opens("h8 i9")
    user.sees(activity=r"Thinking: [4-9]|\d\d", black_rate="60%")
    assert user.points(".candidate") == ["b15", "f15"]
    second = "#candidates li:nth-child(2) .line"
    user.tap(second) if user.has_touch else user.hover(second)
    assert user.points(".expected") == ["f15", "g15", "h15", "i15"]
    assert server.engine.searches
    user.presses("stop")
    wait_until(lambda: not server.engine.searches)
    user.waits()

    user.opens("h8 a1 i8 a15 j8 o1")
    user.presses("solve")
    user.sees(activity="Black to move: wins in 3 plies", black_rate="100%", candidates="win")
    user.waits()
    user.presses("forward")
    user.sees(move_number="Move 7", activity="^(?!Black to move)")
    user.presses("last")
    user.sees(status="Black won by a five")
    user.touches("#moves > .move:has-text('o1')")
    user.sees(activity="Black to move: wins in 3 plies")
    user.presses("forward")
    user.sees(move_number="Move 7")


def test_what_cannot_be_opened_gets_its_own_sentence_and_the_game_stays(user):
    user.opens("1. h8 i9\n2. g7 g8\n3. f6 e5")
    for content, name, sentence in [
        (b"\x89PNG\r\n\x1a\n\0\0", "board.png", "board.png: it is a picture"),
        (b"", "game.sgf", "game.sgf: it is empty"),
        (MAX_FILE_BYTES + 1, "all.zip", "all.zip is over the limit of 16 MB"),
    ]:
        user.gives("drop", content, name)
        user.sees(message=sentence)
    for text, sentence in [
        ("h8 i9 gg7", "gg7"),
        ("h8 i9 h8", "h8"),
        ("h8 i9\ng7 g8\nf6 ee", "'ee', after move 5"),
    ]:
        user.gives("paste", text)
        user.sees(open_problem=sentence)
        expect(user.locator("#open-problem")).to_be_in_viewport(ratio=1)
        expect(user.locator("#pasted")).to_have_value(text)
    user.sees(move_number="Move 6: e5")

    user.gives("drop", b"8,8\n9,7\n", "bare.psq")
    user.sees(open_problem="size is unknown")
    user.select_option("#open-size", "15")
    user.sees(move_number="Move 2: i9")


def test_a_zip_is_a_list_and_the_choice_does_not_stick(user):
    league = io.BytesIO()
    with zipfile.ZipFile(league, "w") as archive:
        for number, name in enumerate(["Ann", "Di", "Ed"]):
            archive.writestr(f"{number}_0_1_2.psq", PSQ.format(name))
        archive.writestr("torn.sgf", "(;GM[4];B[hh]")
    user.presses("open")
    file = {"name": "league.zip", "mimeType": "application/zip", "buffer": league.getvalue()}
    user.set_input_files("#file", file)
    user.sees(list_title="league.zip: 4 games", games="torn.sgf.*ends before")
    user.fill("#filter", "white won")
    user.sees(list_title="3 matching", games="3 moves · white won · ")
    user.fill("#filter", "ed.zip")
    user.touches("#games button")
    user.sees(black_name="Ed.zip", status="White won without a five")
    user.gives("paste", "h8 zz")
    user.sees(open_problem="zz")
    expect(user.locator("#list")).to_be_hidden()
    user.opens(RESIGNED, "one.sgf")
    user.sees(status="Black won by resignation")


def test_swap2_in_either_role(user):
    user.starts(opening="swap2", person="Cy")
    user.sees(status="Place stone 1 of 3: black", black_name="Cy opens")
    user.plays("h8 i9 g7")  # The engine gives Black 60%.
    user.sees(message="takes Black", status="Your move", white_name="Cy")
    expect(user.locator("#undo")).to_be_disabled()

    user.starts(side="second")
    user.sees(status="Choose your colour", move_number="Move 3", tip="Add two: you place two")
    user.presses("choose-add")
    user.sees(status="Place stone 4 of 5: white")
    user.plays("o1 o15")
    user.sees(message="takes Black", status="Your move")
    user.sees(moves=r"\(medium\) placed three stones; Cy added two, and azjax .* took Black")

    user.starts()
    user.presses("choose-black")
    user.sees(status="Your move", move_number="Move 4", black_name="Cy", moves="; Cy took Black")
    assert "Swap2: White opened, and Black chose the colours after 3" in user.saves()[1]


def test_hands(user):
    if user.has_touch:
        for name in ("h8", "h9"):
            user.tap("#board", position=user.place_of(name))
        assert (user.points(".ghost"), user.points(".stone")) == (["h9"], [])
        user.sees(tip="Tap h9 again")
        user.tap("#board", position=user.place_of("h9"))
        expect(user.locator("#board")).to_be_in_viewport(ratio=1)
    else:
        user.keyboard.press("Tab")
        user.sees(tip="Enter shows a cursor")
        user.keyboard.press("Enter")
        user.hover("#board", position=user.place_of("c3"))
        user.sees(tip="h8: arrows move")
        for key in ("ArrowUp", "Enter", "Escape"):
            user.keyboard.press(key)
    user.sees(move_number="Move 2", status="Your move")
    assert user.points(".stone.black") == ["h9"]

    user.opens(RESIGNED)
    for key, shown in [
        ("ArrowLeft", "4: g7"),
        ("ArrowDown", "2: g9"),
        ("Home", "0"),
        ("ArrowRight", "1: h8"),
        ("End", "2: g9"),
        ("ArrowUp", "2: i9"),
    ]:
        user.keyboard.press(key)
        user.sees(move_number=f"Move {shown}")

    user.presses("new-game")
    names = []
    for step in range(int(user.get_attribute("[name=strength]", "max")) + 1):
        user.fill("[name=strength]", str(step))
        names.append(user.inner_text("#strength-name").split()[0])
    assert names == [
        "Beginner",
        "Easy",
        "Medium",
        "16",
        "50",
        "Hard",
        "200",
        "400",
        "Full",
        "1,600",
    ]


def test_two_tabs_that_change_one_game_keep_both_versions(user, server):
    user.plays("h8")
    other = Visitor(user.context.new_page(), server.address, user.has_touch, user.downloads)
    other.arrives()
    other.presses("recent")
    other.touches("#recent-games button:has-text('2 moves')")
    other.plays("j10")
    other.close()
    user.plays("k10 k11")
    user.presses("recent")
    user.sees(recent_games="6 moves.*4 moves|4 moves.*6 moves")


def test_a_game_too_large_to_keep_costs_no_recent_game(user):
    user.plays("h8")
    user.evaluate("""() => {
        const { setItem } = Storage.prototype;
        Storage.prototype.setItem = function (key, text) {
            if (text.includes("Goliath")) throw new DOMException("", "QuotaExceededError");
            setItem.call(this, key, text);
        };
    }""")
    user.opens("(;GM[4]PB[Goliath];B[hh])")
    user.sees(message="cannot keep the game")
    user.presses("recent")
    user.sees(recent_games="2 moves")


def test_the_second_half_of_a_double_click_does_nothing(user):
    user.plays("h8")
    user.presses("new-game")
    user.doubles("#start")
    user.plays("h8 h9")
    user.doubles("#resign")
    user.sees(message="Take it back", move_number="Move 4")
    user.presses("new-game")
    user.select_option("[name=opening]", "swap2")
    user.select_option("[name=side]", "second")
    user.presses("start")
    user.doubles("#choose-white")
    user.sees(status="Your move", move_number="Move 3")

    user.presses("recent")
    user.doubles("#recent-games .row:has-text('4 moves') .flat")
    user.sees(recent_games="4 moves.*Restore.*2 moves.*Forget")
    user.touches("#recent-games .row:has-text('4 moves') .flat")
    user.touches("#recent-games .row:has-text('2 moves') .flat")
    user.doubles("#recent-games button:has-text('4 moves')")
    user.sees(status="White won by resignation", move_number="Move 4")
    assert user.points(".aim") == []
    user.doubles("#back")
    user.sees(move_number="Move 2")
    user.presses("recent")
    user.sees(recent_games="^(?!.*2 moves).*4 moves")


def test_a_pending_change_is_shown_and_takes_no_other(user):
    with user.held("play") as requests:
        user.points_at("h8")
        user.sees(status="Playing h8…")
        user.points_at("k10")
        user.hits(*user.middle_of("#resign"))
        assert user.points(".placed") == ["h8"] and len(requests) == 1
    user.sees(status="Your move", moves="^1h82a15$")
    with user.held("new"):
        user.presses("new-game")
        user.fills_in(size="13")
        user.sees(status="Setting up")
        user.points_at("k10")
    user.sees(status="Your move", facts="13 . 13", move_number="Move 0")


def test_a_press_is_for_the_position_in_which_it_began(user):
    with user.held("reply"):
        user.points_at("h8")
        user.sees(status="thinking")
        user.hover("#board", position=user.place_of("k10"))
        user.mouse.down()
    user.mouse.up()
    user.waits()
    user.sees(status="Your move", move_number="Move 2")


def test_a_message_takes_its_own_presses_and_a_comment_is_not_lost(user):
    user.opens('[Rule "renju"]\nf8 a15 g8 c15 h9 e15 h10 g15')
    user.points_at("h8")
    user.sees(message="double three")
    user.touches("#message-text")
    expect(user.locator("#message")).to_be_hidden()

    user.presses("comment")
    user.fill("#comment-text", "long thought")
    user.gives("drop", RESIGNED.encode(), "other.sgf")
    user.sees(message="Keep or cancel the comment")
    user.route("**/study/comment", lambda route: route.abort(), times=1)
    user.presses("comment-keep")
    user.sees(message="cannot be reached")
    user.presses("comment-keep")
    user.sees(moves="g15long thought")

    user.presses("live")
    user.gives("paste", "h8", on="#live")
    user.sees(move_number="Move 1: h8")


def test_a_new_tab_offers_the_unfinished_game_and_adds_none(user, server):
    user.starts(side="second")
    user.plays("h8")
    for _ in range(2):
        user.goto(f"{server.address}/static/icon.svg")
        user.evaluate("sessionStorage.clear()")
        user.arrives()
        user.sees(move_number="Move 1", message="unfinished, at move 3")
    user.presses("message-offer")
    user.sees(status="Your move", move_number="Move 3")
    user.presses("recent")
    expect(user.locator("#recent-games .row")).to_have_count(1)


def test_the_game_follows_its_players_and_the_way_back_is_one_press(user):
    user.plays("h8 a1")
    user.presses("think")
    user.sees(candidates="%")
    assert user.locator("#board .best").text_content() == "10%"
    user.waits()
    for _ in range(1 + user.has_touch):
        user.touches("#candidates .line")
    user.sees(status="A variation; the game waits at move 4", message="Back to the game")
    user.presses("message-offer")
    user.sees(status="Your move", move_number="Move 4")

    user.presses("back", "back")
    user.plays("h9")
    user.sees(message="engine waits at move 4")
    user.presses("pause")
    user.plays("h10 h11 h12")
    user.sees(status="You won by a five")
    record = saved_record(user)
    assert (record.result, record.moves[::2]) == ("black", (112, 97, 82, 67, 52))
    user.presses("recent")
    user.sees(recent_games="9 moves · black won by a five")


def test_a_lost_game_and_its_replay_are_both_in_recent(user):
    user.plays("h8 h9 h10 h11 o1")
    user.sees(status="White won by a five")
    user.presses("undo")
    user.plays("h12")
    user.sees(status="You won by a five")
    user.presses("recent")
    user.sees(recent_games="white won by a five · replay: black won by a five")


def test_a_resignation_belongs_to_those_who_played(user):
    user.opens(RESIGNED)
    untouched = user.saves()[1]
    user.presses("back", "pause")
    user.fills_in(person="Cy")
    user.presses("resign")
    user.sees(message="the record is as it was", black_name="img")
    assert user.saves()[1] == untouched

    user.presses("pause")
    user.fills_in(person="Cy")
    user.plays("k10")
    user.presses("resign")
    user.sees(status="White won by resignation", black_name="^Cy$", white_name="azjax")
    user.presses("home")
    user.sees(status="Black won by resignation", white_name="Bo")


def test_a_review_leads_with_the_losing_move_and_is_the_same_when_reopened(user):
    user.opens("(;GM[4]RE[W+R];B[hh];W[ig];B[ao]C[hm];W[gi];B[ih])")
    user.presses("review")
    user.sees(message="Black lost the game at move 3, a1")
    for is_reopened in (False, True):
        if is_reopened:
            user.opens(user.saves()[1], "again.sgf")
            user.sees(moves=r"^1h82i93a1\?\?hm3a154g75i8White won", mistakes_tab="Mistakes 1$")
            user.touches("#moves .folded")
            user.sees(moves="3a154b155c15")
            user.presses("mistakes-tab")
        user.sees(mistakes="^The move that lost the game3. Black a1 loses 50%; better: a15$")
        user.touches("#mistakes .mistake")
        assert (user.points(".played"), user.points(".better")) == (["a1"], ["a15"])
        expect(user.locator("#board")).to_be_in_viewport(ratio=0.99)
        user.presses("forward")
        user.sees(move_number="Move 3: a1")
        assert user.points(".played") == []
        expect(user.locator("#mistakes .mistake")).to_have_attribute("aria-current", "true")


def test_marks_direct_the_search_of_one_position_and_change_nothing_else(user):
    user.opens("h8 i9")
    user.sees(candidates="^b1560%")
    user.presses("exclude")
    user.sees(tip="points to exclude")
    user.points_at("b15")
    user.sees(candidates="^c1560%", activity="among the allowed moves", move_number="Move 2")
    assert user.points(".exclude") == ["b15"]
    user.points_at("b15")
    user.sees(candidates="^b1560%")

    user.presses("only")
    for name in ("h8", "c4", "d4"):  # The first is taken.
        user.points_at(name)
    user.waits()
    user.sees(candidates="^d430%c4$", black_rate="60%", think="Deeper")
    assert user.points(".only") == ["c4", "d4"]
    user.presses("only")
    user.sees(candidates="^b1560%", activity="simulations$")

    user.presses("only")
    user.points_at("c4")
    user.presses("back")
    assert user.points(".only") == []
    user.plays("c4")
    user.sees(move_number="Move 2: c4")


def test_mirror_images_are_one_candidate_and_are_excluded_together(user):
    # Its first row is full but for seven points, and the engine tries the second and the sixth.
    user.opens("(;GM[4]AB[aa][ba][na][oa]AW[ca][da][la][ma])")
    user.waits()
    assert user.points(".candidate") == ["f15"]
    expect(user.locator("#candidates [data-images$='2']")).to_have_attribute(
        "title", "Play this move, which mirrors j15"
    )
    user.presses("exclude")
    user.points_at("f15")
    assert user.points(".exclude") == ["f15", "j15"]


def test_every_defence_is_marked_at_its_position(user):
    user.opens("h8 a1 i8 a15 j8")
    user.presses("defences")
    user.sees(activity="White to move: 2 defences")
    user.presses("back", "defences")
    user.sees(activity="Black to move: no threat found")
    assert user.points(".defence") == []
    user.presses("forward")
    assert sorted(user.points(".defence")) == ["g8", "k8"]


def test_a_pass_in_renju_is_a_move_with_no_stone(user):
    user.opens("(;GM[4]RU[renju];B[hh];W[ig];B[ii];W[];B[ao];W[bb])")
    user.sees(moves="4pass5a1")
    user.presses("review")
    user.sees(mistakes="5. Black a1 loses")
    user.touches("#mistakes .mistake")
    user.sees(move_number="Move 4: pass", status="Black to move")
    assert (user.points(".stone"), user.points(".last")) == (["h8", "i9", "i7"], [])
    user.presses("back")
    user.plays("k10")
    user.presses("promote")
    user.sees(message="has a pass")
    assert saved_record(user).moves == (112, 98, 128, 225, 210, 16)
