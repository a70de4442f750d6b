"""A model outside its run: the formats that a name can ask for, copies, and a model as one file.

Such a file is only ever unpacked, and nothing in it is run. No JAX is needed.
"""

import atexit
import errno
import functools
import hashlib
import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import safetensors.numpy

from azjax.errors import UserError, require_extra
from azjax.records.reading import MAX_UNPACKED_BYTES, UNREADABLE
from azjax.storage import folders, migrate

ZIP, SAFETENSORS, STABLEHLO, ONNX = ".zip", ".safetensors", ".stablehlo", ".onnx"
# The formats of a bare network, and what each may take.
PROGRAMS = {STABLEHLO: ("planes", "moves"), ONNX: ("board", "planes")}
_OTHER_FORMATS = """.pt .pth .ckpt .h5 .hdf5 .keras .pb .tflite .mlmodel
    .mlpackage .gguf .engine .npz .npy .pkl .pickle .msgpack .bin .json .mlir .hlo .tar .gz .tgz .xz
    .bz2 .zst .7z .rar"""
OTHER_FORMATS = frozenset(_OTHER_FORMATS.split())
MAX_ENTRIES = 10_000
LIMIT = f"the limit of {MAX_UNPACKED_BYTES // 2**20} MB for a zip"
_scratch_folders: list[Path] = []


def format_of(path: str | Path) -> str:
    """The name's ending in lower case, such as `.zip`."""
    return Path(path).suffix.lower()


def unwritten_format(path: str | Path) -> str | None:
    """What to say of a name that ends like a format that is not written."""
    if format_of(path) not in OTHER_FORMATS:
        return None
    return (
        f"azjax does not write {format_of(path)} files; end the name in {SAFETENSORS} or {ZIP} "
        f"for a model, or in {ONNX} or {STABLEHLO} for its network, or name a folder."
    )


def new_file(path: str | Path) -> Path:
    """A path at which nothing would be replaced."""
    path = folders.local_path(path)
    if os.path.lexists(path):
        raise UserError(f"{path} already exists; remove it, or choose another name.")
    return path


def check_program(path: str | Path, takes: str | None) -> Path:
    """The path for a bare network, if one can be written there with this input."""
    if format_of(path) in {ZIP, SAFETENSORS, *OTHER_FORMATS}:
        raise UserError(
            f"a bare network is no {format_of(path)} file; end the name in {ONNX} or {STABLEHLO}."
        )
    kind = ONNX if format_of(path) == ONNX else STABLEHLO
    if takes not in (None, *PROGRAMS[kind]):
        raise UserError(
            f"a {kind} file cannot take {takes}; choose {' or '.join(PROGRAMS[kind])}.",
            argument="takes",
        )
    if kind == ONNX:
        require_extra("onnx", "onnx")
    return new_file(path)


def copy_model(source: Path, path: str | Path) -> None:
    """Copies a verified model folder to one file or another folder.

    The copy has the same digest, unless its weights have had to be stored in another form.
    """
    if format_of(path) == SAFETENSORS:
        _write_safetensors(source, new_file(path))
        return
    if format_of(path) == ZIP:
        write_zip(source, new_file(path))
        return
    with folders.drafting(folders.new_or_empty(path)) as draft:
        litter = shutil.ignore_patterns(*folders.LITTER)
        shutil.copytree(source, draft, ignore=litter, dirs_exist_ok=True)
        folders.verify(draft, "model")


def write_zip(model: Path, path: Path, beside: Sequence[Path] = ()) -> None:
    """Packs a model folder's sealed files. The same model always gives the same bytes.

    With other files `beside` it, the model lies in a folder of its own, `model`.
    """
    names = [folders.MANIFEST, *folders.read_json(model / folders.MANIFEST)["sha256"]]
    files = {f"model/{name}" if beside else name: model / name for name in names}
    files |= {other.name: other for other in beside}
    if sum(source.stat().st_size for source in files.values()) > MAX_UNPACKED_BYTES:
        raise UserError(f"this model is over {LIMIT}; write it as a folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with folders.replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, source in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, source.read_bytes(), zipfile.ZIP_DEFLATED)


def read_arrays(folder: Path, network: str) -> dict[str, np.ndarray]:
    """By name, the weights of one of a model's networks. A damaged folder is refused."""
    if (
        stored := migrate.model_arrays(folder, network, folders.verify(folder, "model"))
    ) is not None:
        return stored
    path = folder / f"{network}{SAFETENSORS}"
    try:
        return safetensors.numpy.load_file(path)
    except (FileNotFoundError, safetensors.SafetensorError):
        raise folders.DamagedError(
            f"the arrays in {path} cannot be read; restore them from a copy."
        ) from None


def write_arrays(
    path: Path, arrays: Mapping[str, np.ndarray], metadata: dict[str, str] | None = None
) -> None:
    """As a safetensors file, which is read back."""
    # safetensors copies an array's memory as it lies, whatever its strides.
    data = safetensors.numpy.save(
        {n: np.asarray(a, order="C") for n, a in arrays.items()}, metadata
    )
    with folders.replacing(path) as file:
        file.write(data)
    if path.read_bytes() != data:
        raise folders.misread(path)


def _write_safetensors(model: Path, path: Path) -> None:
    """The arrays are named `NETWORK/ARRAY`, and the metadata holds `model.json`."""
    sealed = folders.read_json(model / folders.MANIFEST)["sha256"].keys() - {"model.json"}
    networks = {PurePosixPath(name).parts[0].removesuffix(SAFETENSORS) for name in sealed}
    arrays = {
        f"{network}/{name}": np.asarray(array)
        for network in networks
        for name, array in read_arrays(model, network).items()
    }
    spec = (model / "model.json").read_text("utf-8")
    stamp = {key: str(value) for key, value in folders.format_stamp("model").items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_arrays(path, arrays, stamp | {"model": spec, "sha256": _content_digest(spec, arrays)})


def _content_digest(spec: str, arrays: Mapping[str, np.ndarray]) -> str:
    """Of the contents, and not of the file, which has to hold it."""
    names = sorted(arrays)
    layout = [[name, arrays[name].dtype.name, arrays[name].shape] for name in names]
    digest = hashlib.sha256(json.dumps([spec, layout]).encode())
    for name in names:
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def unpacked(path: Path) -> Path:
    """A file's model, verified, in a temporary folder that lasts as long as this process."""
    status = path.stat()
    if format_of(path) != SAFETENSORS and status.st_size > MAX_UNPACKED_BYTES:
        raise UserError(f"{path} is over {LIMIT}; unpack it, and name the folder.")
    return _unpack(path, (path.resolve(), status.st_ino, status.st_ctime_ns, status.st_size))


@atexit.register
def remove_unpacked() -> None:
    """A process that ends by `os._exit` has to call this itself."""
    while _scratch_folders:
        shutil.rmtree(_scratch_folders.pop(), ignore_errors=True)


@functools.cache
def _unpack(path: Path, version: object) -> Path:
    """`version` is only for the cache, which must miss when the file has changed."""
    scratch = Path(tempfile.mkdtemp(prefix="azjax-model-"))
    _scratch_folders.append(scratch)
    unpack = _unpack_safetensors if format_of(path) == SAFETENSORS else _unpack_zip
    return unpack(path, scratch)


def _unpack_safetensors(path: Path, scratch: Path) -> Path:
    damaged = folders.DamagedError(f"the model {path} is damaged; replace it with a sound copy.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != "azjax-model":
                raise UserError(
                    f"{path} has arrays, but no azjax model's settings; name the model's folder, "
                    "or write one file with `azjax export`."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError, AttributeError):  # a type that NumPy lacks
        raise damaged from None
    spec, version = metadata.get("model", ""), metadata.get("version", "")
    if not re.fullmatch(r"[1-9][0-9]{0,5}", version):
        raise damaged
    if int(version) > folders.FORMAT_VERSION:
        raise UserError(f"{path} is in format {version}, from a newer azjax; upgrade azjax.")
    if metadata.get("sha256") != _content_digest(spec, arrays) or len(arrays) > MAX_ENTRIES:
        raise damaged
    networks: dict[str, dict[str, np.ndarray]] = {}
    for name, array in arrays.items():
        if not (parts := re.fullmatch(r"([a-z]{1,20})/(.+)", name)):  # It becomes a file's name.
            raise damaged
        networks.setdefault(parts[1], {})[parts[2]] = array
    with folders.sealing(scratch / path.name, "model") as folder:
        folders.write_text(folder / "model.json", spec)
        for network, own in networks.items():
            write_arrays(folder / f"{network}{SAFETENSORS}", own)
    return scratch / path.name


def _unpack_zip(path: Path, scratch: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            inner = _model_within(archive, path)
            archive.extractall(scratch)  # It keeps every name inside, and makes no links.
    except (*UNREADABLE, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise OSError(error.errno, error.strerror, str(scratch)) from None
        raise folders.DamagedError(
            f"{path} cannot be read as a zip ({error}); replace it with a sound copy."
        ) from None
    try:
        folders.verify(scratch / inner, "model")
    except UserError as error:
        raise type(error)(error.sentence.replace(str(scratch), str(path))) from None
    return scratch / inner


def _model_within(archive: zipfile.ZipFile, path: Path) -> PurePosixPath:
    """A folder that was zipped by hand lies a level down."""
    entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise UserError(f"{path} unpacks to more than {LIMIT}; unpack it, and name the folder.")
    names = [PurePosixPath(entry.filename) for entry in entries]
    if len(names) > MAX_ENTRIES or any(n.is_absolute() or ".." in n.parts for n in names):
        raise UserError(
            f"{path} has over {MAX_ENTRIES:,} files, or one that leads outside it, so it is no "
            "model; write one with `azjax export`."
        )
    models = [name.parent for name in names if name.name == "model.json"]
    if len(models) != 1:
        raise UserError(
            f"{path} holds {len(models)} models, not one; write one with `azjax export`."
        )
    return models[0]
