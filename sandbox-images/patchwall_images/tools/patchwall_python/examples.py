"""Runs the steps of a claim's examples, as a REPL would, and reports what each one gave."""

from __future__ import annotations

import ast
import contextlib
import importlib
import inspect
import io
import json
import os
import re
import sys
import traceback
from types import ModuleType
from typing import Any

from . import places
from .bytecode import Pack
from .channel import Channel
from .imports import open_tree
from .reach import Reach
from .spelling import capped, is_raised, message_of
from .wheels import write_files

NOTHING = object()
PROJECT = (places.WORK, places.SITE)
FOLDER, LONGEST_OUTPUT = "/tmp/example", 20_000
LACKING = (OSError, ModuleNotFoundError, MemoryError)


class Repl:
    def __init__(self, imports: dict[str, list[str]], displays: list[str], absent: list[str]) -> None:
        self._imports, self._displays, self._absent = imports, displays, absent
        # Pickling and dataclasses look for a class in its module.
        sys.modules["__main__"] = ModuleType("__main__")
        self._names = vars(sys.modules["__main__"])
        self._loop: Any = None

    def run(self, code: str, uses: list[str], kind: str) -> dict[str, Any]:
        printed = io.StringIO()
        try:
            for name in uses:
                self._supply(name)
            self._import_submodules(code)
            with contextlib.redirect_stdout(printed):
                value = self._evaluate(code, kind)
                text = printed.getvalue()
                if value is NOTHING or kind == "assignment" or (value is None and text):
                    return {"text": capped(text)}
                self._names["_"] = value
                for display in self._displays:  # The claim's traceback comes from a notebook.
                    getattr(value, display, str)()
                return {"value": capped(repr(value)), "text": capped(text or str(value))}
        except BaseException as error:
            codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
            files = [code.co_filename for code in codes]
            own = [at for at, file in enumerate(files) if file.startswith(PROJECT)]
            return {
                "errors": [each.__name__ for each in type(error).__mro__[:-1]],
                "message": capped(message_of(error)),
                "way_out": [code.co_name for code in codes[own[-1] : own[-1] + 2]] if own else [],
                "in_project": any(file.startswith(PROJECT) for file in files),
                "is_accident": not is_raised(error) and files[-1].startswith(PROJECT),
                "lacking": isinstance(error, LACKING),
            }

    def _supply(self, name: str) -> None:
        for statement in self._imports.get(name, ()):
            if name not in self._names:
                with contextlib.suppress(Exception):
                    exec(statement, self._names)

    def _import_submodules(self, code: str) -> None:
        """People write `package.part.f()` after importing only the package. That may be the very fault."""
        for first, rest in re.findall(r"(?<![\w.])(\w+)((?:\.\w+)+)", code):
            module = self._names.get(first)
            for part in rest.split(".")[1:]:
                if not isinstance(module, ModuleType):
                    break
                if part not in vars(module) and part not in self._absent:
                    with contextlib.suppress(Exception):
                        importlib.import_module(f"{module.__name__}.{part}")
                module = vars(module).get(part)

    def _evaluate(self, code: str, kind: str) -> Any:
        module = ast.parse(code)
        [node] = module.body
        is_expression = isinstance(node, ast.Expr)
        source: Any = ast.Expression(node.value) if isinstance(node, ast.Expr) else module
        mode, flags = "eval" if is_expression else "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        compiled = compile(source, "<claim>", mode, flags, dont_inherit=True)
        value = eval(compiled, self._names)
        if compiled.co_flags & inspect.CO_COROUTINE:
            value = self._wait(value)
        if isinstance(node, ast.FunctionDef) and kind == "assertion":
            self._names[node.name]()
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            return self._names[node.targets[0].id]
        return value if is_expression else NOTHING

    def _wait(self, coroutine: Any) -> Any:
        self._loop = self._loop or importlib.import_module("asyncio").new_event_loop()
        return self._loop.run_until_complete(coroutine)


def run_command(argv: list[str], stdin: str) -> dict[str, Any]:
    import subprocess

    # Unbuffered, its two streams keep the order that they have in a terminal.
    variables = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        done = subprocess.run(
            argv, input=stdin.encode(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=variables
        )
    except OSError as error:
        return {"text": str(error), "exit_status": 127}
    return {"text": done.stdout.decode(errors="replace")[-LONGEST_OUTPUT:], "exit_status": done.returncode}


def enter_folder(files: dict[str, str]) -> None:
    os.makedirs(FOLDER, exist_ok=True)
    with contextlib.suppress(OSError):  # One name may be both a file's and a folder's.
        write_files(FOLDER, {name: text.encode("latin-1") for name, text in files.items()})
    os.chdir(FOLDER)
    sys.path.append(FOLDER)


def uses_project() -> bool:
    files = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    )
    return any(str(file).startswith(PROJECT) for file in files)


def main() -> None:
    order, leave = json.load(sys.stdin), os._exit
    send = Channel(order.pop("secret")).send
    sys.dont_write_bytecode = True
    with contextlib.suppress(ImportError):  # A project with its own test command may have no pytest.
        Pack([]).serve()
    open_tree(*order["tree"])
    sys.argv[:] = ["example.py"]
    reach = Reach(order["coverage"]) if order["coverage"] else None
    repl = Repl(order["names"], order["displays"], order["absent"])
    if order["folder"] is not None:
        enter_folder(order["folder"])
    for number, (code, uses, kind) in enumerate(order["steps"]):
        if reach:
            reach.switch_to(str(number))
        is_command = kind == "command"
        result = run_command(*order["commands"][number]) if is_command else repl.run(code, uses, kind)
        send({"step": number, **result, "uses_project": uses_project()})
    if reach:
        send({"reach": reach.finish()})
    leave(0)
