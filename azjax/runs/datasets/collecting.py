"""Positions, as they come a move at a time, gathered into whole games."""

import numpy as np

from azjax.core.batching import concatenate
from azjax.storage.dataset import Arrays


class Collector:
    """Holds each slot's game in progress, and the games that have ended."""

    def __init__(self, max_steps: int) -> None:
        self.max_steps = max_steps
        self.finished_positions = 0
        self._finished: list[Arrays] = []
        self._playing: Arrays = {}  # [slots, max_steps, ...] each column
        self._lengths = np.zeros(0, int)  # [slots] the positions of each game in progress
        self._wanted = np.ones(1, bool)  # the slots whose moves are still taken

    @property
    def playing_positions(self) -> int:
        return int(self._lengths.sum())

    def close(self) -> None:
        """Takes no game that has yet to begin."""
        self._wanted = self._lengths > 0

    def add(
        self, position: Arrays, ended: np.ndarray, returns: np.ndarray, moves: np.ndarray
    ) -> None:
        """One position from each slot. The other arguments are the fields of `Samples`."""
        slots = len(ended)
        if not self._playing:
            self._lengths = np.zeros(slots, int)
            self._playing = {
                name: np.zeros((slots, self.max_steps, *column.shape[1:]), column.dtype)
                for name, column in position.items()
            }
        for name, column in position.items():
            self._playing[name][np.arange(slots), self._lengths] = column
        self._lengths += self._wanted
        self._file_games(ended & self._wanted, returns, moves)

    def drain(self) -> Arrays:
        """The finished games, which are then forgotten. Empty if there are none."""
        games, self._finished, self.finished_positions = self._finished, [], 0
        return concatenate(games) if games else {}

    def _file_games(self, ended: np.ndarray, returns: np.ndarray, moves: np.ndarray) -> None:
        if not ended.any():
            return
        is_position = np.arange(self.max_steps) < self._lengths[:, None]
        slot, index = np.nonzero(is_position & ended[:, None])
        games = {name: column[slot, index] for name, column in self._playing.items()}
        games["outcome"] = np.sign(returns[slot, games["to_play"]]).astype(np.int8)
        games["moves"] = moves[ended].astype(np.int32)
        games["lengths"] = self._lengths[ended]
        self._finished.append(games)
        self.finished_positions += len(slot)
        self._lengths[ended] = 0
