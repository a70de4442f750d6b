"""A sweep's folder: its runs, their clocks and costs, the matches played and the results."""

import contextlib
import dataclasses
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from azjax.storage import folders
from azjax.storage.folders import format_journal, read_journal

MARKER, RESULTS, COSTS = "sweep.json", "results.json", "costs.json"


@dataclasses.dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def exists(self) -> bool:
        """The results alone will do, since those are what gets shared."""
        return (self.path / MARKER).is_file() or (self.path / RESULTS).is_file()

    def run_path(self, variant: str, seed: int) -> Path:
        """The checksum keeps apart names that differ only in what a file's name cannot hold."""
        readable = re.sub(r"[^A-Za-z0-9]+", "-", variant).strip("-")[:60] or "variant"
        return self.path / "runs" / f"{readable}-{zlib.crc32(variant.encode()):08x}-seed{seed}"

    def clock_path(self, run: Path) -> Path:
        return self.path / "clocks" / f"{run.name}.json"

    def error_path(self, job: str) -> Path:
        return self.path / "errors" / f"{job}.txt"

    def matches(self) -> list[dict[str, Any]]:
        return read_journal(self._matches_path).entries

    def require_ours(self) -> None:
        folders.require_ours(self.path, MARKER, "sweep", "out")

    @contextlib.contextmanager
    def opened(self, settings: dict[str, Any]) -> Iterator[None]:
        """Makes the folder, and holds its lock."""
        with folders.locked(self.path, "out"):
            folders.write_json(self.path / MARKER, folders.work_stamp("sweep") | settings)
            # A kill may have left half a line.
            folders.write_text(self._matches_path, format_journal(self.matches()))
            (self.path / "clocks").mkdir(exist_ok=True)
            yield

    def append_match(self, match: dict[str, Any]) -> None:
        folders.append_journal(self._matches_path, [match])

    def costs(self) -> dict[str, float]:
        """Those that have been measured, by their terms."""
        path = self.path / COSTS
        costs = folders.read_stamped(path, "costs").get("costs") if path.exists() else {}
        if isinstance(costs, dict) and all(isinstance(c, float) and c > 0 for c in costs.values()):
            return costs
        raise folders.DamagedError(f"{path} is damaged; restore it from a copy.")

    def add_cost(self, terms: str, cost: float) -> None:
        costs = {"costs": self.costs() | {terms: cost}}
        folders.write_json(self.path / COSTS, folders.format_stamp("costs") | costs)

    @property
    def _matches_path(self) -> Path:
        return self.path / "matches.jsonl"
