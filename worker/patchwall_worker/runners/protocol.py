"""What a test runner is to the driver: commands to start, and a reader for what each one leaves.

A runner is pure. It never touches a sandbox, so it can be tested on recorded output.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from patchwall_core.maps import TestMap
from patchwall_core.results import TestResult
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome

Results = dict[str, TestResult]
Files = Mapping[str, bytes]
"""By absolute path, the files that matched a command's `reports`."""


@dataclass(frozen=True)
class Command:
    place: str
    """The program, package or file, as messages name it."""
    argv: Sequence[str]
    """Empty to read `reports` alone."""
    read: Callable[[Outcome, Files], Report]
    """It is also called after a limit, with no files. It may raise BadReport."""
    variables: Mapping[str, str] = field(default_factory=dict)
    folder: str = ""
    """Where it starts, from the project's root."""
    reports: tuple[str, ...] = ()
    """Globs, absolute or from `folder`. What matches is removed before the start and read after the end."""
    runs_tests: bool = True
    """False if it lists tests or exports coverage. Its status is no result, and no early stop skips it."""
    stdin: bytes = b""
    preload: str | None = None
    """As for `Sandbox.run`."""
    lists_folders: bool = False
    """It does so whichever tests it runs, so a listing says nothing about them."""


@dataclass
class Report:
    results: dict[str, Results] = field(default_factory=dict)
    """By the file, package or program that has a canary of its own. Canaries are among them."""
    armed: set[str] = field(default_factory=set)
    """The keys of `results` whose canary must have been reported."""
    unloaded: dict[str, str] = field(default_factory=dict)
    """The error of each file or package that did not load, by the prefix of its tests' ids."""
    outside: dict[str, str] = field(default_factory=dict)
    """By place, a failure that belongs to no test."""
    explains_status: bool = False
    """The runner has accounted for a failing exit status, as when a canary sets it. Otherwise such a status
    with no red test is a failure outside the tests."""
    finished: bool = True
    """False if the program ended before it had reported on every test."""
    unbuilt: bool = False
    """The command also builds, and that failed."""
    out_of_time: bool = False
    """The command also builds, so it kept the tests' time limit itself, and they exceeded it."""
    cut_short: bool = False
    """The program itself stopped at a failure of a test in `stop_at`."""
    culprits: dict[str, str] = field(default_factory=dict)
    """If it did not finish: the place of each test that ended it, by the test's id. With none it crashed."""
    rest: Command | None = None
    """Runs the tests that the culprits kept from running."""
    parts: list[Report] = field(default_factory=list)
    """One for each test program that the command started, where one can crash and the others go on."""
    then: list[Command] = field(default_factory=list)
    """What has to run next."""
    coverage: list[tuple[str, Mapping[int, int], tuple[str, ...]]] = field(default_factory=list)
    """A path, how often each of its executable lines ran, and the tests that ran them if that is known."""
    opened: dict[str, tuple[str, ...]] | None = None
    """The tests that opened each measured path. None if the runner cannot see that."""
    unused: dict[str, str] = field(default_factory=dict)
    """The text of each file that counts as never run, unless some command measures it."""
    forgery: list[str] = field(default_factory=list)
    per_test: bool = True
    """False if a whole suite stands as one test."""
    log: str = ""
    """What to show beside the command's own output."""
    left_out: list[str] = field(default_factory=list)
    """The tests of `without` that it found and did not run."""
    map: TestMap | None = None
    """Where one command runs all tests. Otherwise the driver makes it, from the next three."""
    uses: dict[str, set[str]] = field(default_factory=dict)
    """The keys of a map that each file of tests has used. Under "" are those of all."""
    seconds: dict[str, float] = field(default_factory=dict)
    """Of each file of tests that ran."""
    alone: tuple[str, ...] = ()
    """The files of tests that had the command to themselves, and so used whatever it opened."""
    run_by: dict[str, dict[int, tuple[str, ...]]] = field(default_factory=dict)
    """Where `coverage` cannot name the tests: for a path's lines, all files of tests that ran each."""


def tell(report: Report) -> Command:
    """Hands the driver what is known without running anything."""
    return Command("", (), lambda outcome, files: report, runs_tests=False)


def ask(
    place: str,
    argv: Sequence[str] = (),
    variables: Mapping[str, str] | None = None,
    reports: tuple[str, ...] = (),
    folder: str = "",
) -> Generator[Command, None, tuple[Outcome, Files]]:
    """For `yield from` in `Runner.commands`, where the next commands depend on a listing or a file."""
    answers = []

    def read(outcome: Outcome, files: Files) -> Report:
        answers.append((outcome, files))
        return Report()

    yield Command(place, argv, read, variables or {}, folder, reports, runs_tests=False)
    return answers[0]


class Runner(Protocol):
    """One suite of one tree."""

    def commands(self, request: TestRequest) -> Iterable[Command]:
        """The next one is asked for only when the last has been read, with all that followed from it."""


@dataclass(frozen=True)
class Known:
    """A runner for what the tree itself shows."""

    report: Report

    def commands(self, request: TestRequest) -> list[Command]:
        return [tell(self.report)]
