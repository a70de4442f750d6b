import pytest
from hypothesis import given
from hypothesis import strategies as st

from azjax import UserError
from azjax.games.points import format_move, parse_moves
from azjax.records.reading import find_records, records_in
from azjax.records.record import Choices
from azjax.records.variations import main_line

GAME = (112, 99, 141, 70)  # h8 j9 g6 k11
TAGS = '[Rule "Renju"]\n[Size "19"]\n'
ONE_GAME = [
    "1. h8 2. j9 3. g6 4. k11",
    "1.h8 j9 2.g6 k11",
    "1) H8, 2) J9, 3) G6, 4) K11",
    "(1) h8 (2) j9 (3) g6 (4) k11",
    "1. h8 1... j9 2. g6! 2... k11?! 3.",
    "h8-j9-g6-k11",
    "h8 \u2013 j9 \u2192 g6 -> k11",
    "h8_j9_g6_k11",
    "h8 j9 g6 k11.",
    "['h8', 'j9', 'g6', 'k11']",
    "\uff48\uff18\u3001j9\u00a0g\u200b6\uff0ck11\u3002",
    "Black h8, White j9, B: g6, W: k11",
    "Moves: h8 j9 g6 k11 *",
    "Club final, round 3\n\nh8 j9 g6 k11\n\nSent from my phone",
    "Opening D4\n2024-05-01\n=====\nh8\nj9\n\ng6\nk11",
    "# a note\nh8 j9 {a long\nthought, on a1} g6 k11 # more",
    "1. h8 j9\n2. g6 k11",
    "1. h8 j9\n3. g6 k11",
    "1. h8\n2. j9\n3. g6\n4. k11",
    "1. h8 j9 2. g6\nk11",
    "move,black,white\n1,h8,j9\n2,g6,k11",
    "1\th8\tj9\r\n2\tg6\tk11\r\n",
    "h8 j9\ng6 k11\n1-0",
    "h8 j9\ng6 k11",
    "h8, j9, g6,\nk11",
    "h8j9\ng6k11",
    "Move 1: H8\nMove 2: J9\nMove 3: G6\nMove 4: K11",
    "Black: h8\nWhite: j9\nBlack: g6\nWhite: k11",
    "Opening: D4\n1. h8 j9 2. g6 k11",
    '[Black "x"] [White "y"]\nh8 j9\ng6 k11',
]


@pytest.mark.parametrize("text", ONE_GAME)
def test_one_game_in_an_argument_a_paste_and_a_file(text, tmp_path):
    (tmp_path / "game.txt").write_text(text, "utf-8")
    assert tuple(parse_moves(text, 15)) == GAME
    assert [record.moves for record in records_in(text, Choices())] == [GAME]
    for source in (text, tmp_path / "game.txt", tmp_path):
        assert [record.moves for record in find_records(source, Choices())] == [GAME]


@pytest.mark.parametrize(
    ("ending", "result", "reason"),
    [
        (" 1-0", "black", None),
        (" (0\u20131)", "white", None),
        ("\n\u00bd-\u00bd", "draw", None),
        (" W+R", "white", "resignation"),
        (" 5. resign 0-1", "white", "resignation"),
        ("\nBlack wins on time.", "black", "time"),
        (", White resigns", "black", "resignation"),
        ("\n白胜", "white", None),
        ("\nResult: 1:0", "black", None),
    ],
)
def test_closing_results(ending, result, reason):
    (record,) = records_in("1. h8 2. j9 3. g6 4. k11" + ending, Choices())
    assert (record.moves, record.result, record.reason) == (GAME, result, reason)


def test_headers_and_comments_are_kept_with_their_own_game():
    first, second = records_in(
        'Final\n[Black "A \\"B\\" c1"]\n[White "y"]\n[Event "Cup"]\n[Rule "Renju"]\n[Size "19"]\n'
        '[Result "0-1"]\n\n1. s19 {odd} j9\n\n[Result "1-0"]\n[Black "z"]\n\n1. h8 j9 1-0\n',
        Choices(),
    )
    assert (first.players, first.result, first.moves[0]) == (('A "B" c1', "y"), "white", 18)
    assert (first.game.size, first.game.rule) == (19, "renju")
    assert [first.tree[0].text(name) for name in ("GN", "EV")] == ["Final", "Cup"]
    assert first.tree[main_line(first)[1]].text("C") == "odd"
    assert (second.players, second.result, second.moves) == (("z", ""), "black", GAME[:2])


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("h8 j9\ng6", [3]),
        ("a1 a2\nb1 b2\nc1 c2\nd1 d2\nf9 e2", [10]),
        ("a1 a2 b1 b2\nc1 c2 d1 d2\ne1", [9]),
        ("h8 j9 *\ng6 k11", [2, 2]),
        ("a1 a2 b1 b2 c1 c2 d1 d2 e1\ng6 k11", [9, 2]),
        ("h8 j9 g6\nk11 a1\nh8 i9 g7\nf6", [5, 4]),
        ("h8 j9 g6\nk11 a1\n\ng6 j9 g7\nf6", [5, 4]),
        ("h8 j9\na1 a2\nh8 a1\nj9 a1 h8\nh8 g6", [2, 2, 2, 3, 2]),
        ("Ann v Bo\nh8 j9\n\nCy v Di\ng6 k11", [2, 2]),
        ("h8 j9\nThe replay\nh8 k11", [2, 2]),
        ("h8 j9\nh8 k11", [2, 2]),
        ("h8 j9 g6\nk11 a1 a2", [6]),
        ("1. h8 j9 g6\n2. h8 j9 g7", [3, 3]),
        ("1. h8 j9\n2. g6\n1. h8 j9", [3, 2]),
        ("Game 1: h8 j9\nGame 2: g6 k11", [2, 2]),
        ("h8 j9 1-0\ng6 k11 0-1", [2, 2]),
        ("h8\nj9\ng6\n\nh8\nj9", [3, 2]),
    ],
)
def test_lines_are_one_game_or_several(text, lengths):
    assert [len(record.moves) for record in records_in(text, Choices())] == lengths


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("h8 i9 gg7", "'gg7', after move 2, is not a move"),
        ("hh8 i9 g7", "'hh8' is not a move"),
        ("h8 i9x g7", "'i9x', after move 1,"),
        ("h8 9 g7", "'9', after move 1,"),
        ("h8 h1O g7", "'h1O', after move 1,"),
        ("1. H8 J9\n2. G6 was best", "line 2: 'was', after move 3,"),
        ("h8 j9\nand then g6 and then k11", "line 2: 'and'"),
        ("h8 oops", "'oops', after move 1,"),
        ("Final\nh8\nii\ng7", "line 3: 'ii', after move 1,"),
        ("hh\ni9\ng7", "line 1: 'hh' is not"),
        ("h8\n\u04419\ng7", "line 2: '\u04419', after move 1,"),
        ("1. h8 j9\n2. g6 kk\n3. a1", "line 2: 'kk', after move 3,"),
        ("1. h8 j9\n2. gg kk\n3. a1", "line 2: 'gg', after move 2,"),
        ("1. h8 2. j9 4. k11", "the number 4 comes after 2 moves"),
        ("Black h8 Black j9", "'Black', after move 1, is out of turn"),
        ("h8 j9 g66", "move 3, g66, is off the board"),
        ("h8 pass g6", "move 2 is a pass"),
        ("h8 j9 g6 j9 k11", "move 4, j9, repeats move 2"),
        ("h8 j9\ng6 j9", "line 2: move 4, j9, repeats move 2"),
        ("1. H8\n2. I9\n3. J8\n4. Hi", "line 4: 'Hi', after move 3,"),
        ("h8 j9\ng6 k11\nj9 g6\na1 a2", "line 3: move 5, j9, repeats move 2"),
        ("H8\nI9\nHii", "line 3: 'Hii', after move 2,"),
        ("Hii\nI9\nJ8", "line 1: 'Hii' could be"),
        ("1. H8\n2. oops", "line 2: '2. oops', after move 1,"),
        ("Hi\nI9\nJ8", "line 1: 'Hi' is not"),
        ("Black: h8\nWhite: Hi\nBlack: g7", "line 2: 'Hi', after move 1,"),
        ("h8\n??\ng7", "line 2: '??', after move 1,"),
        ("h8 -- g7", "'--', after move 1,"),
        ("Black began at g7\ni9 j8", "line 1: 'Black began at g7' could be"),
        ("h8 j9\nand then g6", "line 2: 'and then g6', after move 2,"),
        ("1. h8 j9\nBlack missed a1\n2. g6 k11", "line 2: 'Black missed a1', after move 2,"),
        ("h8 j9\n\nA long think\n\ng6 k11", "line 3: 'A long think', after move 2,"),
        ("D4\nh8 h9 i8", "line 1: D4 could be a move or the name of an opening"),
        ("h8 j9\nRule: renju", "line 2: 'Rule: renju', after move 2,"),
        ("Final\nSize: large\nh8", "line 2: 'large' is not a board's size"),
        ("Size: 15x20\nh8", "line 1: the board is 15x20"),
        ('[Result "1-0"]\nh8 j9 0-1', "disagree"),
    ],
)
def test_a_typo_is_named_with_its_place(text, message):
    with pytest.raises(UserError) as refusal:
        records_in(text, Choices())
    assert message in str(refusal.value)
    (problem,) = find_records(text, Choices())
    assert message in problem.reason


@given(st.data())
def test_a_game_is_one_game_however_it_is_wrapped(data):
    # No five fits on these four columns and rows.
    points = st.sampled_from([f"{column}{row}" for column in "ghjk" for row in (6, 7, 9, 10)])
    moves = data.draw(st.lists(points, min_size=1, unique=True))
    gaps = st.sampled_from(["", " ", ", ", "\n", ",\n", "\n\n"])
    (record,) = records_in("".join(move + data.draw(gaps) for move in moves), Choices())
    assert [format_move(action, 15) for action in record.moves] == moves


@pytest.mark.parametrize(
    "header", ["Rule: renju\nSize: 19\n", "Rule renju\nBoard size: 19x19\n", TAGS + "\n"]
)
@pytest.mark.parametrize(
    "game", ["h8 j9\n", "h8 j9 1-0\n", "Game 1\n1. h8 j9\n\n", '[Black "x"]\nh8 j9\n\n']
)
def test_a_size_and_a_rule_hold_for_the_games_below(header, game):
    found = records_in(f"{header}{game * 3}Rule: standard\n{game}", Choices())
    assert [(r.game.size, r.game.rule) for r in found] == [(19, "renju")] * 3 + [(19, "standard")]


@pytest.mark.parametrize(
    "game", ["h8 j9\nResult: {}\n", "Result: {}\nh8 j9\n", "h8 j9\n\nResult: {}\n\n"]
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_result_line_stays_with_its_game(game, gap):
    found = records_in(game.format("1-0") + gap + game.format("0-1"), Choices())
    assert [record.result for record in found] == ["black", "white"]


def test_an_argument_is_one_game():
    assert tuple(parse_moves("h8 j9\ng6 k11", 15)) == GAME
    with pytest.raises(UserError, match="line 2: a second game"):
        parse_moves("h8 j9 1-0\ng6 k11", 15)


@pytest.mark.parametrize("name", ["game1.sgf", "a1.txt", "runs/a1", "r1/g2.psq", "games"])
def test_a_missing_file_is_not_taken_for_moves(name):
    with pytest.raises(UserError, match="there is no file or folder"):
        list(find_records(name, Choices()))


@pytest.mark.parametrize("line", ["Ruleset: renju", "Rlue: renju", "Renju", '[Rules2 "renju"]'])
def test_a_rule_that_is_named_but_not_stated_is_not_read_as_freestyle(line):
    with pytest.raises(UserError, match="may mean that the rule is renju"):
        records_in(f"{line}\nh8 i9", Choices())
    assert records_in(f"{line}\nRule: renju\nh8 i9", Choices())[0].game.rule == "renju"
    assert records_in(f"{line}\nh8 i9", Choices(rule="freestyle"))[0].game.rule == "freestyle"
