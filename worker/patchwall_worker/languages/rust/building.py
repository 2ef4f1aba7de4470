"""Builds with Cargo, and reads what it made and what went wrong."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.common.cases import ancestors, root_of
from patchwall_worker.languages.common.pruning import Cut, Sources
from patchwall_worker.languages.rust.items import is_test_module, items, module_path
from patchwall_worker.runners.requests import Shell
from patchwall_worker.runners.tally import events, table, tables
from patchwall_worker.sandbox.protocol import REPORT, Outcome

MESSAGES = "/tmp/patchwall-cargo.json"


@dataclass(frozen=True)
class Target:
    root: str
    """Its first file, with which its tests' ids start."""
    kind: str
    name: str
    folder: str
    """Of its package, in the sandbox."""
    executable: str | None
    is_test: bool
    has_doctests: bool


@dataclass(frozen=True)
class Error:
    target: Target
    text: str
    places: list[tuple[str, int]]
    """A path and an offset, then those of the macro calls that led there."""


class Messages:
    def __init__(self, report: bytes, cwd: str) -> None:
        self.targets: list[Target] = []
        self.errors: list[Error] = []
        for event in events(report):
            message = table(event.get("message"))
            if event.get("reason") == "compiler-artifact" and f"{cwd}/" in str(event.get("manifest_path")):
                self.targets.append(_target(event, cwd))
            elif message.get("level") == "error":
                spans = [span for span in tables(message.get("spans")) if span.get("is_primary")]
                places = list(_places(spans[0])) if spans else []
                self.errors.append(Error(_target(event, cwd), str(message.get("rendered")), places))

    @property
    def source_is_built(self) -> bool:
        """Although there are errors: they are all in tests."""
        built = {target.root for target in self.targets if not target.is_test}
        failing = [error.target for error in self.errors]
        return bool(failing) and all(t.kind in ("test", "example") or t.root in built for t in failing)


def _target(event: dict[str, Any], cwd: str) -> Target:
    target = table(event.get("target"))
    kinds, executable = target.get("kind"), event.get("executable")
    return Target(
        root=posixpath.normpath(str(target.get("src_path"))).removeprefix(f"{cwd}/"),
        kind=str(kinds[0]) if kinds and isinstance(kinds, list) else "",
        name=str(target.get("name")),
        folder=posixpath.dirname(str(event.get("manifest_path"))),
        executable=str(executable) if executable else None,
        is_test=bool(table(event.get("profile")).get("test")),
        has_doctests=bool(target.get("doctest")),
    )


def _places(span: dict[str, Any]) -> Iterator[tuple[str, int]]:
    while isinstance(offset := span.get("byte_start"), int):
        yield posixpath.normpath(str(span.get("file_name"))), offset
        span = table(table(span.get("expansion")).get("span"))


def compile_all(shell: Shell, command: Sequence[str]) -> Outcome:
    """Cargo's messages are the report, and stay in MESSAGES for the test run."""
    script = f'"$@" > {MESSAGES}; status=$?; cat {MESSAGES} > {REPORT}; exit $status'
    outcome = shell.run(["sh", "-c", script, "sh", *command, "--keep-going", "--message-format=json"])
    errors = dict.fromkeys(error.text for error in Messages(outcome.report, shell.cwd).errors)
    return replace(outcome, output="".join([*errors, outcome.output]))


def cuts(tree: Tree, cwd: str, role: Callable[[str], Role], outcome: Outcome, sources: Sources) -> list[Cut]:
    messages, found = Messages(outcome.report, cwd), []
    for error in messages.errors if messages.source_is_built else ():
        for path, offset in reversed(error.places):
            if path in tree and path.endswith(".rs") and error.target.kind != "example":
                whole = role(path) == "test" or is_test_module(tree, path)
                if cut := _cut(error, path, root_of(path, sources(path)), offset, for_tests=whole):
                    found.append(cut)
                    break
    return found


def _cut(error: Error, path: str, container: Node, offset: int, *, for_tests: bool) -> Cut | None:
    """The innermost item of test code around the offset."""
    modules, cut = module_path(error.target.root, path) or [], None
    while item := next((i for i in items(container) if i.span.start <= offset < i.span.stop), None):
        for_tests, modules = for_tests or item.is_for_tests, [*modules, item.name]
        test_id = "::".join([error.target.root, *modules]) if item.is_case else None
        cut = Cut(path, _imported_name(item.node, offset) or item.span, error.text, test_id)
        if not item.body:
            break
        container = item.body
    return cut if for_tests else None


def _imported_name(item: Node, offset: int) -> slice | None:
    """One entry of `use a::{b, c}`, with its comma."""
    node = item.descendant_for_byte_range(offset, offset + 1)
    for entry in (node, *ancestors(node)) if node and item.type == "use_declaration" else ():
        if entry.is_named and entry.parent and entry.parent.type == "use_list":
            comma = entry.next_sibling
            return slice(entry.start_byte, comma.end_byte if comma and comma.type == "," else entry.end_byte)
    return None
