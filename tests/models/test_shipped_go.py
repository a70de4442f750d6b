"""The shipped model of Go knows the plain things, with no search."""

import jax
import numpy as np
import pytest

import azjax
from azjax.core.batching import stack
from azjax.storage.catalogue import SHIPPED
from tests.games.go import positions
from tests.helpers import azjax_command


def test_it_is_small_and_comes_from_its_preset_as_it_stands():
    assert sum(path.stat().st_size for path in (SHIPPED / "go9").iterdir()) < 2_000_000
    trained, preset = azjax.Config(**azjax.load("go9").card["config"]), azjax.load_config("go9")
    assert trained.model_copy(update={"play": preset.play}) == preset


@pytest.mark.slow
def test_its_network_knows_who_owns_a_lopsided_board():
    model, board = azjax.load("go9"), positions.stones(positions.LOPSIDED).ravel()
    black, white = np.flatnonzero(board > 0), np.flatnonzero(board < 0)
    states = stack([model.game.with_stones(black, white, player) for player in (0, 1)])
    network = model.network
    seen = jax.jit(lambda states: network.apply(model.weights, network.inputs(states)))(states)
    is_blacks = np.tile(np.arange(9) < 7, 9)
    assert seen.value[0] > 0.5 and seen.value[1] < -0.5
    assert ((seen.extras[0] > 0) == is_blacks).all() and ((seen.extras[1] < 0) == is_blacks).all()


@pytest.mark.slow
def test_over_gtp_it_opens_away_from_the_edge_and_takes_a_cutting_stone():
    # White's e5 has one liberty, at e4, and would cut Black's stones apart if it escaped.
    cut = ["b d5", "w e5", "b e6", "w f4", "b f5", "w d4"]
    lines = ["genmove b", "clear_board", *(f"play {move}" for move in cut), "genmove b"]
    done = azjax_command("gtp", "go9", "--sims", "0", stdin="\n".join(lines))
    opening, *_, capture = (reply.removeprefix("= ") for reply in done.stdout.strip().split("\n\n"))
    assert opening[0] in "CDEFG" and opening[1] in "34567"
    assert capture == "E4"
