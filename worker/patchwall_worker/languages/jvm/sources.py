"""Classes and tests in Java and Kotlin files."""

import posixpath
import re
from collections.abc import Iterator

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import Case, ancestors, field, names_in, root_of
from patchwall_worker.languages.common.pruning import Cut, Sources
from patchwall_worker.syntax import text_of, walk

SUFFIXES = (".java", ".kt")
IMPORTS = ("import_declaration", "import")
CLASSES = ("class_declaration", "interface_declaration", "record_declaration", "object_declaration")
METHODS = ("method_declaration", "function_declaration")
_BODIES = ("class_body", "interface_body")
_MARKS_TEST = re.compile(r"\w*Test|TestFactory|TestTemplate|Theory|Property")
_CHECK = re.compile(r"(?:\w+\.)*(assert|verify|expect|check|should|fail)\w*\s*[(<{]")
_CONSTANT_CHECK = re.compile(r"[\w.]*assert\w*\((\s*(true|false|null|-?[\d.]+|\"[^\"]*\")\s*,?)*\)")
_ERROR = re.compile(
    r"(?m)^(?:\[ERROR\] |e: )?(?:file://)?(/.*?\.(?:java|kt))"
    r":(?:\[| \()?(\d{1,9})\b(?!: warning).*(\n.*symbol:.*)?"
)


def package_of(text: str) -> str:
    found = re.search(r"(?m)^\s*package\s+([\w.`]+)\s*(;|$|//)", text)
    return found[1].replace("`", "") if found else ""


def class_names(tree: Tree, path: str) -> list[str]:
    """The full names of a file's outermost classes. It reads every test file, so it does not parse."""
    text, stem = tree.text(path), posixpath.splitext(posixpath.basename(path))[0]
    names = re.findall(r"(?m)^(?:[@\w]+ +)*(?:class|object|interface) +(\w+)", text)
    return [f"{package_of(text)}.{name}".lstrip(".") for name in dict.fromkeys([stem, *names])]


def name_of(node: Node) -> str:
    return field(node, "name").strip("`")


def members(holder: Node) -> list[Node]:
    """Of a class or a file."""
    body = next((child for child in holder.children if child.type in _BODIES), holder)
    return body.named_children


def annotations(node: Node) -> list[str]:
    marks = (each for child in node.children if child.type == "modifiers" for each in child.children)
    return [found[1] for each in marks if (found := re.match(r"@(?:\w+[.:])*(\w+)", text_of(each)))]


def cases(root: Node) -> Iterator[Case]:
    """Each is named `Outer$Inner#method`."""
    for node in walk(root, skip=("block", "function_body")):
        if node.type not in METHODS:
            continue
        around = [each for each in ancestors(node) if each.type in CLASSES]
        is_junit3 = name_of(node).startswith("test") and around and field(around[0], "superclass")
        if any(map(_MARKS_TEST.fullmatch, annotations(node))) or (
            is_junit3 and b"public" in (node.text or b"")
        ):
            name = "$".join(map(name_of, reversed(around))) + "#" + name_of(node)
            yield Case(name, (node,), sum(map(_can_fail, walk(node))))


def _can_fail(node: Node) -> bool:
    if node.type == "element_value_pair":
        return field(node, "key") == "expected"
    if node.type == "assert_statement":
        return bool(names_in(node))
    # The grammar reads Kotlin's `assertThrows<E> { }` as two comparisons.
    is_call = node.type in ("method_invocation", "call_expression", "binary_expression")
    first = node.children[0] if is_call else None
    starts_chain = first and first.type != node.type and "(" not in text_of(first)
    text = text_of(node)[:300] if starts_chain else ""
    return bool(_CHECK.match(text)) and (not _CONSTANT_CHECK.fullmatch(text) or "assertThat" in text)


def cuts(paths: set[str], log: str, root: str, sources: Sources) -> Iterator[Cut]:
    """What has to go for each compiler error in one of these test files."""
    for error in _ERROR.finditer(log):
        if (path := posixpath.relpath(error[1], root)) not in paths:
            continue
        parsed = root_of(path, sources(path))
        if doomed := _doomed(parsed, int(error[2]) - 1):
            span = slice(doomed.start_byte, doomed.end_byte)
            lost = [
                f"{path}::{case.name}" for case in cases(parsed) if span.start <= case.span.start < span.stop
            ]
            test_ids: list[str | None] = [*lost] or [None]
            yield from (Cut(path, span, error[0], test_id) for test_id in test_ids)


def _doomed(holder: Node, row: int) -> Node | None:
    """A test or a helper goes alone. Without a fixture the others would fail for no fault of the source."""
    node = next((each for each in members(holder) if each.start_point.row <= row <= each.end_point.row), None)
    if node and node.type in CLASSES:
        return _doomed(node, row) or node
    if node is None or holder.parent is None or any(cases(node)):
        return node
    is_helper = node.type in (*METHODS, "field_declaration", "property_declaration")
    is_fixture = set(annotations(node)) - {"SuppressWarnings"} or name_of(node) in ("setUp", "tearDown")
    return node if is_helper and not is_fixture else None
