"""Matches and round robins, summed up as plain data."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from azjax.arena.matches import PlayedGame, Standing, UnfinishedGame, play_match
from azjax.arena.ratings import Pairing, Score, fit_ratings
from azjax.config.games import colours_of
from azjax.config.settings import GameConfig
from azjax.core.game import Game
from azjax.engines.players import Player
from azjax.records.record import Record, result_of
from azjax.records.swap2 import with_choice


class Match(NamedTuple):
    """The games between two named players, in the order that `play_match` gives."""

    players: tuple[str, str]
    games: list[PlayedGame]
    swap2: bool = False

    def summary(self) -> dict[str, Any]:
        """The result for the first player. `as_black` is for the side that moves first."""
        score = Score.of(self.games)
        elo, low, high = (None if value is None else round(value, 1) for value in score.elo())
        forfeits = collections.Counter(
            (self.players[int(game.score)], game.forfeit)
            for game in self.games
            if game.reason == "forfeit"
        )
        resigners = [int(game.score) for game in self.games if game.reason == "resignation"]
        return {
            "players": list(self.players),
            "games": len(self.games),
            **_counts(self.games),
            "score": score.score,
            "score_interval": [round(end, 4) for end in score.interval()],
            "elo": elo,
            "elo_interval": [low, high],
            "as_black": _counts([game for game in self.games if game.first_side == 0]),
            "as_white": _counts([game for game in self.games if game.first_side == 1]),
            "distinct_games": len({game.moves for game in self.games}),
            "forfeits": [
                {"player": player, "reason": reason, "games": count}
                for (player, reason), count in forfeits.items()
            ],
            "resignations": [resigners.count(0), resigners.count(1)],
            **({"swap2": _swap2_counts(self.games)} if self.swap2 else {}),
        }


class Tournament(NamedTuple):
    """Every pair of players, in the order that they were named."""

    game: GameConfig
    players: list[str]
    matches: list[Match]

    def summary(self) -> dict[str, Any]:
        """Of two players, their match. Of more, ratings too, the first player's fixed at 0."""
        if len(self.matches) == 1:
            return self.matches[0].summary()
        pairs = itertools.combinations(range(len(self.players)), 2)
        pairings = [
            Pairing(*pair, Score.of(match.games))
            for pair, match in zip(pairs, self.matches, strict=True)
        ]
        fitted = fit_ratings(pairings, anchor=0)
        ratings: list[dict[str, Any]] = []
        for index, name in enumerate(self.players):
            elo, low, high = (round(value, 1) for value in fitted[index])
            ratings.append({"player": name, "elo": elo, "elo_interval": [low, high]})
        return {
            "ratings": sorted(ratings, key=lambda rating: -rating["elo"]),
            "matches": [match.summary() for match in self.matches],
        }

    def records(self) -> list[Record]:
        """Every game, ready for `write_records`."""
        return [
            _record(self.game, match.players, game)
            for match in self.matches
            for game in match.games
        ]


class StoppedTournament(NamedTuple):
    """What there is of a tournament that Ctrl-C or an error has ended."""

    matches: list[Match]  # the last may have only some of its pairs of games
    records: list[Record]  # every game begun; those still under way have no result


def round_robin(
    config: GameConfig,
    game: Game,
    players: Sequence[tuple[str, Player]],
    openings: Sequence[Sequence[int]],
    seed: int,
    tick: Callable[[float], None],
    on_stop: Callable[[StoppedTournament], None],
    *,
    swap2: bool = False,
) -> Tournament:
    """A match between every two players.

    Args:
        config: the settings of `game`, for the records.
        players: each with its name.
        openings: every match plays each of these with both colours.
        tick: called after each move, with the share of the tournament that is over.
        on_stop: gets the games so far, if Ctrl-C or an error ends the tournament.
        swap2: as for `play_match`.
    """
    pairs = list(itertools.combinations(players, 2))
    matches: list[Match] = []
    names = [name for name, _ in players]
    standings: list[Standing] = []
    for (name, player), (other, opponent) in pairs:
        try:
            games = play_match(
                game,
                (player, opponent),
                openings,
                (seed, len(matches)),
                tick=lambda share: tick((len(matches) + share) / len(pairs)),
                on_stop=standings.append,
                swap2=swap2,
            )
        except BaseException:
            scored, others = standings[0] if standings else ([], [])
            so_far = [*matches, Match((name, other), scored, swap2)] if scored else matches
            records = Tournament(config, names, so_far).records()
            records += [_record(config, (name, other), game) for game in others]
            on_stop(StoppedTournament(so_far, records))
            raise
        matches.append(Match((name, other), games, swap2))
    return Tournament(config, names, matches)


def _record(
    config: GameConfig, players: tuple[str, str], game: PlayedGame | UnfinishedGame
) -> Record:
    """A record names Black first, whoever moves first."""
    first_colour = colours_of(config.name).index("black")
    black, white = players if game.first_side == first_colour else players[::-1]
    record = Record(config, game.moves, None, (black, white), first_player=first_colour)
    if isinstance(game, PlayedGame):
        result = result_of(-game.first_return if first_colour else game.first_return)
        record = dataclasses.replace(record, result=result, reason=game.reason, margin=game.margin)
    return with_choice(record, game.choice) if game.choice else record


def _swap2_counts(games: Sequence[PlayedGame]) -> dict[str, Any]:
    """The first player's results in each role, and each player's answers to three stones."""

    def answers(opened_by_the_other: Sequence[PlayedGame]) -> dict[str, int]:
        choices = [game.choice for game in opened_by_the_other if game.choice]
        taken = [choice.colour if choice.stones == 3 else "added_two" for choice in choices]
        return {answer: taken.count(answer) for answer in ("black", "white", "added_two")}

    return {
        "as_opener": _counts(games[0::2]),
        "as_responder": _counts(games[1::2]),
        "answers": [answers(games[1::2]), answers(games[0::2])],
    }


def _counts(games: Sequence[PlayedGame]) -> dict[str, int]:
    scores = [game.score for game in games]
    return {"wins": scores.count(1), "draws": scores.count(0.5), "losses": scores.count(0)}
