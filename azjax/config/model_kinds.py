"""The kinds of model. A recipe that makes a new kind adds a line, which names its own code."""

from typing import NamedTuple

MAIN, VALUE, ROLLOUT = "main", "value", "rollout"


class ModelKind(NamedTuple):
    """Code is named as `module:name`, and imported when it is needed."""

    networks: tuple[str, ...]
    # (model, search settings) -> its Evaluator, if that is not simply the main network
    evaluator: str | None = None
    # For a kind that plays without our search: the Settings of its options as a player, whose
    # module loads without JAX; and a function from (folder, options) to the Player.
    options: str | None = None
    player: str | None = None


MODEL_KINDS = {
    "alphazero": ModelKind((MAIN,)),
    "alphago": ModelKind(
        (MAIN, VALUE, ROLLOUT), evaluator="azjax.recipes.alphago.evaluator:mixed_evaluator"
    ),
    "amazons": ModelKind(
        (),
        options="azjax.recipes.amazons.settings:StudentOptions",
        player="azjax.recipes.amazons.players:student_player",
    ),
}
