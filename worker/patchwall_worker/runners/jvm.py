"""JUnit's tests under a build tool, which tools/patchwall_jvm/run.py starts and our hooks in it steer.

A test's id is `path/CalcTest.java::CalcTest$Nested#method(int)[1]`.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from xml.etree.ElementTree import Element

from patchwall_core.results import TestId
from patchwall_core.trace.evidence import RED
from patchwall_images.tools.patchwall_jvm.run import OUT, OVERTIME
from patchwall_worker.runners.formats import merge
from patchwall_worker.runners.formats.junit import read_junit
from patchwall_worker.runners.formats.lcov import read_lcov
from patchwall_worker.runners.protocol import Command, Files, Report, Results, tell
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.runners.tally import reporting
from patchwall_worker.sandbox.protocol import ENV, TOOLS, Outcome

CLASSES = f"{ENV}/jvm/classes"
LOG = f"{OUT}/log"
WITH_GATES = {"PATCHWALL_GATES": "on"}
_TESTING, _EXECUTED = f"{OUT}/testing", f"{OUT}/jacoco.exec"
_MOST_METHODS = 2000
_ID = re.compile(r"(.*?)::([^#]*)(?:#(.+?)((?<! )[(\[].*)?)?", re.S)
_MISSING_NAME = re.compile(
    r"\b(ClassNotFound|NoSuchMethod|NoSuchField)(Exception|Error)\b|Could not find (factory )?method"
    r"|NoClassDefFoundError: (?!Could not initialize)"
)


def watched(argv: Sequence[str], test_seconds: float = float("inf")) -> list[str]:
    return ["python3", "-IS", f"{TOOLS}/patchwall_jvm/run.py", str(test_seconds), *argv]


def identify(test_id: str) -> TestId:
    if not (found := _ID.fullmatch(test_id)):
        return TestId(text=test_id, name=test_id)
    return TestId(text=test_id, file=found[1], name=found[3] or found[2], case=found[4] or "")


@dataclass(frozen=True, kw_only=True)
class Suite:
    tool: str
    argv: Sequence[str]
    crash: re.Pattern[str]
    classes: Mapping[str, Sequence[str]]
    """By test file, the full names of its outermost classes."""
    methods: Callable[[str], Sequence[str]]
    """The tests written in a file, as `Class#method`."""
    measured: Mapping[str, tuple[str, str]]
    """By source file, its package and the folder under which its classes land."""

    def commands(self, request: TestRequest) -> Iterator[Command]:
        rows = self._selection(request)
        if rows is None and (spared := request.spared_files & self.classes.keys()):
            yield tell(Report(left_out=request.spared_in(spared)))
            due = tuple(path for path in self.classes if path not in spared)
            # The build's own gates must run even if no test does.
            rows = self._selection(replace(request, files=due)) or ["none\tNone\t"]
        if rows == []:
            return
        variables = {"PATCHWALL_CANARY": request.canary, "PATCHWALL_FORCE": "on" * bool(request.forced_files)}
        if self.measured:
            includes = ":".join({f"{package}.*".lstrip(".") for package, _ in self.measured.values()})
            agent = f"-javaagent:{ENV}/jvm/agent.jar=destfile={_EXECUTED},includes={includes}"
            variables["PATCHWALL_AGENT"] = agent
        elif request.plain:
            variables |= WITH_GATES
        reports = (LOG, _TESTING, *(f"{OUT}/reports/*/{name}" for name in ("module", "armed", "TEST-*.xml")))
        stdin = "\n".join(rows or ()).encode(errors="replace")
        yield Command(self.tool, self.argv, self._read, variables, reports=reports, stdin=stdin)

    def _selection(self, request: TestRequest) -> list[str] | None:
        """Rows of a file, a class and perhaps a method. None for every test."""
        if request.only is None:
            if request.files is None:
                return None
            return [f"{path}\t{name}\t" for path in request.files for name in self.classes.get(path, ())]
        rows = []
        for found in filter(None, map(_ID.fullmatch, request.only)):
            path, name, method = found[1], found[2], found[3] or ""
            package = next(iter(self.classes.get(path, ())), "").rpartition(".")[0]
            is_plain = re.fullmatch(r"[\w -]+", method) and len(request.only) <= _MOST_METHODS
            rows.append(f"{path}\t{f'{package}.{name}'.lstrip('.')}\t{method if is_plain else ''}")
        return sorted(set(rows))

    def _read(self, outcome: Outcome, files: Files) -> Report:
        if outcome.stopped_by or outcome.exit_code == OVERTIME:
            return Report(out_of_time=not outcome.stopped_by)
        crashed = self.crash.search(files.get(LOG, b"").decode(errors="replace"))
        if not (outcome.ok or crashed or _TESTING in files):
            return Report(unbuilt=True, explains_status=True)
        report = Report(finished=not crashed)
        for path in sorted(path for path in files if path.endswith(".xml")):
            folder = posixpath.dirname(path)
            module = files.get(f"{folder}/module", b"").decode(errors="replace")
            place = f"the module {module}" if module else "the project"
            results = read_junit(files[path], partial(self._id, module))
            merge(report.results.setdefault(place, {}), self._explained(results))
            report.armed |= {place} if f"{folder}/armed" in files else set()
        if self.measured:
            report.then.append(self._coverage())
        return report

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        files: dict[str, list[str]] = {}
        for path, names in self.classes.items():
            for name in names:
                files.setdefault(name, []).append(path)
        return files

    def _id(self, module: str, case: Element) -> str:
        owner, name = case.get("classname", ""), case.get("name", "")
        paths = self._files.get(owner.partition("$")[0], [])
        path = min(paths, key=lambda each: (not each.startswith(module), len(each)), default=None)
        start = f"{path}::{owner.rpartition('.')[2]}" if path else f"{module or '.'}::{owner}"
        name = re.sub(r"^(\w+)\{(.*?)\}", r"\1(\2)", name).replace("()", "", 1)
        return start if name in ("", owner) else f"{start}#{name}"

    def _explained(self, results: Results) -> Results:
        """A class that fails before its tests takes them with it."""
        explained, reported = dict(results), {identify(test_id).function for test_id in results}
        for test_id, result in results.items():
            if result.status not in RED:
                continue
            lacks_name = bool(_MISSING_NAME.search(result.message.partition("\n\tat ")[0]))
            result = explained[test_id] = result.model_copy(update={"missing_name": lacks_name})
            path, _, name = test_id.partition("::")
            if "#" not in name and path in self.classes:
                inside = (f"{path}::{each}" for each in self.methods(path) if each.startswith(f"{name}#"))
                explained |= {each: result for each in inside if each not in reported}
        return explained

    def _coverage(self) -> Command:
        def read(outcome: Outcome, files: Files) -> Report:
            return Report(
                coverage=[(path, hits, ()) for path, hits in read_lcov(outcome.report, "/").items()]
            )

        places = (
            (path, package.replace(".", "/"), folder) for path, (package, folder) in self.measured.items()
        )
        java = ["java", "-XX:TieredStopAtLevel=1", "-cp", f"{CLASSES}:{ENV}/jvm/lib/*", "patchwall.Lines"]
        argv = [*java, _EXECUTED, *(word for place in places for word in place)]
        return Command("JaCoCo", reporting(argv), read, runs_tests=False)
