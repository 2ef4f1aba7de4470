"""The names that a piece of compiled code can look up."""

from __future__ import annotations

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

IS_FUNCTION = 0x01
REFLECTION = frozenset({"globals", "locals", "eval", "exec", "modules", "__globals__", "f_globals"})
_HAS_NAME, _HAS_CONSTANT = frozenset(dis.hasname), frozenset(dis.hasconst)
_words, _has_space = re.compile(r"[^\W\d]\w*").findall, re.compile(r"\s").search
_is_dotted = re.compile(r"[\w.]*\w[.:]\w[\w.:]*").fullmatch


def _strings(constants: Any) -> Iterator[str]:
    """A string such as "pkg.module:name" may be looked up too."""
    for each in constants:
        if type(each) is str and len(each) < 200 and not _has_space(each):
            yield each
        elif type(each) in (tuple, frozenset):
            yield from _strings(each)


@lru_cache(maxsize=None)
def _flag_bits(opcode: int) -> int:
    """How many bits of this instruction's argument are no part of the name's number."""
    sample = compile("", "", "exec").replace(
        co_code=bytes([opcode, 8, *[0] * 40]), co_names=tuple("..2.1...0")
    )
    return int(next(dis.get_instructions(sample)).argval)


def _steps(code: CodeType) -> list[tuple[str, Any]]:
    """Each instruction with its name, constant or number. dis takes ten times as long."""
    steps: list[tuple[str, Any]] = []
    high, body = 0, code.co_code
    for opcode, low in zip(body[::2], body[1::2]):
        argument, high = high | low, (high | low) << 8 if opcode == dis.EXTENDED_ARG else 0
        if opcode in _HAS_NAME:
            steps.append((dis.opname[opcode], code.co_names[argument >> _flag_bits(opcode)]))
        elif opcode and not high:
            steps.append(("", code.co_consts[argument] if opcode in _HAS_CONSTANT else argument))
    return steps


def _source_of(steps: list[tuple[str, Any]], at: int, file: str) -> str:
    """The last part of the name of the module that is imported at this step."""
    level, folders = steps[at - 2][1], file.split("/")[:-1]
    is_relative = type(level) is int and 0 < level <= len(folders)
    return steps[at][1].rpartition(".")[2] or (folders[-level] if is_relative else "")


def mentioned(code: CodeType, file: str) -> tuple[set[str], set[tuple[str, str]]]:
    """The names that it uses, and the module and name of what it merely imports.

    To define a name, or to import it as it is, is not yet to use it.
    """
    if code.co_flags & IS_FUNCTION:
        names = {word for name in code.co_names for word in name.split(".")}
        names.update(() if code.co_name.startswith("test") else [code.co_name])  # It may hold state itself.
        steps = _steps(code) if "" in code.co_names else []  # `from . import it` names no package.
        names.update(_source_of(steps, at, file) for at, (how, _) in enumerate(steps) if how == "IMPORT_NAME")
        return {*names, *_words(" ".join(_strings(code.co_consts)))}, set()
    # A decorator such as `patch` looks its target up later. A bare word is mostly one of `__all__`.
    used = set(_words(" ".join(filter(_is_dotted, _strings(code.co_consts)))))
    imported, module, steps = set(), "", _steps(code)
    for at, ((how, name), (then, target)) in enumerate(zip(steps, steps[1:])):
        if how == "IMPORT_NAME":
            module = _source_of(steps, at, file)
            imported.add((module, ""))
            is_renamed = then[:5] == "STORE" and target != name.partition(".")[0]
            if is_renamed or steps[at - 1][1] == ("*",):
                used.add(module)
        elif how == "IMPORT_FROM":
            imported.add((module, name))
            if not then or target != name:
                used.add(name)
        elif how not in ("", "STORE_NAME", "STORE_GLOBAL"):
            used.add(name)
    return used, imported
