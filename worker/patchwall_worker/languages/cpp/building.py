"""Builds with CMake and Ninja, and tells which programs a failed build left behind."""

import hashlib
import math
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.cpp import cmake, detection
from patchwall_worker.languages.cpp.sources import is_code
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import BUILD, REPORT, TOOLS, Outcome

STATE = f"{BUILD}/.patchwall"
_FAILURE = re.compile(
    r"^FAILED: (?:\[code=\d+\] )?(.*)\n(.*)\n((?:(?!\[\d+/\d+\] |ninja: ).*\n)*)", re.MULTILINE
)
_COMPILED = re.compile(r' -c "?(/.*?)"?$')


@dataclass(frozen=True)
class Program:
    """An executable target."""

    file: str
    target: str
    framework: str
    test_files: tuple[str, ...]
    """Those of its sources that are tests, by their paths in the tree."""


@dataclass(frozen=True)
class Failure:
    """A step of the build that failed."""

    product: str
    source: str | None
    message: str


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogateescape")).hexdigest()


def build(
    shell: Shell, tree: Tree, config: Config, arguments: Sequence[str], measured: Sequence[str], lenient: bool
) -> Outcome:
    blobs = {path: entry.blob for path, entry in sorted(tree.entries.items())}
    arguments = [f"-DCMAKE_PROJECT_INCLUDE={STATE}/cpp_hooks.cmake", *arguments]
    statements = cmake.statements_of(tree)
    cached = _digest([*arguments, cmake.render(detection.cached_statements(statements))])
    # Ninja does not see a new file that a glob would match, nor a change to one that CMake copied.
    read = detection.names_read_when_configuring(statements)
    inputs = _digest(p if is_code(p) and read.isdisjoint(p.split("/")) else p + b for p, b in blobs.items())
    jobs, failures = str(math.ceil(config.sandbox.cpus)), "0" if lenient else "1"
    outcome = shell.run(
        ["sh", f"{TOOLS}/cpp_build.sh", cached, inputs, jobs, failures, *arguments],
        stdin="".join(path + "\n" for path in measured).encode("utf-8", "surrogateescape"),
    )
    # A failed step's command line is long, and would push the compiler's message out of view.
    return replace(outcome, output=_FAILURE.sub(r"FAILED: \1\n\3", outcome.output))


def hides_ndebug(shell: Shell, base: Tree, tree: Tree, arguments: Sequence[str]) -> bool:
    """Whether changed scripts switch assertions off without saying so, where the guard run would see it."""
    if not any(map(cmake.is_script, base.changed(tree))):
        return False
    spelled = " ".join([*arguments, *(word for _, s in cmake.statements_of(tree) for word in s.spelled)])
    if re.search(r"NDEBUG|CMAKE_BUILD_TYPE", spelled):
        return False
    return shell.run(["grep", "-qE", "^ +(FLAGS|DEFINES) = .*NDEBUG", f"{BUILD}/build.ninja"]).ok


def _state(shell: Shell, name: str) -> str:
    return b"".join(shell.sandbox.read(f"{STATE}/{name}").values()).decode(errors="replace")


def programs(shell: Shell, role: Callable[[str], Role]) -> dict[str, Program]:
    found = {}
    for line in _state(shell, "programs").splitlines():
        if line.count("\t") >= 3:
            file, target, framework, *sources = line.split("\t")
            inside = [posixpath.relpath(s, shell.cwd) for s in sources if s.startswith(shell.cwd + "/")]
            found[file] = Program(file, target, framework, tuple(p for p in inside if role(p) == "test"))
    return found


def failures(shell: Shell) -> list[Failure]:
    found = []
    for products, command, message in _FAILURE.findall(_state(shell, "log")):
        compiled = _COMPILED.search(command)
        source = posixpath.relpath(compiled[1], shell.cwd) if compiled else None
        found.append(Failure(products.strip() if compiled else products.split(" ")[0], source, message))
    return found


def only_tests_failed(shell: Shell, role: Callable[[str], Role]) -> bool:
    if not _state(shell, "stamp"):
        return False  # CMake itself failed, and the log is an earlier build's.
    tests = {program.file for program in programs(shell, role).values() if program.test_files}
    failed = failures(shell)
    return bool(failed) and all(
        role(step.source) == "test" if step.source else posixpath.join(BUILD, step.product) in tests
        for step in failed
    )


def unbuilt(shell: Shell, candidates: Iterable[Program]) -> dict[str, str]:
    """The error of each program that needs a failed step. An earlier build's file may still be there."""
    failed = failures(shell)
    errors: dict[str, str] = {}
    for program in candidates if failed else ():
        listing = f'ninja -C {BUILD} -t commands "$1" > {REPORT}'
        outcome = shell.run(["sh", "-c", listing, "sh", program.target])
        if outcome.stopped_by:
            return errors | {program.file: "The build's errors could not be read in time."}
        commands = outcome.report.decode(errors="replace").replace('"', "")
        if messages := [step.message for step in failed if f" -o {step.product} " in commands]:
            errors[program.file] = "".join(messages)
    return errors
