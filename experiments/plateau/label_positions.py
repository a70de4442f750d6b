"""Writes the fixed test: self-play positions, their best few moves, and what each is really worth.

    python experiments/plateau/label_positions.py DATA

DATA is a data set of `gomoku15`'s self-play. That model's search and the prover give the labels.
"""

import argparse
import json
from pathlib import Path

import jax
import numpy as np

import azjax
from azjax.core.batching import take
from azjax.core.compiling import use_compilation_cache
from azjax.core.cores import use_cores
from azjax.core.stepping import MOST_REPLIES, play_while_forced
from azjax.engines.players import Turn

TEST = Path(__file__).with_name("test_positions.jsonl")
POSITIONS, CANDIDATES, BATCH, MOST_STONES = 1200, 3, 40, 70
SHORT_SEARCH, DEEP_SEARCH, PROVER_NODES = 200, 1600, 1000
# A position is open below the first value. From the second, the prover is asked about it.
DECIDED, ONE_SIDED = 0.7, 0.4


def open_positions(model, data):
    """Batches of states that leave a choice, each with the short search's `[B, A]` visits."""
    search = azjax.compiled(model.search(simulations=SHORT_SEARCH))
    for batch in azjax.read_data(data, batch_size=BATCH, seed=0):
        result = jax.device_get(search(model.weights, jax.random.key(0), batch.states))
        visits = np.asarray(result.visits)
        has_choice = (visits > 0).sum(axis=1) > 1
        is_open = (np.abs(result.value) < DECIDED) & (batch.states.moves <= MOST_STONES)
        for row in np.flatnonzero(has_choice & is_open):
            yield take(batch.states, row), visits[row]


def as_text(game, state):
    """The stones as alternating moves. A data set does not keep their order."""
    board = np.ravel(state.board)
    moves = np.empty(np.count_nonzero(board), int)
    moves[0::2], moves[1::2] = np.flatnonzero(board > 0), np.flatnonzero(board < 0)
    return " ".join(map(game.format_move, moves.tolist()))


def label(game, state, thought):
    """The value for the mover, and the moves to the end if that is proven."""
    if not thought.proven and abs(thought.value) >= ONE_SIDED:
        proof = game.prove(state, nodes=PROVER_NODES, seconds=None, stop=lambda: False)
        thought = proof or thought
    return {"value": round(thought.value, 3), "plies": thought.plies}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    data = parser.parse_args().data
    use_compilation_cache()
    use_cores(1)
    model = azjax.load("gomoku15")
    game, engine = model.game, model.engine()
    budget = azjax.Budget(DEEP_SEARCH, is_exact=True)

    @jax.jit
    def play(state, action):
        """The network is never asked about a position whose move is forced."""
        states = jax.tree.map(lambda leaf: leaf[None], state)
        return take(play_while_forced(game, states, action[None], 1 + MOST_REPLIES), 0)

    def candidate(state, action):
        after, moves = jax.device_get(play(state, action))
        turn = Turn(0, (), after, np.ravel(after.board) == 0)
        task = azjax.Task([turn], budget, rng=np.random.default_rng(0), wanted="move")
        line = " ".join(map(game.format_move, moves[moves >= 0].tolist()))
        return {"line": line} | label(game, after, engine.think(task)[0])

    with TEST.open("w") as file:
        for _, (state, visits) in zip(range(POSITIONS), open_positions(model, data), strict=False):
            best = np.argsort(-visits, kind="stable")[:CANDIDATES]
            candidates = [candidate(state, action) for action in best if visits[action]]
            row = {"moves": as_text(game, state), "candidates": candidates}
            print(json.dumps(row), file=file, flush=True)


if __name__ == "__main__":
    main()
