"""LCOV tracefiles."""

import posixpath
import re

from patchwall_worker.runners.formats import decode

_LINE = re.compile(r"DA:(\d{1,9}),(\d{1,20})")


def read_lcov(report: bytes, root: str) -> dict[str, dict[int, int]]:
    """How often each executable line ran, by path from the absolute folder `root`."""
    files: dict[str, dict[int, int]] = {}
    hits: dict[int, int] = {}
    for line in decode(report).splitlines():
        if line.startswith("SF:"):
            path = posixpath.relpath(posixpath.join(root, line[3:].strip()), root)
            hits = files.setdefault(path, {})
        elif match := _LINE.match(line):
            hits[int(match[1])] = hits.get(int(match[1]), 0) + int(match[2])
    return files
