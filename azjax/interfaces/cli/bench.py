"""`azjax bench`."""

from typing import Annotated, Any

import typer

from azjax.errors import UserError
from azjax.interfaces.cli import options
from azjax.interfaces.cli.terminal import print_json, showing_progress, start_jax
from azjax.runs.benchmark.request import benchmark_config
from azjax.runs.request import DEFAULT_PRESET
from azjax.storage.catalogue import named_or_shipped


def bench(
    preset: Annotated[
        str | None, typer.Option(help=f"Train and play this preset, not {DEFAULT_PRESET}.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Train and play this model, not the rule's shipped one.")
    ] = None,
    games: Annotated[
        int | None, typer.Option(min=1, max=2**16, help="Games at once; by default, the preset's.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Timings of each figure.")] = 5,
    rule: options.Rule = None,
    cores: options.Cores = None,
    as_json: options.Json = False,
) -> None:
    """Measure how fast this machine trains and plays. It takes about three minutes."""
    if preset and model:
        raise UserError("--preset and --model both name a network; give one of them.")
    config = benchmark_config(preset, model, rule)
    start_jax(cores, trains=True)
    from azjax.models.model import load_model
    from azjax.runs.benchmark.figures import benchmark

    game = config.game
    player = None if preset else load_model(named_or_shipped(model, game.rule)).for_game(game)
    weights = player.weights if model and player else None
    with showing_progress("measuring") as tick:
        figures = benchmark(config, weights, player, games, repeats, cores, tick)
    if as_json:
        print_json(figures)
    else:
        _print_figures(figures)


def _print_figures(figures: dict[str, Any]) -> None:
    share = figures["ratios"]["loop_gflops / matmul_gflops"]
    print(
        f"Training: {figures['positions_per_s']:,.0f} positions a second, at {share:.0%} of the "
        f"machine's rate for matrix products in {figures['precision']}.\n"
        f"  {figures['network']}; {figures['batch']} games on {figures['devices']} x "
        f"{figures['device']}.\n"
        f"  Self-play alone: {figures['selfplay_simulations_per_s']:,.0f} simulations a second.\n"
        f"Playing: {figures['one_game_per_s']:,.0f} simulations a second.\n"
        f"  {figures['player']}; one game.\n"
    )
    for key, value in figures.items():
        if key.endswith(("_gflops", "_per_s")):
            print(f"{key:46}{value:12,.1f}")
    print(f"{'compile_seconds':46}{sum(figures['compile_seconds'].values()):12,.1f}\n")
    for ratio, value in figures["ratios"].items():
        print(f"{ratio:46}{value:12.2f}")
