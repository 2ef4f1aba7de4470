"""Builds with Cargo, and finds the test code that does not compile."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Role
from patchwall_worker.languages.common.cases import ancestors, root_of
from patchwall_worker.languages.common.pruning import Cut, Sources
from patchwall_worker.languages.rust.items import is_test_module, items, module_path
from patchwall_worker.runners.formats.cargo import MESSAGES, Error, Messages
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import REPORT, Outcome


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
