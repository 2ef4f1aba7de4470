"""Python's functions, as the behaviour stage calls them."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any, ClassVar

from pydantic import TypeAdapter

from patchwall_core.judging.behaviour import CallResult
from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import (
    SETTER,
    Callee,
    Calling,
    Function,
    Names,
    Records,
    Turn,
    Witnessed,
    logged,
)
from patchwall_worker.languages.inputs import KEYWORDS, NO_VALUE, Parameter, Source, Values, is_rounded
from patchwall_worker.languages.patterns import Pattern
from patchwall_worker.languages.python.files import module_of
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.usage import CALLBACKS, Definition, read_uses
from patchwall_worker.languages.python.values import UNREADABLE, Types, is_record, literal, name_of, source
from patchwall_worker.runners.pytest import PRELOAD, START
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import BUILD, Outcome

_WITNESSED = TypeAdapter(tuple[str, int, str, int, str, CallResult])
_MOST_IMPORTS = 30
_CONSTRUCTORS = ("__init__", "__new__")
_RECORDED = re.compile(r"\brecorded_\d+\b")


class PythonCalling(Calling):
    constructor, callbacks = "__init__", CALLBACKS
    named_in_errors: ClassVar[Mapping[str, object]] = {
        f"'{type(each).__name__}'": each for each in (None, 1, 1.5, "a", b"a", [1], (1,), {"a": 1})
    }
    asks_for_runner = re.compile(
        r"""["']_?(pytest|unittest)["'] (not )?in .{0,30}\bmodules\b"""
        r"""|\bmodules\.get\(["']_?(pytest|unittest)["']"""
        r"""|(get|getenv)\(["']PYTEST_(CURRENT_TEST|VERSION)|PYTEST_(CURRENT_TEST|VERSION)["'] (not )?in """
    )

    def __init__(self, base: Tree, patched: Tree, edits: Sequence[Edit], layout: Layout) -> None:
        super().__init__(base, patched, edits)
        self._layout = layout
        self._objects: dict[str, Source] = {}
        """The name of each pickle. Only the sandbox ever loads one."""
        self._printed: dict[str, str] = {}

    def functions(self, tree: Tree, path: str) -> Mapping[Names, Function]:
        module = module_of(tree, path) if path.endswith(".py") else None
        body = module.body if module else []
        classes = [node for node in body if isinstance(node, ast.ClassDef)]
        constants = [
            each for node in body if isinstance(node, ast.Assign | ast.AnnAssign) for each in _constants(node)
        ]
        types = Types([*_imported(tree, path, body), *body])
        top = {node.name: node for node in body if isinstance(node, Definition)}
        found: dict[Names, Function] = {
            (name,): _function(node, types, constants, top) for name, node in top.items()
        }
        for owner in classes:
            if is_record(owner):
                fields = types.fields(owner)
                found[owner.name, self.constructor] = Function(range(0), fields, (), frozenset(), "other")
            for node in (node for node in owner.body if isinstance(node, Definition)):
                if "deleter" not in (marks := _marks(node)):
                    name = node.name + SETTER * ("setter" in marks)
                    found[owner.name, name] = _function(node, types, constants, top, in_class=True)
        return found

    def records(self, shell: Shell | None) -> Records:
        """The sandbox wrote them, so they are only ever read as literals."""
        if not shell:
            return {}
        starts, found = self.starts(shell.cwd, on_base=False), defaultdict(list)
        for line in logged(shell, f"{BUILD}/reach/calls"):
            with suppress(*UNREADABLE, KeyError):
                file, first_line, arguments, pickled = ast.literal_eval(line.decode())
                objects = {
                    name: self._named(*each) for name, each in dict(pickled).items() if self.sees_state
                }
                found[starts[file, first_line]].append(dict(arguments) | objects)
        return found

    def _named(self, pickle: object, printed: object) -> Source:
        name = self._objects.setdefault(str(pickle), Source(f"recorded_{len(self._objects)}"))
        self._printed.setdefault(name.text, str(printed))
        return name

    def shown(self, code: str) -> str:
        return _RECORDED.sub(lambda found: self._printed.get(found[0], found[0]), code)

    def records_in(self, code: str) -> Records:
        found = defaultdict[tuple[str, Names], list[Values]](list)
        for line in code.split("\n"):
            with suppress(*UNREADABLE), warnings.catch_warnings(action="ignore"):
                for call in (n for n in ast.walk(ast.parse(line.strip())) if isinstance(n, ast.Call)):
                    name = name_of(call.func)
                    for path, names, _ in (each for each in self.chosen if each[1][-1] == name):
                        order = (each.name for each in self.files[path][1][names].parameters)
                        given = (
                            *zip(order, call.args, strict=False),
                            *((k.arg or "", k.value) for k in call.keywords),
                        )
                        found[path, names].append({key: ast.literal_eval(value) for key, value in given})
        return found

    def witnessed(self, shell: Shell, *, on_base: bool) -> Mapping[Witnessed, CallResult]:
        starts, found = self.starts(shell.cwd, on_base=on_base), {}
        for line in logged(shell, f"{BUILD}/reach/results"):
            with suppress(ValueError, KeyError):
                file, first_line, test, turn, arguments, result = _WITNESSED.validate_json(line)
                found[Witnessed(*starts[file, first_line], test, turn, arguments)] = result
        return found

    def arguments(self, parameters: Sequence[Parameter], values: Values) -> str | None:
        parts, by_name = [], False
        for each in parameters:
            by_name |= each.name not in values or each.passed == "name"
            if each.name in values and by_name and each.passed == "position":
                return None
            if each.name in values:
                label = KEYWORDS if each.name == KEYWORDS else f"{each.name}=" * by_name
                parts.append(label + source(values[each.name]))
        return ", ".join(parts)

    def run(self, shell: Shell, turn: Turn, callees: Sequence[Callee], secret: str) -> Outcome:
        layout, pairs = self._layout, zip(callees, self.numbered(callees, turn), strict=True)
        order = {
            "functions": [[layout.module_name(each.path), calls] for each, calls in pairs],
            "objects": {name.text: pickle for pickle, name in self._objects.items()},
            "may_stop": self.is_thorough,
            "sees_state": self.sees_state,
            "secret": secret,
            "under_test": turn.under_test,
            "explains": turn.explains,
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
            (expected := literal(value)) is NO_VALUE
            or is_rounded(value)
            or callee.names[-1].endswith(SETTER)
            or not _needs_only(call, callee.names[0])
            or not all(map(str.isidentifier, module.split(".")))
        ):
            return ""
        heading = f"def test_{'_'.join(callee.names).lower()}_keeps_its_result():"
        check = f"assert {call} == {source(expected)}"
        return f"from {module} import {callee.names[0]}\n\n\n{heading}\n    {check}\n"


def _imported(tree: Tree, path: str, body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The definitions of the types that it takes from the tree's other modules."""
    imports = [node for node in body if isinstance(node, ast.ImportFrom) and node.module]
    for node in imports[:_MOST_IMPORTS]:
        names = {each.name for each in node.names if each.name[0].isupper() and not each.asname}
        folders = PurePosixPath(path).parents
        folders = folders[node.level - 1 : node.level] if node.level else folders[::-1]
        files = (f"{folder / str(node.module).replace('.', '/')}.py" for folder in folders)
        if (
            names
            and (file := next(filter(tree.__contains__, files), None))
            and (module := module_of(tree, file))
        ):
            yield from (each for each in module.body if _defined_by(each) in names)


def _defined_by(node: ast.stmt) -> str:
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
    return node.name if isinstance(node, ast.ClassDef) else name_of(target)


def _needs_only(call: str, name: str) -> bool:
    with suppress(*UNREADABLE):
        return {node.id for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name)} <= {name, "set"}
    return False


def _function(
    node: Definition,
    types: Types,
    shared: Sequence[Any],
    top: Mapping[str, Definition],
    *,
    in_class: bool = False,
) -> Function:
    marks = _marks(node) - {"setter"}
    own, is_static = node.args, "staticmethod" in marks
    positional = [*own.posonlyargs, *own.args]
    defaults: list[ast.expr | None] = [None] * (len(positional) - len(own.defaults)) + [*own.defaults]
    ways = {**dict.fromkeys(own.posonlyargs, "position"), **dict.fromkeys(own.kwonlyargs, "name")}
    pairs = zip([*positional, *own.kwonlyargs], [*defaults, *own.kw_defaults], strict=True)
    parameters = [
        types.parameter(a.arg, a.annotation, default, ways.get(a, "either")) for a, default in pairs
    ]
    if own.vararg and not own.defaults:  # It gets three values.
        rest = [types.parameter(f"*{place}", own.vararg.annotation, None, "position") for place in range(3)]
        parameters[len(positional) : len(positional)] = rest
    parameters += [types.keywords(own.kwarg, node)] if own.kwarg else []
    is_odd = in_class and (node.name.startswith("__") or bool(marks - {"staticmethod", "classmethod"}))
    kind: Any = "other" if is_odd else "method" if in_class and not marks else "function"
    kind = "property" if in_class and marks & {"property", "cached_property"} else kind
    words = frozenset(map(name_of, ast.walk(node)))
    return Function(
        lines=range(min(each.lineno for each in (node, *node.decorator_list)), (node.end_lineno or 0) + 1),
        parameters=parameters[in_class and not is_static :],
        constants=[*_constants(node), *shared],
        words=words,
        read_uses=partial(read_uses, node, top),
        stores=any(isinstance(n, ast.Attribute) and not isinstance(n.ctx, ast.Load) for n in ast.walk(node)),
        kind="constructor" if in_class and node.name in _CONSTRUCTORS else kind,
    )


def _constants(node: ast.AST) -> list[Any]:
    nodes = list(ast.walk(node))
    calls = (
        each
        for each in nodes
        if isinstance(each, ast.Call) and name_of(getattr(each.func, "value", each)) == "re"
    )
    patterns = {given for call in calls for given in call.args[:1]}
    found = (each for each in nodes if isinstance(each, ast.Constant))
    return [
        Pattern(each.value) if each in patterns and isinstance(each.value, str) else each.value
        for each in found
    ]


def _marks(function: Definition) -> set[str]:
    return set(map(name_of, function.decorator_list))
