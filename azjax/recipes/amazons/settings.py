"""What `azjax amazons` can be told. Nothing here imports JAX."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from azjax.config.files import override, validate
from azjax.config.settings import Count, Natural, NonNegative, Positive, Settings, Share
from azjax.config.unused import warn_of
from azjax.storage import folders

HEURISTIC, DEFAULT_LLM = "heuristic", "gpt-4o-mini"
MARKER = "amazons.json"
TREE_OPTIONS = {"autoencoders", "backup", "temperature", "exploration"}
UNUSED_BY_VARIANT = {"teacher": TREE_OPTIONS, "greedy": TREE_OPTIONS | {"nodes"}}


class TeacherSettings(Settings):
    name: str = Field(default=HEURISTIC, min_length=1)
    """`heuristic`, or a language model's name."""
    noise: NonNegative = 0.15
    """The heuristic: the deviation of the Gaussian noise on its ratings."""
    random_share: Share = 0.1
    """The heuristic: how many of its ratings are uniformly random."""

    @property
    def description(self) -> str:
        if self.name == HEURISTIC:
            return f"the heuristic, with noise {self.noise:g} and {self.random_share:.0%} at random"
        return f"model-labelled by {self.name}"


class AmazonsSettings(Settings):
    size: Literal[6, 8, 10] = 10
    seed: Natural = 0
    teacher: TeacherSettings = TeacherSettings()
    labels: int = Field(default=10_000, ge=1, le=10**7)
    """About this many turns are rated."""
    tree_nodes: int = Field(default=10, ge=1, le=100)
    """The turns rated in each position of a labelling game."""
    sgga: bool = True
    """The genetic algorithm steers the labelling games; else they take the best-rated turn."""
    steps: Count = 2000
    """Optimiser steps for each network."""


def settings_for(folder: Path, overrides: Mapping[str, Any]) -> AmazonsSettings:
    """The settings that a run's folder holds, or else the defaults, with dotted `overrides`."""
    folders.require_ours(folder, MARKER, "Amazons run", "run")
    stored = folders.read_stamped(folder / MARKER, "amazons") if (folder / MARKER).exists() else {}
    before = validate(AmazonsSettings, stored.get("settings", {}), f"{folder}: ")
    settings = override(before, overrides)
    if settings.teacher.name != HEURISTIC:
        warn_of(overrides.keys() & {"teacher.noise", "teacher.random_share"}, "on a language model")
    # Until there is a student, nothing depends on the settings: labels name their own teacher.
    if (folder / "model").exists():
        folders.require_unchanged(folder, before.model_dump(), settings.model_dump(), "run")
    return settings


class StudentOptions(Settings):
    """A student's options as a player. docs/amazons.md explains them."""

    variant: Literal["hybrid", "uct-ae", "sgga", "gat", "teacher", "greedy"] = "hybrid"
    nodes: int = Field(default=50, ge=1, le=1000)
    autoencoders: bool = True
    backup: Literal["depth", "negamax", "none"] = "negamax"
    temperature: Positive = 0.003
    exploration: NonNegative = 0.02

    @model_validator(mode="after")
    def _warn_of_unused(self) -> Self:
        unused = self.model_fields_set & UNUSED_BY_VARIANT.get(self.variant, set())
        warn_of(unused, f"with variant={self.variant}")
        return self
