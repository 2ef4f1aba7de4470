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
_is_dotted = re.compile(r"[\w.]*\w[.:]\w[\w.:]*").fullmatch


def _strings(constants: Any) -> Iterator[str]:
    """A string such as "pkg.module:name" may be looked up too."""
    for each in constants:
        if type(each) is str and len(each) < 200 and not _has_space(each):
            yield each
        elif type(each) in (tuple, frozenset):
            yield from _strings(each)


def _steps(code: CodeType) -> list[dis.Instruction]:
    # dis would spell out every constant.
    code = code.replace(co_consts=tuple(each if type(each) is int else None for each in code.co_consts))
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


def _source_of(steps: list[dis.Instruction], at: int, file: str) -> str:
    """The last part of the name of the module that is imported at this step."""
    level, folders = steps[at - 2].argval, file.split("/")[:-1]
    is_relative = type(level) is int and 0 < level <= len(folders)
    return steps[at].argval.rpartition(".")[2] or (folders[-level] if is_relative else "")


def mentioned(code: CodeType, file: str) -> tuple[set[str], set[tuple[str, str]]]:
    """The names that it uses, and the module and name of what it merely imports.

    To define a name, or to import it as it is, is not yet to use it.
    """
    if code.co_flags & IS_FUNCTION:
        names = {word for name in code.co_names for word in name.split(".")}
        names.update(() if code.co_name.startswith("test") else [code.co_name])  # It may hold state itself.
        steps = _steps(code) if "" in code.co_names else []  # `from . import it` names no package.
        names.update(_source_of(steps, at, file) for at, s in enumerate(steps) if s.opname == "IMPORT_NAME")
        return {*names, *_words(" ".join(_strings(code.co_consts)))}, set()
    # A decorator such as `patch` looks its target up later. A bare word is mostly one of `__all__`.
    used = set(_words(" ".join(filter(_is_dotted, _strings(code.co_consts)))))
    imported, module, steps = set(), "", _steps(code)
    for at, (step, following) in enumerate(zip(steps, steps[1:])):
        if step.opname == "IMPORT_NAME":
            module = _source_of(steps, at, file)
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
