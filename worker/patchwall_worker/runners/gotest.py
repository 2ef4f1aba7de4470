"""`go test -json`, for one module or workspace."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from patchwall_core.maps import ANYTHING
from patchwall_core.results import TestResult
from patchwall_core.tree import Tree
from patchwall_worker.runners.formats import BadReport, short_message
from patchwall_worker.runners.protocol import Command, Files, Report, ask, tell
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import MOST_NAMES, any_red, events, failed, reporting
from patchwall_worker.sandbox.protocol import Outcome

_PROFILE = "/tmp/patchwall-cover.out"
_BLOCK = re.compile(r"(?m)^(.+):(\d{1,9})\.\d+,(\d{1,9})\.\d+ [1-9]\d* (\d{1,20})$")
_STATES = {state: state for state in ("run", "pause", "pass", "fail", "skip")} | {"cont": "run"}
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: )")


@dataclass
class _Package:
    endings: dict[str, str] = field(default_factory=dict)
    """By test, its last event. The package's own is under the empty name."""
    output: dict[str, list[str]] = field(default_factory=dict)

    def text(self, name: str) -> str:
        return "".join(line for line in self.output.get(name, ()) if not _FRAMING.match(line))

    @property
    def finished(self) -> bool:
        """A test program that is not cut short prints its verdict last."""
        return bool({"PASS\n", "FAIL\n"} & set(self.output.get("", ()))) or self.endings.get("") == "skip"

    def forget_bystanders(self) -> None:
        """Parallel tests that were waiting when the program ended, or running when another one panicked."""
        panics = (n for n in self.endings if re.search(r"(?m)^panic: ", self.text(n)))
        has_culprit = any(self.endings[name] == "fail" for name in panics if name)
        unfinished = ("pause", "run") if has_culprit else ("pause",)
        failing = {name.partition("/")[0] for name, last in self.endings.items() if last == "fail"}
        idle = {name for name, last in self.endings.items() if name and last in unfinished} - failing
        self.endings = {n: last for n, last in self.endings.items() if not idle & {n, n.partition("/")[0]}}

    def result(self, folder: str, name: str) -> TestResult:
        ending, whole = self.endings[name], f"{folder}::{name.partition('/')[0]}" if "/" in name else ""
        if ending == "pass":
            return TestResult(status="passed", part_of=whole)
        if ending == "skip":
            return TestResult(status="skipped", message=short_message(self.text(name)), part_of=whole)
        below = "".join(self.text(other) for other in self.output if other.startswith(f"{name}/"))
        prefix = "It ended the test program.\n" if ending == "run" else ""
        return failed(prefix + (self.text(name) or below)).model_copy(update={"part_of": whole})


def _as_alone(command: Command, folder: str, outcome: Outcome, files: Files) -> Report:
    report = command.read(outcome, files)
    is_whole = all(part.finished for part in report.parts)  # Otherwise another command runs the rest.
    return replace(report, alone=(folder,), uses={folder: set() if is_whole else {ANYTHING}})


@dataclass(frozen=True)
class GoTest:
    """Folders are from the project's root, which is `.`."""

    go: Sequence[str]
    arguments: Sequence[str]
    folder: str
    everything: Sequence[str]
    """Patterns for all its packages."""
    tested: Collection[str]
    """The folders of its packages that have tests."""
    names_in: Callable[[str], set[str]]
    """The tests that a folder's files declare."""
    locate: Callable[[str], str]
    """The path in the tree for an import path."""
    tree: Tree
    unused: Callable[[Sequence[str]], dict[str, str]]

    def commands(self, request: TestRequest) -> Iterator[Command]:
        folders, names = self.everything, None
        if request.only is not None:
            wanted = [i.partition("::") for i in request.only if i.partition("::")[0] in self.tested]
            folders, names = [f for f, _, _ in wanted], {name.partition("/")[0] for _, _, name in wanted}
        elif request.files is not None:
            folders = [f for path in request.files if (f := posixpath.dirname(path) or ".") in self.tested]
        elif request.without or request.mapped is not None:
            yield from self._by_package(request)
            return
        if folders:
            yield self._command(request, folders, names, vets=request.plain and request.only is None)

    def _by_package(self, request: TestRequest) -> Iterator[Command]:
        """For a map, each has a command of its own. Go opens every file that goes into its tests."""
        tags = re.findall(r"(?<!\S)--?tags[= ](\S+)", " ".join(self.arguments))
        listing = [
            *self.go,
            "list",
            "-e",
            *(f"-tags={each}" for each in tags),
            *self._targets(self.everything),
        ]
        outcome, _ = yield from ask("go list", reporting(listing), folder=self.folder)
        if not outcome.ok:
            raise BadReport(f"`go list` failed: {short_message(outcome.output)}")
        folders = list(map(self.locate, outcome.report.decode(errors="replace").split()))
        spared = request.spared_files.intersection(folders)
        yield tell(Report(left_out=request.spared_in(spared)))
        due = [folder for folder in folders if folder not in spared]
        apart = [folder for folder in due if folder in self.tested and request.mapped is not None]
        for folder in apart:
            command = self._command(request, [folder], None, vets=request.plain)
            yield replace(command, read=partial(_as_alone, command, folder))
        if rest := [folder for folder in due if folder not in apart]:
            yield self._command(request, rest, None, vets=request.plain)

    def _targets(self, folders: Collection[str]) -> list[str]:
        if self.folder != ".":
            folders = [posixpath.relpath(f"/{folder}", f"/{self.folder}") for folder in folders]
        return sorted({f"./{folder}" for folder in folders})

    def _command(
        self, request: TestRequest, folders: Collection[str], names: set[str] | None, *, vets: bool = False
    ) -> Command:
        """No `names` is all tests, and an empty set is the canary alone."""
        canary = f"Test{request.canary.title()}"
        flags = ["-json", "-count=1", "-timeout=0", *([] if vets else ["-vet=off"])]
        if names and len(names) <= MOST_NAMES:
            flags.append(f"-run=^({'|'.join(map(re.escape, sorted(names | {canary})))})$")
        measured = [posixpath.dirname(p) for p in request.coverage if p.endswith(".go") and p in self.tree]
        if measured:
            flags += [f"-coverprofile={_PROFILE}", f"-coverpkg={','.join(self._targets(measured))}"]
        argv = [*self.go, "test", *flags, *self._targets(folders), *self.arguments]
        if names == set():
            argv = ["env", "PATCHWALL_CANARY=on", *argv, f"-run=^{canary}$"]
        read = partial(self._read, request, names, vets)
        return Command(
            "go test", reporting(argv), read, folder=self.folder, reports=(_PROFILE,) if measured else ()
        )

    def _read(
        self, request: TestRequest, names: set[str] | None, vets: bool, outcome: Outcome, files: Files
    ) -> Report:
        packages, errors = self._packages(outcome)
        report = Report(explains_status=True, finished=bool(packages) or outcome.ok)
        for folder, package in packages.items():
            if not re.search(r"\[(build|setup) failed\]", package.text("")):
                report.parts.append(self._read_package(request, names, folder, package, outcome))
            else:
                report.unloaded[f"{folder}::"] = short_message(errors)
        if vets and (refused := report.unloaded):
            report.unloaded, report.then = {}, [self._without_vet(request, refused)]
        # Such a canary skipped itself, so that TestMain's own checks saw a clean run.
        canary = f"Test{request.canary.title()}"
        if waiting := [folder for folder, each in packages.items() if each.endings.get(canary) == "skip"]:
            report.then += [self._command(request, waiting, set())] if names != set() else []
        for profile in files.values():
            report.unused = self.unused(request.coverage)
            lines = {path: self.tree.text(path).split("\n") for path in request.coverage}
            for file, first, last, count in set(_BLOCK.findall(profile.decode(errors="replace"))):
                path = self.locate(file)
                block = enumerate(lines.get(path, [])[int(first) - 1 : int(last)], int(first))
                hits = {n: int(count) for n, text in block if re.match(r"[^\w/]*\w", text)}
                report.coverage.append((path, hits, ()))
        return report

    def _without_vet(self, request: TestRequest, refused: Mapping[str, str]) -> Command:
        """`go test` reports a complaint of vet as a failed build, and runs none of the package's tests."""

        def read(outcome: Outcome, files: Files) -> Report:
            report = command.read(outcome, files)
            if complaints := [text for prefix, text in refused.items() if prefix not in report.unloaded]:
                report.outside["go vet"] = complaints[0]
            return report

        command = self._command(request, [prefix.removesuffix("::") for prefix in refused], None)
        return replace(command, read=read)

    def _read_package(
        self, request: TestRequest, names: set[str] | None, folder: str, package: _Package, outcome: Outcome
    ) -> Report:
        place, own = f"package {folder}", package.text("")
        if not package.finished:
            package.forget_bystanders()
        ended = [n for n, last in package.endings.items() if n and not (outcome.stopped_by and last == "run")]
        results = {f"{folder}::{name}": package.result(folder, name) for name in ended}
        filtered = any(re.match(r"--?(run|skip|failfast)", argument) for argument in self.arguments)
        report = Report({place: results}, armed=set() if filtered else {place})
        if package.finished:
            if package.endings.get("") == "fail" and not any_red(results):
                report.outside[f"Package {folder}"] = own
            return report
        report.log, red = own, [test_id for test_id, result in results.items() if result.status == "failed"]
        report.finished = not red and package.endings.get("") == "pass"
        wanted = self.names_in(folder) if names is None else names
        if red and (rest := wanted - package.endings.keys()) != wanted:
            report.culprits = dict.fromkeys(red, place)
            report.rest = self._command(request, [folder], rest) if rest else None
        return report

    def _packages(self, outcome: Outcome) -> tuple[dict[str, _Package], str]:
        """By folder, and what the compiler said."""
        packages: dict[str, _Package] = {}
        errors = [outcome.output]
        for event in events(outcome.report):
            action, name = str(event.get("Action")), str(event.get("Test", ""))
            if action == "build-output":
                errors.append(str(event.get("Output")))
            elif "Package" in event:
                package = packages.setdefault(self.locate(str(event["Package"])), _Package())
                if action == "output":
                    package.output.setdefault(name, []).append(str(event.get("Output")))
                elif action in _STATES and package.endings.get(name) != "fail":
                    package.endings[name] = _STATES[action]
        return packages, "".join(errors)
