"""A user's own game, network, loss and optimiser. docs/extending.md's examples are run too."""

import dataclasses
import pathlib
import re
import shutil
import sys

import jax.numpy as jnp
import pytest
from flax import nnx

import azjax
from azjax import UserError
from azjax.config.files import to_toml
from azjax.config.plugins import Plugins
from azjax.runs.request import make_request
from tests.helpers import QUICK_RUN, azjax_command, metrics_of

EXPERIMENTS = pathlib.Path(__file__).parents[2] / "experiments"


class ColumnOfValues(nnx.Module):
    def __init__(self, shape, actions, rngs):
        self.scale = nnx.Param(jnp.ones(()))

    def __call__(self, planes):
        return jnp.zeros((len(planes), 16)), jnp.zeros((len(planes), 1))


class TwoMovers(azjax.Gomoku):
    def to_play(self, state):
        return jnp.zeros(2, int)


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (
            {"network": ColumnOfValues},
            r"network ColumnOfValues .* value .* shape \[2\], not .*\[2, 1\]",
        ),
        ({"network": lambda: None}, r"builds a module from \(shape, actions, rngs"),
        ({"loss": lambda p, b, g: p.value.sum()}, r"loss lambda must return \(total"),
        ({"loss": lambda p, b, g: (p.value, {})}, r"its total as an array of shape \[\]"),
        ({"loss": lambda p, b, g: (p.value[0], {"elo": p.value[0]})}, "a term elo"),
        ({"optimiser": lambda rate: 3}, "must be an optax.GradientTransformation"),
        ({"targets": [len]}, "target .* must be an instance of a subclass of azjax.Target"),
        ({"overrides": {"learning.targets": ["reply"]}}, "should be your own as module:name"),
        ({"game": object()}, "game object lacks num_actions"),
        ({"game": TwoMovers(4, in_a_row=3)}, r"game TwoMovers must give to_play .* shape \[\]"),
        ({"overrides": {"learning.loss": "nowhere:loss"}}, "cannot import the loss nowhere:loss"),
    ],
)
def test_a_broken_contract_is_named(part, message, tmp_path):
    with pytest.raises(UserError, match=message):
        azjax.train("tiny", tmp_path / "run", **{"overrides": QUICK_RUN} | part)
    assert not (tmp_path / "run").exists()


@dataclasses.dataclass(frozen=True)
class Limited:
    size: int = 4
    handicap: int | None = None
    limit: int | None = 7


def test_a_games_fields_that_are_none_are_stored_as_none(tmp_path):
    request = make_request(run=tmp_path, plugins=Plugins(game=Limited(5, limit=None)))
    request.run.create(request.config, request.provenance)
    stored = azjax.Run(tmp_path).config
    assert stored == request.config
    assert Limited(**stored.game.options) == Limited(5, limit=None)


def test_an_option_that_toml_cannot_hold_is_refused():
    with pytest.raises(UserError, match="stored as TOML"):
        to_toml(azjax.load_config("tiny", {"network.options.dtype": jnp.float32}))


@pytest.mark.slow
def test_the_transformer_example_is_swept_resumed_and_not_trusted(tmp_path, monkeypatch):
    shutil.copy(EXPERIMENTS / "transformer" / "transformer.py", tmp_path)
    example = (EXPERIMENTS / "transformer" / "sweep.toml").read_text()
    small = QUICK_RUN | {"rating.every": 0, "iterations": 2}
    settings = "".join(f'"{key}" = {value}\n' for key, value in small.items())
    tables = f"[settings]\n{settings}{example[example.index('[variants') :]}"

    def sweep(more):
        """`more` goes on from the transformer's table."""
        head = 'config = "tiny"\ngames = 4\nplayer = "sims=0"\n'
        (tmp_path / "sweep.toml").write_text(head + tables + more)
        return azjax_command("sweep", "sweep.toml", "--out", "out", cwd=tmp_path)

    result = sweep('[variants.broken]\n"learning.loss" = "transformer:missing"')
    assert result.returncode == 1 and "Left out broken, seed 0: cannot import" in result.stdout
    assert "With one seed there is no interval" in result.stdout
    assert "Training 1 of 2 runs" in sweep("iterations = 3").stderr
    again = sweep("iterations = 3")
    assert again.returncode == 0 and not re.search("Training|Rating", again.stderr)
    assert "rename the variant" in sweep('"learning.rate" = 0.5').stderr

    found = azjax.Sweep(tmp_path / "out")
    assert [(row["variant"], row["positions"], row["elo_interval"]) for row in found.variants] == [
        ("ResNet", 96, None),
        ("transformer", 144, None),
    ]
    assert [row["positions"] for row in found.curves] == [48, 96, 48, 96, 144]
    (run,) = tmp_path.glob("out/runs/transformer*")
    assert metrics_of(run)[-1]["entropy_loss"] > 0
    assert b"entropy_loss" in b"".join(path.read_bytes() for path in run.glob("tensorboard/*"))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for opening in (
        azjax.load,
        lambda run: azjax.train(run=run),
        lambda r: azjax.match(str(r), "random"),
    ):
        with pytest.raises(UserError, match="names the code transformer:Transformer"):
            opening(run)
    assert "transformer" not in sys.modules
    azjax.load(run, trust=True).save("exported")
    assert "offsets" in azjax.load("exported", trust=True).weights.params["blocks"][0]
