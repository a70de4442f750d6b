"""A match's folder: its terms, its finished games, and where the others stand."""

import collections
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from azjax.arena.matches import PlayedGame, Standing, UnfinishedGame
from azjax.errors import UserError
from azjax.storage import folders

MARKER, GAMES, STANDING = "match.json", "games.jsonl", "standing.json"
Line = dict[str, Any]


class MatchFolder:
    """It keeps a match, or the matches of a round robin, which are numbered from 0.

    Args:
        fingerprints: for each player, text that differs if it would play differently.

    Attributes:
        finished: once it is open, the games that it held, by match and then by number.
        standings: likewise, where the match that was last played stood.
    """

    def __init__(self, path: str | Path, fingerprints: Sequence[str]) -> None:
        self.path, self.fingerprints = folders.local_path(path), list(fingerprints)
        self.finished: dict[int, dict[int, PlayedGame]] = collections.defaultdict(dict)
        self.standings: dict[int, Standing] = {}
        folders.require_ours(self.path, MARKER, "match", "out")

    @contextlib.contextmanager
    def opened(
        self, names: Sequence[str], terms: dict[str, Any], openings: Sequence[Sequence[int]]
    ) -> Iterator[None]:
        """Makes the folder or reads it, and holds its lock. Another match's games are refused."""
        self._openings = openings
        with folders.locked(self.path, "out"):
            lines = folders.read_journal(self.path / GAMES).entries
            if lines or (self.path / STANDING).exists():
                self._require_same(terms)
                lines = self._read(lines)
            players = {"players": list(names), "fingerprints": self.fingerprints}
            folders.write_json(self.path / MARKER, folders.work_stamp("match") | players | terms)
            # A kill may have left half a line.
            folders.write_text(self.path / GAMES, folders.format_journal(lines))
            yield

    def keep(self, match: int, ended: Mapping[int, PlayedGame], standing: Standing) -> None:
        """The games that a turn has ended. They go into both files, in case of a kill between."""
        lines = [
            {"match": match, "number": number, "opening": len(self._openings[number // 2])}
            | game._asdict()
            for number, game in ended.items()
        ]
        contents = {"match": match, "ended": lines} | standing._asdict()
        folders.write_json(self.path / STANDING, contents, indent=None)
        folders.append_journal(self.path / GAMES, lines)

    def _require_same(self, terms: dict[str, Any]) -> None:
        stored = folders.read_stamped(self.path / MARKER, "match")
        if stored.get("fingerprints") != self.fingerprints:
            raise UserError(
                f"{self.path} holds the games of other players, options or weights, begun as "
                f"{stored.get('players')}; name the same ones as they were, or a new folder.",
                argument="out",
            )
        folders.require_unchanged(self.path, stored, terms, "out")

    def _read(self, lines: list[Line]) -> list[Line]:
        """Returns the lines of all the finished games, each once."""
        if (self.path / STANDING).exists():
            with _reading(self.path / STANDING, "delete it, and its games begin again"):
                stored = folders.read_json(self.path / STANDING)
                underway = TypeAdapter(dict[int, UnfinishedGame]).validate_python(
                    stored["underway"]
                )
                np.random.default_rng().bit_generator.state = stored["rng"]
                mover = (0, 1).index(stored["mover"])
                self.standings[stored["match"]] = Standing(underway, mover, stored["rng"])
                lines = [*lines, *stored["ended"]]
        played, is_same = TypeAdapter(PlayedGame), True
        with _reading(self.path / GAMES, "restore it from a copy"):
            kept = {(int(line["match"]), int(line["number"])): line for line in lines}
            for (match, number), line in kept.items():
                game = played.validate_python([line[field] for field in PlayedGame._fields])
                if number < 0 or game.score not in (0, 0.5, 1):
                    raise ValueError
                self.finished[match][number] = game
                for opening in self._openings[number // 2 : number // 2 + 1]:
                    is_same &= game.moves[: line["opening"]] == tuple(opening)
        if not is_same:
            raise UserError(
                f"{self.path} was begun with other openings; ask for those again, or name a new "
                "folder.",
                argument="out",
            )
        return list(kept.values())


@contextlib.contextmanager
def _reading(path: Path, way_out: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, OverflowError):
        raise folders.DamagedError(f"{path} is damaged; {way_out}.") from None
