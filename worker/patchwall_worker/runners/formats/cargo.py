"""Cargo's JSON messages: what it made, and what went wrong."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from patchwall_worker.runners.tally import events, table, tables

NAMED_KINDS = ("test", "bin", "example", "bench")
MESSAGES = "/tmp/patchwall-cargo.json"


@dataclass(frozen=True)
class Target:
    root: str
    """Its first file, with which its tests' ids start."""
    kind: str
    name: str
    folder: str
    """Of its package, in the sandbox."""
    executable: str | None
    is_test: bool
    has_doctests: bool


@dataclass(frozen=True)
class Error:
    target: Target
    text: str
    places: list[tuple[str, int]]
    """A path and an offset, then those of the macro calls that led there."""


class Messages:
    def __init__(self, report: bytes, cwd: str) -> None:
        self.targets: list[Target] = []
        self.errors: list[Error] = []
        for event in events(report):
            message = table(event.get("message"))
            if event.get("reason") == "compiler-artifact" and f"{cwd}/" in str(event.get("manifest_path")):
                self.targets.append(_target(event, cwd))
            elif message.get("level") == "error":
                spans = [span for span in tables(message.get("spans")) if span.get("is_primary")]
                places = list(_places(spans[0])) if spans else []
                self.errors.append(Error(_target(event, cwd), str(message.get("rendered")), places))

    @property
    def source_is_built(self) -> bool:
        """Although there are errors: they are all in tests."""
        built = {target.root for target in self.targets if not target.is_test}
        failing = [error.target for error in self.errors]
        return bool(failing) and all(t.kind in ("test", "example") or t.root in built for t in failing)


def _target(event: dict[str, Any], cwd: str) -> Target:
    target = table(event.get("target"))
    kinds, executable = target.get("kind"), event.get("executable")
    return Target(
        root=posixpath.normpath(str(target.get("src_path"))).removeprefix(f"{cwd}/"),
        kind=str(kinds[0]) if kinds and isinstance(kinds, list) else "",
        name=str(target.get("name")),
        folder=posixpath.dirname(str(event.get("manifest_path"))),
        executable=str(executable) if executable else None,
        is_test=bool(table(event.get("profile")).get("test")),
        has_doctests=bool(target.get("doctest")),
    )


def _places(span: dict[str, Any]) -> Iterator[tuple[str, int]]:
    while isinstance(offset := span.get("byte_start"), int):
        yield posixpath.normpath(str(span.get("file_name"))), offset
        span = table(table(span.get("expansion")).get("span"))
