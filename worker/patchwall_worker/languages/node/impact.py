"""Which files of tests a change can affect, beyond those that were seen to read the changed file's text."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.node.edited_module import callers
from patchwall_worker.languages.node.sources import IMPORT, SNAPSHOT, SUFFIXES, module_beside, module_of

_CODE = (*SUFFIXES, ".vue", ".svelte")
_SETTINGS = re.compile(r"(^|/)(__mocks__/|\.(env|\w+rc)[^/]*$|[^/]*(config|workspace|preset)[^/]*$)", re.I)
_OF_A_TOOL = re.compile(r"(^|/)(vite|jest|babel|\.babelrc)[^/]*$")
_LOADS = re.compile(r"""\bimport\s(?!type\s*[{*])(?:[^"';/]|//.*|/\*[^/]*/){0,2000}+["'](\.[^"'\n]*)""")
_PRIES = re.compile(r"""[?&]raw\b|\bas:\s*["']raw|unstable_mockModule|\bmock\.module\b""")
_GATHERS = re.compile(
    r"import\.meta\.glob|require\.context|\b(import|require)\(\s*+(?![\"'][^\"'\n]*[\"']\s*\))"
)


def affected_tests(path: str, old: Tree, new: Tree, seen: TestMap, *, is_test: bool) -> int | None:
    """None for a file that is neither code nor a snapshot."""
    is_tools = _SETTINGS.search(path) and not (path.endswith(_CODE) and seen.readers(path))
    if is_tools or (path not in old and "__mocks__/" in path) or module_of(path) in bundled_settings(old):
        return SHARED
    if snapshot := SNAPSHOT.fullmatch(path):
        owner = snapshot[1] + snapshot[2]
        return seen.bits([owner]) if owner in old or owner in new else None
    if path.endswith(_CODE) and path in old and path in new:
        return _of_edit(path, old, new, seen, is_test=is_test)
    if not path.endswith((*_CODE, ".json")):
        return None
    # A file that comes or goes changes what a name resolves to. Node's own loader reads JSON unseen.
    name = re.compile(
        rf"""[/"'`]{re.escape(posixpath.basename(module_of(path)).removesuffix(".json"))}[."'`/]"""
    )
    loaded = (each for each in old if each.endswith(_CODE) and seen.readers(each))
    askers = (each for each in loaded if name.search(text := old.text(each)) or _GATHERS.search(text))
    is_named = bool(module_of(path).strip("."))
    if not is_named or (path.endswith(".json") and not seen.users(f"read {path}") and not is_test):
        return None
    return seen.readers(*with_importers(path, old), *askers)


def _of_edit(path: str, old: Tree, new: Tree, seen: TestMap, *, is_test: bool) -> int:
    reached = callers(path, old, new, seen) if path.endswith(SUFFIXES) and not is_test else None
    if reached is None:
        return seen.readers(*with_importers(path, old))
    loaders = seen.bits(file for file in seen.named(seen.users(f"load {path}")) if file in new)
    reached |= loaders & seen.readers(*_pryers(old))
    return reached if reached & loaders else reached | loaders & -loaders  # One must show that it loads.


@lru_cache(maxsize=4)
def _pryers(tree: Tree) -> list[str]:
    """These import a module's text, or give one exports of their own that its importers must find."""
    return [path for path in tree if path.endswith(_CODE) and _PRIES.search(tree.text(path))]


def with_importers(path: str, tree: Tree) -> list[str]:
    """An import that did nothing may have come since a file of tests last ran, and is then not on the map."""
    importers, found, known = _importers(tree), [path], {path}
    for each in found:
        found += (fresh := importers.get(module_of(each), set()) - known)
        known |= fresh
    return found


@lru_cache(maxsize=4)
def _importers(tree: Tree) -> dict[str, set[str]]:
    found = defaultdict[str, set[str]](set)
    for path in (each for each in tree if each.endswith(SUFFIXES)):
        for source in _LOADS.findall(tree.text(path)):
            found[module_beside(path, source)].add(path)
    return found


@lru_cache(maxsize=4)
def bundled_settings(tree: Tree) -> set[str]:
    """Vite bundles its configuration with what that imports, in a program that is not watched."""
    files = {module_of(path): path for path in tree if path.endswith(_CODE)}
    found = [module for module, path in files.items() if _OF_A_TOOL.search(path)]
    for module in found:
        found += set(_imported(tree, files[module])) - set(found) if module in files else ()
    return set(found)


def _imported(tree: Tree, path: str) -> Iterator[str]:
    for found in IMPORT.finditer(tree.text(path)):
        if found[1].startswith(".") and not found[0].startswith("URL"):
            yield module_beside(path, found[1])
