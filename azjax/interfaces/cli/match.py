"""`azjax match`."""

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from azjax.arena.sprt import USUAL_MOST_GAMES, Sprt
from azjax.config.games import side_names
from azjax.config.settings import GameConfig
from azjax.interfaces.cli import options
from azjax.interfaces.cli.saving import save_or_rescue, work_then_save
from azjax.interfaces.cli.terminal import echo, echo_stderr, print_json, showing_progress, start_jax
from azjax.models.fitting import choose_game
from azjax.models.names import check_match, parse_player
from azjax.records.record import Record
from azjax.records.swap2 import asks_for_swap2, require_swap2
from azjax.records.writing import check_destination, write_records
from azjax.wording import counted

if TYPE_CHECKING:
    from azjax.arena.tournament import StoppedTournament, Tournament


def match(
    players: Annotated[
        list[str],
        typer.Argument(
            metavar="A B [C...]",
            help="random; uct,sims=N; MODEL,sims=N; engine:PATH,nodes=N or ,seconds=S; "
            "gtp:COMMAND.",
        ),
    ],
    games: Annotated[
        int | None,
        typer.Option(
            help="For each pair of players: 100, or two an opening of FILE. With --sprt it is the "
            f"most, and {USUAL_MOST_GAMES:,} in place of 100."
        ),
    ] = None,
    openings: Annotated[
        str | None, typer.Option(metavar="FILE|none", help="By default, varied ones.")
    ] = None,
    opening: options.Opening = None,
    sprt: Annotated[
        str | None,
        typer.Option(
            metavar="ELO0,ELO1", help="Play until A's lead is shown to be one or the other."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Keep the games here. The same command resumes, or plays more."
        ),
    ] = None,
    seed: options.Seed = 0,
    save: options.Save = None,
    name: options.Game = None,
    size: options.Size = None,
    rule: options.Rule = None,
    trust: options.Trust = False,
    cores: options.Cores = None,
    as_json: options.Json = False,
) -> None:
    """Play a match of two players, or a round robin of more."""
    check_match(len(players), games)
    if sprt is not None:
        Sprt(sprt, len(players))
    # These are passed on, since parsing a name again would repeat its notes.
    named: list[Any] = [parse_player(player, trust) for player in players]
    game = choose_game([player.spec for player in named], name=name, size=size, rule=rule)
    if asks_for_swap2(opening, openings):
        require_swap2(game)
    if save:
        check_destination(save, [Record(game, ())], (games or 100) * math.comb(len(players), 2))
    start_jax(cores)
    from azjax import api

    finished: list[Tournament] = []
    stopped: list[StoppedTournament] = []

    def play() -> None:
        with showing_progress("playing") as tick:
            finished.append(
                api.match(
                    *named,
                    games=games,
                    openings=openings,
                    opening=opening,
                    sprt=sprt,
                    out=out,
                    seed=seed,
                    game=game,
                    tick=tick,
                    on_stop=stopped.append,
                )
            )

    def save_games() -> None:
        # With a folder nothing is lost, and a file would stop the same command from resuming.
        if save and (finished or (stopped and stopped[0].records and not out)):
            records = finished[0].records() if finished else stopped[0].records
            save_or_rescue(functools.partial(write_records, records), save)

    try:
        work_then_save(play, save_games)
    finally:
        if finished:
            _report(finished[0].summary(), game, as_json)
        elif stopped and stopped[0].records:
            _report_stopped(stopped[0], len(players), game, as_json)
            if out:
                echo_stderr("The same command resumes.")


def _report_stopped(
    stopped: "StoppedTournament", players: int, game: GameConfig, as_json: bool
) -> None:
    summaries = [match.summary() for match in stopped.matches]
    scored = sum(summary["games"] for summary in summaries)
    echo_stderr(
        f"Stopped with {counted(len(stopped.records), 'game')} begun. The score counts {scored:,}: "
        "those before the first opening that is unfinished."
    )
    summary = summaries[0] if summaries and players == 2 else {"matches": summaries}
    _report(summary | {"stopped": True}, game, as_json)


def _report(summary: dict[str, Any], game: GameConfig, as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    sides, matches = side_names(game.name), summary.get("matches", [summary])
    lines = [line for one in matches for line in _describe_match(one, sides)]
    if "ratings" in summary:
        lines.append("Ratings, with 95% intervals against the first player named:")
        for rating in summary["ratings"]:
            low, high = rating["elo_interval"]
            lines.append(
                f"  {rating['elo']:+6.0f}  ({low:+5.0f} to {high:+5.0f})  {rating['player']}"
            )
    for line in lines:
        echo(line)


def _describe_match(summary: dict[str, Any], sides: tuple[str, str]) -> list[str]:
    def record(counts: dict[str, int]) -> str:
        wins, draws = counted(counts["wins"], "win"), counted(counts["draws"], "draw")
        return f"{wins}, {draws}, {counted(counts['losses'], 'loss', 'losses')}"

    low, high = summary["elo_interval"]
    if high is None:
        elo = f"at least {low:+.0f}, a clean sweep"
    elif low is None:
        elo = f"at most {high:+.0f}, a clean sweep"
    else:
        elo = f"{summary['elo']:+.0f} ({low:+.0f} to {high:+.0f})"
    worst, best = summary["score_interval"]
    roles = []
    if swap2 := summary.get("swap2"):
        roles = [f"  as {role}: {record(swap2[f'as_{role}'])}" for role in ("opener", "responder")]
        roles += [
            f"  {player} took Black {n['black']}, took White {n['white']}, "
            f"added two stones {n['added_two']}"
            for player, n in zip(summary["players"], swap2["answers"], strict=True)
        ]
    return [
        "{} against {}".format(*summary["players"]),
        f"  {summary['games']} games, {summary['distinct_games']} distinct: {record(summary)}",
        f"  as {sides[0]}: {record(summary['as_black'])}",
        f"  as {sides[1]}: {record(summary['as_white'])}",
        *roles,
        f"  score {summary['score']:.1%} ({worst:.1%} to {best:.1%}), Elo {elo}; 95% intervals",
        *([_describe_test(summary["sprt"])] if "sprt" in summary else []),
        *(f"  {f['player']} forfeited {f['games']}: {f['reason']}" for f in summary["forfeits"]),
        *(
            f"  {player} resigned {count}"
            for player, count in zip(summary["players"], summary["resignations"], strict=True)
            if count
        ),
    ]


def _describe_test(test: dict[str, Any]) -> str:
    elo0, elo1 = (f"{test[key]:+g}" for key in ("elo0", "elo1"))
    verdicts = {
        "H0": f"H0, the lead is {elo0} Elo rather than {elo1}",
        "H1": f"H1, the lead is {elo1} Elo rather than {elo0}",
        None: f"undecided between {elo0} and {elo1} Elo",
    }
    low, high = test["bounds"]
    return f"  SPRT: {verdicts[test['decision']]}; LLR {test['llr']:.2f} ({low:.2f}, {high:.2f})"
