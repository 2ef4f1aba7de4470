"""The names that a piece of compiled code can look up."""

from __future__ import annotations

import dis
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from inspect import getattr_static
from types import CodeType
from typing import Any, NamedTuple

IS_FUNCTION = 0x01
REFLECTION = frozenset({"globals", "locals", "eval", "exec", "modules", "__globals__", "f_globals"})
_HAS_NAME, _HAS_CONSTANT = frozenset(dis.hasname), frozenset(dis.hasconst)
_words, _has_space = re.compile(r"[^\W\d]\w*").findall, re.compile(r"\s").search
_is_dotted = re.compile(r"[\w.]*\w[.:]\w[\w.:]*").fullmatch
_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR", "DELETE_ATTR")
_FINDS_A_MODULE = frozenset({"__globals__", "__module__", "getmodule", "modules"})
_EXPLAINS = ("_saferepr", "_should_repr_global_name")
"""pytest gives these each name of an assertion that has failed, and also quotes the name."""


class Mentions(NamedTuple):
    """To define a name, or to import it as it is, is not yet to use it."""

    names: set[str]
    whole: set[str]
    """Those of `names` that serve for more than to get at one attribute, as `it` does in `dir(it)`."""
    imports: set[tuple[str, str]]
    """The module and the name of what is merely imported."""
    aliases: set[tuple[str, str]]
    """For each `as` of an import, the new name and the old."""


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


def _ends_of(strings: Iterable[str]) -> set[str]:
    """What each may lead to. The modules on the way of "pkg.module.name" are only passed through."""
    ends = set()
    for each in strings:
        words = _words(each)
        ends.update(words[-1:] if _is_dotted(each) and not _is_a_prefix(each) else words)
    return ends


def _is_a_prefix(dotted: str) -> bool:
    """The code may complete it, as in f"shop.rates.TIER{n}"."""
    owner, _, name = dotted.replace(":", ".").rpartition(".")
    module = sys.modules.get(owner)
    return name.endswith("_") or (module is not None and getattr_static(module, name, None) is None)


def _taken_whole(steps: list[tuple[str, Any]]) -> Iterator[str]:
    for at, ((how, name), (then, attribute)) in enumerate(zip(steps, steps[1:])):
        is_dotted = then in _ATTRIBUTE and not attribute.startswith("__")
        if how.startswith("LOAD") and not is_dotted:
            earlier = next((each for kind, each in steps[max(at - 2, 0) : at][::-1] if kind), "")
            yield from [name] * (earlier not in _EXPLAINS)


def _bound_by_imports(steps: list[tuple[str, Any]]) -> Iterator[str]:
    """In a function these are local variables, whose uses are not followed. `from a import b` binds no a."""
    for (_, wanted), (how, name) in zip(steps, steps[1:]):
        if how == "IMPORT_FROM" or (how == "IMPORT_NAME" and not wanted):
            yield from name.split(".")


def _quoted_by_pytest(steps: list[tuple[str, Any]]) -> set[str]:
    """The strings that the author did not write. pytest loads each twice, and first asks `locals` for it."""
    loads = Counter(_strings(value for how, value in steps if not how))
    for (_, value), (how, name) in zip(steps, steps[1:]):
        if how and name == "@py_builtins" and type(value) is str:
            loads[value] -= 2
    return {string for string, count in loads.items() if count <= 0}


def mentioned(code: CodeType, file: str) -> Mentions:
    return (_in_function if code.co_flags & IS_FUNCTION else _in_body)(code, _steps(code), file)


def _in_function(code: CodeType, steps: list[tuple[str, Any]], file: str) -> Mentions:
    names = {word for name in code.co_names for word in name.split(".")}
    strings = set(_strings(code.co_consts))
    quoted = set(_words(" ".join(strings)))
    imported = {word for how, name in steps if how.startswith("IMPORT") for word in name.split(".")}
    imported.update(_source_of(steps, at, file) for at, (how, _) in enumerate(steps) if how == "IMPORT_NAME")
    own_strings = strings - _quoted_by_pytest(steps) if _EXPLAINS[0] in names else strings
    whole = {*_taken_whole(steps), *_bound_by_imports(steps), *_ends_of(own_strings)}
    # A function may hold state itself.
    names.update(imported, quoted, () if code.co_name.startswith("test") else [code.co_name])
    if code.co_name == "load_tests" and "DocTestSuite" in names:
        whole = set()  # The doctests that it makes depend on their module's text.
    return Mentions(names, whole if _FINDS_A_MODULE.isdisjoint(names) else names, set(), set())


def _in_body(code: CodeType, steps: list[tuple[str, Any]], file: str) -> Mentions:
    """Of a module or a class."""
    # A decorator such as `patch` looks its target up later. A bare word is mostly one of `__all__`.
    dotted = list(filter(_is_dotted, _strings(code.co_consts)))
    used, whole = set(_words(" ".join(dotted))), _ends_of(dotted)
    imported, aliases, module = set(), set(), ""
    for at, ((how, name), (then, target)) in enumerate(zip(steps, steps[1:])):
        if how == "IMPORT_NAME":
            module = _source_of(steps, at, file)
            imported.add((module, ""))
            if steps[at - 1][1] == ("*",):
                whole.add(module)
            elif then[:5] == "STORE" and target != name.partition(".")[0]:
                aliases.add((target, module))
        elif how == "IMPORT_FROM":
            imported.add((module, name))
            if not then:  # A package on the way, as `b` is in `import a.b.c as d`.
                used.add(name)
            elif target != name:
                aliases.add((target, name))
        elif how not in ("", "STORE_NAME", "STORE_GLOBAL"):
            used.add(name)
    whole.update(_taken_whole(steps))
    return Mentions({*used, *whole, *(old for _, old in aliases)}, whole, imported, aliases)
