"""Finds test cases, assertions and includes in C and C++ files."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker import syntax
from patchwall_worker.languages.common.cases import ancestors, field

_STRING = rb'"(?:\\.|[^"\\\n])*+"'
_CASE = re.compile(
    rb"\b(TEST|TEST_F|TEST_P|TYPED_TEST|TEST_CASE|TEST_CASE_METHOD|SCENARIO)\s*"
    rb'\(((?:%s|[^()"])*+)\)(?=\s*(?://[^\n]*\s*)?\{)' % _STRING
)
_SECTION = re.compile(rb"\b(?:SECTION|GIVEN|WHEN|THEN|AND_\w+)\s*\(\s*%s\s*\)(?=\s*\{)" % _STRING)
_ASSERTION = re.compile(
    r"(?i)assert|^(expect|require|check|verify|fail|add_failure)(_|$)|^test_|test$|^abort$"
)
_CONSTANT = re.compile(r"\b(?:true|false|NULL|nullptr|\d[\w.]*)\b|\"(?:\\.|[^\"\\])*\"|\W")
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)[>"].*$', re.MULTILINE)
_SCOPES = ("namespace_definition", "class_specifier", "struct_specifier")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tpp")


@dataclass(frozen=True)
class Function:
    """A function definition, or a test case that a macro defines."""

    name: str
    """For a test case, its id."""
    macro: str | None
    node: Node
    text: str

    @property
    def body(self) -> Node:
        return self.node.child_by_field_name("body") or self.node

    @property
    def heading(self) -> str:
        return (
            self.text.encode()[: self.body.start_byte - self.node.start_byte].decode(errors="ignore").strip()
        )

    @property
    def scopes(self) -> list[str]:
        """The namespaces and classes around it, the outermost first. One that has no name is empty."""
        return [field(node, "name") for node in ancestors(self.node) if node.type in _SCOPES][::-1]


def is_code(path: str) -> bool:
    return syntax.language_of(path) == "cpp"


def is_header(path: str) -> bool:
    return path.lower().endswith(_HEADERS)


def parse(source: bytes) -> Node | None:
    """Parse with the frameworks' macros disguised as plain C++ of the same length."""

    def disguise(start: bytes, match: re.Match[bytes]) -> bytes:
        if len(match[0]) <= len(start):
            return match[0]
        return start + re.sub(rb"[^\n]", b" ", match[0][len(start) : -1]) + b")"

    plain = _CASE.sub(lambda match: disguise(b"int t(", match), source)
    tree = syntax.parse("a.cpp", _SECTION.sub(lambda match: disguise(b"if(1", match), plain))
    return tree.root_node if tree else None


@lru_cache(maxsize=64)
def functions(source: bytes) -> tuple[Function, ...]:
    root = parse(source)
    found = []
    for node in syntax.walk(root, skip=("compound_statement",)) if root else ():
        if node.type != "function_definition":
            continue
        text = source[node.start_byte : node.end_byte].decode(errors="replace")
        case = _CASE.match(source, node.start_byte)
        name = _case_id(case[1].decode(), case[2]) if case else declared_name(node)
        found.append(Function(name, case[1].decode() if case else None, node, text))
    return tuple(found)


def exported(source: bytes) -> set[tuple[str, str]]:
    """The name, and the namespaces and parameter types, of each function that the linker sees."""
    found = set()
    for function in functions(source):
        parameters = (n for n in syntax.walk(function.node) if n.type == "parameter_declaration")
        types = [field(each, "type") for each in parameters]
        is_local = not all(function.scopes) or re.search(r"\b(static|inline)\b", function.heading)
        if function.name != "main" and not is_local:
            found.add((function.name, repr((function.scopes, types))))
    return found


def _case_id(macro: str, arguments: bytes) -> str:
    if title := re.search(_STRING, arguments):
        name = re.sub(r"\\(.)", r"\1", title[0][1:-1].decode(errors="replace"))
        return f"Scenario: {name}" if macro == "SCENARIO" else name
    return ".".join(part.strip() for part in arguments.decode(errors="replace").split(","))


def declared_name(node: Node) -> str:
    while inner := node.child_by_field_name("declarator") or (
        node.named_children[-1] if node.type == "reference_declarator" and node.named_children else None
    ):
        node = inner
    return syntax.text_of(node)


def assertions(node: Node) -> Iterator[Node]:
    for call in syntax.walk(node):
        callee = call.child_by_field_name("function") if call.type == "call_expression" else None
        name = syntax.text_of(callee)
        if callee and callee.type == "identifier" and _ASSERTION.search(name):
            is_macro = name.isupper() or not name.lower().startswith("test_")
            if is_macro and name != "static_assert":
                yield call


def count_checks(node: Node) -> int:
    """Assertions that can fail: not on constants alone, and not comparing a thing with itself."""
    count = 0
    for call in assertions(node):
        arguments = "".join(syntax.text_of(call.child_by_field_name("arguments")).split())[1:-1]
        middle = len(arguments) // 2
        halves = arguments[:middle].rstrip("="), arguments[middle:].lstrip("=,")
        fails_outright = arguments in ("", "0", "false") and not syntax.text_of(call).count("FALSE")
        count += fails_outright or (bool(_CONSTANT.sub("", arguments)) and halves[0] != halves[1])
    return count


def local_includes(tree: Tree, path: str) -> list[str]:
    """The files beside `path` that it includes."""
    names = (posixpath.join(posixpath.dirname(path), name) for _, name in INCLUDE.findall(tree.text(path)))
    return [name for name in map(posixpath.normpath, names) if name in tree]
