"""The arena: two players turned into games. It does not know which game it is running."""

import collections
import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from azjax.core.batching import stack, take
from azjax.core.game import Game
from azjax.core.notation import notation_of
from azjax.core.stepping import PASS_OVER, Status, advance, replay_moves
from azjax.core.types import State
from azjax.engines.players import RESIGNATION, Forfeit, Player, Turn
from azjax.engines.swap2 import swap2_stones_of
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
    """A game that was under way when its match was cut short."""

    moves: tuple[int, ...]
    first_side: int
    choice: Choice | None = None


class Standing(NamedTuple):
    """Where a match stood when it was cut short."""

    pairs: list[PlayedGame]  # the openings that have been played out with both colours
    others: list[PlayedGame | UnfinishedGame]  # these are no part of the score


@dataclasses.dataclass
class _LiveGame:
    """A game in progress."""

    number: int
    moves: tuple[int, ...]
    state: State
    status: Status
    forfeit: str | None = None
    in_swap2: bool = False  # the colours are not settled yet
    choice: Choice | None = None

    @property
    def starter(self) -> int:
        """Which of the two players moves first, or under swap2 places the first stones."""
        return self.number % 2

    @property
    def first_side(self) -> int:
        has_swapped = self.choice is not None and self.choice.opener == "white"
        return self.starter ^ has_swapped

    @property
    def mover(self) -> int:
        """Which of the two players is to move."""
        if self.in_swap2:
            return self.starter if opener_decides(len(self.moves)) else 1 - self.starter
        return int(self.status.to_play) ^ self.first_side

    def result(self, game: Game) -> PlayedGame:
        outcome = np.sign(self.status.returns[self.first_side])
        score = self.mover if self.forfeit else (outcome + 1) / 2
        notation = notation_of(game)
        lead = notation.score(self.state) if notation and not self.forfeit else None
        margin = abs(lead) if lead else None
        return PlayedGame(
            self.moves, self.first_side, float(score), self.forfeit, self.choice, margin
        )


def play_match(
    game: Game,
    players: tuple[Player, Player],
    openings: Sequence[Sequence[int]],
    seed: int | Sequence[int] = 0,
    seats: int | None = None,
    tick: Callable[[float], None] = lambda share: None,
    on_stop: Callable[[Standing], None] = lambda standing: None,
    *,
    swap2: bool = False,
) -> list[PlayedGame]:
    """Plays each opening with both colours; games 2k and 2k + 1 are opening k's pair.

    Args:
        game: the rules.
        players: both are closed when the match ends.
        openings: the actions that begin each pair of games.
        seed: of the random numbers that the players get.
        seats: at most this many games advance together. By default, all that the players can take.
        tick: called after each move, with the share of the games that have ended.
        on_stop: gets the games so far, if Ctrl-C or an error ends the match.
        swap2: the openings are empty, and each player places the first stones in one of a pair.
    """
    total, rng = 2 * len(openings), np.random.default_rng(seed)
    seats = min(seats or total, MAX_SEATS, *(player.max_seats or MAX_SEATS for player in players))
    waiting = _start_games(game, openings, seats)[::-1]
    for live in waiting:
        live.in_swap2 = swap2
    seated: dict[int, _LiveGame] = {}
    results: dict[int, PlayedGame] = {}

    def play_turn(index: int) -> None:
        seated.update({s: waiting.pop() for s in range(seats) if s not in seated and waiting})
        to_move = {seat: live for seat, live in seated.items() if live.mover == index}
        playing = {seat: live for seat, live in to_move.items() if not live.in_swap2}
        for seat in sorted(to_move.keys() - playing.keys()):
            _answer_swap2(game, players[index], rng, seat, to_move[seat], seats)
        if playing:
            _move(game, players[index], rng, playing, seats)
        for seat, live in to_move.items():
            if live.forfeit or live.status.over:
                results[live.number] = live.result(game)
                del seated[seat]

    with contextlib.ExitStack() as closing:
        for player in players:
            closing.callback(player.close)
        try:
            while len(results) < total:
                for index in (0, 1):
                    tick(len(results) / total)
                    play_turn(index)
        except BaseException:
            on_stop(_standing(results, seated))
            raise
    return [results[number] for number in range(total)]


def _standing(results: dict[int, PlayedGame], seated: dict[int, _LiveGame]) -> Standing:
    openings = collections.Counter(number // 2 for number in results)
    standing = Standing([], [])
    for number, game in sorted(results.items()):
        (standing.pairs if openings[number // 2] == 2 else standing.others).append(game)
    for live in seated.values():
        if live.moves and live.number not in results:
            standing.others.append(UnfinishedGame(live.moves, live.first_side, live.choice))
    return standing


def _start_games(game: Game, openings: Sequence[Sequence[int]], seats: int) -> list[_LiveGame]:
    empty = stack([jax.device_get(game.init())] * seats)
    paired = [tuple(opening) for opening in openings for _ in range(2)]
    started: list[_LiveGame] = []
    for first in range(0, len(paired), seats):
        batch = paired[first : first + seats]
        states, played = replay_moves(game, empty, batch + [()] * (seats - len(batch)))
        states, status = advance(game, states, [PASS_OVER] * seats)
        for index, moves in enumerate(batch):
            if played[index] < len(moves) or status.over[index]:
                raise ValueError(f"the opening {moves} is illegal, or ends the game")
            started.append(_LiveGame(len(started), moves, take(states, index), take(status, index)))
    return started


def _answer_swap2(
    game: Game, player: Player, rng: np.random.Generator, seat: int, live: _LiveGame, seats: int
) -> None:
    turn = Turn(seat, live.moves, live.state, live.status.legal)
    stones = swap2_stones_of(game, player, rng, turn, seats)
    if isinstance(stones, Forfeit):
        live.forfeit = stones.reason
        return
    states, (played,) = replay_moves(game, stack([live.state]), [stones])
    if len(stones) not in ANSWERS[len(live.moves)]:
        live.forfeit = f"answered {len(live.moves)} stones of swap2 with {len(stones)} more"
    elif played < len(stones):
        live.forfeit = f"chose the illegal action {stones[played]}"
    else:
        live.choice = choice_in(len(live.moves), stones)
        live.in_swap2 = live.choice is None
        live.moves += tuple(map(int, stones))
        live.state, live.status = take(advance(game, states, [PASS_OVER]), 0)


def _move(
    game: Game, player: Player, rng: np.random.Generator, seated: dict[int, _LiveGame], seats: int
) -> None:
    turns = [Turn(seat, t.moves, t.state, t.status.legal) for seat, t in seated.items()]
    actions = [PASS_OVER] * seats
    for turn, choice in zip(turns, player.choose(rng, turns, seats), strict=True):
        if isinstance(choice, Forfeit):
            seated[turn.seat].forfeit = choice.reason
        elif not (0 <= choice < game.num_actions and turn.legal[choice]):
            seated[turn.seat].forfeit = f"chose the illegal action {choice}"
        else:
            seated[turn.seat].moves += (int(choice),)
            actions[turn.seat] = choice
    # Idle seats are padded, so that the rules are compiled for one batch size.
    states = stack([seated.get(seat, turns[0]).state for seat in range(seats)])
    states, status = advance(game, states, actions)
    for seat, live in seated.items():
        live.state, live.status = take(states, seat), take(status, seat)
