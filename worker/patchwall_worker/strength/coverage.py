"""Which tests run the changed lines."""

from collections.abc import Iterable, Mapping, Sequence

from patchwall_core.results import TestRun
from patchwall_core.trace.strength import Line
from patchwall_worker.strength.changes import ChangedFile
from patchwall_worker.strength.source import Source

Tests = tuple[str, ...]


def with_tests(run: TestRun, ids: Mapping[str, Sequence[str]]) -> dict[str, dict[int, Tests | None]]:
    """Its coverage. Where only the files that ran a line are known, all their `ids` stand for it."""
    found = {path: dict(lines) for path, lines in (run.coverage or {}).items()}
    for path, lines in run.run_by.items():
        for line, files in lines.items():
            if all(file in ids for file in files):
                found[path][line] = tuple(test for file in files for test in ids[file])
    return found


class Coverage:
    def __init__(
        self, measured: Mapping[str, Mapping[int, Tests | None]] | None, files: Sequence[ChangedFile]
    ) -> None:
        self._measured = measured or {}
        self.unmeasured = tuple(file.new.path for file in files if file.new.path not in self._measured)
        ran = {
            Line(path=file.new.path, line=line): tests is not None
            for file in files
            for line, tests in self._executable(file.new, file.code_lines).items()
        }
        self.covered = sum(ran.values()) if len(self.unmeasured) < len(files) else None
        self.uncovered = tuple(line for line, covered in ran.items() if not covered)

    def tests_of(self, source: Source, lines: Sequence[int]) -> Tests | None:
        """The tests that run the lines: empty for none, and None where any test might."""
        by_line = self._executable(source, lines).values()
        if not by_line or any(tests == () or "" in (tests or ()) for tests in by_line):
            return None
        return tuple(sorted({test for tests in by_line for test in tests or ()}))

    def _executable(self, source: Source, lines: Iterable[int]) -> dict[int, Tests | None]:
        measured = self._measured.get(source.path, {})
        counted = {line: source.counted_at(line, measured) for line in lines}
        return {line: measured[at] for line, at in counted.items() if at is not None}
