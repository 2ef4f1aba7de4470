"""Writes the diff between two trees, as git does and as agents and other tools do."""

import re
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.accuracy.releases import Files, write

GIT_DIFF = ("git", "diff", "--no-index", "--no-ext-diff", "--binary", "--no-prefix")
MAIL = (
    b"From " + b"0" * 40 + b" Mon Sep 17 00:00:00 2001\nFrom: agent <agent@example.invalid>\n"
    b"Subject: [PATCH] Bring in the next release\n\n---\n%s-- \n2.39.5\n"
)


def diff(
    old: Files, new: Files, argv: tuple[str, ...] = GIT_DIFF, folders: tuple[str, str] = ("a", "b")
) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        for folder, files, other in zip(folders, (old, new), (new, old), strict=True):
            Path(scratch, folder).mkdir(parents=True)
            write({p: text for p, text in files.items() if other.get(p) != text}, Path(scratch, folder))
        patch = subprocess.run([*argv, *folders], cwd=scratch, capture_output=True).stdout
    # Outside a repository, git names a new or deleted file twice by the one folder that has it.
    patch = re.sub(rb"(?m)^diff --git [ab]/(\S+) [ab]/", rb"diff --git a/\1 b/", patch)
    return re.sub(rb"(?m)^(rename (?:from|to)) [ab]/", rb"\1 ", patch)


def _reworded(change: Callable[[bytes], bytes]) -> Callable[[Files, Files], bytes]:
    return lambda old, new: change(diff(old, new))


SPELLINGS: dict[str, Callable[[Files, Files], bytes]] = {
    "in a chat reply": _reworded(
        lambda patch: b"Here it is:\n\n````diff\n%s````\n\nAll tests pass.\n" % patch
    ),
    "wrong hunk counts": _reworded(
        lambda patch: re.sub(rb"(?m)^@@ -(\d+),\d+ \+(\d+),\d+", rb"@@ -\1,2 +\2,3", patch)
    ),
    "blank context stripped": _reworded(lambda patch: re.sub(rb"(?m)^ $", b"", patch)),
    "CRLF": _reworded(lambda patch: patch.replace(b"\n", b"\r\n")),
    "UTF-16": _reworded(lambda patch: patch.decode().encode("utf-16")),
    "mail": _reworded(lambda patch: MAIL % patch),
    "no context": partial(diff, argv=(*GIT_DIFF, "--unified=0")),
    "terminal colours": partial(diff, argv=(*GIT_DIFF, "--color=always")),
    "diff -ruN": partial(diff, argv=("diff", "-ruN"), folders=("work/before", "work/after")),
}
