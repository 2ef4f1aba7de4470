"""Has functions write down how the tests call them, by calls that are written into their source."""

import json
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from tree_sitter import Node

from patchwall_worker.languages.calling import SETTER
from patchwall_worker.languages.common.cases import field, names_in
from patchwall_worker.languages.node.definitions import functions_in, marks_of, parameters_of, pattern_of
from patchwall_worker.languages.node.values import children
from patchwall_worker.languages.samples import Built, Source
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.syntax import text_of, walk

LOG = "/tmp/patchwall-calls"
_DEEPEST = 12
# The helper loads with the file, before a test can stub `fs`. If it does not, functions still do their work.
_WATCHER = """// @ts-ignore
function {name}(line, given, holder, work) {{ try {{ {name}.send = {name}.send || Function("return process.\
getBuiltinModule('module').createRequire('/')('{helper}')")()('{log}', {path}); }} catch (error) {{ \
{name}.send = 1; }} return {name}.send === 1 ? work && work() : {name}.send(line, given, holder, work); }} \
{name}(0, [], 0, 0);
"""


def watcher(name: str, path: str) -> str:
    """Defines the function that the insertions call."""
    return _WATCHER.format(name=name, helper=f"{WATCHER}/witness.cjs", log=LOG, path=json.dumps(path))


def insertions(
    root: Node, name: str, recorded: Collection[str], witnessed: Collection[str]
) -> Iterator[tuple[Node, str, str]]:
    """Nodes, each with what goes before it and after it."""
    for names, function in functions_in(root).items():
        own, body = names[-1], function.child_by_field_name("body")
        if not body or (own not in witnessed and own.removesuffix(SETTER) not in recorded):
            continue
        marks, is_block = marks_of(function), body.type == "statement_block"
        given = ", ".join(_given(pattern_of(each)) or "undefined" for each in parameters_of(function))
        call = f"{name}({function.start_point.row + 1}, [{given}]"
        may_wrap = own != "constructor" and not marks & {"*", "set"}
        if own in witnessed and may_wrap and not _declares_again(function):
            holder = "this" if len(names) > 1 else "0"
            start = f"{call}, {holder}, {'async ' * ('async' in marks)}() => "
            yield (body, "{return " + start, ")}") if is_block else (body, start, ")")
        elif own in recorded and not is_block:
            yield body, f"({call}, 0, 0),", ")"
        elif own.removesuffix(SETTER) in recorded:
            later = (each for each in children(body) if not text_of(each).startswith(("super(", "'", '"')))
            if first := next(later, None):
                yield first, f";{call}, 0, 0);", ""


def _given(pattern: Node | None) -> str:
    """An expression for the argument, if the parameter's names hold all of it that the function reads."""
    kind, inner = pattern.type if pattern else "", children(pattern)
    if kind in ("identifier", "shorthand_property_identifier_pattern"):
        return text_of(pattern)
    if kind in ("assignment_pattern", "object_assignment_pattern"):
        return _given(inner[0])
    if kind == "pair_pattern" and inner[0].type != "computed_property_name":
        return (value := _given(inner[-1])) and f"{text_of(inner[0])}: {value}"
    held = list(map(_given, inner))
    if not all(held):
        return ""
    return (
        f"...{held[0]}" if kind == "rest_pattern" else f"{{{', '.join(held)}}}" * (kind == "object_pattern")
    )


def _declares_again(function: Node) -> bool:
    """Inside a wrapper, `var n = n || 1` would no longer see the argument."""
    given = {name for each in parameters_of(function) for name in names_in(pattern_of(each))}
    declared = (
        each for node in walk(function) if node.type == "variable_declaration" for each in children(node)
    )
    return any(field(each, "name") in given for each in declared)


def read_value(recorded: Any, depth: int = 0) -> Any:
    """Every array and object of the log's is a pair of its maker and what it holds."""
    if not isinstance(recorded, list | dict):
        return recorded
    (maker, held), read = recorded, partial(read_value, depth=depth + 1)
    if maker == "new Date":
        return Source(f"new Date({json.dumps(str(held))})")
    if depth > _DEEPEST or maker not in ("{}", "[]", "new Map", "new Set"):
        raise ValueError("no recorded value")
    if maker == "{}":
        return {str(key): read(value) for key, value in held}
    items = [(read(key), read(value)) for key, value in held] if maker == "new Map" else list(map(read, held))
    return items if maker == "[]" else Built(maker, items)
