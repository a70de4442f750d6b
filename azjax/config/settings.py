"""Every setting of a run, nested as the algorithm is. Their docstrings are the reference page."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    Strict,
    model_validator,
)

from azjax.config.games import GAMES, game_entry
from azjax.config.parts import (
    MAX_GUMBEL_SIMULATIONS,
    NETWORKS,
    SAMPLERS,
    SEARCHES,
    network_entry,
    search_entry,
)

Rule = Literal["freestyle", "standard", "renju"]
MAX_SIMULATIONS = 1_000_000
MAX_SOLVER = 4096

Count = Annotated[int, Field(ge=1, le=2**31 - 1)]
Natural = Annotated[int, Field(ge=0, le=2**31 - 1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
# TOML has lists only, and the settings must be hashable.
FROM_LIST = Strict(False)
# Stands for the module of an object that was passed in Python, and that cannot be imported.
UNIMPORTABLE = "<object>"
GOMOKU_INPUTS = ("plain", "threats", "fouls", "ages")
# Other spellings of search settings, in a player's options and in Python.
SEARCH_ALIASES = {"sims": "simulations", "search": "algorithm", "c": "c_puct"}


class HashableOptions(dict[str, Any]):
    """Settings are hashable, so that they can be static arguments of `jax.jit`."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(json.dumps(self, sort_keys=True, default=str))


Options = Annotated[dict[str, Any], AfterValidator(HashableOptions)]


def _checked_name(name: str, built_in: tuple[str, ...]) -> str:
    if name not in built_in and not re.fullmatch(rf"(\w[\w.]*|{UNIMPORTABLE}):[\w.]+", name):
        choices = f"{', '.join(built_in)} or " if built_in else ""
        raise ValueError(f"should be {choices}your own as module:name")
    return name


def _own_or(*built_in: str) -> AfterValidator:
    return AfterValidator(lambda name: _checked_name(name, built_in))


def _algorithm(name: Any) -> str:
    if not isinstance(name, str):
        raise ValueError(f"a search is named by text, such as gumbel, and not by {name!r}")
    return _checked_name(name, tuple(SEARCHES))


Algorithm = Annotated[str, PlainValidator(_algorithm), PlainSerializer(str)]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class GameConfig(Settings):
    """The rules."""

    name: Annotated[str, _own_or(*GAMES)] = "gomoku"
    """`gomoku`, `amazons`, a pgx game such as `go_9x9`, or your own as `module:name`."""
    options: Options = HashableOptions()
    """Keyword arguments for your own game. The settings below are Gomoku's."""
    size: int = Field(default=15, ge=3, le=26)
    """Points along a side, 3 to 26. Amazons has 10, or else 8 or 6."""
    rule: Rule = "freestyle"
    """`freestyle`: five or more wins. `standard`: exactly five. `renju`: Black has fouls."""
    in_a_row: Count = 5
    """The length of a winning line."""
    max_moves: int | None = Field(default=None, ge=1, le=10_000)
    """The game is drawn after this many moves. Unset: when the board is full."""
    max_stones: int | None = Field(default=None, ge=1, le=10_000)
    """A player with more stones than this loses their oldest. Needs `max_moves`."""

    @model_validator(mode="before")
    @classmethod
    def _usual_size(cls, table: Any) -> Any:
        name = table.get("name") if isinstance(table, dict) else None
        sizes = game_entry(name).sizes if isinstance(name, str) else ()
        return {"size": sizes[0]} | table if sizes else table

    @model_validator(mode="after")
    def _playable(self) -> Self:
        sizes = sorted(game_entry(self.name).sizes)
        if sizes and self.size not in sizes:
            choices = f"{', '.join(map(str, sizes[:-1]))} or {sizes[-1]}"
            raise ValueError(f"{self.name} has no board of size {self.size}; choose {choices}")
        if self.in_a_row > self.size:
            raise ValueError(
                f"a board of game.size = {self.size} is too small for game.in_a_row = "
                f"{self.in_a_row}; raise the size or lower the row length"
            )
        if self.rule == "renju" and (self.in_a_row != 5 or self.max_stones):
            raise ValueError(
                "renju's fouls are defined for five in a row on stones that stay; set "
                "game.in_a_row = 5 and leave game.max_stones unset, or choose another game.rule"
            )
        if self.max_stones and not self.max_moves:
            raise ValueError("with game.max_stones a game might never end; set game.max_moves too")
        if self.max_stones and self.max_stones < self.in_a_row:
            raise ValueError(
                f"nobody can win with game.max_stones = {self.max_stones}; "
                f"raise it to at least game.in_a_row = {self.in_a_row}"
            )
        return self


class NetworkConfig(Settings):
    """The network."""

    architecture: Annotated[str, _own_or(*NETWORKS)] = "resnet"
    """`resnet`: AlphaZero's. `lines`, for Gomoku: empty points exchange features along the lines
    that can still be won. `sparse`: the same idea on only the points that matter, and several
    times as fast. `convnet` and `patterns`: AlphaGo's policy and rollout policy. Or your own
    network, as `module:name`."""
    options: Options = HashableOptions()
    """Keyword arguments for your own network. Of the settings below, it uses only `inputs`."""
    inputs: Annotated[tuple[str, ...], FROM_LIST] = Field(default=("threats",), min_length=1)
    """Groups of input planes. `plain`: the mover's stones, the opponent's, the last move, the
    colour. `threats`: the stones, the last move, and where each side can make a five, four, three
    or two. `fouls`: renju's forbidden points, and the colour. `ages`: each of the last eight
    moves. Go has `alphago`: the paper's 48 planes, and the colour; `rich`: those without the slow
    ladders; and `patterns`, for the network of that name. Amazons has `territory`: which side is
    nearer to each square. Outside Gomoku and Go, `rich` is the same as `plain`."""
    blocks: int = Field(default=3, ge=1, le=100)
    """Residual blocks: two 3x3 convolutions each, or an exchange along lines. AlphaZero: 19."""
    channels: int = Field(default=32, ge=1, le=2048)
    """The width of the blocks. AlphaZero: 256."""
    points: int = Field(default=48, ge=1, le=26 * 26)
    """`sparse`: the most points that it looks at. The other moves share one prior."""
    batch_norm: bool = False
    """`resnet`: batch normalisation after each convolution. AlphaZero: true."""
    heads: Literal["pooled", "dense"] = "pooled"
    """`pooled`: convolutions and global pooling only, so the weights play any board size.
    `dense`: AlphaZero's fully connected heads, for one size."""
    ownership: bool = False
    """`resnet`, in Go: it also learns who ends the game with each point, which is far more to
    learn from than one result. KataGo: true."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """What the network computes in. `auto`: bfloat16 on accelerators that have it; float32 on a
    CPU, a T4 or a V100. float32 is never rounded to TF32. Weights are stored in float32."""


class PlayConfig(Settings):
    """The PUCT search that the trained model plays with."""

    simulations: int = Field(default=800, ge=0, le=MAX_SIMULATIONS)
    """Simulations a move. AlphaZero: 800."""
    width: Natural = 24
    """A node keeps only this many of its likeliest moves; 0 keeps all. AlphaZero: all."""
    tactics: bool = True
    """Exact tactics at every node: make a five, block one, make a double four, answer an open
    three. AlphaZero: false."""
    solver: int = Field(default=0, ge=0, le=MAX_SOLVER)
    """At every node, look for a win by continuous fours among this many fours. AlphaZero: 0."""
    proofs: bool = False
    """Back proven wins and losses up the tree, where they override averages. AlphaZero: false."""
    forced_replies: bool = False
    """With `tactics`: play the block of a four at once, so that a simulation ends, and a search of
    self-play starts, only where there is a choice. AlphaZero: false."""
    threat_bonus: float = Field(default=0.0, ge=0, le=100)
    """With `tactics`: added to the logit of each move that makes a four or an open three.
    AlphaZero: 0."""
    softness: Positive = 1.0
    """Divides the network's logits. Above 1 in self-play, it stops the policy from growing ever
    sharper. AlphaZero: 1."""
    random_symmetry: bool = False
    """The network sees each leaf under a random symmetry. AlphaGo Zero: true."""
    c_puct: Positive = 1.5
    """PUCT: the weight of the prior against the value."""
    first_play_penalty: NonNegative | None = None
    """PUCT: an untried move is worth its parent's value less this. Unset: it is worth a draw, as
    in AlphaGo Zero."""
    history: NonNegative = 0.0
    """PUCT: the weight of what a move has gained elsewhere in the tree, until it has visits of its
    own. AlphaZero: 0."""
    lcb: NonNegative = 0.0
    """PUCT: play the move whose Q - lcb / sqrt(visits) is highest, of those with over a tenth of
    the most visits. With 0, play the most visited, as AlphaZero does."""


class SearchSettings(PlayConfig):
    """Any search. A player's options, and the keywords of `Model.search`, are these."""

    algorithm: Algorithm = "puct"
    """Gumbel improves the policy even with few simulations; PUCT is AlphaZero's."""
    options: Options = HashableOptions()
    """Keyword arguments for your own search."""
    root_moves: int = Field(default=6, ge=1, le=1024)
    """Gumbel: the moves that sequential halving starts from. The paper: 16."""
    value_scale: Positive = 0.4
    """Gumbel: how far values move the policy, the paper's c_scale."""
    rescale_values: bool = False
    """Gumbel: stretch each node's values to span 0 to 1, as mctx does by default."""
    skip_settled: bool = False
    """Gumbel: a root move whose result is known gives its simulations to the others."""


class SearchConfig(SearchSettings):
    """The search of self-play. With `width = 0` and `tactics = false` it is the papers' own."""

    algorithm: Algorithm = "gumbel"
    """`gumbel` improves the policy even with few simulations; `puct` is AlphaZero's. Or your own
    search, as `module:name`."""
    simulations: int = Field(default=16, ge=1, le=MAX_GUMBEL_SIMULATIONS)
    """Simulations a move. AlphaZero: 800."""
    margin_weight: float = Field(default=0.0, ge=0, lt=1)
    """In Go: this share of a result is its margin, so that play stays sensible once the winner is
    clear. AlphaZero: 0."""
    dirichlet_alpha: Positive = 0.3
    """PUCT: the concentration of the root's noise. AlphaZero: 0.3 for chess, 0.03 for Go."""
    dirichlet_weight: Share = 0.25
    """PUCT: the share of noise in the root's prior. AlphaZero: 0.25."""
    temperature: Annotated[
        tuple[Annotated[tuple[Natural, NonNegative], FROM_LIST], ...], FROM_LIST
    ] = ((0, 1.0),)
    """PUCT: pairs of iterations done and the temperature from then on. Moves are drawn in
    proportion to visits^(1/temperature)."""
    sampled_moves: Natural | None = None
    """PUCT: after this many moves of a game, the best move is played. Unset: never. AlphaGo
    Zero: 30."""
    reuse_tree: bool = False
    """PUCT at full width: the subtree below the move played starts the next search. AlphaGo
    Zero: true."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        starts = [start for start, _ in self.temperature]
        if starts[:1] != [0] or starts != sorted(set(starts)):
            raise ValueError(
                "search.temperature must start at iteration 0 and go forward, "
                "as in [[0, 1.0], [10, 0.5]]"
            )
        if self.reuse_tree and (not search_entry(self.algorithm).is_anytime or self.width):
            raise ValueError(
                'search.reuse_tree needs search.algorithm = "puct" and search.width = 0; '
                "set both, or turn it off"
            )
        return self


class SelfPlayConfig(Settings):
    """The games that make the training data."""

    slots: int = Field(default=128, ge=1, le=2**20)
    """Games played at once. A finished game's slot starts a new one."""
    moves: Count = 16
    """Moves played in each slot in an iteration. Games run across iterations."""
    opening_moves: Annotated[tuple[Natural, Natural], FROM_LIST] = (0, 6)
    """The fewest and the most random moves that a game starts with. AlphaZero: none."""
    balance_openings: bool = False
    """Of many random openings, a new game takes the one that the network rates most even."""
    play_out: Share = 1.0
    """The share of games played to the end. The others stop at a proven result, or resign; with
    `search.forced_replies`, they also give no sample where the move is forced."""
    false_resignations: float = Field(default=0.0, ge=0, le=0.5)
    """Above 0, a player resigns below a value that is tuned on the games played out, so that under
    this share of resignations give up a game that was not lost. AlphaGo Zero: 0.05."""
    openings: Annotated[str, Field(min_length=1)] | None = None
    """A file of openings, or game records. Games start from these, and not from random moves."""
    starts: Annotated[str, _own_or()] | None = None
    """Your own function that chooses where games start, as `module:name`."""
    starts_options: Options = HashableOptions()
    """Keyword arguments for your own starts."""
    restarts: float = Field(default=0.0, ge=0, lt=1)
    """The share of games that start from an undecided position of the replay, as in Go-Exploit."""
    restart_by: Literal["uniform", "surprise"] = "uniform"
    """`surprise`: restarts favour the positions where the network and the search disagreed most."""
    short_simulations: int = Field(default=0, ge=0, le=MAX_GUMBEL_SIMULATIONS)
    """Above 0, playout caps: most moves get only this many simulations, and teach no policy.
    KataGo: a sixth of `search.simulations`."""
    long_share: float = Field(default=0.25, gt=0, le=1)
    """With playout caps, the share of moves that get `search.simulations`. KataGo: 0.25."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.opening_moves[0] > self.opening_moves[1]:
            raise ValueError("selfplay.opening_moves is [fewest, most]; swap the two numbers")
        if self.false_resignations and not 0 < self.play_out < 1:
            raise ValueError("resigning needs some games to play on; set selfplay.play_out = 0.1")
        return self


class ReplayConfig(Settings):
    """The memory of recent positions."""

    capacity: Count = 40_000
    """Positions to learn from: the newest of finished games, an equal share from each slot."""
    newest_share: float = Field(default=1.0, gt=0, le=1)
    """Within that, only about this share of all positions so far, so that the window grows with
    the run and the first, poor games leave it early. AlphaZero: 1."""
    min_positions: Count = 1_000
    """Learning waits until the replay holds this many."""
    td_lambda: Share = 0.8
    """The value target is the TD(lambda) mix of later search values and the outcome. AlphaZero:
    1, the outcome alone."""
    symmetries: bool = True
    """Show each sample under a random symmetry of the board. AlphaGo Zero: true."""
    sampler: Annotated[str, _own_or(*SAMPLERS)] = "uniform"
    """How batches are drawn: `uniform`; by `surprise`, which favours positions where the network
    and the search disagreed; by the latest `error`; or by your own sampler, as `module:name`."""
    sampler_options: Options = HashableOptions()
    """Keyword arguments for the sampler. `surprise` takes `share`, 0.5; `error` takes `exponent`,
    0.6, and `correction`, 0.4."""
    reanalyse: float = Field(default=0.0, ge=0, le=1000)
    """Stored positions that the newest network searches again, for each position played."""


class ScheduleConfig(Settings):
    """How the learning rate changes. It does not depend on the run's length."""

    shape: Literal["constant", "cosine", "steps"] = "cosine"
    """`cosine` falls smoothly to `factor` times the rate at `horizon`, and stays there. `steps`
    multiplies the rate by `factor` every `horizon` iterations. `constant` keeps it as it is."""
    horizon: Count = 100
    """Iterations."""
    factor: Share = 0.1
    """See `shape`."""
    warmup_steps: Natural = 50
    """The rate rises from zero over this many optimiser steps."""


class LearningConfig(Settings):
    """Gradient descent on policy cross-entropy and squared value error."""

    loss: Annotated[str, _own_or("alphazero")] = "alphazero"
    """`alphazero`, or your own loss as `module:name`."""
    targets: Annotated[tuple[Annotated[str, _own_or()], ...], FROM_LIST] = ()
    """Your own targets, each as `module:name`, which your loss then finds in its batches."""
    optimiser: Annotated[str, _own_or("adamw", "soap", "sgd")] = "adamw"
    """`adamw`; `soap`, which is AdamW in axes that suit each layer, and learns more from a step;
    `sgd`, with AlphaZero's momentum of 0.9; or as `module:name`, an optax optimiser or a function
    from a learning rate to one, such as `optax:lion`."""
    batch_size: Count = 128
    """Positions an optimiser step. AlphaZero: 4,096."""
    reuse: NonNegative = 4.0
    """Samples learnt from in an iteration, for each position played in it."""
    epochs: NonNegative = 0.0
    """Further samples in an iteration, for each position in the replay."""
    rate: Positive = 4e-3
    """The peak learning rate."""
    weight_decay: NonNegative = 0.01
    """Decoupled weight decay on kernels, as in AdamW."""
    l2: NonNegative = 0.0
    """The weight of the squared parameters in the loss. AlphaZero: 1e-4."""
    value_weight: NonNegative = 1.0
    """The weight of the value error in the loss. AlphaZero: 1."""
    clip: Positive = 1.0
    """Gradients are scaled down to at most this norm."""
    average: float = Field(default=0.98, ge=0, lt=1)
    """The weights that play are a moving average with this decay a step. AlphaZero: 0, the
    latest weights."""
    schedule: ScheduleConfig = ScheduleConfig()

    @model_validator(mode="after")
    def _learns(self) -> Self:
        if not self.reuse and not self.epochs:
            raise ValueError("nothing would be learnt; raise learning.reuse or learning.epochs")
        return self


class DataConfig(Settings):
    """Learning from stored games instead of by self-play. `replay.td_lambda` and
    `replay.symmetries` apply here too."""

    path: str | None = None
    """A data set, or game records. `--data` sets it."""
    steps: Count = 200
    """Optimiser steps an iteration."""
    pool: Count = 200_000
    """About this many positions are in memory at once, and batches are drawn from them."""
    held_out: float = Field(default=0.05, ge=0, lt=1)
    """The share of games that are never learnt from."""
    opening_moves: Count | None = None
    """Games that share this many first moves are held out together. Unset: records by their
    openings, as docs/data.md says, and a data set's games each alone."""
    held_out_positions: Count = 4096
    """How many of their positions are judged after each iteration."""


class GatingConfig(Settings):
    """Whether new weights must prove themselves before they play. AlphaZero has no gate."""

    every: Natural = 0
    """Iterations between contests. With 0, the latest weights always play."""
    games: int = Field(default=400, ge=2, le=100_000, multiple_of=2)
    """Games a contest. An equal candidate passes 2% of the time at 400, and 21% at 40."""
    threshold: Share = 0.55
    """The candidate must score more than this. AlphaGo Zero: 0.55."""


class RatingConfig(Settings):
    """Elo during training. It changes no training number."""

    every: Natural = 10
    """Iterations between ratings; 0 turns them off."""
    games: int = Field(default=64, ge=4, multiple_of=4)
    """Games a rating, shared between two earlier snapshots, so a multiple of 4."""
    simulations: int = Field(default=16, ge=0, le=MAX_SIMULATIONS)
    """Simulations a move in those games."""


class CheckpointConfig(Settings):
    """What is saved. These may change when a run is resumed."""

    minutes: NonNegative = 5.0
    """Time between checkpoints. One is also saved on stopping."""
    keep: int = Field(default=5, ge=2)
    """Checkpoints kept: the newest two, and older ones ever more sparsely."""
    snapshot_every: Count = 10
    """Iterations between weights-only snapshots, which are all kept. Rated iterations get one
    too."""


class Config(Settings):
    """The settings of a whole run."""

    seed: Natural = 0
    """Decides the first weights and every random choice."""
    iterations: Natural = 100
    """When to stop. It changes no number computed, and may change when a run is resumed."""
    callbacks: Annotated[tuple[Annotated[str, _own_or()], ...], FROM_LIST] = ()
    """Your own functions or classes, each as `module:name`, which get each iteration's metrics and
    model. They may change when a run is resumed."""
    game: GameConfig = GameConfig()
    network: NetworkConfig = NetworkConfig()
    search: SearchConfig = SearchConfig()
    selfplay: SelfPlayConfig = SelfPlayConfig()
    replay: ReplayConfig = ReplayConfig()
    learning: LearningConfig = LearningConfig()
    data: DataConfig = DataConfig()
    gating: GatingConfig = GatingConfig()
    play: PlayConfig = PlayConfig()
    rating: RatingConfig = RatingConfig()
    checkpoints: CheckpointConfig = CheckpointConfig()

    @property
    def code(self) -> dict[str, str | tuple[str, ...]]:
        """The settings that may name a user's code, by role."""
        return {
            "game": self.game.name,
            "network": self.network.architecture,
            "loss": self.learning.loss,
            "optimiser": self.learning.optimiser,
            "targets": self.learning.targets,
            "search": self.search.algorithm,
            "starts": self.selfplay.starts or (),
            "sampler": self.replay.sampler,
            "callbacks": self.callbacks,
        }

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        inputs, architecture = self.network.inputs, self.network.architecture
        fixes = {
            'network.inputs = ["plain"]': "threats" in inputs,
            "search.tactics = false": self.search.tactics,
            "play.tactics = false": self.play.tactics,
            "search.solver = 0": self.search.solver,
            "play.solver = 0": self.play.solver,
        }
        if self.game.max_stones and any(fixes.values()):
            raise ValueError(
                "threats and tactics assume that stones stay, and game.max_stones lifts them; set "
                + " and ".join(fix for fix, needed in fixes.items() if needed)
            )
        if self.game.name == "gomoku" and not set(inputs) <= set(GOMOKU_INPUTS):
            raise ValueError(f"network.inputs should be among {', '.join(GOMOKU_INPUTS)}")
        network_entry(architecture).check(self)
        short = self.selfplay.short_simulations
        if short and self.search.reuse_tree:
            raise ValueError("selfplay.short_simulations needs search.reuse_tree = false")
        if short and short >= self.search.simulations:
            raise ValueError(
                f"selfplay.short_simulations = {short} must be below search.simulations"
            )
        least = max(self.replay.min_positions, self.selfplay.slots * self.selfplay.moves)
        if self.replay.capacity < least:
            raise ValueError(
                "replay.capacity must hold replay.min_positions, and an iteration's "
                f"selfplay.slots x selfplay.moves positions; raise it to at least {least}"
            )
        return self
