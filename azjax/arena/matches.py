"""The arena: two players turned into games. It does not know which game it is running."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from azjax.core.batching import stack, take
from azjax.core.game import Game
from azjax.core.notation import notation_of
from azjax.core.stepping import PASS_OVER, advance, replay_moves
from azjax.core.types import PyTree
from azjax.engines.players import RESIGNATION, Forfeit, Player, Turn
from azjax.engines.swap2 import swap2_stones_of
from azjax.errors import UserError
from azjax.records.record import Reason
from azjax.records.swap2 import ANSWERS, Choice, choice_in, opener_decides

MAX_SEATS = 1024


class PlayedGame(NamedTuple):
    """A finished game of a match, seen from the first of its two players."""

    moves: tuple[int, ...]
    first_side: int  # the side, 0 or 1, that the first of the two players had
    score: float  # for that player: 1, 0.5 or 0
    forfeit: str | None  # what the loser did, if the game was not played out
    choice: Choice | None = None  # under swap2
    margin: float | None = None  # the winner's, in a game that is won on points

    @property
    def reason(self) -> Reason | None:
        """For the result, where replaying the moves would not give one."""
        if self.forfeit:
            return "resignation" if self.forfeit == RESIGNATION.reason else "forfeit"
        return "points" if self.margin else None

    @property
    def first_return(self) -> float:
        """The result for player 0, from -1 to 1."""
        return (2 * self.score - 1) * (1 - 2 * self.first_side)


class UnfinishedGame(NamedTuple):
    """A game in progress. Games 2k and 2k + 1 are opening k's pair."""

    number: int
    moves: tuple[int, ...]
    choice: Choice | None = None

    @property
    def starter(self) -> int:
        """Which of the two players has side 0, or under swap2 places the first stones."""
        return self.number % 2

    @property
    def first_side(self) -> int:
        has_swapped = self.choice is not None and self.choice.opener == "white"
        return self.starter ^ has_swapped


class Standing(NamedTuple):
    """A match between two turns. With its finished games, it goes on exactly from here."""

    underway: dict[int, UnfinishedGame]  # by seat
    mover: int  # which of the two players has the next turn
    rng: Mapping[str, Any]  # the state of NumPy's generator


def play_match(
    game: Game,
    players: tuple[Player, Player],
    openings: Sequence[Sequence[int]],
    seed: int | Sequence[int] = 0,
    seats: int | None = None,
    tick: Callable[[float], None] = lambda share: None,
) -> list[PlayedGame]:
    """All the games of an `Arena`, in order. The players are then closed.

    `tick` is called before each turn, with the share of the games that have ended.
    """
    with contextlib.closing(Arena(game, players, openings, seed, seats)) as arena:
        while not arena.is_over:
            tick(arena.share)
            arena.play_turn()
    return [arena.finished[number] for number in range(arena.total)]


class Arena:
    """A match in progress. Each opening is played with both colours, and they begin in order.

    Args:
        game: the rules.
        openings: the actions that begin each pair of games.
        seed: of the random numbers that the players get.
        seats: at most this many games advance together. By default, all that the players can take.
        swap2: the openings are empty, and each player places the first stones in one of a pair.
        finished: by number, games that need not be played.
        standing: where the match stood when the last of those ended.
    """

    def __init__(
        self,
        game: Game,
        players: tuple[Player, Player],
        openings: Sequence[Sequence[int]],
        seed: int | Sequence[int] = 0,
        seats: int | None = None,
        *,
        swap2: bool = False,
        finished: Mapping[int, PlayedGame] | None = None,
        standing: Standing | None = None,
    ) -> None:
        self.game, self.players, self.swap2, self.total = game, players, swap2, 2 * len(openings)
        limits = (player.max_seats or MAX_SEATS for player in players)
        self.seats = min(seats or self.total, MAX_SEATS, *limits)
        self.finished = {n: played for n, played in (finished or {}).items() if n < self.total}
        self.underway: dict[int, UnfinishedGame] = {}  # by seat
        self._mover, self._rng = 0, np.random.default_rng(seed)

        unplayed = {
            number: UnfinishedGame(number, tuple(openings[number // 2]))
            for number in range(self.total)
            if number not in self.finished
        }
        self._first_seats: list[int] = []  # those of the games that had begun
        begun: list[UnfinishedGame] = []
        if standing:
            self._mover, self._rng.bit_generator.state = standing.mover, standing.rng
            for seat, live in standing.underway.items():
                if unplayed.pop(live.number, None):
                    begun.append(live)
                    self._first_seats += [seat] * (seat < self.seats)
        self._empty = stack([jax.device_get(game.init())] * self.seats)
        # A row for each seat, so that the rules are compiled for one batch size.
        self._states, self._status = advance(game, self._empty, [PASS_OVER] * self.seats)
        self._waiting = self._set_up([*begun, *unplayed.values()])

    @property
    def is_over(self) -> bool:
        return len(self.finished) == self.total

    @property
    def share(self) -> float:
        """Of the games, that have ended."""
        return len(self.finished) / self.total

    def standing(self) -> Standing:
        return Standing(dict(self.underway), self._mover, self._rng.bit_generator.state)

    def play_turn(self) -> dict[int, PlayedGame]:
        """A player moves in all the games that wait for it. Returns those that end, by number."""
        self._fill_seats()
        choosing, playing = self._turns()
        forfeits: dict[int, str] = {}
        for turn in sorted(choosing, key=lambda turn: turn.seat):
            forfeits |= self._answer_swap2(turn)
        if playing:
            forfeits |= self._move(playing)
        over = self._status.over.tolist()
        ended = {
            self.underway[seat].number: self._result(seat, forfeits.get(seat))
            for seat in self.underway
            if over[seat] or seat in forfeits
        }
        if ended:
            self.finished.update(ended)
            self.underway = {s: g for s, g in self.underway.items() if g.number not in ended}
        self._mover = 1 - self._mover
        return ended

    def close(self) -> None:
        with contextlib.ExitStack() as closing:
            for player in self.players:
                closing.callback(player.close)

    def _set_up(self, games: Sequence[UnfinishedGame]) -> Iterator[tuple[UnfinishedGame, PyTree]]:
        """Each game with its state and status, worked out a batch at a time."""
        for first in range(0, len(games), self.seats):
            batch = games[first : first + self.seats]
            padded = [live.moves for live in batch] + [()] * (self.seats - len(batch))
            states, played = replay_moves(self.game, self._empty, padded)
            states, status = advance(self.game, states, [PASS_OVER] * self.seats)
            for row, live in enumerate(batch):
                if played[row] < len(live.moves) or status.over[row]:
                    raise UserError(f"the moves {live.moves} are illegal, or end the game.")
                yield live, take((states, status), row)

    def _fill_seats(self) -> None:
        order = dict.fromkeys([*self._first_seats, *range(self.seats)])
        self._first_seats = []
        free = [seat for seat in order if seat not in self.underway]
        for seat, (live, row) in zip(free, self._waiting, strict=False):
            self._place(seat, live, row)

    def _place(self, seat: int, live: UnfinishedGame, row: PyTree) -> None:
        def replaced(column: np.ndarray, value: np.ndarray) -> np.ndarray:
            column = column.copy()  # A player may still hold its rows.
            column[seat] = value
            return column

        self._states, self._status = jax.tree.map(replaced, (self._states, self._status), row)
        self.underway[seat] = live

    def _turns(self) -> tuple[list[Turn], list[Turn]]:
        """The next player's: where swap2 has yet to settle the colours, and in the other games."""
        to_play, legal = self._status.to_play.tolist(), self._status.legal
        columns, structure = jax.tree.flatten(self._states)
        choosing: list[Turn] = []
        playing: list[Turn] = []
        for seat, live in self.underway.items():
            if self.swap2 and live.choice is None:
                turns, mover = choosing, live.starter ^ (not opener_decides(len(live.moves)))
            else:
                turns, mover = playing, to_play[seat] ^ live.first_side
            if mover == self._mover:
                state = jax.tree.unflatten(structure, [column[seat] for column in columns])
                turns.append(Turn(seat, live.moves, state, legal[seat]))
        return choosing, playing

    def _move(self, turns: Sequence[Turn]) -> dict[int, str]:
        """Returns any forfeits, by seat."""
        choices = self.players[self._mover].choose(self._rng, turns, self.seats)
        actions, forfeits, count = [PASS_OVER] * self.seats, {}, self.game.num_actions
        for (seat, moves, _, legal), choice in zip(turns, choices, strict=True):
            if isinstance(choice, Forfeit):
                forfeits[seat] = choice.reason
            elif not (0 <= choice < count and legal[choice]):
                forfeits[seat] = f"chose the illegal action {choice}"
            else:
                number, _, colours = self.underway[seat]
                self.underway[seat] = UnfinishedGame(number, (*moves, int(choice)), colours)
                actions[seat] = choice
        self._states, self._status = advance(self.game, self._states, actions)
        return forfeits

    def _answer_swap2(self, turn: Turn) -> dict[int, str]:
        """Returns any forfeit, by seat."""
        seat, placed = turn.seat, len(turn.moves)
        stones = swap2_stones_of(self.game, self.players[self._mover], self._rng, turn, self.seats)
        if isinstance(stones, Forfeit):
            return {seat: stones.reason}
        if len(stones) not in ANSWERS[placed]:
            return {seat: f"answered {placed} stones of swap2 with {len(stones)} more"}
        states, (played,) = replay_moves(self.game, stack([turn.state]), [stones])
        if played < len(stones):
            return {seat: f"chose the illegal action {stones[played]}"}
        moves, choice = (*turn.moves, *map(int, stones)), choice_in(placed, stones)
        live = UnfinishedGame(self.underway[seat].number, moves, choice)
        self._place(seat, live, take(advance(self.game, states, [PASS_OVER]), 0))
        return {}

    def _result(self, seat: int, forfeit: str | None) -> PlayedGame:
        live, notation = self.underway[seat], notation_of(self.game)
        outcome = np.sign(self._status.returns[seat, live.first_side])
        score = self._mover if forfeit else (outcome + 1) / 2
        lead = notation.score(take(self._states, seat)) if notation and not forfeit else None
        margin = abs(float(lead)) if lead else None
        return PlayedGame(live.moves, live.first_side, float(score), forfeit, live.choice, margin)
