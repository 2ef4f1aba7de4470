"""Python's build: check the changed files' syntax, and add what an installation would have made."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import traceback
import warnings
from typing import Any

from . import bytecode, places
from .scripts import write_scripts
from .wheels import BuildFailed, build_products, write_files

REBUILT = f"{places.BUILD}/generated"
REBUILT_STAMP = f"{REBUILT}.stamp"
PLACED = f"{places.BUILD}/placed.json"


def main() -> None:
    request = json.load(sys.stdin)
    sound = bytecode.send_compiled(*request["send_compiled"]) if request["send_compiled"] else ()
    doubted = [(path, old) for path, old in request["check"].items() if path not in sound]
    if errors := [error for path, old in doubted if (error := _new_syntax_error(path, old))]:
        raise SystemExit("".join(errors))
    for folder in (places.SITE, places.SCRIPTS):
        shutil.rmtree(folder, ignore_errors=True)
    write_files(places.SITE, {name: text.encode() for name, text in request["metadata"].items()})
    write_scripts(places.SCRIPTS, request["scripts"])
    if request["recipe"] and os.path.exists(places.STAMP):
        _place_generated(_generate(request["recipe"], request["roots"]))
    if request["precompile"] and not os.path.exists(bytecode.PACK):
        with contextlib.suppress(ImportError):
            bytecode.write_pack(*request["precompile"])
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # Taking a preloaded interpreter apart costs more than the build.


def _syntax_error(path: str, source: bytes) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = f"{path}:{getattr(error, 'lineno', None) or 1}"
        detail = "".join(traceback.format_exception_only(type(error), error)[:-1])
        return f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}\n{detail}"
    return None


def _new_syntax_error(path: str, old: str | None) -> str | None:
    with open(path, "rb") as file:
        error = _syntax_error(path, file.read())
    return None if error and old is not None and _syntax_error(path, old.encode("latin-1")) else error


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def _generate(recipe: dict[str, Any], roots: list[str]) -> str:
    """The folder that holds this tree's generated files. They are made anew when their inputs changed."""
    for path in json.loads(_read(PLACED) or "[]"):
        if path not in recipe["tracked"]:
            with contextlib.suppress(FileNotFoundError):
                os.remove(path)
    if recipe["stamp"] == _read(places.STAMP):
        return places.GENERATED
    if recipe["stamp"] != _read(REBUILT_STAMP):
        try:
            products = build_products(recipe, roots)
        except BuildFailed as failure:
            raise SystemExit(str(failure)) from None
        lost = [p for p in _files(places.GENERATED) if p.endswith(".so") and p not in products.generated]
        if lost and not recipe["removes_inputs"]:
            # Projects with a fallback in Python swallow their compiler's errors.
            raise SystemExit(f"error: the build no longer makes {', '.join(lost)}.")
        shutil.rmtree(REBUILT, ignore_errors=True)
        write_files(REBUILT, products.generated)
        write_files("/", {REBUILT_STAMP: recipe["stamp"].encode()})
    return REBUILT


def _files(folder: str) -> list[str]:
    found = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(os.path.relpath(path, folder) for path in found)


def _place_generated(folder: str) -> None:
    placed = [path for path in _files(folder) if not os.path.lexists(path)]
    for path in placed:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        shutil.copyfile(os.path.join(folder, path), path)
    write_files("/", {PLACED: json.dumps(placed).encode()})
