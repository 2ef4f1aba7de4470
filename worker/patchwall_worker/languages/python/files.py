"""Reads a project's files leniently. They are untrusted, so what is malformed reads as empty."""

import ast
import configparser
import warnings
from functools import lru_cache
from typing import Any

import webencodings

from patchwall_core.tree import Tree
from patchwall_worker.languages.common.manifests import parse_toml as parse_toml

Table = dict[str, Any]
LARGEST_PARSED = 2_000_000


def text_of(tree: Tree, path: str) -> str:
    """PowerShell's `pip freeze >` writes UTF-16."""
    data = tree.read(path) if path in tree else b""
    text: str = webencodings.decode(data, "utf-8", errors="replace")[0]
    return text.replace("\r\n", "\n")


@lru_cache(maxsize=64)
def parse_ini(text: str) -> Table:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


@lru_cache(maxsize=32)
def parse_python(source: bytes) -> ast.Module | None:
    if len(source) > LARGEST_PARSED:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def module_of(tree: Tree, path: str) -> ast.Module | None:
    return parse_python(tree.read(path)) if path in tree else None


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> Table:
    found = value_at(value, *keys)
    return {str(key): each for key, each in found.items()} if isinstance(found, dict) else {}


def string(value: Any, *keys: str) -> str:
    found = value_at(value, *keys)
    return found.strip() if isinstance(found, str) else ""


def strings(value: Any, *keys: str) -> list[str]:
    """A list of strings, or the lines of one."""
    found = value_at(value, *keys)
    lines = found.splitlines() if isinstance(found, str) else found
    if not isinstance(lines, list | tuple):
        return []
    return [line.strip() for line in lines if isinstance(line, str) and line.strip()]
