"""The functions of JavaScript and TypeScript, as the behaviour stage calls them."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from patchwall_core.judging.observations import Edit
from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Callee, Calling, Function, Names, Records, Turn
from patchwall_worker.languages.common.cases import field, names_in, root_in
from patchwall_worker.languages.inputs import NO_VALUE, Parameter, Source, Values, is_rounded
from patchwall_worker.languages.node import installers
from patchwall_worker.languages.node.examples import entry_modules
from patchwall_worker.languages.node.probes import Probes
from patchwall_worker.languages.node.sources import SUFFIXES
from patchwall_worker.languages.node.values import children, is_closed, literal, samples
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.syntax import text_of, walk

_FUNCTIONS = (
    "function_declaration",
    "generator_function_declaration",
    "arrow_function",
    "function_expression",
)
_EXPORTED = re.compile(r"(?:module\.)?exports(?:\.([\w$]+))?")
_RECORDER = "\nfunction {name}(line) {{ globalThis.__patchwallRan({number}, line); }}\n"
_PRIVATE = re.compile(r"\b(?:private|protected)\s+(?:readonly\s+)?([\w$]+)")
_MOST_TEST_FILES = 30


class NodeCalling(Calling):
    constructor, new = "constructor", "new "

    def __init__(self, base: Tree, patched: Tree, edits: Sequence[Edit], tests: Sequence[str]) -> None:
        super().__init__(base, patched, edits)
        self._tests = tests

    def functions(self, tree: Tree, path: str) -> Mapping[Names, Function]:
        if not path.endswith(SUFFIXES) or re.search(r"\.d\.[cm]?ts$", path):
            return {}
        root = root_in(tree, path)
        top = [node.child_by_field_name("declaration") or node for node in children(root)]
        aliases = {
            field(node, "name"): body
            for node in top
            if node.type in ("type_alias_declaration", "interface_declaration")
            and (body := node.child_by_field_name("value") or node.child_by_field_name("body"))
        }
        shared = [literal(n.child_by_field_name("value")) for node in top for n in children(node)]
        found: dict[Names, Function] = {}
        for name, _, node in _definitions(root):
            if node.type in _FUNCTIONS:
                found[(name,)] = _function(node, aliases, shared)
            for method in children(node.child_by_field_name("body")) if "class" in node.type else ():
                if method.type == "method_definition":
                    found[name, field(method, "name")] = _function(method, aliases, shared)
        return found

    def records(self, shell: Shell | None) -> Records:
        """The literals in the tests' own text. No call is watched as it runs."""
        called = [f"{name}(" for _, names, _ in self.chosen for name in names]
        naming = (test for test in self._tests if any(name in self.patched.text(test) for name in called))
        return self._literals([root_in(self.patched, test) for test in list(naming)[:_MOST_TEST_FILES]])

    def records_in(self, code: str) -> Records:
        return self._literals([root_in(Tree.of({"calls.ts": code}), "calls.ts")] if code else [])

    def _literals(self, roots: Sequence[Node]) -> Records:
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
        given = [_source(values[each.name]) if each.name in values else "undefined" for each in parameters]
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
            "seesState": self.sees_state,
            "private": sorted({name for path in paths for name in _PRIVATE.findall(self.base.text(path))}),
            "secret": secret,
            "underTest": turn.under_test,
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
        if is_rounded(value) or "new " in call.removeprefix("new "):
            return ""
        module, title = (
            json.dumps(f"./{callee.path}"),
            json.dumps(f"{'.'.join(callee.names)} keeps its result"),
        )
        imports = f'import assert from "node:assert";\nimport {{ {callee.names[0]} }} from {module};\n'
        check = f"assert.deepEqual(await {call}, {expected});"
        return f"{imports}\ntest({title}, async () => {{\n  {check}\n}});\n"


def _source(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_source, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)}: {_source(each)}' for key, each in value.items())}}}"
    return value.text if isinstance(value, Source) else json.dumps(value)


def _fits(value: object, parameter: Parameter) -> bool:
    """A test may call another function of the same name."""
    return value is not NO_VALUE and (not parameter.samples or _kind(value) in map(_kind, parameter.samples))


def _kind(value: object) -> type:
    return int if isinstance(value, float) else list if isinstance(value, tuple) else type(value)


def _definitions(root: Node) -> Iterator[tuple[str, str, Node]]:
    """Each function and class at the top of a file: its name, an expression that gives it, and its node."""
    for statement in children(root):
        node = statement.child_by_field_name("declaration") or statement
        if node.type in (*_FUNCTIONS, "class_declaration"):
            yield field(node, "name"), field(node, "name"), node
        for each in children(node):
            value = each.child_by_field_name("value") or each.child_by_field_name("right")
            if value is None or value.type not in (*_FUNCTIONS, "class"):
                continue
            if each.type == "variable_declarator":
                yield field(each, "name"), field(each, "name"), value
            elif exported := _EXPORTED.fullmatch(field(each, "left")):
                yield exported[1] or field(value, "name") or "exported", exported[0], value


def _handing_over(tree: Tree, path: str) -> bytes:
    """A last line for the file, through which calls reach its functions however they are exported."""
    own = ", ".join(f"{name}: {given}" for name, given, _ in _definitions(root_in(tree, path)))
    return f"\n;globalThis.__patchwallOwn({json.dumps(path)}, {{ {own} }});\n".encode()


def _exports(statement: Node) -> bool:
    return statement.type == "export_statement" or bool(_EXPORTED.match(text_of(statement)))


def _named_by(statement: Node) -> set[str]:
    """Without the names in the bodies of what it defines."""
    nodes = walk(statement, skip=("statement_block", "class_body", "formal_parameters", "arrow_function"))
    return {"exported", *(text_of(node) for node in nodes if node.type.endswith("identifier"))}


def _function(node: Node, aliases: Mapping[str, Node], shared: Sequence[object]) -> Function:
    listed = children(node.child_by_field_name("parameters")) or [
        *filter(None, [node.child_by_field_name("parameter")])
    ]
    listed = [each for each in listed if not re.match(r"this\b", text_of(each))]
    listed += (
        listed[-1:] * 2 * text_of(next(reversed(listed), None)).startswith("...")
    )  # It gets three values.
    marks = {text_of(child) for child in node.children if child.end_byte - child.start_byte < 12}
    is_odd = bool(marks & {"get", "set", "private", "protected", "constructor"}) or "#" in field(node, "name")
    is_method = node.type == "method_definition"
    return Function(
        lines=range(node.start_point.row + 1, node.end_point.row + 2),
        parameters=[_parameter(place, each, aliases) for place, each in enumerate(listed)],
        constants=[*(literal(each) for each in walk(node) if each.type in ("number", "string")), *shared],
        words=frozenset(names_in(node)),
        kind="other"
        if is_method and is_odd
        else "method"
        if is_method and "static" not in marks
        else "function",
    )


def _parameter(place: int, node: Node, aliases: Mapping[str, Node]) -> Parameter:
    """Arguments are passed by place alone, so a pattern needs no name of its own."""
    default = node.child_by_field_name("value") or node.child_by_field_name("right")
    declared = node.child_by_field_name("type")
    pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
    is_declared = declared is not None and not re.fullmatch(r":\s*(any|unknown)", text_of(declared))
    known = samples(declared, aliases)
    if text_of(node).startswith("..."):
        known = [item for values in known if isinstance(values, list) for item in values]
    return Parameter(
        text_of(pattern) if pattern.type == "identifier" else str(place),
        samples=known if is_declared else None,
        is_optional=default is not None or node.type == "optional_parameter",
        default=literal(default),
        is_closed=is_declared and (is_closed(declared, aliases) or not known),
        declared=text_of(declared).lstrip(": "),
    )
