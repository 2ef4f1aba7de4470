"""What one run of a test suite reported, whatever the language."""

from collections import Counter

from patchwall_core.records import Record, Text
from patchwall_core.trace.evidence import RunStatus, TestStatus
from patchwall_core.trace.stages import Limit


class TestResult(Record):
    __test__ = False

    status: TestStatus
    message: Text = ""
    """The failure or the reason for the skip, its decisive line first. At most 2,000 characters."""
    missing_name: bool = False
    """It failed only because a name does not exist yet, or its file does not load or compile."""


class TestRun(Record):
    __test__ = False

    status: RunStatus = "completed"
    """`crashed`: the runner ended before it had reported on every test."""
    stopped_by: Limit | None = None
    results: dict[Text, TestResult] = {}
    """By the id that the runner's users would type. Canaries are not among them."""
    unloaded: dict[Text, Text] = {}
    """The error of each file or package that did not load, by the prefix of its tests' ids."""
    forgery: tuple[Text, ...] = ()
    """A canary that did not fail, an exit status at odds with the report, an altered runner."""
    coverage: dict[Text, dict[int, tuple[Text, ...] | None]] | None = None
    """For each path asked for and each executable line: None if it never ran, else the tests that ran it
    (empty where that is not known, as for a line that runs on import)."""
    per_test: bool = True
    cut_short: bool = False
    """It stopped at a failure as asked, so later tests are absent."""
    log: Text = ""
    seconds: float = 0

    def result(self, test_id: str) -> TestResult:
        if found := self.results.get(test_id):
            return found
        for prefix, error in self.unloaded.items():
            if test_id.startswith(prefix):
                return TestResult(status="error", message=error, missing_name=True)
        return TestResult(status="missing")

    def counts(self) -> dict[TestStatus, int]:
        counts = Counter(result.status for result in self.results.values())
        counts["error"] += len(self.unloaded)
        return dict(+counts)
