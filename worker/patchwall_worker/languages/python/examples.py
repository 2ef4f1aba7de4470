"""A claim's examples in Python."""

import ast
import builtins
import json
import posixpath
import re
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import EXAMPLE, TREE, Examples, Session, Step
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.runners.pytest import PRELOAD, START
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import Outcome

_PRYING = re.compile(
    r"_?(sys|os|posix|gc|ctypes|inspect|dis|subprocess|multiprocessing|importlib|pkgutil|runpy|builtins|traceback"
    r"|linecache|marshal|shutil|glob|mmap|fcntl|socket|signal|resource|pydoc|pdb|timeit|secrets|u?random|uuid[14]"
    r"|eval|exec|globals|locals|vars|dir|help|hasattr|getattr|attrgetter|methodcaller|CodeType|FunctionType"
    r"|l?stat|exists|iterdir|rglob|FileIO|now|utcnow|today|monotonic\w*|perf_counter\w*|time_ns|mkd?s?temp)"
    r"|__(?!(name|class|init|main|future|len|repr|str|eq|hash|iter|call|getitem|enter|exit|slots)__)\w+__"
    r"|(f|tb|co|gi|cr)_(back|globals|locals|code|frame|lineno|consts|names|filename)"
)
_PRYING_UNLESS_ATTRIBUTE = {"time", "compile"}
_NO_SUCH_NAME = {"AttributeError", "ImportError", "ModuleNotFoundError", "NameError"}
"""Code that catches one of these asks whether a name exists."""
_VERSION = re.compile(r"(print\()?[\w.]+\.(__version__|version)\)?")
_USUAL = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    **{name: f"from datetime import {name}" for name in ("date", "timedelta", "timezone")},
    "Decimal": "from decimal import Decimal",
    "Fraction": "from fractions import Fraction",
    "Path": "from pathlib import Path",
    "StringIO": "from io import StringIO",
}
_IMPORT = re.compile(r"^(?:[ \t]*>>> )?(?:from (\w[\w.]*) )?import (\([^()]*\)|[\w., ]+)", re.M)
_DEFINITION = re.compile(r"^(?:(?:async )?def |class )(\w+)|^(\w+)(?::[^=\n]+)? = ", re.M)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MOST_CANDIDATES = 8
_RUNS_A_SCRIPT = (
    "import runpy, sys; sys.path[0] = sys.argv.pop(1); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)
"""As a module, since a command that names a changed file is taken to read it."""
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_ENTRY_POINT = re.compile(r"""(?<![\w.-])([\w.-]++)["']? *= *["']?(\w+)[\w.]*+ *: *\w""")


class PythonExamples(Examples):
    tags = frozenset(
        {"python", "python3", "py", "py3", "pycon", "ipython", "ipython3", "doctest", "python-repl"}
    )
    prompt = re.compile(r">>>(?: |$|(?=\w))|In ?\[[\d ]*\]: ?")
    continuation = re.compile(r" *\.{3,}:(?: |$)|\.\.\.(?: |$)")
    comment, suffixes = "#", (".py",)
    interpreter, evaluates = re.compile(r"(\S*/)?(python[\d.]*|py)"), ("-c",)

    def __init__(self, base: Tree, layout: Layout) -> None:
        self._base, self._layout = base, layout

    def program(self, words: Sequence[str]) -> tuple[str, ...] | None:
        if not self.interpreter.fullmatch(words[0]):
            return tuple(words) if words[0] in self._scripts else None
        is_own = words[1:2] == ["-m"] and "".join(words[2:3]).partition(".")[0] in self._layout.own_names
        if is_own:
            return ("python", *words[1:])
        path = "".join(words[1:2]).removeprefix("./")
        is_script = path.endswith(".py") and path in self._base and self._layout.role(path) == "source"
        folder, name = posixpath.split(f"{TREE}/{path.removesuffix('.py')}")
        return ("python", "-c", _RUNS_A_SCRIPT, folder, name, *words[2:]) if is_script else None

    @cached_property
    def _scripts(self) -> set[str]:
        """Every manifest spells an entry point alike, and `setup.py` cannot be run here."""
        manifests = (self._base.text(path) for path in _MANIFESTS if path in self._base)
        found = (each for text in manifests for each in _ENTRY_POINT.findall(text))
        return {name for name, module in found if module in self._layout.own_names}

    def parse(self, code: str) -> list[Step] | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse(code).body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        if any(isinstance(node, ast.AnnAssign) and not node.value for node in body):
            return None  # "Expected: 3"
        lines, steps = code.encode().split(b"\n"), []
        for node in body:
            source = ast.get_source_segment(code, node) or ""
            rest = lines[(node.end_lineno or 1) - 1][node.end_col_offset :].decode().lstrip("; ")
            if getattr(node, "decorator_list", None):
                source = code[: code.index(source)].lstrip() + source
            if not _VERSION.fullmatch(source):
                steps.append(_step(node, source, rest[1:] if rest.startswith("#") else ""))
        return steps

    def imports(self, steps: Sequence[Step], claim: str, patched: Tree) -> Mapping[str, Any]:
        layout, names = self._layout, Session(steps).unbound
        found = defaultdict[str, list[str]](list)
        for name in names & {*layout.own_names}:
            found[name].append(f"import {name}")
        for name, statement in self._definitions(patched, self._base.changed(patched), names):
            found[name].append(statement)
        if names := names - found.keys() - vars(builtins).keys():
            paths = [path for path in patched if path.endswith((".py", ".md", ".rst"))]
            habits = Counter(each for path in paths for each in _imports(patched.text(path), names))
            public = [(name, f"from {top} import {name}") for name in names for top in layout.own_names[:2]]
            usual = [(name, _USUAL.get(name, f"import {name}")) for name in names if _is_usual(name)]
            ranked = [each for each, _ in habits.most_common()]
            for name, statement in (*ranked, *public, *usual, *self._definitions(patched, paths, names)):
                found[name].append(statement)
        candidates = {name: list(dict.fromkeys(each))[:_MOST_CANDIDATES] for name, each in found.items()}
        absent = re.findall(r"has no attribute \W?(\w+)", claim)
        return {
            "names": candidates,
            "absent": absent,
            "displays": sorted(set(re.findall(r"\b_repr_[a-z]+_\b", claim))),
        }

    def _definitions(self, tree: Tree, paths: Sequence[str], names: set[str]) -> Iterator[tuple[str, str]]:
        for path in paths:
            if path.endswith(".py") and path in tree and self._layout.role(path) == "source":
                module = self._layout.module_name(path)
                defined = {each[1] or each[2] for each in _DEFINITION.finditer(tree.text(path))}
                if all(map(str.isidentifier, module.split("."))):
                    yield from ((name, f"from {module} import {name}") for name in sorted(defined & names))
                    if (own := module.rpartition(".")[2]) in names:
                        yield own, f"import {module} as {own}"

    def run(self, shell: Shell, tree: Tree, session: Session) -> Outcome:
        layout = self._layout
        order = {
            **session.imports,
            "steps": [[step.code, sorted(step.uses), step.kind] for step in session.steps],
            "commands": session.commands(shell.cwd),
            "folder": session.folder,
            "secret": session.secret,
            "coverage": session.measured,
            "tree": layout.for_import(self._base.changed(tree)),
        }
        return shell.run([*START, "examples"], stdin=json.dumps(order).encode(), preload=PRELOAD)

    def coverage(self, tree: Tree, session: Session, events: Sequence[Any], step: int) -> TestRun:
        so_far = set(map(str, range(step + 1)))
        coverage: dict[str, dict[int, tuple[str, ...] | None]] = {}
        opened = {}
        for path, (executable, by_line) in next((e["reach"] for e in events if "reach" in e), {}).items():
            ran = {
                int(n): () if "" in by else (EXAMPLE,)
                for n, by in by_line.items()
                if so_far & {*by} or "" in by
            }
            if ran.pop(0, None):
                opened[path] = (EXAMPLE,)
            if executable is not None:
                coverage[path] = {number: ran.get(number) for number in executable}
        return TestRun(coverage=coverage, opened=opened)


def _is_usual(name: str) -> bool:
    return name in _USUAL or name in sys.stdlib_module_names


def _imports(text: str, names: set[str]) -> Iterator[tuple[str, str]]:
    """How a file, or a transcript in it, imports these names."""
    for module, listed in _IMPORT.findall(text):
        for item in listed.strip("()").split(","):
            words = item.split()
            if words and words[-1] in names and words[1:-1] in ([], ["as"]):
                yield words[-1], f"{f'from {module} ' * bool(module)}import {' '.join(words)}"


def _step(node: ast.stmt, source: str, comment: str) -> Step:
    nodes = list(ast.walk(node))
    names = [each for each in nodes if isinstance(each, ast.Name)]
    aliases = [each for each in nodes if isinstance(each, ast.alias)]
    defined = {each.name for each in nodes if isinstance(each, _DEFINITIONS)}
    stored = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
    stored |= {each.asname or each.name.partition(".")[0] for each in aliases}
    read = {each.id for each in names if isinstance(each.ctx, ast.Load)}
    modules = [each.name for each in aliases] + [getattr(node, "module", None) or "" for node in nodes]
    plain = {part for module in modules for part in module.split(".")} | read
    attributes = {each.attr for each in nodes if isinstance(each, ast.Attribute)}
    prying = sorted({*filter(_PRYING.fullmatch, plain | attributes), *(plain & _PRYING_UNLESS_ATTRIBUTE)})
    prying += sorted(read & _NO_SUCH_NAME)
    uses = read - defined - {each.arg for each in nodes if isinstance(each, ast.arg)}
    uses -= set() if isinstance(node, ast.Assign) else stored
    binds = {node.name} if isinstance(node, _DEFINITIONS) else stored
    return Step(source, _kind(node, nodes), frozenset(binds), frozenset(uses), comment, "".join(prying[:1]))


def _kind(node: ast.stmt, nodes: list[ast.AST]) -> Any:
    if isinstance(node, ast.Assert) or (isinstance(node, ast.FunctionDef) and _is_test(node)):
        return "assertion"
    if isinstance(node, _DEFINITIONS):
        return "definition"
    calls = [each.func for each in nodes if isinstance(each, ast.Call)]
    if any(isinstance(called, ast.Name) and called.id in ("print", "pprint") for called in calls):
        return "print"
    if isinstance(node, ast.Expr):
        return "call" if calls else "value"
    return "assignment" if isinstance(node, ast.Assign | ast.AnnAssign) else "other"


def _is_test(function: ast.FunctionDef) -> bool:
    return function.name.startswith("test") and not (function.args.args or function.decorator_list)
