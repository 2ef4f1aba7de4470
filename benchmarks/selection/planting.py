"""Small breaks of a checkout: in functions, constants, cached values and data files."""

import ast
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from patchwall_core.tree import EXECUTABLE, FILE, Tree
from patchwall_worker.languages.conventions import is_test_path

_ASIDE = re.compile(
    r"(^|/)(\.|(examples?|docs?|demo|scripts?)/|bench|setup\.|noxfile|[A-Z]+\b|pyproject|tox|uv\."
    r"|package(-lock)?\.json|pnpm|yarn)"
)
_KEEPS = re.compile(r"@[\w.]*(cache|memo|lazy)|\bglobal \w|_cache\b|\bcache\[")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_SCRIPT_BREAKS = (
    ("function", r"^(\s+return )[^;{(\[<]+(\(.*\))?;?$", r"\1undefined;"),
    ("function", r"^(\s.*) === ", r"\1 !== "),
    ("constant", r"^((export )?const \w+ = |  \w+: )(['\"])", r"\1\3X"),
    ("constant", r"^((export )?const \w+ = |  \w+ = )(\d+)\b", r"\g<1>1 + \3"),
)
Function = ast.FunctionDef | ast.AsyncFunctionDef
KINDS = ("cached", "constant", "data", "function")


class Break(NamedTuple):
    kind: str
    path: str
    line: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def with_breaks(base: Tree, planted: Collection[Break]) -> Tree:
    files = {each.path: base.read(each.path).decode().split("\n") for each in planted}
    for each in planted:
        files[each.path][each.line - 1] = each.text
    return base.with_files({path: "\n".join(lines) for path, lines in files.items()})


def breaks(base: Tree, seed: int, kinds: Collection[str] = KINDS) -> Iterator[Break]:
    """The kinds take turns, and so do the files of a kind."""
    chance, found = random.Random(seed), defaultdict[str, dict[str, list[tuple[int, str]]]](dict)
    for path, text in _texts(base):
        in_code = _in_code if path.endswith(".py") else _in_script if _SCRIPT.search(path) else None
        edits = _in_data(text) if not in_code else () if is_test_path(path) else in_code(text)
        for kind, line, broken in edits:
            found[kind].setdefault(path, []).append((line, broken))

    def of_kind(kind: str) -> Iterator[Break]:
        files = chance.sample(sorted(found[kind].items()), len(found[kind]))
        turns = itertools.zip_longest(*([(p, *e) for e in chance.sample(es, len(es))] for p, es in files))
        return (Break(kind, *edit) for edit in itertools.chain.from_iterable(turns) if edit)

    yield from filter(None, itertools.chain.from_iterable(itertools.zip_longest(*map(of_kind, kinds))))


def _texts(base: Tree) -> Iterator[tuple[str, str]]:
    for path, entry in sorted(base.entries.items()):
        if entry.mode in (FILE, EXECUTABLE) and not _ASIDE.search(path):
            text = base.read(path).decode(errors="replace")
            if not re.search("[\0\r\ufffd]", text):
                yield path, text


def _in_data(text: str) -> Iterator[tuple[str, int, str]]:
    for number, line in enumerate(text.split("\n")[:200], 1):
        if re.search(r"\w", line) and not line.lstrip().startswith("#"):
            yield "data", number, re.sub(r"\w+(?=\W*$)", "[broken", line, count=1)


def _in_script(text: str) -> Iterator[tuple[str, int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        for kind, old, new in _SCRIPT_BREAKS:
            if (broken := re.sub(old, new, line)) != line and not line.lstrip().startswith(("*", "//")):
                yield kind, number, broken


def _in_code(text: str) -> Iterator[tuple[str, int, str]]:
    try:
        module = ast.parse(text)
    except SyntaxError:
        return
    lines, functions = text.split("\n"), [n for n in ast.walk(module) if isinstance(n, Function)]
    keeping = [function for function in functions if _KEEPS.search(ast.unparse(function))]
    called = {getattr(n, "id", "") for function in keeping for n in ast.walk(function)}
    kinds = {
        node: "cached" if function in keeping or function.name in called else "function"
        for function in functions
        for statement in function.body
        for node in ast.walk(statement)
    }
    docstrings = {node.value for node in ast.walk(module) if isinstance(node, ast.Expr)}
    for node in ast.walk(module):
        if isinstance(node, ast.Return) and node.value:
            target, new = node.value, "None"
        elif isinstance(node, ast.Compare):
            target, new = node, f"(not ({ast.unparse(node)}))"
        elif (
            isinstance(node, ast.Constant) and node not in docstrings and type(node.value) in (int, str, bool)
        ):
            value = node.value
            other = (
                not value
                if isinstance(value, bool)
                else value + 1
                if isinstance(value, int)
                else f"X{value!s}"
            )
            target, new = node, repr(other)
        else:
            continue
        line = lines[target.lineno - 1]
        if target.lineno == target.end_lineno and line.isascii() and 'f"' not in line and "f'" not in line:
            broken = line[: target.col_offset] + new + line[target.end_col_offset :]
            if broken != line:
                yield kinds.get(node, "constant"), target.lineno, broken
