"""`azjax bench`."""

from typing import Annotated

import typer

from azjax.config.files import load_config
from azjax.config.settings import Config, NetworkConfig
from azjax.errors import UserError
from azjax.evaluation.names import choose_game
from azjax.interfaces.cli.terminal import (
    JsonOption,
    RuleOption,
    print_json,
    showing_progress,
    start_jax,
)
from azjax.storage.catalogue import MAIN, find_model, read_spec


def bench(
    preset: Annotated[
        str | None, typer.Option(help="Measure this preset's network; by default 3 blocks of 24.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Measure a trained model, whose trees grow deeper.")
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(min=1, max=2**16, help="The batch; by default, to suit the device."),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Timings of each figure.")] = 5,
    rule: RuleOption = None,
    as_json: JsonOption = False,
) -> None:
    """Measure this machine's speed, beside its limits. It takes about two minutes."""
    if preset and model:
        raise UserError("--preset and --model both name a network; give one of them.")
    config = load_config(preset) if preset else Config(network=NetworkConfig(channels=24))
    game, network = config.game, config.network
    if model:
        spec = read_spec(find_model(model))
        spec.require_one_network("the benchmark")
        game, network = spec.game, spec.networks[MAIN]
    if game.name != "gomoku" or network.architecture not in ("resnet", "lines"):
        raise UserError("the benchmark counts the work of resnet and lines on Gomoku; name one.")
    game = choose_game([], **game.model_dump() | ({"rule": rule} if rule else {}))
    start_jax()
    from azjax.storage.model import load_model
    from azjax.training.benchmark import RATIOS, benchmark

    weights = load_model(model).weights if model else None
    with showing_progress("measuring") as tick:
        figures = benchmark(game, network, weights, games, repeats, tick)
    if as_json:
        print_json(figures)
        return
    print(f"{figures['device']}, {figures['network']}, batch {figures['batch']}\n")
    for key, value in figures.items():
        if key.endswith(("_gflops", "_per_s")):
            print(f"{key:46}{value:12,.1f}")
    print(f"{'compile_seconds':46}{sum(figures['compile_seconds'].values()):12,.1f}\n")
    for ratio, aim in RATIOS.items():
        print(f"{ratio:46}{figures['ratios'][ratio]:12.2f}   aim: {aim}")
