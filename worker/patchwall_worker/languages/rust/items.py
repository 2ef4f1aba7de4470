"""The items of a Rust file, and which of them are tests."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import Case, field, names_in, root_in
from patchwall_worker.syntax import text_of, walk

MOST_DEPTH = 30
_LEADING = ("attribute_item", "line_comment", "block_comment")
_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case|quickcheck|bench)\b")
_FOR_TESTS = re.compile(r"#\[cfg\((all\(([^()]*,)?)?(test|doctest)[,)]")
_EXAMPLE = re.compile(r"(```|~~~).*?(?:\1|\Z)", re.DOTALL)
_CHECKING_MACRO = re.compile(r"assert|^(panic|unreachable)$")
_CHECKING_CALL = re.compile(r"\.(unwrap|expect)(_err)?$|^(assert|check|verify)\w*$")


@dataclass(frozen=True)
class Item:
    node: Node
    leading: tuple[Node, ...]
    """Its attributes and comments."""

    @property
    def span(self) -> slice:
        return slice((*self.leading, self.node)[0].start_byte, self.node.end_byte)

    @property
    def name(self) -> str:
        return field(self.node, "name")

    @property
    def key(self) -> str:
        """The same in two versions of a file."""
        name = self.name or f"{field(self.node, 'trait')} {field(self.node, 'type')}".strip()
        return f"{self.node.type} {name or text_of(self.node)[:60]}"

    @cached_property
    def attributes(self) -> list[str]:
        return ["".join(text_of(node).split()) for node in self.leading if node.type == "attribute_item"]

    @property
    def docs(self) -> list[Node]:
        return [node for node in self.leading if text_of(node).startswith(("///", "/**", "#[doc ="))]

    @property
    def is_case(self) -> bool:
        return self.node.type == "function_item" and any(map(_TEST.match, self.attributes))

    @property
    def is_for_tests(self) -> bool:
        makes_tests = self.node.type in ("macro_invocation", "expression_statement")
        marked = self.is_case or any(map(_FOR_TESTS.match, self.attributes))
        return marked or (makes_tests and "#[test]" in text_of(self.node))

    @property
    def body(self) -> Node | None:
        body = self.node.child_by_field_name("body")
        return body if body and body.type == "declaration_list" else None


def is_inner_doc(node: Node) -> bool:
    return text_of(node).startswith(("//!", "/*!"))


def items(container: Node) -> Iterator[Item]:
    leading: list[Node] = []
    for node in container.named_children:
        if node.type == "inner_attribute_item" or (node.type in _LEADING and is_inner_doc(node)):
            leading = []
        elif node.type in _LEADING:
            leading.append(node)
        else:
            yield Item(node, tuple(leading))
            leading = []


def cases(container: Node, modules: tuple[str, ...] = ()) -> Iterator[Case]:
    for item in items(container):
        if item.is_case:
            nodes = (*(node for node in item.leading if node.type == "attribute_item"), item.node)
            expects_panic = any(each.startswith("#[should_panic") for each in item.attributes)
            checks = sum(map(_can_fail, walk(item.node))) + expects_panic
            yield Case("::".join([*modules, item.name]), nodes, checks)
        elif item.body and len(modules) < MOST_DEPTH:
            yield from cases(item.body, (*modules, item.name))


def documented(container: Node, names: tuple[str, ...] = ()) -> Iterator[tuple[str, list[Node]]]:
    """The doc comments of each item, by the path that rustdoc gives it, without generics."""
    yield "::".join(names), [node for node in container.named_children if is_inner_doc(node)]
    for item in items(container):
        own = (*names, item.name or field(item.node, "type").partition("<")[0])
        yield "::".join(own), item.docs
        if item.body and len(names) < MOST_DEPTH:
            yield from documented(item.body, own)


def examples(docs: Sequence[Node]) -> list[str]:
    return [example[0] for example in _EXAMPLE.finditer("\n".join(text_of(n).rstrip() for n in docs))]


def _can_fail(node: Node) -> bool:
    if node.type == "macro_invocation" and _CHECKING_MACRO.search(name := field(node, "macro")):
        return "assert" not in name or bool(names_in(node.children[-1]))
    checks = node.type == "call_expression" and _CHECKING_CALL.search(field(node, "function"))
    return bool(checks) or node.type == "try_expression"


def module_path(root: str, path: str) -> list[str] | None:
    """The modules from a crate's first file down to `path`, where files are named as their modules."""
    folder = root[: root.rfind("/") + 1]
    if path == root or not path.startswith(folder):
        return [] if path == root else None
    return path.removeprefix(folder).removesuffix(".rs").removesuffix("/mod").split("/")


def parent_files(path: str) -> list[str]:
    """The files that may declare this one as a module."""
    folder = posixpath.dirname(path.removesuffix("/mod.rs"))
    beside = [posixpath.join(folder, name) for name in ("mod.rs", "lib.rs", "main.rs")]
    return [each for each in (f"{folder}.rs", *beside) if each != path]


def is_test_module(tree: Tree, path: str) -> bool:
    """Whether the file is compiled only for tests, by its own `mod` line or by one above it."""
    name = posixpath.basename(path.removesuffix(".rs").removesuffix("/mod"))
    for parent in (each for each in parent_files(path) if each in tree and name not in ("lib", "main")):
        for item in items(root_in(tree, parent)):
            if item.node.type == "mod_item" and item.name == name and not item.body:
                return item.is_for_tests or (name != "mod" and is_test_module(tree, parent))
    return False
