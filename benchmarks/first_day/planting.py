"""Plants a break in a checkout's last commit: every equality and truth value of one file is turned round."""

import difflib
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from patchwall_worker.languages.conventions import is_test_path

MOST_FILES = 2
_CODE = re.compile(r".*\.(py|[cm]?[jt]s|go|rs|java|kt|c|cc|cpp)")
_ASIDE = re.compile(
    r"(^|/)(\.|_?examples?/|docs?/|bench|scripts?/|website/|vendor/|migrations/|perf)|\.d\.ts$"
)
_FLIPS = {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === ", " is None": " is not None"}
_FLIPS |= {
    f"return {a}": f"return {b}"
    for pair in ("true false", "True False")
    for a, b in (pair.split(), pair.split()[::-1])
}
_FLIPPED = re.compile("|".join(_FLIPS))


def breaks(checkout: Path) -> Iterator[bytes]:
    """Diffs, for the files whose names the tests mention most."""
    listed = subprocess.check_output(["git", "-C", checkout, "ls-files", "-z"], text=True).split("\0")
    texts = {
        path: (checkout / path).read_bytes().decode("latin-1")
        for path in listed
        if _CODE.fullmatch(path) and not _ASIDE.search(path) and (checkout / path).is_file()
    }
    words = Counter(
        word for p, text in texts.items() if is_test_path(p) for word in re.findall(r"\w+", text.lower())
    )
    flips = {path: len(_FLIPPED.findall(text)) for path, text in texts.items() if not is_test_path(path)}

    def weight(path: str) -> int:
        return flips[path] * (1 + words[PurePosixPath(path).stem.lower()])

    for path in sorted(filter(flips.get, flips), key=weight, reverse=True)[:MOST_FILES]:
        broken = _FLIPPED.sub(lambda found: _FLIPS[found[0]], texts[path])
        old, new = (re.findall(r".*\n", text) for text in (texts[path], broken))
        yield "".join(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}")).encode("latin-1")
