"""What `azjax amazons` can be told. Nothing here imports JAX."""

from typing import Literal

from pydantic import Field

from azjax.config.settings import Count, Natural, NonNegative, Settings, Share

HEURISTIC, DEFAULT_LLM = "heuristic", "gpt-4o-mini"
MARKER = "amazons.json"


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
