"""pytest-testmon and `vitest --changed`, run in the same sandbox as Patchwall's own runs."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.selection.verifier import HOUR, Verifier
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.protocol import REPORT, Outcome
from patchwall_worker.workbench import Workbench

STATE = ".testmondata"


class Peer:
    """It knows one tree, and tests what another changes."""

    name = ""

    def __init__(self, bench: Workbench) -> None:
        self._bench, self._tree = bench, bench.context.base

    def step(self, tree: Tree) -> float:
        """The seconds that its command takes. It then knows this tree."""
        outcome, self._tree = self._run(tree, ""), tree
        self._learn(outcome)
        return outcome.seconds

    def notices(self, tree: Tree, seconds: float) -> bool:
        """Whether a test that it chooses fails or hangs."""
        return not self._run(tree, "--bail=1", seconds).ok

    def _learn(self, outcome: Outcome) -> None:
        pass

    def _run(self, tree: Tree, hurry: str, seconds: float = HOUR) -> Outcome:
        raise NotImplementedError


class Vitest(Peer):
    """The sandbox has no history, so the files that `--changed` would get from git are given to `related`."""

    name = "vitest --changed"

    def _run(self, tree: Tree, hurry: str, seconds: float = HOUR) -> Outcome:
        options = f"--run --passWithNoTests --coverage.enabled=false {hurry}"
        command = f"node_modules/.bin/vitest related {options} {shlex.join(self._tree.changed(tree))}"
        return self._bench.command("peer", tree, command, seconds=seconds)


class Testmon(Peer):
    name = "pytest-testmon"

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._state = b""
        first = self._run(self._tree, "")
        if not first.report:
            raise RuntimeError(f"pytest-testmon recorded nothing: {first.output[-1000:]}")
        self._learn(first)
        # It would report these again in every run.
        self._failing = [line.split()[1] for line in first.output.splitlines() if line.startswith("FAILED ")]

    def notices(self, tree: Tree, seconds: float) -> bool:
        known = shlex.join(f"--deselect={test}" for test in self._failing)
        return not self._run(tree, f"-x {known}", seconds).ok

    def _learn(self, outcome: Outcome) -> None:
        self._state = outcome.report or self._state

    def _run(self, tree: Tree, hurry: str, seconds: float = HOUR) -> Outcome:
        tests = f"python -m pytest -q -rf --testmon --testmon-forceselect {hurry}"
        command = f"{tests}; status=$?; cat {STATE} >{REPORT}; [ $status = 0 -o $status = 5 ]"
        return self._bench.command("peer", tree.with_files({STATE: self._state}), command, seconds=seconds)


@contextmanager
def peer_for(verifier: Verifier, checkout: Path, base: str, tree: Tree) -> Iterator[Peer | None]:
    """None for a project that neither tool serves."""
    is_vitest = "package.json" in tree and '"vitest"' in tree.text("package.json")
    if not is_vitest and {"pyproject.toml", "setup.py"}.isdisjoint(tree):
        yield None
        return
    with verifier.bench(verifier.set_up(checkout, base, [] if is_vitest else ["pytest-testmon"])) as bench:
        yield Vitest(bench) if is_vitest else Testmon(bench)
