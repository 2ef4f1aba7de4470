"""Keeps the old names of moved modules importable, for programs that were written against them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Moved:
    def __init__(self, homes: dict[str, str]) -> None:
        self._homes = homes

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        old = name
        while old and old not in self._homes:
            old = old.rpartition(".")[0]
        if not old:
            return None
        return ModuleSpec(name, self, origin=self._homes[old] + name[len(old) :])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """The old name stands for the very same module, so that classes keep their identity."""
        assert module.__spec__
        sys.modules[module.__name__] = import_module(str(module.__spec__.origin))


def keep_importable(package: str, homes: dict[str, str]) -> None:
    """`homes` gives the new name for each old one. A name that starts with a dot is inside `package`."""
    whole = {package + old: package + new if new[0] == "." else new for old, new in homes.items()}
    sys.meta_path.insert(0, _Moved(whole))
