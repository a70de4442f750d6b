"""A model as one file."""

import json
import re
import shutil
import sys
import types
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

import azjax
from azjax import UserError
from azjax.storage import exporting
from azjax.storage.catalogue import find_model, model_digest
from tests.helpers import azjax_command, flip_a_bit
from tests.models.untrained import random_model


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


def test_one_safetensors_file_is_a_whole_model(stores):
    assert azjax_command("export", "model", "sub/old.safetensors", cwd=stores).returncode == 0
    old, path = azjax.load(stores / "sub/old.safetensors"), stores / "net.safetensors"
    assert same_weights(old, azjax.load(stores / "model"))
    assert old.spec == azjax.load(stores / "model").spec
    azjax.load(stores / "alphago").save(stores / "three.SAFETENSORS")
    assert same_weights(azjax.load(stores / "three.SAFETENSORS"), azjax.load(stores / "alphago"))

    assert azjax_command("export", "renju15", path).returncode == 0
    assert "already exists" in azjax_command("export", "gomoku15", path).stderr
    assert model_digest(find_model(path)) == model_digest(find_model("renju15"))
    with safetensors.safe_open(path, "numpy") as file:
        assert json.loads(file.metadata()["model"])["game"]["rule"] == "renju"
        assert file.get_tensor("main/params-heads-value-kernel").shape == (64, 1)


def test_a_safetensors_file_that_is_no_sound_model_is_refused(tmp_path):
    path = tmp_path / "net.safetensors"
    random_model(azjax.Gomoku(3, in_a_row=3), blocks=1, channels=2).save(path)
    whole = path.read_bytes()
    header = int.from_bytes(whole[:8], "little")
    places = [*range(8), *range(8, header, 23), *range(header + 8, len(whole), 101)]
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for number, content in enumerate([b"", whole[:-1], whole[:40], whole + b"\n", *flipped]):
        (path := tmp_path / f"{number}.safetensors").write_bytes(content)
        with pytest.raises(
            UserError, match=rf"{number}\.safetensors (is damaged|has arrays|is in)"
        ):
            azjax.load(path)

    outside = {"../outside/a": np.zeros(1)}
    stamp = {"format": "azjax-model", "version": "2", "model": "{}"}
    stamp["sha256"] = exporting._content_digest("{}", outside)
    for message, changes in {"is damaged": {}, "from a newer azjax": {"version": "99"}}.items():
        safetensors.numpy.save_file(
            outside, path := tmp_path / f"{message}.safetensors", stamp | changes
        )
        with pytest.raises(UserError, match=f"safetensors.* {message}"):
            azjax.load(path)
    with pytest.raises(UserError, match="no azjax model's settings; name the model's folder"):
        azjax.load(find_model("gomoku15") / "main.safetensors")


def test_the_manuals_way_to_share_a_model_works_with_a_stand_in_for_the_hub(tmp_path, monkeypatch):
    """The hub's client gives a link, named as the file was, to a blob that has no ending."""
    repositories = {}

    def upload_file(*, path_or_fileobj, path_in_repo, repo_id):
        repositories[repo_id][path_in_repo] = Path(path_or_fileobj).read_bytes()

    def hf_hub_download(repo_id, filename):
        (tmp_path / "snapshot").mkdir()
        (tmp_path / "blob").write_bytes(repositories[repo_id][filename])
        (tmp_path / "snapshot" / filename).symlink_to(tmp_path / "blob")
        return str(tmp_path / "snapshot" / filename)

    hub = types.SimpleNamespace(upload_file=upload_file, hf_hub_download=hf_hub_download)
    hub.create_repo = lambda repo_id: repositories.setdefault(repo_id, {})
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs" / "export.md").read_text("utf-8")
    exec(re.search(r"```py\n(.*?)```", manual, re.DOTALL)[1], names := {})
    assert same_weights(names["fetched"], azjax.load("gomoku15"))


def test_another_formats_name_is_refused_and_an_old_folder_of_that_name_loads(stores):
    result = azjax_command("export", "model", "net.tflite", cwd=stores)
    assert result.returncode == 2 and "does not write .tflite files" in result.stderr
    assert not (stores / "net.tflite").exists()
    original = azjax.load(stores / "model")
    with pytest.raises(UserError, match=r"does not write \.pt files"):
        original.save(stores / "net.pt")
    assert not (stores / "net.pt").exists()
    for name in ("net.onnx", "net.zip", "net.safetensors", "net.stablehlo"):
        assert same_weights(azjax.load(shutil.copytree(stores / "model", stores / name)), original)


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["resnet", "sparse"])
def test_stablehlo_computes_what_the_network_does_at_any_batch_size(architecture, tmp_path):
    settings = {"architecture": architecture, "blocks": 1, "channels": 8, "points": 12}
    model = random_model(azjax.Gomoku(7), inputs=("threats",), **settings)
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
