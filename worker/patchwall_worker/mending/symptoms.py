"""How far the base got with one configuration, and what stopped it."""

import re
from dataclasses import dataclass
from functools import cached_property

from patchwall_core.errors import EnvironmentFailed
from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.evidence import RED

ENOUGH = 0.9
"""While this share of the tests is not skipped, the reasons for skipping are not looked at."""
_MOST_MESSAGES, _MOST_LINE_CHARACTERS, _LONG_WAIT_SECONDS = 300, 600, 10


@dataclass(frozen=True)
class Symptoms:
    outcome: TestRun | EnvironmentFailed

    @property
    def run(self) -> TestRun | None:
        return self.outcome if isinstance(self.outcome, TestRun) else None

    @cached_property
    def messages(self) -> list[str]:
        """Empty for a healthy base."""
        if isinstance(run := self.outcome, EnvironmentFailed):
            return [f"{run.log}\n{run.message}"]
        skipped = [r for r in run.results.values() if r.status == "skipped" and not r.expected_to_fail]
        heeded = [r for r in run.results.values() if r.status in RED]
        is_unexplained = run.status != "completed" or (heeded and not run.per_test)
        heeded += skipped if len(skipped) > (1 - ENOUGH) * len(run.results) else []
        found = [*run.unloaded.values(), *(r.message for r in heeded), *([run.log] if is_unexplained else [])]
        return list(dict.fromkeys(found))[:_MOST_MESSAGES]

    @cached_property
    def _lines(self) -> list[str]:
        lines = (line[:_MOST_LINE_CHARACTERS] for message in self.messages for line in message.splitlines())
        return list(dict.fromkeys(lines))

    def find(self, pattern: str) -> list[re.Match[str]]:
        return [match for line in self._lines for match in re.finditer(pattern, line)]

    @property
    def cause(self) -> str:
        if isinstance(self.outcome, EnvironmentFailed):
            return one_line(self.outcome.message, 400)
        return decisive_line(self.messages[0]) if self.messages else ""

    @property
    def causes(self) -> frozenset[str]:
        return frozenset([self.cause, *map(decisive_line, self.messages if self.run else ())])

    @property
    def progress(self) -> tuple[int, int]:
        """The steps that it got through, which are set-up, build and tests, and the tests that passed."""
        if not self.run or self.run.status == "build_failed":
            return bool(self.run), 0
        counts = self.run.counts()
        is_empty = self.run.status == "completed" and not counts.get("error")
        ran = not self.run.stopped_by and bool(counts.get("passed") or counts.get("failed") or is_empty)
        return 2 + ran, counts.get("passed", 0) if ran else 0

    @property
    def is_grave(self) -> bool:
        """Whether more is amiss than a few tests."""
        steps, passed = self.progress
        run = self.run
        return steps < 3 or bool(
            run and self.messages and (run.unloaded or passed < ENOUGH * len(run.results))
        )

    @property
    def is_stuck(self) -> bool:
        """Its time ran out, and the tests that finished do not account for that."""
        if not (run := self.run) or run.tests_stopped_by != "time":
            return False
        return sum(min(each.seconds, _LONG_WAIT_SECONDS) for each in run.results.values()) < run.seconds / 2

    def improves_on(self, other: "Symptoms") -> bool:
        """Tests run, more of them pass, and none that passed has turned red."""
        if not self.run or self.progress[0] < 3 or self.progress <= other.progress:
            return False
        held = (
            [i for i, result in other.run.results.items() if result.status == "passed"] if other.run else []
        )
        return not any(self.run.result(test_id).status in RED for test_id in held)


def quoted(match: re.Match[str]) -> str:
    return one_line(match.string.strip().removeprefix("E ").strip())
