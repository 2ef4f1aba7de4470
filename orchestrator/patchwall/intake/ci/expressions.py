"""GitHub's `${{ }}` expressions, as far as the repository's files settle them."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from patchwall.intake.ci.jobs import MOST_CHARACTERS, SECRET, UNKNOWN, is_known, like
from patchwall_core.yaml_files import Scalar

Context = Mapping[str, Any]
_EXPRESSION = re.compile(r"\$\{\{((?:(?!\$\{\{).)*?)\}\}", re.S)
_TOKEN = re.compile(r"'(?:[^']|'')*+'|\d[\d.]*|[\w*-]+|[=!<>]=|&&|\|\||\S")
_LITERALS = {"true": True, "false": False, "null": None}
_OPERATORS = (("||",), ("&&",), ("==", "!=", "<", "<=", ">", ">="))
_MOST_TOKENS = 300


class Partial(dict[str, Any]):
    """A context of which we know only some keys."""


def filled(value: Any, context: Context) -> Any:
    """With every expression replaced. One that stands alone may give a list or a table."""
    if isinstance(value, dict):
        return {key: filled(each, context) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, context) for each in value]
    if not (isinstance(value, Scalar) and "${{" in value):
        return value
    alone = _EXPRESSION.fullmatch(value.strip())
    if alone and isinstance(whole := _evaluated(alone[1], context), list | dict):
        return _placed(whole, value)
    text = Scalar("")
    for place, part in enumerate(_EXPRESSION.split(value)):
        text = like(value, text + (_text(_evaluated(part, context)) if place % 2 else part))
    return text


def is_ruled_out(condition: object, context: Context) -> bool:
    """Whether an `if` is surely false."""
    if not isinstance(condition, str):
        return False
    return _truth(_evaluated(_EXPRESSION.sub(r"(\1)", condition), context)) is False


def _placed(value: Any, source: Scalar) -> Any:
    if isinstance(value, dict):
        return {key: _placed(each, source) for key, each in value.items()}
    return (
        [_placed(each, source) for each in value] if isinstance(value, list) else like(source, _text(value))
    )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _truth(value: object) -> bool | None:
    if isinstance(value, str):
        # YAML's false reaches us as text.
        return value.lower() not in ("", "false", "0") if is_known(value) else None
    return bool(value) or isinstance(value, list | dict)


def _contains(whole: object, part: object) -> bool:
    within = [_text(each).lower() for each in whole] if isinstance(whole, list) else _text(whole).lower()
    return _text(part).lower() in within


def _format(pattern: object, *values: object) -> str:
    parts = re.split(r"\{(\d)\}", _text(pattern))
    parts[1::2] = [_text(values[int(index)]) for index in parts[1::2]]
    return "".join(parts) if sum(map(len, parts)) < MOST_CHARACTERS else UNKNOWN


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "contains": _contains,
    "startswith": lambda whole, part: _text(whole).lower().startswith(_text(part).lower()),
    "endswith": lambda whole, part: _text(whole).lower().endswith(_text(part).lower()),
    "format": _format,
    "fromjson": lambda text: json.loads(_text(text), parse_float=str),
    "success": lambda: True,
    "always": lambda: True,
    "failure": lambda: False,
    "cancelled": lambda: False,
}


def _evaluated(expression: str, context: Context) -> object:
    tokens = _TOKEN.findall(expression)
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        if len(tokens) <= _MOST_TOKENS:
            parser = _Parser(tokens, context)
            value = parser.binary()
            return value if parser.tokens == [""] else UNKNOWN
    return UNKNOWN


def _combined(operator: str, left: object, right: object) -> object:
    if operator in ("&&", "||"):
        settles = operator == "||"
        if _truth(left) is None:
            return right if not settles and _truth(right) is False else left
        return left if _truth(left) is settles else right
    first, second = _text(left).lower(), _text(right).lower()
    if not is_known(first + second):
        return UNKNOWN
    if operator in ("==", "!="):
        return (first == second) == (operator == "==")
    difference = float(first) - float(second)
    return "=" in operator if difference == 0 else (difference < 0) == ("<" in operator)


class _Parser:
    def __init__(self, tokens: list[str], context: Context) -> None:
        self.tokens, self._context = ["", *reversed(tokens)], context

    def _takes(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def binary(self, level: int = 0) -> object:
        if level == len(_OPERATORS):
            return self._unary()
        value = self.binary(level + 1)
        while self.tokens[-1] in _OPERATORS[level]:
            value = _combined(self.tokens.pop(), value, self.binary(level + 1))
        return value

    def _unary(self) -> object:
        if self._takes("!"):
            return UNKNOWN if (truth := _truth(self._unary())) is None else not truth
        value = self._atom(self.tokens.pop())
        while self.tokens[-1] in (".", "["):
            if self.tokens.pop() == ".":
                key = self.tokens.pop()
            else:
                key = _text(self.binary())
                self._takes("]")
            value = _member(value, key)
        return value

    def _atom(self, token: str) -> object:
        if token == "(":
            value = self.binary()
            self._takes(")")
            return value
        if self._takes("("):
            arguments = []
            while not self._takes(")"):
                arguments.append(self.binary())
                self._takes(",")
            function = _FUNCTIONS.get(token.lower())
            is_settled = all(is_known(each) for each in arguments if isinstance(each, str))
            return function(*arguments) if function and is_settled else UNKNOWN
        if token[0] == "'":
            return token[1:-1].replace("''", "'")
        return token if token[0].isdigit() else _LITERALS.get(token, self._context.get(token, UNKNOWN))


def _member(value: object, key: str) -> object:
    if isinstance(value, dict) and is_known(key):
        found = (each for name, each in value.items() if name.lower() == key.lower())
        return next(found, UNKNOWN if isinstance(value, Partial) else None)
    return None if value is None else SECRET if value == SECRET else UNKNOWN
