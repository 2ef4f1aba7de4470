"""The rows of gcov's annotated sources."""

import posixpath
import re
from collections.abc import Iterator

ROWS = "^ *(-: +0:Source:.*|[0-9#=]+[*]?: *[0-9]+:)"
"""For grep, which keeps the rest out of the report."""
_ROW = re.compile(r" *(?:-: +0:Source:(.*)|([0-9#=]+)\*?: *(\d{1,9}):)")


def read_gcov(report: bytes) -> Iterator[tuple[str, int, bool]]:
    """The path and number of each executable line, and whether it ran."""
    path = ""
    for row in filter(None, map(_ROW.match, report.decode(errors="replace").splitlines())):
        if row[1]:
            path = posixpath.normpath(row[1])
        elif row[2]:
            yield path, int(row[3]), row[2].isdigit()
