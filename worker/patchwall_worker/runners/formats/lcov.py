"""LCOV tracefiles."""

import posixpath
import re

from patchwall_worker.runners.formats import decode

_LINE = re.compile(r"DA:(\d{1,9}),(\d{1,20})")
_FUNCTION = re.compile(r"FN(DA)?:(\d{1,20}),(.*)")


def read_lcov(report: bytes, root: str, *, calls: bool = False) -> dict[str, dict[int, int]]:
    """How often each executable line ran, by path from the absolute folder `root`.

    With `calls`, how often the functions that start on each line were called.
    """
    files: dict[str, dict[int, int]] = {}
    hits: dict[int, int] = {}
    starts: dict[str, int] = {}
    for line in decode(report).splitlines():
        if line.startswith("SF:"):
            path = posixpath.relpath(posixpath.join(root, line[3:].strip()), root)
            hits = files.setdefault(path, {})
        elif calls and (match := _FUNCTION.match(line)):
            start = starts[match[3]] = starts.get(match[3], 0) if match[1] else int(match[2])
            hits[start] = hits.get(start, 0) + (int(match[2]) if match[1] else 0)
        elif not calls and (match := _LINE.match(line)):
            hits[int(match[1])] = hits.get(int(match[1]), 0) + int(match[2])
    return files
