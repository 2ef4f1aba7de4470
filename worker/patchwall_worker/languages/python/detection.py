"""Whether a folder is a Python project, and which projects inside it are tested with it."""

import posixpath
import re
from collections.abc import Collection

from patchwall_core.tree import Tree
from patchwall_worker.languages.conventions import is_test_path
from patchwall_worker.languages.python.django import manage_script
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.neighbours import is_project
from patchwall_worker.languages.python.package import Package
from patchwall_worker.languages.python.pytest_config import PytestConfig

OWN_MANIFESTS = ("setup.py", "pytest.ini", "conftest.py")
OTHER_MANIFESTS = ("CMakeLists.txt", "go.mod", "Cargo.toml", "package.json", "pom.xml", "build.gradle")
_JAVASCRIPT = re.compile(r".*\.[cm]?[jt]sx?", re.S)
_TEST_MODULE = re.compile(r"(.*/)?(test_[^/]*|tests)\.py", re.S)


def is_python(tree: Tree) -> bool:
    """Projects in other languages keep Python scripts too, and a pyproject.toml for their linters."""
    declared = re.search(
        r"^\[(project|build-system|tool\.(poetry|pytest))", tree.text("pyproject.toml"), re.M
    )
    named = bool(declared or "[metadata]" in tree.text("setup.cfg") or any(p in tree for p in OWN_MANIFESTS))
    foreign = [path for path in OTHER_MANIFESTS if path in tree]
    if named and not foreign:
        return True
    tests = Layout(tree, Package(), PytestConfig.read(tree)).test_modules
    if foreign == ["package.json"] and not named:
        # An application in Python has one for its assets.
        theirs = sum(bool(_JAVASCRIPT.fullmatch(path)) and is_test_path(path) for path in tree)
        has_requirements = any(path.startswith(("requirements", "Pipfile")) for path in tree)
        return bool(manage_script(tree)) or (has_requirements and len(tests) > theirs)
    if named or foreign:
        return named and bool(tests)
    return bool(tests) or (
        "Makefile" not in tree and any(p.endswith(".py") and p.count("/") < 2 for p in tree)
    )


def marks_application(tree: Tree, path: str) -> bool:
    """An application in a subfolder may have nothing but a requirements.txt beside its code and tests."""
    folder, name = posixpath.split(path)
    if not folder or name != "requirements.txt":
        return False
    inside = tree.subtree(folder)
    has_package = any(each.endswith(("pyproject.toml", "setup.py")) for each in inside)
    return not has_package and ("manage.py" in inside or any(map(_TEST_MODULE.fullmatch, inside)))


def includes(tree: Tree, folder: str, layout: Layout, members: Collection[str]) -> bool:
    """pytest would collect any folder, but only a member's dependencies are installed."""
    inner, config = tree.subtree(folder), PytestConfig.read(tree)
    if not is_project(inner):
        return not any(name in inner for name in OTHER_MANIFESTS) and is_python(inner)
    if named := [posixpath.normpath(path) for path in config.words("testpaths")]:
        pairs = (zip(path.split("/"), folder.split("/"), strict=False) for path in named)
        return folder in members and any(all(a in ("*", ".", b) for a, b in pair) for pair in pairs)
    nested = tuple(f"{member}/" for member in members)
    runs_tests = config.settings or any(not path.startswith(nested) for path in layout.test_modules)
    return folder in members and bool(runs_tests) and not PytestConfig.read(inner).settings
