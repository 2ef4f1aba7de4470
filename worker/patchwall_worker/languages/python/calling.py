"""Python's functions, as the behaviour stage calls them."""

import ast
import json
import posixpath
import re
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Callee, Calling, Function, Names, Records, Turn, Witnessed
from patchwall_worker.languages.inputs import DEEPEST, NO_VALUE, USUAL, Parameter, Source, Values, is_rounded
from patchwall_worker.languages.python.files import module_of
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.runners.pytest import PRELOAD, START
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import BUILD, Outcome

_MOST_RECORDS, _LONGEST_RECORD = 10_000, 100_000
_UNREADABLE = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)
_SEQUENCES = re.compile(r"(?i)(mutable)?(list|sequence|iterable|collection)")
_WITNESSED = TypeAdapter(tuple[str, int, str, int, str, CallResult])
_OF_THE_LIBRARY = {
    "date": [f"datetime.date({day})" for day in ("2024, 1, 6", "2024, 2, 29", "2023, 12, 31", "2025, 7, 1")],
    "datetime": [
        f"datetime.datetime({at})"
        for at in ("2024, 1, 6, 0, 0", "2024, 2, 29, 12, 30", "2023, 12, 31, 23, 59")
    ],
    "timedelta": [
        f"datetime.timedelta({span})" for span in ("seconds=90", "0", "days=2, hours=3", "seconds=-1")
    ],
    "Decimal": [f"decimal.Decimal('{number}')" for number in ("2.5", "0", "1.005", "-3", "100")],
}
_CONSTRUCTORS = ("__init__", "__new__")
_RECORDED = re.compile(r"\brecorded_\d+\b")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef


class PythonCalling(Calling):
    constructor = "__init__"

    def __init__(self, base: Tree, patched: Tree, edits: Sequence[Edit], layout: Layout) -> None:
        super().__init__(base, patched, edits)
        self._layout = layout
        self._objects: dict[str, tuple[Source, str]] = {}
        """The name and the printed form of each pickle. Only the sandbox ever loads one."""

    def functions(self, tree: Tree, path: str) -> Mapping[Names, Function]:
        module = module_of(tree, path) if path.endswith(".py") else None
        body = module.body if module else []
        classes = [node for node in body if isinstance(node, ast.ClassDef)]
        constants = [
            each for node in body if isinstance(node, ast.Assign | ast.AnnAssign) for each in _constants(node)
        ]
        found: dict[Names, Function] = {
            (node.name,): _function(node, constants) for node in body if isinstance(node, _Definition)
        }
        for owner in classes:
            if any("dataclass" in ast.dump(mark) for mark in owner.decorator_list):
                found[owner.name, self.constructor] = _fields(owner)
            # A property's getter comes before its setter, and the real method after its overloads.
            methods = [node for node in owner.body if isinstance(node, _Definition)]
            methods.sort(
                key=lambda node: any(getattr(m, "id", "") == "property" for m in node.decorator_list)
            )
            found |= {(owner.name, node.name): _function(node, constants, in_class=True) for node in methods}
        return found

    def records(self, shell: Shell | None) -> Records:
        """The sandbox wrote them, so they are only ever read as literals."""
        if not shell:
            return {}
        starts, found = self._starts(shell, on_base=False), defaultdict(list)
        for line in _lines(shell, "calls"):
            with suppress(*_UNREADABLE, KeyError):
                file, first_line, arguments, pickled = ast.literal_eval(line.decode())
                objects = {
                    name: self._named(*each) for name, each in dict(pickled).items() if self.sees_state
                }
                found[starts[file, first_line]].append(dict(arguments) | objects)
        return found

    def _named(self, pickle: object, printed: object) -> Source:
        fresh = Source(f"recorded_{len(self._objects)}"), str(printed)
        return self._objects.setdefault(str(pickle), fresh)[0]

    def shown(self, code: str) -> str:
        printed = {name.text: text for name, text in self._objects.values()}
        return _RECORDED.sub(lambda found: printed.get(found[0], found[0]), code)

    def records_in(self, code: str) -> Records:
        found = defaultdict[tuple[str, Names], list[Values]](list)
        for line in code.split("\n"):
            with suppress(*_UNREADABLE), warnings.catch_warnings(action="ignore"):
                for call in (n for n in ast.walk(ast.parse(line.strip())) if isinstance(n, ast.Call)):
                    name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
                    for path, names, _ in (each for each in self.chosen if each[1][-1] == name):
                        order = (each.name for each in self.files[path][1][names].parameters)
                        given = (
                            *zip(order, call.args, strict=False),
                            *((k.arg or "", k.value) for k in call.keywords),
                        )
                        found[path, names].append({key: ast.literal_eval(value) for key, value in given})
        return found

    def witnessed(self, shell: Shell, *, on_base: bool) -> Mapping[Witnessed, CallResult]:
        starts, found = self._starts(shell, on_base=on_base), {}
        for line in _lines(shell, "results"):
            with suppress(ValueError, KeyError):
                file, first_line, test, turn, arguments, result = _WITNESSED.validate_json(line)
                found[Witnessed(*starts[file, first_line], test, turn, arguments)] = result
        return found

    def _starts(self, shell: Shell, *, on_base: bool) -> dict[tuple[str, int], tuple[str, Names]]:
        return {
            (posixpath.join(shell.cwd, path), function.lines.start): (path, names)
            for path, (old, new) in self.files.items()
            for names, function in (old if on_base else new).items()
        }

    def arguments(self, parameters: Sequence[Parameter], values: Values) -> str | None:
        parts, by_name = [], False
        for each in parameters:
            by_name |= each.name not in values or each.passed == "name"
            if each.name in values and by_name and each.passed == "position":
                return None
            if each.name in values:
                parts.append(f"{each.name}=" * by_name + _source(values[each.name]))
        return ", ".join(parts)

    def run(self, shell: Shell, turn: Turn, callees: Sequence[Callee], secret: str) -> Outcome:
        layout, pairs = self._layout, zip(callees, self.numbered(callees, turn), strict=True)
        order = {
            "functions": [[layout.module_name(each.path), calls] for each, calls in pairs],
            "objects": {name.text: pickle for pickle, (name, _) in self._objects.items()},
            "sees_state": self.sees_state,
            "secret": secret,
            "under_test": turn.under_test,
            "coverage": list(self.files) if turn.is_measured else [],
            "tree": layout.for_import(self.base.changed(turn.tree)),
        }
        return shell.run(
            [*START, "calls"],
            stdin=json.dumps(order).encode(),
            variables={"PYTHONHASHSEED": "7"} if turn.seeks_chance else None,
            # The interpreter that runs are forked from has pytest loaded.
            preload=PRELOAD if turn.under_test and not turn.seeks_chance else None,
        )

    def full_name(self, callee: Callee) -> str:
        return ".".join([self._layout.module_name(callee.path), *callee.names])

    def is_public(self, callee: Callee) -> bool:
        """A name of a private module is public if a package hands it on."""
        if any(name.startswith("_") and name not in _CONSTRUCTORS for name in callee.names):
            return False
        packages = (self.base.text(path) for path in self.base if path.endswith("__init__.py"))
        is_private = "._" in f".{self._layout.module_name(callee.path)}"
        return not is_private or any(
            re.search(rf"\b{callee.names[0]}\b|import \*", text) for text in packages
        )

    def as_test(self, callee: Callee, call: str, value: str) -> str:
        module = self._layout.module_name(callee.path)
        if (
            (expected := _literal(value)) is NO_VALUE
            or is_rounded(value)
            or not _needs_only(call, callee.names[0])
            or not all(map(str.isidentifier, module.split(".")))
        ):
            return ""
        heading = f"def test_{'_'.join(callee.names).lower()}_keeps_its_result():"
        check = f"assert {call} == {_source(expected)}"
        return f"from {module} import {callee.names[0]}\n\n\n{heading}\n    {check}\n"


def _needs_only(call: str, name: str) -> bool:
    with suppress(*_UNREADABLE):
        return {node.id for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name)} <= {name, "set"}
    return False


def _lines(shell: Shell, name: str) -> list[bytes]:
    written = b"".join(shell.sandbox.read(f"{BUILD}/reach/{name}").values())
    return [line for line in written.split(b"\n", _MOST_RECORDS)[:-1] if len(line) <= _LONGEST_RECORD]


def _function(node: _Definition, shared: Sequence[Any], *, in_class: bool = False) -> Function:
    marks = {getattr(each, "id", None) or getattr(each, "attr", "") for each in node.decorator_list}
    own, is_static = node.args, "staticmethod" in marks
    positional = [*own.posonlyargs, *own.args]
    defaults: list[ast.expr | None] = [None] * (len(positional) - len(own.defaults)) + [*own.defaults]
    ways = {**dict.fromkeys(own.posonlyargs, "position"), **dict.fromkeys(own.kwonlyargs, "name")}
    pairs = zip([*positional, *own.kwonlyargs], [*defaults, *own.kw_defaults], strict=True)
    parameters = [_parameter(a.arg, a.annotation, default, ways.get(a, "either")) for a, default in pairs]
    if own.vararg and not own.defaults:  # It gets three values.
        rest = [_parameter(f"*{place}", own.vararg.annotation, None, "position") for place in range(3)]
        parameters[len(positional) : len(positional)] = rest
    is_odd = in_class and (node.name.startswith("__") or bool(marks - {"staticmethod", "classmethod"}))
    kind: Any = "other" if is_odd else "method" if in_class and not marks else "function"
    kind = "property" if in_class and marks & {"property", "cached_property"} else kind
    words = frozenset(getattr(each, "id", None) or getattr(each, "attr", "") for each in ast.walk(node))
    return Function(
        lines=range(min(each.lineno for each in (node, *node.decorator_list)), (node.end_lineno or 0) + 1),
        parameters=parameters[in_class and not is_static :],
        constants=[*_constants(node), *shared],
        words=words,
        stores=any(isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load) for n in ast.walk(node)),
        kind="constructor" if in_class and node.name in _CONSTRUCTORS else kind,
    )


def _fields(owner: ast.ClassDef) -> Function:
    """The constructor that a dataclass is given."""
    fields = [
        (n.target.id, n)
        for n in owner.body
        if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)
    ]
    parameters = [_parameter(name, node.annotation, node.value, "name") for name, node in fields]
    return Function(range(0), parameters, (), frozenset(), "other")


def _parameter(name: str, annotation: ast.expr | None, default: ast.expr | None, passed: str) -> Parameter:
    is_declared = annotation is not None and getattr(annotation, "id", "") not in ("Any", "object")
    return Parameter(
        name,
        samples=_samples(annotation) if is_declared else None,
        is_optional=default is not None,
        default=_literal(default) if default else NO_VALUE,
        is_closed=is_declared
        and ("Literal" in ast.dump(annotation or ast.Pass()) or not _samples(annotation)),
        passed=passed,
        declared=getattr(annotation, "id", ""),
    )


def _constants(node: ast.AST) -> list[Any]:
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]


def _literal(source: ast.expr | str) -> Any:
    try:
        value = ast.literal_eval(source)
        repr(value)  # A number may be too long to write.
    except _UNREADABLE:
        return NO_VALUE
    return NO_VALUE if value is Ellipsis else value


def _source(value: Any) -> str:
    """A set's own order changes from process to process."""
    return f"{{{', '.join(sorted(map(repr, value)))}}}" if isinstance(value, set) and value else repr(value)


def _samples(annotation: ast.expr | None, depth: int = 0) -> list[Any]:
    """A few values of a type. There are none of one that is no plain data."""
    if annotation is None or depth > DEEPEST + 1:
        return []
    if isinstance(annotation, ast.Constant):
        return [None] * (annotation.value is None)
    if isinstance(annotation, ast.BinOp):
        return _samples(annotation.left, depth + 1) + _samples(annotation.right, depth + 1)
    outer, inner = (
        (annotation.value, annotation.slice) if isinstance(annotation, ast.Subscript) else (annotation, None)
    )
    name = getattr(outer, "id", None) or getattr(outer, "attr", "")
    parts = inner.elts if isinstance(inner, ast.Tuple) else [inner] if inner else []
    if name in _OF_THE_LIBRARY:
        return list(map(Source, _OF_THE_LIBRARY[name]))
    if name == "Literal":
        return [value for value in map(_literal, parts) if value is not NO_VALUE]
    held = [_samples(part, depth + 1) for part in parts]
    if name == "Callable" and len(parts) == 2:
        takes_its_result = ast.dump(parts[1]) in map(ast.dump, getattr(parts[0], "elts", [])[:1])
        results = ["a[0]"] * takes_its_result + list(map(_source, held[1]))
        return [Source(f"lambda *a: {result}") for result in results]
    if name in ("Optional", "Union"):
        return [value for values in held for value in values] + [None] * (name == "Optional")
    if _SEQUENCES.fullmatch(name) and held and held[0]:
        return [held[0][2::-1]]
    if name.lower() == "tuple" and held and all(held):
        return [tuple(values[0] for values in held)]
    if name.lower() in ("dict", "mapping") and len(held) == 2 and type(next(iter(held[0]), [])) in USUAL:
        return [dict(zip(held[0][:2], held[1], strict=False))]
    return next((values[:3] for kind, values in USUAL.items() if kind.__name__ == name), [])
