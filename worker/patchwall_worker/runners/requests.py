"""What a build or a test run is asked for, and the shell that it runs in."""

import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from patchwall_worker.sandbox.protocol import WORK, Outcome, Sandbox


@dataclass(frozen=True)
class Shell:
    """A sandbox that holds the tree, seen from the project's root, with one deadline for all commands."""

    sandbox: Sandbox
    deadline: float
    cwd: str = WORK
    on_outcome: Callable[[Outcome], None] | None = None
    watches: bool = field(default=False, kw_only=True)
    """Each outcome says what was opened."""

    def run(
        self,
        argv: Sequence[str],
        *,
        variables: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        preload: str | None = None,
    ) -> Outcome:
        seconds = max(self.deadline - time.monotonic(), 0.001)
        watch = {"watch": True} if self.watches else {}  # An older sandbox takes no such argument.
        outcome = self.sandbox.run(
            argv, seconds=seconds, cwd=self.cwd, variables=variables, stdin=stdin, preload=preload, **watch
        )
        if self.on_outcome:
            self.on_outcome(outcome)
        return outcome


@dataclass(frozen=True)
class BuildRequest:
    lenient: bool = False
    """Only the source must build. Tests that do not compile are then reported as errors by `test`."""
    coverage: bool = False
    """The tests will be run with coverage."""
    for_tests: bool = False
    """`test` is called next, and nothing else uses this build."""
    over_base: bool = False
    """The products of the base's build are in place."""
    from_source: bool = False
    """The tests that run next use no product, so those of another tree may stay in place."""


@dataclass(frozen=True)
class TestRequest:
    __test__ = False

    only: tuple[str, ...] | None = None
    """Ids of the tests to run, with or without their cases. It only ever removes tests from the whole run,
    and may remove fewer where the runner cannot select. Unknown ids are no error."""
    files: tuple[str, ...] | None = None
    """Run the tests of these files, even if the configuration would leave them out; more may be run."""
    stop_at: frozenset[str] = frozenset()
    """The run may end at the first failure of one of these tests."""
    coverage: tuple[str, ...] = ()
    """Paths to measure: which lines run, and which files are opened."""
    canary: str = ""
    """An unguessable word of letters, for the names of tests that must fail. Empty for no canary."""
    explain: bool = True
    """False when only statuses will be read, so a failure needs no traceback."""
    without: tuple[str, ...] = ()
    """Ids of tests that may be left out. A runner that takes the hint lists them in `left_out`."""
    likely_first: bool = False
    """Tests may leave their order, so that a failure of one in `stop_at` comes sooner."""
    plain: bool = False
    """It stands for the project's own command: it keeps every gate and ends as that command would."""
    recorded: tuple[str, ...] = ()
    """Names of functions in the measured files whose plain arguments a runner may write down."""
    witnessed: tuple[str, ...] = ()
    """The same for their results, whatever their arguments are."""
    mapped: tuple[str, ...] | None = None
    """Record what each file of tests uses. The map starts with these files, in this order."""
    as_configured: bool = False
    """Of `files`, run only what a whole run would."""
    watched: bool = False
    """Record which of the tree's files any process opens."""
    apart: tuple[tuple[str, ...], ...] = ()
    """Sets of files of tests, each to run in a process of its own, where they would otherwise share one."""
    changed: tuple[str, ...] = ()
    """The files of tests that may load otherwise than they did for the map that `mapped` comes from."""
    is_part: bool = False
    """It is a part of a suite that has no threshold of coverage, so none need be measured."""
    parts: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """The map's parts of long files. Of those files, `without` may name only some tests."""
    part_seconds: float = 0
    """With `apart`, cut long files into parts of about this length."""
    cutting_seconds: float = 0
    """How long that may take."""
    surveyed: bool = False
    """With `mapped`, record what the process holds once the tests are collected."""
    from_source: bool = False
    """These tests use no product of a build, so none needs to be made with the probes for `coverage`."""
    afresh: bool = False
    """Share nothing with the interpreter of an earlier run."""

    @cached_property
    def spared_files(self) -> frozenset[str]:
        """For ids that start with `FILE::`."""
        return frozenset(test_id.partition("::")[0] for test_id in self.without)

    def spared_in(self, files: Container[str]) -> list[str]:
        """The ids of `without` that lie in these files."""
        return [test_id for test_id in self.without if test_id.partition("::")[0] in files]

    @property
    def forced_files(self) -> tuple[str, ...] | None:
        return None if self.as_configured else self.files
