"""pytest-testmon and `vitest --changed`, run in the same sandbox as Patchwall's own runs."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.selection.verifier import HOUR, Verifier
from patchwall_core.tree import Tree
from patchwall_worker.runners.requests import BuildRequest
from patchwall_worker.sandbox.protocol import REPORT, Outcome
from patchwall_worker.workbench import Workbench

TESTMON = ["pytest-testmon", "coverage>=7.9"]
"""It needs a newer coverage than it declares."""
STATE = ".testmondata"
_FAILURE = re.compile(r"^(?:FAILED|ERROR| FAIL) +(.+?)(?: - .*)?$", re.M)


class Peer:
    """It knows one tree, and tests what another changes."""

    name = ""

    def __init__(self, bench: Workbench) -> None:
        self._bench, self._tree = bench, bench.context.base

    def step(self, tree: Tree) -> float:
        """The seconds that its command takes. It then knows this tree."""
        outcome, self._tree = self._run(tree), tree
        if not (outcome.ok or _failures(outcome)):
            raise RuntimeError(f"{self.name} did not run: {outcome.output[-1000:]}")
        self._learn(outcome)
        return outcome.seconds

    def notices(self, tree: Tree, seconds: float) -> bool:
        """Whether a test that it chooses hangs, or fails only on this tree."""
        outcome = self._run(tree, seconds)
        if outcome.stopped_by or not (failures := _failures(outcome)):
            return not outcome.ok
        return not failures <= self._failures_without(tree)

    def _learn(self, outcome: Outcome) -> None:
        pass

    def _failures_without(self, tree: Tree) -> set[str]:
        raise NotImplementedError

    def _run(self, tree: Tree, seconds: float = HOUR) -> Outcome:
        raise NotImplementedError


def _failures(outcome: Outcome) -> set[str]:
    return set(_FAILURE.findall(outcome.output))


class Vitest(Peer):
    """The sandbox has no history, so the files that `--changed` would get from git are given to `related`."""

    name = "vitest --changed"

    def _failures_without(self, tree: Tree) -> set[str]:
        return _failures(self._on_source(self._tree, self._command(tree), HOUR))

    def _run(self, tree: Tree, seconds: float = HOUR) -> Outcome:
        return self._on_source(tree, self._command(tree), seconds)

    def _on_source(self, tree: Tree, command: str, seconds: float) -> Outcome:
        """Vitest builds nothing, so it must not get the credit for a break that the build rejects."""
        bench = self._bench
        bench.build(tree, BuildRequest(lenient=True, from_source=True))
        shell = bench.project.shell(bench.sandbox_for(tree), time.monotonic() + seconds)
        bench.project.prepare(shell, tree)
        outcome = bench.project.services.serving(shell).run(["sh", "-c", command])
        # A Vitest that cannot start would seem to notice every break.
        if not (outcome.ok or outcome.stopped_by or "Test Files" in outcome.output):
            raise RuntimeError(f"Vitest did not run: {outcome.output[-1000:]}")
        return outcome

    def _command(self, tree: Tree) -> str:
        options = "--run --passWithNoTests --coverage.enabled=false"
        return f"NO_COLOR=1 node_modules/.bin/vitest related {options} {shlex.join(self._tree.changed(tree))}"


class Testmon(Peer):
    name = "pytest-testmon"

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._state, self._failing = b"", set[str]()
        self._learn(first := self._run(self._tree))
        if not (self._state and " passed" in first.output):  # It would then seem to miss every break.
            raise RuntimeError(f"pytest-testmon recorded no passing test: {first.output[-1000:]}")

    def _learn(self, outcome: Outcome) -> None:
        self._state, self._failing = outcome.report or self._state, _failures(outcome)

    def _failures_without(self, tree: Tree) -> set[str]:
        return self._failing

    def _run(self, tree: Tree, seconds: float = HOUR) -> Outcome:
        tests = "python -m pytest -q -rfE --color=no --tb=no --testmon --testmon-forceselect"
        tests += " --continue-on-collection-errors"
        command = f"{tests}; status=$?; cat {STATE} >{REPORT}; [ $status = 0 -o $status = 5 ]"
        return self._bench.command("peer", tree.with_files({STATE: self._state}), command, seconds=seconds)


@contextmanager
def peer_for(verifier: Verifier, checkout: Path, base: str, tree: Tree) -> Iterator[Peer | None]:
    """None for a project that neither tool serves."""
    is_vitest = "package.json" in tree and '"vitest"' in tree.text("package.json")
    if not is_vitest and {"pyproject.toml", "setup.py"}.isdisjoint(tree):
        yield None
        return
    with verifier.bench(verifier.set_up(checkout, base, [] if is_vitest else TESTMON)) as bench:
        yield Vitest(bench) if is_vitest else Testmon(bench)
