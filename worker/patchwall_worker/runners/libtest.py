"""Rust's test programs and doctests, each started by Cargo."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from patchwall_core.results import TestResult
from patchwall_core.tree import Tree
from patchwall_worker.runners.formats import short_message
from patchwall_worker.runners.formats.cargo import MESSAGES, NAMED_KINDS, Messages, Target
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.protocol import Command, Files, Report, Results, ask, tell
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import any_red, events, failed, reporting
from patchwall_worker.sandbox.protocol import TOOLS, Outcome

DOCTEST_ID = re.compile(
    r"(?P<file>.*?) -(?: (?!\(doctest)|(?= )|$)"
    r"((?:[a-z_\d]+::)*(?P<name>.*?))(?P<case> ?\(doctest (\d{1,9})\))?"
)
"""Its second group is the item's whole path, and its last the doctest's number."""
_JSON = ("-Zunstable-options", "--format=json")
_PROFILES = {"LLVM_PROFILE_FILE": "/tmp/profiles/%p-%m.profraw"}
_FAILED = 101
"""The exit status of a program in which a test failed."""
_DOCTEST = re.compile(r"(.*? - .*?) ?\(line (\d{1,9})\).*")
_EXAMPLE = re.compile(rb"```|~~~|//[/!] {5}|include_str")
_DOES_NOT_COMPILE = "Couldn't compile the test"


def _read_events(outcome: Outcome) -> tuple[Results, list[str], bool]:
    """The results, the tests that started and have none, and whether the program reached its end."""
    results: Results = {}
    started, suites = [], Counter[bool]()
    for event in events(outcome.report, b'{ "type"'):
        name, kind = str(event.get("name")), event.get("event")
        text = f"{event.get('stdout', '')}{event.get('message', '')}"
        if event.get("type") == "suite":
            suites[kind == "started"] += 1
        elif kind == "started":
            started.append(name)
        elif kind == "failed":
            results[name] = failed(text, missing_name=_DOES_NOT_COMPILE in text)
        elif kind in ("ok", "ignored"):
            results.setdefault(name, TestResult(status="passed" if kind == "ok" else "skipped"))
    return results, [name for name in started if name not in results], 0 < suites[True] == suites[False]


@dataclass(frozen=True)
class Libtest:
    cargo: Callable[..., list[str]]
    """Makes a command line of these arguments and the keyword `coverage`."""
    arguments: Sequence[str]
    tree: Tree
    root: str
    has_harness: Callable[[Target], bool]
    holds: Callable[[str, str], bool]
    """Whether the crate with this first file may hold that file."""
    unused: Callable[[Sequence[str]], dict[str, str]]

    def commands(self, request: TestRequest) -> Iterator[Command]:
        _, files = yield from ask("the build", reports=(MESSAGES,))
        built = Messages(files.get(MESSAGES, b""), self.root)
        programs = [target for target in built.targets if target.is_test and target.executable]
        roots = {target.root for target in programs}
        errors = [
            e for e in reversed(built.errors) if e.target.root not in roots and e.target.kind != "example"
        ]
        yield tell(Report(unloaded={f"{error.target.root}::": short_message(error.text) for error in errors}))
        for target in sorted(programs, key=lambda target: target.root):
            prefix = f"{target.root}::"
            names = [
                test_id.removeprefix(prefix) for test_id in request.only or () if test_id.startswith(prefix)
            ]
            in_files = request.files is None or any(self.holds(target.root, path) for path in request.files)
            if request.only is None and target.root in request.spared_files:
                yield tell(Report(left_out=[i for i in request.without if i.startswith(prefix)]))
            elif names or (request.only is None and in_files):
                yield self._program(request, target, names, alone=bool(built.errors))
        if any(target.has_doctests and not target.is_test for target in built.targets):
            yield from self._doctests(request)
        if request.coverage and any(target.executable for target in built.targets):
            yield self._coverage(request.coverage, built.targets)

    def _cargo_test(self, request: TestRequest, *flags: str) -> list[str]:
        return [*self.cargo("test", "--message-format=short", *flags, coverage=bool(request.coverage)), "--"]

    def _program(self, request: TestRequest, target: Target, names: list[str], *, alone: bool) -> Command:
        chosen = [f"--{target.kind}={target.name}" if target.kind in NAMED_KINDS else "--lib"]
        # Alone, a package may be built again with fewer features. But another's errors do not stop it.
        chosen += ["--manifest-path", f"{target.folder}/Cargo.toml"] if alone else []
        argv, root, canary = self._cargo_test(request, *chosen), target.root, request.canary
        variables = _PROFILES | {"PATCHWALL_PACKAGE": target.folder}

        def read_status(outcome: Outcome, files: Files) -> Report:
            result = TestResult(status="passed") if outcome.ok else failed(outcome.output)
            return Report({} if outcome.stopped_by else {root: {f"{root}::main": result}}, alone=(root,))

        if not self.has_harness(target):
            return Command(root, argv, read_status, variables, lists_folders=True)
        # Names would add to the user's own filters, and `--exact` would change their meaning.
        argv += [*_JSON, "--test-threads=1", *(self.arguments or ["--exact", *names])]
        argv += [canary] if canary and names and not self.arguments else []
        has_canary = not self.arguments and canary in self.tree.text(root)

        def without(done: list[str]) -> Command:
            def read(outcome: Outcome, files: Files) -> Report:
                results, running, finished = _read_events(outcome)
                odd_status = (
                    finished and not outcome.ok and not (any_red(results) and outcome.exit_code == _FAILED)
                )
                return Report(
                    {root: {f"{root}::{name}": result for name, result in results.items()}},
                    armed={root} if has_canary and canary not in done else set(),
                    outside={root: outcome.output} if odd_status and not outcome.stopped_by else {},
                    explains_status=True,
                    alone=(root,),
                    finished=finished,
                    culprits={f"{root}::{name}": root for name in running},
                    # The canary runs again, so that the process which ends well has one too.
                    rest=without([*done, *(name for name in results if name != canary), *running]),
                )

            skipping = reporting([*argv, *(f"--skip={name}" for name in done)])
            return Command(root, skipping, read, variables, lists_folders=True)

        return without([])

    def _doctests(self, request: TestRequest) -> Iterator[Command]:
        """An id counts the doctests of its item, since their lines move. So an item's run together."""
        wanted = [match for test_id in request.only or () if (match := DOCTEST_ID.fullmatch(test_id))]
        if not wanted and (request.only is not None or request.files is not None):
            return
        if any(_EXAMPLE.search(self.tree.read(path)) for path in self.tree if path.endswith(".rs")):
            filters = self.arguments or sorted({(match[2] or match[1]).split()[-1] for match in wanted})
            argv = [*self._cargo_test(request, "--doc", "--no-fail-fast"), *_JSON, *filters]
            files = {match[1] for match in map(DOCTEST_ID.fullmatch, request.without) if match and not wanted}
            # A filter matches any part of a name, and rustdoc splits its arguments at spaces.
            spared = {f for f in files if " " not in f and sum(f in path for path in self.tree) == 1}
            yield tell(Report(left_out=[i for i in request.without if i.partition(" -")[0] in spared]))
            argv += [f"--skip={file}" for file in sorted(spared)]
            yield Command("cargo test --doc", reporting(argv), _read_doctests, _PROFILES)

    def _coverage(self, wanted: Sequence[str], targets: Sequence[Target]) -> Command:
        # Macros and build scripts run in the compiler, where nothing counts.
        early = [t for t in targets if t.kind in ("proc-macro", "custom-build")]
        unseen = tuple(f"{t.folder}/" if t.kind == "proc-macro" else f"{self.root}/{t.root}" for t in early)
        paths = [path for path in wanted if not f"{self.root}/{path}".startswith(unseen)]

        def read(outcome: Outcome, files: Files) -> Report:
            measured = read_lcov(outcome.report, self.root)
            coverage = [(path, measured[path], ()) for path in paths if path in measured]
            return Report(coverage=[*coverage], unused=self.unused(paths)) if outcome.ok else Report()

        objects = sorted({f"--object={target.executable}" for target in targets if target.executable})
        argv = [
            "sh",
            f"{TOOLS}/rust_coverage.sh",
            *objects,
            "--sources",
            *(f"{self.root}/{p}" for p in paths),
        ]
        return Command("llvm-cov", reporting(argv), read, runs_tests=False)


def _read_doctests(outcome: Outcome, _: Files) -> Report:
    (by_line, _running, finished), seen, results = _read_events(outcome), Counter[str](), {}
    for match in sorted(filter(None, map(_DOCTEST.fullmatch, by_line)), key=lambda match: int(match[2])):
        seen[match[1]] += 1
        results[f"{match[1].rstrip()} (doctest {seen[match[1]]})"] = by_line[match[0]]
    # rustdoc opens the source of every package, which says nothing of what the examples read.
    files = dict.fromkeys(test_id.partition(" -")[0] for test_id in results)
    return Report(
        {"the doctests": results},
        finished=finished or outcome.ok,
        uses={file: {f"read {file}"} for file in files},
        seconds=dict.fromkeys(files, outcome.seconds / (len(files) or 1)),
    )
