"""Line coverage from gcov."""

import posixpath
import re

from patchwall_worker.languages.cpp.building import STATE
from patchwall_worker.runners.tally import Tally
from patchwall_worker.sandbox.protocol import BUILD, REPORT

_GCOV = (
    f"cd {BUILD} && [ -s {STATE}/flags ] && command -v gcov > /dev/null && "
    'find . -name "*.$1" -exec gcov --stdout --relative-only --source-prefix "$2" {} + '
    "> /tmp/gcov 2> /dev/null; "
    f"status=$?; grep -saoE '^ *(-: +0:Source:.*|[0-9#=]+[*]?: *[0-9]+:)' /tmp/gcov > {REPORT}; "
    'find . -name "*.gcda" -delete; exit $status'
)
_ROW = re.compile(r" *(?:-: +0:Source:(.*)|([0-9#=]+)\*?: *(\d{1,9}):)")


def measure(tally: Tally, tests: list[str] | None) -> bool:
    """Count what these tests ran, and clear the counters. Before any test, find the executable lines.

    Gives whether gcov could read the build.
    """
    outcome = tally.run(["sh", "-c", _GCOV, "sh", "gcno" if tests is None else "gcda", tally.shell.cwd])
    path, known = "", (tests[0],) if tests and len(tests) == 1 else ()
    for row in filter(None, map(_ROW.match, outcome.report.decode(errors="replace").splitlines())):
        if row[1]:
            path = posixpath.normpath(row[1])
        elif row[2]:
            tally.cover(path, {int(row[3]): bool(tests) and row[2].isdigit()}, known)
    return outcome.ok
