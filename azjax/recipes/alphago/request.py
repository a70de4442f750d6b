"""What a call to `azjax alphago` asks for, checked before JAX is imported."""

import collections
import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from azjax.config.files import differences, flatten, override, read_toml, validate
from azjax.config.games import game_entry
from azjax.config.settings import Config, Count, GameConfig, PlayConfig, Positive, Settings
from azjax.config.unused import SELF_PLAY_ONLY, warn_of, within
from azjax.errors import UserError
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record, game_in_words
from azjax.records.sgf import format_sgf
from azjax.storage import folders
from azjax.version import VERSION
from azjax.wording import counted

MARKER, STAGES = "alphago.json", Path(__file__).with_name("stages.toml")
GAMES_A_FILE = 2000
TRAINED = "policy", "rollout", "reinforce", "value"
# The folders that a setting, or a stage's table of settings, has a part in.
OUTPUTS = {
    "policy": ("policy", "reinforce", "value-games", "value", "model"),
    "rollout": ("rollout", "model"),
    "reinforce": ("reinforce", "value-games", "value", "model"),
    "last_random_move": ("value-games", "value", "model"),
    "value_softness": ("value-games", "value", "model"),
    "value.seed": ("value-games", "value", "model"),
    "value_games": ("value", "model"),
    "whole_games": ("value", "model"),
    "learn_owners": ("value", "model"),
    "value": ("value", "model"),
    "search": ("model",),
}
# Past the longest opening that a value game can start from.
FIRST_RANDOM_MOVE = 7


class Stages(Settings):
    """The pipeline's settings. `stages.toml` explains them, and has their usual values."""

    value_games: Count = 1
    last_random_move: int = Field(default=FIRST_RANDOM_MOVE, ge=FIRST_RANDOM_MOVE)
    value_softness: Positive = 1.0
    whole_games: bool = False
    learn_owners: bool = False
    policy: Config = Config()
    rollout: Config = Config()
    reinforce: Config = Config()
    value: Config = Config()
    search: PlayConfig = PlayConfig()


class AlphaGoRequest(NamedTuple):
    folder: Path
    game: GameConfig
    stages: Stages
    files: list[str]  # the chosen games, as SGF
    identity: dict[str, Any]  # what must stay the same when the run is resumed

    def create(self) -> None:
        """Keeps a copy of the games, which the first two stages learn from."""
        folders.write_json(self.folder / MARKER, folders.work_stamp("alphago") | self.identity)
        (self.folder / "records").mkdir(exist_ok=True)
        for number, text in enumerate(self.files):
            folders.write_text(self.folder / "records" / f"{number:04d}.sgf", text)


def make_alphago_request(
    paths: Sequence[str],
    run: Path,
    size: int | None,
    rule: str | None,
    overrides: Mapping[str, Any],
    note: Callable[[str], None],
) -> AlphaGoRequest:
    """Reads the records, and checks the settings against what the run's folder already holds.

    Args:
        paths: files, folders or zips of records. The commonest game among them is learnt.
        run: the folder for all the stages.
        size: chooses among the records, as `rule` does.
        overrides: settings of `Stages`, by their dotted names.
        note: is told how many games are learnt from.
    """
    folder = folders.local_path(run)
    folders.require_ours(folder, MARKER, "AlphaGo run", "run")
    for key in overrides:
        if ".game." in key or key.startswith(("reinforce.network.", "value.network.")):
            raise UserError(f"{key} comes from the records or from the policy; leave it out.")
    stored = folders.read_stamped(folder / MARKER, "alphago") if (folder / MARKER).exists() else {}
    records, found = _chosen_records(paths, size, rule)
    game = records[0].game
    before = validate(Stages, stored["settings"]) if stored else usual_stages(game)
    stages = override(before, overrides)
    for key, (old, new) in differences(before, stages).items():
        outputs = OUTPUTS.get(key) or OUTPUTS[key.partition(".")[0]]
        if made := [name for name in outputs if (folder / name).exists()]:
            raise UserError(
                f"{folder} was begun with {key} = {old}, not {new}; delete what came of that in "
                f"it ({', '.join(made)}), or name a new folder.",
                argument="run",
            )
    _warn_of_unused(overrides)
    note(f"Learning from {len(records):,} of {counted(found, 'game')}: {game_in_words(game)}.")
    # Bare, since a run that resumes is compared with the digest of this text.
    texts = [format_sgf(record.bare()) for record in records]
    files = ["".join(texts[i : i + GAMES_A_FILE]) for i in range(0, len(texts), GAMES_A_FILE)]

    # Without the version, so that a run resumes after an upgrade.
    unversioned = "".join(files).replace(f"AP[azjax:{VERSION}]", "AP[azjax]")
    digest = {"records": hashlib.sha256(unversioned.encode()).hexdigest()}
    folders.require_unchanged(folder, stored or digest, digest, "run")
    identity = digest | {"settings": stages.model_dump(mode="json")}
    return AlphaGoRequest(folder, game, stages, files, identity)


def usual_stages(game: GameConfig) -> Stages:
    """`stages.toml`, with the changes that the files beside the game's code make to it."""
    module = game_entry(game.name).code.partition(":")[0]
    folder = Path(__file__).parents[3].joinpath(*module.split(".")[:-1])
    changes = {f"{stage}.game.name": game.name for stage in TRAINED}
    for path in STAGES, folder / "alphago.toml", folder / f"alphago.{game.name}.toml":
        changes |= flatten(read_toml(path)) if path.exists() else {}
    return override(Stages(), changes)


def _warn_of_unused(overrides: Mapping[str, Any]) -> None:
    """REINFORCE has neither stored games nor a search, so as a run it cannot tell of these."""
    unused = [f"reinforce.{key}" for key in (*SELF_PLAY_ONLY, "replay.td_lambda")]
    chosen = flatten(overrides).keys() - {"reinforce.selfplay.slots"}
    warn_of(within(unused, chosen), "on REINFORCE, whose bare policy plays fresh games")


def _chosen_records(
    paths: Sequence[str], size: int | None, rule: str | None
) -> tuple[list[Record], int]:
    """Those of the commonest game, and how many games were found in all."""
    # Here the size and the rule choose among the games, and stand in only where one states none.
    given = {key: value for key, value in (("size", size), ("rule", rule)) if value}
    choices = Choices(size, None, validate(GameConfig, given))
    found = [item for path in paths for item in find_records(path, choices)]
    usable = [
        record
        for record in found
        if isinstance(record, Record) and record.moves
        if not size or record.grid.size == size
        if not rule
        or (record.game.rule == rule and "rule" in game_entry(record.game.name).settings)
    ]
    if not usable:
        raise UserError(
            f"{', '.join(paths)} holds no games to learn from; check it, the size and the rule."
        )
    ((game, _),) = collections.Counter(record.game for record in usable).most_common(1)
    return [record for record in usable if record.game == game], len(found)
