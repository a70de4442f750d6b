"""A match that keeps its games in a folder."""

import dataclasses
import itertools
import json
import shutil

import jax
import pytest

import azjax
from azjax.engines.players import RandomPlayer
from azjax.models.entrants import fingerprint
from azjax.models.names import parse_player
from azjax.storage import folders
from azjax.storage.catalogue import SHIPPED
from tests.helpers import azjax_command, contents_of

FIVE = azjax.GameConfig(size=5, in_a_row=4)


class Counting(RandomPlayer):
    moves = 0

    def choose(self, rng, turns, seats):
        self.moves += len(turns)
        return super().choose(rng, turns, seats)


def games_of(players=("random", "random"), stop_at=None, **terms):
    turns = itertools.count()

    def tick(share):
        if next(turns) == stop_at:
            raise KeyboardInterrupt

    result = azjax.match(*players, tick=tick, **{"game": FIVE, "games": 80} | terms)
    return [match.games for match in result.matches]


@pytest.mark.parametrize(
    "terms", [{}, {"opening": "swap2"}, {"players": ["random"] * 3}, {"sprt": (0, 100)}], ids=str
)
def test_a_match_that_is_stopped_again_and_again_has_the_games_of_an_unbroken_one(terms, tmp_path):
    for stops in range(100):
        try:
            games = games_of(stop_at=19, out=tmp_path, **terms)
            break
        except KeyboardInterrupt:
            with (tmp_path / "games.jsonl").open("a") as file:
                file.write('{"match": 0, "num' * (stops % 2))  # as a kill may leave
    assert stops and games == games_of(**terms)


def test_a_kill_between_the_two_files_loses_no_game(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(folders, "append_journal", lambda *_: 1 / 0)
        games_of(out=tmp_path)
    assert games_of(out=tmp_path) == games_of()
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 80


@pytest.mark.parametrize("openings", [None, "none"])
def test_more_games_are_added_and_fewer_are_only_read(openings, tmp_path):
    def play(games):
        player = Counting()
        return games_of([player] * 2, games=games, out=tmp_path, openings=openings)[0], player.moves

    first, _ = play(32)
    (tmp_path / "standing.json").unlink()
    more, moves = play(64)
    assert more[:32] == first and len({game.moves for game in more}) == 64
    assert 0 < moves <= sum(len(game.moves) for game in more[32:])
    assert play(40) == (more[:40], 0) and play(64) == (more, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"players": ["random", "uct"]}, "other players"),
        ({"players": ["random"] * 3}, "other players"),
        ({"seed": 1}, "begun with seed 0"),
        ({"game": azjax.GameConfig(size=5)}, "different choice of game"),
        ({"openings": "none"}, "other openings"),
        ({"opening": "swap2"}, "different choice of opening"),
    ],
)
def test_another_match_is_refused_and_changes_nothing(change, message, tmp_path):
    games_of(games=32, out=tmp_path)
    before = contents_of(tmp_path)
    with pytest.raises(azjax.UserError, match=message):
        games_of(out=tmp_path, **change)
    assert contents_of(tmp_path) == before


def test_a_model_is_known_by_its_weights_and_options(tmp_path):
    copy = shutil.copytree(SHIPPED / "gomoku15", tmp_path / "copy")
    names = f"{copy},sims=1,c=2", "gomoku15,c=2,sims=1", "gomoku15,sims=2,c=2", "renju15,c=2,sims=1"
    moved, *others = (fingerprint(parse_player(name)) for name in names)
    assert moved == others[0] and len(set(others)) == 3
    model = azjax.load()
    other = dataclasses.replace(
        model, weights=jax.tree.map(lambda a: a.__array__() * 2, model.weights)
    )
    assert fingerprint(azjax.load()) == fingerprint(model) != fingerprint(other)
    engines = [model.engine(), other.engine(), model.engine(sims=7), model.engine(softness=3.0)]
    engines += [model.engine(search="gumbel"), other.engine(search="gumbel")]
    assert len(set(map(fingerprint, engines))) == 6
    assert fingerprint(azjax.load().engine()) == fingerprint(engines[0])
    assert " at 0x" not in fingerprint(engines[0])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("games.jsonl", '"score": ', '"score": 7', "games.jsonl is damaged"),
        ("games.jsonl", '"moves"', '"m"', "games.jsonl is damaged"),
        ("games.jsonl", "{", "", "line 1 of"),
        ("standing.json", '"state"', '"s"', "standing.json is damaged; delete it"),
        ("match.json", "azjax-match", "other", "does not describe an azjax match"),
    ],
)
def test_damage_is_named(file, old, new, message, tmp_path):
    games_of(games=32, out=tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    with pytest.raises(azjax.UserError, match=message):
        games_of(out=tmp_path)


def test_the_command_keeps_its_games_and_writes_over_nobodys_files(tmp_path):
    words = "match", "random", "random", "--size", 5, "--games", 32, "--json", "--out"
    played = azjax_command(*words, "kept", cwd=tmp_path)
    lines = (tmp_path / "kept" / "games.jsonl").read_text().splitlines()
    assert (
        sum(json.loads(line)["score"] for line in lines) / 32 == json.loads(played.stdout)["score"]
    )
    refused = azjax_command(*words, tmp_path)
    assert refused.returncode == 2 and "is not an azjax match" in refused.stderr
