import os
import re
import types
from unittest import mock

import jax
import numpy as np
import pytest

import azjax
from azjax.core import compiling
from azjax.core.accelerators import fastest_precision, take_memory_as_needed
from azjax.engines import puct_step
from azjax.games.building import build_game
from azjax.interfaces.cli.terminal import start_jax
from azjax.learn.soap import scale_by_soap
from azjax.nets.network import Network

PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


@pytest.mark.parametrize(
    ("device", "precision"),
    [
        ({"platform": "cpu"}, "float32"),
        ({"platform": "gpu", "compute_capability": "7.5"}, "float32"),
        ({"platform": "gpu", "compute_capability": "8.0"}, "bfloat16"),
        ({"platform": "gpu", "compute_capability": "12.0"}, "bfloat16"),
        ({"platform": "gpu", "compute_capability": "gfx90a"}, "bfloat16"),
        ({"platform": "tpu"}, "bfloat16"),
    ],
)
def test_the_precision_suits_the_device(device, precision):
    assert fastest_precision(types.SimpleNamespace(**device)) == precision


@pytest.mark.parametrize("start", [start_jax, azjax.load])
def test_a_player_tells_jax_to_take_only_the_memory_it_needs(start, monkeypatch):
    monkeypatch.delenv(PREALLOCATE, raising=False)
    start()
    assert os.environ[PREALLOCATE] == "false"


def test_the_users_own_choice_of_memory_stands(monkeypatch):
    monkeypatch.setenv(PREALLOCATE, "true")
    take_memory_as_needed()
    assert os.environ[PREALLOCATE] == "true"


@pytest.mark.parametrize(
    ("backend", "in_cluster", "chosen", "has_cache"),
    [
        ("gpu", True, None, False),
        ("gpu", True, "/seen/by/all", True),
        ("gpu", False, None, True),
        ("tpu", True, None, True),
    ],
)
def test_a_cluster_of_gpus_uses_no_cache_that_one_host_alone_might_see(
    backend, in_cluster, chosen, has_cache, monkeypatch
):
    settings = {"jax_compilation_cache_dir": chosen}
    config = types.SimpleNamespace(values=settings, update=settings.__setitem__)
    monkeypatch.setattr(jax, "config", config)
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    monkeypatch.setattr(jax.distributed, "is_initialized", lambda: in_cluster)
    monkeypatch.setattr(compiling, "drop_entries_when_unreadable", lambda folder: None)
    monkeypatch.setattr(compiling, "trim_cache", lambda folder: None)
    compiling.use_compilation_cache()
    assert bool(settings["jax_compilation_cache_dir"]) == has_cache


def products_of(function, *arguments):
    """The lines of a GPU's program that multiply matrices."""
    text = jax.jit(function).trace(*arguments).lower(lowering_platforms=("cuda",)).as_text()
    products = re.findall(r"stablehlo\.(?:dot_general|convolution).*", text)
    assert products
    return products


@pytest.mark.parametrize("preset", ["laptop", "tiny"])
def test_float32_is_not_rounded_in_a_network_or_its_gradient(preset):
    config = azjax.load_config(preset, {"network.precision": "float32"})
    network = Network(build_game(config.game), config.network)

    def total(weights, inputs):
        prediction, _ = network.apply_training(weights, inputs)
        return prediction.logits.sum() + prediction.value.sum()

    for function in (network.apply, jax.grad(total)):
        products = products_of(function, network.shapes, network.input_shapes(2))
        assert all(product.count("HIGHEST") == 2 for product in products)


def test_float32_is_not_rounded_in_soap():
    soap, kernel = scale_by_soap(), np.ones((3, 4), np.float32)
    products = products_of(soap.update, kernel, soap.init(kernel))
    assert all(product.count("HIGHEST") == 2 for product in products)


@pytest.fixture
def beside_a_gpu(monkeypatch):
    monkeypatch.setattr(puct_step, "default_device", lambda: types.SimpleNamespace(platform="gpu"))
    monkeypatch.setattr(puct_step, "allowed_cores", lambda limit: 2)
    settings = {"jax_platforms": None, "jax_default_device": None}
    config = types.SimpleNamespace(values=settings)
    monkeypatch.setattr(puct_step, "jax", mock.Mock(wraps=jax, config=config))
    return settings


@pytest.mark.parametrize(
    ("flops", "chosen", "platform"),
    [
        (8e6, {}, "cpu"),
        (8e6, {"jax_platforms": "tpu,cpu"}, "cpu"),
        (8e8, {}, "gpu"),
        (8e6, {"jax_platforms": "cuda"}, "gpu"),
        (8e6, {"jax_default_device": "gpu"}, "gpu"),
    ],
)
def test_one_position_gets_the_device_that_suits_its_network(flops, chosen, platform, beside_a_gpu):
    beside_a_gpu.update(chosen)
    assert puct_step.Parallelism.usual(flops=lambda: flops).platform == platform


@pytest.mark.slow
def test_the_shipped_model_analyses_on_the_cpu_beside_a_gpu(model, beside_a_gpu):
    assert model.analyze("h8 a1 i8 a3 j8 a5 k8 g8", sims=8).moves[0].move == "l8"
    puct_step.jax.default_device.assert_called_with(jax.devices("cpu")[0])


def test_a_jax_that_lacks_one_option_gets_the_others(monkeypatch):
    options = {"xla_cpu_no_such_option": True, "xla_cpu_prefer_vector_width": 512}
    monkeypatch.setitem(compiling.CPU_OPTIONS, "made up", options)
    assert compiling._cpu_options("made up") == {"xla_cpu_prefer_vector_width": 512}
