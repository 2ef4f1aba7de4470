"""Any project, through commands of its own. They report by JUnit XML, TAP or their exit status."""

import posixpath
import re
import shlex
from functools import cached_property

from patchwall_core.errors import UsageError
from patchwall_core.results import TestResult, TestRun
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED
from patchwall_core.tree import Tree
from patchwall_worker.reports import BadReport, merge, short_message
from patchwall_worker.reports.junit import read_junit
from patchwall_worker.reports.tap import read_tap
from patchwall_worker.sandbox.protocol import REPORT, Environment, Outcome
from patchwall_worker.toolchains.base import BuildRequest, Role, Shell, TestRequest, Toolchain
from patchwall_worker.toolchains.command import makefile
from patchwall_worker.toolchains.conventions import is_test_path

_LOG_CHARACTERS = 20_000
_SCRIPTS = (".sh", ".bash", ".bats", ".mk")
_RUNNER_FILES = {
    "mvn": ("pom.xml", ".mvn/maven.config"),
    "gradle": ("build.gradle", "build.gradle.kts"),
    "gradlew": ("build.gradle", "build.gradle.kts"),
    "rake": ("Rakefile",),
    "rspec": (".rspec",),
    "prove": (".proverc",),
    "phpunit": ("phpunit.xml", "phpunit.xml.dist"),
}
_MISSING_NAME = re.compile(
    r"(?m)^.*(undefined reference to|No rule to make target|cannot find symbol|command not found"
    r"|: not found$|:\d+: (fatal )?error: |ImportError|ModuleNotFoundError|NameError).*$"
)
_FAILURE = re.compile(r"(?im)^(?!make).*(assert|\bfail|\berror\b|^not ok).*$")


class Command(Toolchain):
    name = "command"

    @classmethod
    def detect(cls, tree: Tree) -> bool:
        return makefile.test_target(tree) is not None

    @cached_property
    def command(self) -> str:
        if self.config.test.command:
            return " ".join([self.config.test.command, *map(shlex.quote, self.config.test.args)])
        if target := makefile.test_target(self.base):
            return shlex.join(["make", target, *self.config.test.args])
        raise UsageError(
            "The project has no Makefile with a test or check target. Set `test.command` in patchwall.toml."
        )

    @cached_property
    def _words(self) -> set[str]:
        return {posixpath.normpath(word) for word in re.findall(r"[^\s;&|()<>'\"=]+", self.command)}

    def environment(self, tree: Tree) -> Environment:
        commands = f"{self.command} {self.config.build.command or ''}"
        if re.search(r"(?<![\w.-])(c?make|ctest|ninja|g?cc|[gc]\+\+)(?![\w.-])", commands):
            return Environment(toolchain_image="cpp", programs=("make",) if "make" in self._words else ())
        return Environment(toolchain_image="base")

    def dependencies(self, tree: Tree) -> dict[str, str]:
        return {}

    def detected_role(self, path: str) -> Role:
        if makefile.is_makefile(path) and self.steers_tests(path):
            return "mixed"
        return "test" if is_test_path(path) or self.steers_tests(path) else "source"

    def steers_tests(self, path: str) -> bool:
        if makefile.is_makefile(path):
            return "make" in self._words
        if any(path in _RUNNER_FILES.get(posixpath.basename(word), ()) for word in self._words):
            return True
        return path in self._words and (path.endswith(_SCRIPTS) or self.base.text(path).startswith("#!"))

    def mix_file(self, path: str, source: Tree, tests: Tree) -> bytes | None:
        return makefile.mix_makefile(path, source, tests, self._words - {"all", "build", "clean"})

    def build(self, shell: Shell, tree: Tree, request: BuildRequest) -> Outcome:
        """Without `build.command`, only a Makefile's `all` is known to build and do nothing else."""
        text = "".join(self.base.text(name) for name in makefile.NAMES)
        rule = re.search(r"(?m)^all\s*:(.*)", text)
        if "make" not in self._words or not rule or re.search(r"(?i)test|check", rule[1]):
            return Outcome(0)
        return shell.run(["make", "all"])

    def test(self, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
        settings = self.config.test
        kind = settings.format or ("junit" if settings.report else "exit")
        pattern = posixpath.join(shell.cwd, settings.report) if settings.report and kind != "exit" else None
        if pattern and (stale := shell.sandbox.read(pattern)):
            shell.run(["rm", "-f", "--", *stale])  # A patch could bring a report with it.
        redirect = f" > {REPORT}" if kind != "exit" and not pattern else ""
        outcome = shell.run(["sh", "-c", f'exec sh -c "$1"{redirect}', "sh", self.command])
        log = bounded(outcome.report.decode(errors="replace") + outcome.output, _LOG_CHARACTERS)
        run = TestRun(log=log, seconds=outcome.seconds, per_test=kind != "exit")
        if outcome.stopped_by:
            return run.model_copy(update={"status": "stopped", "stopped_by": outcome.stopped_by})
        if kind == "exit":
            return run.model_copy(update={"results": {self.command: _exit_result(outcome.exit_code, log)}})
        reports = shell.sandbox.read(pattern) if pattern else {"standard output": outcome.report}
        results, problem = _read(reports, kind) if reports else ({}, f"No file matches {settings.report}.")
        return self._reconciled(run, outcome, results, problem)

    def _reconciled(
        self, run: TestRun, outcome: Outcome, results: dict[str, TestResult], problem: str | None
    ) -> TestRun:
        """Make the exit status and the report agree, on the worse of the two."""
        whole = _exit_result(outcome.exit_code, run.log)
        if whole.missing_name and not results:
            return run.model_copy(update={"unloaded": {"": whole.message}})
        if problem:
            return run.model_copy(
                update={"status": "crashed", "results": results, "log": f"{run.log}\n{problem}"}
            )
        if not outcome.ok and not any(result.status in RED for result in results.values()):
            results[self.command] = whole
        return run.model_copy(update={"results": results})


def _exit_result(exit_code: int, log: str) -> TestResult:
    if exit_code == 0:
        return TestResult(status="passed")
    missing = _MISSING_NAME.search(log)
    decisive = missing or _FAILURE.search(log)
    summary = decisive[0].strip() if decisive else f"The command ended with status {exit_code}."
    message = short_message(f"{summary}\n{log}")
    return TestResult(status="error" if missing else "failed", message=message, missing_name=bool(missing))


def _read(reports: dict[str, bytes], kind: str) -> tuple[dict[str, TestResult], str | None]:
    """The results, and why they are incomplete."""
    results: dict[str, TestResult] = {}
    problem = None
    for name, report in sorted(reports.items()):
        try:
            if kind == "tap":
                tap = read_tap(report)
                merge(results, tap.results)
                problem = problem or tap.unfinished
            else:
                merge(results, read_junit(report))
        except BadReport as error:
            problem = f"The report in {name} cannot be used: {error}. Check `test.report` and `test.format`."
    return results, problem
