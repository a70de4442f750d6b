import json
import xml.etree.ElementTree as ET

import pytest
from sgfmill import sgf_grammar

import azjax
from azjax import Position, UserError
from tests.helpers import azjax_command

# Black wins by fours alone, in seven moves.
LONG_WIN = "b2 a2 c2 e1 d2 o15 e3 m15 e4 k15 f6 o12 g7 o9"


def words_in(svg):
    return [text.text for text in ET.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_a_position_draws_itself():
    position = Position("a1 a2 b1 b2 c1 c2 d1 d2 e1", size=6)
    assert " 1  X  X  X  X [X] .  1" in repr(position)
    assert words_in(position._repr_svg_())[12:] == ["2", "4", "6", "8", "1", "3", "5", "7", "9"]
    assert (position.result, position.winning_line[5].tolist()) == ("black", [True] * 5 + [False])
    assert (position.up_to(3).result, position.up_to(3).to_play) == (None, "white")


@pytest.mark.parametrize(
    ("moves", "message"),
    [
        ("h8 i9 h8", "move 3, h8, is already taken"),
        ("h8 p1", "move 2, p1, is off the board"),
        ("a1 a2 b1 b2 c1 c2 d1 d2 e1", "won by Black after move 9"),
        ("a1 a2 b1 b2 c1 c2 d1 d2 e1 e2", "move 10, e2, comes after the end"),
    ],
)
def test_a_bad_position_is_named(model, moves, message):
    with pytest.raises(UserError, match=message):
        model.analyze(moves)


@pytest.mark.parametrize(
    ("direction", "message"),
    [
        ({"only": "g7 h8"}, r"h8 is already taken.*\(only=\)"),
        ({"only": ""}, "no move is named"),
        ({"exclude": "p1"}, r"p1 is off the board.*\(exclude=\)"),
        ({"exclude": [225]}, "from 0 to 224"),
        ({"only": ["g7"], "exclude": "g7"}, "no move is left"),
    ],
)
def test_a_bad_direction_is_named(model, direction, message):
    with pytest.raises(UserError, match=message):
        model.analyze("h8", **direction)


@pytest.mark.parametrize(
    ("moves", "groups"),
    [
        ("h8", ["g8 i8 h9", "g7 i9 g9"]),
        ("h8 h7", ["g8 i8", "g9 i9", "g7", "h9"]),
        ("h8 j7", ["g8", "g7", "i8", "g9", "i9", "h9"]),
    ],
)
def test_candidates_that_mirror_each_other_are_shown_once(moves, groups):
    position = Position(moves)
    order = "g8 g7 i8 g9 i9 h9"
    options = [azjax.Option([a], 10, value=0.0) for a in position.notation.parse_moves(order)]
    analysis = azjax.Analysis.of(position, azjax.Thought(options[0].line[0], options=options))
    found = [{move.move, *move.mirrors} for move in analysis.moves]
    assert found == [set(group.split()) for group in groups]
    assert [move.visits for move in analysis.moves] == [10 * len(group) for group in found]


@pytest.mark.slow
def test_the_command_searches_only_the_moves_that_it_is_told_to():
    def analysed(moves, *options):
        return json.loads(azjax_command("analyze", moves, "--sims", 40, "--json", *options).stdout)

    compared = analysed("h8 i9 g7", "--only", "a1 h7", "--only", "o15")
    assert {move["move"] for move in compared["moves"] if move["visits"]} == {"a1", "h7", "o15"}
    # Tactics keep the open fours alone, and the solver finds other wins.
    others = analysed("h8 a1 i8 a15 j8 o1", "--exclude", "g8 k8")
    moves = {move["move"] for move in others["moves"]}
    assert others["directed"] and len(moves) > 8 and not moves & {"g8", "k8"}
    lost = analysed("h8 a1 i8 a15 j8", "--only", "o1")
    assert (lost["value"], lost["proven"], lost["moves"][0]["proven"]) == (-1, False, True)
    assert "one position" in azjax_command("analyze", "h8", "--review", "--only", "a1").stderr


@pytest.mark.slow
def test_an_analysis_adds_up_and_a_batch_gives_the_same(model):
    analysis = model.analyze("h8 i9 g7", sims=60)
    assert sum(move.visits for move in analysis.moves) == 60
    assert analysis.best.visits == max(move.visits for move in analysis.moves)
    assert analysis.value == analysis.best.value
    for move in analysis.moves:
        assert analysis.position.play(" ".join(move.line)).moves[3] == move.move
    assert json.loads(json.dumps(analysis.to_dict()))["moves"][0]["move"] == analysis.best.move
    assert analysis.best.move in words_in(analysis._repr_svg_())
    assert f"{100 * analysis.best.visits / 60:.0f}" in words_in(analysis.heatmap("visits").svg)[30:]
    assert f"{analysis.best.move} · {analysis.best.visits} ·" in analysis.tree().svg

    batched = model.analyze_many(["h8", "h8 i9 g7", LONG_WIN], sims=60)
    assert batched[1].value == pytest.approx(analysis.value, abs=0.05)
    assert [found.proven for found in batched] == [False, False, True]


@pytest.mark.slow
@pytest.mark.parametrize("moves", ["h8 i9 g7", "h8 a1 i8 a15 j8", LONG_WIN])
def test_the_prior_is_the_bare_networks_whatever_the_search_keeps(model, moves):
    assert model.spec.search.softness != 1 and model.spec.search.width
    position, policy, _ = model.predict(moves)
    analysis = model.analyze(moves, sims=20)
    wanted = [policy[position.notation.parse_moves(c.move)[0]] for c in analysis.moves]
    assert [candidate.prior for candidate in analysis.moves] == pytest.approx(wanted)
    assert f"{100 * max(wanted):.0f}" in words_in(analysis.heatmap("prior").svg)[31:]


@pytest.mark.slow
@pytest.mark.parametrize("sims", [0, 50])
def test_a_proven_win_shows_every_move(model, sims):
    analysis = model.analyze(LONG_WIN, sims=sims)
    assert (analysis.proven, analysis.value) == (True, 1)
    assert analysis.position.play(" ".join(analysis.best.line)).result == "black"
    assert len(analysis.best.line) >= 5


@pytest.mark.slow
@pytest.mark.parametrize("culprit", ["black", "white"])
def test_a_review_finds_a_planted_blunder(model, culprit, tmp_path):
    game = Position("b2 c3 d2")  # near a corner, where neither side is far ahead
    while True:
        analysis = model.analyze(game, sims=30)
        if game.to_play == culprit and len(game.moves) >= 6:
            punished = model.analyze(game.play("o15"), sims=30)
            if analysis.value > -0.5 and punished.value > 0.9:
                break
        game = game.play(analysis.best.move)
    game, number = game.play("o15").play(" ".join(punished.best.line[:3])), len(game.moves) + 1
    review = model.review(game, sims=30)
    worst = max((m for m in review.moves if m.number > 3), key=lambda move: move.loss)
    assert (worst.number, worst.player, worst.move) == (number, culprit, "o15")
    assert worst in review.mistakes and worst.best != "o15"

    review.save(tmp_path / "review.sgf")
    saved = sgf_grammar.parse_sgf_game((tmp_path / "review.sgf").read_bytes())
    nodes = list(sgf_grammar.main_sequence_iter(saved))
    assert worst.best.encode() in nodes[number]["C"][0]
    assert azjax.read_records(tmp_path / "review.sgf")[0].moves == game.record.moves


@pytest.mark.parametrize(
    ("value", "proven", "advice"),
    [
        (1.0, True, None),
        (0.9, False, None),
        (-0.4, False, "better: g8, a proven win"),
        (0.0, True, "missed a win: g8"),
        (-1.0, True, "missed a win: g8"),
    ],
)
def test_a_win_is_missed_only_when_it_is_proven_gone(value, proven, advice):
    game = Position("h8")
    (g8,) = game.notation.parse_moves("g8")
    before = azjax.Analysis.of(game.up_to(0), azjax.Thought(g8, 1.0, proven=True))
    after = azjax.Analysis.of(game, azjax.Thought(g8, -value, proven))
    review = azjax.Review(game, [before, after])
    assert [move.advice for move in review.mistakes] == ([advice] if advice else [])
    assert review.moves[0].missed_win == ("missed" in str(advice))


@pytest.mark.slow
def test_the_command_reviews_a_game_of_a_file_and_analyses_a_move_of_it(tmp_path):
    (tmp_path / "games.txt").write_text(f"b2 a2 *\n{LONG_WIN} o1 n15 a8 l15\n")
    command = "analyze", "games.txt", "--number", 2, "--sims", 8
    review = json.loads(azjax_command(*command, "--json", "--svg", "a.svg", cwd=tmp_path).stdout)
    assert len(review["win_rates"]) == 19
    # Black can afford to waste one move, but not a second, when White has a four.
    assert [move["move"] for move in review["moves"] if move["missed_win"]] == ["a8"]
    assert any(
        "missed a win" in words for words in words_in((tmp_path / "a.svg").read_text("utf-8"))
    )
    shown = azjax_command(*command, "--move", 14, cwd=tmp_path)
    assert "Black to move: a proven win" in shown.stdout and not shown.stderr


@pytest.mark.slow
def test_runs_are_plotted_and_their_policies_shown(trained_run, run_copy):
    with (run_copy / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"iteration": ')
    figure = azjax.plot_runs(trained_run, run_copy)
    elo = [line["elo"] for line in azjax.Run(trained_run).metrics if "elo" in line]
    assert [list(line.get_ydata()) for line in figure.axes[0].lines] == [elo, elo]
    assert len(figure.axes) == 6
    assert azjax_command("report", run_copy).returncode == 0
    assert (run_copy / "report.png").read_bytes().startswith(b"\x89PNG")
    captions = [w[:11] for w in words_in(azjax.Run(run_copy).policies("b2").svg) if "Iter" in w]
    assert captions == ["Iteration 0", "Iteration 2", "Iteration 4", "Iteration 6"]
