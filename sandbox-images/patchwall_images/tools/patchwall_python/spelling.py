"""Writes a value down, so that two trees' values can be compared as text."""

from __future__ import annotations

import dis
import enum
import hashlib
import itertools
import re
import traceback
from collections.abc import Iterator
from typing import Any

MOST_ITEMS, DEEPEST, LONGEST = 200, 8, 2000
OF_VALUES = ("datetime", "fractions", "uuid")
ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def capped(text: str) -> str:
    """Long texts that differ still do."""
    if len(text) <= LONGEST:
        return text
    return f"{text[:LONGEST]}... {hashlib.sha256(ascii(text).encode()).hexdigest()[:16]}"


def message_of(error: BaseException) -> str:
    return traceback.format_exception_only(type(error), error)[-1].partition(": ")[2].strip()


def is_raised(error: BaseException, folder: str = "") -> bool:
    """Whether a `raise` made it, in a file under that folder."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_statement: bool = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_statement and str(code.co_filename).startswith(folder)


class Spelling:
    """Equal for equal values: without addresses, the order of keys, or a float's last digits."""

    def __init__(self, *, uses_up: bool = True) -> None:
        """Without `uses_up`, an iterator keeps its items and counts as an object."""
        self.is_plain = True
        self._forms: set[str] = set()
        self._groups = (list, tuple, set, frozenset, *[Iterator] * uses_up)

    @property
    def form(self) -> str:
        """The names of its records and their fields. Empty if it holds any other object."""
        return "" if "" in self._forms else capped(" ".join(sorted(self._forms)))

    def of(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        if kind is float:
            return f"{round(value, 9) + 0.0:.11g}"  # A whole one is spelt as the integer that it equals.
        if kind in (type(None), bool, int, str, bytes):
            return repr(value)
        if isinstance(value, dict) and depth < DEEPEST:
            pairs = (f"{self.of(key, depth + 1)}: {self.of(each, depth + 1)}" for key, each in value.items())
            return f"{{{', '.join(sorted(pairs))}}}"
        if isinstance(value, self._groups) and depth < DEEPEST:
            some = itertools.islice(value, MOST_ITEMS) if isinstance(value, Iterator) else value
            items = [self.of(each, depth + 1) for each in some]
            if isinstance(value, (set, frozenset)):
                return f"{{{', '.join(sorted(items))}}}" if items else "set()"
            form = "[{}]" if isinstance(value, list) else "({})" if isinstance(value, tuple) else "iter([{}])"
            return form.format(", ".join(items) + "," * (isinstance(value, tuple) and len(items) == 1))
        return self._object(value, depth)

    def _object(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind.__module__ == "decimal" and kind.__name__ == "Decimal":
            number = self.of(float(value))
            return number if number.lstrip("-").isdigit() else f"Decimal('{number}')"
        if kind.__module__ in OF_VALUES and getattr(value, "tzinfo", None) is None:
            return repr(value)
        self.is_plain = False
        if isinstance(value, enum.Enum):
            self._forms.add(kind.__name__)
            return f"{kind.__name__}.{value.name}"
        if depth < DEEPEST and (fields := vars(kind).get("__dataclass_fields__")):
            public = (name for name, each in fields.items() if each.repr and each.compare and name[0] != "_")
            names = [name for name in public if hasattr(value, name)]
            self._forms.add(f"{kind.__name__}({', '.join(names)})")
            return (
                f"{kind.__name__}({', '.join(f'{n}={self.of(getattr(value, n), depth + 1)}' for n in names)})"
            )
        self._forms.add("")
        return ADDRESS.sub("", repr(value))
