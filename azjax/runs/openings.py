"""The file `selfplay.openings`, read and checked, as the starts of self-play."""

import functools
import hashlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from azjax.config.settings import Config, GameConfig
from azjax.core.batching import take
from azjax.core.compiling import compiled
from azjax.core.game import Game
from azjax.core.notation import required_notation
from azjax.core.types import State
from azjax.errors import UserError
from azjax.learn.starts import ListedStarts, play_starts
from azjax.records.openings import read_openings
from azjax.records.reading import FORMATS_BY_SUFFIX, find_records
from azjax.records.record import Choices, Problem, Record, game_in_words, grid_of

# They become a constant of the compiled program.
MOST_MOVES = 5_000_000
CHECKED_AT_ONCE = 256


class Entry(NamedTuple):
    """One list of moves in the file."""

    where: str
    moves: Sequence[int]
    is_record: bool = False
    has_result: bool = False


def read_starts(config: Config, game: Game) -> ListedStarts | None:
    """An opening starts after all of its moves, and a finished game after any number of them."""
    if not config.selfplay.openings:
        return None
    path, entries, total = Path(config.selfplay.openings), [], 0
    for entry in _entries(path, config.game, game):
        entries.append(entry)
        if (total := total + len(entry.moves)) > MOST_MOVES:
            raise UserError(
                f"{path} has over {MOST_MOVES:,} moves, the limit for starts; split it."
            )
    if not total:
        raise UserError(f"{path} holds no moves to start from; give openings or game records.")
    fewest, most = np.array(list(_lengths(game, entries)), np.int32).T
    lengths = np.array([len(entry.moves) for entry in entries], np.int32)
    moves = np.fromiter(itertools.chain.from_iterable(e.moves for e in entries), np.int32)
    return ListedStarts(moves, lengths.cumsum(dtype=np.int32) - lengths, fewest, most)


def digest_of(starts: ListedStarts) -> str:
    """Of the starts themselves, however their file is written."""
    arrays = np.concatenate([starts.moves, starts.first, starts.fewest, starts.most])
    return hashlib.sha256(arrays.astype("<i4").tobytes()).hexdigest()


def _entries(path: Path, rules: GameConfig, game: Game) -> Iterator[Entry]:
    notation, choices = required_notation(game), Choices(grid_of(rules).size, usual=rules)
    if not _holds_records(path, choices):
        try:
            lines = read_openings(path, notation)
        except UserError as error:  # It may name an argument that a match has, and a run lacks.
            raise UserError(error.sentence) from None
        yield from (Entry(f"{path}, line {number}", moves) for number, moves in lines.items())
        return
    for record in find_records(path, choices):
        if isinstance(record, Problem):
            raise UserError(record.reason).at(record.where)
        where = f"{record.source}, game {record.number}"
        if (record.game.name, record.game.size) != (rules.name, rules.size):
            raise UserError(
                f"{where} is {game_in_words(record.game)}, which self-play is not; give records of "
                "the run's game and size."
            )
        if record.has_setup:
            raise UserError(f"{where} has set-up stones, and a start is moves; remove that game.")
        yield Entry(where, record.moves, is_record=True, has_result=record.result is not None)


def _holds_records(path: Path, choices: Choices) -> bool:
    """A `.txt` may be either kind. Its first game has a result only if they are records."""
    if path.suffix.lower() != ".txt":
        return path.is_dir() or path.suffix.lower() in FORMATS_BY_SUFFIX
    first = next(find_records(path, choices), None)
    return isinstance(first, Record) and first.result is not None


def _lengths(game: Game, entries: list[Entry]) -> Iterator[tuple[int, int]]:
    """The fewest and the most moves of each entry that a start may have."""
    play = compiled(functools.partial(play_starts, game), tuning="one thread")
    for first in range(0, len(entries), CHECKED_AT_ONCE):
        group = entries[first : first + CHECKED_AT_ONCE]
        moves = np.full((CHECKED_AT_ONCE, game.max_steps), -1, np.int32)
        for row, entry in zip(moves, group, strict=False):
            row[: len(entry.moves)] = entry.moves[: game.max_steps]
        states, counts = jax.device_get(play(moves))
        for index, (entry, played) in enumerate(zip(group, counts.tolist(), strict=False)):
            is_cut = played < len(entry.moves)
            if is_cut and not entry.has_result:
                _require_a_last_move(game, entry, take(states, index), played)
            yield 0 if is_cut or entry.has_result else played, played


def _require_a_last_move(game: Game, entry: Entry, state: State, played: int) -> None:
    """The move after those `played` has ended the game. Only a record's legal move may do so."""
    action, notation = entry.moves[played], required_notation(game)
    if not 0 <= action < game.num_actions:
        raise UserError(f"move {played + 1} is off the board; correct it.").at(entry.where)
    if not _legal_actions(game)(state)[action]:
        fault = f"{notation.format_move(action)} {notation.why_illegal(state, action)}"
        raise UserError(f"{fault}; correct move {played + 1}.").at(entry.where)
    if not entry.is_record:
        raise UserError("this opening ends the game; remove it.").at(entry.where)


@functools.cache
def _legal_actions(game: Game) -> jax.stages.Wrapped:
    return jax.jit(game.legal_actions)
