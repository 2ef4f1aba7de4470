"""The base's compiled modules, in one file and found by their content, so that none can be stale."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import marshal
import os
import time
import warnings
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import places

PACK = f"{places.BUILD}/bytecode"
MOST_SECONDS = 5


def _key(path: str, source: bytes, rewritten: bool) -> bytes:
    return hashlib.sha256(b"%d%s\0%s" % (rewritten, os.fsencode(path), source)).digest()


def write_pack(test_modules: list[str], modules: list[str]) -> None:
    from _pytest.assertion.rewrite import rewrite_asserts

    pack, deadline, rewritten = {}, time.monotonic() + MOST_SECONDS, set(test_modules)
    for name in test_modules + modules:
        if time.monotonic() > deadline:
            break
        path = os.path.abspath(name)
        # A file that warns is left out, so that it warns in every run, changed or not.
        with contextlib.suppress(Exception), warnings.catch_warnings(), open(path, "rb") as file:
            warnings.simplefilter("error")
            source = file.read()
            tree = ast.parse(source, path)
            if name in rewritten:
                rewrite_asserts(tree, source, path)
            code = compile(tree, path, "exec", dont_inherit=True)
            pack[_key(path, source, name in rewritten)] = marshal.dumps(code)
    with open(PACK, "wb") as output:
        output.write(marshal.dumps(pack))


class Pack:
    def __init__(self) -> None:
        self.serves_tests = True
        self.imported: set[str] = set()
        """The files of the tree that were loaded as modules."""
        try:
            with open(PACK, "rb") as file:
                self._codes: dict[bytes, bytes] = marshal.loads(file.read())
        except (OSError, EOFError, ValueError):
            self._codes = {}

    def find(self, path: str, rewritten: bool) -> CodeType | None:
        try:
            with open(path, "rb") as file:
                data = self._codes.get(_key(path, file.read(), rewritten))
        except OSError:
            return None
        return marshal.loads(data) if data else None

    def serve(self) -> None:
        """From now on no .pyc file in the tree is read: one could stand in for any source."""
        from _pytest.assertion import rewrite

        usual, read_pyc = SourceFileLoader.get_code, rewrite._read_pyc

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not str(loader.path).startswith(places.WORK):
                return usual(loader, name)
            self.imported.add(str(loader.path))
            code = self.find(loader.path, False) if type(loader) is SourceFileLoader else None
            return code or loader.source_to_code(loader.get_data(loader.path), loader.path)

        def read_rewritten(source: Any, *arguments: Any) -> CodeType | None:
            if not str(source).startswith(places.WORK):
                return read_pyc(source, *arguments)
            self.imported.add(str(source))
            return self.find(str(source), True) if self.serves_tests else None

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
        rewrite._read_pyc = read_rewritten  # type: ignore[assignment]
