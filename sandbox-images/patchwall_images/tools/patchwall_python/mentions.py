"""The names that a piece of compiled code can look up."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any

IS_FUNCTION = 0x01
REFLECTION = frozenset({"globals", "locals", "eval", "exec", "modules", "__globals__", "f_globals"})
_words, _has_space = re.compile(r"[^\W\d]\w*").findall, re.compile(r"\s").search


def _in_strings(constants: Any) -> Iterator[str]:
    """A string such as "pkg.module:name" may be looked up too."""
    for each in constants:
        if type(each) is str and len(each) < 200 and not _has_space(each):
            yield from _words(each)
        elif type(each) in (tuple, frozenset):
            yield from _in_strings(each)


def mentioned(code: CodeType, package: str) -> tuple[set[str], set[tuple[str, str]]]:
    """The names that it uses, and the module and name of what it merely imports.

    To define a name, or to import it as it is, is not yet to use it.
    """
    if code.co_flags & IS_FUNCTION:
        names = {word for name in code.co_names for word in name.split(".")}
        names.update(() if code.co_name.startswith("test") else [code.co_name])  # It may hold state itself.
        return {*names, *_in_strings(code.co_consts)}, set()
    used, imported, module = set(), set(), ""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for step, following in zip(steps, steps[1:]):
        if step.opname == "IMPORT_NAME":
            module = step.argval.rpartition(".")[2] or package
            imported.add((module, ""))
            is_renamed = following.opname[:5] == "STORE" and following.argval != step.argval.partition(".")[0]
            if is_renamed or "IMPORT_STAR" in following.opname + following.argrepr:
                used.add(module)
        elif step.opname == "IMPORT_FROM":
            imported.add((module, step.argval))
            if following.argval != step.argval:
                used.add(step.argval)
        elif step.opcode in dis.hasname and step.opname not in ("STORE_NAME", "STORE_GLOBAL"):
            used.add(step.argval)
    return used, imported
