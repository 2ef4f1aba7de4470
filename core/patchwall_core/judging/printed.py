"""Compares what a command printed with the output in a claim, which comes from another machine."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_OF_THE_MACHINE = re.compile(
    r"\[ *\d+%\]|([=_*-])\1{2,}|(?:(?<=\bin )|(?<=took )|(?<=\())\d+(\.\d+)? ?(ms|s|seconds)\b"
    r"|(?<![\w.])(/(home|Users|tmp|work|usr|env|private|var)|[A-Z]:)[/\\](\S*[/\\])?"
)
"""Progress, rules, durations and folders."""
_VERSION = re.compile(r"\b\d+\.\d+\.\d\w*")


def steady_lines(text: str) -> list[str]:
    lines = textwrap.dedent(_COLOUR.sub("", text)).strip().splitlines()
    erased = (_OF_THE_MACHINE.subn("", line.rstrip()) for line in lines)
    return list(filter(None, (" ".join(line.split()) if count else line for line, count in erased)))


def telling_lines(text: str, others: Sequence[str]) -> tuple[str, ...]:
    """Those that set one stated output apart from the others, which may come from another release."""
    shared = {_VERSION.sub("", line) for other in others for line in steady_lines(other)}
    return tuple(line for line in steady_lines(text) if _VERSION.sub("", line) not in shared)


def shows(printed: str, stated: str, telling: Sequence[str]) -> bool:
    """It is that output, or holds its telling lines."""
    lines = steady_lines(printed)
    if lines in (steady_lines(stated), steady_lines(stated.strip("'\""))):
        return bool(lines)
    return bool(telling) and _in_order(telling, lines)


def changes_as_stated(before: str, after: str, wanted: str, fault: str) -> bool:
    """No line is new that the claim does not state, and few are gone that it does not show as the fault."""
    old, new, faulty = map(steady_lines, (before, after, fault))
    known = set(old)
    stated = new if new == steady_lines(wanted) else steady_lines(wanted.strip("'\""))
    # What is left of a line after its duration or its folder may not be what the claim is about.
    fresh = [line for line in stated if line not in known]
    verbatim = {each.strip() for each in (*wanted.split("\n"), wanted.strip("'\""))}
    if fresh and not any(line.strip() in verbatim for line in fresh):
        return False
    if faulty and len(known.difference(new, faulty)) > len(faulty):
        return False
    is_more = Counter(new) - (Counter(old) | Counter(stated))
    return not is_more and _in_order(filter(known.__contains__, stated), new)


def _in_order(some: Iterable[str], lines: Sequence[str]) -> bool:
    rest = iter(lines)
    return all(line in rest for line in some)
