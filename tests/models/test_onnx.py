"""ONNX files give in onnxruntime what JAX gives."""

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import onnxruntime
import pytest
from flax import nnx
from jax import lax

import azjax
from azjax import UserError
from azjax.models.onnx_graph import to_onnx
from tests.helpers import azjax_command
from tests.models.untrained import random_model


def random_boards(count, most, stones):
    """From the empty board to one with a share `most` of its points drawn from `stones`."""
    rng = np.random.default_rng(0)
    is_taken = rng.random((count, 15, 15)) < np.linspace(0, most, count)[:, None, None]
    return rng.choice(np.int8(stones), is_taken.shape) * is_taken


def in_jax(model, states):
    logits, value, _ = model.network.apply(model.weights, model.network.inputs(states))
    return jnp.where(jax.vmap(model.game.legal_actions)(states), logits, -jnp.inf), value


def assert_close(found, wanted):
    for a, b in zip(found, wanted, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gomoku15", "standard15", "renju15"])
def test_a_shipped_model_agrees_with_jax_at_any_batch_size(name, tmp_path):
    result = azjax_command("export", name, "net.onnx", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    onnx.checker.check_model(tmp_path / "net.onnx")
    session, model = onnxruntime.InferenceSession(tmp_path / "net.onnx"), azjax.load(name)
    assert [given.name for given in session.get_inputs()] == ["board", "to_play"]
    assert not session.get_overridable_initializers()

    # No game reaches the last 16, which are thick with Black's fouls and false threes.
    board = np.concatenate([random_boards(24, 0.3, [1, -1]), random_boards(16, 0.5, [1, 1, 1, -1])])
    to_play = np.int8([1, 0] * 12 + [0] * 16)
    wanted = jax.jit(lambda *given: in_jax(model, jax.vmap(model.game.arrange)(*given)))
    wanted = jax.device_get(wanted(board, to_play))

    def run(rows):
        return session.run(["logits", "value"], {"board": board[rows], "to_play": to_play[rows]})

    for rows in (slice(24), slice(1), slice(19, 22)):
        assert_close(run(rows), [array[rows] for array in wanted])
    np.testing.assert_array_equal(np.isinf(run(slice(24, None))[0]), np.isinf(wanted[0][24:]))
    fouls = np.isinf(wanted[0]) & (board.reshape(40, -1) == 0)
    assert fouls[:24].any() and fouls[24:].sum() > 20 if name == "renju15" else not fouls.any()


def test_a_resnet_takes_the_latest_moves_too_or_else_planes(tmp_path):
    game = azjax.Gomoku(6, in_a_row=4)
    model = random_model(game, blocks=2, channels=4, batch_norm=True, inputs=("plain", "ages"))
    model.export_network(tmp_path / "board.onnx")
    model.export_network(tmp_path / "planes.onnx", takes="planes")
    by_board, by_planes = map(onnxruntime.InferenceSession, sorted(tmp_path.iterdir()))

    states = jax.tree.map(lambda *a: np.stack(a), *map(game.position, ["c3 d4", "a1 b2 c4"]))
    given, wanted = (
        {"board": states.board, "to_play": states.player},
        jax.jit(in_jax, static_argnums=0),
    )
    logits, value = wanted(model, states)
    assert_close(by_board.run(None, given | {"recent": states.recent}), (logits, value))
    forgotten = states._replace(recent=np.full_like(states.recent, -1))
    assert_close(by_board.run(None, given), wanted(model, forgotten))
    assert np.abs(wanted(model, forgotten)[1] - value).max() > 1e-3

    found = by_planes.run(None, {"planes": np.asarray(jax.jit(model.network.planes)(states))})
    assert_close([np.where(np.isinf(logits), -np.inf, found[0]), found[1]], (logits, value))


class Fourier(nnx.Module):
    def __init__(self, shape, actions, rngs):
        pass

    def __call__(self, planes):
        logits = jnp.fft.fft(planes[..., 0].reshape(len(planes), -1)).real
        return logits, logits[:, 0]


def test_what_cannot_be_written_is_named_and_leaves_no_file(tmp_path):
    game, path = azjax.Gomoku(3, in_a_row=3), tmp_path / "net.onnx"
    with pytest.raises(UserError, match="operation fft, which azjax cannot write as ONNX"):
        random_model(game, Fourier, architecture="own:Fourier").export_network(path)
    with pytest.raises(UserError, match="cannot take moves; choose board or planes"):
        random_model(game).export_network(path, takes="moves")
    for ending in ".pt", ".safetensors":
        with pytest.raises(UserError, match=rf"no \{ending} file; end the name in \.onnx"):
            random_model(game).export_network(path.with_suffix(ending))
    with pytest.raises(UserError, match="only a Gomoku network can take a board"):
        random_model(azjax.Amazons(6)).export_network(path, takes="board")
    assert not list(tmp_path.iterdir())


def integer_operations(a, b):
    places, zero = b % 40, a.dtype.type(0)
    return [
        *(a + b, a - b, a * b, -a, abs(a), ~a, a & b, a | b, a ^ b, a // (b | 1), a % (b | 1)),
        *(a << places, lax.shift_right_logical(a, places), lax.shift_right_arithmetic(a, places)),
        *(lax.population_count(a), lax.clz(a >> places), jnp.sign(a), a**3, a.cumsum(), a @ b),
        *(jnp.maximum(a, b), jnp.minimum(a, b), a < b, a >= b, a != b, lax.clamp(b // 2, a, b)),
        *(a.sum(), a.max(), a.min(), a.prod(), a.argmax(), a.argmin(), (a > b).all()),
        *(lax.reduce(a, zero, lax.bitwise_or, [0]), lax.reduce(a, zero, lax.bitwise_xor, [0])),
        *(*lax.top_k(a, 3), *lax.sort((a & 1, b, a), num_keys=2), jnp.argsort(a & 3)),
        *(a.astype(kind) for kind in (bool, jnp.int8, jnp.uint8, jnp.int32, jnp.uint32)),
        lax.bitcast_convert_type(a, f"int{8 * a.dtype.itemsize}"),
    ]


def indexing_and_loops(a, b):
    table, index = a.reshape(2, 3), b % 9 - 2
    halved = lax.while_loop(lambda c: c[0] > 0, lambda c: (c[0] // 2, c[1] + a), (b[0], a))
    return [
        *(a.at[index].get(mode="fill", fill_value=7), a.at[index].get(mode="clip")),
        *(table[:, index % 3], table[index % 2], jnp.take_along_axis(a, index % 6, 0)),
        *(a.at[index].add(b), a.at[index].max(b), table.at[index[0]].set(b[:3])),
        lax.dynamic_slice(table, (index[0], index[1]), (1, 2)),
        lax.dynamic_update_slice(a, b[:2], (index[0],)),
        lax.fori_loop(0, 3, lambda i, x: x.at[i].set(x[i + 1] + i), a),
        *(jnp.pad(table, 1), table[::-1, ::2].T, jnp.roll(a, 2), jnp.tile(table, (2, 2))),
        *(*jnp.unstack(table), *jnp.split(a, [2]), jnp.stack([a, b], 1), *halved),
        *lax.scan(lambda total, x: (total + x, total * b), a[0], a, reverse=True),
        lax.switch(index[0], [lambda: a, lambda: b, lambda: a ^ b]),
        jax.custom_batching.sequential_vmap(lambda x: x + 1)(a),
    ]


def layers(a, b):
    activations = jax.nn.gelu, jax.nn.silu, jax.nn.softplus, jax.nn.elu, jax.nn.standardize
    x = a.reshape(1, 3, 1, 2)
    return [
        *(activation(a) for activation in activations),
        *(jax.nn.gelu(a, approximate=False), jax.nn.log_softmax(a), a**-2, jnp.int32(3 * a)),
        *(jnp.sort(a), jnp.argsort(b), jax.nn.dot_product_attention(x, x, b.reshape(x.shape))),
    ]


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        *((integer_operations, dtype) for dtype in (np.uint32, np.int32, np.int8)),
        (indexing_and_loops, np.int32),
        (layers, np.float32),
    ],
)
def test_each_operation_agrees_with_jax(function, dtype):
    def numbered(a, b):
        return {f"out{index:02}": array for index, array in enumerate(function(a, b))}

    rng, row = np.random.default_rng(0), jax.ShapeDtypeStruct((6,), dtype)
    rows = (
        rng.normal(size=(2, 30, 6)) if function is layers else rng.integers(2**32, size=(2, 30, 6))
    )
    a, b = rows.astype(dtype)
    graph = to_onnx(numbered, {"a": row, "b": row}, {}).SerializeToString()
    found = onnxruntime.InferenceSession(graph).run(None, {"a": a, "b": b})
    wanted = jax.jit(jax.vmap(numbered))(a, b)
    for array, name in zip(found, wanted, strict=True):
        tolerance = 1e-5 * (function is layers)
        np.testing.assert_allclose(
            array, wanted[name], tolerance, tolerance, err_msg=name, strict=True
        )
