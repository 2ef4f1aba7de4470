"""Blanks out test code that does not compile, so that it does not take its neighbours with it."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from patchwall_core.results import TestResult
from patchwall_core.tree import Tree
from patchwall_worker.runners.formats import short_message
from patchwall_worker.runners.protocol import Command, Files, Report
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.runners.tally import json_object
from patchwall_worker.sandbox.protocol import Outcome

_MOST_ROUNDS = 10
_RECORD = "/tmp/patchwall-pruned.json"


@dataclass(frozen=True)
class Cut:
    path: str
    span: slice
    message: str
    test_id: str | None = None


Sources = Callable[[str], bytes]


def write(shell: Shell, path: str, content: bytes) -> Outcome:
    return shell.run(["sh", "-c", 'cat > "$1"', "sh", path], stdin=content)


def build_pruned(
    shell: Shell,
    tree: Tree,
    build: Callable[[], Outcome],
    find_cuts: Callable[[Outcome, Sources], Iterable[Cut]],
) -> Outcome:
    """Build until it works, or until no error lies in test code."""
    edited: dict[str, bytes] = {}
    lost: dict[str, str] = {}

    def source(path: str) -> bytes:
        return edited[path] if path in edited else tree.read(path)

    outcome = build()
    for _ in range(_MOST_ROUNDS):
        cuts = [] if outcome.ok or outcome.stopped_by else list(find_cuts(outcome, source))
        if not cuts:
            break
        for cut in cuts:
            text = bytearray(source(cut.path))
            text[cut.span] = re.sub(rb"[^\n]", b" ", text[cut.span])
            edited[cut.path] = bytes(text)
            if cut.test_id:
                lost.setdefault(cut.test_id, short_message(cut.message))
        files = {cut.path: edited[cut.path] for cut in cuts} | {_RECORD: json.dumps(lost).encode()}
        for path, content in files.items():
            if not (written := write(shell, path, content)).ok:
                return written
        outcome = build()
    return outcome


class Pruned:
    """Reports the tests that the build blanked out."""

    def commands(self, request: TestRequest) -> list[Command]:
        return [Command("the build", (), self._read, reports=(_RECORD,), runs_tests=False)]

    def _read(self, outcome: Outcome, files: Files) -> Report:
        errors = {
            test_id: TestResult(status="error", message=short_message(str(message)), missing_name=True)
            for test_id, message in json_object(files.get(_RECORD, b"")).items()
        }
        return Report({"the build": errors})
