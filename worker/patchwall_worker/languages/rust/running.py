"""Runs the test programs that Cargo built, and the doctests."""

import re
from collections import Counter
from collections.abc import Sequence

from patchwall_core.results import TestResult, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.pruning import report_pruned
from patchwall_worker.languages.rust import cargo
from patchwall_worker.languages.rust.building import Messages, Target
from patchwall_worker.languages.rust.items import module_path
from patchwall_worker.runners.formats import short_message
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.tally import MOST_RESTARTS, Tally, events, failed, reporting, table
from patchwall_worker.sandbox.protocol import TOOLS, Outcome

_JSON = ("-Zunstable-options", "--format=json")
_PROFILES = {"LLVM_PROFILE_FILE": "/tmp/profiles/%p-%m.profraw"}
_WITH_LIBRARIES = 'LD_LIBRARY_PATH=$(rustc --print target-libdir):${0%/*} exec "$0" "$@"'
_DOCTEST = re.compile(r"(.*? - .*?) ?\(line (\d{1,9})\).*")
DOCTEST_ID = re.compile(r"(.*?) - (.*?) ?\(doctest (\d{1,9})\)")
_DOES_NOT_COMPILE = "Couldn't compile the test"


class _Suite:
    """The events of libtest."""

    def __init__(self, outcome: Outcome) -> None:
        self.results: dict[str, TestResult] = {}
        started, suites = [], Counter[bool]()
        for event in events(outcome.report, b'{ "type"'):
            name, kind = str(event.get("name")), event.get("event")
            text = f"{event.get('stdout', '')}{event.get('message', '')}"
            if event.get("type") == "suite":
                suites[kind == "started"] += 1
            elif kind == "started":
                started.append(name)
            elif kind == "failed":
                self.results[name] = failed(text).model_copy(
                    update={"missing_name": _DOES_NOT_COMPILE in text}
                )
            elif kind in ("ok", "ignored"):
                self.results.setdefault(name, TestResult(status="passed" if kind == "ok" else "skipped"))
        self.running = [name for name in started if name not in self.results]
        self.finished = 0 < suites[True] == suites[False]


class Run:
    def __init__(self, tally: Tally, tree: Tree, built: Messages, arguments: Sequence[str]) -> None:
        self._tally, self._tree, self._request = tally, tree, tally.request
        self._built, self._arguments = built, arguments
        self._manifests = cargo.manifests(tree)
        self._programs = [target for target in built.targets if target.is_test and target.executable]

    def finish(self, doctest_command: Sequence[str]) -> TestRun:
        report_pruned(self._tally)
        roots = {target.root for target in self._programs}
        for error in self._built.errors:
            if error.target.root not in roots and error.target.kind != "example":
                self._tally.unloaded.setdefault(f"{error.target.root}::", short_message(error.text))
        for target in sorted(self._programs, key=lambda target: target.root):
            if (names := self._selected(target)) != [] and not self._tally.has_lost_a_test:
                self._run_program(target, names)
        if not (cut_short := self._tally.has_lost_a_test):
            self._run_doctests(doctest_command)
        self._cover()
        return self._tally.finish().model_copy(update={"cut_short": cut_short})

    def _selected(self, target: Target) -> list[str] | None:
        """None for all of its tests."""
        only, files, prefix = self._request.only, self._request.files, f"{target.root}::"
        if only is not None:
            return [test_id.removeprefix(prefix) for test_id in only if test_id.startswith(prefix)]
        return None if files is None or any(module_path(target.root, f) is not None for f in files) else []

    def _run_program(self, target: Target, names: list[str] | None) -> None:
        tally, canary = self._tally, self._request.canary
        manifest = self._manifests.get(f"{target.folder}/".removeprefix(f"{tally.shell.cwd}/"), {})
        package = table(manifest.get("package"))
        variables = _PROFILES | {"CARGO": "cargo", "CARGO_MANIFEST_DIR": target.folder}
        variables |= {f"CARGO_PKG_{key.upper()}": str(package.get(key, "")) for key in ("name", "version")}
        argv = ["sh", "-c", _WITH_LIBRARIES] * (target.kind == "proc-macro") + [str(target.executable)]
        if not cargo.has_harness(manifest, target.kind, target.name):
            if not (outcome := tally.run(argv, variables, target.folder)).stopped_by:
                result = TestResult(status="passed") if outcome.ok else failed(outcome.output)
                tally.add(target.root, {f"{target.root}::main": result}, armed=False)
            return
        argv += [*_JSON, "--test-threads=1", *self._arguments]
        argv += [] if self._arguments and names is None else ["--exact"]
        argv += [*names, canary or names[0]] if names else []
        results: dict[str, TestResult] = {}
        for _ in range(MOST_RESTARTS):
            skipped = [f"--skip={name}" for name in results]
            outcome = tally.run(
                reporting([*argv, *skipped]), variables | {"RUSTC_BOOTSTRAP": "1"}, target.folder
            )
            results |= (suite := _Suite(outcome)).results
            if suite.finished or tally.stopped_by or not suite.running:
                break
            ending = f"It ended the test program with status {outcome.exit_code}.\n{outcome.output}"
            results |= dict.fromkeys(suite.running, failed(ending))
        tally.crashed |= not suite.finished
        armed = suite.finished and not self._arguments and canary in self._tree.text(target.root)
        tally.add(target.root, {f"{target.root}::{name}": r for name, r in results.items()}, armed=armed)

    def _run_doctests(self, command: Sequence[str]) -> None:
        """An id counts the doctests of its item, since their lines move. So an item's run together."""
        only, files = self._request.only, self._request.files
        wanted = [match for test_id in only or () if (match := DOCTEST_ID.fullmatch(test_id))]
        filters = {(match[2] or match[1]).split()[-1] for match in wanted}
        documented = any(target.has_doctests and not target.is_test for target in self._built.targets)
        has_examples = any(
            re.search(rb"```|~~~|//[/!] {5}|include_str", self._tree.read(p)) for p in self._code()
        )
        if not (documented and has_examples) or (not wanted and (only is not None or files is not None)):
            return
        argv = [*command, "--", *_JSON, *self._arguments, *sorted(filters)]
        outcome = self._tally.run(reporting(argv), _PROFILES)
        suite, seen, results = _Suite(outcome), Counter[str](), {}
        for match in sorted(filter(None, map(_DOCTEST.fullmatch, suite.results)), key=lambda m: int(m[2])):
            seen[match[1]] += 1
            results[f"{match[1].rstrip()} (doctest {seen[match[1]]})"] = suite.results[match[0]]
        self._tally.add("the doctests", results, armed=False)
        self._tally.crashed |= not suite.finished and not outcome.ok

    def _code(self) -> list[str]:
        return [path for path in self._tree if path.endswith(".rs")]

    def _cover(self) -> None:
        objects = sorted({f"--object={t.executable}" for t in self._built.targets if t.executable})
        if not (self._request.coverage and objects):
            return
        cwd = self._tally.shell.cwd
        sources = [f"{cwd}/{path}" for path in self._request.coverage]
        argv = ["sh", f"{TOOLS}/rust_coverage.sh", *objects, "--sources", *sources]
        for path, hits in read_lcov(self._tally.run(reporting(argv)).report, cwd).items():
            self._tally.cover(path, hits)
