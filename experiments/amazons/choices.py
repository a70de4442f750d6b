"""How good is each way to choose a turn from the student's tree?

    python experiments/amazons/choices.py STUDENT_RUN

A choice's regret is how far its negamax value lies below that of the tree's best turn.
"""

import collections
import random
import sys
from pathlib import Path

import numpy as np

import azjax
from azjax.recipes.amazons.boards import movers_board, next_board, queen_moves
from azjax.recipes.amazons.genetic import evolve
from azjax.recipes.amazons.players import student_player
from azjax.recipes.amazons.settings import StudentOptions
from azjax.recipes.amazons.tree import backed_up, best_first_turn, first_turn
from azjax.storage.folders import write_json

GAMES, NODES = 20, 30


def trees_of_self_play(player, rng):
    boards = [movers_board(azjax.Amazons().init())] * GAMES
    while boards:
        trees = player.trees(rng, boards)
        yield from trees
        turns = [tree[player.pick(tree, random.Random(0))].turn for tree in trees]
        boards = [board for board in map(next_board, boards, turns) if queen_moves(board)]


def regrets(tree, players, genes):
    own = [node.value for node in tree]
    values, normalised = backed_up(tree, own, "negamax"), backed_up(tree, own, "depth")
    picks = {variant: player.pick(tree, genes) for variant, player in players.items()}
    picks["a random turn"] = genes.choice([i for i, node in enumerate(tree) if node.depth == 1])
    picks["uct-ae, by depth normalisation"] = best_first_turn(tree, normalised)
    blind = first_turn(tree, evolve(tree, normalised, genes))
    picks["sgga, in proportion to those values"] = blind
    pair = blind, picks["gat"]
    weights = [values[index] + 1e-6 for index in pair]
    picks["that or gat, drawn by their values"] = genes.choices(pair, weights)[0]
    picks["that or gat, whichever is better"] = max(pair, key=values.__getitem__)
    best = values[best_first_turn(tree, values)]
    return {name: best - values[index] for name, index in picks.items()}


def main():
    model = Path(sys.argv[1], "model")
    players = {
        variant: student_player(model, StudentOptions(variant=variant, nodes=NODES))
        for variant in ("sgga", "gat", "hybrid")
    }
    found, genes = collections.defaultdict(list), random.Random(0)
    for tree in trees_of_self_play(players["hybrid"], np.random.default_rng(0)):
        for name, regret in regrets(tree, players, genes).items():
            found[name].append(regret)
    means = {name: round(float(np.mean(each)), 4) for name, each in found.items()}
    write_json(Path(__file__).with_name("choices.json"), {"trees": len(found["gat"])} | means)


if __name__ == "__main__":
    main()
