"""Runs the test programs that Cargo built, and the doctests."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from patchwall_core.results import TestResult, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import functions, root_in
from patchwall_worker.languages.common.pruning import report_pruned
from patchwall_worker.languages.rust import cargo
from patchwall_worker.languages.rust.building import Messages, Target
from patchwall_worker.languages.rust.items import module_path
from patchwall_worker.runners.formats import short_message
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.tally import MOST_RESTARTS, Tally, any_red, events, failed, reporting
from patchwall_worker.sandbox.protocol import TOOLS, Outcome

_JSON = ("-Zunstable-options", "--format=json")
_PROFILES = {"LLVM_PROFILE_FILE": "/tmp/profiles/%p-%m.profraw"}
_FAILED = 101
"""The exit status of a program in which a test failed."""
_DOCTEST = re.compile(r"(.*? - .*?) ?\(line (\d{1,9})\).*")
DOCTEST_ID = re.compile(r"(.*?) -(?: (?!\(doctest)|(?= )|$)(.*?)(?: ?\(doctest (\d{1,9})\))?")
_EXAMPLE = re.compile(rb"```|~~~|//[/!] {5}|include_str")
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
                self.results[name] = failed(text, missing_name=_DOES_NOT_COMPILE in text)
            elif kind in ("ok", "ignored"):
                self.results.setdefault(name, TestResult(status="passed" if kind == "ok" else "skipped"))
        self.running = [name for name in started if name not in self.results]
        self.finished = 0 < suites[True] == suites[False]


class Run:
    def __init__(
        self,
        tally: Tally,
        tree: Tree,
        built: Messages,
        cargo_test: Callable[..., list[str]],
        arguments: Sequence[str],
    ) -> None:
        self._tally, self._tree, self._request = tally, tree, tally.request
        self._built, self._cargo_test, self._arguments = built, cargo_test, arguments
        self._manifests = cargo.manifests(tree)
        self._programs = [target for target in built.targets if target.is_test and target.executable]

    def finish(self) -> TestRun:
        report_pruned(self._tally)
        roots = {target.root for target in self._programs}
        for error in self._built.errors:
            if error.target.root not in roots and error.target.kind != "example":
                self._tally.unloaded.setdefault(f"{error.target.root}::", short_message(error.text))
        for target in sorted(self._programs, key=lambda target: target.root):
            if (names := self._selected(target)) != [] and not self._tally.should_stop():
                self._run_program(target, names)
        if not self._tally.should_stop():
            self._run_doctests()
        self._cover()
        return self._tally.finish()

    def _selected(self, target: Target) -> list[str] | None:
        """None for all of its tests."""
        only, files, prefix = self._request.only, self._request.files, f"{target.root}::"
        if only is not None:
            return [test_id.removeprefix(prefix) for test_id in only if test_id.startswith(prefix)]
        return None if files is None or any(module_path(target.root, f) is not None for f in files) else []

    def _run_program(self, target: Target, names: list[str] | None) -> None:
        tally, canary = self._tally, self._request.canary
        manifest = self._manifests.get(f"{target.folder}/".removeprefix(f"{tally.shell.cwd}/"), {})
        variables = _PROFILES | {"PATCHWALL_PACKAGE": target.folder}
        chosen = [f"--{target.kind}={target.name}" if target.kind in cargo.NAMED_KINDS else "--lib"]
        # Alone, a package may be built again with fewer features. But another's errors do not stop it.
        chosen += ["--manifest-path", f"{target.folder}/Cargo.toml"] if self._built.errors else []
        argv = [*self._cargo_test(*chosen), "--"]
        if not cargo.has_harness(manifest, target.kind, target.name):
            if not (outcome := tally.run(argv, variables)).stopped_by:
                result = TestResult(status="passed") if outcome.ok else failed(outcome.output)
                tally.add(target.root, {f"{target.root}::main": result}, armed=False)
            return
        # Names would add to the user's own filters, and `--exact` would change their meaning.
        argv += [*_JSON, "--test-threads=1", *(self._arguments or ["--exact", *(names or ())])]
        argv += [canary] if canary and names and not self._arguments else []
        results: dict[str, TestResult] = {}
        for _ in range(MOST_RESTARTS):
            skipped = [f"--skip={name}" for name in results]
            outcome = tally.run(reporting([*argv, *skipped]), variables)
            results |= (suite := _Suite(outcome)).results
            if suite.finished or tally.stopped_by or not suite.running:
                break
            ending = f"It ended the test program with status {outcome.exit_code}.\n{outcome.output}"
            results |= dict.fromkeys(suite.running, failed(ending))
        tally.crashed |= not suite.finished
        if (
            suite.finished
            and outcome.exit_code != (_FAILED if any_red(suite.results) else 0)
            and not outcome.ok
        ):
            tally.fail_outside(target.root, outcome.output)
        armed = suite.finished and not self._arguments and canary in self._tree.text(target.root)
        tally.add(target.root, {f"{target.root}::{name}": r for name, r in results.items()}, armed=armed)

    def _run_doctests(self) -> None:
        """An id counts the doctests of its item, since their lines move. So an item's run together."""
        only, files = self._request.only, self._request.files
        wanted = [match for test_id in only or () if (match := DOCTEST_ID.fullmatch(test_id))]
        filters = {(match[2] or match[1]).split()[-1] for match in wanted}
        documented = any(target.has_doctests and not target.is_test for target in self._built.targets)
        has_examples = any(_EXAMPLE.search(self._tree.read(p)) for p in self._tree if p.endswith(".rs"))
        if not (documented and has_examples) or (not wanted and (only is not None or files is not None)):
            return
        argv = [
            *self._cargo_test("--doc", "--no-fail-fast"),
            "--",
            *_JSON,
            *(self._arguments or sorted(filters)),
        ]
        outcome = self._tally.run(reporting(argv), _PROFILES)
        suite, seen, results = _Suite(outcome), Counter[str](), {}
        for match in sorted(filter(None, map(_DOCTEST.fullmatch, suite.results)), key=lambda m: int(m[2])):
            seen[match[1]] += 1
            results[f"{match[1].rstrip()} (doctest {seen[match[1]]})"] = suite.results[match[0]]
        self._tally.add("the doctests", results, armed=False)
        self._tally.crashed |= not suite.finished and not outcome.ok

    def _cover(self) -> None:
        objects = sorted({f"--object={t.executable}" for t in self._built.targets if t.executable})
        if not (self._request.coverage and objects):
            return
        cwd = self._tally.shell.cwd
        # Macros and build scripts run in the compiler, where nothing counts.
        early = [t for t in self._built.targets if t.kind in ("proc-macro", "custom-build")]
        unseen = tuple(f"{t.folder}/" if t.kind == "proc-macro" else f"{cwd}/{t.root}" for t in early)
        paths = [path for path in self._request.coverage if not f"{cwd}/{path}".startswith(unseen)]
        argv = ["sh", f"{TOOLS}/rust_coverage.sh", *objects, "--sources", *(f"{cwd}/{p}" for p in paths)]
        outcome = self._tally.run(reporting(argv))
        measured = read_lcov(outcome.report, cwd)
        for path in paths if outcome.ok else ():
            if path in measured:
                self._tally.cover(path, measured[path])
            elif path.endswith(".rs") and any(functions(root_in(self._tree, path))):
                self._tally.cover_unused(path, self._tree.text(path))
