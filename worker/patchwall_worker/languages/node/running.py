"""Runs node:test, Mocha, Jest or Vitest."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Any

from patchwall_core.results import TestResult, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import package
from patchwall_worker.languages.node.coverage import read_v8
from patchwall_worker.languages.node.package import Plan
from patchwall_worker.languages.node.sources import SEPARATOR, SUFFIXES
from patchwall_worker.runners.formats import merge, short_message
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.tally import MOST_NAMES, Tally, events, failed, json_object, tables
from patchwall_worker.sandbox.protocol import REPORT, TOOLS, Outcome

RUN = ("sh", f"{TOOLS}/node_run.sh")
_COVERAGE = "/tmp/coverage"
_MISSING_NAME = re.compile(
    r".*(is not (defined|a function|a constructor)|Cannot find (module|package)|does not provide an export)"
)
_FOUND_BY_NODE = re.compile(r"(.*/)?(test/.*|test(-[^/]+)?|[^/]+[._-]test)\.[cm]?[jt]s")
_FOCUSED = re.compile(r"\.only\b|\bf(it|describe)\(")
_FILTER = re.compile(r"-[gft]\b|.*(grep|[nN]ame-?[pP]attern|test-only)")
_OUTSIDE_TESTS = re.compile(r"● Test suite failed to run\s*(.*)", re.DOTALL)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
Results = dict[str, TestResult]


def _result(file: str, names: object, status: object, message: object) -> Results:
    test_id = f"{file}::{SEPARATOR.join(str(n) for n in names if n) if isinstance(names, list) else ''}"
    if status != "failed":
        return {test_id: TestResult(status="passed" if status == "passed" else "skipped")}
    text = _COLOUR.sub("", str(message))
    return {test_id: failed(text).model_copy(update={"missing_name": bool(_MISSING_NAME.match(text))})}


def _literal(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


class Run:
    def __init__(self, tally: Tally, tree: Tree, plan: Plan, test_files: Sequence[str]) -> None:
        self._tally, self._tree, self._plan, self._test_files = tally, tree, plan, test_files
        self._request = request = tally.request
        self._files = None if request.files is None else [p for p in request.files if p in test_files]
        self._names: list[str] = []
        if request.only is not None and request.files is None:
            wanted = [test_id.partition("::") for test_id in request.only if "::" in test_id]
            self._files = sorted({file for file, _, _ in wanted})
            self._names = [name for _, _, name in wanted] if len(wanted) <= MOST_NAMES else []
            # A test that a patch adds is absent from the base, while a product of the build is in neither.
            self._files = [f for f in self._files if f in tree or tally.read(f"{tally.shell.cwd}/{f}")]
        self._cut_short = False

    def finish(self) -> TestRun:
        if self._files != []:
            {"node": self._node, "mocha": self._mocha}.get(self._plan.runner, self._jest)(self._files)
        self._cover()
        return self._tally.finish().model_copy(update={"cut_short": self._cut_short})

    def _run(self, *arguments: str) -> Outcome:
        variables = {"CI": "true", "NO_COLOR": "1", **self._plan.variables}
        if self._request.coverage and self._plan.runner in ("node", "mocha"):
            variables["NODE_V8_COVERAGE"] = _COVERAGE
        return self._tally.run([*RUN, self._plan.program, *arguments], variables)

    def _in_tree(self, path: object) -> str:
        return posixpath.relpath(posixpath.join(self._tally.shell.cwd, str(path)), self._tally.shell.cwd)

    def _name_pattern(self) -> str:
        """Runners join a test's names with spaces."""
        names = [_literal(name.replace(SEPARATOR, " ")).replace(" ", "[ >]+") for name in self._names]
        return f"({'|'.join([*names, *filter(None, [self._request.canary])])})"

    def _is_armed(self, file: str) -> bool:
        filtered = any(map(_FILTER.match, self._plan.options))
        return bool(self._request.canary) and self._request.canary in self._tree.text(file) and not filtered

    def _add(self, file: str, results: Results, *, armed: bool) -> None:
        if self._names:  # What the filter left out is not skipped, only not asked for.
            only = self._request.only or ()
            results = {i: r for i, r in results.items() if r.status != "skipped" or i in only}
        self._tally.add(file, results, armed=armed and self._is_armed(file))

    def _streamed(self, outcome: Outcome, file: str = "") -> tuple[dict[str, Results], bool]:
        """Results by file, and whether the runner reached its end."""
        files: dict[str, Results] = {}
        reported = list(events(outcome.report))
        for event in (event for event in reported if "names" in event):
            path = file or self._in_tree(event.get("file"))
            merge(
                files.setdefault(path, {}),
                _result(path, event["names"], event.get("status"), event.get("message")),
            )
        return files, bool(reported and reported[-1].get("done"))

    def _node_files(self) -> list[str]:
        cwd, found = self._tally.shell.cwd, list[str]()
        for pattern in map(posixpath.normpath, self._plan.patterns):
            for variant in _without_braces(pattern):
                for glob in (variant, f"{variant}/**/*") if not self._tally.stopped_by else ():
                    found += map(self._in_tree, self._tally.shell.sandbox.read(f"{cwd}/{glob}"))
        if not self._plan.patterns:
            found = [p for p in self._tree if _FOUND_BY_NODE.fullmatch(p) and "node_modules/" not in p]
        return sorted({path for path in found if path.endswith(SUFFIXES) and not path.endswith(".d.ts")})

    def _node(self, files: list[str] | None) -> None:
        """Each file in a process of its own, as `node --test` would run it."""
        options = [*self._plan.options, f"--test-reporter={TOOLS}/node_test_reporter.mjs"]
        titles = {title for name in self._names for title in name.split(SEPARATOR)}
        if titles:
            options += [
                f"--test-name-pattern=^{_literal(t)}$" for t in sorted({*titles, self._request.canary})
            ]
        for file in self._node_files() if files is None else files:
            self._cut_short = self._tally.has_lost_a_test
            if self._cut_short or self._tally.stopped_by:
                return
            outcome = self._run(*options, f"./{file}")
            by_file, done = self._streamed(outcome, file)
            results = by_file.get(file, {})
            reached_end = any(self._request.canary in name for name in results) or not self._is_armed(file)
            if outcome.exit_code > 0 and not outcome.stopped_by and not (results and reached_end):
                self._tally.unloaded[f"{file}::"] = short_message(outcome.output)
                continue
            self._tally.crashed |= not done and (file in self._test_files or not outcome.ok)
            self._add(file, results, armed=done)

    def _mocha(self, files: list[str] | None, *, alone: bool = False) -> None:
        """Tests that are chosen by name get all files loaded, since any may hold their hooks or globals."""
        options = [*self._plan.options, "--reporter", f"{TOOLS}/node_mocha_reporter.cjs"]
        options += ["--grep", self._name_pattern()] if self._names else []
        whole = files is None or (bool(self._names) and not alone)
        outcome = self._run(*options, *(self._plan.patterns if whole else [f"./{f}" for f in files or ()]))
        by_file, done = self._streamed(outcome)
        if not (by_file or done or outcome.stopped_by) and outcome.exit_code > 0:
            # One file that does not load keeps Mocha from running any.
            files = list(self._test_files) if files is None else files
            if len(files) > 1 or (files and whole):
                for file in files:
                    self._mocha([file], alone=True)
            else:
                self._tally.unloaded["".join(f"{file}::" for file in files)] = short_message(outcome.output)
            return
        self._tally.crashed |= not done
        focused = any(_FOCUSED.search(self._tree.text(path)) for path in self._test_files)
        for file, results in by_file.items():
            self._add(file, results, armed=done and not focused)
        for file in (files or ()) if whole else ():
            if file not in by_file:  # The patterns may leave out a generated test.
                self._mocha([file], alone=True)

    def _jest(self, files: list[str] | None) -> None:
        """Vitest writes the same report."""
        options = self._jest_options(files) if self._plan.runner == "jest" else self._vitest_options()
        options += [f"--outputFile={REPORT}", "--passWithNoTests", "--bail=0"]
        options += [f"--testNamePattern={self._name_pattern()}"] if self._names else []
        chosen = self._plan.patterns if files is None else [f"./{file}" for file in files]
        command = ["run"] if self._plan.runner == "vitest" else []
        report = json_object(self._run(*command, *chosen, *self._plan.options, *options).report)
        self._tally.crashed |= not report
        for suite in tables(report.get("testResults")):
            file, tests = self._in_tree(suite.get("name")), tables(suite.get("assertionResults"))
            results, message = _jest_results(file, tests), _COLOUR.sub("", str(suite.get("message")))
            if not tests and suite.get("status") == "failed":
                self._tally.unloaded[f"{file}::"] = short_message(message)
            elif outside := _OUTSIDE_TESTS.search(message):  # As in afterAll. No test carries that failure.
                results[f"{file}::(outside its tests)"] = failed(outside[1])
            self._add(file, results, armed=True)

    def _jest_options(self, files: list[str] | None) -> list[str]:
        options = ["--ci", "--json", "--runInBand", "--forceExit", "--no-watchman"]
        options += [] if files is None else ["--runTestsByPath"]
        if not self._request.coverage:
            return [*options, "--coverage=false"]
        options += ["--coverage", "--coverageReporters=lcovonly", f"--coverageDirectory={_COVERAGE}"]
        return [*options, *(f"--collectCoverageFrom={path}" for path in self._request.coverage)]

    def _vitest_options(self) -> list[str]:
        providers = [
            name for name in package.required(package.read(self._tree)) if "vitest/coverage-" in name
        ]
        if not (self._request.coverage and providers):
            return ["--reporter=json", "--coverage.enabled=false"]
        settings = ["enabled", "reportOnFailure", "reporter=lcovonly", f"reportsDirectory={_COVERAGE}"]
        settings.append(f"provider={providers[0].rpartition('-')[2]}")
        return ["--reporter=json", *(f"--coverage.{setting}" for setting in settings)]

    def _cover(self) -> None:
        tally, cwd = self._tally, self._tally.shell.cwd
        for report in tally.read(f"{_COVERAGE}/*") if self._request.coverage else ():
            measured: Iterable[tuple[str, dict[int, int]]] = read_lcov(report, cwd).items()
            if report.startswith(b"{"):
                measured = read_v8(report, self._tree, cwd, self._request.coverage)
            for path, hits in measured:
                tally.cover(path, hits)


def _jest_results(file: str, tests: list[dict[str, Any]]) -> Results:
    results: Results = {}
    for test in tests:
        groups, messages = test.get("ancestorTitles"), test.get("failureMessages")
        names = [*(groups if isinstance(groups, list) else ()), test.get("title")]
        message = "\n".join(map(str, messages)) if isinstance(messages, list) else ""
        merge(results, _result(file, names, test.get("status"), message))
    return results


def _without_braces(pattern: str) -> list[str]:
    choice = re.search(r"\{([^{}]*)\}", pattern)
    return [pattern.replace(choice[0], each, 1) for each in choice[1].split(",")] if choice else [pattern]
