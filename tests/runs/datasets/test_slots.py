import math

import pytest

from azjax.runs import resources
from azjax.runs.datasets import generator
from azjax.runs.datasets.request import make_data_request


@pytest.mark.parametrize(
    ("on_cpu", "gigabytes", "positions", "settings", "expected"),
    [
        (False, 60, 10**7, {}, 4096),
        (False, 60, 10**7, {"selfplay.slots": 10}, 10),
        (False, 60, 225_000, {}, 1000),
        (False, 60, 100, {}, "as trained"),
        (False, 60, 10**7, {"search.simulations": 1600, "search.width": 0}, range(300, 400)),
        (True, math.inf, 10**7, {}, 32),
    ],
)
def test_a_data_sets_slots_fill_the_device(
    on_cpu, gigabytes, positions, settings, expected, model, monkeypatch, tmp_path
):
    monkeypatch.setattr(generator, "on_cpu", lambda: on_cpu)
    monkeypatch.setattr(resources, "capacity", lambda devices: gigabytes * 1e9)
    request = make_data_request("gomoku15", tmp_path, settings, trust=False)
    config, devices = generator.fit_to_devices(request, model, positions)
    if expected == "as trained":
        expected = model.card["config"]["selfplay"]["slots"]
    assert devices.count == 1
    assert config.selfplay.slots in (expected if isinstance(expected, range) else [expected])
