"""Tests that look at a patch, at its text or its names, and fail on the base without running it."""

import re
from collections.abc import Iterable

_READS_SOURCE = re.compile(
    r"\bgetsource\w*\(|\b__code__\b|except \(?(Import|ModuleNotFound|Attribute)Error"
    r"""|(open\(|Path\().*(\w\.__file__\)|\.(py|c|cc|cpp|h|hpp)["']).*read"""
    r"""|open\(\w+\.__file__|(ifstream|fopen).*\.(c|cc|cpp|h|hpp)\""""
)
_ASKS_FOR_A_NAME = re.compile(
    r"\bgetattr\([^()\n]*,[^()\n]*,|\b(hasattr|dir|signature)\(|\b__(version|all|doc)__\b"
)
_ASSERTION = re.compile(r"^ +(?:self\.)?assert.*", re.M)


def only_looks(test: str, failure: str, new_paths: Iterable[str]) -> bool:
    """A wrong yes costs little: the test is weak evidence then, and counts if it runs the edits."""
    headline = failure.partition("\n\n")[0]
    if "No such file" in headline and any(path in headline for path in new_paths):
        return True
    asked = "\n".join([headline, *_ASSERTION.findall(failure)])
    return bool(_READS_SOURCE.search(test) or _ASKS_FOR_A_NAME.search(asked))
