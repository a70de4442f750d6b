"""A run's targets, added up, shown and turned together, by code that names none of them.

There is one way to add them up: each search looks back over the positions of its game, its own
included, and adds its share to the targets of each. The replay does that as each move is played,
and `targets_of_games` for games that are already over.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from azjax.core.batching import take
from azjax.core.compiling import compiled
from azjax.core.game import Game, HasSymmetries
from azjax.core.shapes import require_shape
from azjax.core.types import PRNGKey, State
from azjax.errors import UserError
from azjax.learn.samples import Batch, Samples, batch_of
from azjax.learn.targets import ExtraTarget, Later, PolicyTarget, Target, ValueTarget, player_sign
from azjax.search.extras import TAKEN_NAMES, is_field_name

Sums = dict[str, Array]  # by name: each target so far, and each mask
Shapes = Mapping[str, jax.ShapeDtypeStruct]
# A row that no array has, so that what is added to it is dropped.
NOWHERE = np.iinfo(np.int32).max
FEWEST_ROWS = 1024  # in a program of `targets_of_games`


class Earlier(NamedTuple):
    """For each of `B` searches, the positions at `D` distances before it."""

    distance: Array  # [D] in searches; 0 is the search's own position
    places: tuple[Array, ...]  # [B, D] each, or broadcast to that: where their sums are stored
    same_game: Array  # [B, D] bool: the search's game goes back that far
    states: State  # [B, D]
    ply: Array  # [B, D] the moves made before each


@dataclasses.dataclass(frozen=True, eq=False)
class TargetSet:
    """The policy, the value, a user's own targets, and the search's extras.

    Args:
        game: the rules.
        td_lambda: that of the `ValueTarget`.
        own: further targets, which are checked here.
        extras: the shapes of one sample's extras.
    """

    game: Game
    td_lambda: float = 1.0
    own: Sequence[Target] = ()
    extras: Shapes = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        taken = {*TAKEN_NAMES, *self.extras}
        for target in self.own:
            _check_declaration(target, taken)
            taken |= {target.name, _mask_name(target)}

    @property
    def members(self) -> list[Target]:
        """Every target, with the policy and the value first."""
        per_action = (self.game.num_actions,)
        extras = [ExtraTarget(name, a.shape[:1] == per_action) for name, a in self.extras.items()]
        return [PolicyTarget(), ValueTarget(self.td_lambda), *self.own, *extras]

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
        """The sums of positions that have had no share yet, with these leading axes."""
        return {name: jnp.zeros(leading + a.shape, a.dtype) for name, a in self.shapes.items()}

    def add(self, target: Target, sums: Sums, samples: Samples, earlier: Earlier) -> Sums:
        """The sums, after each of `[B]` searches has added its share to `[B, D]` positions."""
        over_distances = jax.vmap(functools.partial(self._share, target), (0, 0, None, 0))
        over_samples = jax.vmap(over_distances, (0, 0, 0, None))
        shares, has_weight = over_samples(earlier.states, earlier.ply, samples, earlier.distance)
        first, *others = earlier.places
        index = jnp.where(has_weight & earlier.same_game, first, NOWHERE), *others
        total = sums[target.name]
        add = total.at[index].max if total.dtype == bool else total.at[index].add
        sums = sums | {target.name: add(shares.astype(total.dtype), mode="drop")}
        if target.has_mask:
            sums[_mask_name(target)] = sums[_mask_name(target)].at[index].set(True, mode="drop")
        return sums

    def batch(self, states: State, sums: Sums) -> Batch:
        """`[B]` positions and their complete sums, as a loss sees them."""
        fields = dict(sums)
        sign = jax.vmap(functools.partial(player_sign, self.game))(states)
        for target in self.members:
            value = _widened(sums[target.name])
            if target.view == "mover":
                value = jax.vmap(jnp.multiply)(value, sign)
            fields[target.name] = value
        return batch_of(states=states, **fields)

    def as_stored(self, states: State, fields: Sums, old_actions: Array | None = None) -> Sums:
        """The inverse of `batch`, for some of its fields; and of `turned`, given `old_actions`."""
        stored = dict(fields)
        sign = jax.vmap(functools.partial(player_sign, self.game))(states)
        for target in (target for target in self.members if target.name in fields):
            value = fields[target.name]
            if old_actions is not None:
                value = jax.vmap(target.turn)(value, jnp.argsort(old_actions, axis=1))
            if target.view == "mover":
                value = jax.vmap(jnp.multiply)(value, sign)
            stored[target.name] = value
        return {name: value.astype(self.shapes[name].dtype) for name, value in stored.items()}

    def require_fields(self, part: str, fields: Any, count: int) -> None:
        """Refuses anything but new values of stored targets, for so many positions."""
        if not isinstance(fields, dict):
            raise UserError(
                f"{part} must give new targets as {{name: array}}; see docs/extending.md."
            )
        for name, value in fields.items():
            self.require_stored(part, name)
            require_shape(part, name, value, (count, *self.shapes[name].shape))

    def require_stored(self, part: str, name: str) -> None:
        if name not in self.shapes:
            raise UserError(
                f"{part} names {name}, and the replay stores only {', '.join(self.shapes)}; add a "
                "target of that name to the part's own `targets`."
            )

    def batch_shapes(self, size: int) -> Batch:
        """The shapes and types of a batch, with no values."""
        states = jax.eval_shape(jax.vmap(lambda _: self.game.init()), np.zeros(size))
        return jax.eval_shape(lambda states: self.batch(states, self.zeros(size)), states)

    def randomly_turned(self, key: PRNGKey, batch: Batch) -> Batch:
        """Each position and its targets under a random symmetry, if the game has any."""
        return self.turned(key, batch)[0]

    def turned(self, key: PRNGKey, batch: Batch) -> tuple[Batch, Array | None]:
        """`randomly_turned`; and if anything turned, `[B, A]`: what each action was before."""
        game, actions = self.game, jnp.arange(self.game.num_actions)
        if not isinstance(game, HasSymmetries):
            return batch, None
        symmetry = jax.random.randint(key, batch.value.shape, 0, game.num_symmetries)
        states, old_actions = jax.vmap(game.transform, (0, None, 0))(
            batch.states, actions, symmetry
        )
        turned = {
            target.name: jax.vmap(target.turn)(getattr(batch, target.name), old_actions)
            for target in self.members
            if target.name in batch._fields
        }
        return batch._replace(states=states, **turned), old_actions

    def reach(self, target: Target) -> int:
        """The greatest distance at which a sample can add to the target."""
        whole_game = self.game.max_steps - 1
        return whole_game if target.reach is None else min(target.reach, whole_game)

    def _share(
        self, target: Target, state: State, ply: Array, sample: Samples, distance: Array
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
            history=jnp.where(jnp.arange(self.game.max_steps) < sample.ply, sample.moves, -1),
            extras=sample.extras or {},
            action=sample.moves[sample.ply],
        )
        made: Any = target.make(self.game, state, later)
        if not isinstance(made, tuple) or len(made) != 2:
            raise UserError(
                f"the target {target.name} must make (value, weight); see docs/extending.md."
            )
        value, weight = (jnp.asarray(array) for array in made)
        require_shape(f"the target {target.name}", "its weight", weight, ())
        return weight * value, weight != 0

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
            extras={name: jnp.zeros(like.shape, like.dtype) for name, like in self.extras.items()},
        )
        share, _ = self._share(target, sample.states, zero, sample, zero)
        part = f"the target {target.name}"
        if target.holds == "action":
            require_shape(part, "value times weight", share, (), "iu")
        if target.holds == "per_action":
            require_shape(part, "its value", share, (game.num_actions, *share.shape[1:]))
        return share


def _widened(array: Array) -> Array:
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
    if not is_field_name(name):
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


def targets_of_games(
    targets: TargetSet,
    searched: Batch,
    *,
    ply: np.ndarray,
    following: np.ndarray,
    moves: np.ndarray,
    first_return: np.ndarray,
    extras: Mapping[str, np.ndarray] | None = None,
) -> Batch:
    """The positions of finished games, in NumPy, with the targets that a replay would give them.

    Args:
        targets: those to make.
        searched: `[P]` positions, each with its search's policy and value.
        ply: `[P]` the moves made before each.
        following: `[P]` the row of the same game's next position, or -1 after its last.
        moves: `[P, max_steps]` all the moves of each one's game, padded with -1.
        first_return: `[P]` that game's result, for player 0.
        extras: `[P, ...]` each: the searches' extras.
    """
    count, ended = len(ply), following < 0
    columns: dict[str, Any] = {
        "ended": ended,
        "returns": np.outer(ended * first_return, [1, -1]).astype(np.float32),
        "ply": ply.astype(np.int32),
        "moves": np.where(np.arange(moves.shape[1]) <= ply[:, None], moves, -1),
        "extras": extras,
    }
    samples = Samples(**searched._asdict(), **columns)
    # Sizes are powers of two, so that few programs are compiled.
    size = max(2 ** (count - 1).bit_length(), FEWEST_ROWS)
    padded = take(samples, np.arange(size).clip(max=count - 1))
    previous = np.full(size, -1)
    previous[following[~ended]] = np.flatnonzero(~ended)
    return take(jax.device_get(_whole_games_program(targets)(padded, previous)), slice(count))


@functools.lru_cache(maxsize=4)
def _whole_games_program(targets: TargetSet) -> Callable[[Samples, np.ndarray], Batch]:
    def make_targets(samples: Samples, previous: Array) -> Batch:
        # These are never stored, so they need not be rounded as the replay's are.
        sums = jax.tree.map(_widened, targets.zeros(len(previous)))
        for target in targets.members:
            sums = _look_back(targets, target, sums, samples, previous)
        return targets.batch(samples.states, sums)

    return compiled(make_targets)


def _look_back(
    targets: TargetSet, target: Target, sums: Sums, samples: Samples, previous: Array
) -> Sums:
    """All `[P]` searches go back through their games together, one distance at a time."""

    def goes_on(walk: tuple[Array, Array, Sums]) -> Array:
        distance, rows, _ = walk
        return (distance <= targets.reach(target)) & (rows >= 0).any()

    def one_further(walk: tuple[Array, Array, Sums]) -> tuple[Array, Array, Sums]:
        distance, rows, sums = walk
        states, ply = take((samples.states, samples.ply), rows)
        earlier = Earlier(distance[None], (rows,), rows >= 0, states, ply)
        sums = targets.add(target, sums, samples, earlier)
        return distance + 1, jnp.where(rows >= 0, previous[rows], -1), sums

    own_rows = jnp.arange(len(previous))[:, None]
    return jax.lax.while_loop(goes_on, one_further, (jnp.int32(0), own_rows, sums))[2]
