"""Patches in files, in folders and on standard input."""

import hashlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from patchwall.intake.user_files import cannot_read, decoded, read_bytes
from patchwall_core.diff.limits import MAX_PATCH_BYTES, oversized
from patchwall_core.errors import UsageError
from patchwall_core.submission import Refusal, Submission
from patchwall_core.text import one_line, storable

_SUFFIXES = (".diff", ".patch", ".mbox", ".eml")
_MOST_MIB_SCANNED = 256
_MOST_CLAIM_BYTES = 2**20


def from_paths(arguments: Sequence[str], template: Submission) -> Iterator[Submission]:
    """A file that cannot be read is bad usage when it is the only one, and otherwise gets its own trace."""
    if list(arguments).count("-") > 1:
        raise UsageError("Standard input can be read only once. Give - once.")
    names = [name for argument in arguments for name in _expanded(argument)]
    submissions = (_read(name, template) for name in names)
    if len(names) != 1:
        return submissions
    only = next(submissions)
    if only.refusal and only.refusal.reason == "unreadable_patch":
        raise UsageError(f"{only.refusal.summary} {only.refusal.advice}")
    return iter([only])


def in_folders_task(submission: Submission) -> Submission:
    """For one that `from_paths` made. A file task.md beside the patch is its claim."""
    folder = Path(submission.name).absolute().parent
    claim, told = submission.claim, folder / "task.md"
    if claim is None and told.is_file():
        claim = storable(decoded(read_bytes(told, _MOST_CLAIM_BYTES), str(told)).strip()) or None
    labels = submission.labels | {"task": storable(os.path.relpath(folder))[-200:]}
    return submission.model_copy(update={"labels": labels, "claim": claim})


def with_patch_file(template: Submission, path: Path) -> Submission:
    try:
        with path.open("rb") as file:
            return _with_stream(template, file)
    except (OSError, ValueError) as error:
        return unreadable(template, cannot_read(path, error), "Check the path and its permissions.")


def with_patch(template: Submission, patch: bytes) -> Submission:
    return _with_stream(template, io.BytesIO(patch))


def unreadable(template: Submission, summary: str, advice: str) -> Submission:
    refusal = Refusal(reason="unreadable_patch", summary=summary, advice=advice)
    return template.model_copy(update={"refusal": refusal})


def _expanded(argument: str) -> list[str]:
    if argument == "-" or not os.path.isdir(argument):
        return [argument]
    found: list[str] = []
    walk = os.walk(
        argument, onerror=lambda error: found.append(error.filename)
    )  # to be reported as unreadable
    for folder, folders, files in walk:
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        found += [os.path.join(folder, n) for n in files if n.lower().endswith(_SUFFIXES) and n[0] != "."]
    if not found:
        raise UsageError(
            f"The folder {one_line(argument)} holds no file that ends in {', '.join(_SUFFIXES)}. "
            "Name the patch files themselves."
        )
    return sorted(found)


def _read(name: str, template: Submission) -> Submission:
    if name != "-":
        return with_patch_file(template.model_copy(update={"name": storable(name)}), Path(name))
    named = template.model_copy(update={"name": "stdin"})
    if sys.stdin is None:
        return unreadable(named, "Standard input is closed.", "Pipe the patch in, or name its file.")
    return _with_stream(named, sys.stdin.buffer)


def _with_stream(template: Submission, file: IO[bytes]) -> Submission:
    start = file.read(MAX_PATCH_BYTES + 1)
    if len(start) <= MAX_PATCH_BYTES:
        return template.model_copy(update={"patch": start})
    digest, size = hashlib.sha256(), 0

    def chunks() -> Iterator[bytes]:
        nonlocal size
        for chunk in chain([start], islice(iter(partial(file.read, 2**20), b""), _MOST_MIB_SCANNED)):
            digest.update(chunk)
            size += len(chunk)
            yield chunk

    bad = oversized(chunks())
    sha256 = "" if file.read(1) else digest.hexdigest()
    refusal = Refusal(
        reason="patch_too_large", summary=bad.message, advice=bad.advice, sha256=sha256, size=size
    )
    return template.model_copy(update={"refusal": refusal})
