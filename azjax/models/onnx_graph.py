"""A JAX function as an ONNX graph, one primitive at a time. It needs the `onnx` extra.

jax2onnx would do this, but none of its releases works beside the orbax and the JAX that azjax
needs.

Runtimes lack many kernels for booleans and for small or unsigned integers. So the graph holds all
of those as int64, wrapped to their own width after each operation, and all floats as float32.
"""

import collections
import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from string import ascii_letters
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import onnx
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Literal
from onnx import TensorProto, helper, numpy_helper

from azjax.errors import UserError

OPSET, IR_VERSION = 18, 8
INT, FLOAT, BOOL = TensorProto.INT64, TensorProto.FLOAT, TensorProto.BOOL
Shape = Sequence[Any]  # numbers, and multiples of the batch's symbolic size


class Value(NamedTuple):
    """A tensor's name in the graph, and its shape and type in JAX."""

    name: str
    shape: Shape
    dtype: np.dtype


def to_onnx(
    function: Callable[..., Mapping[str, Array]],
    inputs: Mapping[str, jax.ShapeDtypeStruct],
    defaults: Mapping[str, np.ndarray],
) -> onnx.ModelProto:
    """`function` mapped over a batch of any size.

    Args:
        function: from one row of each input, to one row of each output, by name.
        inputs: the shapes and types of those rows, in the function's order.
        defaults: the row of each input that may be left out. If nothing reads it, it is dropped.
    """
    (batch,) = jax.export.symbolic_shape("batch")
    batched = {n: Value(n, (batch, *row.shape), row.dtype) for n, row in inputs.items()}
    program, results = jax.make_jaxpr(jax.vmap(function), return_shape=True)(
        *map(_struct, batched.values())
    )
    graph = Graph(batch, next(iter(inputs)))
    arguments = [graph.op("Cast", name, to=_held_as(v.dtype)) for name, v in batched.items()]
    for index, (name, value) in enumerate(batched.items()):
        if name in defaults:
            arguments[index] = graph.op("Expand", arguments[index], graph.shape(value.shape))
    outputs = []
    for (name, result), made in zip(results.items(), graph.run(program, arguments), strict=True):
        graph.nodes.append(helper.make_node("Cast", [made], [name], to=_onnx_type(result.dtype)))
        outputs.append(_described(name, result.dtype, result.shape))

    nodes, read = _needed(graph.nodes, set(results))
    arrays = graph.constants | {name: row[None] for name, row in defaults.items()}
    described = [
        _described(name, dtype, ("rows" if name in defaults else batch, *shape[1:]))
        for name, shape, dtype in batched.values()
        if name in read or name not in defaults
    ]
    stored = [numpy_helper.from_array(a, name) for name, a in arrays.items() if name in read]
    return helper.make_model(
        helper.make_graph(nodes, "network", described, outputs, stored),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="azjax",
    )


class Graph:
    """The nodes so far, of the whole graph or of a loop's body. No node is made twice."""

    def __init__(self, batch: Any, first_input: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self._names = (f"v{number}" for number in itertools.count())
        self._constant_names: dict[object, str] = {}
        self._made: collections.ChainMap[object, list[str]] = collections.ChainMap()
        self._batch, self._batch_size = batch, self.op("Shape", first_input, end=1)

    def ops(self, kind: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        """The `count` outputs of a node."""
        key = kind, inputs, repr(attributes)
        if key not in self._made:
            self._made[key] = outputs = [next(self._names) for _ in range(count)]
            self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return self._made[key]

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        """A node's only output."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32 if _is_float(array.dtype) else np.int64)
        key = array.dtype, array.shape, array.tobytes()
        if key not in self._constant_names:
            self._constant_names[key] = next(self._names)
            self.constants[self._constant_names[key]] = array
        return self._constant_names[key]

    def shape(self, sizes: Shape) -> str:
        """A vector of sizes, or of axes."""
        is_fixed = [not jax.export.is_symbolic_dim(size) for size in sizes]
        factors = [n if f else int(n // self._batch) for n, f in zip(sizes, is_fixed, strict=True)]
        fixed = self.constant(np.array(factors, np.int64))
        if all(is_fixed):
            return fixed
        scaled = self.op("Mul", fixed, self._batch_size)
        return self.where(self.constant(is_fixed), fixed, scaled)

    def scalar(self, size: Any) -> str:
        return self.op("Squeeze", self.shape([size]))

    def where(self, condition: str, chosen: str, other: str) -> str:
        return self.op("Where", self.op("Cast", condition, to=BOOL), chosen, other)

    def test(self, kind: str, *inputs: str) -> str:
        """A comparison, as 0 or 1."""
        return self.op("Cast", self.op(kind, *inputs), to=INT)

    def wrapped(self, name: str, dtype: np.dtype) -> str:
        """The result of an operation, with the bits that `dtype` would keep of it."""
        if np.dtype(dtype).kind == "u":
            return self.op("BitwiseAnd", name, self.constant(np.iinfo(dtype).max))
        if np.dtype(dtype).kind == "i":
            return self.op("Cast", self.op("Cast", name, to=_onnx_type(dtype)), to=INT)
        return name

    def run(self, program: Any, arguments: Sequence[str]) -> list[str]:
        """Adds a jaxpr's nodes, and gives its outputs."""
        program = program if isinstance(program, ClosedJaxpr) else ClosedJaxpr(program, ())
        jaxpr = program.jaxpr
        given = [*map(self.constant, program.consts), *arguments]
        names = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

        def read(atom: Any) -> Value:
            shape, dtype = atom.aval.shape, atom.aval.dtype
            if isinstance(atom, Literal):
                return Value(self.constant(np.asarray(atom.val).astype(dtype)), shape, dtype)
            return Value(names[atom], shape, dtype)

        for equation in jaxpr.eqns:
            if equation.primitive.name not in RULES:
                raise _unsupported(equation.primitive.name)
            made = RULES[equation.primitive.name](self, equation, *map(read, equation.invars))
            outputs = [made] if isinstance(made, str) else made
            names.update(zip(equation.outvars, outputs, strict=True))
        return [read(atom).name for atom in jaxpr.outvars]

    def call(self, function: Callable[..., Any], *values: Value) -> list[str]:
        """Adds the nodes of a JAX function, for a primitive that is made of simpler ones."""
        program = jax.make_jaxpr(function)(*map(_struct, values))
        return self.run(program, [value.name for value in values])

    def loop(
        self,
        trips: str,
        goes_on: str,
        carry: Sequence[Value],
        results: Sequence[Any],
        body: Callable[["Graph", str, list[str]], list[str]],
    ) -> list[str]:
        """ONNX's `Loop`.

        Args:
            trips, goes_on: the most turns, or "" for no limit; and 1 if the first is taken.
            carry: its first values.
            results: the jaxpr's variables for the last carry, and for what is stacked.
            body: from its own graph, the turn's number and the carry, to `goes_on` and the results.
        """
        inner = copy.copy(self)
        inner.nodes, inner._made = [], self._made.new_child()
        turn, going, *carried = (next(self._names) for _ in range(2 + len(carry)))
        types = [BOOL, *(_held_as(result.aval.dtype) for result in results)]
        outputs = []
        for made, held in zip(body(inner, turn, carried), types, strict=True):
            outputs.append(helper.make_tensor_value_info(next(self._names), held, None))
            inner.nodes.append(helper.make_node("Cast", [made], [outputs[-1].name], to=held))
        inputs = list(map(helper.make_tensor_value_info, [turn, going], [INT, BOOL], [(), ()]))
        inputs += map(helper.make_tensor_value_info, carried, types[1:], itertools.repeat(None))
        nodes, _ = _needed(inner.nodes, {output.name for output in outputs})
        arguments = trips, self.op("Cast", goes_on, to=BOOL), *(value.name for value in carry)
        finals = [next(self._names) for _ in results]
        graph = helper.make_graph(nodes, turn, inputs, outputs)
        self.nodes.append(helper.make_node("Loop", arguments, finals, body=graph))
        return finals


def _needed(nodes: Sequence[Any], wanted: set[str]) -> tuple[list[Any], set[str]]:
    """The nodes that lead to the `wanted` names, and every name that those read."""

    def reads(node: Any) -> Iterator[str]:
        yield from node.input
        for attribute in node.attribute:
            for inner in attribute.g.node:
                yield from reads(inner)

    kept = []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            kept.append(node)
            wanted.update(reads(node))
    return kept[::-1], wanted


def _struct(value: Value) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(value.shape, value.dtype)


def _is_float(dtype: np.dtype) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.floating))


def _held_as(dtype: np.dtype) -> int:
    return FLOAT if _is_float(dtype) else INT


def _onnx_type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(name: str, dtype: np.dtype, shape: Shape) -> onnx.ValueInfoProto:
    sizes = [size if isinstance(size, int) else str(size) for size in shape]
    return helper.make_tensor_value_info(name, _onnx_type(dtype), sizes)


def _unsupported(operation: str) -> UserError:
    return UserError(
        f"this network uses JAX's operation {operation}, which azjax cannot write as ONNX; do "
        "without it, or export a .stablehlo file."
    )


# A rule takes the graph, a jaxpr's equation and its inputs, and gives the names of its outputs.
Rule = Callable[..., str | list[str]]


def _result(equation: Any) -> Any:
    return equation.outvars[0].aval


def _same_as(kind: str, wraps: bool = False) -> Rule:
    def rule(graph: Graph, equation: Any, *values: Value) -> str:
        made = graph.op(kind, *(value.name for value in values))
        return graph.wrapped(made, _result(equation).dtype) if wraps else made

    return rule


def _comparison(kind: str) -> Rule:
    return lambda graph, _, a, b: graph.test(kind, a.name, b.name)


def _in_jax(function: Callable[..., Any], *parameters: str) -> Rule:
    """`function` takes the inputs, and these of the equation's parameters by name."""

    def rule(graph: Graph, equation: Any, *values: Value) -> list[str]:
        chosen = {key: equation.params[key] for key in parameters}
        return graph.call(functools.partial(function, **chosen), *values)

    return rule


def _inlined(key: str) -> Rule:
    return lambda graph, eqn, *values: graph.run(eqn.params[key], [v.name for v in values])


def _unchanged(graph: Graph, equation: Any, *values: Value) -> list[str]:
    return [value.name for value in values]


# Numbers and bits.


def _convert(graph: Graph, equation: Any, x: Value) -> str:
    dtype = _result(equation).dtype
    if dtype == np.bool_:
        return graph.op("Cast", graph.op("Cast", x.name, to=BOOL), to=INT)
    made = x.name
    if _held_as(x.dtype) != _held_as(dtype):
        made = graph.op("Cast", made, to=_held_as(dtype))
    return made if np.can_cast(x.dtype, dtype) else graph.wrapped(made, dtype)


def _bitcast(graph: Graph, equation: Any, x: Value) -> str:
    dtype = _result(equation).dtype
    if _is_float(x.dtype) or _is_float(dtype) or dtype.itemsize != x.dtype.itemsize:
        raise _unsupported(f"bitcast_convert_type from {x.dtype} to {dtype}")
    return graph.wrapped(x.name, dtype)


def _not(graph: Graph, equation: Any, x: Value) -> str:
    return graph.op("BitwiseXor", x.name, graph.constant(~np.zeros((), x.dtype)))


def _shift(graph: Graph, equation: Any, x: Value, places: Value) -> str:
    """By a power of two, since ONNX shifts only unsigned integers."""
    unsigned, signed = (np.dtype(f"{kind}{x.dtype.itemsize}") for kind in "ui")
    most, count = graph.constant(32), graph.wrapped(places.name, unsigned)
    count = graph.op("Where", graph.op("Less", count, most), count, most)
    power = graph.op("Gather", graph.constant(2 ** np.arange(33, dtype=np.int64)), count)
    if equation.primitive.name == "shift_left":
        return graph.wrapped(graph.op("Mul", x.name, power), x.dtype)
    if equation.primitive.name == "shift_right_arithmetic":
        whole = graph.wrapped(x.name, signed)
        whole = graph.op("Sub", whole, graph.op("Mod", whole, power))
    elif x.dtype == unsigned:
        return graph.op("Div", x.name, power)
    else:
        whole = graph.wrapped(x.name, unsigned)
    return graph.wrapped(graph.op("Div", whole, power), x.dtype)


def _bits(x: Array) -> Array:
    return jnp.uint32(x) & np.uint32(2 ** (8 * x.dtype.itemsize) - 1)


def _population_count(x: Array) -> Array:
    counts = np.bitwise_count(np.arange(256))
    parts = [(_bits(x) >> 8 * byte) & 255 for byte in range(x.dtype.itemsize)]
    return sum(jnp.asarray(counts)[part] for part in parts).astype(x.dtype)  # type: ignore[union-attr]


def _leading_zeros(x: Array) -> Array:
    smeared = functools.reduce(lambda bits, n: bits | bits >> n, (1, 2, 4, 8, 16), _bits(x))
    return (8 * x.dtype.itemsize - lax.population_count(smeared)).astype(x.dtype)


def _extreme(kind: str, wins: Callable[[Array, Array], Array]) -> Rule:
    """onnxruntime's own kernels misorder integers of over 31 bits."""

    def rule(graph: Graph, equation: Any, a: Value, b: Value) -> str | list[str]:
        if a.dtype != np.uint32:
            return graph.op(kind, a.name, b.name)
        return graph.call(lambda a, b: jnp.where(wins(a, b), a, b), a, b)

    return rule


def _select(graph: Graph, equation: Any, which: Value, *cases: Value) -> str:
    made = cases[0].name
    for number, case in enumerate(cases[1:], 1):
        is_chosen = graph.op("Equal", which.name, graph.constant(number))
        made = graph.op("Where", is_chosen, case.name, made)
    return made


# Shapes.


def _reshape(graph: Graph, equation: Any, x: Value) -> str:
    order = equation.params.get("dimensions") if equation.primitive.name == "reshape" else None
    made = graph.op("Transpose", x.name, perm=order) if order else x.name
    return graph.op("Reshape", made, graph.shape(_result(equation).shape), allowzero=1)


def _broadcast(graph: Graph, equation: Any, x: Value) -> str:
    shape = _result(equation).shape
    sizes = dict(zip(equation.params["broadcast_dimensions"], x.shape, strict=True))
    new = [axis for axis in range(len(shape)) if axis not in sizes]
    made = graph.op("Unsqueeze", x.name, graph.shape(new)) if new else x.name
    if tuple(sizes.get(axis, 1) for axis in range(len(shape))) == shape:
        return made
    return graph.op("Expand", made, graph.shape(shape))


def _iota(graph: Graph, equation: Any) -> str:
    shape, axis = _result(equation).shape, equation.params["dimension"]
    numbers = graph.op("Range", graph.constant(0), graph.scalar(shape[axis]), graph.constant(1))
    numbers = graph.op("Cast", numbers, to=_held_as(_result(equation).dtype))
    along = graph.shape([-1] + [1] * (len(shape) - 1 - axis))
    return graph.op("Expand", graph.op("Reshape", numbers, along), graph.shape(shape))


def _sliced(graph: Graph, name: str, *starts_ends_axes_steps: Shape) -> str:
    return graph.op("Slice", name, *map(graph.shape, starts_ends_axes_steps))


def _slice(graph: Graph, equation: Any, x: Value) -> str:
    starts, ends, steps = map(equation.params.get, ("start_indices", "limit_indices", "strides"))
    return _sliced(graph, x.name, starts, ends, range(len(ends)), steps or [1] * len(ends))


def _reversed(graph: Graph, name: str, axes: Sequence[int]) -> str:
    back = [-1] * len(axes)
    return _sliced(graph, name, back, [-(2**62)] * len(axes), axes, back) if axes else name


def _split(graph: Graph, equation: Any, x: Value) -> list[str]:
    sizes, axis = equation.params["sizes"], equation.params["axis"]
    return graph.ops("Split", len(sizes), x.name, graph.shape(sizes), axis=int(axis))


def _pad(graph: Graph, equation: Any, x: Value, filler: Value) -> str:
    before, after, between = zip(*equation.params["padding_config"], strict=True)
    if any(between):
        raise _unsupported("pad between elements")
    return graph.op("Pad", x.name, graph.shape([*before, *after]), filler.name)


def _stack(*arrays: Array, axis: int) -> Array:
    return lax.concatenate([lax.expand_dims(array, [axis]) for array in arrays], axis)


def _unstack(x: Array, axis: int) -> list[Array]:
    return [lax.index_in_dim(x, index, axis, keepdims=False) for index in range(x.shape[axis])]


def _tile(x: Array, reps: Sequence[int]) -> Array:
    for axis, count in enumerate(reps):
        x = lax.concatenate([x] * count, axis)
    return x


# Indexing. Each element is read or written by its place in the flattened array.


def _places(
    shape: Shape, moved: Shape, numbers: Sequence[Sequence[int]], clips: bool, indices: Array
) -> Array:
    """For each element that a gather or a scatter moves, its place; or -1, if that is outside.

    Args:
        shape, moved: of the whole array, and of the elements that are moved.
        numbers: XLA's dimension numbers, which come in the same order for both operations.
    """
    window, collapsed, indexed, batching, indices_batching = numbers
    rows = [axis for axis in range(len(moved)) if axis not in window]
    whole = [axis for axis in range(len(shape)) if axis not in (*collapsed, *batching)]
    windows = dict(zip(whole, window, strict=True))
    follows = windows | {a: rows[b] for a, b in zip(batching, indices_batching, strict=True)}
    place, stride, is_inside = jnp.int32(0), 1, jnp.bool(True)
    for axis in reversed(range(len(shape))):
        if axis in indexed:
            start = lax.index_in_dim(indices, indexed.index(axis), -1, keepdims=False)
            start = lax.expand_dims(jnp.int32(start), window)
            last = shape[axis] - (moved[windows[axis]] if axis in windows else 1)
            clipped = jnp.clip(start, 0, last)
            place, is_inside = place + stride * clipped, is_inside & (clipped == start)
        if axis in follows:
            along = [size if other == follows[axis] else 1 for other, size in enumerate(moved)]
            place += stride * lax.broadcasted_iota(jnp.int32, along, follows[axis])
        stride *= shape[axis]
    return jnp.broadcast_to(place if clips else jnp.where(is_inside, place, -1), moved)


def _flat(graph: Graph, *names: str) -> str:
    parts = [graph.op("Reshape", name, graph.shape([-1])) for name in names]
    return graph.op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]


def _gather(graph: Graph, equation: Any, x: Value, indices: Value) -> str:
    numbers, mode = equation.params["dimension_numbers"], equation.params["mode"]
    fills = mode == lax.GatherScatterMode.FILL_OR_DROP
    find = functools.partial(_places, x.shape, _result(equation).shape, numbers, not fills)
    filler = [graph.constant(np.array(equation.params["fill_value"], x.dtype))] if fills else []
    return graph.op("Gather", _flat(graph, x.name, *filler), *graph.call(find, indices))


def _scatter(reduction: str) -> Rule:
    def rule(graph: Graph, equation: Any, x: Value, indices: Value, updates: Value) -> str:
        numbers, mode = equation.params["dimension_numbers"], equation.params["mode"]
        clips = mode == lax.GatherScatterMode.CLIP
        find = functools.partial(_places, x.shape, updates.shape, numbers, clips)
        places = _flat(graph, *graph.call(find, indices))
        with_spare = _flat(graph, x.name, graph.constant(np.zeros((), x.dtype)))
        made = graph.op(
            "ScatterElements", with_spare, places, _flat(graph, updates.name), reduction=reduction
        )
        made = graph.op("Reshape", _sliced(graph, made, [0], [-1]), graph.shape(x.shape))
        return graph.wrapped(made, x.dtype)

    return rule


def _dynamic_slice(x: Array, *starts: Array, slice_sizes: Shape) -> Array:
    axes = tuple(range(x.ndim))
    numbers = lax.GatherDimensionNumbers(axes, (), axes)
    return lax.gather(x, jnp.stack(starts), numbers, slice_sizes, mode="clip")


def _dynamic_update_slice(x: Array, update: Array, *starts: Array) -> Array:
    axes = tuple(range(x.ndim))
    numbers = lax.ScatterDimensionNumbers(axes, (), axes)
    return lax.scatter(x, jnp.stack(starts), update, numbers, mode="clip")


# Reductions, and orders.


def _reduction(kind: str, combine: Callable[[Array, Array], Array]) -> Rule:
    """ONNX has no reduction of bits, and onnxruntime misorders integers of over 31 bits."""

    def by_halves(x: Array, axes: Sequence[int]) -> Array:
        x = lax.collapse(jnp.moveaxis(x, axes, range(len(axes))), 0, len(axes))
        while half := len(x) // 2:
            x = jnp.concatenate([combine(x[:half], x[half : 2 * half]), x[2 * half :]])
        return x[0]

    def rule(graph: Graph, equation: Any, x: Value) -> str | list[str]:
        axes, name = equation.params["axes"], equation.primitive.name
        is_of_bits = name in ("reduce_or", "reduce_and") and x.dtype != bool
        if not kind or is_of_bits or (x.dtype == np.uint32 and name != "reduce_sum"):
            return graph.call(functools.partial(by_halves, axes=axes), x)
        made = graph.op(kind, x.name, graph.shape(axes), keepdims=0, noop_with_empty_axes=1)
        return graph.wrapped(made, x.dtype)

    return rule


def _arg(kind: str) -> Rule:
    def rule(graph: Graph, equation: Any, x: Value) -> str:
        exact = graph.op("Cast", x.name, to=TensorProto.DOUBLE)
        return graph.op(kind, exact, axis=equation.params["axes"][0], keepdims=0)

    return rule


def _cumsum(graph: Graph, equation: Any, x: Value) -> str:
    axis, reverse = graph.constant(equation.params["axis"]), int(equation.params["reverse"])
    return graph.wrapped(graph.op("CumSum", x.name, axis, reverse=reverse), x.dtype)


def _top_k(graph: Graph, equation: Any, x: Value) -> list[str]:
    count, axis = graph.shape([equation.params["k"]]), equation.params["axis"]
    return graph.ops("TopK", 2, x.name, count, axis=axis)


def _sort(graph: Graph, equation: Any, *values: Value) -> list[str]:
    """`TopK` is stable, so the last key is sorted first."""
    axis, names = equation.params["dimension"], [value.name for value in values]
    count = graph.shape([values[0].shape[axis]])
    for key in reversed(range(equation.params["num_keys"])):
        _, order = graph.ops("TopK", 2, names[key], count, axis=axis, largest=0)
        names = [graph.op("GatherElements", name, order, axis=axis) for name in names]
    return names


# Layers.


def _dot(graph: Graph, equation: Any, a: Value, b: Value) -> str:
    (a_summed, b_summed), (a_batch, b_batch) = equation.params["dimension_numbers"]
    dtype, rank = _result(equation).dtype, len(a.shape)
    factors = [graph.op("Cast", value.name, to=_held_as(dtype)) for value in (a, b)]
    if (*a_summed, *b_summed, *a_batch, len(b.shape)) == (rank - 1, 0, 2):
        return graph.wrapped(graph.op("MatMul", *factors), dtype)
    left, right = list(ascii_letters[:rank]), list(ascii_letters[rank : rank + len(b.shape)])
    for in_a, in_b in zip((*a_summed, *a_batch), (*b_summed, *b_batch), strict=True):
        right[in_b] = left[in_a]
    out = [left[axis] for axis in a_batch] + [c for c in left + right if (c in left) ^ (c in right)]
    formula = "{},{}->{}".format(*map("".join, (left, right, out)))
    return graph.wrapped(graph.op("Einsum", *factors, equation=formula), dtype)


def _convolution(graph: Graph, equation: Any, x: Value, kernel: Value) -> str:
    given = equation.params
    if max(*given["lhs_dilation"], given["batch_group_count"]) > 1 or not _is_float(x.dtype):
        raise _unsupported("conv_general_dilated, transposed or of integers")
    x_order, kernel_order, order = given["dimension_numbers"]
    made = graph.op(
        "Conv",
        graph.op("Transpose", x.name, perm=x_order),
        graph.op("Transpose", kernel.name, perm=kernel_order),
        strides=given["window_strides"],
        pads=np.transpose(given["padding"]).ravel().tolist(),
        dilations=given["rhs_dilation"],
        group=given["feature_group_count"],
    )
    return graph.op("Transpose", made, perm=np.argsort(order).tolist())


# Control flow.


def _cond(graph: Graph, equation: Any, which: Value, *values: Value) -> list[str]:
    """Every branch is computed, as under `vmap`."""
    names = [value.name for value in values]
    branches = [graph.run(branch, names) for branch in equation.params["branches"]]
    return [
        _select(graph, equation, which, *(which._replace(name=name) for name in cases))
        for cases in zip(*branches, strict=True)
    ]


def _while(graph: Graph, equation: Any, *values: Value) -> list[str]:
    """Under `vmap` each row has its own condition, and keeps its carry once that is false."""
    given, names = equation.params, [value.name for value in values]
    first, second = given["cond_nconsts"], given["cond_nconsts"] + given["body_nconsts"]
    rank = given["cond_jaxpr"].out_avals[0].ndim

    def going(graph: Graph, carry: list[str]) -> str:
        return graph.run(given["cond_jaxpr"], names[:first] + carry)[0]

    def any_going(graph: Graph, carry: list[str]) -> str:
        return graph.op("ReduceMax", going(graph, carry), keepdims=0)

    def body(graph: Graph, turn: str, carry: list[str]) -> list[str]:
        after = graph.run(given["body_jaxpr"], names[first:second] + carry)
        for index, value in enumerate(values[second:] if rank else ()):
            shape = graph.shape([*value.shape[:rank], *[1] * (len(value.shape) - rank)])
            rows = graph.op("Reshape", going(graph, carry), shape)
            after[index] = graph.where(rows, after[index], carry[index])
        return [any_going(graph, after), *after]

    starts = any_going(graph, names[second:])
    return graph.loop("", starts, values[second:], equation.outvars, body)


def _scan(graph: Graph, equation: Any, *values: Value) -> list[str]:
    program, length, reverse = map(equation.params.get, ("jaxpr", "length", "reverse"))
    # What is scanned or stacked has one more axis outside the loop than inside.
    scanned = [v.name for v, a in zip(values, program.in_avals, strict=True) if v.shape != a.shape]
    pairs = zip(equation.outvars, program.out_avals, strict=True)
    carried = sum(outer.aval.shape == inner.shape for outer, inner in pairs)
    end = len(values) - len(scanned)
    fixed, axes = [value.name for value in values[: end - carried]], [0] * reverse
    scanned = [_reversed(graph, name, axes) for name in scanned]

    def body(graph: Graph, turn: str, carry: list[str]) -> list[str]:
        rows = [graph.op("Gather", name, turn) for name in scanned]
        return [graph.constant(1), *graph.run(program, fixed + carry + rows)]

    carry = values[end - carried : end]
    made = graph.loop(graph.scalar(length), graph.constant(1), carry, equation.outvars, body)
    return made[:carried] + [_reversed(graph, name, axes) for name in made[carried:]]


_PLAIN = "ceil", "cos", "erf", "exp", "floor", "log", "pow", "sin", "sqrt", "tanh"
RULES: dict[str, Rule] = {
    **{name: _same_as(name.title()) for name in _PLAIN},
    **{name: _same_as(name.title(), wraps=True) for name in ("abs", "add", "mul", "neg", "sub")},
    **{name: _same_as(f"Bitwise{name.title()}") for name in ("and", "or", "xor")},
    **{f"shift_{way}": _shift for way in ("left", "right_logical", "right_arithmetic")},
    **{f"scatter-{name}": _scatter(name) for name in ("add", "mul", "min", "max")},
    **dict.fromkeys(("copy", "name", "optimization_barrier", "stop_gradient"), _unchanged),
    **dict.fromkeys(("jit", "remat2", "checkpoint"), _inlined("jaxpr")),
    **dict.fromkeys(("closed_call", "custom_jvp_call", "custom_vjp_call"), _inlined("call_jaxpr")),
    "custom_vmap_call": _inlined("call"),
    "div": _same_as("Div"),
    "logistic": _same_as("Sigmoid"),
    "rem": lambda graph, _, a, b: graph.op("Mod", a.name, b.name, fmod=1),
    "max": _extreme("Max", lax.gt),
    "min": _extreme("Min", lax.lt),
    "eq": _comparison("Equal"),
    "lt": _comparison("Less"),
    "le": _comparison("LessOrEqual"),
    "gt": _comparison("Greater"),
    "ge": _comparison("GreaterOrEqual"),
    "ne": lambda graph, _, a, b: graph.test("Not", graph.op("Equal", a.name, b.name)),
    "not": _not,
    "select_n": _select,
    "convert_element_type": _convert,
    "bitcast_convert_type": _bitcast,
    "population_count": _in_jax(_population_count),
    "clz": _in_jax(_leading_zeros),
    "clamp": _in_jax(lambda low, x, high: jnp.minimum(jnp.maximum(x, low), high)),
    "erfc": _in_jax(lambda x: 1 - lax.erf(x)),
    "expm1": _in_jax(lambda x: jnp.exp(x) - 1),
    "log1p": _in_jax(lambda x: jnp.log(1 + x)),
    "rsqrt": _in_jax(lambda x: 1 / jnp.sqrt(x)),
    "sign": _in_jax(lambda x: (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype)),
    "square": _in_jax(lambda x: x * x),
    "integer_pow": _in_jax(
        lambda x, y: functools.reduce(lax.mul, [x if y > 0 else 1 / x] * abs(y), jnp.ones_like(x)),
        "y",
    ),
    "dim_as_value": lambda graph, eqn: graph.scalar(eqn.params["dim"]),
    "reshape": _reshape,
    "squeeze": _reshape,
    "broadcast_in_dim": _broadcast,
    "iota": _iota,
    "transpose": lambda graph, eqn, x: graph.op(
        "Transpose", x.name, perm=eqn.params["permutation"]
    ),
    "concatenate": lambda graph, eqn, *values: graph.op(
        "Concat", *(value.name for value in values), axis=eqn.params["dimension"]
    ),
    "slice": _slice,
    "rev": lambda graph, eqn, x: _reversed(graph, x.name, eqn.params["dimensions"]),
    "split": _split,
    "pad": _pad,
    "stack": _in_jax(_stack, "axis"),
    "unstack": _in_jax(_unstack, "axis"),
    "tile": _in_jax(_tile, "reps"),
    "gather": _gather,
    "scatter": _scatter("none"),
    "dynamic_slice": _in_jax(_dynamic_slice, "slice_sizes"),
    "dynamic_update_slice": _in_jax(_dynamic_update_slice),
    "reduce_sum": _reduction("ReduceSum", lax.add),
    "reduce_max": _reduction("ReduceMax", lax.max),
    "reduce_min": _reduction("ReduceMin", lax.min),
    "reduce_or": _reduction("ReduceMax", lax.bitwise_or),
    "reduce_and": _reduction("ReduceMin", lax.bitwise_and),
    "reduce_xor": _reduction("", lax.bitwise_xor),
    "reduce_prod": _reduction("", lax.mul),
    "argmax": _arg("ArgMax"),
    "argmin": _arg("ArgMin"),
    "cumsum": _cumsum,
    "top_k": _top_k,
    "sort": _sort,
    "dot_general": _dot,
    "conv_general_dilated": _convolution,
    "cond": _cond,
    "while": _while,
    "scan": _scan,
}
