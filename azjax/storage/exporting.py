"""A model outside its run: the formats that a name can ask for, copies, and zips. No JAX is needed.

A zip is only ever unpacked, and nothing in it is run.
"""

import atexit
import errno
import functools
import os
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from azjax.errors import UserError
from azjax.records.reading import MAX_UNPACKED_BYTES, UNREADABLE
from azjax.storage import folders

ZIP, STABLEHLO = ".zip", ".stablehlo"
INPUTS = "planes", "moves"  # what a StableHLO program may take
_OTHER_FORMATS = """.onnx .pt .pth .ckpt .safetensors .h5 .hdf5 .keras .pb .tflite .mlmodel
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
        f"azjax does not write {format_of(path)} files; end the name in {ZIP} for a model, or in "
        f"{STABLEHLO} for its network, or name a folder."
    )


def new_file(path: str | Path) -> Path:
    """A path at which nothing would be replaced."""
    path = folders.local_path(path)
    if os.path.lexists(path):
        raise UserError(f"{path} already exists; remove it, or choose another name.")
    return path


def copy_model(source: Path, path: str | Path) -> None:
    """Copies a verified model folder to a zip or another folder. The copy has the same digest."""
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


def unpacked(path: Path) -> Path:
    """The zip's model, verified, in a temporary folder that lasts as long as this process."""
    status = path.stat()
    if status.st_size > MAX_UNPACKED_BYTES:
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
