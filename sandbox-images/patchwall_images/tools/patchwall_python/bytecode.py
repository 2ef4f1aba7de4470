"""Compiled modules, the base's in one file. They are found by their content, so that none can be stale."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import json
import marshal
import os
import time
import warnings
from collections.abc import Collection, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import places

PACK = f"{places.BUILD}/bytecode"
MOST_SECONDS = {False: 10, True: 5}
"""For plain modules, which every kind of run loads, and for those whose assertions are rewritten."""
MOST_SENT_BYTES = 400_000
"""Twice this counts as the build's output, whose limit may be 1 MB."""


def _key(path: str, source: bytes, rewritten: bool) -> bytes:
    return hashlib.sha256(b"%d%s\0%s" % (rewritten, os.fsencode(path), source)).digest()


def _compiled(
    names: list[str], known: dict[bytes, bytes], *, rewritten: bool
) -> Iterator[tuple[str, bytes, bytes]]:
    """The name, key and code of each file that is known, or that compiles in the time."""
    deadline = time.monotonic() + MOST_SECONDS[rewritten]
    for name in names:
        path = os.path.abspath(name)
        with contextlib.suppress(OSError), open(path, "rb") as file:
            key = _key(path, source := file.read(), rewritten)
            if key in known or time.monotonic() < deadline:
                yield name, key, known[key] if key in known else _code(path, source, rewritten)


def _code(path: str, source: bytes, rewritten: bool) -> bytes:
    """Empty for a file that warns, so that it warns in every run, changed or not."""
    from _pytest.assertion.rewrite import rewrite_asserts

    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("error")
        if rewritten:
            tree = ast.parse(source, path)
            rewrite_asserts(tree, source, path)
        return marshal.dumps(compile(tree if rewritten else source, path, "exec", dont_inherit=True))
    return b""


def _all_compiled(
    test_modules: list[str], modules: list[str], known: dict[bytes, bytes]
) -> Iterator[tuple[str, bytes, bytes]]:
    yield from _compiled(test_modules, known, rewritten=True)
    yield from _compiled(modules, known, rewritten=False)


def _read_pack() -> dict[bytes, bytes]:
    try:
        with open(PACK, "rb") as file:
            return dict(marshal.loads(file.read()))
    except (OSError, EOFError, ValueError):
        return {}


def fingerprint() -> str:
    with contextlib.suppress(OSError), open(PACK, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()
    return "none"


def write_pack(test_modules: list[str], modules: list[str], trusted: str | None = None) -> None:
    """The last base's may be in place, and then only what differs is compiled.

    If the project's code has run since, `trusted` is the fingerprint from before. No base can then leave
    bytecode of its own making for the next.
    """
    known = _read_pack() if trusted is None or trusted == fingerprint() else {}
    pack = {key: code for _, key, code in _all_compiled(test_modules, modules, known)}
    with open(PACK, "wb") as output:
        output.write(marshal.dumps(pack))


def send_compiled(test_modules: list[str], modules: list[str]) -> Collection[str]:
    """Give the worker changed files' code, which it hands to each run that has them. Returns their names."""
    sent, room = {}, MOST_SENT_BYTES
    with contextlib.suppress(ImportError):
        for name, key, code in _all_compiled(test_modules, modules, {}):
            if (room := room - len(code) - 200) < 0:
                break
            if code:
                sent[name] = [key.hex(), code.hex()]
    with open(places.REPORT, "w", encoding="ascii") as report:
        report.write(json.dumps(sent) + "\n")
    return sent


class Pack:
    def __init__(self, changed: list[list[str]]) -> None:
        self.serves_tests = True
        self.imported: set[str] = set()
        """The files of the tree that were loaded as modules."""
        self._codes = _read_pack()
        self._codes.update((bytes.fromhex(key), bytes.fromhex(code)) for key, code in changed)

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
