"""Downloads only the wheels that an offline machine with JAX lacks.

python experiments/accelerator/gather_wheels.py INSTALLED --python 3.12 [--checks] [--out wheels]

INSTALLED is what `python -m pip list --format=freeze` prints there. A name without a version is
taken to be recent enough. docs/install.md has the whole recipe.
"""

import argparse
import email
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HERE = Path(__file__).parent
# These must match the machine's plugin for its accelerator, so they are never replaced.
NEVER_CARRIED = "jax", "jaxlib"


def listed_in(path):
    lines = (line.partition("#")[0].strip() for line in path.read_text("utf-8-sig").splitlines())
    return [line for line in lines if line]


def installed_versions(path):
    """By name; None where the list gives no version."""
    versions = {}
    for line in listed_in(path):
        name, _, version = line.partition(" @ ")[0].partition("==")
        if len(name.split()) > 1:
            sys.exit(f"{path} should have lines such as jax==0.11.2, not {line!r}.")
        versions[canonicalize_name(name)] = version or None
    return versions


def download(requirement, options):
    """The newest wheel that meets it, without what that needs in turn."""
    platforms = [f"manylinux_2_{minor}_{options.machine}" for minor in range(28, 16, -1)]
    platforms.append(f"manylinux2014_{options.machine}")
    command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
    command += ["--python-version", options.python, *(f"--platform={p}" for p in platforms)]
    with tempfile.TemporaryDirectory(dir=options.out) as scratch:
        wanted = f"{requirement.name}{requirement.specifier}"
        subprocess.run([*command, "--dest", scratch, wanted], check=True)
        (wheel,) = Path(scratch).iterdir()
        return wheel.replace(options.out / wheel.name)


def metadata_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        return email.message_from_bytes(archive.read(name))


def gather(needs, versions, options):
    """Yields each wheel. A package that is there already has what it needs."""
    there = {
        "python_version": options.python,
        "python_full_version": f"{options.python}.0",
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": options.machine,
        "extra": "",
    }
    needs, settled = list(needs), set(NEVER_CARRIED)
    while needs:
        need = Requirement(needs.pop(0))
        name = canonicalize_name(need.name)
        if need.marker and not need.marker.evaluate(there):
            continue
        version = versions.get(name)
        if name in versions and (not version or need.specifier.contains(version, prereleases=True)):
            continue
        if name in settled:
            sys.exit(f"{need} is needed, and the machine would have {version or 'none'}.")
        wheel = download(need, options)
        metadata = metadata_of(wheel)
        versions = versions | {name: metadata["Version"]}
        settled.add(name)
        needs += metadata.get_all("Requires-Dist", [])
        yield wheel


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("installed", type=Path)
    parser.add_argument("--python", required=True, help="the machine's version, such as 3.12")
    parser.add_argument("--machine", default="x86_64", help="its processor, as `uname -m` says")
    parser.add_argument("--checks", action="store_true", help="also what on_device.py needs")
    parser.add_argument("--out", type=Path, default=Path("wheels"))
    options = parser.parse_args()
    if any(options.out.glob("*.whl")):
        sys.exit(f"{options.out} has wheels already; remove them, or name another folder.")
    options.out.mkdir(parents=True, exist_ok=True)
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    needs = project["dependencies"] + listed_in(HERE / "requirements.txt") * options.checks
    total = 0
    for wheel in gather(needs, installed_versions(options.installed), options):
        total += wheel.stat().st_size
        print(wheel.name, flush=True)
    print(f"{total / 2**20:.1f} MiB in {options.out}.")


if __name__ == "__main__":
    main()
