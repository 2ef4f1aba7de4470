"""Which functions an edit touches, itself or through the names that they use."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from patchwall_core.judging.observations import Edit
from patchwall_worker.languages.callees import Function, Names

_MOST_REMOVES = 3


def touched(functions: Mapping[Names, Function], edits: Sequence[Edit]) -> dict[Names, bool]:
    """Whether each is edited itself, or only uses an edited name of its file, at a few removes."""
    lines = {number for edit in edits for number in (*edit.lines, *edit.function[:1])}
    found = {names: True for names, each in functions.items() if not lines.isdisjoint(each.lines)}
    return users_of(functions, {edit.names[-1] for edit in edits if edit.names}, found)


def users_of(
    functions: Mapping[Names, Function], used: set[str], found: dict[Names, bool]
) -> dict[Names, bool]:
    for _ in range(_MOST_REMOVES):
        used = used | {names[-1] for names in found}
        found = {names: False for names, each in functions.items() if each.words & used} | found
    return found


def module_word(path: str) -> str:
    """The word by which other files import it."""
    return posixpath.basename(re.sub(r"(/(__init__|index))?\.\w+$", "", path))
