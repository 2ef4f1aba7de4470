"""Tests in Go files."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import Case, field, names_in, root_in, root_of
from patchwall_worker.languages.common.pruning import Cut, Sources
from patchwall_worker.languages.go.modules import folder_of
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.syntax import text_of, walk

_TEST = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)(?![a-z])\w*")
_FAILS = re.compile(r"\w+\.(Errorf?|Fatalf?|Fail|FailNow)|panic")
_ERROR = re.compile(r"(?m)^\s*(\S.*?_test\.go):(\d{1,9}):(\d{1,9}): .*")


def cases(root: Node) -> Iterator[Case]:
    for node in root.named_children:
        if node.type == "function_declaration" and _TEST.fullmatch(name := field(node, "name")):
            expects_output = name.startswith("Example") and re.search(r"(?i)//.*output:", text_of(node))
            yield Case(name, (node,), sum(map(_can_fail, walk(node))) + bool(expects_output))


def _can_fail(node: Node) -> bool:
    arguments = node.child_by_field_name("arguments") if node.type == "call_expression" else None
    if arguments is None:
        return False
    called, given = field(node, "function"), list(map(text_of, arguments.named_children))
    if called.startswith(("assert.", "require.")):
        return bool(names_in(arguments) - {"t"})
    fails = _FAILS.fullmatch(called) and not called.startswith(("fmt.", "err."))
    return bool(fails) or "t" in given


def has_main(tree: Tree, paths: Iterable[str]) -> bool:
    return any(re.search(r"(?m)^func TestMain\(", tree.text(path)) for path in paths)


def package_name(tree: Tree, path: str) -> str:
    clauses = [node for node in root_in(tree, path).named_children if node.type == "package_clause"]
    return text_of(clauses[0].named_children[-1]) if clauses and clauses[0].named_children else ""


def cuts(tree: Tree, outcome: Outcome, sources: Sources) -> Iterator[Cut]:
    """The import or declaration around each compiler error in a test file."""
    for error in _ERROR.finditer(outcome.output):
        path = posixpath.normpath(error[1])
        if path not in tree:
            continue
        source = sources(path)
        lines = source.split(b"\n")[: int(error[2]) - 1]
        offset = sum(map(len, lines)) + len(lines) + int(error[3]) - 1
        for node in root_of(path, source).named_children:
            if node.start_byte <= offset < node.end_byte and node.type != "package_clause":
                specs = [n for n in walk(node) if n.type == "import_spec"]
                cut = next((n for n in specs if len(specs) > 1 and offset < n.end_byte), node)
                name = field(node, "name") if node.type == "function_declaration" else ""
                test_id = f"{folder_of(path)}::{name}" if _TEST.fullmatch(name) else None
                yield Cut(path, slice(cut.start_byte, cut.end_byte), error[0], test_id)
