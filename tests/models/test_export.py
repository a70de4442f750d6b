"""A model as one file."""

import shutil
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest

import azjax
from azjax import UserError
from azjax.storage import exporting
from tests.helpers import azjax_command, flip_a_bit


def same_weights(one, other):
    return jax.tree.all(jax.tree.map(np.array_equal, one.weights, other.weights))


def test_a_zip_loads_wherever_a_folder_does(stores):
    assert azjax_command("export", "model", "sub/net.zip", cwd=stores).returncode == 0
    packed, original = stores / "sub" / "net.zip", azjax.load(stores / "model")
    assert packed.is_file() and same_weights(azjax.load(packed), original)
    assert azjax.load(packed).card == original.card
    assert azjax.match(f"{packed},sims=0", "random", games=2).summary()["games"] == 2

    assert "already exists" in azjax_command("export", "resnet", packed, cwd=stores).stderr
    assert azjax_command("export", packed, "unpacked", cwd=stores).returncode == 0
    original.save(stores / "SAVED.ZIP")
    by_hand = shutil.make_archive(stores / "by hand", "zip", stores, "unpacked")
    for path in (stores / "unpacked", stores / "SAVED.ZIP", by_hand):
        assert same_weights(azjax.load(path), original)


def test_a_zip_that_is_no_sound_model_is_refused(stores, monkeypatch):
    def zipped(name, entries):
        with zipfile.ZipFile(stores / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for entry, content in entries.items():
                archive.writestr(entry, content)
        return stores / name

    def files():
        found = filter(Path.is_file, (stores / "model").rglob("*"))
        return {path.relative_to(stores).as_posix(): path.read_bytes() for path in found}

    whole = zipped("whole.zip", files())
    (stores / "cut.zip").write_bytes(whole.read_bytes()[:-40])
    flip_a_bit(stores / "model")
    refusals = {
        stores / "cut.zip": "cannot be read as a zip",
        zipped("flipped.zip", files()): "flipped.zip.model is damaged",
        zipped("games.zip", {"a.sgf": "(;)"}): "holds 0 models",
        zipped("out.zip", {"model.json": "{}", "../outside": ""}): "leads outside",
        zipped("bomb.zip", {"model.json": bytes(2**21)}): "unpacks to more than the limit",
        f"{whole}@3": "there is no model",
    }
    monkeypatch.setattr(exporting, "MAX_UNPACKED_BYTES", 2**20)
    for path, message in refusals.items():
        with pytest.raises(UserError, match=message):
            azjax.load(path)


def test_another_formats_name_is_refused_and_an_old_folder_of_that_name_loads(stores):
    result = azjax_command("export", "model", "net.onnx", cwd=stores)
    assert result.returncode == 2 and "does not write .onnx files" in result.stderr
    assert not (stores / "net.onnx").exists()
    original = azjax.load(stores / "model")
    with pytest.raises(UserError, match=r"does not write \.pt files"):
        original.save(stores / "net.pt")
    assert not (stores / "net.pt").exists()
    for name in ("net.onnx", "net.zip", "net.stablehlo"):
        assert same_weights(azjax.load(shutil.copytree(stores / "model", stores / name)), original)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["resnet", "sparse"])
def test_stablehlo_computes_what_the_network_does_at_any_batch_size(architecture, tmp_path):
    from azjax.storage.catalogue import ModelSpec

    settings = {"game.size": 7, "network.architecture": architecture, "network.blocks": 1}
    config = azjax.load_config("laptop", settings | {"network.channels": 8, "network.points": 12})
    spec = ModelSpec(game=config.game, networks={"main": config.network})
    rng = np.random.default_rng(0)
    shapes = azjax.Model(spec, None).network.shapes
    weights = jax.tree.map(lambda a: rng.normal(0, 0.2, a.shape).astype(a.dtype), shapes)
    model = azjax.Model(spec, weights)
    model.save(tmp_path / "model")

    def program(name, *options):
        result = azjax_command("export", "model", name, *options, cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        content = (tmp_path / name).read_bytes()
        assert b"stablehlo.py" not in content
        return jax.export.deserialize(bytearray(content)).call

    position, policy, value = model.predict("d4 c3 e4")
    planes = jax.jit(model.network.planes)(jax.tree.map(lambda a: a[None], position.state))
    logits, values = program("planes.stablehlo")(np.repeat(planes, 3, axis=0))
    np.testing.assert_allclose(jax.nn.softmax(logits[2], where=policy > 0), policy, atol=1e-5)
    np.testing.assert_allclose(values, [value] * 3, atol=1e-5)

    games = np.int32([[24, 30, 25, -1], [24, 30, 24, -1], [24, 49, -1, -1]])
    logits, values = program("moves.stablehlo", "--takes", "moves")(games)
    assert np.isnan(logits[1:]).all()
    np.testing.assert_allclose(jax.nn.softmax(logits[0]), policy, atol=1e-5)
    np.testing.assert_allclose(values, [value, np.nan, np.nan], atol=1e-5)
    with pytest.raises(UserError, match="bare network"):
        azjax.load(tmp_path / "moves.stablehlo")
