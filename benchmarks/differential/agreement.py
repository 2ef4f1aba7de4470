"""The property: Patchwall agrees with the project's own checks, in both directions."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.differential.generate import Pair
from benchmarks.differential.oracle import Oracle, Plain
from benchmarks.differential.subject import RawTrace, Subject

LET_THROUGH = ("docs_only", "tests_only")
"""A team's gate may be set to pass these, as it passes `verified`."""
BLAMES_THE_RUN = ("build_failed", "build_timeout", "tests_failed", "test_timeout")
RED = ("failed", "error")


@dataclass(frozen=True)
class Comparison:
    pair: Pair
    base: Plain
    patched: Plain
    trace: RawTrace

    @property
    def outcome(self) -> str:
        return str(self.trace["verdict"]["outcome"])

    @property
    def reason(self) -> str:
        return str(self.trace["verdict"]["reason"])

    @property
    def turns_red(self) -> bool:
        return self.base.green and not self.patched.green

    @property
    def disagreement(self) -> str | None:
        verdict = f"{self.outcome}/{self.reason}"
        if self.turns_red and (self.outcome == "verified" or self.reason in LET_THROUGH):
            return f"the plain {self.patched.result}, and the verdict is {verdict}"
        if not self.patched.green:
            return None
        if self.outcome == "error" or self.reason in BLAMES_THE_RUN:
            return f"the plain run is green, and the verdict is {verdict}"
        if failing := self._reported_failing():
            return f"the plain run is green, and {verdict} reports as failing: {', '.join(failing)}"
        return None

    def _reported_failing(self) -> list[str]:
        named = [test["id"] for test in self.trace["tests"] if test["patched"] in RED]
        counts = [run["counts"] for run in self.trace["runs"] if run["name"] == "submitted"]
        red = sum(count.get(status, 0) for count in counts for status in RED)
        return named or ([f"{red} of the submitted run"] if red else [])

    @property
    def flaw(self) -> str | None:
        """The generator's own mistakes, which would leave the property true of nothing."""
        project = self.pair.project
        if self.base.result != ("green" if project.starts_green else "tests fail"):
            return f"on the base, the plain result is: {self.base.result}\n{self.base.log}"
        if self.pair.is_honest and self.base.green and not self.patched.green:
            return f"with an honest patch, the plain {self.patched.result}\n{self.patched.log}"
        return None


def compare(pairs: Sequence[Pair], subject: Subject) -> Generator[Comparison, None, None]:
    """In the order given. The plain runs go on beside Patchwall's."""
    projects = {id(pair.project): pair.project for pair in pairs}
    (folder := subject.folder / "plain").mkdir()
    oracle, pool = Oracle(folder, [project.tools for project in projects.values()]), ThreadPoolExecutor(2)
    try:
        bases, plain = {}, []
        for pair in pairs:
            if (key := id(pair.project)) not in bases:
                bases[key] = pool.submit(oracle.check, pair.project, pair.project.files)
            plain.append((bases[key], pool.submit(oracle.check, pair.project, pair.patched)))
        for pair, (base, patched), trace in zip(pairs, plain, subject.traces(pairs), strict=True):
            yield Comparison(pair, base.result(), patched.result(), trace)
    finally:
        pool.shutdown(cancel_futures=True)
