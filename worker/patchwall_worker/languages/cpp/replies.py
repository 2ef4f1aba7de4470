"""Takes a model's C or C++ apart into single tests. Small models rarely keep to the form asked for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from patchwall_worker import syntax
from patchwall_worker.languages.cpp import sources
from patchwall_worker.languages.cpp.sources import Function

_DECLARATIONS = (
    "declaration",
    "preproc_def",
    "preproc_function_def",
    "using_declaration",
    "type_definition",
    "alias_declaration",
    "template_declaration",
    "namespace_alias_definition",
)
_TYPES = ("class_specifier", "struct_specifier", "enum_specifier", "union_specifier")
_FRAMEWORK_SETTING = re.compile(
    r"#\s*define\s+(CATCH_|NDEBUG|assert\b|EXPECT_|ASSERT_|REQUIRE|CHECK\b|TEST\b)"
)


@dataclass(frozen=True)
class Candidate:
    name: str
    body: str
    """A block in braces."""
    fixture: str | None = None
    returns_status: bool = False


@dataclass(frozen=True)
class Helper:
    name: str
    """What it defines; empty if it only declares or imports."""
    text: str


def _top_level(root: Node) -> Iterator[Node]:
    pending = list(reversed(root.named_children))
    while pending:
        node = pending.pop()
        body = node.child_by_field_name("body") if node.type == "namespace_definition" else None
        if body or node.type in ("ERROR", "preproc_ifdef"):
            pending += reversed((body or node).named_children)
        else:
            yield node


def read_reply(code: str) -> tuple[list[Candidate], list[Helper]]:
    source = code.encode(errors="replace")
    root = sources.parse(source)
    nodes = list(_top_level(root)) if root else []
    starts = {node.start_byte for node in nodes if node.type == "function_definition"}
    functions = [function for function in sources.functions(source) if function.node.start_byte in starts]
    if not functions and root and any(sources.assertions(root)) and not code.startswith("int main()"):
        statements = sources.INCLUDE.sub("", code)
        return read_reply(f"int main() {{\n{statements}\n}}")
    tests = [function for function in functions if _is_test(function, functions)]
    candidates = [candidate for test in tests for candidate in _candidates(test, tests, source)]
    taken = {f.node.start_byte for f in functions if f in tests or f.name == "main"}
    helpers = (_helper(node, source) for node in nodes if node.start_byte not in taken)
    return candidates, [helper for helper in helpers if helper]


def _is_test(function: Function, functions: list[Function]) -> bool:
    if function.macro:
        return True
    if function.name == "main":
        others = (other for other in functions if other is not function)
        return any(sources.assertions(function.body)) or not any(_is_test(o, functions) for o in others)
    call = re.compile(rf"\b{re.escape(function.name)}\s*\(")
    called = any(call.search(other.text) for other in functions if other.name not in (function.name, "main"))
    takes_nothing = re.search(r"\(\s*(void)?\s*\)$", function.heading)
    is_named_so = function.name.lower().startswith("test")
    return bool(takes_nothing) and not called and (is_named_so or any(sources.assertions(function.body)))


def _text(node: Node, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _candidates(test: Function, tests: list[Function], source: bytes) -> list[Candidate]:
    if test.macro in ("TEST_F", "TEST_P", "TYPED_TEST"):
        fixture, _, name = test.name.partition(".")
        return [Candidate(name, _text(test.body, source), fixture)]
    if test.name != "main":
        name = test.name.rpartition(".")[2] if test.macro == "TEST" else test.name
        returns = not test.macro and "void" not in test.heading.partition("(")[0].split()
        return [Candidate(name, _text(test.body, source), returns_status=returns)]
    calls_test = re.compile("|".join(rf"{re.escape(t.name)}\s*\(\s*\)" for t in tests))
    statements = [
        node for node in test.body.named_children if node.type not in ("return_statement", "comment")
    ]
    return _split_main([node for node in statements if not calls_test.match(_text(node, source))], source)


def _split_main(statements: list[Node], source: bytes) -> list[Candidate]:
    """A test for each assertion, so that a wrong one does not take the others with it."""
    candidates: list[Candidate] = []
    before: list[str] = []
    for node in statements:
        text = _text(node, source)
        if not any(sources.assertions(node)):
            before.append(text)
            continue
        body = "".join(f"    {line}\n" for line in (*before, text))
        candidates.append(Candidate(f"check_{len(candidates) + 1}", f"{{\n{body}}}", None, "return" in body))
        if text.startswith("assert"):  # Its argument may have an effect that later ones rely on.
            before.append("(void)" + text.removeprefix("assert"))
        elif node.type == "expression_statement":
            before.append(text)
    return candidates or [Candidate("main", "{}")]


def _helper(node: Node, source: bytes) -> Helper | None:
    text = _text(node, source).strip()
    if node.type == "function_definition":
        return Helper(sources.declared_name(node), text)
    if node.type in _TYPES and node.child_by_field_name("body"):
        return Helper(syntax.text_of(node.child_by_field_name("name")), text + ";")
    if node.type not in _DECLARATIONS or node.has_error or _FRAMEWORK_SETTING.match(text):
        return None
    if node.type == "template_declaration":
        return Helper(sources.declared_name(node.named_children[-1]), text)
    if (
        node.type == "declaration"
        and re.fullmatch(r"[^={]*\)\s*;", text)
        and not re.search(r'\(\s*[\d"]', text)
    ):
        return None  # A prototype: the header has the true one.
    named = node.child_by_field_name("name") or node.child_by_field_name("declarator")
    return Helper(sources.declared_name(named) if named else "", text)
