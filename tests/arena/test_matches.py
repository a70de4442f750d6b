import json

import numpy as np
import pytest

import azjax
from azjax import GameConfig, Gomoku, Player, UserError
from azjax.arena.openings import file_openings, varied_openings
from azjax.models.names import parse_player
from azjax.records.openings import BOOKS
from tests.helpers import azjax_command, azjax_process

TIC_TAC_TOE = GameConfig(size=3, in_a_row=3)


class FirstFree(Player):
    def choose(self, rng, turns, seats):
        return [int(np.argmax(turn.legal)) for turn in turns]


class Corner(Player):
    def choose(self, rng, turns, seats):
        return [0] * len(turns)


def test_colours_alternate_and_repeats_are_counted():
    result = azjax.match(FirstFree(), FirstFree(), games=10, openings="none", game=TIC_TAC_TOE)
    summary = result.summary()
    assert summary["as_black"] == {"wins": 5, "draws": 0, "losses": 0}
    assert summary["as_white"] == {"wins": 0, "draws": 0, "losses": 5}
    assert (summary["score"], summary["elo"], summary["distinct_games"]) == (0.5, 0, 1)
    assert {(record.moves, record.result) for record in result.records()} == {
        (tuple(range(7)), "black")
    }


def test_in_amazons_the_first_movers_results_are_whites():
    amazons = GameConfig(name="amazons", size=6)
    result = azjax.match("random", FirstFree(), games=2, game=amazons)
    summary, (first, _) = result.summary(), result.records()
    assert first.players == ("FirstFree", "random")
    assert first.result == ("white" if summary["as_black"]["wins"] else "black")

    words = "match", "random", "random", "--game", "amazons", "--size", 6, "--games", 2
    won_moving_first = json.loads(azjax_command(*words, "--json").stdout)["as_black"]["wins"]
    counts = "1 win, 0 draws, 0 losses" if won_moving_first else "0 wins, 0 draws, 1 loss"
    lines = azjax_command(*words).stdout.splitlines()
    assert lines[2] == f"  as White: {counts}" and lines[3].startswith("  as Black: ")


def test_an_illegal_move_forfeits():
    summary = azjax.match(
        FirstFree(), Corner(), games=2, openings="none", game=TIC_TAC_TOE
    ).summary()
    assert summary["forfeits"] == [
        {"player": "Corner", "reason": "chose the illegal action 0", "games": 2}
    ]


def test_round_robin_finds_the_order_and_a_seed_repeats_it():
    players = "random", "uct,sims=300", FirstFree()
    first, again, other = (
        azjax.match(*players, games=60, game=TIC_TAC_TOE, seed=seed).summary() for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first["ratings"][0]["player"] == "uct,sims=300"
    assert first["ratings"][0]["elo_interval"][0] > 0
    assert len(first["matches"]) == 3


@pytest.mark.parametrize("game", [Gomoku(), Gomoku(6, in_a_row=4)], ids=str)
def test_default_openings_all_differ(game):
    openings = varied_openings(game, 150, seed=0)
    assert len(set(openings)) == 150
    assert not any(game.position(list(opening)).over for opening in openings)
    assert varied_openings(game, 3000, seed=0)[:150] == openings


@pytest.mark.parametrize(
    "game, book", [(Gomoku(rule="renju"), "balanced15_renju.txt"), (Gomoku(20), "balanced20.txt")]
)
def test_renju_and_20x20_have_books_of_their_own(game, book):
    lines = (BOOKS / book).read_text().splitlines()
    found = {" ".join(map(game.format_move, moves)) for moves in varied_openings(game, 100, 0)}
    assert found == set(lines)


def test_a_bad_opening_is_found_on_its_line(tmp_path):
    (tmp_path / "book.txt").write_text("h8 i9\n" * 40 + "h8 i9 h8\n")
    with pytest.raises(UserError, match="line 41: h8 is"):
        file_openings(Gomoku(), tmp_path / "book.txt")


def test_a_stopped_match_scores_no_opening_past_an_unfinished_one(tmp_path):
    class GivesUpEarly(FirstFree):
        def choose(self, rng, turns, seats):
            if max(len(turn.moves) for turn in turns) > 8:
                raise KeyboardInterrupt
            moves = zip(turns, super().choose(rng, turns, seats), strict=True)
            return [move if len(turn.moves) > 2 else azjax.Forfeit("") for turn, move in moves]

    short, long, stopped = "h8\n", "h8 i9 j10\n", []
    (tmp_path / "book.txt").write_text(2 * short + long + 13 * short)
    with pytest.raises(KeyboardInterrupt):
        azjax.match(
            FirstFree(), GivesUpEarly(), openings=tmp_path / "book.txt", on_stop=stopped.append
        )
    (((match,), records),) = stopped
    assert len(match.games) == 4
    assert [bool(record.result) for record in records] == 4 * [True] + 2 * [False] + 26 * [True]


@pytest.mark.slow
def test_a_note_on_a_players_options_comes_once():
    result = azjax_process("match", "gomoku15,sims=0,c=2", "random", "--openings", "missing")
    assert result.stderr.count("c has no effect") == 1 and "no openings file" in result.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("uct,sim=3", "did you mean sims"),
        ("uct,1000", "key=value"),
        ("uct,sims=0", "greater than or equal to 1"),
        ("random,sims=1", "takes no options"),
        ("nobody", "there is no model nobody"),
        ("engine:./nothing,nodes=1", "not an executable"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(UserError, match=message):
        parse_player(name)


@pytest.mark.slow
def test_the_shipped_network_beats_random_with_no_help():
    for options in ("sims=0", "sims=8,search=gumbel"):
        player = f"gomoku15,{options},tactics=false,solver=0"
        (match,) = azjax.match(player, "random", games=8).matches
        assert all(game.score == 1 and len(game.moves) < 20 for game in match.games)
