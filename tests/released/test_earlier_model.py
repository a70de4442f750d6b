"""What was begun with the release's `gomoku15`, now that the name stands for other weights."""

import pytest

import azjax
from azjax.errors import UserError
from azjax.runs.datasets.request import make_data_request
from azjax.storage.catalogue import earlier_models
from tests.helpers import azjax_command


@pytest.mark.slow
def test_a_network_that_fits_only_the_earlier_model_starts_from_that(tmp_path):
    shape = {"network.blocks": 6, "network.channels": 48}
    with pytest.warns(UserWarning) as notes:
        model = azjax.train("laptop", tmp_path, overrides=shape, init="gomoku15", iterations=0)
    assert any("starts from the earlier, weaker one" in str(note.message) for note in notes)
    assert model.card["parent"]["trained_by"] == "self-play, azjax 0.1.0"


@pytest.mark.slow
def test_its_data_set_opens_and_says_why_it_cannot_grow(tmp_path):
    earlier, data = earlier_models("gomoku15")[-1], tmp_path / "data"
    small = "--set", "selfplay.slots=4", "--set", "search.simulations=2"
    assert not azjax_command(
        "selfplay", earlier, "--positions", 9, "--out", data, *small
    ).returncode
    with pytest.raises(UserError, match=r"earlier release's\. It can be read, but not extended"):
        make_data_request("gomoku15", data, {}, trust=False).manifest()
    assert len(list(azjax.read_data(data, batch_size=1, seed=0))) >= 9
