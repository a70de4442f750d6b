"""How do AlphaGo's parts rank, and does its value network overfit whole games?

python experiments/alphago/measure.py ALPHAGO_RUN ALPHAZERO_MODEL
"""

import functools
import json
import sys
from pathlib import Path

import azjax
from azjax.arena.matches import play_match
from azjax.arena.openings import varied_openings
from azjax.arena.tournament import Match
from azjax.config.plugins import Plugins
from azjax.core.compiling import use_compilation_cache
from azjax.learn.supervised import Supervised
from azjax.recipes.alphago.reinforce import sampling_player
from azjax.recipes.alphago.value import value_chunks, value_loss
from azjax.runs.datasets.stream import ChunkStream
from azjax.runs.request import make_request
from azjax.runs.runner import Stop, Watcher
from azjax.runs.trainer import Trainer

SIMULATIONS, GAMES, DUEL_GAMES = 32, 20, 200


def round_robin(run, alphazero):
    players = {
        "supervised policy": run / "policy",
        "UCT": "uct,sims=200",
        "rollout policy": run / "rollout",
        "REINFORCE policy": run / "reinforce",
        **{
            f"search, λ = {x}": f"{run},sims={SIMULATIONS},rollout_weight={x}"
            for x in (0.0, 0.5, 1.0)
        },
        "AlphaZero": f"{alphazero},sims={SIMULATIONS}",
    }
    names = {str(player): name for name, player in players.items()}
    summary = azjax.match(*names, games=GAMES).summary()
    return {
        "ratings": {names[r["player"]]: [r["elo"], *r["elo_interval"]] for r in summary["ratings"]},
        "scores": {
            " against ".join(map(names.get, m["players"])): m["score"] for m in summary["matches"]
        },
    }


def duels(run):
    """REINFORCE against its start: with moves drawn from each policy, and with their favourites."""
    names = str(run / "reinforce"), str(run / "policy")
    models = [azjax.load(name) for name in names]
    game, players = models[0].game, [sampling_player(m.network, m.weights) for m in models]
    drawn = play_match(game, players, varied_openings(game, DUEL_GAMES // 2, 0))
    summaries = {
        "drawn": Match(names, drawn).summary(),
        "favourite": azjax.match(*names, games=DUEL_GAMES).summary(),
    }
    return {
        name: {key: summary[key] for key in ("games", "score", "score_interval")}
        for name, summary in summaries.items()
    }


def overfitting(run):
    """Both learn from about as many positions, for the same steps, with no symmetries."""
    stage, game, folder = azjax.Run(run / "value"), azjax.load(run).game, run / "value-games"
    single, whole = (value_chunks(game, folder, whole_games) for whole_games in (False, True))
    while sum(chunk.positions for chunk in whole) > sum(chunk.positions for chunk in single):
        whole.pop()
    config = azjax.load_config(stage.config, {"data.held_out": 0.2, "replay.symmetries": False})
    results = {}
    for name, chunks in (("one-a-game", single), ("whole-games", whole)):
        path = run / f"value-{name}"
        request = make_request(config, path, init=run / "policy", plugins=Plugins(loss=value_loss))
        algorithm = functools.partial(Supervised, stream=ChunkStream(config, chunks))
        Trainer(request, Stop(request.iterations), Watcher(), algorithm=algorithm).train()
        last = azjax.Run(path).metrics[-1]
        results[name] = {key: last[key] for key in ("value_loss", "held_out_value_loss")}
        results[name]["positions"] = sum(chunk.positions for chunk in chunks)
    return results


def main():
    use_compilation_cache()
    run = Path(sys.argv[1])
    results = {
        "stages": json.loads((run / "results.json").read_text()),
        "REINFORCE against its start": duels(run),
        "value network": overfitting(run),
        **round_robin(run, sys.argv[2]),
    }
    text = json.dumps(results, indent=1, ensure_ascii=False) + "\n"
    Path(__file__).with_name("results.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
