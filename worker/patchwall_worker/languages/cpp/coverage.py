"""Line coverage from gcov."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from patchwall_worker.sandbox.protocol import BUILD, REPORT

_GCOV = (
    f'cd {BUILD} && find . -name "*.$1" -exec gcov --stdout --relative-only --source-prefix "$2" {{}} + '
    f"2> /dev/null | grep -aoE '^ *(-: +0:Source:.*|[0-9#=]+[*]?: *[0-9]+:)' > {REPORT}; "
    'find . -name "*.gcda" -delete'
)
_ROW = re.compile(r" *(?:-: +0:Source:(.*)|([0-9#=]+)\*?: *(\d{1,9}):)")


class Coverage:
    def __init__(self, root: str, paths: Sequence[str]) -> None:
        self._root, self._paths = root, set(paths)
        self._lines: dict[str, dict[int, set[str | None]]] = {}

    def command(self, *, counters: bool) -> list[str]:
        """Reports and clears the counters; without them, reports every executable line."""
        return ["sh", "-c", _GCOV, "sh", "gcda" if counters else "gcno", self._root]

    def add(self, report: bytes, tests: Sequence[str]) -> None:
        """Count what ran for these tests. Among several, it is not known which ran a line."""
        for path, line, ran in self._rows(report):
            ran_by = self._lines.setdefault(path, {}).setdefault(line, set())
            if ran and tests:
                ran_by.add(tests[0] if len(tests) == 1 else None)

    def _rows(self, report: bytes) -> Iterator[tuple[str, int, bool]]:
        path = ""
        for row in filter(None, map(_ROW.match, report.decode(errors="replace").splitlines())):
            if row[1]:
                path = posixpath.normpath(row[1])
            elif row[2] and path in self._paths:
                yield path, int(row[3]), row[2].isdigit()

    def by_line(self) -> dict[str, dict[int, tuple[str, ...] | None]]:
        def tests(ran_by: set[str | None]) -> tuple[str, ...] | None:
            return () if None in ran_by else tuple(sorted(filter(None, ran_by))) or None

        return {path: {n: tests(by) for n, by in lines.items()} for path, lines in self._lines.items()}
