"""Gomoku: its rules, and every further ability that a game can offer."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.config.settings import GameConfig
from azjax.core.game import ForcedWin, Proof, Tactics, square_symmetries
from azjax.core.types import State
from azjax.errors import UserError
from azjax.games.gomoku import heuristics
from azjax.games.gomoku.batched.fouls import foul_name
from azjax.games.gomoku.batched.fours import VcfProblem, VcfSolver
from azjax.games.gomoku.batched.tactics import find_tactics, only_block, threatening_points
from azjax.games.gomoku.kept_points import KeptPoints, keep_points
from azjax.games.gomoku.planes import named_planes, plain_planes
from azjax.games.gomoku.prover.proving import Outcome, prove
from azjax.games.gomoku.rules import GomokuState, Rules
from azjax.games.points import GridNotation


class Gomoku(Rules):
    """Players take turns to place a stone, and a line of `in_a_row` wins.

    Black is player 0. An action is `row * size + column`, with row 0 at the top.

    Args:
        size: the board's side.
        rule: `freestyle`, where a longer line wins too; `standard`, where it does not; or `renju`.
        in_a_row: the length of a winning line.
        max_moves: the game is drawn after this many.
        max_stones: a player who has this many on the board lifts the oldest with each move.

    >>> game = Gomoku(size=3, in_a_row=3)
    >>> game.returns(game.position("a1 a2 b1 b2 c1")).tolist()
    [1.0, -1.0]
    """

    num_symmetries = 8

    @classmethod
    def from_config(cls, config: GameConfig) -> "Gomoku":
        return cls(**config.model_dump(exclude={"name", "options"}))

    # For networks.

    def observe(self, state: GomokuState) -> Array:
        """`[N, N, 4]`: the mover's stones, the opponent's, the last move, and 1 if Black moves."""
        return plain_planes(self, state)

    def planes(self, state: GomokuState, name: str) -> Array:
        """`[N, N, 24]` for `threats`, `[N, N, 2]` for `fouls`, and `[N, N, 8]` for `ages`."""
        return named_planes(self, state, name)

    def kept_points(self, state: GomokuState, count: int) -> KeptPoints:
        """The `count` empty points that matter most, or fewer."""
        marks = []
        if state.fouls is not None:  # Who has fouls, and where they are.
            for has_fouls in (state.player == 0, state.player == 1):
                marks += [jnp.full(state.fouls.shape, has_fouls), state.fouls & has_fouls]
        return keep_points(*self.sides(state), state.board == 0, count, marks)

    # For searches.

    def forced_reply(self, state: GomokuState) -> Array:
        """The only move that stops the opponent's five, or -1."""
        self.require_fixed_stones()
        return only_block(*self.sides(state), self.legal_actions(state), self._moves_left(state))

    def position_key(self, state: GomokuState) -> Array:
        """`[2]` uint32: Zobrist's hash. The moves' order counts only where stones get lifted."""
        facts = [state.board.reshape(-1) == stone for stone in (1, -1)] + [state.player[None]]
        if self.max_stones:
            facts += [state.recent, state.moves[None]]
        values = jnp.concatenate([fact.astype(jnp.uint32) for fact in facts])
        weights = np.random.default_rng(0).integers(2**32, size=(2, len(values)), dtype=np.uint32)
        return (weights * values).sum(axis=1, dtype=jnp.uint32)

    def tactics(self, state: GomokuState) -> Tactics:
        """The `[A]` moves that fives and fours leave to choose from, and any proven result."""
        self.require_fixed_stones()
        return find_tactics(
            *self.sides(state),
            legal=self.open_to(state, state.player),
            moves_left=self.max_steps - state.moves,
            opponent_has_fouls=(self.rule == "renju") & (state.player == 1),
        )

    def threats(self, state: GomokuState) -> Array:
        """`[A]` bool: the empty points that make a four or an open three for the mover."""
        return threatening_points(self.side(state, state.player))

    def forced_wins(self, states: GomokuState, budget: int) -> ForcedWin:
        """Wins by continuous fours, among the first `budget` fours tried in each state."""

        def problem(state: GomokuState) -> VcfProblem:
            ours, theirs = self.sides(state)
            is_black = state.player == 0
            return VcfProblem(ours.own, theirs.own, ours.empty, self._moves_left(state), is_black)

        self.require_fixed_stones()
        return VcfSolver(self.size, self.in_a_row, self.rule).solve(
            jax.vmap(problem)(states), budget
        )

    def prover(self, state: GomokuState) -> Callable[..., Outcome]:
        """`proving.prove` for this position and these rules. It still takes a guide and limits."""
        self.require_fixed_stones()
        return functools.partial(
            prove,
            np.asarray(state.board),
            int(state.player),
            rule=self.rule,
            in_a_row=self.in_a_row,
            moves_left=self.max_steps - int(state.moves),
        )

    def prove(
        self,
        state: GomokuState,
        *,
        nodes: int | None,
        seconds: float | None,
        stop: Callable[[], bool],
    ) -> Proof | None:
        """A forced win or loss for the mover, if one is found within `nodes` and `seconds`."""
        outcome = self.prover(state)(nodes=nodes, seconds=seconds, stop=stop)
        if outcome.plies is None:
            return None
        return Proof(1.0 if outcome.result == "win" else -1.0, outcome.plies, outcome.line)

    def _moves_left(self, state: GomokuState) -> Array:
        return jnp.where(state.over, 0, self.max_steps - state.moves)

    # For self-play and matches.

    def transform(
        self, state: GomokuState, policy: Array, symmetry: Array
    ) -> tuple[GomokuState, Array]:
        """A state and an `[A]` array under one of the eight symmetries."""
        sources = square_symmetries(self.size)
        source = jnp.asarray(sources)[symmetry]
        target = jnp.asarray(sources.argsort(axis=1))[symmetry]
        board, fouls = jax.tree.map(
            lambda plane: plane.reshape(-1)[source].reshape(plane.shape), (state.board, state.fouls)
        )
        recent = jnp.where(state.recent < 0, -1, target[state.recent]).astype(jnp.int16)
        return state._replace(board=board, fouls=fouls, recent=recent), policy[source]

    def pack(self, state: GomokuState) -> GomokuState:
        """The same state with two bits a point, and a third for renju's fouls."""
        masks = [state.board == 1, state.board == -1, state.fouls]
        bits = jnp.packbits(jnp.stack([mask for mask in masks if mask is not None]))
        return state._replace(board=bits, fouls=None)

    def unpack(self, packed: GomokuState) -> GomokuState:
        count = (3 if self.rule == "renju" else 2) * self.num_actions
        bits = jnp.unpackbits(packed.board, count=count).astype(jnp.int8)
        black, white, *fouls = bits.reshape(-1, self.size, self.size)
        return packed._replace(board=black - white, fouls=fouls[0] == 1 if fouls else None)

    def opening_logits(self, state: GomokuState) -> Array:
        """`[A]`: for a random opening, whose stones lie near one another."""
        return jnp.log(heuristics.opening_weights(state.board))

    def opening_moves(self, state: GomokuState) -> np.ndarray:
        """`[A]` bool: under renju, the first stone goes in the centre."""
        is_free = self.rule != "renju" or np.asarray(state.board).any()
        return (self.points == self.size // 2 * (self.size + 1)).reshape(-1) | is_free

    def mirror_classes(self, state: GomokuState) -> np.ndarray:
        """`[A]`: each point's least image, under the symmetries that leave the board as it is."""
        board = np.asarray(state.board).reshape(-1)
        images = square_symmetries(self.size)[: 1 if self.max_stones else None]
        return images[(board[images] == board).all(axis=1)].min(axis=0)

    def swap2_stones(
        self, rng: np.random.Generator, state: GomokuState, count: int
    ) -> tuple[int, ...]:
        """`count` actions, drawn one after another as for a random opening."""
        return heuristics.natural_stones(rng, np.asarray(state.board), count)

    def careless_moves(self, state: GomokuState) -> np.ndarray:
        """`[A]` bool: the points that have a stone on or next to them."""
        return heuristics.beside_stones(np.asarray(state.board))

    @property
    def opening_book(self) -> str | None:
        """The name of the shipped list of even openings, if one fits these rules."""
        books = {
            Gomoku(15, "freestyle"): "balanced15",
            Gomoku(15, "standard"): "balanced15",
            Gomoku(15, "renju"): "balanced15_renju",
            Gomoku(20, "freestyle"): "balanced20",
        }
        return books.get(self)

    # For people, outside compiled code.

    @property
    def notation(self) -> "GomokuNotation":
        return GomokuNotation(self)

    def position(self, moves: str | list[int] = "") -> GomokuState:
        """The state after some moves, as text or actions. An illegal one raises `UserError`."""
        state = _init(self)
        for action in self.notation.parse_moves(moves) if isinstance(moves, str) else moves:
            state = self.play(state, action)
        return state

    def with_stones(self, board: np.ndarray, player: int, moves: list[int]) -> GomokuState:
        """The unfinished state with these `[N, N]` stones, of which `moves` were the latest."""
        state = jax.device_get(self.arranged(board, np.int8(player)))
        recent = np.array([*reversed(moves), *state.recent], np.int16)
        return state._replace(recent=recent[: len(state.recent)])

    def arranged(self, board: np.ndarray, player: np.int8) -> GomokuState:
        """`arrange`, compiled."""
        return _arrange(self, board, player)

    def play(self, state: GomokuState, action: int) -> GomokuState:
        """`step`, but an illegal move raises `UserError` with the reason."""
        if reason := self.why_illegal(state, action):
            raise UserError(f"{self.format_move(action)} {reason}.")
        return _step(self, state, np.int32(action))

    def why_illegal(self, state: GomokuState, action: int) -> str | None:
        """What is wrong with a move, in words that follow its name; None if it is legal."""
        state = jax.device_get(state)
        point = divmod(int(action), self.size)
        if state.over:
            return "comes after the end of the game"
        if not 0 <= action < self.num_actions:
            return "is off the board"
        if state.board[point]:
            return "is already taken"
        if state.fouls is not None and state.player == 0 and state.fouls[point]:
            name = foul_name(state.board == 1, state.board == 0, *point)
            return f"makes {name}, a foul for Black"
        return None

    def format_move(self, action: int) -> str:
        return self.notation.format_move(action)


class GomokuNotation(GridNotation):
    """Points such as `h8`, with the winning line and renju's fouls to draw."""

    def board(self, state: State) -> np.ndarray:
        return state.board

    def winning_line(self, state: State) -> np.ndarray:
        return np.asarray(_winning_line(self.game, state))

    def forbidden(self, state: State) -> np.ndarray | None:
        return state.fouls if state.player == 0 and not state.over else None

    def why_illegal(self, state: State, action: int) -> str:
        return self.game.why_illegal(state, action) or "is illegal"


_init = jax.jit(Gomoku.init, static_argnums=0)
_arrange = jax.jit(Gomoku.arrange, static_argnums=0)
_step = jax.jit(Gomoku.step, static_argnums=0)
_winning_line = jax.jit(Gomoku.winning_line, static_argnums=0)
