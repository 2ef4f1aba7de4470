"""The functions of JavaScript and TypeScript, as the behaviour stage calls them."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import PurePosixPath
from typing import Any, ClassVar

from pydantic import TypeAdapter
from tree_sitter import Node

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
from patchwall_worker.languages.common.cases import field, names_in, root_in
from patchwall_worker.languages.inputs import NO_VALUE, Parameter, Source, Values, is_rounded
from patchwall_worker.languages.node import installers
from patchwall_worker.languages.node.definitions import (
    EXPORTED,
    definitions,
    functions_in,
    marks_of,
    parameters_of,
    pattern_of,
    types_in_reach,
)
from patchwall_worker.languages.node.examples import entry_modules
from patchwall_worker.languages.node.probes import Probes
from patchwall_worker.languages.node.sources import SUFFIXES
from patchwall_worker.languages.node.usage import CALLBACKS, read_uses
from patchwall_worker.languages.node.values import children, is_closed, literal, samples, source
from patchwall_worker.languages.node.watching import LOG, read_value
from patchwall_worker.languages.patterns import Pattern
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.syntax import text_of, walk

_RECORDER = "\nfunction {name}(line) {{ globalThis.__patchwallRan({number}, line); }}\n"
_PRIVATE = re.compile(r"\b(?:private|protected)\s+(?:readonly\s+)?([\w$]+)")
_MOST_TEST_FILES, _MOST_WITNESSES, _MOST_COMPARED, _MOST_SHARED = 30, 3, 8, 200
_WITNESSED = TypeAdapter(tuple[str, int, int, str, CallResult])


class NodeCalling(Calling):
    constructor, new, callbacks = "constructor", "new ", CALLBACKS
    named_in_errors: ClassVar[Mapping[str, object]] = {"undefined": Source("undefined"), "null": None}
    asks_for_runner = re.compile(
        r"process\.env\.(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT)\b(?!\s*=[^=])"
        r"""|NODE_ENV\s*[!=]==?\s*["']test["']|typeof (jest|vi)\b"""
    )

    def __init__(self, base: Tree, patched: Tree, edits: Sequence[Edit], tests: Sequence[str]) -> None:
        super().__init__(base, patched, edits)
        self._tests = tests

    def functions(self, tree: Tree, path: str) -> Mapping[Names, Function]:
        if not path.endswith(SUFFIXES) or re.search(r"\.d\.[cm]?ts$", path):
            return {}
        root = root_in(tree, path)
        top = [node.child_by_field_name("declaration") or node for node in children(root)]
        aliases = types_in_reach(tree, path)
        values = (node for node in top if node.type in ("lexical_declaration", "variable_declaration"))
        shared = [each for node in values for each in _constants(node, ("arrow_function", "statement_block"))]
        found = functions_in(root)
        beside = {names[0]: node for names, node in found.items() if not names[1:]}
        return {
            names: _function(node, aliases, shared[:_MOST_SHARED], beside) for names, node in found.items()
        }

    def records(self, shell: Shell | None) -> Records:
        """The sandbox wrote them, so they are only read as JSON. Not every runner can be watched."""
        naming = self._naming(f"{name}(" for _, names, _ in self.chosen for name in names)
        found = self._literals([root_in(self.patched, test) for test in naming[:_MOST_TEST_FILES]])
        starts = self.starts(on_base=False)
        for line in logged(shell, LOG) if shell else ():
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                file, first_line, given = json.loads(line)
                path, names = starts[file, first_line]
                pairs = zip(self.files[path][1][names].parameters, given, strict=False)
                found[path, names].append({each.name: read_value(own[0]) for each, own in pairs if own})
        return found

    def witnessed(self, shell: Shell, *, on_base: bool) -> Mapping[Witnessed, CallResult]:
        """No call knows its test, so one is known by its arguments and its object, if those settle it."""
        starts, found = self.starts(on_base=on_base), defaultdict[Witnessed, set[CallResult]](set)
        for line in logged(shell, LOG):
            with suppress(ValueError, KeyError):
                file, first_line, state, arguments, result = _WITNESSED.validate_json(line)
                found[Witnessed(*starts[file, first_line], "a test", state, arguments)].add(result)
        return {call: results.pop() for call, results in found.items() if len(results) == 1}

    def tests_near(self, callees: Iterable[Callee]) -> tuple[str, ...]:
        own = list(callees)
        by_name = self._naming(each.names[0] for each in own)
        near = by_name or self._naming(PurePosixPath(each.path).stem for each in own) or self._tests
        return tuple(test for test in near if test in self.base)[:_MOST_WITNESSES]

    def _naming(self, words: Iterable[str]) -> list[str]:
        wanted = set(words)
        texts = ((test, self.patched.text(test)) for test in self._tests)
        return [test for test, text in texts if any(word in text for word in wanted)]

    def records_in(self, code: str) -> Records:
        return self._literals([root_in(Tree.of({"calls.ts": code}), "calls.ts")] if code else [])

    def _literals(self, roots: Sequence[Node]) -> dict[tuple[str, Names], list[Values]]:
        wanted = defaultdict[str, list[tuple[str, Names]]](list)
        for path, names, _ in self.chosen:
            wanted[names[-1]].append((path, names))
            wanted[names[0]] += [(path, (names[0], self.constructor))] * (len(names) > 1)
        found = defaultdict[tuple[str, Names], list[Values]](list)
        for node in (n for root in roots for n in walk(root)):
            called = field(node, "function") or field(node, "constructor")
            for path, names in wanted.get(called.rpartition(".")[2], ()):
                if function := self.files[path][1].get(names):
                    given = map(literal, children(node.child_by_field_name("arguments")))
                    pairs = zip(function.parameters, given, strict=False)
                    found[path, names].append({p.name: value for p, value in pairs if _fits(value, p)})
        return found

    def arguments(self, parameters: Sequence[Parameter], values: Values) -> str:
        given = [source(values[each.name]) if each.name in values else "undefined" for each in parameters]
        while given[-1:] == ["undefined"]:
            given.pop()
        return ", ".join(given)

    def run(self, shell: Shell, turn: Turn, callees: Sequence[Callee], secret: str) -> Outcome:
        paths = tuple(self.files)
        sources = Probes(turn.tree, paths if turn.is_measured else (), _RECORDER).tree
        pairs = zip(callees, self.numbered(callees, turn), strict=True)
        order = {
            "functions": [[each.path, calls] for each, calls in pairs],
            "files": {
                path: (sources.read(path) + _handing_over(turn.tree, path)).decode("latin-1")
                for path in paths
                if path in sources and path.endswith(SUFFIXES)
            },
            "paths": paths,
            "modules": entry_modules(turn.tree),
            "mayStop": self.is_thorough,
            "seesState": self.sees_state,
            "private": sorted({name for path in paths for name in _PRIVATE.findall(self.base.text(path))}),
            "secret": secret,
            "underTest": turn.under_test,
            "explains": turn.explains,
        }
        commands = [[*installers.MODULES, "link"], ["node", "--no-warnings", f"{WATCHER}/calls.cjs"]]
        return shell.run(
            ["sh", "-c", " && ".join(map(shlex.join, commands))], stdin=json.dumps(order).encode()
        )

    def full_name(self, callee: Callee) -> str:
        module = re.sub(r"^src/|(/index)?\.\w+$", "", callee.path)
        return ".".join([module.replace("/", "."), *callee.names])

    def is_public(self, callee: Callee) -> bool:
        if any(name.startswith(("_", "#")) for name in callee.names):
            return False
        exports = (node for node in children(root_in(self.base, callee.path)) if _exports(node))
        return any(callee.names[0] in _named_by(node) for node in exports)

    def as_test(self, callee: Callee, call: str, value: str) -> str:
        try:
            expected = json.dumps(json.loads(value))
        except (ValueError, RecursionError):
            return ""
        if is_rounded(value) or callee.names[-1].endswith(SETTER) or "new " in call.removeprefix("new "):
            return ""
        module, title = (
            json.dumps(f"./{callee.path}"),
            json.dumps(f"{'.'.join(callee.names)} keeps its result"),
        )
        imports = f'import assert from "node:assert";\nimport {{ {callee.names[0]} }} from {module};\n'
        check = f"assert.deepEqual(await {call}, {expected});"
        return f"{imports}\ntest({title}, async () => {{\n  {check}\n}});\n"


def _fits(value: object, parameter: Parameter) -> bool:
    """A test may call another function of the same name."""
    return value is not NO_VALUE and (not parameter.samples or _kind(value) in map(_kind, parameter.samples))


def _kind(value: object) -> type:
    return int if isinstance(value, float) else list if isinstance(value, tuple) else type(value)


def _handing_over(tree: Tree, path: str) -> bytes:
    """A last line for the file, through which calls reach its functions however they are exported."""
    own = ", ".join(f"{name}: {given}" for name, given, _ in definitions(root_in(tree, path)))
    return f"\n;globalThis.__patchwallOwn({json.dumps(path)}, {{ {own} }});\n".encode()


def _exports(statement: Node) -> bool:
    return statement.type == "export_statement" or bool(EXPORTED.match(text_of(statement)))


def _named_by(statement: Node) -> set[str]:
    """Without the names in the bodies of what it defines."""
    nodes = walk(statement, skip=("statement_block", "class_body", "formal_parameters", "arrow_function"))
    return {"exported", *(text_of(node) for node in nodes if node.type.endswith("identifier"))}


def _function(
    node: Node, aliases: Mapping[str, Node], shared: Sequence[object], beside: Mapping[str, Node]
) -> Function:
    listed, marks, name = parameters_of(node), marks_of(node), field(node, "name")
    if listed and text_of(listed[-1]).startswith("..."):
        listed += listed[-1:] * 2  # It gets three values.
    kind: Any = "function"
    if node.type == "method_definition":
        is_odd = (
            marks & {"private", "protected"} or ("static" in marks and marks & {"get", "set"}) or "#" in name
        )
        kind = "property" if "get" in marks else "function" if "static" in marks else "method"
        kind = "other" if is_odd or name == "constructor" else kind
    body = field(node, "body")
    parameters = [_parameter(place, each, aliases, body) for place, each in enumerate(listed)]
    return Function(
        lines=range(node.start_point.row + 1, node.end_point.row + 2),
        parameters=parameters,
        constants=[*_constants(node), *shared],
        words=frozenset(names_in(node)),
        kind=kind,
        read_uses=partial(read_uses, node, beside, [each.name for each in parameters]),
    )


def _constants(node: Node, skip: tuple[str, ...] = ()) -> Iterator[object]:
    for each in walk(node, skip):
        if each.type in ("number", "string"):
            yield literal(each)
        elif each.type == "regex_pattern":
            yield Pattern(text_of(each))
        elif each.type == "pair" and (key := field(each, "key")).isidentifier():
            yield key  # The keys of a table are what is looked up in it.


def _parameter(place: int, node: Node, aliases: Mapping[str, Node], body: str) -> Parameter:
    """Arguments are passed by place alone, so a pattern needs no name of its own."""
    default = node.child_by_field_name("value") or node.child_by_field_name("right")
    declared = node.child_by_field_name("type")
    pattern = pattern_of(node)
    is_declared = declared is not None and not re.fullmatch(r":\s*(any|unknown)", text_of(declared))
    known = samples(declared, aliases)
    is_named = is_closed(declared, aliases) or not known
    if text_of(node).startswith("..."):
        known = [item for values in known if isinstance(values, list) for item in values]
    # The compiler lets a parameter be compared only with values of its type.
    compared = rf"""(?<![\w$.]){re.escape(text_of(pattern))} [!=]== (["'])([^"'\\\n]*)\1"""
    known = known or [text for _, text in re.findall(compared, body)][:_MOST_COMPARED]
    return Parameter(
        text_of(pattern) if pattern.type == "identifier" else str(place),
        samples=known if is_declared else None,
        is_optional=default is not None or node.type == "optional_parameter",
        default=literal(default),
        is_closed=is_declared and is_named,
        declared=text_of(declared).lstrip(": "),
    )
