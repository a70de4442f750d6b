"""A run's targets, made, shown and turned together, by code that names none of them."""

import dataclasses
import functools
import inspect
import keyword
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.game import Game, HasSymmetries
from azjax.core.shapes import require_shape
from azjax.errors import UserError
from azjax.learn.samples import Batch, Samples, batch_of
from azjax.learn.targets import Later, PolicyTarget, Target, ValueTarget, player_sign

Sums = dict[str, Array]  # by name: each target so far, and each mask
# A row that no array has, so that what is added to it is dropped.
NOWHERE = np.iinfo(np.int32).max


@dataclasses.dataclass(frozen=True, eq=False)
class TargetSet:
    """The policy, the value, and a user's `own`."""

    game: Game
    td_lambda: float = 1.0
    own: Sequence[Target] = ()

    def __post_init__(self) -> None:
        taken = {"planes", *Batch._fields}
        for target in self.own:
            _check_declaration(target, taken)
            taken |= {target.name, _mask_name(target)}

    @property
    def members(self) -> list[Target]:
        return [PolicyTarget(), ValueTarget(self.td_lambda), *self.own]

    @functools.cached_property
    def shapes(self) -> dict[str, jax.ShapeDtypeStruct]:
        """Of what is stored for one position."""
        shapes = {}
        for target in self.members:
            made = jax.eval_shape(functools.partial(self._checked_share, target))
            shapes[target.name] = jax.ShapeDtypeStruct(made.shape, target.dtype or made.dtype)
            if target.has_mask:
                shapes[_mask_name(target)] = jax.ShapeDtypeStruct((), bool)
        return shapes

    def zeros(self, *leading: int) -> Sums:
        return {name: jnp.zeros(leading + a.shape, a.dtype) for name, a in self.shapes.items()}

    def share(
        self, target: Target, state: Any, ply: Array, sample: Samples, distance: Array
    ) -> tuple[Array, Array]:
        """What one sample adds to the target of one position, and whether it has any weight."""
        moves_from_here = sample.moves.at[ply + jnp.arange(self.game.max_steps)]
        later = Later(
            distance=distance,
            moves=moves_from_here.get(mode="fill", fill_value=-1),
            state=sample.states,
            policy=sample.policy,
            value=sample.value,
            ended=sample.ended,
            returns=sample.returns,
        )
        made: Any = target.make(self.game, state, later)
        if not isinstance(made, tuple) or len(made) != 2:
            raise UserError(
                f"the target {target.name} must make (value, weight); see docs/extending.md."
            )
        value, weight = (jnp.asarray(array) for array in made)
        require_shape(f"the target {target.name}", "its weight", weight, ())
        return weight * value, weight != 0

    def add(
        self, target: Target, sums: Sums, rows: tuple[Array, ...], shares: Array, counts: Array
    ) -> Sums:
        """The sums with the shares added at `rows`, wherever `counts` is true."""
        rows = jnp.where(counts, rows[0], NOWHERE), *rows[1:]
        total = sums[target.name]
        sums = sums | {target.name: total.at[rows].add(shares.astype(total.dtype), mode="drop")}
        if target.has_mask:
            sums[_mask_name(target)] = sums[_mask_name(target)].at[rows].set(True, mode="drop")
        return sums

    def batch(self, states: Any, sums: Sums) -> Batch:
        """`[B]` positions and their complete sums, as a loss sees them."""
        fields = dict(sums)
        sign = jax.vmap(functools.partial(player_sign, self.game))(states)
        for target in self.members:
            value = widened(sums[target.name])
            if target.view == "mover":
                value = jax.vmap(jnp.multiply)(value, sign)
            fields[target.name] = value
        return batch_of(states=states, **fields)

    def randomly_turned(self, key: Array, batch: Batch) -> Batch:
        """Each position and its targets under a random symmetry, if the game has any."""
        game, actions = self.game, jnp.arange(self.game.num_actions)
        if not isinstance(game, HasSymmetries):
            return batch
        symmetry = jax.random.randint(key, batch.value.shape, 0, game.num_symmetries)
        states, old_actions = jax.vmap(game.transform, (0, None, 0))(
            batch.states, actions, symmetry
        )
        turned = {
            target.name: jax.vmap(target.turn)(getattr(batch, target.name), old_actions)
            for target in self.members
            if target.name in batch._fields
        }
        return batch._replace(states=states, **turned)

    def reach(self, target: Target) -> int:
        """The greatest distance at which a sample can add to the target."""
        whole_game = self.game.max_steps - 1
        return whole_game if target.reach is None else min(target.reach, whole_game)

    def _checked_share(self, target: Target) -> Array:
        game, zero = self.game, jnp.int32(0)
        sample = Samples(
            states=game.init(),
            policy=jnp.zeros(game.num_actions),
            value=jnp.float32(0),
            ended=jnp.array(False),
            returns=jnp.zeros(2),
            ply=zero,
            moves=jnp.full(game.max_steps, -1),
        )
        share, _ = self.share(target, sample.states, zero, sample, zero)
        part = f"the target {target.name}"
        if target.holds == "action":
            require_shape(part, "value times weight", share, (), "iu")
        if target.holds == "per_action":
            require_shape(part, "its value", share, (game.num_actions, *share.shape[1:]))
        return share


def widened(array: Array) -> Array:
    """Floats as float32, and anything else as it is."""
    return array.astype(jnp.float32) if jnp.issubdtype(array.dtype, jnp.floating) else array


def _mask_name(target: Target) -> str:
    return f"{target.name}_mask"


def _check_declaration(target: Any, taken: set[str]) -> None:
    def refuse(fault: str) -> UserError:
        kind = target if inspect.isclass(target) else type(target)
        return UserError(f"the target {kind.__name__} {fault}; see docs/extending.md.")

    if not isinstance(target, Target) or type(target).make is Target.make:
        raise refuse("must be an instance of a subclass of azjax.Target, with a method make")
    name = str(getattr(target, "name", ""))
    if not name.isidentifier() or name.startswith("_") or keyword.iskeyword(name):
        raise refuse("needs a name that can be a batch's attribute, such as reply")
    if taken & {name, _mask_name(target)}:
        raise refuse(f"needs another name than {name}, which a batch has already")
    if getattr(target, "holds", None) not in ("numbers", "action", "per_action"):
        raise refuse('must say what it holds: "numbers", "action" or "per_action"')
    if target.view not in ("neutral", "mover"):
        raise refuse('must have the view "neutral" or "mover"')
    if (target.holds, target.view) == ("action", "mover"):
        raise refuse('holds an action, so its view must be "neutral"')
    if target.reach is not None and not (isinstance(target.reach, int) and target.reach >= 0):
        raise refuse("must have a reach of 0 or more, or None")
