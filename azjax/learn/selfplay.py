"""Self-play: a search turned into samples, one move at a time in every game slot."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from azjax.config.settings import SearchConfig, SelfPlayConfig
from azjax.core.batching import select, take
from azjax.core.forced_replies import play_forced_replies
from azjax.core.random_openings import random_opening
from azjax.learn.resigning import Resigning
from azjax.nets.network import Network
from azjax.search.building import build_search
from azjax.search.gumbel import Gumbel
from azjax.search.puct import Puct
from azjax.search.tree import ROOT

# To choose a balanced one from, however few slots a device has.
FEWEST_OPENINGS = 16


class Tally(NamedTuple):
    """`[B]` counts, over the games that each slot has finished."""

    games: Array
    moves: Array
    first_player_wins: Array
    draws: Array


class Games(NamedTuple):
    """The games in progress. Every array leads with the slot axis."""

    states: Any
    history: Array  # [B, max_steps] the moves so far, padded with -1
    plays_out: Array  # [B] bool: the game goes on even when it is proven or hopeless
    last_finished: Array  # [B, max_steps] the moves of the slot's previous game
    last_return: Array  # [B] its result, for player 0
    trees: mctx.Tree | None  # the latest searches, if they are reused
    tally: Tally
    resigning: Resigning | None


class Samples(NamedTuple):
    """One position from each slot, and what the search made of it."""

    states: Any
    policy: Array  # [B, A]
    value: Array  # [B] for the mover
    ended: Array  # [B] bool: the move played here ended the game
    returns: Array  # [B, 2] per player, if it did


@dataclasses.dataclass(frozen=True)
class SelfPlay:
    search: Gumbel | Puct
    opening_moves: tuple[int, int] = (0, 0)
    reuse_tree: bool = False
    balance_openings: bool = False
    play_out: float = 1.0
    resigns: bool = False
    sampled_moves: int | None = None

    @classmethod
    def from_config(
        cls, network: Network, search: SearchConfig, games: SelfPlayConfig
    ) -> "SelfPlay":
        return cls(
            build_search(network, search),
            games.opening_moves,
            search.reuse_tree,
            games.balance_openings,
            games.play_out,
            games.false_resignations > 0,
            search.sampled_moves,
        )

    def init(self, params: Any, key: Array, slots: int) -> Games:
        states, history, plays_out = self._new_games(key, slots)
        trees = None
        if self.reuse_tree and isinstance(self.search, Puct):
            trees = self.search.blank(params, states, 2 * self.search.simulations)
            trees = jax.tree.map(jnp.zeros_like, trees)  # or they are compiled in as constants
        tally = Tally(*jnp.zeros((4, slots), jnp.int32))
        last = jnp.full_like(history, -1), jnp.zeros(slots)
        resigning = Resigning.start(slots) if self.resigns else None
        return Games(states, history, plays_out, *last, trees, tally, resigning)

    def __call__(
        self, params: Any, key: Array, games: Games, temperature: Array | float = 1.0
    ) -> tuple[Games, Samples]:
        """Searches and moves in every slot. A finished game's slot starts a new one at once."""
        game, slots = self.search.game, len(games.history)
        search_key, opening_key = jax.random.split(key)
        length = (games.history >= 0).sum(axis=1)
        if self.sampled_moves is not None:
            temperature = jnp.where(length < self.sampled_moves, temperature, 0.0)
        if isinstance(self.search, Puct):
            result = self.search(params, search_key, games.states, temperature, games.trees)
        else:
            result = self.search(params, search_key, games.states)

        states = jax.vmap(game.step)(games.states, result.action)
        ended, returns = jax.vmap(game.is_terminal)(states), jax.vmap(game.returns)(states)
        mover, resigning = jax.vmap(game.to_play)(games.states), games.resigning
        outlook = jnp.maximum(result.value, result.tree.node_values[:, ROOT])
        hopeless = outlook < resigning.threshold if resigning else False
        conceded = (result.proven | hopeless) & ~games.plays_out & ~ended
        verdict = jnp.sign(result.value)[:, None] * (2 * jax.nn.one_hot(mover, 2) - 1)
        ended, returns = ended | conceded, select(conceded, verdict, returns)
        samples = Samples(games.states, result.policy, result.value, ended, returns)
        if resigning:
            resigning = resigning.after_move(mover, outlook, ended, returns, games.plays_out)

        history = games.history.at[jnp.arange(slots), length].set(result.action)
        counts = ended, length + 1, returns[:, 0] > 0, returns[:, 0] == 0
        tally = Tally(*(old + ended * new for old, new in zip(games.tally, counts, strict=True)))
        last = select(ended, (history, returns[:, 0]), (games.last_finished, games.last_return))
        playing = states, history, games.plays_out
        playing = jax.lax.cond(
            ended.any(),
            lambda: select(ended, self._next_games(params, opening_key, ended), playing),
            lambda: playing,
        )
        if self.search.forced_replies:
            playing = self._past_forced_replies(*playing)
        trees = result.tree if self.reuse_tree else None
        return Games(*playing, *last, trees, tally, resigning), samples

    def _past_forced_replies(
        self, states: Any, history: Array, plays_out: Array
    ) -> tuple[Any, Array, Array]:
        """Games that are played out keep those positions, so that the network learns to block."""
        states, replies = play_forced_replies(self.search.game, states, ~plays_out)
        plies = (history >= 0).sum(axis=1, keepdims=True) + jnp.arange(replies.shape[1])
        history = history.at[jnp.arange(len(history))[:, None], plies].set(replies, mode="drop")
        return states, history, plays_out

    def _next_games(self, params: Any, key: Array, ended: Array) -> tuple[Any, Array, Array]:
        """A new game for each slot that has `ended`; the other rows are not used."""
        if not self.balance_openings:
            return self._new_games(key, len(ended))
        candidates = self._new_games(key, max(len(ended), FEWEST_OPENINGS))
        value = self.search.evaluate(params, key, candidates[0]).value
        most_even_first = jnp.argsort(jnp.abs(value))
        rank_among_the_ended = jnp.cumsum(ended) - 1
        return take(candidates, most_even_first[rank_among_the_ended])

    def _new_games(self, key: Array, slots: int) -> tuple[Any, Array, Array]:
        moves_key, play_out_key = jax.random.split(key)
        game, keys = self.search.game, jax.random.split(moves_key, slots)
        states, history = jax.vmap(lambda key: random_opening(game, key, *self.opening_moves))(keys)
        return states, history, jax.random.bernoulli(play_out_key, self.play_out, (slots,))
