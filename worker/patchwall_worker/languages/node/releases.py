"""Which files of tests can notice a new version, or another edit that only describes a package."""

import json
import posixpath
import re
from collections.abc import Collection

from pydantic_core import from_json

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.node.impact import bundled_settings, with_importers
from patchwall_worker.languages.node.sources import SUFFIXES, module_of
from patchwall_worker.runners.tally import json_object, table

_MANIFESTS = ("package.json", "package-lock.json")
_DESCRIPTIVE = re.compile(
    r"version|description|keywords|author|contributors|maintainers|license|homepage|repository|bugs|funding"
    r"|files|gitHead"
)
"""No runner or loader of modules acts on these keys."""
_NAMES_MANIFEST = re.compile(r"""\bpackage(-lock)?\.json|/package(-lock)?\\?["'`]|npm_package_|\bpkg get\b""")
_EXPORTS_ITSELF = '"./package.json": "./package.json"'


def affected_tests(path: str, old: Tree, new: Tree, seen: TestMap, opened: Collection[str]) -> int:
    """Beside the manifest's readers, the users of any file that names one, since it may be read unseen."""
    is_watched = posixpath.basename(path) in _MANIFESTS and "node_modules/" not in path
    if not (is_watched and _acts_alike(path, old, new)):
        return SHARED
    files, reached = set(opened).intersection(new), seen.readers(path)
    version = json_object(old.text(path)).get("version")
    for each in files:
        text = _acting_text(each, new)
        if _NAMES_MANIFEST.search(text):
            users = with_importers(each, new)
            is_shared = any(_is_setting(user, new, seen) for user in users if user in files)
            reached |= SHARED if is_shared else seen.readers(*users)
        elif isinstance(version, str) and version in text and each.endswith(SUFFIXES):
            reached |= seen.readers(each)  # The build may write it anew.
    return reached


def _is_setting(path: str, tree: Tree, seen: TestMap) -> bool:
    """Whether something other than a test may have opened it."""
    return not (path.endswith(SUFFIXES) and seen.readers(path)) or module_of(path) in bundled_settings(tree)


def _acting_text(path: str, tree: Tree) -> str:
    """A manifest often lists itself among its exports or files."""
    if posixpath.basename(path) not in _MANIFESTS:
        return tree.text(path)
    return json.dumps(_acting(json_object(tree.text(path)))).replace(_EXPORTS_ITSELF, "")


def _acts_alike(path: str, old: Tree, new: Tree) -> bool:
    try:
        # As text, since the order of keys matters in `exports`.
        before, after = (
            json.dumps(_acting(from_json(t.read(path), allow_inf_nan=False))) for t in (old, new)
        )
    except ValueError:
        return False
    return before == after


def _acting(manifest: object) -> object:
    """npm's lock file repeats the manifests of the project's own packages."""
    if not isinstance(manifest, dict):
        return manifest
    kept = {key: value for key, value in manifest.items() if not _DESCRIPTIVE.fullmatch(key)}
    if "lockfileVersion" in kept:
        listed = table(kept.get("packages")).items()
        kept["packages"] = {
            place: each if "node_modules/" in place else _acting(each) for place, each in listed
        }
    return kept
