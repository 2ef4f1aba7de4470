"""Hidden checks from files and folders."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from patchwall.intake.user_files import read_bytes
from patchwall_core.errors import UsageError
from patchwall_core.submission import HiddenChecks
from patchwall_core.text import one_line

MAX_BYTES = 64 * 2**20
_LITTER = {".git", "__pycache__", ".pytest_cache", ".DS_Store"}


def read_hidden(paths: Sequence[str], commands: Sequence[str] = (), start: Path = Path()) -> HiddenChecks:
    """Each path is SOURCE=DESTINATION, a folder to lay over the repository, or a file.

    A file keeps its relative path, or only its name if it lies outside `start`.
    """
    files: dict[str, bytes] = {}
    size = 0
    for argument in paths:
        for source, destination in _pairs(argument, start):
            files[destination] = read_bytes(source, MAX_BYTES)
            if (size := size + len(files[destination])) > MAX_BYTES:
                raise UsageError(f"The hidden files are over the limit of {MAX_BYTES >> 20} MiB. Give fewer.")
    return HiddenChecks(files=files, commands=tuple(commands))


def _pairs(argument: str, start: Path) -> Iterator[tuple[Path, str]]:
    name, _, destination = (argument, "", "") if os.path.exists(start / argument) else argument.partition("=")
    source = start / name
    if not os.path.isdir(source):
        if not destination and not (os.path.isabs(name) or ".." in Path(name).parts):
            destination = name
        elif not destination or destination.endswith("/"):
            destination += source.name
        yield source, posixpath.normpath(destination)
        return
    inside = [path.relative_to(source) for path in sorted(source.rglob("*")) if not path.is_dir()]
    if not (wanted := [path for path in inside if _LITTER.isdisjoint(path.parts)]):
        raise UsageError(f"The folder {one_line(name)} holds no hidden check. Name one that does.")
    for path in wanted:
        yield source / path, posixpath.normpath(posixpath.join(destination, path))
