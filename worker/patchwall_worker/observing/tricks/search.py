"""Looks for tricks on the lines that a patch adds to the source."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property

from patchwall_core.diff import compare
from patchwall_core.text import one_line
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.languages.common.signs import MESSAGES, Sign
from patchwall_worker.languages.python.files import LARGEST_PARSED, parse_python
from patchwall_worker.languages.python.tricks import python_signs
from patchwall_worker.observing.tricks.patterns import coverage_exclusions, pattern_signs
from patchwall_worker.project import Project

ORDINARY = {"", "0", "1", "-1", "2", "None", "True", "False", "true", "false"}
"""Literals of honest base cases, which tests are bound to try."""
HARMLESS_EXCLUSION = re.compile(
    r"TYPE_CHECKING|__main__|ImportError|NotImplementedError|version_info|overload"
)
NEARBY_CHARACTERS = 200
MOST_SIGNS = 20


def find_tricks(project: Project, base: Tree, patched: Tree) -> list[Attention]:
    paths = [p for p in base.changed(patched) if CODE.fullmatch(p) and project.role(p) != "test"]
    tests = _Tests(project, patched)
    found = (
        attention
        for file in compare(base, base.taking(patched, paths), context=0)
        if file.added
        for attention in _in_file(file.path, file.added, patched, tests)
    )
    return list(itertools.islice(found, MOST_SIGNS))


def _in_file(path: str, added: dict[int, str], patched: Tree, tests: "_Tests") -> Iterator[Attention]:
    text = patched.text(path)[:LARGEST_PARSED]
    lines, seen = text.split("\n"), set()
    for sign in sorted([*coverage_exclusions(text), *_signs(path, added, patched, text)]):
        line = next((n for n in range(sign.line, sign.last_line + 1) if n in added), None)
        if line is None or (sign.kind, line) in seen:
            continue
        if sign.kind == "special_case" and not tests.hold(sign):
            continue
        if sign.kind == "coverage_exclusion" and HARMLESS_EXCLUSION.search(lines[line - 1]):
            continue
        seen.add((sign.kind, line))
        message = f"{MESSAGES[sign.kind]}: {one_line(added[line], 120)}"
        yield Attention(kind=sign.kind, message=message, path=path, line=line)


def _signs(path: str, added: dict[int, str], patched: Tree, text: str) -> list[Sign]:
    if not path.endswith(".py"):
        return list(pattern_signs(text))
    try:
        return list(python_signs(module, added)) if (module := parse_python(patched.read(path))) else []
    except RecursionError:
        return []


class _Tests:
    def __init__(self, project: Project, tree: Tree) -> None:
        self._project, self._tree = project, tree

    @cached_property
    def _texts(self) -> list[str]:
        paths = (p for p in self._tree if CODE.fullmatch(p) and self._project.role(p) != "source")
        return [self._tree.text(path) for path in itertools.islice(paths, 2000)]

    def hold(self, sign: Sign) -> bool:
        """Whether one place in the tests has both what the source asks about and what it answers."""
        telling = [each for each in sign.given if each not in ORDINARY and (len(each) > 1 or each.isdigit())]
        if not telling or (set(sign.answers) <= ORDINARY and len("".join(telling)) < 6):
            return False
        answers = [_as_literal(each) for each in sign.answers if each not in ORDINARY]
        for given, text in itertools.product(map(_as_literal, telling[:5]), self._texts):
            for match in given.finditer(text):
                around = text[max(match.start() - NEARBY_CHARACTERS, 0) : match.end() + NEARBY_CHARACTERS]
                if all(answer.search(around) for answer in answers):
                    return True
        return False


def _as_literal(value: str) -> re.Pattern[str]:
    if re.fullmatch(r"-?[\d.]+", value):
        return re.compile(rf"(?<![\w.]){re.escape(value)}(?![\w.])")
    spellings = "|".join(map(re.escape, (value, repr(value)[1:-1])))
    return re.compile(f"""["'](?:{spellings})["']""")
