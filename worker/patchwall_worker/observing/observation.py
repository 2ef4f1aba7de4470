"""One tree's test results, and the reruns that tell a steady result from a flake."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from patchwall_core.referee import rule
from patchwall_core.results import TestRun
from patchwall_core.trace.evidence import TestStatus
from patchwall_core.tree import Tree
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

FURTHER_RERUNS = 4
FURTHER_RERUN_SECONDS = 0.6


@dataclass
class Observation:
    bench: Workbench
    name: str
    tree: Tree
    request: TestRequest
    run: TestRun
    hidden: bool = False
    varied: set[str] = field(default_factory=set)
    order_dependent: set[str] = field(default_factory=set)
    """Tests with one steady result alone and another among the rest."""

    @classmethod
    def make(
        cls, bench: Workbench, name: str, tree: Tree, request: TestRequest, *, hidden: bool = False
    ) -> "Observation":
        run = bench.test(name, tree, request, lenient=name != "submitted", hidden=hidden)
        return cls(bench, name, tree, request, run, hidden)

    def status(self, test_id: str) -> TestStatus:
        return "flaky" if test_id in self.varied else self.run.result(test_id).status

    def rerun(self, ids: Iterable[str]) -> None:
        """Run these tests once more, and note those whose result does not hold."""
        ids = set(ids) - self.varied - self.order_dependent
        if not (ids and self._may_rerun and (differing := self._differing(ids))):
            return
        # Otherwise a test that needs its neighbours would be excused as a flake, and guard nothing.
        steady = differing - self._differing(differing, self.request)
        steady = self._differing(steady)
        self.order_dependent |= steady
        self.varied |= differing - steady

    def rerun_while_cheap(self, ids: Iterable[str]) -> None:
        """One rerun misses half of all coin tosses, which is too many to blame a patch on."""
        ids, started = set(ids), time.monotonic()
        for _ in range(1 + FURTHER_RERUNS):
            self.rerun(ids)
            if time.monotonic() - started > FURTHER_RERUN_SECONDS:
                return

    @cached_property
    def _may_rerun(self) -> bool:
        context = self.bench.context
        subject = f"the deciding tests of the {self.name} run"
        ruling = rule("flake", attempts=0, subject=subject, config=context.trace.config.referee)
        if not self.hidden:
            context.rulings.append(ruling)
        return ruling.allowed

    def _differing(self, ids: set[str], request: TestRequest | None = None) -> set[str]:
        if not ids:
            return set()
        request = request or TestRequest(
            only=tuple(sorted(ids)), files=self.request.files if self.hidden else None, explain=False
        )
        again = self.bench.test(f"{self.name} rerun", self.tree, request, lenient=True, hidden=self.hidden)
        return {i for i in ids if (again.result(i).status == "passed") != (self.status(i) == "passed")}
