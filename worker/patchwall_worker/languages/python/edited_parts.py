"""Which parts of a long file of tests an edit of that file can affect."""

from patchwall_core.maps import EARLY, NEW_TESTS, TestMap, file_of, unpacked
from patchwall_worker.languages.python.edited_tests import edited_id_endings
from patchwall_worker.languages.python.impact import edits_only_tests, stem_of

_LINE_NUMBERS = ("name f_lineno", "name tb_lineno", "name lineno", "name co_firstlineno")
"""An edit shifts the lines below it, and a test may expect its own."""


def affected_parts(path: str, old: bytes, new: bytes, seen: TestMap) -> int | None:
    """Those with an edited test, and the one for new tests. None if the edit may reach any other."""
    file, imported = seen.bits([path]), f"import {stem_of(path)}"
    own = seen.with_parts(file)
    if (endings := edited_id_endings(old, new)) is None:
        return None
    if seen.users(f"code {path} <module>", imported) & ~own or own & unpacked(seen.setters):
        return None
    # A run shows that the file leaves further state on import, but not that it leaves another value.
    early = (bits for key, bits in seen.leaves.items() if key.startswith(EARLY) and key != EARLY + imported)
    if any(unpacked(bits) & own for bits in early) and not edits_only_tests(old, new):
        return None
    suffixes = tuple(endings)
    edited = (
        part
        for part, ids in seen.parts.items()
        if file_of(part) == path and any(i.partition("[")[0].endswith(suffixes) for i in ids)
    )
    return seen.bits([*edited, path + NEW_TESTS]) | seen.users(*_LINE_NUMBERS) & own & ~file
