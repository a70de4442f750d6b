"""Self-play: a search turned into samples, one move at a time in every game slot."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.config.settings import SearchConfig, SelfPlayConfig
from azjax.core.batching import select, take
from azjax.core.game import HasMargin
from azjax.core.stepping import play_forced_replies, random_opening
from azjax.core.types import Params, PRNGKey, State
from azjax.learn.resigning import Resigning
from azjax.learn.samples import Samples
from azjax.learn.sampling import ReplayView
from azjax.learn.starts import Starts, play_starts, run_starts
from azjax.nets.network import Network
from azjax.search.building import build_search
from azjax.search.tree import ROOT, SearchResult, TreeSearch, run_search

# To choose a balanced one from, however few slots a device has.
FEWEST_OPENINGS = 16


class Tally(NamedTuple):
    """`[B]` counts, over the games that each slot has finished."""

    games: Array
    moves: Array
    first_player_wins: Array
    draws: Array

    def after_move(self, ended: Array, length: Array, first_return: Array) -> "Tally":
        """With the games that have `ended`, after `length` moves and with player 0's return."""
        return Tally(
            games=self.games + ended,
            moves=self.moves + ended * length,
            first_player_wins=self.first_player_wins + (ended & (first_return > 0)),
            draws=self.draws + (ended & (first_return == 0)),
        )


class Games(NamedTuple):
    """The games in progress. Every array leads with the slot axis."""

    states: State
    history: Array  # [B, max_steps] the moves so far, padded with -1
    plays_out: Array  # [B] bool: the game goes on even when it is proven or hopeless
    last_finished: Array  # [B, max_steps] the moves of the slot's previous game
    last_return: Array  # [B] its result, for player 0
    trees: mctx.Tree | None  # the latest searches, if they are reused
    tally: Tally
    resigning: Resigning | None


class Playing(NamedTuple):
    """The fields of `Games` that a slot gets afresh when its game ends."""

    states: State
    history: Array
    plays_out: Array


@dataclasses.dataclass(frozen=True)
class SelfPlay:
    """Plays many games at once, a move at a time (Silver et al., 2017).

    Args:
        search: `Gumbel`, `Puct` or what `Model.search` gives, with its game and its evaluator.
        opening_moves: the fewest and the most random moves that a game starts with.
        reuse_tree: PUCT's subtree below the move played starts the next search.
        balance_openings: of many random openings, take those that the evaluator rates most even.
        play_out: the share of games that go on when they are proven or hopeless.
        resigns: the others resign below `games.resigning.threshold`, which the caller sets.
        sampled_moves: after this many moves of a game, PUCT plays its best move.
        starts: functions that each replace the openings so far; see docs/extending.md.
        search_with: is called in place of `search`, which it usually wraps.

    >>> import azjax
    >>> def uniform(params, key, states):
    ...     zeros = jnp.zeros(len(states.board))
    ...     return azjax.Evaluation(jnp.zeros((len(zeros), 9)), value=zeros, proven=zeros > 0)
    >>> player = azjax.SelfPlay(azjax.Puct(azjax.Gomoku(3, in_a_row=3), uniform, simulations=2))
    >>> games = jax.jit(player.init, static_argnums=2)(None, jax.random.key(0), 4)
    >>> games, samples = jax.jit(player)(None, jax.random.key(1), games)
    >>> samples.policy.shape, games.states.moves.tolist()
    ((4, 9), [1, 1, 1, 1])
    """

    search: TreeSearch
    opening_moves: tuple[int, int] = (0, 0)
    reuse_tree: bool = False
    balance_openings: bool = False
    play_out: float = 1.0
    resigns: bool = False
    sampled_moves: int | None = None
    starts: tuple[Starts, ...] = dataclasses.field(default=(), kw_only=True, hash=False)
    search_with: Callable[..., SearchResult] | None = dataclasses.field(default=None, kw_only=True)

    @classmethod
    def from_config(
        cls, network: Network, search: SearchConfig, games: SelfPlayConfig, own_search: Any = None
    ) -> "SelfPlay":
        """From the `[search]` and `[selfplay]` settings. `own_search` is `build_search`'s `own`."""
        return cls(
            build_search(network, search, own=own_search),
            games.opening_moves,
            search.reuse_tree,
            games.balance_openings,
            games.play_out,
            games.false_resignations > 0,
            search.sampled_moves,
        )

    def init(self, params: Params, key: PRNGKey, slots: int) -> Games:
        """A new game in each slot. `params` are the evaluator's."""
        states, history, plays_out = self._started(key, self._new_games(key, slots), True, None)
        return Games(
            states=states,
            history=history,
            plays_out=plays_out,
            last_finished=jnp.full_like(history, -1),
            last_return=jnp.zeros(slots),
            trees=self.search.first_trees(params, states) if self.reuse_tree else None,
            tally=Tally(*jnp.zeros((4, slots), jnp.int32)),
            resigning=Resigning.start(slots) if self.resigns else None,
        )

    def __call__(
        self,
        params: Params,
        key: PRNGKey,
        games: Games,
        temperature: Array | float = 1.0,
        replay: ReplayView | None = None,
    ) -> tuple[Games, Samples]:
        """Searches and moves in all `B` slots. A finished game's slot starts a new one at once.

        Args:
            params: the evaluator's.
            key: for the search, and for new openings.
            games: from `init`, or from the last call.
            temperature: for a search that takes one. PUCT draws its moves in proportion to
                visits^(1/temperature).
            replay: for starts that read it.

        Returns:
            The games after the move, and `[B]` samples of the positions before it.
        """
        game, slots = self.search.game, len(games.history)
        search_key, opening_key = jax.random.split(key)
        length = (games.history >= 0).sum(axis=1)
        if self.sampled_moves is not None:
            temperature = jnp.where(length < self.sampled_moves, temperature, 0.0)
        search = self.search_with or self.search
        result = run_search(search, params, search_key, games.states, temperature, games.trees)

        states = jax.vmap(game.step)(games.states, result.action)
        history = games.history.at[jnp.arange(slots), length].set(result.action)
        ended, returns, resigning = self._endings(games, result, states)
        samples = Samples(
            states=games.states,
            policy=result.policy,
            value=result.value,
            ended=ended,
            returns=returns,
            ply=length,
            moves=history,
            extras=result.extras,
        )

        def with_new_games() -> Playing:
            usual = self._next_games(params, opening_key, ended)
            return select(
                ended, self._started(opening_key, usual, ended[:, None], replay), going_on
            )

        going_on = Playing(states, history, games.plays_out)
        playing = jax.lax.cond(ended.any(), with_new_games, lambda: going_on)
        if self.search.forced_replies:
            playing = self._past_forced_replies(playing)
        return Games(
            states=playing.states,
            history=playing.history,
            plays_out=playing.plays_out,
            last_finished=select(ended, history, games.last_finished),
            last_return=select(ended, returns[:, 0], games.last_return),
            trees=None if games.trees is None else result.tree,
            tally=games.tally.after_move(ended, length + 1, returns[:, 0]),
            resigning=resigning,
        ), samples

    def _endings(
        self, games: Games, result: SearchResult, after: State
    ) -> tuple[Array, Array, Resigning | None]:
        """Which games end with this move, by the rules or by concession, and their returns."""
        game, resigning = self.search.game, games.resigning
        over, returns = jax.vmap(game.is_terminal)(after), jax.vmap(game.returns)(after)
        mover = jax.vmap(game.to_play)(games.states)
        outlook = result.value
        if result.tree is not None:
            outlook = jnp.maximum(outlook, result.tree.node_values[:, ROOT])
        hopeless = outlook < resigning.threshold if resigning else False
        conceded = (result.proven | hopeless) & ~games.plays_out & ~over

        # A conceded game has no margin, and the search's value is the best guess at one.
        weighs_margin = isinstance(game, HasMargin) and game.margin_weight > 0
        movers_return = result.value if weighs_margin else jnp.sign(result.value)
        signs = jnp.where(mover[:, None] == jnp.arange(2), 1, -1)
        conceded_returns = signs * movers_return[:, None]
        ended, returns = over | conceded, select(conceded, conceded_returns, returns)
        if resigning:
            resigning = resigning.after_move(mover, outlook, ended, returns, games.plays_out)
        return ended, returns, resigning

    def _past_forced_replies(self, playing: Playing) -> Playing:
        """Games that are played out keep those positions, so that the network learns to block."""
        states, history, plays_out = playing
        states, replies = play_forced_replies(self.search.game, states, ~plays_out)
        slot = jnp.arange(len(history))[:, None]
        length = (history >= 0).sum(axis=1, keepdims=True)
        plies = length + jnp.arange(replies.shape[1])
        return Playing(states, history.at[slot, plies].set(replies, mode="drop"), plays_out)

    def _started(
        self, key: PRNGKey, usual: Playing, wanted: Array | bool, replay: ReplayView | None
    ) -> Playing:
        """The games as the starts choose them. Only the `[B, 1]` rows `wanted` are played out."""
        if not self.starts:
            return usual
        game, moves = self.search.game, usual.history
        for number, starts in enumerate(self.starts, start=2):  # The openings split off two keys.
            moves = run_starts(starts, game, jax.random.fold_in(key, number), moves, replay)
        states, played = play_starts(game, jnp.where(wanted, moves, -1))
        history = jnp.where(jnp.arange(game.max_steps) < played[:, None], moves, -1)
        return Playing(states, history, usual.plays_out)

    def _next_games(self, params: Params, key: PRNGKey, ended: Array) -> Playing:
        """A new game for each slot that has `ended`; the other rows are not used."""
        if not self.balance_openings:
            return self._new_games(key, len(ended))
        candidates = self._new_games(key, max(len(ended), FEWEST_OPENINGS))
        value = self.search.evaluate(params, key, candidates.states).value
        most_even_first = take(candidates, jnp.argsort(jnp.abs(value)))
        # The first slot that has ended gets the most even opening, the second the next, and so on.
        place_in_queue = jnp.cumsum(ended) - 1
        return take(most_even_first, place_in_queue)

    def _new_games(self, key: PRNGKey, slots: int) -> Playing:
        moves_key, play_out_key = jax.random.split(key)

        def opening(key: PRNGKey) -> tuple[State, Array]:
            return random_opening(self.search.game, key, *self.opening_moves)

        states, history = jax.vmap(opening)(jax.random.split(moves_key, slots))
        plays_out = jax.random.bernoulli(play_out_key, self.play_out, (slots,))
        return Playing(states, history, plays_out)
