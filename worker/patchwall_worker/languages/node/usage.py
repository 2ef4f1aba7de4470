"""What a parameter without a type is likely to hold, by what its function does with it."""

import re
from collections.abc import Sequence
from typing import Any

from patchwall_worker.languages.samples import Source, guessed_values

_CALLBACKS = (Source("(a) => a"), Source("(a) => String(a).charCodeAt(0) % 2 === 0"))
_EACH = "map|flatMap|filter|find|findIndex|some|every|forEach"
_OF_TEXT = r"\.(to(Lower|Upper)Case|trim|split|startsWith|endsWith|replace|localeCompare|padEnd)"
_MOST_FIELDS, _LONGEST_BODY = 20, 10_000


def likely(pattern: str, body: str) -> Sequence[Any]:
    """`pattern` is the parameter's name, or the braces that take it apart."""
    name, body = re.escape(pattern), body[:_LONGEST_BODY]
    if pattern.startswith("{"):
        needed = re.findall(r"[{,]\s*(\w+)\s*(?=[,}])", pattern)[:_MOST_FIELDS]
        fields = {each: _kind(each, body) for each in needed}
        return guessed_values(None, fields, {}) * (len(needed) == pattern.strip("{}, \n").count(",") + 1)
    # A callback with two arguments may be a comparison, whose rules a guess would break.
    if re.search(rf"(?<![\w$.]){name}\([^,()]*\)|\.({_EACH})\({name}[,)]", body):
        return _CALLBACKS
    takes_item = rf"\b{name}\s*\.(?:(?:{_EACH})\(\(?|reduce\(\(\w+, *)(\w+)|(\w+) of {name}\b"
    items = ("".join(found) for found in re.findall(takes_item, body))
    of_items = {key: kind for item in items for key, kind in _fields(item, body).items()}
    return guessed_values(_kind(name, body), _fields(name, body), of_items)


def _fields(name: str, body: str) -> dict[str, type | None]:
    read = re.findall(rf"(?<![\w$.]){name}\??\.(?!length\b|size\b)(\w++)(?!\()", body)
    return {each: _kind(rf"{name}\??\.{each}", body) for each in list(dict.fromkeys(read))[:_MOST_FIELDS]}


def _kind(expression: str, body: str) -> type | None:
    """By what stands before and after each use."""
    use = rf"(?<![\w$.]){expression}(?![\w$])"
    if re.search(use + _OF_TEXT, body):
        return str
    if re.search(rf"{use} (\*|/|%|-) | (\*|/|%|-) {use}(?![.\[(?])", body):
        return int
    tests = re.findall(rf"(?:!|if \(){use}(?=\)| \|\|| &&)|{use} \? ", body)
    return bool if tests and len(tests) == len(re.findall(use, body)) else None
