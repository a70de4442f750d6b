"""The API's requests and answers."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from azjax.config.settings import Rule
from azjax.engines.levels import LevelName

MAX_SIMULATIONS = 1600
MAX_BODY_BYTES = 256 * 1024
Simulations = Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)]
Colour = Literal["black", "white"]
Mode = Literal["human_vs_ai", "ai_vs_ai", "analysis"]


class InGame(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    client_session_id: str = Field(
        min_length=1, max_length=128, description="Names the game. Whoever knows it can play it."
    )


class Players(InGame):
    game_mode: Mode = "human_vs_ai"
    human_color: Colour = "black"
    level: LevelName = Field(
        default="full", description="The engine's; Black's, between two engines."
    )
    n_simulations: Simulations | None = Field(
        default=None, description="Instead of the level's own."
    )
    ai2_level: LevelName | None = Field(default=None, description="White's, between two engines.")
    ai2_simulations: Simulations | None = None


class NewGame(Players):
    size: int | None = None
    rule: Rule | None = None


class Move(InGame):
    x: int = Field(description="The row, from 0 at the top.")
    y: int = Field(description="The column, from 0 at the left.")
    move_count: int | None = Field(
        default=None, description="If given, the move is for this position only."
    )


class Search(InGame):
    n_simulations: Simulations = 200


class GoTo(InGame):
    move_count: int = Field(ge=0, description="How many of the main line's moves to show.")


class Load(InGame):
    text: str | None = Field(
        default=None, description="Moves, or the text of an SGF or .psq record."
    )
    base64: str | None = Field(default=None, description="Or such a file's bytes.")
    number: int | None = Field(default=None, ge=1, description="Which game, if there are several.")
    size: int | None = Field(default=None, description="For a record that states none.")
    rule: Rule | None = Field(default=None, description="For a record that states none.")


class Point(BaseModel):
    x: int
    y: int


class Candidate(Point):
    move: str
    visits: int
    prior: float
    value: float | None = Field(description="From -1 to 1, for the mover.")
    proven: bool
    line: list[str]


class Mistake(BaseModel):
    number: int
    player: Colour
    move: str
    loss: float
    advice: str


class Board(BaseModel):
    """The whole position."""

    board_state: list[list[int]] = Field(description="Rows of 1 Black, -1 White, 0 empty.")
    move_count: int
    game_over: bool
    winner: Colour | None
    winning_line: list[tuple[int, int]] = Field(description="Each stone's row and column.")
    win_rate: float = Field(description="Black's, from 0 to 1.")
    to_play: Colour
    moves: list[tuple[int, int]]
    main_line: list[tuple[int, int]] = Field(description="In analysis, the game being studied.")
    win_rates: list[float | None] = Field(description="After each of its moves, from 0.")
    mistakes: list[Mistake] | None = Field(description="Of the main line, once it is reviewed.")
    candidates: list[Candidate] = Field(description="After /hint; best first.")
    game_mode: Mode
    human_color: Colour
    size: int
    rule: Rule
    players: tuple[str, str]
    note: str | None
    sgf: str = Field(description="The main line, as /load takes it.")


class Options(BaseModel):
    sizes: list[int]
    rules: list[Rule]
    size: int
    rule: Rule
    levels: dict[str, int] = Field(description="Each one's simulations, weakest first.")


class Refusal(BaseModel):
    detail: str
