"""Runs `go test -json` and reads its events."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from patchwall_core.results import TestResult, TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import functions, root_in
from patchwall_worker.languages.common.pruning import report_pruned
from patchwall_worker.languages.go import sources
from patchwall_worker.languages.go.modules import folder_for, folder_of, is_compiled
from patchwall_worker.runners.formats import short_message
from patchwall_worker.runners.tally import (
    MOST_NAMES,
    MOST_RESTARTS,
    Tally,
    any_red,
    events,
    failed,
    reporting,
)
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

    def result(self, name: str) -> TestResult:
        ending = self.endings[name]
        if ending == "pass":
            return TestResult(status="passed")
        if ending == "skip":
            return TestResult(status="skipped", message=short_message(self.text(name)))
        below = "".join(self.text(other) for other in self.output if other.startswith(f"{name}/"))
        prefix = "It ended the test program.\n" if ending == "run" else ""
        return failed(prefix + (self.text(name) or below))


class Run:
    def __init__(
        self,
        tally: Tally,
        tree: Tree,
        go: Sequence[str],
        modules: Mapping[str, str],
        arguments: Sequence[str],
    ) -> None:
        self._tally, self._tree, self._request = tally, tree, tally.request
        self._go, self._modules, self._arguments = go, modules, arguments
        others = tuple(
            p.removesuffix("go.mod") for p in tree if p.endswith("/go.mod") and folder_of(p) not in modules
        )
        self._files = {
            f: paths for f, paths in sources.test_files(tree).items() if not f"{f}/".startswith(others)
        }
        self._waiting: set[str] = set()
        """Packages whose canary skipped itself, so that TestMain's own checks saw a clean run."""
        self._measured, self._vets = False, self._request.plain and self._request.only is None
        self._canary = f"Test{self._request.canary.title()}"

    def finish(self, everything: Sequence[str]) -> TestRun:
        only, files = self._request.only, self._request.files
        report_pruned(self._tally)
        if only is not None:
            wanted = [i.partition("::") for i in only if i.partition("::")[0] in self._files]
            self._test({f for f, _, _ in wanted}, {name.partition("/")[0] for _, _, name in wanted})
        elif files is not None:
            self._test(set(map(folder_of, files)) & self._files.keys(), None)
        else:
            self._test(everything, None)
        self._run_what_vet_refused()
        self._test(self._waiting, set())
        for path in self._request.coverage if self._measured else ():
            if path.endswith(".go") and any(functions(root_in(self._tree, path))):
                self._tally.cover_unused(path, self._tree.text(path))
        return self._tally.finish()

    def _run_what_vet_refused(self) -> None:
        """`go test` reports a complaint of vet as a failed build, and runs none of the package's tests."""
        refused = {p: self._tally.unloaded.pop(p) for p in list(self._tally.unloaded) if self._vets}
        self._vets = False
        self._test([prefix.removesuffix("::") for prefix in refused], None)
        for prefix in refused.keys() - self._tally.unloaded.keys():
            self._tally.fail_outside("go vet", refused[prefix])

    def _test(self, folders: Iterable[str], names: set[str] | None, restarts: int = MOST_RESTARTS) -> None:
        if not (targets := [f"./{folder}" for folder in sorted(folders)]):
            return
        flags = ["-json", "-count=1", "-timeout=0", *([] if self._vets else ["-vet=off"])]
        if names and len(names) <= MOST_NAMES:
            flags.append(f"-run=^({'|'.join(map(re.escape, sorted(names | {self._canary})))})$")
        if measured := sorted(
            {f"./{folder_of(p)}" for p in self._request.coverage if is_compiled(p) and p in self._tree}
        ):
            flags += [f"-coverprofile={_PROFILE}", f"-coverpkg={','.join(measured)}"]
        command = [*self._go, "test", *flags, *targets, *self._arguments]
        if canaries_alone := names == set():
            command.append(f"-run=^{self._canary}$")
        outcome = self._tally.run(reporting(command), {"PATCHWALL_CANARY": "on"} if canaries_alone else None)
        self._cover()
        packages, errors = self._read(outcome)
        self._tally.crashed |= not packages and not outcome.ok
        for folder, package in packages.items():
            rest = self._record(folder, package, names, errors)
            if rest and restarts:
                self._test([folder], rest, restarts - 1)
            self._tally.crashed |= bool(rest and not restarts)

    def _record(self, folder: str, package: _Package, names: set[str] | None, errors: str) -> set[str]:
        """Gives the tests that a crash kept from running."""
        tally, own = self._tally, package.text("")
        tally.log.append("" if package.finished else own)
        if re.search(r"\[(build|setup) failed\]", own):
            tally.unloaded[f"{folder}::"] = short_message(errors)
            return set()
        if not package.finished:
            package.forget_bystanders()
        ended = [n for n, last in package.endings.items() if n and not (tally.stopped_by and last == "run")]
        results = {f"{folder}::{name}": package.result(name) for name in ended}
        for name in (name for name in ended if "/" in name):
            whole = {"part_of": f"{folder}::{name.partition('/')[0]}"}
            results[f"{folder}::{name}"] = results[f"{folder}::{name}"].model_copy(update=whole)
        if package.endings.get(self._canary) == "skip":
            self._waiting.add(folder)
        broke = not package.finished and any(result.status == "failed" for result in results.values())
        filtered = any(re.match(r"--?(run|skip|failfast)", argument) for argument in self._arguments)
        tally.add(f"package {folder}", results, armed=not (broke or tally.stopped_by or filtered))
        if package.finished and package.endings.get("") == "fail" and not any_red(results):
            tally.fail_outside(f"Package {folder}", own)
        if package.finished or tally.stopped_by:
            return set()
        if not broke:
            tally.crashed |= package.endings.get("") != "pass"
            return set()
        if names is None:
            roots = [root_in(self._tree, path) for path in self._files.get(folder, ())]
            names = {case.name for root in roots for case in sources.cases(root)}
        rest = names - package.endings.keys()
        tally.crashed |= rest == names
        return set() if rest == names else rest

    def _read(self, outcome: Outcome) -> tuple[dict[str, _Package], str]:
        packages: dict[str, _Package] = {}
        errors = [outcome.output]
        for event in events(outcome.report):
            action, name = str(event.get("Action")), str(event.get("Test", ""))
            if action == "build-output":
                errors.append(str(event.get("Output")))
            elif "Package" in event:
                package = packages.setdefault(folder_for(str(event["Package"]), self._modules), _Package())
                if action == "output":
                    package.output.setdefault(name, []).append(str(event.get("Output")))
                elif action in _STATES and package.endings.get(name) != "fail":
                    package.endings[name] = _STATES[action]
        return packages, "".join(errors)

    def _cover(self) -> None:
        lines = {path: self._tree.text(path).split("\n") for path in self._request.coverage}
        for profile in self._tally.read(_PROFILE) if lines else ():
            self._measured = True
            for file, first, last, count in set(_BLOCK.findall(profile.decode(errors="replace"))):
                path = folder_for(file, self._modules)
                block = enumerate(lines.get(path, [])[int(first) - 1 : int(last)], int(first))
                self._tally.cover(path, {n: int(count) for n, text in block if re.match(r"[^\w/]*\w", text)})
