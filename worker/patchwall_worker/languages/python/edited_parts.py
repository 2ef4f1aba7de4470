"""Which parts of a long file of tests an edit of that file can affect."""

import ast
import builtins

from patchwall_core.maps import EARLY, NEW_TESTS, TestMap, file_of, unpacked
from patchwall_worker.languages.python.edited_tests import edited_id_endings
from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.impact import code_keys, edits_only_tests, stem_of
from patchwall_worker.languages.python.outline import Outline, outlines

_LINE_NUMBERS = ("name f_lineno", "name tb_lineno", "name lineno", "name co_firstlineno")
"""An edit shifts the lines below it, and a test may expect its own."""
_DEFINITION = ("FunctionDef", "AsyncFunctionDef", "ClassDef")


def affected_parts(path: str, old: bytes, new: bytes, seen: TestMap) -> int | None:
    """Those with an edited test, and the one for new tests. None if the edit may reach any other."""
    endings, both = edited_id_endings(old, new), outlines(old, new)
    if endings is None or not both or _reaches_other_files(path, old, new, seen):
        return None
    if _reorders(*both) or _may_add_a_fixture(*both, new) or _runs_own_code(*both):
        return None
    file, later = seen.bits([path]), seen.bits([path + NEW_TESTS])
    parts = {
        part: [i.partition("[")[0] for i in ids] for part, ids in seen.parts.items() if file_of(part) == path
    }
    reached = later | seen.users(*_LINE_NUMBERS) & seen.with_parts(file) & ~file
    for name, ending in endings.items():
        holders = seen.bits(part for part, ids in parts.items() if any(i.endswith(ending) for i in ids))
        callers = seen.seen_users(code_keys(path, name)[0])
        if not holders and not callers & later:  # A decorator may have given its cases other names.
            return None
        reached |= holders | callers
    return reached


def _reaches_other_files(path: str, old: bytes, new: bytes, seen: TestMap) -> bool:
    own, imported = seen.with_parts(seen.bits([path])), f"import {stem_of(path)}"
    loaders = seen.seen_users(f"code {path} <module>") | seen.seen_users(imported)
    if loaders & ~own or own & unpacked(seen.setters):
        return True
    # A run shows that the file leaves further state on import, but not that it leaves another value.
    early = (bits for key, bits in seen.leaves.items() if key.startswith(EARLY) and key != EARLY + imported)
    return any(unpacked(bits) & own for bits in early) and not edits_only_tests(old, new)


def _reorders(was: Outline, now: Outline) -> bool:
    return [name for name in was.bodies if name in now.bodies] != [
        name for name in now.bodies if name in was.bodies
    ]


def _may_add_a_fixture(was: Outline, now: Outline, source: bytes) -> bool:
    """One that is imported or assigned is at most asked for as a parameter, while other names are read."""
    added = (
        it
        for it in {*now.statements} - {*was.statements}
        if not (it.owner or it.shape.startswith(_DEFINITION))
    )
    if not (names := {name for statement in added for name in statement.binds or ()}):
        return False
    nodes = list(ast.walk(parse_python(source) or ast.Module([], [])))
    read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    return not names <= read - {node.arg for node in nodes if isinstance(node, ast.arg)}


def _runs_own_code(was: Outline, now: Outline) -> bool:
    """What a new decorator or subclass changes in its own module on import is not watched."""
    foreign = {name for it in now.statements if it.is_import for name in it.binds or ()} | vars(
        builtins
    ).keys()
    return any(it.binds is None and not it.uses <= foreign for it in {*was.statements} ^ {*now.statements})
