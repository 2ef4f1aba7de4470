"""Compares what a command printed with the output in a claim, which comes from another machine."""

import re
from collections.abc import Sequence

_OF_THE_MACHINE = re.compile(
    r"\x1b\[[\d;]*m|\[ *\d+%\]|([=_*-])\1{3,}"
    r"|\b\d+(\.\d+)? ?(ms|s|seconds)\b|\b\d+\.\d+\.\d+(\.?(rc|a|b|dev|post)\d+)?\b(?!\.)"
    r"|(?<![\w.])(/(home|Users|tmp|work|usr|env|private|var)|[A-Z]:)[/\\](\S*[/\\])?"
)
"""Colours, progress, rules, times, versions and folders."""


def steady_lines(text: str) -> list[str]:
    lines = (" ".join(_OF_THE_MACHINE.sub("", line).split()) for line in text.splitlines())
    return list(filter(None, lines))


def telling_lines(text: str, others: Sequence[str]) -> tuple[str, ...]:
    """Those that set one stated output apart from the others. What all share says nothing of the fault."""
    shared = {line for other in others for line in steady_lines(other)}
    return tuple(line for line in steady_lines(text) if line not in shared)


def shows(printed: str, stated: str, telling: Sequence[str]) -> bool:
    """It is that output, or holds its telling lines in their order."""
    lines = steady_lines(printed)
    if lines in (steady_lines(stated), steady_lines(stated.strip("'\""))):
        return bool(lines)
    rest = iter(lines)
    return bool(telling) and all(line in rest for line in telling)
