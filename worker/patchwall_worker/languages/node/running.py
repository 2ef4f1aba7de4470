"""Runs node:test, Mocha, Jest or Vitest."""

import posixpath
import re
from collections.abc import Sequence

from patchwall_core.results import TestResult, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import coverage, package
from patchwall_worker.languages.node.package import Plan
from patchwall_worker.languages.node.sources import SEPARATOR, SUFFIXES
from patchwall_worker.runners.command import MISSING_NAME
from patchwall_worker.runners.formats import merge, short_message
from patchwall_worker.runners.tally import MOST_NAMES, Tally, any_red, events, failed
from patchwall_worker.sandbox.protocol import TOOLS, Outcome

RUN = ("sh", f"{TOOLS}/node_run.sh")
_FOUND_BY_NODE = re.compile(r"(.*/)?(test/.*|test(-[^/]+)?|[^/]+[._-]test)\.[cm]?[jt]s")
_FOCUSED = re.compile(r"\.only\b|\bf(it|describe)\(")
_FILTER = re.compile(r"-[gf]\b|.*(grep|[nN]ame-?[pP]attern|test-only)")
_MEASURES = re.compile(r"--(no-)?coverage(\.enabled|\S*=.*)?")
_SPAWNS = re.compile(r"child_process|execa|spawn")
_SUBTEST = re.compile(r"\w\.test\(")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
Results = dict[str, TestResult]


def _result(status: object, message: str) -> TestResult:
    if status != "failed":
        return TestResult(status="passed" if status == "passed" else "skipped")
    return failed(message, missing_name=bool(MISSING_NAME.match(message)))


def _literal(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


class Run:
    def __init__(self, tally: Tally, tree: Tree, plan: Plan, test_files: Sequence[str]) -> None:
        self._tally, self._tree, self._plan, self._test_files = tally, tree, plan, test_files
        self._request = request = tally.request
        self._files = None if request.files is None else [p for p in request.files if p in test_files]
        self._names: list[str] = []
        self._filtered = any(_FILTER.match(w) or (w == "-t" and plan.runner != "mocha") for w in plan.options)
        if request.only is not None and request.files is None:
            wanted = [test_id.partition("::") for test_id in request.only if "::" in test_id]
            # Our filter would replace or widen that of the script.
            self._names = (
                [name for _, _, name in wanted] if len(wanted) <= MOST_NAMES and not self._filtered else []
            )
            # A test that a patch adds is absent from the base, while a product of the build is in neither.
            self._files = sorted(
                {f for f, _, _ in wanted if f in tree or tally.read(f"{tally.shell.cwd}/{f}")}
            )

    def finish(self) -> TestRun:
        if self._files != []:
            {"node": self._node, "mocha": self._mocha}.get(self._plan.runner, self._jest)(self._files)
        if self._request.coverage:
            coverage.measure(self._tally, self._tree)
        return self._tally.finish()

    def _run(self, *arguments: str) -> Outcome:
        variables = {"CI": "true", "NO_COLOR": "1", "PATCHWALL_CANARY": self._request.canary}
        if self._request.coverage and self._wants_counters():
            variables["NODE_V8_COVERAGE"] = coverage.V8
        return self._tally.run([*RUN, self._plan.program, *arguments], variables | self._plan.variables)

    def _wants_counters(self) -> bool:
        """Vitest's workers write none. They slow Jest, which needs them only for built or spawned code."""
        if self._plan.runner != "jest":
            return self._plan.runner != "vitest"
        return package.needs_build(self._tree) or any(
            _SPAWNS.search(self._tree.text(p)) for p in self._files or self._test_files
        )

    def _in_tree(self, path: object) -> str:
        return posixpath.relpath(posixpath.join(self._tally.shell.cwd, str(path)), self._tally.shell.cwd)

    def _name_pattern(self) -> str:
        """Runners join a test's names with spaces."""
        names = [re.sub(r"[ >]+", "[ >]+", _literal(name.strip())) for name in self._names]
        start = "(^| )" if self._plan.runner == "vitest" else "^"  # Some versions put the file's name first.
        return "|".join([rf"{start}\s*({'|'.join(names)})\s*$", *filter(None, [self._request.canary])])

    def _is_armed(self, file: str) -> bool:
        return (
            bool(self._request.canary)
            and self._request.canary in self._tree.text(file)
            and not self._filtered
        )

    def _add(self, outcome: Outcome, by_file: dict[str, Results], *, armed: bool) -> None:
        tally, only = self._tally, self._request.only or ()
        for file, results in by_file.items():
            if self._names:  # What the filter left out is not skipped, only not asked for.
                results = {i: r for i, r in results.items() if r.status != "skipped" or i in only}
            tally.add(file, results, armed=armed and self._is_armed(file))
        explained = any_red(tally.results) or tally.unloaded or tally.crashed or tally.stopped_by
        # With our measuring, a threshold of the project's would judge a part of its tests.
        if not (outcome.ok or explained or self._request.coverage):
            tally.fail_outside(self._plan.program, outcome.output)

    def _streamed(self, outcome: Outcome, file: str = "") -> tuple[dict[str, Results], bool]:
        """Results by file, and whether the runner reached its end."""
        files: dict[str, Results] = {}
        done = False
        for event in events(outcome.report):
            path = file or self._in_tree(event.get("file", ""))
            text = _COLOUR.sub("", str(event.get("outside") or event.get("unloaded") or event.get("message")))
            done |= "done" in event
            if "outside" in event:
                self._tally.fail_outside(path if path != "." else self._plan.program, text)
            elif "unloaded" in event:
                self._tally.unloaded[f"{path}::"] = short_message(text)
            elif isinstance(names := event.get("names"), list):
                test_id = f"{path}::{SEPARATOR.join(str(name) for name in names if name)}"
                merge(files.setdefault(path, {}), {test_id: _result(event.get("status"), text)})
        return files, done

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
        filters = [f"--test-name-pattern=^{_literal(t)}$" for t in sorted({*titles, self._request.canary})]
        if self._request.files is None:
            files = [file for file in self._node_files() if files is None or file in files]
        for file in files or ():
            if self._tally.should_stop():
                return
            # A filter would also leave out the subtests of a test that is wanted.
            by_name = titles and not _SUBTEST.search(self._tree.text(file))
            outcome = self._run(*options, *(filters if by_name else ()), f"./{file}")
            by_file, done = self._streamed(outcome, file)
            results = by_file.get(file, {})
            reached_end = any(self._request.canary in name for name in results) or not self._is_armed(file)
            if outcome.exit_code > 0 and not outcome.stopped_by and not (results and reached_end):
                self._tally.unloaded[f"{file}::"] = short_message(outcome.output)
                continue
            self._tally.crashed |= not done and (file in self._test_files or not outcome.ok)
            self._add(outcome, by_file, armed=done)

    def _mocha(self, files: list[str] | None, *, alone: bool = False) -> None:
        """Tests that are chosen by name get all files loaded, since any may hold their hooks or globals."""
        options = [*self._plan.options, "--reporter", f"{TOOLS}/node_mocha_reporter.cjs"]
        options += ["--grep", self._name_pattern()] if self._names else []
        whole = self._request.files is None and not alone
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
        self._add(outcome, by_file, armed=done and not focused)

    def _jest(self, files: list[str] | None) -> None:
        """Or Vitest. Both add up their patterns, so files narrow a run only if the script may have none."""
        plan, request = self._plan, self._request
        has_patterns = plan.patterns or not all(
            word.startswith("-") and "Path" not in word for word in plan.options
        )
        chosen = [] if has_patterns and request.files is None else files or []
        if plan.runner == "jest":
            first, options = (
                [f"^{_literal(f'{self._tally.shell.cwd}/{f}')}$" for f in chosen],
                self._jest_options(),
            )
        else:
            first, options = ["run", *chosen], self._vitest_options()
        options += [f"--testNamePattern={self._name_pattern()}"] if self._names else []
        options += [] if "--passWithNoTests" in plan.options else ["--passWithNoTests"]
        # An option that is given twice may be refused.
        own = [
            w for w in plan.options if (request.plain and not request.coverage) or not _MEASURES.fullmatch(w)
        ]
        outcome = self._run(*first, *plan.patterns, *own, *options, "--bail=0")
        by_file, done = self._streamed(outcome)
        self._tally.crashed |= not done and bool(by_file or not outcome.ok)
        self._add(outcome, by_file, armed=True)

    def _jest_options(self) -> list[str]:
        options = [
            "--ci",
            "--runInBand",
            "--forceExit",
            "--no-watchman",
            f"--reporters={TOOLS}/node_jest_reporter.cjs",
        ]
        if not self._request.coverage:
            return options if self._request.plain else [*options, "--coverage=false"]
        options += ["--coverage", "--coverageReporters=lcovonly", f"--coverageDirectory={coverage.LCOV}"]
        return [*options, *(f"--collectCoverageFrom={_glob(path)}" for path in self._request.coverage)]

    def _vitest_options(self) -> list[str]:
        options = [f"--reporter={TOOLS}/node_vitest_reporter.mjs"]
        providers = [n for n in package.required(package.read(self._tree)) if "vitest/coverage-" in n]
        settings = ["reportOnFailure"] if self._request.plain else ["enabled=false"]
        if self._request.coverage and providers:
            settings = [
                "enabled",
                "reportOnFailure",
                "reporter=lcovonly",
                f"reportsDirectory={coverage.LCOV}",
            ]
            settings += [f"provider={providers[0].rpartition('-')[2]}"]
            settings += [f"include={_glob(path)}" for path in self._request.coverage]
        return [*options, *(f"--coverage.{setting}" for setting in settings)]


def _glob(path: str) -> str:
    """One that matches the path. Escapes would not survive Jest's treatment of backslashes."""
    return re.sub(r"[\[\]()*{}!]", "?", path)


def _without_braces(pattern: str) -> list[str]:
    choice = re.search(r"\{([^{}]*)\}", pattern)
    return [pattern.replace(choice[0], each, 1) for each in choice[1].split(",")] if choice else [pattern]
