"""Where a function or class comes from."""

from __future__ import annotations

import ast
import functools
import sys
from types import FunctionType, MethodType
from typing import Any


def unwrapped(value: Any) -> Any:
    for _ in range(8):
        if isinstance(value, (MethodType, classmethod, staticmethod)):
            value = value.__func__
        elif isinstance(value, (functools.partial, functools.partialmethod)):
            value = value.func
        elif isinstance(value, property):
            value = value.fget
        else:
            break
    return value


def home_of(value: Any) -> dict[str, Any]:
    """The globals of the module that defined it. Unlike its name, functools.wraps does not copy them."""
    value = unwrapped(value)
    if isinstance(value, FunctionType):
        return value.__globals__
    module = sys.modules.get((value if isinstance(value, type) else type(value)).__module__)
    return getattr(module, "__dict__", {})


def is_code(value: Any) -> bool:
    return callable(value) or hasattr(type(value), "__get__")


@functools.lru_cache(maxsize=4)
def plain_definitions(file: str) -> set[str]:
    """The functions and methods of a file that no decorator or later assignment can have replaced."""
    try:
        with open(file, "rb") as source:
            module = ast.parse(source.read())
    except (OSError, SyntaxError, ValueError):
        return set()
    scopes = {"": module.body}
    for node in module.body:
        if isinstance(node, ast.ClassDef) and not (node.decorator_list or node.keywords):
            scopes[f"{node.name}::"] = node.body
    assigned = {n.id for n in ast.walk(module) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return {
        prefix + node.name
        for prefix, body in scopes.items()
        for node in body
        if isinstance(node, ast.FunctionDef) and not node.decorator_list and node.name not in assigned
    }
