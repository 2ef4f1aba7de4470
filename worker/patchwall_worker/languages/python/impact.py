"""Which tests a change to a module can affect, by the keys that patchwall_python.keys records."""

import posixpath
import re
from collections import Counter
from functools import reduce
from operator import or_

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.outline import Outline, Statement, outlines

_READ_BY_OTHERS = re.compile(r"__(?!doc__)\w+__|pytest\w*|(set_?up|tear_?down)_?(module|package)", re.I)
"""Names in a module that Python, pytest or a build looks up by itself."""


def affected_tests(path: str, old: Tree, new: Tree, seen: TestMap, *, is_test_module: bool) -> int | None:
    """None if the file is no module, or one that no test was seen to load."""
    loaders, name = seen.users(f"code {path} <module>"), posixpath.basename(path)
    if name == "conftest.py":
        # Its fixtures may lead every file into code that only the first is seen to run.
        return SHARED | seen.everyone
    if name == "__init__.py" and (path in old) != (path in new):
        return SHARED
    if path.endswith(".pyi") and path in old and path in new:
        return 0  # Python never runs it, and whoever reads it is seen to.
    if not path.endswith(".py") or (path in old and not loaders):
        return None
    if path in old and not loaders & SHARED:  # Its body ran anew for each file of tests that uses it.
        loaders |= seen.users(*(key for key in seen.uses if key.startswith(f"code {path} ")))
        return (
            loaders if is_test_module or path not in new else _of_late_module(path, old, new, seen, loaders)
        )
    stem = stem_of(path)
    # A new module may take the place of another, or of the want of one.
    reached = loaders & ~SHARED if path in old else seen.users(f"import {stem}", f"name {stem}")
    if path not in old and is_test_module:
        return reached
    both = outlines(old.read(path) if path in old else b"", new.read(path)) if path in new else None
    return reached | _Module(path, stem, both[0], seen).affected_by(both[1]) if both else SHARED


def stem_of(path: str) -> str:
    """The last part of a module's name."""
    folder, name = posixpath.split(path)
    return posixpath.basename(folder) if name == "__init__.py" else name.partition(".")[0]


def _of_late_module(path: str, old: Tree, new: Tree, seen: TestMap, loaders: int) -> int:
    both = outlines(old.read(path), new.read(path))
    if not both or both[0].statements != both[1].statements:
        return loaders
    reached = _Module(path, "", both[0], seen).affected_by(both[1])
    # One of them must show that it still loads.
    return loaders if reached & SHARED else reached & loaders or loaders & -loaders


def neighbours(path: str, old: Tree, seen: TestMap) -> int:
    """For a new file among the tests' data. Whoever asks if it exists is not seen to, but uses its folder."""
    folder = posixpath.dirname(path)
    # Samples that are tests themselves do not ask for a further one of their kind.
    samples = {each for each in seen.files if not each.endswith(".py") and _is_sibling(each, path)}
    beside = [each for each in old if posixpath.dirname(each) == folder and each not in samples]
    return seen.bits(beside) | seen.users(*(f"read {each}" for each in beside))


def edits_only_tests(old: bytes, new: bytes) -> bool:
    """Only test functions come, go or change, and no decorator of theirs runs any code on import."""

    def rest(module: Outline) -> object:
        others = [each for each in module.statements if not _defines_a_test(each)]
        bodies = {k: v for k, v in module.bodies.items() if not k.rpartition(".")[2].startswith("test")}
        # Despite its name, one that other code calls may run on import.
        called = set(re.findall(r"(?:id|attr)=\\?'(test\w*)", repr((others, bodies))))
        return others, bodies, {k: v for k, v in module.bodies.items() if k.rpartition(".")[2] in called}

    both = outlines(old, new)
    return bool(both and rest(both[0]) == rest(both[1]))


def edited_code(path: str, old: bytes, new: bytes) -> set[str] | None:
    if not (both := outlines(old, new)):
        return None
    was, now = both
    names = {name for name in {*was.bodies, *now.bodies} if was.bodies.get(name) != now.bodies.get(name)}
    for gone in set(was.statements).difference(now.statements):
        if not (header := re.match(r"(?:Async)?FunctionDef\(name='(\w+)'", gone.shape)):
            return None
        names.add(gone.owner + header[1])
    return {key for name in names for key in code_keys(path, name)}


def code_keys(path: str, function: str) -> list[str]:
    """Before Python 3.11, a method is recorded without its class."""
    return [f"code {path} {name}" for name in (function, function.rpartition(".")[2])]


def spellers(seen: TestMap, stem: str, name: str) -> int:
    """Those that may write `stem.name`. A module that is renamed on import is named by all."""
    of_module = seen.users(f"name {stem}")
    return seen.users(f"name {name}") & (-1 if of_module & SHARED else of_module)


def _defines_a_test(statement: Statement) -> bool:
    is_function = statement.shape.startswith(("FunctionDef", "AsyncFunctionDef"))
    return is_function and any(name.startswith("test") for name in statement.binds or ())


def _is_sibling(case: str, path: str) -> bool:
    (stem, ending), (name, its_ending) = (posixpath.splitext(posixpath.basename(p)) for p in (case, path))
    return ending == its_ending and stem not in name


class _Module:
    def __init__(self, path: str, stem: str, old: Outline, seen: TestMap) -> None:
        self._path, self._stem, self._old, self._seen = path, stem, old, seen

    def affected_by(self, new: Outline) -> int:
        old = self._old
        before, after = Counter(old.statements), Counter(new.statements)
        changed = (before - after) + (after - before)
        kept = [[each for each in side.statements if each not in changed] for side in (old, new)]
        edited = [name for name, bodies in old.bodies.items() if new.bodies.get(name) != bodies]
        classes = {each.owner for each in old.statements}
        reached = [self._statement(each, kept[0], is_new=each.owner not in classes) for each in changed]
        # The order decides what a name means, and that of imports decides which module registers first.
        return reduce(or_, [*reached, *map(self._body, edited)], SHARED if kept[0] != kept[1] else 0)

    def _callers(self, function: str) -> int:
        return self._seen.users(*code_keys(self._path, function))

    def _body(self, function: str) -> int:
        """One that never ran may still be read, as a just-in-time compiler does."""
        owner, dot, name = function.rpartition(".")
        if callers := self._callers(function):
            return callers
        headers = (s for s in self._old.statements if s.owner == owner + dot and f"name='{name}'" in s.shape)
        if any(each.binds is None for each in headers):
            return SHARED
        return 0 if owner else self._seen.users(f"name {name}")

    def _statement(self, statement: Statement, kept: list[Statement], *, is_new: bool) -> int:
        if statement.binds is None:
            return SHARED
        if not statement.owner:
            return reduce(or_, (self._global(n, kept, statement.is_import) for n in statement.binds), 0)
        # A metaclass or a decorator may make anything of a class's attributes.
        if not (is_new or statement.shape.startswith(("FunctionDef", "AsyncFunctionDef"))):
            return SHARED
        methods = (name for name in self._old.bodies if name.startswith(statement.owner))
        named = self._seen.users(*(f"name {name}" for name in statement.binds if not is_new))
        outermost = self._global(statement.owner.partition(".")[0], kept, False)
        return reduce(or_, map(self._callers, methods), named | outermost)

    def _global(self, name: str, kept: list[Statement], is_import: bool) -> int:
        """Whoever names it, or holds the module and so can look it up by a computed name."""
        seen, handed_on = self._seen, f"from {self._stem} {name}"
        if _READ_BY_OTHERS.fullmatch(name) or any(name in each.uses for each in kept):
            return SHARED
        users = (function for function, names in self._old.uses.items() if name in names)
        keys = [f"whole {self._stem}", f"globals {self._path}", handed_on]
        # A library that is given a class may look up the types that it quotes.
        keys += [f"name {self._stem}"] * (name in self._old.quoted)
        # Every module has its own `os`, and its own `__doc__`.
        if handed_on in seen.uses or name in self._old.quoted or not (is_import or name == "__doc__"):
            keys.append(f"name {name}")
        return reduce(or_, map(self._callers, users), seen.users(*keys) | spellers(seen, self._stem, name))
