"""The project's own test command, the source of all labels.

Patchwall gives it a sandbox with the dependencies, and builds the tree. Only its exit status is a label.
"""

import hashlib
import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.accuracy.history import commits
from benchmarks.accuracy.history.commits import Fix
from patchwall.intake.ci import Ci
from patchwall.intake.configuration import configure
from patchwall.repositories import Repositories
from patchwall_core.files import write_atomically
from patchwall_core.submission import Submission
from patchwall_core.text import uncoloured
from patchwall_core.tree import Tree
from patchwall_core.version import code_version
from patchwall_worker.project import Project
from patchwall_worker.runners.requests import BuildRequest
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.sandbox.protocol import Outcome, Sandbox

SECONDS = 300
MOST_RED_COMMITS = 3
"""After so many in a row, the command is taken not to work in the sandbox."""
_COMMANDS = {
    "pom.xml": "mvn -B -o test",
    "build.gradle": "gradle --offline test",
    "build.gradle.kts": "gradle --offline test",
    "settings.gradle": "gradle --offline test",
    "settings.gradle.kts": "gradle --offline test",
    "pnpm-lock.yaml": "pnpm test",
    "yarn.lock": "yarn test",
    "bun.lock": "bun run test",
    "bun.lockb": "bun run test",
}


class Unlabelled(Exception):
    """The test command gives no labels for this checkout."""


@dataclass(frozen=True)
class Label:
    green: bool
    hung: bool
    seconds: float
    output: str


def own_command(tree: Tree) -> str:
    return next((command for path, command in _COMMANDS.items() if path in tree), "npm test")


@dataclass(frozen=True)
class Bench:
    """A sandbox in the environment of one fix."""

    project: Project
    sandbox: Sandbox
    command: str

    def build(self, tree: Tree) -> Outcome:
        shell = self.project.shell(self.sandbox, time.monotonic() + SECONDS)
        return self.project.build(shell, tree, BuildRequest(lenient=True))

    def prepare(self, tree: Tree) -> None:
        self.project.prepare(self.project.shell(self.sandbox, time.monotonic() + SECONDS), tree)

    def test(self, seconds: float = SECONDS) -> Outcome:
        return self.project.shell(self.sandbox, time.monotonic() + seconds).run(["sh", "-c", self.command])


@dataclass(frozen=True)
class Plain:
    folder: Path
    pool: SandboxPool
    repositories: Repositories
    backend: str | None = None
    command: str | None = None

    @contextmanager
    def bench(self, fix: Fix) -> Iterator[Bench]:
        overrides = {"sandbox": {"backend": self.backend}} if self.backend else {}
        config = Ci(fix.base).under(configure(fix.base, Submission(patch=b"", overrides=overrides))).config
        project = Project(fix.base, config, fix.version)
        with self.pool.lease(
            tenant="local",  # that of `patchwall verify`, which then finds the environment built
            job=fix.commit,
            environment=project.environment(fix.base),
            tree=fix.base,
            config=config.sandbox,
            setup_seconds=config.budget.setup_seconds,
            stop=threading.Event(),
        ) as sandbox:
            yield Bench(project, sandbox, self.command or own_command(project.inner(fix.base)))

    def label(self, fix: Fix, tree: Tree) -> Label:
        """Kept for good, but a red commit only until Patchwall changes: its sandbox may be the cause."""
        key = hashlib.sha256(f"{tree.id} {self.command}".encode()).hexdigest()[:24]
        lasting, passing = (self.folder / "labels" / f"{key}{end}.json" for end in ("", f"-{code_version()}"))
        for path in (lasting, passing):
            if path.exists():
                return Label(**json.loads(path.read_bytes()))
        is_commit = tree is fix.fixed
        label = self._run(fix, tree, SECONDS if is_commit else 30 + 3 * self.label(fix, fix.fixed).seconds)
        lasting.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(
            passing if is_commit and not label.green else lasting, json.dumps(asdict(label)).encode()
        )
        return label

    def _run(self, fix: Fix, tree: Tree, seconds: float) -> Label:
        with self.bench(fix) as bench:
            bench.sandbox.reset(tree)
            # Maven builds by itself. Elsewhere a failed build is no label: the command may not need it.
            built = Outcome(0) if "pom.xml" in tree else bench.build(tree)
            if not built.stopped_by:
                bench.prepare(tree)
            ran = built if built.stopped_by else bench.test(seconds)
        return Label(ran.ok, bool(ran.stopped_by), ran.seconds, uncoloured(ran.output))

    def sift(self, checkout: Path, wanted: int) -> Iterator[tuple[Fix, str]]:
        """Candidates until `wanted` are fixes, each with why it is no fix, or else the empty string."""
        if not (found := commits.candidates(checkout, wanted)):
            raise Unlabelled("no commit changes source and tests, and no manifest")
        red_in_a_row, left = 0, wanted
        for fix in commits.read(self.repositories, checkout, found):
            own = self.label(fix, fix.fixed)
            red_in_a_row = 0 if own.green else red_in_a_row + 1
            if not own.green:
                yield fix, "red on the commit"
            elif self.label(fix, fix.tests_only).green:
                yield fix, "its tests pass without it"
            elif not self.label(fix, fix.source_only).green:
                # A person has to accept such a change, so `verified` would be the wrong verdict.
                yield fix, "its parent's tests are red with it"
            else:
                yield fix, ""
                left -= 1
            if red_in_a_row == min(MOST_RED_COMMITS, len(found)):
                raise Unlabelled(f"the test command is red on commit after commit: {own.output[-1500:]}")
            if not left:
                return
