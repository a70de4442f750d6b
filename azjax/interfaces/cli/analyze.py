"""`azjax analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from azjax.config.settings import MAX_SIMULATIONS
from azjax.drawing.svg import Picture
from azjax.errors import UserError
from azjax.interfaces.cli import options
from azjax.interfaces.cli.positions import note_other_rules, print_result, read_game_and_model
from azjax.interfaces.cli.saving import require_replaceable, save_or_rescue, save_over
from azjax.interfaces.cli.signals import uninterrupted
from azjax.interfaces.cli.terminal import showing_progress, start_jax
from azjax.paths import expanded
from azjax.records.writing import check_destination


def analyze(
    source: Annotated[
        str, typer.Argument(metavar="MOVES|FILE", help="Moves to analyse, or a game to review.")
    ],
    model: options.Model = None,
    sims: Annotated[
        int | None, typer.Option(min=0, max=MAX_SIMULATIONS, help="Simulations a position.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(help="Or seconds a position.")] = None,
    number: options.Number = None,
    move: Annotated[
        int | None, typer.Option(min=0, help="Analyse the position after this many moves.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="MOVES", help="Leave these out of the search.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="MOVES", help="Search these moves alone.")
    ] = None,
    review: Annotated[bool, typer.Option("--review", help="Review MOVES as a game.")] = False,
    svg: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the picture, .svg or .png, over any earlier one."),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            "--to", "--save", metavar="FILE", help="Write the game and its review as SGF."
        ),
    ] = None,
    name: options.Game = None,
    size: options.Size = None,
    rule: options.Rule = None,
    trust: options.Trust = False,
    cores: options.Cores = None,
    as_json: options.Json = False,
) -> None:
    """Find the best moves in a position, or review a game."""
    given, chosen = read_game_and_model(
        source, model, trust, name=name, size=size, rule=rule, number=number
    )
    is_directed = bool(exclude or only)
    if review and is_directed:
        raise UserError("--exclude and --only are for one position; leave out --review.")
    review = review or (given.is_from_file and move is None and not is_directed)
    if save and not review:
        raise UserError("--to or --save writes a review; add --review, or leave it out.")
    if svg and not expanded(svg).absolute().parent.is_dir():
        raise UserError(f"--svg needs a name in a folder that exists, not {svg}.")
    if svg:
        require_replaceable(svg, like=Picture(1, 1, "").encoded(svg))
    note_other_rules(given.record.game, chosen, model, trust)

    start_jax(cores)
    from azjax.analysis.analysing import Analysis, analyse
    from azjax.analysis.review import Review, positions_to_search, require_sgf_destination
    from azjax.engines.engine import Budget
    from azjax.models.stored_engine import analysing_engine

    if save:
        require_sgf_destination(save)
        check_destination(save, [given.record])
    position = given.position(move)
    engine, budget = analysing_engine(chosen, given.record.game, trust), Budget(sims, seconds)
    result: Analysis | Review
    with showing_progress("searching") as tick:
        if review:
            result = Review(position, analyse(engine, positions_to_search(position), budget, tick))
        else:
            (result,) = analyse(
                engine, [position], budget, exclude=exclude or (), only=only or None
            )
    try:
        with uninterrupted():
            if save and isinstance(result, Review):
                save_or_rescue(result.save, save)
            if svg:
                save_over(result.picture().encoded(svg), svg)
    finally:
        print_result(position, result, as_json)
