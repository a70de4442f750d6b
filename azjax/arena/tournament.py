"""Matches and round robins, summed up as plain data."""

import collections
import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from azjax.arena.folder import MatchFolder
from azjax.arena.matches import Arena, PlayedGame, UnfinishedGame
from azjax.arena.openings import BATCH
from azjax.arena.ratings import Pairing, Score, fit_ratings
from azjax.arena.sprt import Sprt
from azjax.config.games import colours_of
from azjax.config.settings import GameConfig
from azjax.core.compiling import on_cpu
from azjax.core.cores import allowed_cores
from azjax.core.game import Game
from azjax.engines.players import Player
from azjax.records.record import Record, result_of
from azjax.records.swap2 import with_choice

SEATS_A_CORE, ACCELERATOR_SEATS = 4, 256


class Match(NamedTuple):
    """The games between two named players, in the order that `play_match` gives."""

    players: tuple[str, str]
    games: list[PlayedGame]
    swap2: bool = False
    sprt: Sprt | None = None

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
            **({"sprt": self.sprt.summary()} if self.sprt else {}),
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

    matches: list[Match]  # the last may have only its first pairs of games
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
    sprt: Sprt | None = None,
    folder: MatchFolder | None = None,
) -> Tournament:
    """A match between every two players.

    Args:
        config: the settings of `game`, for the records.
        players: each with its name.
        openings: every match plays each of these with both colours.
        tick: called before each turn, with the share of the tournament that is over.
        on_stop: gets the games so far, if Ctrl-C or an error ends the tournament.
        swap2: as for `Arena`.
        sprt: ends the match of two players, once it has decided.
        folder: keeps the games. Those that it holds are not played again.
    """
    names, count = [name for name, _ in players], math.comb(len(players), 2)
    # Few seats, so that the games end roughly in order, and a stop leaves few of them unscored.
    seats = max(BATCH, SEATS_A_CORE * allowed_cores()) if on_cpu() else ACCELERATOR_SEATS
    rules = config.model_dump(mode="json", exclude_defaults=True)
    terms = {"game": rules, "seed": seed, "opening": "swap2" if swap2 else None}
    matches: list[Match] = []

    def play(arena: Arena, match: Match, index: int) -> None:
        while not _score_next_pairs(match, arena):
            tick(max((index + arena.share) / count, sprt.share if sprt else 0.0))
            if (ended := arena.play_turn()) and folder:
                folder.keep(index, ended, arena.standing())

    with folder.opened(names, terms, openings) if folder else contextlib.nullcontext():
        for index, pair in enumerate(itertools.combinations(players, 2)):
            (name, player), (other, opponent) = pair
            match, arena = Match((name, other), [], swap2, sprt), None
            finished = folder.finished[index] if folder else {}
            try:
                arena = Arena(
                    game,
                    (player, opponent),
                    openings,
                    # Added games must not repeat the random choices of those that are kept.
                    (seed, index, len(finished)),
                    min(seats, 2 * len(openings)),
                    swap2=swap2,
                    finished=finished,
                    standing=folder.standings.get(index) if folder else None,
                )
                with contextlib.closing(arena):
                    play(arena, match, index)
            except BaseException:
                on_stop(_stopped(Tournament(config, names, matches), match, arena))
                raise
            matches.append(match)
    return Tournament(config, names, matches)


def _score_next_pairs(match: Match, arena: Arena) -> bool:
    """Adds to the match's games, up to the first unfinished opening. True if the match is over.

    Short games end first, so to pass over an unfinished one would favour them.
    """
    games, sprt = match.games, match.sprt
    while len(games) < arena.total and not (sprt and sprt.share == 1):
        first, second = arena.finished.get(len(games)), arena.finished.get(len(games) + 1)
        if not (first and second):
            return False
        games += first, second
        if sprt:
            sprt.add(first, second)
    return True


def _stopped(earlier: Tournament, match: Match, arena: Arena | None) -> StoppedTournament:
    records = earlier.records()
    if arena:
        _score_next_pairs(match, arena)
        begun = {game.number: game for game in arena.underway.values() if game.moves}
        games = sorted((begun | arena.finished).items())
        records += [_record(earlier.game, match.players, game) for _, game in games]
    return StoppedTournament(earlier.matches + [match] * bool(match.games), records)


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
