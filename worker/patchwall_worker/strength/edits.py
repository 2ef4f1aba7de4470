"""The small wrong changes that can be made to a line. A language is a few rows in these tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from tree_sitter import Node

from patchwall_core.trace.strength import MutantKind
from patchwall_worker.languages.common.cases import ancestors
from patchwall_worker.strength.source import Source, first_line
from patchwall_worker.syntax import text_of

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPERATORS = {
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "<": ">=",
    "<=": ">",
    ">": "<=",
    ">=": "<",
    "is": "is not",
    "is not": "is",
    "in": "not in",
    "not in": "in",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
    "not": "",
    "!": "",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "//": "*",
    "%": "*",
    "**": "*",
    "&": "|",
    "|": "&",
    "^": "&",
    "+=": "-=",
    "-=": "+=",
    "*=": "/=",
    "/=": "*=",
    "|=": "&=",
    "&=": "|=",
    "++": "--",
    "--": "++",
    "<<": ">>",
    ">>": "<<",
}
_UNARY = {"not_operator", "unary_expression"}
_WITH_OPERATOR = _UNARY | {
    *("binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment"),
    *("binary_expression", "assignment_expression", "augmented_assignment_expression", "update_expression"),
    *("assignment_statement", "inc_statement", "dec_statement", "compound_assignment_expr", "assignment"),
}
_CONDITIONALS = {
    "if_statement",
    "elif_clause",
    "if_expression",
    "conditional_expression",
    "ternary_expression",
}
_NUMBERS = {"integer", "float", "number", "number_literal", "int_literal", "integer_literal", "float_literal"}
_NUMBERS |= {"decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal"}
_BOOLEANS = {"True": "False", "False": "True", "true": "false", "false": "true"}
_STRINGS = {"string", "string_literal", "interpreted_string_literal"}
_EMPTY = {"None", "null", "undefined", "nullptr", "NULL", "nil", "{}", "()"}
_EMPTY_VALUE = {"python": "None", "cpp": "{}", "rust": "Default::default()"}
_JVM_ZEROS = {"boolean": "false", "char": "'0'", "double": "0.0", "float": "0f", "string": '""'}
_JVM_ZEROS |= dict.fromkeys(("int", "long", "short", "byte"), "0")
_NUMBER = re.compile(r"(-?\d{1,18})(\.\d*)?([uUlLfFn]{0,3}|_?[iuf](?:\d+|size))|0[xX]([\da-fA-F]{1,15})")
# Wording and metadata, which tests are right not to pin.
_MESSAGE = re.compile(
    r"(?:raise|throw|assert|panic!?)\b|__\w+__ *[:=]|[\w.:]*(?:Errorf?|errors\.New|expect)\("
)


@dataclass(frozen=True)
class Edit:
    kind: MutantKind
    node: Node
    replacement: str


def edits(source: Source) -> Iterator[Edit]:
    """Every edit that starts on one of the source's lines."""
    for node in source.nodes:
        found = (*_operators(node), *_conditions(node, source), *_constants(node), *_returns(node, source))
        yield from (edit for edit in found if first_line(edit.node) in source.lines)


def _operators(node: Node) -> Iterator[Edit]:
    if node.type not in _WITH_OPERATOR or not node.is_named:
        return
    joins_text = any(child.type in _STRINGS for child in node.children)
    for child in node.children:
        operator = child.type
        if child.is_named or operator not in _OPERATORS:
            continue
        # These would fail on their types alone, whatever the tests check.
        if (joins_text and operator in ("+", "+=", "%", "<<")) or _is_stream(node, operator):
            continue
        if operator in _BOUNDARIES:
            yield Edit("boundary", child, _BOUNDARIES[operator])
        if node.type not in _UNARY or operator in ("not", "!"):
            yield Edit("operator", child, _OPERATORS[operator])


def _is_stream(node: Node, operator: str) -> bool:
    while operator in ("<<", ">>") and node.parent and node.parent.type == "binary_expression":
        node = node.parent
    return operator in ("<<", ">>") and node.parent is not None and node.parent.type == "expression_statement"


def _conditions(node: Node, source: Source) -> Iterator[Edit]:
    """Negate a condition that has no operator of its own to change."""
    condition = node.child_by_field_name("condition") if node.type in _CONDITIONALS else None
    if condition and condition.type in ("condition_clause", "parenthesized_expression"):
        condition = condition.named_children[-1] if condition.named_children else None
    if condition and condition.type not in {*_WITH_OPERATOR, "let_condition", "let_chain", "declaration"}:
        negation = "not " if source.language == "python" else "!"
        yield Edit("operator", condition, f"{negation}({text_of(condition)})")


def _constants(node: Node) -> Iterator[Edit]:
    is_kotlins = node.type == "identifier" and text_of(node) in ("true", "false")
    if node.type in _BOOLEANS or is_kotlins:
        yield Edit("constant", node, _BOOLEANS.get(text_of(node), "0"))
    elif node.is_named and node.type in _NUMBERS and (number := _NUMBER.fullmatch(text_of(node))):
        whole, fraction, suffix, hexadecimal = number.groups(default="")
        following = hex(int(hexadecimal, 16) + 1) if hexadecimal else f"{int(whole) + 1}{fraction}{suffix}"
        yield Edit("constant", node, following)
    elif node.is_named and node.type in _STRINGS and not _is_message(node):
        yield Edit("constant", node, re.sub(r"""("{3}|'{3}|["'])""", r"\1X", text_of(node), count=1))


def _is_message(string: Node) -> bool:
    around = takewhile(lambda node: not node.type.endswith(("block", "module")), islice(ancestors(string), 5))
    return len(text_of(string).split()) > 2 or any(_MESSAGE.match(text_of(node)[:80]) for node in around)


def _returns(node: Node, source: Source) -> Iterator[Edit]:
    value = _returned(node)
    if value is None or value.type in _NUMBERS or text_of(value) in _EMPTY or text_of(value) in _BOOLEANS:
        return
    if source.language == "go":
        empty = _go_zero(node)
    elif source.language in ("java", "kotlin"):
        empty = _jvm_zero(node, source.language)
    elif source.path.endswith((".c", ".h")):
        empty = "0"
    else:
        empty = _EMPTY_VALUE.get(source.language or "", "null")
    if empty:
        yield Edit("return", value, empty)


def _returned(node: Node) -> Node | None:
    values = [child for child in node.named_children if not child.type.endswith("comment")]
    if node.type in ("return_statement", "return_expression") and values:
        is_go_list = values[0].type == "expression_list" and node.type == "return_statement"
        return values[0].named_children[0] if is_go_list else values[0]
    if node.type == "function_body" and node.children[0].type == "=" and values:
        return values[0]
    # A Rust function's value is its last expression.
    function = node.parent if node.type == "block" and values else None
    if function and function.type == "function_item" and function.child_by_field_name("return_type"):
        return None if values[-1].type.endswith(("statement", "declaration")) else values[-1]
    return None


def _go_zero(statement: Node) -> str | None:
    kinds = ("function_declaration", "method_declaration", "func_literal")
    result = next((n.child_by_field_name("result") for n in ancestors(statement) if n.type in kinds), None)
    if result and result.type == "parameter_list":
        result = next((first.child_by_field_name("type") for first in result.named_children), None)
    return f"*new({text_of(result)})" if result else None


def _jvm_zero(statement: Node, language: str) -> str | None:
    """A value of the declared type, since any other would not compile."""
    kinds = ("method_declaration", "function_declaration", "lambda_expression")
    function = next((node for node in ancestors(statement) if node.type in kinds), None)
    if function is None or function.type == "lambda_expression":
        return None
    if language == "java":
        declared = text_of(function.child_by_field_name("type"))
        return _JVM_ZEROS.get(declared, "null")
    declared = next((text_of(child.next_sibling) for child in function.children if child.type == ":"), "")
    return "null" if declared.endswith("?") else _JVM_ZEROS.get(declared.lower())
