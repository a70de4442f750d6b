"""Named strengths for playing against people. Nothing here imports JAX."""

from typing import Literal, NamedTuple

from azjax.engines.engine import Budget

LevelName = Literal["beginner", "easy", "medium", "hard", "full"]
VARIETY = 0.04  # of a value from -1 to 1, and so 2% of the chance of winning


class Level(NamedTuple):
    """How strongly to play."""

    budget: Budget
    slips: float = 0.0  # the chance of a careless move, since even the bare policy is strong
    # In a game with a person it may play any well-searched move within this much of the best value.
    variety: float = 0.0


LEVELS: dict[str, Level] = {
    "beginner": Level(Budget(0), slips=0.45),
    "easy": Level(Budget(0), slips=0.15),
    "medium": Level(Budget(4), variety=VARIETY),
    "hard": Level(Budget(100), variety=VARIETY),
    "full": Level(Budget(), variety=VARIETY),
}


def choose_level(name: str, simulations: int | None = None, seconds: float | None = None) -> Level:
    """A named level. Simulations or seconds, if given, replace its budget."""
    if simulations is None and seconds is None:
        return LEVELS[name]
    return LEVELS[name]._replace(budget=Budget(simulations, seconds))
