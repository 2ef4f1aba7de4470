"""The code on some lines of a file, without what no test should have to pin: comments, logging, imports."""

import re
from collections import defaultdict
from collections.abc import Collection, Container
from functools import cached_property

from tree_sitter import Node

from patchwall_worker.syntax import language_of, parse, text_of

_INERT = frozenset(
    """
    comment line_comment block_comment hash_bang_line
    import_statement import_from_statement future_import_statement import_declaration package_clause
    use_declaration preproc_include using_declaration package_declaration package_header import
    annotation marker_annotation
    type type_annotation interface_declaration type_alias_declaration static_assert_declaration
    attribute_item inner_attribute_item
    """.split()  # noqa: SIM905
)
_LOGGING = re.compile(
    r"""(?:[\w()]+(?:\.|->|::))*(?:
        (?:\w*_)?(?:log|logg(?:er|ing)|slog|klog|spdlog|tracing|console|warnings|\w*Logger)(?:\([^()]*\))?
            (?:\.|->|::)(?:log|trace|debug|info|warn|error|exception|critical|print)\w*[(!]
      | (?:trace|debug|info|warn|error|dbg)!
      | (?:std::)?(?:cerr|clog)\s*<< | fprintf\(\s*stderr | syslog\(
      | (?-i:(?:[A-Z]+_)?[DV]?LOG(?:_[A-Z]+|[A-Z])?\(|SPDLOG_\w+\()
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_COMMENT_LINE = re.compile(r"#(?!define|if|el|endif)|//|/\*|\*(?:/|\s|$)|--\s|<!--")
_RUST_TEST = re.compile(r"#\[(?:cfg\(test\)|(?:\w+::)*test\b)")
_BLOCKS = frozenset(
    """
    module translation_unit source_file program block compound_statement statement_block statement_list
    declaration_list field_declaration_list class_body constructor_body interface_body enum_body
    """.split()  # noqa: SIM905
)


class Source:
    def __init__(self, path: str, content: bytes, lines: Collection[int]) -> None:
        self.path, self.content, self.lines = path, content, frozenset(lines)
        self.language = language_of(path)
        self.rows = content.split(b"\n")
        self.syntax = parse(path, content) if lines else None

    def text(self, line: int) -> str:
        return self.rows[line - 1].decode("utf-8", "replace")

    @cached_property
    def nodes(self) -> list[Node]:
        """The nodes of code that reach into the lines, in source order."""
        found, pending = [], [self.syntax.root_node] if self.syntax else []
        while pending:
            node = pending.pop()
            if not self.lines.isdisjoint(_span(node)) and not _is_inert(node):
                found.append(node)
                pending.extend(reversed(node.children))
        return found

    @cached_property
    def _tokens(self) -> dict[int, list[Node]]:
        tokens = defaultdict(list)
        for node in self.nodes:
            if not node.children or node.type == "string_content":
                for line in self.lines.intersection(_span(node)):
                    tokens[line].append(node)
        return tokens

    def code(self, lines: Collection[int]) -> list[str]:
        """Equal for two runs of lines that differ only in layout, comments and logging."""
        if not self.syntax:
            texts = (self.text(line).rstrip() for line in lines)
            return [text for text in texts if text and not _is_inert_line(text.lstrip())]
        tokens = []
        for line in lines:
            on_line = self._tokens.get(line, [])
            if on_line and self.language == "python":
                tokens.append(" " * on_line[0].start_point.column)
            tokens += map(text_of, on_line)
        return tokens

    def counted_at(self, line: int, executable: Container[int]) -> int | None:
        """Coverage tools count a statement of several lines at its start. None for a line that never runs."""
        if line in executable:
            return line
        node = next(iter(self._tokens.get(line, [])), None)
        while node and node.type not in _BLOCKS:
            if first_line(node) in executable:
                return first_line(node)
            node = node.parent
        return None


def first_line(node: Node) -> int:
    return node.start_point.row + 1


def _span(node: Node) -> range:
    return range(first_line(node), node.end_point.row + 2)


def _is_inert_line(text: str) -> bool:
    return bool(_COMMENT_LINE.match(text) or _LOGGING.match(text))


def _is_inert(node: Node) -> bool:
    if node.type == "expression_statement":
        is_docstring = node.named_children[:1] and node.named_children[0].type.endswith("string")
        return bool(is_docstring or _LOGGING.match(text_of(node)[:200]))
    if node.type == "call_expression" and node.parent and node.parent.type == "block":
        return bool(_LOGGING.match(text_of(node)[:200]))  # Kotlin has no node for a statement.
    if node.type == "interface_declaration" and node.children[-1].type == "interface_body":
        code = ("method_declaration", "constant_declaration", "class_declaration", "enum_declaration")
        return not any(member.type in code for member in node.children[-1].children)  # Java's may hold code.
    if node.type in ("mod_item", "function_item"):
        return _is_rust_test(node)
    return node.is_named and node.type in _INERT


def _is_rust_test(node: Node) -> bool:
    before = node.prev_sibling
    while before and before.type in ("attribute_item", "line_comment"):
        if _RUST_TEST.match(text_of(before)):
            return True
        before = before.prev_sibling
    return False
