"""Runs a package's own test script, and reads what the test runners inside it report."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from patchwall_core.diff.paths import folders_of
from patchwall_core.tree import Tree
from patchwall_worker.runners.javascript import RUNNERS, WATCHER, gates
from patchwall_worker.runners.javascript_events import read_events
from patchwall_worker.runners.javascript_footprints import LOG, read_footprints
from patchwall_worker.runners.protocol import Command, Files, Report
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import MOST_NAMES
from patchwall_worker.sandbox.protocol import Outcome

Wanted = dict[str, list[str] | None]
"""By file, the names of the tests to run. None for all of them."""


@dataclass(frozen=True, kw_only=True)
class PackageScript:
    folder: str
    script: Sequence[str]
    """The command. Empty if the package has no test script."""
    runner: str
    """The one to start if the script starts none."""
    tests: Sequence[str]
    """The files that declare tests."""
    layout: Mapping[str, Any]
    """For the watcher: the tree's `root`, its `packages` and `scripts`, and the user's `args`."""
    tree: Tree = field(default_factory=lambda: Tree.of({}))

    def commands(self, request: TestRequest) -> Iterator[Command]:
        wanted = self._wanted(request)
        if wanted is None or any(file.startswith(self.folder) for file in wanted):
            yield self._command(self.script or RUNNERS[self.runner].direct, request, is_last=not self.script)

    def _wanted(self, request: TestRequest) -> Wanted | None:
        if request.files is not None:
            return dict.fromkeys(file for file in request.files if file in self.tests)
        if request.only is None:
            return None
        names = defaultdict[str, list[str]](list)
        for file, _, name in (test_id.partition("::") for test_id in request.only if "::" in test_id):
            names[file].append(name)
        return dict(names) if len(request.only) <= MOST_NAMES else dict.fromkeys(names)

    def _command(self, argv: Sequence[str], request: TestRequest, *, is_last: bool) -> Command:
        wanted = self._wanted(request)
        names = [name for each in (wanted or {}).values() for name in each or ()]
        spared = sorted(request.spared_files) if wanted is None else []
        whole = wanted is None and not request.coverage and (request.plain or not spared)
        plain = request.plain and wanted is None
        runners = {
            name: runner.for_watcher(
                request.canary,
                names,
                plain=plain,
                narrowed=wanted is not None or bool(spared),
                is_part=request.is_part,
            )
            for name, runner in RUNNERS.items()
        }
        plan = {"canary": request.canary, "plain": plain, "tests": self.tests, "wanted": wanted}
        plan |= {"files": list(wanted or ()) if request.forced_files else [], "runners": runners}
        plan |= {"without": spared, "mapped": request.mapped is not None, "stopAt": list(request.stop_at)}
        return Command(
            place=" ".join(argv),
            argv=["sh", f"{WATCHER}/watched.sh", *argv],
            read=partial(self._read, request, is_last),
            folder=self.folder,
            reports=(LOG,) * (request.mapped is not None),
            stdin=json.dumps({**plan, **self.layout, "gates": gates(plain=plain, whole=whole)}).encode(),
        )

    def _is_product(self, path: str) -> bool:
        return not (path in self.tree or path in self._folders or path.rstrip("./") == "")

    @cached_property
    def _folders(self) -> set[str]:
        return folders_of(self.tree)

    def _read(self, request: TestRequest, is_last: bool, outcome: Outcome, files: Files) -> Report:
        report, starts = read_events(outcome, request)
        if self._wanted(request) is None:
            report.left_out = request.spared_in(self.tree)
        report.seconds = dict.fromkeys(report.results, 0.0) | report.seconds
        report.uses = read_footprints(files.get(LOG, b""), self._is_product)
        # After a part of the tests, a later step of the script may fail. Each runner has its own status.
        report.explains_status = self._wanted(request) is not None or bool(
            request.coverage and not request.plain
        )
        if is_last:
            report.finished &= bool(starts) or outcome.ok
            return report
        seen = {*report.results, *(prefix.removesuffix("::") for prefix in report.unloaded)}
        missed = [f for f in self._wanted(request) or () if request.forced_files and f not in seen]
        direct = RUNNERS[self.runner].direct
        if not starts and (not self.folder or any(file.startswith(self.folder) for file in self.tests)):
            report.then.append(self._command(direct, request, is_last=True))
        elif missed and (first := next((s for s in starts if s.runner == "node"), None)):
            paths = [posixpath.relpath(f"/{file}", f"/{self.folder}") for file in missed]
            argv = ["node", *first.options, "--test", *paths]
            report.then.append(self._command(argv, replace(request, files=tuple(missed)), is_last=True))
        return report
