"""Which tests a change can affect on import, by the digests that patchwall_python.snapshot records."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from functools import reduce
from operator import or_

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.impact import code_keys, spellers, stem_of
from patchwall_worker.languages.python.outline import Statement, outlines

_LIBRARY = "library "
_NOISE = re.compile(r"library (- chance|\S+ _|(ctypes|multiprocessing|hypothesis)\b|sys (orig_)?argv)")
"""If they vary from run to run, these are passed over. Any other root may hold the project's settings."""
_CALLED_BY_PYTEST = re.compile(r"pytest\w+|(set_?up|tear_?down)_?(module|package)", re.I)
_IS_A_PLUGIN = re.compile(rb"\bpytest_\w+ *[(=]")


def likely_affected_unopened(seen: TestMap) -> int:
    """Without opening a file, a test can still see its size, or what the build has made of it."""
    return seen.users("name getsize", "name st_size", "read /metadata") & ~SHARED


def likely_affected(path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
    """The users of what the changed statements define, and the callers of the functions inside those."""
    is_module = path.endswith(".py") and path in new and posixpath.basename(path) != "conftest.py"
    is_loaded = (
        seen.users(f"code {path} <module>") & SHARED if path in old else not path.endswith("__init__.py")
    )
    if not (is_module and is_loaded):  # Of an earlier base, only the code can still be read.
        return None
    texts = [tree.read(path) if path in tree else b"" for tree in (old, new)]
    (before, after), both = map(parse_python, texts), outlines(*texts)
    if not (before and after and both) or any(map(_IS_A_PLUGIN.search, texts)):
        return None
    was, now = both
    edited = (name for name, bodies in was.bodies.items() if now.bodies.get(name) != bodies)
    callers = {name: seen.users(*code_keys(path, name)) for name in edited}
    # One that never ran may still be read, as a just-in-time compiler does.
    unrun = [name for name, bits in callers.items() if not bits and name in now.bodies]
    decorated = (each for each in was.statements if each.binds is None)
    if any(f"name='{name.removeprefix(each.owner)}'" in each.shape for each in decorated for name in unrun):
        return None
    # A new module may take the place of another, or of the want of one.
    keys = [f"name {name}" for name in unrun if "." not in name]
    keys += [] if path in old else [f"import {stem_of(path)}", f"name {stem_of(path)}"]
    direct = reduce(or_, callers.values(), seen.users(*keys)) & ~SHARED
    changed = set(was.statements) ^ set(now.statements)
    if any(_calls_a_library(module, changed, seen) for module in (before, after)):
        return None
    roots = {f"class {path} {each.owner[:-1]}" for each in changed if each.owner}
    roots |= {f"global {path} {name}" for each in changed if not each.owner for name in each.binds or ()}
    shapes = {each.shape for each in changed}
    assigned = (node for node in before.body if isinstance(node, ast.Assign) and ast.dump(node) in shapes)
    roots |= {f"global {path} {ast.unparse(target)}" for node in assigned for target in node.targets}
    return direct | _users(seen, seen, roots) | _callers_inside(path, shapes, seen)


def _calls_a_library(module: ast.Module, changed: set[Statement], seen: TestMap) -> bool:
    """A changed statement does, or one that names a changed value. Native code may keep that out of sight."""
    shapes, bound = {each.shape for each in changed}, {name for each in changed for name in each.binds or ()}
    own = {part for name in seen.loaded if name.endswith(".py") for part in name[:-3].split("/")}
    of_libraries = {
        each.asname or each.name.partition(".")[0]
        for node in module.body
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level)
        for each in node.names
        if (getattr(node, "module", None) or each.name).partition(".")[0] not in own
    }
    return any(
        ast.dump(node) in shapes or any(getattr(each, "id", None) in bound for each in ast.walk(node))
        for node in module.body
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if ast.unparse(node.value.func).partition(".")[0] in of_libraries
    )


def _callers_inside(path: str, shapes: set[str], seen: TestMap) -> int:
    """Those of functions that are defined inside a changed statement, such as an `if`."""
    defined = {name for shape in shapes for name in re.findall(r"FunctionDef\(name='(\w+)'", shape)}
    keys = (key for key in seen.uses if key.startswith(f"code {path} "))
    return seen.users(*(key for key in keys if re.split(r"[ .]", key)[-1] in defined)) & ~SHARED


def affected_by_imports(old: TestMap, new: TestMap) -> int:
    """`new` has followed `old`, so it knows all the users that `old` did."""
    if not (old.imported and new.imported):
        return SHARED
    before, after = old.imported, new.imported
    differing = {key for key in {*before, *after} if _digest(before.get(key)) != _digest(after.get(key))}
    # A library's module that comes or goes shows in `loaded`, and in what it does to the others.
    both = {key.split()[1] for key in before if key.startswith(_LIBRARY)}
    both &= {key.split()[1] for key in after if key.startswith(_LIBRARY)}
    chance = {
        key
        for key in differing
        if key.startswith(_LIBRARY)
        and ((key in old.varying and _NOISE.match(key)) or key.split()[1] not in both)
    }
    return _users(old, new, differing - chance)


def _digest(text: str | None) -> str | None:
    return text and text.partition(" ")[0]


def _users(old: TestMap, new: TestMap, roots: set[str]) -> int:
    """Of these roots, of those that vary, and of all that refer to any of them."""
    names = {str(at): key for at, key in enumerate(new.imported)}
    holders = defaultdict[str, list[str]](list)
    for key, text in new.imported.items():
        for number in text.split()[1:]:
            holders[names.get(number, "")].append(key)

    def users(found: set[str], lasting: Container[str] = ()) -> int:
        return reduce(or_, (_users_of(key, new, by_any_name=key in lasting) for key in found), 0)

    found = _with_holders(roots | {key for key in old.varying if not _NOISE.match(key)}, holders)
    # These list a class's members with no lookup, and get at the class as at any other object.
    listers = _at_test_time(new, ["lists"])
    kinds = {key.replace("class", "kind", 1) for key in found if key.startswith("class ")}
    listing = listers and listers & users(_with_holders(kinds, holders))
    # Nearly every test runs some code that names one of these, mostly for an instance.
    naming = _at_test_time(new, ["name __dict__", "name dir", "name getmembers"]) & users(kinds)
    return users(found, old.imported.keys() & new.imported.keys()) | listing | naming


def _with_holders(roots: set[str], holders: Mapping[str, list[str]]) -> set[str]:
    pending, found = list(roots), set(roots)
    for key in pending:
        kind, _, place = key.partition(" ")
        module = [f"module {place.rpartition(' ')[0]}"] * (kind == "global")
        pending += (fresh := {*holders.get(key, ()), *module} - found)
        found |= fresh
    return found


def _users_of(key: str, seen: TestMap, *, by_any_name: bool) -> int:
    kind, _, place = key.partition(" ")
    if kind == "tests":
        return seen.bits([place])
    if kind == "loaded":
        return seen.users(key) or seen.bits([place])
    if kind == "built":
        return _at_test_time(seen, [f"read {place}"]) | _inside(seen, place)
    if kind in ("class", "module"):  # A module has no users apart from those of its holders.
        return seen.users(key) & ~SHARED
    if kind not in ("global", "kind"):
        return SHARED
    path, _, name = place.rpartition(" ")
    outermost, stem = name.partition(".")[0], stem_of(path)
    holders = _at_test_time(seen, [f"whole {stem}", f"globals {path}", f"from {stem} {outermost}"])
    holders |= spellers(seen, stem, outermost) & ~SHARED
    if _CALLED_BY_PYTEST.fullmatch(name) and not seen.bits([path]):
        return SHARED
    named = _at_test_time(seen, [f"name {name.rpartition('.')[2]}"])
    # Those who name it elsewhere without its module mostly mean another.
    named &= -1 if by_any_name else _inside(seen, path)
    return holders | named | seen.users(f"class {place}") & ~SHARED | seen.bits([path])


def _inside(seen: TestMap, path: str) -> int:
    return _at_test_time(seen, [key for key in seen.uses if key.startswith(f"code {path} ")])


def _at_test_time(seen: TestMap, keys: Iterable[str]) -> int:
    """What code did with a value on import shows in the other roots."""
    return seen.users(*keys) & ~SHARED
