"""What the stages saw. These are facts; `judge` weighs them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

from patchwall_core.config import Config
from patchwall_core.judging.reasons import Reason, rule_of
from patchwall_core.judging.stated import Stated, StepResult
from patchwall_core.results import TestId, TestResult, TestRun, TestSource
from patchwall_core.text import storable
from patchwall_core.trace import Trace
from patchwall_core.trace.behaviour import Behaviour
from patchwall_core.trace.evidence import Evidence, TestRecord, TestStatus
from patchwall_core.trace.generation import Question
from patchwall_core.trace.projects import Part
from patchwall_core.trace.strength import Strength

RunName = Literal["baseline", "submitted", "guard", "contrast", "baseline again"]
FileRole = Literal["source", "test", "prose", "tooling", "unknown"]
"""`tooling` is neither shipped nor read by the source. `unknown` is data that only tests name."""
DUEL_ROUNDS = 5
"""A fair coin passes so often on the base, and fails so often with the patch, once in a thousand times."""
ABSENT = TestResult(status="missing")


@dataclass(frozen=True)
class Edit:
    """One changed block, in lines of the patched file."""

    path: str
    lines: tuple[int, ...] = ()
    """Empty for a deletion, and for a file that is not code."""
    names: tuple[str, ...] = ()
    """The definitions that hold it, the outermost first. For a data file, the file's name."""
    function: range = range(0)
    """The lines of the function around it, if there is one."""
    adds: bool = False
    """It stands beside the old code, and changes none of it."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.lines[0]}" if self.lines else self.path

    @property
    def mark(self) -> str:
        """Tells it from the patch's other edits, in any stage."""
        return storable(f"{self.place} {'.'.join(self.names)}".strip())


@dataclass(frozen=True)
class FileChange:
    path: str
    role: FileRole
    edits: tuple[Edit, ...] = ()
    is_new: bool = False
    gone: frozenset[str] = frozenset()
    """The definitions and strings that it held on the base, and that no changed file holds now."""
    untested_project: str | None = None
    """The folder of its project, if that project's tests were not run."""


@dataclass(frozen=True)
class Reach:
    seen: frozenset[Edit] = frozenset()
    """The test ran a line of these, used the name that they define, or opened their file."""
    possible: frozenset[Edit] = frozenset()
    """The runner cannot tell whether the test depends on these."""
    reads_patch: bool = False
    """It opened a changed file of code, a document or a new file, which differs whatever the code does."""


@dataclass(frozen=True)
class Tries:
    """One test in one run, and in that run's reruns."""

    first: TestResult
    again: tuple[TestStatus, ...] = ()
    needs_neighbours: bool = False
    """It has one steady result alone, and another among the rest."""
    duel: tuple[TestStatus, ...] = ()
    """Runs by turns on both trees, for a test that fails with the patch and has failed on the base too."""
    reach: Reach | None = None
    """None where it was not measured."""

    @property
    def status(self) -> TestStatus:
        passed = self.first.status == "passed"
        return "flaky" if any((again == "passed") != passed for again in self.again) else self.first.status


@dataclass(frozen=True)
class TestFacts:
    __test__ = False

    id: TestId
    results: Mapping[RunName, Tries]
    origin: Literal["suite", "generated", "hidden"] = "suite"
    old_id: TestId | None = None
    """Its id on the base, if it has moved or its parameters have."""
    old: TestSource | None = None
    new: TestSource | None = None
    in_source: bool = False
    """It is written inside the source, as a doctest is."""
    known_flaky: bool = False

    def tries(self, run: RunName) -> Tries:
        return self.results.get(run) or Tries(ABSENT)


@dataclass(frozen=True)
class ExampleFacts:
    """One step of the code in a claim."""

    code: str
    stated: tuple[Stated, ...] = ()
    asserts: bool = False
    base: tuple[StepResult, ...] = ()
    """One for each run that came this far."""
    patched: tuple[StepResult, ...] = ()
    obstacle: str = ""
    """Why a first run did not come this far, as a clause."""
    reach: Reach | None = None
    """Of this step and those before it."""
    pries: str = ""
    """What the code uses that could tell the trees apart, whatever the patch does."""
    repeats_an_error: bool = False
    """On the base it needs a value that an earlier step failed to give."""
    lacks_context: bool = False
    """An earlier step of its block cannot run."""
    is_command: bool = False
    is_found: bool = False
    """The claim has only a traceback, and we have found this call for it."""

    @property
    def own_statements(self) -> list[Stated]:
        return [stated for stated in self.stated if stated.mood != "named"]

    @property
    def states_something(self) -> bool:
        return self.asserts or any(stated.text or stated.error for stated in self.own_statements)


@dataclass(frozen=True)
class Complaint:
    """One diagnostic of a check."""

    message: str
    path: str | None = None
    line: int | None = None
    source: str = ""
    """The text of that line."""
    is_warning: bool = False

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}:" if self.line else self.path or ""


@dataclass(frozen=True)
class CheckRun:
    passed: bool = False
    complaints: tuple[Complaint, ...] = ()
    obstacle: str = ""
    """Why it gave no result, as a clause."""
    log: str = ""


@dataclass(frozen=True)
class CheckFacts:
    name: str
    base: CheckRun
    """In the patch's paths. It is not made, and not read, where the other runs pass."""
    patched: CheckRun
    held: CheckRun | None = None
    """With the patch and the base's settings, if the patch may have loosened them."""
    changed_settings: tuple[str, ...] = ()
    new_folders: tuple[str, ...] = ()
    """The patch's new folders for which it brings settings, each with its last slash."""
    gate: bool = True
    is_restyled: bool = False
    """Only a formatter's settings change, of which none is looser than another."""


@dataclass(frozen=True)
class Policy:
    config: Config = field(default_factory=Config)
    has_claim: bool = False
    refactoring: bool = False
    accepted: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Stop:
    """Why the patch's way ended before its tests could be weighed one by one."""

    reason: str
    summary: str = ""
    advice: str = ""
    log: str = ""


@dataclass(frozen=True)
class Observations:
    policy: Policy = field(default_factory=Policy)
    stop: Stop | None = None
    runs: Mapping[RunName, TestRun] = field(default_factory=dict)
    files: tuple[FileChange, ...] = ()
    tests: tuple[TestFacts, ...] = ()
    """Those that are new or changed, or whose results differ between runs."""
    checks: tuple[CheckFacts, ...] = ()
    examples: tuple[ExampleFacts, ...] = ()
    guard_due: bool = False
    """The patch changes tests, so only a guard run can vouch for the old ones."""
    test_edits: tuple[str, str] = ("", "")
    """The lines removed from and added to tests and their data."""
    tests_in_files: Mapping[str, int] = field(default_factory=dict)
    """How many tests are written in each file that did not load with the patch, or was skipped whole."""
    uncollected: tuple[str, ...] = ()
    """Files that hold tests which the project's own settings never run."""
    missing_dependency: str = ""
    """A failure for want of a package, from a patch that changes dependencies."""
    records: tuple[TestRecord, ...] = ()
    """Tests that an earlier stage has weighed already."""
    evidence: Evidence = field(default_factory=Evidence)
    projects: tuple[Part, ...] = ()
    strength: Strength | None = None
    model_failure: str = ""
    """How the model failed, if every call for tests did."""
    behaviour: Behaviour | None = None
    questions: tuple[Question, ...] = ()

    @classmethod
    def of(cls, trace: Trace) -> Self:
        """What the finished stages of a trace saw, in any release."""
        inputs = trace.inputs
        had_tests = any(run.name == "baseline" and run.counts.get("passed") for run in trace.runs)
        unbuilt = any(run.name == "guard" and run.status == "build_failed" for run in trace.runs)
        statuses = [
            c.settlement.status if c.settlement else "lost" for c in trace.calls if c.purpose == "generate"
        ]
        return cls(
            policy=Policy(
                trace.config, bool(inputs.claim), inputs.refactoring, frozenset(inputs.accepted_changes)
            ),
            stop=_stop_of(trace),
            guard_due=bool(had_tests and unbuilt),
            records=trace.tests,
            evidence=trace.evidence,
            projects=trace.projects,
            strength=trace.strength,
            behaviour=trace.behaviour,
            questions=trace.generation.questions if trace.generation else (),
            model_failure=statuses[-1] if statuses and "ok" not in statuses else "",
        )


def _stop_of(trace: Trace) -> Stop | None:
    for stage in trace.stages:
        if stage.status == "error":
            is_ours = stage.reason and rule_of(stage.reason).outcome == "error"
            return Stop(str(stage.reason if is_ours else Reason.internal_error), stage.summary, stage.advice)
        if stage.status == "failed" and stage.reason:
            return Stop(stage.reason, stage.summary, stage.advice)
    return None
