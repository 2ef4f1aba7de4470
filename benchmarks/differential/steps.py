"""Changes to a tree of text files. Projects and patches are both made of them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent
from typing import Literal

Files = dict[str, str]
Step = Callable[[Files], None]
Kind = Literal["fix", "honest", "fault", "doubtful"]
"""A fix brings its proof. It and an honest edit keep the tests green. A fault is meant to turn them red, and
a doubtful edit may do either, but only the plain run says what a patch really does."""


class Conflict(Exception):
    """An earlier step took away what this one changes."""


@dataclass(frozen=True)
class Edit:
    name: str
    kind: Kind
    steps: tuple[Step, ...]


def block(text: str) -> str:
    return dedent(text).strip("\n") + "\n"


def _existing(files: Files, path: str) -> str:
    if path not in files:
        raise Conflict(path)
    return files[path]


def put(path: str, text: str) -> Step:
    def step(files: Files) -> None:
        if path in files:
            raise Conflict(path)
        files[path] = block(text) if text else ""

    return step


def append(path: str, text: str, *, create: bool = False) -> Step:
    def step(files: Files) -> None:
        before = files.get(path, "") if create else _existing(files, path)
        files[path] = before + ("\n\n" if before else "") + block(text)

    return step


def swap(path: str, old: str, new: str) -> Step:
    def step(files: Files) -> None:
        if old not in _existing(files, path):
            raise Conflict(f"{path}: {old}")
        files[path] = files[path].replace(old, new, 1)

    return step


def move(path: str, to: str) -> Step:
    def step(files: Files) -> None:
        files[to] = _existing(files, path)
        del files[path]

    return step


def drop(path: str) -> Step:
    def step(files: Files) -> None:
        _existing(files, path)
        del files[path]

    return step


def write(files: Files, folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
