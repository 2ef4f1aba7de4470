"""Which files of tests can notice a new version, or another edit that only describes a package."""

import json
import posixpath
import re
from collections.abc import Collection

from pydantic_core import from_json

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.node.impact import bundled_settings, with_importers
from patchwall_worker.languages.node.sources import module_of
from patchwall_worker.runners.tally import json_object, table

_MANIFESTS = ("package.json", "package-lock.json")
_DESCRIPTIVE = re.compile(
    r"version|description|keywords|author|contributors|maintainers|license|homepage|repository|bugs|funding"
    r"|files|gitHead"
)
"""No runner or loader of modules acts on these keys."""
_NAMES_MANIFEST = re.compile(r"""\bpackage(-lock)?\.json|/package(-lock)?["'`]|npm_package_""")


def affected_tests(path: str, old: Tree, new: Tree, seen: TestMap, opened: Collection[str]) -> int:
    """Beside the manifest's readers, the users of any file that names one, since it may be read unseen."""
    if posixpath.basename(path) not in _MANIFESTS or not _acts_alike(path, old, new):
        return SHARED
    reached = seen.readers(path)
    for each in (each for each in opened if each in new and _NAMES_MANIFEST.search(_code(each, new))):
        is_setting = module_of(each) in bundled_settings(new) or not seen.readers(each)
        is_script = posixpath.basename(each) in _MANIFESTS
        reached |= SHARED if is_setting or is_script else seen.readers(*with_importers(each, new))
    return reached


def _code(path: str, tree: Tree) -> str:
    """A manifest often lists itself among its exports or files."""
    text = tree.text(path)
    return str(json_object(text).get("scripts")) if posixpath.basename(path) in _MANIFESTS else text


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
