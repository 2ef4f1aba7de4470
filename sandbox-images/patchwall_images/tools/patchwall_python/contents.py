"""What an object holds, in a form that two processes can compare. It may run the project's code."""

from __future__ import annotations

import copyreg
import re
from _io import _IOBase
from collections import OrderedDict
from functools import cmp_to_key
from gc import get_referents
from json import JSONDecoder
from pathlib import PurePath
from struct import Struct
from types import BuiltinFunctionType, CodeType, FunctionType, GeneratorType, MethodType, MethodWrapperType
from typing import Any
from weakref import ref

SHOW_ALL = re.compile(
    r"object|list|tuple|cell|property|(static|class|instance)method|partial|mappingproxy|slice"
    r"|SimpleNamespace|o?dict_(keys|values|items)|GenericAlias|UnionType|Union|TypeVar\w*|ParamSpec\w*|Generic"
    r"|TypeAliasType|_tuplegetter|_local|ContextVar"
)
"""Native types that show the garbage collector all that they hold."""
ALSO_SHOW_ALL = (type(cmp_to_key(max)), type(JSONDecoder().scan_once))  # type: ignore[attr-defined]
"""Those whose names are too common to go by."""
TOLD_BY_THEIR_TEXT = re.compile(
    r"str|bytes|int|float|complex|\w+_descriptor|ellipsis|NotImplementedType|lock|RLock|NoDefaultType"
    r"|_lru_list_elem|_localdummy"  # The cache or the thread's store that holds one shows its content.
)
TOLD_BY_THEIR_FIELDS = {
    MethodType: ("__func__", "__self__"),
    BuiltinFunctionType: ("__qualname__", "__self__"),
    MethodWrapperType: ("__qualname__", "__self__"),
    Struct: ("format",),
}
_ADDRESS = re.compile(r"0x[0-9a-f]+|owner=\d+")
_mro_of, _dict_of = (vars(type)[key].__get__ for key in ("__mro__", "__dict__"))


class Opaque(Exception):
    """Native code keeps the object's state out of sight."""


def held_by(value: Any, native: Any) -> list[Any]:
    if native is object and issubclass(type(value), PurePath):  # It fills its fields when they are needed.
        return [str(value)]
    if type(value).__name__ == "_NamespacePath":  # It also counts how often the finders were reset.
        return list(value)
    if issubclass(native, dict):
        items = (OrderedDict if issubclass(native, OrderedDict) else dict).items(value)
        return [*(part for item in items for part in item), *_beside(value, native, dict)]
    if native in (set, frozenset):
        return [*sorted(native.__iter__(value), key=_rank), *_beside(value, native, native)]
    if native in TOLD_BY_THEIR_FIELDS:
        fields = [getattr(value, name) for name in TOLD_BY_THEIR_FIELDS[native]]
        return fields if type(value) is native else [*fields, *_attributes(value)]
    if (native is GeneratorType and not value.gi_frame) or (issubclass(native, _IOBase) and value.closed):
        return []
    if issubclass(native, ref):
        return [ref.__call__(value)]
    if SHOW_ALL.fullmatch(native.__name__) or issubclass(native, (BaseException, tuple, *ALSO_SHOW_ALL)):
        return [*_attributes(value), *get_referents(value)]
    if TOLD_BY_THEIR_TEXT.fullmatch(native.__name__):
        text = native.__repr__(value)
        return [text if native in (str, bytes) else _ADDRESS.sub("", text), *_attributes(value)]
    try:
        parts = copyreg.dispatch_table.get(type(value), lambda it: it.__reduce_ex__(4))(value)
        # After the state come iterators over the items.
        return [parts] if type(parts) is str else [*parts[:3], *(list(each or ()) for each in parts[3:5])]
    except Exception as error:
        raise Opaque from error


def _attributes(value: Any) -> list[Any]:
    """Asking for them also makes the collector show them in one way."""
    try:
        return [object.__getattribute__(value, "__dict__")]
    except Exception:
        return []


def _beside(value: Any, native: type, plain: type) -> list[Any]:
    """What an instance of a subclass holds besides its items."""
    if type(value) is plain:
        return []
    slots = (each for base in _mro_of(type(value)) for each in _dict_of(base).values() if type(each) is _SLOT)
    return [*_attributes(value), *(_slot(each, value) for each in slots)]


def _slot(member: Any, value: Any) -> Any:
    try:
        return member.__get__(value)
    except AttributeError:
        return None


_SLOT = type(vars(FunctionType)["__globals__"])


def _rank(member: Any) -> str:
    """Members of a set lie in the order of their addresses."""
    if issubclass(type(member), ref):
        member = ref.__call__(member)
    try:
        return _ADDRESS.sub("", repr(member))
    except Exception:
        return ""


def steps_of(code: CodeType) -> list[Any]:
    """Without its lines, and without the number that a probe adds."""
    constants = code.co_consts
    is_probed = len(constants) > 1 and type(constants[-2]).__name__ == "Marks"
    own = constants[:-2] if is_probed else constants
    return [code.co_code, code.co_names, [steps_of(each) if type(each) is CodeType else each for each in own]]


def parts_of_function(function: FunctionType, *, is_own: bool) -> list[Any]:
    code = function.__code__
    parts: list[Any] = [function.__qualname__, code.co_filename, code.co_name, function.__defaults__]
    parts += [function.__kwdefaults__, function.__closure__, function.__dict__ or None]
    if is_own:
        counts = code.co_posonlyargcount, code.co_argcount, code.co_kwonlyargcount
        parts += [*counts, *code.co_varnames[: sum(counts[1:])], code.co_flags, function.__doc__]
        try:
            parts.append(function.__annotations__ or None)
        except Exception:  # From Python 3.14 they are worked out now.
            parts.append(steps_of(vars(FunctionType)["__annotate__"].__get__(function).__code__))
    return parts
