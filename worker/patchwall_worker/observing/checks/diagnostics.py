"""Reads the diagnostics out of what a type checker, a linter or a compiler prints."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from patchwall_core.judging.observations import Complaint
from patchwall_core.text import one_line, uncoloured
from patchwall_core.tree import Tree
from patchwall_worker.sandbox.protocol import WORK

_PATH, _LINE = r"(?P<path>[^\s:|][^:|]*?\.\w+)", r"(?P<line>\d{1,9})"
_LEVEL = r"(?P<level>(?:fatal )?error|warning|note|information)"
_ONE_LINE = [
    re.compile(pattern)
    for pattern in (
        rf"\[(?P<level>ERROR|WARN(?:ING)?)\] {_PATH}:\[?{_LINE}(?:[,:]\d+)?[\]:] (?P<message>.+)",  # Maven
        rf"{_PATH}\({_LINE},\d+\): {_LEVEL} (?P<message>.+)",  # tsc
        rf"\s*{_PATH}:{_LINE}:\d+ - {_LEVEL}:? (?P<message>.+)",  # tsc --pretty, pyright
        rf"{_PATH}:{_LINE}(?::\d+)*: (?:{_LEVEL}: )?(?P<message>.+)",  # mypy, gcc, javac, flake8
        rf"{_PATH}: {_LEVEL}: (?P<message>.+)",
        rf"{_LEVEL} (?P<message>TS\d+: .+)",
    )
]
_UNDER_A_PATH = re.compile(rf"\s+{_LINE}:\d+\s+{_LEVEL}\s+(?P<message>.+)")  # ESLint
_UNDER_A_MESSAGE = re.compile(rf"\s*--> {_PATH}:{_LINE}:\d+")  # ruff, rustc
_WRAPPED = re.compile(r"(?m)^\S+:\d+: error:.*(?:\n(?!\S+:\d)\S.*){1,20}(?=\n    .*\n +\^)")  # mypy --pretty
_TASK = re.compile(r"(\S+?)[ :][a-z][\w:-]*: ")
"""What pnpm and Turborepo put before each line of a package's script."""


class Printed(NamedTuple):
    path: str
    line: int | None
    level: str
    message: str
    package: str


def printed(output: str) -> Iterator[Printed]:
    heading, output = "", _WRAPPED.sub(lambda found: " ".join(found[0].split()), uncoloured(output))
    for whole in output.splitlines():
        text, package = whole[:1000].rstrip(), ""
        if not (found := _match(text)) and (task := _TASK.match(text)):
            text, package = text[task.end() :], task[1]
            found = _match(text)
        if not found:
            heading = text if text[:1].strip() else heading
            continue
        parts = {"path": heading if found.re is _UNDER_A_PATH else "", "message": heading} | found.groupdict()
        level = parts.get("level") or parts["message"].partition(":")[0]
        line = int(parts["line"]) if "line" in parts else None
        yield Printed(parts["path"], line, level.lower(), parts["message"].replace("[*] ", ""), package)


def _match(text: str) -> re.Match[str] | None:
    return next(
        filter(None, (form.fullmatch(text) for form in (_UNDER_A_MESSAGE, _UNDER_A_PATH, *_ONE_LINE))), None
    )


def complaints_in(output: str, tree: Tree, folder: str) -> tuple[Complaint, ...]:
    """`folder` is where the check ran."""
    by_name = defaultdict[str, list[str]](list)
    for path in tree:
        by_name[posixpath.basename(path)].append(path)

    @cache
    def located(name: str, package: str) -> str | None:
        for start in (posixpath.join(folder, package), folder):
            if (path := posixpath.relpath(posixpath.join(WORK, start, name), WORK)) in tree:
                return path
        # The command went into a folder of its own.
        paths = [path for path in by_name[posixpath.basename(name)] if path.endswith(f"/{name}")]
        paths = [path for path in paths if f"/{posixpath.basename(package)}/" in f"/{path}"] or paths
        return paths[0] if len(paths) == 1 else None

    @cache
    def lines_of(path: str) -> dict[int | None, str]:
        return dict(enumerate(tree.text(path).split("\n"), 1))

    return tuple(
        Complaint(
            message=one_line(each.message if path or not each.path else f"{each.path}: {each.message}", 400),
            path=path,
            line=each.line if path else None,
            source=lines_of(path).get(each.line, "").strip()[:200] if path else "",
            is_warning=each.level.startswith("warn"),
        )
        for each in printed(output)
        for path in [located(each.path, each.package)]
        if each.level not in ("note", "information")
    )
