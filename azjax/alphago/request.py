"""What a call to `azjax alphago` asks for, checked before JAX is imported."""

import collections
import hashlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from azjax.config.files import override, validate
from azjax.config.settings import Config, Count, GameConfig, PlayConfig, Settings
from azjax.errors import UserError
from azjax.records.reading import find_records
from azjax.records.record import Choices, Record
from azjax.records.sgf import format_sgf
from azjax.storage import folders

MARKER, STAGES = "alphago.json", Path(__file__).with_name("stages.toml")
GAMES_A_FILE = 2000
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
        folders.write_json(self.folder / MARKER, folders.format_stamp("alphago") | self.identity)
        (self.folder / "records").mkdir(exist_ok=True)
        for number, text in enumerate(self.files):
            folders.write_text(self.folder / "records" / f"{number:04d}.sgf", text)


def make_alphago_request(
    sources: Sequence[str],
    run: Path,
    choices: Choices,
    overrides: Mapping[str, Any],
    note: Callable[[str], None],
) -> AlphaGoRequest:
    """The game is the commonest among the records that have the chosen size."""
    folder = folders.local_path(run)
    folders.require_ours(folder, MARKER, "AlphaGo run", "--run")
    for key in overrides:
        if ".game." in key or key.startswith(("reinforce.network.", "value.network.")):
            raise UserError(f"{key} comes from the records or from the policy; leave it out.")
    stages = override(validate(Stages, tomllib.loads(STAGES.read_text("utf-8"))), overrides)

    found = [item for source in sources for item in find_records(source, choices)]
    usable = [
        r
        for r in found
        if isinstance(r, Record) and r.moves and choices.size in (None, r.game.size)
    ]
    if not usable:
        raise UserError(f"{', '.join(sources)} holds no games to learn from; check it, and --size.")
    ((game, count),) = collections.Counter(record.game for record in usable).most_common(1)
    note(f"Learning from {count:,} of {len(found):,} games: {game.rule} on size {game.size}.")
    texts = [format_sgf(record) for record in usable if record.game == game]
    files = ["".join(texts[i : i + GAMES_A_FILE]) for i in range(0, len(texts), GAMES_A_FILE)]

    identity = {
        "records": hashlib.sha256("".join(files).encode()).hexdigest(),
        "settings": stages.model_dump(mode="json"),
    }
    if (folder / MARKER).exists():
        stored = folders.read_stamped(folder / MARKER, "alphago")
        if not overrides:
            stages = validate(Stages, stored.get("settings", {}), f"{folder}: ")
            identity["settings"] = stored["settings"]
        folders.require_unchanged(folder, stored, identity, "--run")
    return AlphaGoRequest(folder, game, stages, files, identity)
