"""`azjax match`."""

import math
from typing import Annotated, Any

import typer

from azjax.drawing.text import printable
from azjax.evaluation.names import check_match, choose_game, parse_player
from azjax.interfaces.cli.terminal import (
    GameOption,
    JsonOption,
    RuleOption,
    SaveOption,
    SizeOption,
    TrustOption,
    print_json,
    showing_progress,
    start_jax,
)
from azjax.records.record import Record
from azjax.records.writing import check_destination, write_records


def match(
    players: Annotated[
        list[str],
        typer.Argument(
            metavar="A B [C...]",
            help="random; uct,sims=N; MODEL,sims=N; engine:PATH,nodes=N or ,seconds=S.",
        ),
    ],
    games: Annotated[
        int | None, typer.Option(help="For each pair of players: 100, or two an opening of FILE.")
    ] = None,
    openings: Annotated[
        str | None, typer.Option(metavar="FILE|none", help="By default, varied ones.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Decides every random choice.")] = 0,
    save: SaveOption = None,
    name: GameOption = None,
    size: SizeOption = None,
    rule: RuleOption = None,
    trust: TrustOption = False,
    as_json: JsonOption = False,
) -> None:
    """Play a match of two players, or a round robin of more."""
    check_match(len(players), games)
    specs = [parse_player(player, trust).spec for player in players]
    game = choose_game(specs, name=name, size=size, rule=rule)
    if save:
        check_destination(save, [Record(game, ())], (games or 100) * math.comb(len(players), 2))
    start_jax()
    from azjax import api

    with showing_progress("playing") as tick:
        result = api.match(
            *players, games=games, openings=openings, seed=seed, game=game, trust=trust, tick=tick
        )
    if save:
        write_records(result.records(), save)
    summary = result.summary()
    if as_json:
        print_json(summary)
        return
    lines = [line for one in summary.get("matches", [summary]) for line in _describe_match(one)]
    if "ratings" in summary:
        lines.append("Ratings, with 95% intervals against the first player named:")
        for rating in summary["ratings"]:
            low, high = rating["elo_interval"]
            lines.append(
                f"  {rating['elo']:+6.0f}  ({low:+5.0f} to {high:+5.0f})  {rating['player']}"
            )
    print("\n".join(map(printable, lines)))


def _describe_match(summary: dict[str, Any]) -> list[str]:
    def record(counts: dict[str, int]) -> str:
        return f"{counts['wins']} wins, {counts['draws']} draws, {counts['losses']} losses"

    low, high = summary["elo_interval"]
    if high is None:
        elo = f"at least {low:+.0f}, a clean sweep"
    elif low is None:
        elo = f"at most {high:+.0f}, a clean sweep"
    else:
        elo = f"{summary['elo']:+.0f} ({low:+.0f} to {high:+.0f})"
    worst, best = summary["score_interval"]
    return [
        "{} against {}".format(*summary["players"]),
        f"  {summary['games']} games, {summary['distinct_games']} distinct: {record(summary)}",
        f"  as Black: {record(summary['as_black'])}",
        f"  as White: {record(summary['as_white'])}",
        f"  score {summary['score']:.1%} ({worst:.1%} to {best:.1%}), Elo {elo}; 95% intervals",
        *(f"  {f['player']} forfeited {f['games']}: {f['reason']}" for f in summary["forfeits"]),
    ]
