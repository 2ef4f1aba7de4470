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
from patchwall_worker.runners.ctest import STATE, Program
from patchwall_worker.runners.protocol import Files
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import BUILD, TOOLS, Outcome

_FAILURE = re.compile(
    r"^FAILED: (?:\[code=\d+\] )?(.*)\n(.*)\n((?:(?!\[\d+/\d+\] |ninja: ).*\n)*)", re.MULTILINE
)
_COMPILED = re.compile(r' -c "?(/.*?)"?$')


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


def may_hide_ndebug(base: Tree, tree: Tree, arguments: Sequence[str]) -> bool:
    """Whether scripts changed, and none names the switch for assertions where the guard run would see it."""
    if not any(map(cmake.is_script, base.changed(tree))):
        return False
    spelled = " ".join([*arguments, *(word for _, s in cmake.statements_of(tree) for word in s.spelled)])
    return not re.search(r"NDEBUG|CMAKE_BUILD_TYPE", spelled)


class State:
    """What the last build wrote down."""

    FILES = tuple(f"{STATE}/{name}" for name in ("programs", "log", "stamp"))

    def __init__(self, files: Files, root: str, role: Callable[[str], Role]) -> None:
        programs, log, self._stamp = (files.get(path, b"").decode(errors="replace") for path in self.FILES)
        self.programs: dict[str, Program] = {}
        self.failures: list[Failure] = []
        self._role = role
        for file, target, framework, *sources in (
            r.split("\t") for r in programs.splitlines() if r.count("\t") > 2
        ):
            inside = [posixpath.relpath(source, root) for source in sources if source.startswith(f"{root}/")]
            self.programs[file] = Program(
                file, target, framework, tuple(p for p in inside if role(p) == "test")
            )
        for products, command, message in _FAILURE.findall(log):
            compiled = _COMPILED.search(command)
            source = posixpath.relpath(compiled[1], root) if compiled else None
            self.failures.append(
                Failure(products.strip() if compiled else products.split(" ")[0], source, message)
            )

    @property
    def only_tests_failed(self) -> bool:
        """Without a stamp CMake itself failed, and the log is an earlier build's."""
        tests = {program.file for program in self.programs.values() if program.test_files}
        return bool(self._stamp and self.failures) and all(
            self._role(step.source) == "test" if step.source else posixpath.join(BUILD, step.product) in tests
            for step in self.failures
        )
