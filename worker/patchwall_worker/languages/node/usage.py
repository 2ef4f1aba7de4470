"""What a parameter without a type is likely to hold, by what its function does with it."""

import re
from collections.abc import Sequence
from typing import Any

from patchwall_worker.languages.samples import Source, guessed_records

_CALLBACKS = (Source("(a) => a"), Source("(a) => String(a).charCodeAt(0) % 2 === 0"))
_EACH = "map|flatMap|filter|find|findIndex|some|every|forEach"
_OF_TEXT = re.compile(r"\.(to(Lower|Upper)Case|trim|split|startsWith|endsWith|replace|localeCompare|padEnd)")
_MOST_FIELDS, _LONGEST_BODY = 20, 10_000


def likely(pattern: str, body: str) -> Sequence[Any]:
    """`pattern` is the parameter's name, or the braces that take it apart."""
    name, body = re.escape(pattern), body[:_LONGEST_BODY]
    if pattern.startswith("{"):
        needed = re.findall(r"[{,]\s*(\w+)\s*(?=[,}])", pattern)[:_MOST_FIELDS]
        fields = {each: _is_text(each, body) for each in needed}
        return [own[0] for own in guessed_records(fields)] * (
            len(needed) == pattern.strip("{}, \n").count(",") + 1
        )
    # A callback with two arguments may be a comparison, whose rules a guess would break.
    if re.search(rf"(?<![\w$.]){name}\([^,()]*\)|\.({_EACH})\({name}[,)]", body):
        return _CALLBACKS
    takes_item = rf"\b{name}\s*\.(?:(?:{_EACH})\(\(?|reduce\(\(\w+, *)(\w+)|(\w+) of {name}\b"
    items = ("".join(found) for found in re.findall(takes_item, body))
    own = [records[0] for records in guessed_records(_fields(name, body))]
    return own or guessed_records({key: kind for item in items for key, kind in _fields(item, body).items()})


def _fields(name: str, body: str) -> dict[str, bool]:
    read = re.findall(rf"(?<![\w$.]){name}\??\.(?!length\b|size\b)(\w++)(?!\()", body)
    return {each: _is_text(each, body) for each in list(dict.fromkeys(read))[:_MOST_FIELDS]}


def _is_text(name: str, body: str) -> bool:
    return bool(re.search(rf"\b{name}{_OF_TEXT.pattern}", body))
