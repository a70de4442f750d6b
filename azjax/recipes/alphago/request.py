"""What a call to `azjax alphago` asks for, checked before JAX is imported."""

import collections
import hashlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from azjax.config.files import differences, override, validate
from azjax.config.settings import Config, Count, GameConfig, PlayConfig, Settings
from azjax.errors import UserError
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record
from azjax.records.sgf import format_sgf
from azjax.storage import folders
from azjax.wording import counted

MARKER, STAGES = "alphago.json", Path(__file__).with_name("stages.toml")
GAMES_A_FILE = 2000
# The folders that a setting, or a stage's table of settings, has a part in.
OUTPUTS = {
    "policy": ("policy", "reinforce", "value-games", "value", "model"),
    "rollout": ("rollout", "model"),
    "reinforce": ("reinforce", "value-games", "value", "model"),
    "last_random_move": ("value-games", "value", "model"),
    "value.seed": ("value-games", "value", "model"),
    "value_games": ("value", "model"),
    "value": ("value", "model"),
    "search": ("model",),
}
# Past the longest opening that a value game can start from.
FIRST_RANDOM_MOVE = 7


class Stages(Settings):
    value_games: Count = 1
    last_random_move: int = Field(default=FIRST_RANDOM_MOVE, ge=FIRST_RANDOM_MOVE)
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
    """The game is the commonest among the records of the chosen size and rule."""
    folder = folders.local_path(run)
    folders.require_ours(folder, MARKER, "AlphaGo run", "run")
    for key in overrides:
        if ".game." in key or key.startswith(("reinforce.network.", "value.network.")):
            raise UserError(f"{key} comes from the records or from the policy; leave it out.")
    stored = folders.read_stamped(folder / MARKER, "alphago") if (folder / MARKER).exists() else {}
    before = validate(Stages, stored.get("settings") or tomllib.loads(STAGES.read_text("utf-8")))
    stages = override(before, overrides)
    for key, (old, new) in differences(before, stages).items():
        outputs = OUTPUTS.get(key) or OUTPUTS[key.partition(".")[0]]
        if made := [name for name in outputs if (folder / name).exists()]:
            raise UserError(
                f"{folder} was begun with {key} = {old}, not {new}; delete what came of that in "
                f"it ({', '.join(made)}), or name a new folder.",
                argument="run",
            )

    # Here the size and the rule choose among the games, and stand in only where one states none.
    given = {key: value for key, value in (("size", size), ("rule", rule)) if value}
    choices = Choices(size, None, validate(GameConfig, given))
    found = [item for path in paths for item in find_records(path, choices)]
    usable = [
        record
        for record in found
        if isinstance(record, Record) and record.moves
        if all(getattr(record.game, key) == value for key, value in given.items())
    ]
    if not usable:
        raise UserError(
            f"{', '.join(paths)} holds no games to learn from; check it, the size and the rule."
        )
    ((game, count),) = collections.Counter(record.game for record in usable).most_common(1)
    note(
        f"Learning from {count:,} of {counted(len(found), 'game')}: "
        f"{game.rule} on size {game.size}."
    )
    # Bare, since a run that resumes is compared with the digest of this text.
    texts = [format_sgf(record.bare()) for record in usable if record.game == game]
    files = ["".join(texts[i : i + GAMES_A_FILE]) for i in range(0, len(texts), GAMES_A_FILE)]

    records = {"records": hashlib.sha256("".join(files).encode()).hexdigest()}
    folders.require_unchanged(folder, stored or records, records, "run")
    identity = records | {"settings": stages.model_dump(mode="json")}
    return AlphaGoRequest(folder, game, stages, files, identity)
