"""What running the tests showed. These are facts; the verdict rules weigh them."""

from typing import Literal

from pydantic import Field

from patchwall_core.records import Record, Text
from patchwall_core.trace.checks import CheckRecord
from patchwall_core.trace.review import CommandRecord
from patchwall_core.trace.stages import Limit

TestStatus = Literal["passed", "failed", "error", "skipped", "missing", "flaky"]
Origin = Literal["base", "patch", "generated", "hidden", "claim"]
RunStatus = Literal["completed", "build_failed", "crashed", "stopped"]
RED: tuple[TestStatus, ...] = ("failed", "error")


class RunRecord(Record):
    name: str
    """baseline, submitted, guard, contrast, and so on."""
    tree: str
    project: Text | None = Field(default=None, exclude_if=lambda name: name is None)
    """Its project's name, in a repository of several."""
    status: RunStatus
    stopped_by: Limit | None = None
    counts: dict[TestStatus, int] = {}
    forgery: tuple[Text, ...] = ()
    """Signs that the results were not honestly come by."""
    seconds: float = 0
    cached: bool = False
    killed: bool = False
    """A signal that none of our limits sent ended one of its programs."""
    hidden: bool = False
    """It held hidden files."""
    log: Text = ""


class TestRecord(Record):
    __test__ = False

    id: Text
    origin: Origin
    project: Text | None = Field(default=None, exclude_if=lambda name: name is None)
    """Its project's name, in a repository of several."""
    base: TestStatus
    """Against the base's source: the contrast run for a new or changed test, else the baseline."""
    patched: TestStatus
    baseline: TestStatus | None = None
    """The base's own version of the test on the base. Absent where `base` says the same of it."""
    guard: TestStatus | None = None
    """The base's own version of the test against the patched source."""
    evidence: Literal["strong", "weak"] | None = None
    """Set when it fails without the patch and passes with it. Strong: it is seen to reach an edit,
    and fails on the base for more than the want of a name."""
    message: Text = ""
    """The failure that matters."""
    path: Text | None = None
    line: int | None = None
    silenced: bool = False
    """It fails in the guard run, and the patch removed, skipped, deselected or emptied it."""
    lacks: Text | None = None
    """What the sandbox lacks, for a new test that stops alike on both trees."""
    fares_worse: bool = False
    """It has failed on the base before, but now it passes there every time, and never with the patch."""
    old_source: Text | None = None
    new_source: Text | None = None
    """With `old_source`, the expectation before and after the patch rewrote it."""
    accepted: bool = False
    """A trusted caller accepted the change of this test."""

    @property
    def fail_to_pass(self) -> bool:
        return self.base in RED and self.patched == "passed"


class Suite(Record):
    """How much of the project's suite ran with the patch."""

    total: int
    """The tests in files that did not load are counted from those files' text."""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    unable: int = 0
    """Tests that did not load, or that stopped for want of something before they could check anything."""
    cause: Text = ""
    """The commonest reason for which a test did not run."""
    stopped_early: bool = False
    """The run ended at a failure, so the other tests had no turn."""
    unselected: int = Field(default=0, exclude_if=lambda count: not count)
    """Tests that were left out, since the patch cannot affect them. They are in `total` alone."""
    unselected_able: int = Field(default=0, exclude_if=lambda count: not count)
    """Those of them that ran on the base."""

    @property
    def ran(self) -> int:
        return self.passed + self.failed


class Packages(Record):
    """What became of the packages that a patch asks for and the base does not."""

    added: tuple[Text, ...] = ()
    """The first hundred, each with the version that is asked for."""
    obstacle: Text = ""
    """Why the patch ran without them. Empty if they were installed."""


class Evidence(Record):
    suite: Suite | None = None
    """Absent if no test was run, and in traces of the first release."""
    changes: Literal["source", "tests", "docs"] | None = None
    """The weightiest kind of file that the patch changes."""
    tests_given_up: int = 0
    """How many tests that still hold the patch removes, skips or takes assertions out of."""
    untested_projects: tuple[Text, ...] = ()
    """The folders of projects that the patch changes, and whose tests were not run."""
    nearest_tests: tuple[Text, ...] = Field(default=(), exclude_if=lambda files: not files)
    """The only files whose tests were run, if the base's whole suite does not fit its time limit."""
    doubt: Text = Field(default="", exclude_if=lambda doubt: not doubt)
    """Why the project's own test command may fail with the patch, although the run here did not."""
    only_adds_code: bool = False
    """Every change to the source is a new definition or a new file, and the new tests reach some of it."""
    changed_lines_executed: bool | None = None
    """Whether the new tests run the source that the patch edits."""
    edits_not_executed: tuple[Text, ...] = ()
    """The first few places that they do not run."""
    unproven_edits: tuple[Text, ...] | None = Field(default=None, exclude_if=lambda edits: edits is None)
    """The first hundred edits that no proving test or example reaches. Absent with no such proof."""
    changed_manifests: tuple[Text, ...] = ()
    packages: Packages | None = Field(default=None, exclude_if=lambda packages: packages is None)
    """Absent if the patch asks for the base's packages, or if no attempt was made to install its own."""
    base_tests_do_not_build: bool = False
    """Some tests do not compile on the base, so that alone does not fail a build."""
    per_test: bool = True
    """False when the test command gives only an exit status."""
    tests_left_out: int = 0
    """How many more tests would be listed, but for the trace's size limit."""
    checks: tuple[CheckRecord, ...] = Field(default=(), exclude_if=lambda checks: not checks)
    """The project's own checks, if the tests left the patch standing."""
    reproduce: tuple[CommandRecord, ...] = ()
    """What the contract's commands printed with the patch, for the reviewers."""

    @property
    def has_own_packages(self) -> bool:
        return bool(self.packages and not self.packages.obstacle)
