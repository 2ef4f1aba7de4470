"""Python imports that give an old name a new meaning."""

import ast
from collections.abc import Iterator

from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.sources import definitions

Bindings = dict[tuple[str, str], int]


def rebound_names(old_source: bytes, new_source: bytes) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each such name with its import's line, or with no line if the file still uses it without one."""
    old, new = parse_python(old_source), parse_python(new_source)
    if not (old and new):
        return
    before, after = _bindings(old), _bindings(new)
    if before.keys() == after.keys():
        return
    imported = {name for name, _ in before}
    known = imported | _used(old) | dict(definitions(old.body)).keys()
    for (name, origin), line in after.items():
        if name in known and (name, origin) not in before:
            yield name, (line,)
    provided = {name for name, _ in after} | dict(definitions(new.body)).keys()
    yield from ((name, ()) for name in sorted(imported & _used(new) - provided))


def _used(module: ast.Module) -> set[str]:
    return {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}


def _bindings(module: ast.Module) -> Bindings:
    """The line of each imported name and origin. An origin reads the same, relative or absolute."""
    found: Bindings = {}
    nodes: list[ast.AST] = [module]
    for node in nodes:
        nodes += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
        if isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                found[name, alias.name if alias.asname else name] = node.lineno
        elif isinstance(node, ast.ImportFrom):
            home = "abc" if node.module == "typing" else (node.module or "").rpartition(".")[2]
            for alias in node.names:
                found[alias.asname or alias.name, f"{home}.{alias.name}"] = node.lineno
    return found
