"""The requests and answers of every route, and their limits."""

from typing import Annotated, Any, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from azjax.analysis import analysing
from azjax.analysis.review import ReviewedMove
from azjax.analysis.study import Origin, Swap2Choice
from azjax.config.settings import Rule
from azjax.drawing.text import printable
from azjax.engines.levels import LevelName
from azjax.games.points import parse_points

MAX_SIMULATIONS = 1600
MAX_BODY_BYTES = 256 * 1024
MAX_FILE_BYTES = 16 * 2**20
MAX_STUDY_BODY_BYTES = MAX_FILE_BYTES * 3 // 2  # with room for base64
MAX_SGF_CHARACTERS, MAX_NODES = 2**20, 5000
MAX_ANALYSIS_SIMULATIONS, MAX_SOLVING_SECONDS = 50_000, 60
BUSY = "The server is busy; try again in a moment."
Simulations = Annotated[int, Field(ge=1, le=MAX_SIMULATIONS)]
Colour = Literal["black", "white"]
Moves = Annotated[list[int | Annotated[str, Field(max_length=4)]], Field(max_length=1000)]
Chapter = Literal["losing_move", "lost_at"]


class Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Source(Request):
    text: str | None = Field(default=None, description="Moves, or the text of a record.")
    base64: str | None = Field(default=None, description="Or the bytes of a file, or of a zip.")
    name: str | None = Field(
        default=None, max_length=255, description="The file's, in which Gomocup gives the winner."
    )
    number: int | None = Field(default=None, ge=1, description="Which game, if there are several.")
    size: int | None = Field(default=None, description="For a record that states none.")
    rule: Rule | None = Field(default=None, description="For a record that states none.")
    as_rule: Rule | None = Field(default=None, description="Whatever rule the record states.")


class Directed(Request):
    exclude: Moves = Field(default=[], description="Moves to leave out, such as `h8`, or points.")
    only: Moves | None = Field(default=None, description="All other moves are left out.")


class Candidate(BaseModel):
    x: int = Field(description="The row, from 0 at the top.")
    y: int = Field(description="The column, from 0 at the left.")
    move: str = Field(description="Such as `h8`.")
    visits: int = Field(description="The simulations that tried it.")
    prior: float = Field(description="The network's probability for it.")
    value: float | None = Field(description="From -1 to 1, for the mover.")
    proven: bool = Field(description="The value is exact.")
    line: list[str] = Field(min_length=1, description="This move, and the best play after it.")
    mirrors: list[str] = Field(default=[], description="Its mirror images; `visits` has theirs.")

    @classmethod
    def of(cls, candidate: analysing.Candidate, size: int) -> "Candidate":
        ((x, y),) = parse_points(candidate.move, size)
        return cls(x=x, y=y, **candidate._asdict())


class Mistake(BaseModel):
    number: int = Field(description="Of the move, from 1.")
    player: Colour
    move: str
    loss: float = Field(description="The chance of winning that it gave away, from 0 to 1.")
    best: str = Field(description="The move that was better.")
    advice: str = Field(description="What was better, in words.")

    @classmethod
    def of(cls, move: ReviewedMove) -> "Mistake":
        return cls(**move._asdict(), advice=move.advice)


class Strength(BaseModel):
    name: str
    level: LevelName
    simulations: int | None = Field(description="Instead of the level's own.")


class Options(BaseModel):
    sizes: list[int]
    rules: list[Rule]
    size: int = Field(description="The model's own.")
    rule: Rule = Field(description="The model's own.")
    levels: dict[str, int] = Field(description="Each one's simulations, weakest first.")
    strengths: list[Strength] = Field(description="The levels and steps between, weakest first.")
    max_file_bytes: int = Field(description="For /study/open, packed and unpacked.")


class Refusal(BaseModel):
    detail: str
    argument: str | None = Field(default=None, description="The choice that could mend it.")


REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The move or the request cannot be carried out.",
        403: "The server does not answer to this Host.",
        404: "The session is unknown, or has expired.",
        409: "The session is busy, or is not in that state.",
        413: "The body is too large. This answer is plain text.",
        422: "A field is missing, of the wrong type, or past its limit.",
        503: "Too many searches are under way.",
    }.items()
}


def refusal(
    status: int, reason: str, headers: dict[str, str] | None = None, argument: str | None = None
) -> JSONResponse:
    """The response that carries a `Refusal`."""
    body = Refusal(detail=printable(reason), argument=argument)
    return JSONResponse(body.model_dump(exclude_none=True), status, headers)


def as_sentence(words: str) -> str:
    """With a capital and a full stop. A file's name at its start keeps its spelling.

    >>> as_sentence("the game is over"), as_sentence("cat.png: it is a picture.")
    ('The game is over.', 'cat.png: it is a picture.')
    """
    is_file = "." in words.partition(":")[0] and ":" in words
    return f"{words if is_file else words[0].upper() + words[1:]}".removesuffix(".") + "."


# The routes under /study. A point is `row * size + column`.


class Seat(Request):
    name: str = Field(max_length=100)
    level: LevelName | None = Field(default=None, description="An engine's; null for a person.")
    simulations: Simulations | None = Field(default=None, description="Instead of the level's own.")


Seats = Annotated[list[Seat], Field(min_length=2, max_length=2, description="Black's, White's.")]


class Game(Request):
    """All that there is to a game. Each answer gives the one to send next."""

    sgf: str = Field(max_length=MAX_SGF_CHARACTERS)
    origin: Origin = Field(
        default="opened",
        description="`played` grows by its players' moves, `entered` by any, `opened` by none.",
    )
    seats: Seats | None = None
    head: int | None = Field(default=None, description="The node that the players have reached.")
    swap2_at: Literal[3, 5] | None = Field(
        default=None,
        description="The stones at swap2's next choice. Till then the opener is first.",
    )


class New(Request):
    size: int | None = None
    rule: Rule | None = None
    seats: Seats | None = Field(
        default=None, description="Without them, a board to enter moves on."
    )
    swap2: bool = Field(default=False, description="The first seat opens.")


class At(Request):
    game: Game
    node: int | None = Field(
        default=None, description="The one on show; by default, the last move."
    )


class Try(At):
    moves: list[int] = Field(
        min_length=1, max_length=1000, description="Each is `row * size + column`."
    )
    aside: bool = Field(default=False, description="Not even a single move extends the game.")


class Play(At):
    choice: Swap2Choice | None = Field(default=None, description="Made before the moves.")
    moves: list[int] = Field(default=[], max_length=3, description="One, except in swap2.")


class PlayOn(At):
    seats: Seats | None = Field(default=None, description="By default, the same as before.")


class Comment(At):
    text: str = Field(max_length=20_000)


class Analyse(Directed, At):
    simulations: int = Field(default=200, ge=0, le=MAX_ANALYSIS_SIMULATIONS)


class Reply(At):
    table: str = Field(default="", max_length=128, description="Names the engine's kept trees.")


class Solve(At):
    seconds: float = Field(default=10, gt=0, le=MAX_SOLVING_SECONDS)


class Evaluation(BaseModel):
    value: float = Field(ge=-1, le=1, description="For the mover.")
    win_rate: float = Field(description="Black's, from 0 to 1.")
    proven: bool = Field(description="The value is exact.")
    plies: int | None = Field(description="A proven win or loss comes within this many moves.")
    simulations: int
    candidates: list[Candidate] = Field(min_length=1, description="Best first.")
    directed: bool = Field(default=False, description="It is of the allowed moves alone.")


class Review(Request):
    game: Game
    moves: list[int] = Field(min_length=1, description="A line from the start.")
    evaluations: list[Evaluation] = Field(
        description="After each number of those moves from 0, except where the game is over."
    )
    partial: bool = Field(default=False, description="The line goes on, so it has no story yet.")


class Node(BaseModel):
    """A position. Fields at their defaults are left out."""

    id: int = Field(description="Holds for this answer's game only.")
    parent: int | None = None
    move: str | None = None
    to_play: Colour | None = None
    in_game: bool = Field(default=False, description="It is on the main line.")
    problem: str | None = Field(default=None, description="Why play cannot reach it.")
    over: bool = False
    result: str | None = Field(default=None, description="Such as `black won on time`.")
    winning_line: list[int] = []
    fouls: list[int] = Field(default=[], description="The points forbidden to the mover.")
    lifted: list[int] = Field(default=[], description="The stones that the move took off.")
    comment: str = ""
    remarks: list[str] = Field(default=[], description="Comments of SGF nodes that hold no move.")
    labels: dict[int, str] = Field(default={}, description="The record's marks, by point.")
    verdict: str = Field(default="", description="The record's, such as `?` or `!`.")
    win_rate: float | None = Field(default=None, description="Black's, if final or recorded.")
    players: tuple[str, str] | None = Field(default=None, description="Who played on from here.")
    review: str = Field(default="", description="The part of the comment that a review wrote.")
    mistake: Mistake | None = Field(default=None, description="What that review found.")
    story: list[Chapter] = Field(default=[], description="The move's part in that review's story.")
    suggested: bool = Field(default=False, description="That review's better line starts here.")


class View(BaseModel):
    game: Game
    node: int = Field(description="The one to show.")
    nodes: list[Node] = Field(description="The start first, and each parent before its children.")
    due: int | None = Field(description="The seat that is to act, at `game.head`.")
    choices: list[Swap2Choice] = Field(description="If swap2 wants a choice from that seat.")
    can_undo: bool
    size: int
    rule: Rule
    setup: tuple[list[int], list[int]] = Field(description="Black's stones, and White's.")
    players: tuple[str, str]
    opening: str = Field(description="The record's words for it; for swap2, who did what.")
    event: str
    date: str
    caution: str | None = Field(description="If the model learnt another rule.")


class Listed(BaseModel):
    source: str
    players: tuple[str, str] = ("", "")
    moves: int = 0
    result: str = Field(default="", description="As the file gives it, in SGF's spelling.")
    outcome: str = Field(default="", description="That in words, such as `white won`.")
    problem: str | None = Field(default=None, description="Why it cannot be opened.")


class Opened(BaseModel):
    """A game; or if there are several and no `number` was given, a list of them."""

    view: View | None = None
    remark: str | None = Field(default=None, description="What was irregular in the game.")
    games: list[Listed] | None = None


class Reviewed(BaseModel):
    mistakes: list[Mistake]
    losing_move: int | None = Field(description="The number of the move that lost the game.")
    lost_at: int | None = Field(description="That of the move after which it is provably lost.")
    sgf: str = Field(description="The game with the review in it.")


class Update(BaseModel):
    """One line of a streamed answer. Fields at their defaults are left out."""

    compiling: bool = Field(default=False, description="The search must be compiled first.")
    evaluation: Evaluation | None = None
    done: bool = False
    choice: Swap2Choice | None = Field(default=None, description="At the end of /reply.")
    moves: list[int] = Field(default=[], description="At the end of /reply.")
    verdict: str | None = Field(default=None, description="At the end of /solve and /defences.")
    defences: list[str] | None = Field(
        default=None, description="At the end of /defences; none if no threat was found."
    )
    error: str | None = None
    busy: bool = Field(default=False, description="The error may pass; try again.")


# The routes with sessions.

Mode = Literal["human_vs_ai", "ai_vs_ai", "analysis"]


class InGame(Request):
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
    ai2_simulations: Simulations | None = Field(
        default=None, description="Instead of that level's own."
    )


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


class Hint(Directed, Search):
    pass


class GoTo(InGame):
    move_count: int = Field(ge=0, description="How many of the main line's moves to show.")


class Load(InGame, Source):
    pass


class Board(BaseModel):
    """The whole position."""

    board_state: list[list[int]] = Field(description="Rows of 1 Black, -1 White, 0 empty.")
    move_count: int
    game_over: bool
    winner: Colour | None
    winning_line: list[tuple[int, int]] = Field(description="Each stone's row and column.")
    win_rate: float = Field(description="Black's, from 0 to 1.")
    to_play: Colour
    moves: list[tuple[int, int]] = Field(description="Those on the board, as row and column.")
    main_line: list[tuple[int, int]] = Field(description="In analysis, the game being studied.")
    win_rates: list[float | None] = Field(description="After each of its moves, from 0.")
    mistakes: list[Mistake] | None = Field(description="Of the main line, once it is reviewed.")
    candidates: list[Candidate] = Field(description="After /hint; best first.")
    game_mode: Mode
    human_color: Colour
    size: int
    rule: Rule
    players: tuple[str, str] = Field(description="Black's name, and White's.")
    note: str | None = Field(description="What was irregular in a loaded record, or in its rule.")
    sgf: str = Field(description="The main line, as /load takes it.")
    result: str | None = Field(description="Of the main line, such as `black won on time`.")
