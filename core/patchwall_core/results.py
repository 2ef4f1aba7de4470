"""What one run of a test suite reported, whatever the language."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from pydantic import Field

from patchwall_core.maps import TestMap
from patchwall_core.records import Record, Text
from patchwall_core.trace.evidence import RunStatus, TestStatus
from patchwall_core.trace.stages import Limit

OUTSIDE = "(outside its tests)"
"""The id of a failure that belongs to no test, such as an exit status that no red test explains."""


class TestId(Record):
    """An id in its parts. Only the runner that wrote an id can split it."""

    __test__ = False

    text: Text
    file: Text = ""
    """The file or package that holds the test, if the id says so."""
    name: Text = ""
    """What stays when the test moves to another file or class, or gets other parameters."""
    case: Text = ""
    """The end of `text` that stands for parameters or a subtest."""

    @property
    def function(self) -> str:
        return self.text.removesuffix(self.case)


@dataclass(frozen=True)
class TestSource:
    __test__ = False

    path: str
    line: int
    text: str
    checks: int
    """How many of its assertions can fail. `assert True` is none."""
    shape: str
    """Equal for two versions that differ only in layout and comments."""


class TestResult(Record):
    __test__ = False

    status: TestStatus
    message: Text = ""
    """The failure or the reason for the skip, its decisive line first. At most 2,000 characters."""
    missing_name: bool = False
    """It failed only because a name does not exist yet, or its file does not load or compile."""
    expected_to_fail: bool = False
    """It ran under a mark such as xfail. Then `skipped` means that it failed, and `failed` that it passed."""
    doubt: Text = Field(default="", exclude_if=lambda doubt: not doubt)
    """Why the project's own command may give another result, as a clause that follows the test's id."""
    raised_in_source: bool = False
    """Of the repository's files, one of the source was the last to handle its failure or its skip."""
    parameters: str = ""
    """A digest of its parameters' values, which follows a case whose id shifts. Empty if not known."""
    part_of: Text = ""
    """For a subtest, the id of its test. That test is red if any of its subtests is."""
    seconds: float = 0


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
    (empty where that is not known, as for a line that runs on import). "" among them means that it also ran
    outside any test."""
    run_by: dict[Text, dict[int, tuple[Text, ...]]] = Field(default={}, exclude=True)
    """Where `coverage` cannot name the tests: for a path's lines, all files of tests that ran each."""
    opened: dict[Text, tuple[Text, ...]] | None = None
    """For each path asked for that was opened or run, other than as a module: the tests that did so, and ""
    for the time outside any test. None where the runner cannot tell."""
    killed: bool = False
    """A signal that none of our limits sent ended one of its programs."""
    per_test: bool = True
    cut_short: bool = False
    """It stopped at a failure as asked, so later tests are absent."""
    log: Text = ""
    seconds: float = 0
    left_out: tuple[Text, ...] = ()
    """The tests that it found and, as it was allowed to, did not run."""
    map: TestMap | None = None
    touched: tuple[Text, ...] | None = None
    """The tree's files and folders that any process opened. None if that is not known."""
    carried: int = 0
    """Over how many other trees its oldest result has been carried."""

    @property
    def tests_stopped_by(self) -> Limit | None:
        """The limit that ended its tests, as opposed to its build."""
        return None if self.status == "build_failed" else self.stopped_by

    def result(self, test_id: str) -> TestResult:
        if found := self.results.get(test_id):
            return found
        for prefix, error in self.unloaded.items():
            if test_id.startswith(prefix):
                return TestResult(status="error", message=error, missing_name=True)
        return TestResult(status="missing")

    def results_of(self, ids: Container[str]) -> dict[str, TestResult]:
        """With those of their subtests."""
        return {i: result for i, result in self.results.items() if (result.part_of or i) in ids}

    def counts(self) -> dict[TestStatus, int]:
        counts = Counter(result.status for result in self.results.values())
        counts["error"] += len(self.unloaded)
        return dict(+counts)
