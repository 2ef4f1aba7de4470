"""Has functions write down how the tests call them, by calls that are written into their source."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from tree_sitter import Node

from patchwall_worker.languages.calling import SETTER
from patchwall_worker.languages.common.cases import field
from patchwall_worker.languages.inputs import Built, Source
from patchwall_worker.languages.node.definitions import functions_in, marks_of, parameters_of, pattern_of
from patchwall_worker.languages.node.values import children
from patchwall_worker.runners.javascript import WATCHER
from patchwall_worker.runners.requests import Shell
from patchwall_worker.syntax import text_of

_LOG = "/tmp/patchwall-calls"
_MOST_RECORDS, _LONGEST_RECORD = 10_000, 10_000
# Where the helper cannot be loaded, the function must still do its work.
_WATCHER = """// @ts-ignore
function {name}(line, given, holder, work) {{ try {{ {name}.send = {name}.send || Function("return process.\
getBuiltinModule('module').createRequire('/')('{helper}')")()('{log}', {path}); }} catch (error) {{ \
{name}.send = 1; }} return {name}.send === 1 ? work && work() : {name}.send(line, given, holder, work); }}
"""


def watcher(name: str, path: str) -> str:
    """Defines the function that the insertions call."""
    return _WATCHER.format(name=name, helper=f"{WATCHER}/witness.cjs", log=_LOG, path=json.dumps(path))


def insertions(
    root: Node, name: str, recorded: Collection[str], witnessed: Collection[str]
) -> Iterator[tuple[Node, str, str]]:
    """Nodes, each with what goes before it and after it."""
    for names, function in functions_in(root).items():
        if not (body := function.child_by_field_name("body")):
            continue
        marks, is_block = marks_of(function), body.type == "statement_block"
        given = ", ".join(_given(pattern_of(each)) for each in parameters_of(function))
        call = f"{name}({function.start_point.row + 1}, [{given}]"
        if (own := names[-1]) in witnessed and own != "constructor" and not marks & {"*", "set"}:
            holder = "this" if len(names) > 1 else "0"
            start = f"{call}, {holder}, {'async ' * ('async' in marks)}() => "
            yield (body, "{return " + start, ")}") if is_block else (body, start, ")")
        elif own in recorded and not is_block:
            yield body, f"({call}, 0, 0),", ")"
        elif own.removesuffix(SETTER) in recorded:
            later = (each for each in children(body) if not text_of(each).startswith(("super(", "'", '"')))
            if first := next(later, None):
                yield first, f";{call}, 0, 0);", ""


def _given(pattern: Node) -> str:
    """An expression for the argument, as far as the parameter's names hold it."""
    if pattern.type == "identifier" or (
        pattern.type == "rest_pattern" and text_of(pattern)[3:].isidentifier()
    ):
        return text_of(pattern)
    if pattern.type != "object_pattern":
        return "undefined"
    names = (field(each, "left") or text_of(each) for each in children(pattern))
    return f"{{{', '.join(name for name in names if name.removeprefix('...').isidentifier())}}}"


def logged(shell: Shell) -> list[bytes]:
    written = b"".join(shell.sandbox.read(_LOG).values())
    return [line for line in written.split(b"\n", _MOST_RECORDS)[:-1] if len(line) <= _LONGEST_RECORD]


def read_value(recorded: Any) -> Any:
    """Every array and object of the log's is a pair of its maker and what it holds."""
    if not isinstance(recorded, list | dict):
        return recorded
    maker, held = recorded
    if maker == "{}":
        return {str(key): read_value(value) for key, value in held}
    if maker == "[]":
        return list(map(read_value, held))
    if maker == "new Map":
        return Built(maker, [(read_value(key), read_value(value)) for key, value in held])
    if maker == "new Set":
        return Built(maker, list(map(read_value, held)))
    if maker == "new Date":
        return Source(f"new Date({json.dumps(str(held))})")
    raise ValueError(maker)
