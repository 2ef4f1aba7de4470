"""Which files of tests an edit of a module reaches, by the functions that each was seen to call."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from patchwall_core.maps import TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import root_of
from patchwall_worker.languages.node.outline import Outline, Place, outline
from patchwall_worker.languages.node.sources import SUFFIXES, module_beside
from patchwall_worker.runners.javascript_footprints import function_key

_MOST_MODULES = 50
_AS_TEXT = re.compile(r"\b(\w+)\.toString\(\)|(?:\bString\(|\$\{)(\w+)[)}]")
_USED_UNSEEN = {"React", "h", "jsx", "Fragment", "vi", "jest"}
"""JSX compiles to calls of the first ones, and a runner hoists calls of the others out of any function."""


def callers(path: str, old: Tree, new: Tree, seen: TestMap) -> int | None:
    """None if the edit may reach whoever loads the module."""
    before, after = (_outline_of(path, tree.read(path)) for tree in (old, new))
    if not (before and after) or before.exported_types - after.exported_types:
        return None
    names = _rebound(before, after)
    if names is None or not _loads_the_same(path, before, after, old, new):
        return None
    reached, kinds = 0, defaultdict[str, set[str]](set)
    for name, own_kinds in before.kinds.items():
        kinds[function_key(path, name)] |= own_kinds
    as_text = {"".join(found) for found in _AS_TEXT.findall(old.text(path))}
    for place, bodies in before.functions.items():
        now = after.functions.get(place, [])
        words = {word for body in (*bodies, *now) for word in body}
        if (bodies != now and place[0] not in names) or not words.isdisjoint(names):
            own = _callers_of(path, place, kinds, seen)
            if not own or words & {"vi", "jest"} or as_text.intersection(place):
                return None
            reached |= own
    return reached


def _rebound(old: Outline, new: Outline) -> set[str] | None:
    """The module's own names that mean something else now. None if loading it does anything else."""
    before, after = Counter(old.statements), Counter(new.statements)
    changed = (before - after) + (after - before)
    kept = [[each for each in side.statements if each not in changed] for side in (old, new)]
    if kept[0] != kept[1] or any(each.binds is None or each.is_exported for each in changed):
        return None
    imported = [
        {(n, m, what) for m, own in side.imports.items() for n, what in own.items()} for side in (old, new)
    ]
    names = {name for each in changed for name in each.binds or ()} | {
        n for n, _, _ in imported[0] ^ imported[1]
    }
    is_used_early = any(not names.isdisjoint(each.tokens) for each in kept[0])
    return None if is_used_early or names & _USED_UNSEEN else names


def _callers_of(path: str, place: Place, kinds: Mapping[str, set[str]], seen: TestMap) -> int:
    """A name that no test was seen to call may have been lost in compiling. Its maker ran before it."""
    keys = (function_key(path, name) for name in reversed(place))
    return next(filter(None, (seen.users(key) for key in keys if len(kinds[key]) == 1)), 0)


@lru_cache(maxsize=2 * _MOST_MODULES)
def _outline_of(path: str, source: bytes) -> Outline | None:
    return outline(root_of(path, source))


def _loads_the_same(path: str, before: Outline, after: Outline, old: Tree, new: Tree) -> bool:
    """TypeScript drops an import whose names are unused, unless it is told not to."""

    def used(module: Outline) -> list[str]:
        words = module.words() | {""}
        return [source for source, names in module.imports.items() if not words.isdisjoint(names)]

    for was, now in ((list(before.imports), list(after.imports)), (used(before), used(after))):
        kept = [each for each in was if each in now]
        if kept != [each for each in now if each in was]:
            return False
        loaded = {_resolved(path, each) for each in kept}
        for tree, sources in ((old, was), (new, now)):
            if not _do_nothing([_resolved(path, each) for each in sources if each not in kept], tree, loaded):
                return False
    return True


def _resolved(path: str, source: str) -> str:
    """A module of the tree starts with a slash."""
    return "/" + module_beside(path, source) if source[:1] == "." else source


def _do_nothing(modules: list[str], tree: Tree, loaded: set[str]) -> bool:
    """Whether loading these, with all that they import, only defines functions and literals."""
    for module in (each for each in modules if not each.startswith("node:")):
        files = [file for file in _files_of(module) if file in tree]
        if not files or len(modules) > _MOST_MODULES:
            return False
        for file in files:
            if not (own := _outline_of(file, tree.read(file))) or any(
                each.binds is None for each in own.statements
            ):
                return False
            modules += {_resolved(file, source) for source in own.imports} - {*modules, *loaded}
    return True


def _files_of(module: str) -> Iterator[str]:
    for stem in (module[1:], f"{module[1:]}/index") if module.startswith("/") else ():
        yield from (stem + suffix for suffix in SUFFIXES)
