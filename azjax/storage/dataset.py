"""A self-play data set: shards that NumPy alone can read, and a manifest that lists them.

docs/formats.md describes the format.
"""

import contextlib
import dataclasses
import re
import shutil
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from azjax.config.files import validate
from azjax.config.settings import GameConfig
from azjax.errors import UserError
from azjax.storage import folders
from azjax.wording import counted

MARKER = "data.json"
SHARD = re.compile(r"shard-(\d+)\.npz")
EXTRA = "extra-"  # begins the name of the column of each of the search's extras
Arrays = dict[str, np.ndarray]


class Shard(NamedTuple):
    """A shard's entry in the manifest."""

    file: str
    positions: int
    games: int
    sha256: str


def encode_policy(policy: Any) -> Any:
    """`[..., A]` shares, in NumPy or JAX, as uint8. The square root keeps small shares apart."""
    return (255 * (policy / policy.max(axis=-1, keepdims=True)) ** 0.5).round().astype(np.uint8)


def decode_policy(codes: np.ndarray) -> np.ndarray:
    """`[..., A]` uint8 as float32 shares that sum to 1."""
    weights = np.square(codes, dtype=np.float32)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


@dataclasses.dataclass(frozen=True)
class DataFolder:
    """A data set's folder, which need not exist yet."""

    path: Path

    @property
    def exists(self) -> bool:
        return (self.path / MARKER).is_file()

    def manifest(self) -> dict[str, Any]:
        """The contents of `data.json`, with its `shards` as `Shard`s."""
        manifest = folders.read_stamped(self.path / MARKER, "data")
        with contextlib.suppress(KeyError, TypeError):
            manifest["shards"] = [Shard(**shard) for shard in manifest["shards"]]
            if {"game", "made_by", "starts", "next"} <= manifest.keys():
                return manifest
        raise folders.DamagedError(f"{self.path / MARKER} is damaged; restore it from a copy.")

    def game(self) -> GameConfig:
        """The rules that its games were played by."""
        return validate(GameConfig, self.manifest()["game"], f"{self.path}: ")

    def is_whole(self, shard: Shard) -> bool:
        """Whether the shard's file is there, and has its digest."""
        path = self._path_of(shard)
        return path.is_file() and folders.digest(path) == shard.sha256

    def require_present(self, shards: list[Shard]) -> None:
        """Refuses a set that lacks any of these files. Digests are left for `read` to check."""
        for shard in shards:
            if not self._path_of(shard).is_file():
                raise self._loss_of(shard)

    def read(self, shard: Shard) -> Arrays:
        """The arrays that docs/formats.md lists. A shard that fails its digest is refused."""
        if not self.is_whole(shard):
            raise self._loss_of(shard)
        with np.load(self._path_of(shard)) as arrays:
            return dict(arrays)

    def write(self, number: int, arrays: Arrays) -> str:
        """Returns the digest. The shard counts only once the manifest lists it."""
        path = self.path / shard_name(number)
        try:
            with folders.replacing(path) as file:
                np.savez_compressed(file, allow_pickle=False, **arrays)
            return folders.digest(path)
        except OSError as error:
            raise UserError(
                f"cannot write the shard {path}: {error.strerror}; the finished shards are kept, "
                "and the same command resumes."
            ) from None

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Takes what `manifest` gives, and writes it in today's format."""
        shards = [shard._asdict() for shard in manifest["shards"]]
        stamped = folders.work_stamp("data") | manifest | folders.format_stamp("data")
        folders.write_json(self.path / MARKER, stamped | {"shards": shards})

    def set_aside_unlisted(self, manifest: dict[str, Any]) -> None:
        """Shards past the manifest's would be written over. Half-written ones are dropped."""
        unlisted = []
        for path in sorted(self.path.iterdir()):
            if SHARD.fullmatch(folders.drafted_name(path.name) or ""):
                path.unlink()
            elif (shard := SHARD.fullmatch(path.name)) and int(shard[1]) >= manifest["next"]:
                unlisted.append(path)
        if unlisted:
            place = folders.set_aside(self.path, unlisted)
            shards = counted(len(unlisted), "shard")
            warnings.warn(f"Moved {shards} that {MARKER} does not list to {place}.", stacklevel=2)

    def set_aside_lost(self, lost: list[Shard]) -> None:
        """What is left of these shards, and a copy of the manifest that still lists them."""
        paths = [self._path_of(shard) for shard in lost]
        place = folders.set_aside(self.path, [path for path in paths if path.exists()])
        shutil.copyfile(self.path / MARKER, place / MARKER)
        warnings.warn(
            f"Left out {counted(len(lost), 'missing or damaged shard')}, the first being "
            f"{paths[0].name}. The earlier {MARKER} is in {place}.",
            stacklevel=2,
        )

    def _path_of(self, shard: Shard) -> Path:
        return self.path / Path(shard.file).name

    def _loss_of(self, shard: Shard) -> folders.DamagedError:
        return folders.DamagedError(
            f"the shard {self._path_of(shard)} is missing or damaged; restore it from a copy, run "
            f"the set's `azjax selfplay` again, or delete its entry in {MARKER}."
        )


def shard_name(number: int) -> str:
    return f"shard-{number:06d}.npz"
