import gc
import importlib.metadata
import os
import shutil
import tempfile

import hypothesis
import pytest

from tests.helpers import QUICK_RUN, unpack_stores

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--optimised", action="store_true", help="compile as for a user, more slowly")


def pytest_configure(config):
    """One compilation cache for all workers and child processes, apart from the user's own."""
    gc.set_threshold(50_000, 20, 100)  # Tracing makes many objects that live on.
    if not hasattr(config, "workerinput"):
        cache = os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="azjax-tests-")
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        # Or the devices would depend on whether a test has used JAX before it trains.
        os.environ["JAX_NUM_CPU_DEVICES"] = "1"
        if not config.getoption("optimised"):
            compile_quickly()
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


def compile_quickly():
    """Most of the tests' time is compilation, and each of these saves over a third of it.

    test_compiling.py makes one pass without them.
    """
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    if importlib.metadata.version("jaxlib").startswith("0.10."):  # An unknown flag is fatal.
        flags = os.environ.get("XLA_FLAGS", "")
        os.environ["XLA_FLAGS"] = f"{flags} --xla_cpu_use_fusion_emitters=false"


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """A finished run of a few seconds. Tests that change it work on a copy."""
    import azjax

    run = tmp_path_factory.mktemp("trained") / "run"
    azjax.train("tiny", run, overrides=QUICK_RUN)
    return run


@pytest.fixture
def run_copy(trained_run, tmp_path):
    return shutil.copytree(trained_run, tmp_path / "copy")


@pytest.fixture
def stores(tmp_path):
    """A folder of the runs, the model and the data set that release 0.1.0 wrote."""
    return unpack_stores("stores.tar.xz", tmp_path / "stores")


@pytest.fixture(scope="session")
def model():
    import azjax

    return azjax.load()
