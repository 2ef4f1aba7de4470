"""The libraries, and their source releases as dictionaries of files."""

import subprocess
import sys
import tarfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Files = dict[str, bytes]
TOOLS = (
    *("pytest", "mock"),
    # pip asks each release's build backend for its metadata, and would install one afresh for each.
    *("setuptools", "wheel", "setuptools-scm", "hatchling", "hatch-vcs", "flit-core"),
)


@dataclass(frozen=True)
class Library:
    name: str
    old: str
    new: str
    code: str
    tests: str
    arguments: Sequence[str] = ()

    def is_test(self, path: str) -> bool:
        return _within(path, self.tests)

    def is_code(self, path: str) -> bool:
        return _within(path, self.code) and not self.is_test(path)

    def module_of(self, path: str) -> str:
        return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _within(path: str, place: str) -> bool:
    return path == place or path.startswith(place + "/")


def libraries() -> list[Library]:
    listed = tomllib.loads(Path(__file__).with_name("libraries.toml").read_text())
    return [Library(name, **fields) for name, fields in listed.items()]


def run(*argv: str | Path, cwd: Path) -> bytes:
    done = subprocess.run(argv, cwd=cwd, capture_output=True)
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace").strip()
        raise RuntimeError(f"{argv[0]} failed: {output[-500:]}")
    return done.stdout


def plain_python(folder: Path) -> Path:
    """An interpreter with pip and pytest, and nothing of Patchwall's."""
    python, stamp = folder / "venv/bin/python", folder / "venv/tools"
    if not (stamp.exists() and stamp.read_text() == repr(TOOLS)):
        run(sys.executable, "-m", "venv", "venv", cwd=folder)
        run(python, "-m", "pip", "install", "-q", "--upgrade", *TOOLS, cwd=folder)
        stamp.write_text(repr(TOOLS))
    return python


def release(python: Path, name: str, version: str, folder: Path) -> Files:
    target = folder / "releases" / f"{name}-{version}"
    target.mkdir(parents=True, exist_ok=True)
    if not any(target.glob("*.tar.gz")):
        options = ("--no-deps", "--no-build-isolation", "--no-binary", name)
        run(python, "-m", "pip", "download", *options, f"{name}=={version}", cwd=target)
    with tarfile.open(next(target.glob("*.tar.gz"))) as archive:
        return {
            member.name.partition("/")[2]: content.read()
            for member in archive
            if member.isfile() and ".egg-info/" not in member.name and not member.name.endswith(".pyc")
            if (content := archive.extractfile(member))
        }


def write(files: Files, folder: Path) -> None:
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
