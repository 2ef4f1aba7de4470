"""Has the project's own backend build its wheel, and sees what went in and what came out."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import zipfile
from dataclasses import asdict, dataclass, field
from typing import Any

from . import places, reads

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


@dataclass
class Wheel:
    """A record of one build. Beside it lie `site`, the metadata, and `generated`, files for the tree."""

    tree: str = ""
    changes: dict[str, list[str]] = field(default_factory=dict)
    """How that tree differed from the base."""
    shipped: list[str] | None = None
    """None if there is no wheel."""
    inputs: list[str] = field(default_factory=lambda: list(MANIFESTS))
    """The files that were read, other than to ship them as they are."""
    ran_programs: bool = False
    """Then it may have read files unseen."""
    generated: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    """Those of `generated` that the tree has in another form."""
    left_out: dict[str, list[str]] | None = None
    """The tree's `modules` and `data` that tests must do without, and the `usual` suffixes of data that even
    the base does not ship. None if tests may use the whole tree."""
    made_from: str = ""

    def digest(self, listing: str) -> str:
        """Of the inputs as they are now. `listing` stands for the recipe and the tree's file names."""
        contents = [(path, read_file(path)) for path in sorted(self.inputs)]
        return hashlib.sha256(ascii([listing, contents]).encode()).hexdigest()

    @classmethod
    def read(cls, folder: str) -> Wheel | None:
        record = read_file(f"{folder}/wheel.json")
        return cls(**json.loads(record)) if record else None

    def write(self, folder: str) -> None:
        write_files(folder, {"wheel.json": json.dumps(asdict(self)).encode()})


def call_backend(recipe: dict[str, Any], hook: str, scratch: str, builder: str = places.BUILDER) -> Any:
    """For the set-up. Later the worker starts the backend, so that it can be forked."""
    script = os.path.join(os.path.dirname(__file__), "backend.py")
    argv = [f"{builder}/bin/python", "-I", "-B", script, json.dumps([recipe, hook, scratch])]
    return answer_in(scratch, subprocess.run(argv, stdin=subprocess.DEVNULL, check=False).returncode)


def answer_in(scratch: str, status: int) -> Any:
    """None if the backend failed."""
    if status < 0:  # A kill says nothing about the project, and must not be remembered as its failure.
        raise SystemExit(128 - status)
    return None if status else json.loads(read_file(f"{scratch}/answer.json") or "null")


def unpack_wheel(built: str | None, scratch: str, tree: str, roots: list[str], folder: str) -> Wheel:
    wheel, files = Wheel(tree), {}
    if built:
        with zipfile.ZipFile(os.path.join(scratch, built)) as archive:
            files = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
        wheel.shipped = []
    log = set(os.fsdecode(read_file(f"{scratch}/log") or b"").split("\0"))
    as_they_are, made = set(), set()
    for name, content in files.items():
        top = name.partition("/")[0]
        if top.endswith(".dist-info"):
            write_files(f"{folder}/site", {name: content})
        elif top and not top.endswith(".data") and ".." not in name.split("/") and wheel.shipped is not None:
            wheel.shipped.append(name)
            homes = (r for inside in (name, top) for r in roots if os.path.lexists(f"{r}/{inside}"))
            path = os.path.normpath(f"{next(homes, roots[0])}/{name}")
            if read_file(path) == content:
                as_they_are.add(path)
            else:
                write_files(f"{folder}/generated", {path: content})
                wheel.generated.append(path)
                made.add(content)
    wheel.replaced = list(filter(os.path.lexists, wheel.generated))
    live = {reads.PACKED + path for path in as_they_are if not made or read_file(path) not in made}
    wheel.inputs += [*wheel.replaced, *filter(os.path.isfile, {entry[1:] for entry in log - live})]
    wheel.ran_programs = reads.STARTED in log
    return wheel


def read_file(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return None


def write_files(folder: str, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        path = os.path.join(folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)
