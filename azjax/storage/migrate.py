"""Turns what an earlier release stored into today's form, as it is read. Nothing is written.

No other code knows of an earlier release. azjax 0.1.0 and 0.2.0 both wrote format 1, in which:

- a model's weights are orbax checkpoints;
- three of a checkpoint's arrays have other names than their paths in the state;
- settings may be missing, and may name code that has since moved;
- game records were held out one by one, and not by their openings;
- an Amazons teacher's error or cut-off reply was kept as a reply of no use;
- a half-written file or folder may have no token in its name.

Tables that are damaged pass through, for their readers to refuse.
"""

import contextlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from azjax.config.files import merged

Table = dict[str, Any]

# The settings that 0.1.0 or 0.2.0 lacked, with the values that give their behaviour.
_ADDED_TO_SEARCHES: Table = {
    "forced_replies": False,
    "threat_bonus": 0.0,
    "history": 0.0,
    "lcb": 0.0,
}
_ADDED_SETTINGS: Table = {
    "callbacks": [],
    "network": {"points": 48, "ownership": False},
    "search": _ADDED_TO_SEARCHES | {"skip_settled": False, "options": {}, "margin_weight": 0.0},
    "selfplay": {
        "starts_options": {},
        "restarts": 0.0,
        "restart_by": "uniform",
        "short_simulations": 0,
        "long_share": 0.25,
    },
    "replay": {"sampler": "uniform", "sampler_options": {}, "reanalyse": 0.0},
    "learning": {"targets": []},
    "play": _ADDED_TO_SEARCHES,
}
# As `data.opening_moves`, this is longer than any game, so each game is held out alone.
_WHOLE_GAME = 1_000_000
_MOVED_CODE = {
    "azjax.alphago.reinforce:reinforce_loss": "azjax.recipes.alphago.reinforce:reinforce_loss",
    "azjax.alphago.value:value_loss": "azjax.recipes.alphago.value:value_loss",
}
# By an array's path in the state, its name in a checkpoint of format 1.
_ARRAY_NAMES = {
    "counters-step": "counters-tick",
    "replay-targets-policy": "replay-policy",
    "replay-targets-value": "replay-value",
}
# By the digest of a shipped model as it was once stored, that of the same weights today.
_SAME_WEIGHTS = {
    "59c1da3275603c9b6a1fc0576c48d656198fa5b9c8e8c7c33441c4d3a6afb30e": (
        "74fc7d296764fb69094c2727474abae3bffc5030f2d014b5e98b284b63b09447"
    ),
    "c39660a64e576d5a2ed67b8fb9e132d49df59cfd3f552e511bdbb4be1d4874f2": (
        "ad68e4774ec7838532a962cdc5e09a3a15629334fc6387d26764e8a5401bfb89"
    ),
    "e96128ab965941e582b0a666e128464eb198837ca9c9d15db2533aa9fbfc6b85": (
        "1c4c5d1861fc057671a306e3f0b95280b6640a592a4285a2ae2d179c8abc45aa"
    ),
    "dc98af0abcde902a01d0cd346b24401a7c433a19f1116396453c2a5d471c61b4": (
        "1c4c5d1861fc057671a306e3f0b95280b6640a592a4285a2ae2d179c8abc45aa"
    ),
}


def settings(table: Table) -> Table:
    """A stored `Config`. One that is already in today's form comes back equal."""
    with contextlib.suppress(KeyError, TypeError, AttributeError):
        data, is_format_1 = table["data"], "sampler" not in table["replay"]
        if is_format_1 and data["path"] and data.get("opening_moves") is None:
            table = merged(table, {"data": {"opening_moves": _WHOLE_GAME}})
    table = merged(_ADDED_SETTINGS, table)
    with contextlib.suppress(KeyError, TypeError):
        table["learning"]["loss"] = _MOVED_CODE[table["learning"]["loss"]]
    return table


def model_spec(table: Table) -> Table:
    """The contents of `model.json`. A model from before `forced_replies` gains by playing them."""
    search = table.get("search", {})
    if not isinstance(search, dict):
        return table
    return table | {"search": {"forced_replies": search.get("tactics", True)} | search}


def model_digest(digest: str) -> str:
    """The digest by which a data set knows its model."""
    return _SAME_WEIGHTS.get(digest, digest)


def stamped(table: Table) -> Table:
    """A JSON file that states its `format` and `version`. The version stays as it was stored."""
    with contextlib.suppress(KeyError, TypeError):
        if table["format"] == "azjax-data":
            table = merged({"made_by": {"search": _ADDED_SETTINGS["search"]}}, table)
            table["made_by"]["model"] = model_digest(table["made_by"]["model"])
        if (table["format"], table["version"]) == ("azjax-alphago", 1):
            for stage in ("policy", "rollout", "reinforce", "value"):
                table["settings"][stage] = settings(table["settings"][stage])
    return table


def labels(entries: list[Table]) -> list[Table]:
    """An Amazons label book's lines, less each missing label that may be from an error."""
    return [entry for entry in entries if entry.get("label", True) or entry.get("whole_reply")]


def drafted_name(name: str) -> str | None:
    """The name that a draft of 0.1.0 was to get; or None, if this is no such draft's name.

    >>> drafted_name("000007.unfinished"), drafted_name("000007.old.unfinished")
    ('000007', '000007')
    """
    parts = re.fullmatch(r"(.+?)(\.old)?\.unfinished", name)
    return parts[1] if parts else None


def array_name(name: str, version: int) -> str:
    """The name under which a checkpoint of this version holds the array at this path."""
    return _ARRAY_NAMES.get(name, name) if version == 1 else name


def model_arrays(folder: Path, network: str, version: int) -> Table | None:
    """A network's arrays by name; or None, if the model has them in today's form."""
    if version > 1:
        return None
    from azjax.storage.checkpoint import read_arrays  # Only these models need orbax.

    with orbax_folder(folder / network) as source:
        return read_arrays(source)


@contextlib.contextmanager
def orbax_folder(path: Path) -> Iterator[Path]:
    """The arrays at this path, laid out so that orbax can read them.

    Under a name like `a[1]`, 0.1.0 left its one process's arrays in a folder below.
    """
    parts = list(path.glob("ocdbt.process_*"))
    if len(parts) != 1 or (path / "manifest.ocdbt").exists():
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(path, folder, dirs_exist_ok=True, ignore=lambda *_: [parts[0].name])
        shutil.copytree(parts[0], folder, dirs_exist_ok=True)
        yield Path(folder)
