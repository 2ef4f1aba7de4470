"""What the tree holds and its wheel does not. Tests of an installed project have to do without it."""

from __future__ import annotations

import glob
import os
import re
import sys
from importlib import _bootstrap_external
from importlib.machinery import FileFinder, ModuleSpec
from typing import Any, ClassVar

from .wheels import read_file

SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


def left_out(shipped: list[str], roots: list[str]) -> dict[str, list[str]]:
    """The outermost modules that are missing, by name, and the data missing from packages, by path."""
    names = {name for path in shipped for name in _names(path)}
    modules, data, files = set(), [], set(shipped)
    for root in roots:
        for path in glob.glob(f"{glob.escape(root)}/**/*.*", recursive=True):
            inside = path[len(root) + 1 :]
            missing = next((name for name in _names(inside) if name not in names), "")
            is_for_tests = "test" in inside.partition("/")[2]
            if inside.endswith(".py") and missing and not ("." in missing and is_for_tests):
                modules.add(missing)
            elif "/" in inside and _names(inside)[0] in names and inside not in files and not is_for_tests:
                data += [path] if os.path.isfile(path) and not path.endswith(".py") else []
    return {"modules": sorted(modules), "data": data}


def _names(path: str) -> list[str]:
    """`a/b/c.py` gives a, a.b and a.b.c."""
    parts = [part.partition(".")[0] for part in path.split("/")]
    return [".".join(parts[: at + 1]) for at in range(len(parts))]


def are_used(modules: list[str], shipped: list[str], roots: list[str]) -> bool:
    """Whether the shipped code, the tests or their settings name any of these modules."""
    outer = "|".join(re.escape(name) for name in modules if "." not in name) or "(?!)"
    inner = "|".join(re.escape(name.rpartition(".")[2]) for name in modules if "." in name) or "(?!)"
    imported = rf"(^\s*from |^\s*import (.*, *)?|import\w*\(.)({outer})\b|^\s*(from|import) .*\b({inner})\b"
    # In code, a dotted name outside quotes is a variable's, which may share its name with a folder.
    in_code, in_settings = (
        re.compile(os.fsencode(rf"{imported}|({before})({outer})\.(?!py\b)\w"), re.M)
        for before in (r"""["']|-p ?""", r"""(["'=]|-p) ?""")
    )
    tests = [path for path in glob.glob("**/*.py", recursive=True) if "test" in path]
    code = [f"{root}/{name}" for root in roots for name in shipped if name.endswith(".py")]
    return any(
        (in_settings if path in SETTINGS else in_code).search(read_file(path) or b"")
        for path in (*SETTINGS, *tests, *code)
    )


class Installed(FileFinder):
    """Finds in a folder of the tree what would be there after an installation."""

    found: ClassVar[set[str]] = set()
    """The modules that a plain run would take from the installed copy, and not from the tree."""

    def __init__(self, folder: str, missing: dict[str, list[str]]) -> None:
        loaders: Any = _bootstrap_external._get_supported_file_loaders()  # type: ignore[attr-defined]
        super().__init__(folder, *loaders)
        self._missing = missing

    def find_spec(self, fullname: str, target: Any = None) -> ModuleSpec | None:
        spec = None if fullname in self._missing["modules"] else super().find_spec(fullname, target)
        if spec:
            self.found.add(fullname)
        for folder in (spec and spec.submodule_search_locations) or ():
            sys.path_importer_cache[folder] = Installed(folder, self._missing)
            for path in self._missing["data"]:
                if path.startswith(folder + "/") and os.path.lexists(path):
                    os.remove(path)
        return spec
