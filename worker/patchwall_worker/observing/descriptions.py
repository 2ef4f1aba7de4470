"""The lines of a manifest that describe the package itself, and change nothing in it."""

import re
from collections.abc import Iterator, Mapping

_KEY = (
    r"(version|(long_)?description|authors?|maintainers?|\w+_email|keywords|license|classifiers"
    r"|homepage|repository|documentation|url|readme)"
)
_DESCRIBES = re.compile(
    rf"""\s*(["']?{_KEY}["']?\s*(=(?!=)|:)|<{_KEY}>|["']?[A-Z][\w ]+ :: )""", re.IGNORECASE
)
_OWN = re.compile(
    r"\s*(\[(project|(workspace\.)?package|tool\.poetry|(tool\.flit\.)?metadata)(\.urls)?\]"
    r"|\{\s*$|<project\b|(setuptools\.)?setup\(|if __name__)"
)
"""What opens the package's own settings. Anywhere else, `version` or `url` may be a dependency's."""
_LOCKS = (".lock", "-lock.json")
"""There a dependency's checksum changes with its version."""


def without_descriptions(path: str, text: str, lines: Mapping[int, str]) -> list[str]:
    """`lines` are some of `text`, by number."""
    every = text.split("\n")

    def describes(number: int) -> bool:
        if not _DESCRIBES.match(lines[number]):
            return lines[number].strip()[:1] in ("", "#")
        if path.endswith(_LOCKS):
            return True
        around = list(_openers(every[:number]))
        is_placed = bool(around) or not path.endswith((".json", ".xml"))
        return is_placed and all(_OWN.match(line) or _DESCRIBES.match(line) for line in around)

    return [line for number, line in lines.items() if not describes(number)]


def _openers(lines: list[str]) -> Iterator[str]:
    """The lines that enclose the last one, going by indentation and by headers of sections."""
    depth = len(lines[-1]) - len(lines[-1].lstrip())
    for line in reversed(lines):
        if re.match(r"\s*\[.*\]\s*(#.*)?$", line):
            yield line
            return
        if line.strip()[:1] not in ("", "#") and (indent := len(line) - len(line.lstrip())) < depth:
            depth = indent
            yield line
