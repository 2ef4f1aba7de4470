"""Finds out whether an edit of a test module reaches only some of its tests."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.sources import Definition, Function, lines_of, text_at

_WORD = re.compile(r"\w+")
_FIXTURE = re.compile(r"(id|attr)='\w*fixture'|arg='autouse'")
_CALLED_BY_THE_RUNNER = re.compile(r"__|pytest\w|set_?up|tear_?down|load_tests", re.I)


@dataclass(frozen=True)
class _Part:
    scope: str
    text: str
    binds: tuple[str, ...] = ()
    """The names that it binds, if it does nothing else to the module."""


@dataclass
class _Module:
    words: Counter[str]
    tests: Counter[_Part] = field(default_factory=Counter)
    rest: list[_Part] = field(default_factory=list)


def edited_tests(old: bytes, new: bytes) -> set[str] | None:
    """The names of the test functions that differ. None if the edit may reach other tests too."""
    differing = _differing(old, new)
    return None if differing is None else {test.binds[0] for test in differing}


def edited_id_endings(old: bytes, new: bytes) -> dict[str, str] | None:
    """For those that were there before, how their ids end, such as `::TestCart::test_empty`.

    Its keys are their qualified names. Another class may inherit a test, which then has that one's name.
    """
    differing, before = _differing(old, new), _read(old)
    if differing is None or not before:
        return None

    def ending(test: _Part) -> str:
        classes = test.scope.split(".")[:-1]
        is_inherited = any(before.words[name] > 1 for name in classes)
        return "::".join(["", *(() if is_inherited else classes), *test.binds])

    names = {(test.scope, test.binds) for test in differing}
    return {it.scope + it.binds[0]: ending(it) for it in before.tests if (it.scope, it.binds) in names}


def _differing(old: bytes, new: bytes) -> set[_Part] | None:
    before, after = _read(old), _read(new)
    if not (before and after):
        return None
    kept = [part for part in after.rest if not _is_beside_the_old(part, before)]
    differing = (before.tests - after.tests) + (after.tests - before.tests)
    if kept != before.rest or after.words["autouse"] != before.words["autouse"]:
        return None
    names = {test.binds[0] for test in differing}
    for module in (before, after):
        defined = Counter(test.binds[0] for test in module.tests.elements())
        # Named anywhere else, it is a fixture, or a test that another one calls.
        if any(module.words[name] != defined[name] for name in names):
            return None
    return set(differing)


def borrows(source: bytes, modules: set[str]) -> bool:
    """Whether it names one of these modules in an import, an attribute or a string. A variable is none."""
    if not any(name.encode(errors="replace") in source for name in modules):
        return False
    if not (tree := parse_python(source)):
        return True
    naming = (node for node in ast.walk(tree) if not isinstance(node, Definition))
    texts = (getattr(node, key, None) for node in naming for key in ("module", "name", "attr", "value"))
    return any(isinstance(text, str) and not modules.isdisjoint(_WORD.findall(text)) for text in texts)


def _is_beside_the_old(part: _Part, old: _Module) -> bool:
    if part.scope:
        return not old.words[part.scope.partition(".")[0]]
    return bool(part.binds) and not any(old.words[n] or _CALLED_BY_THE_RUNNER.match(n) for n in part.binds)


@lru_cache(maxsize=16)
def _read(source: bytes) -> _Module | None:
    if not (tree := parse_python(source)):
        return None
    text = source.decode("utf-8-sig", "replace")
    module = _Module(Counter(_WORD.findall(text)))
    for part, is_test in _parts(tree.body, "", lines_of(text)):
        if is_test:
            module.tests[part] += 1
        else:
            module.rest.append(part)
    return module


def _parts(body: Sequence[ast.stmt], scope: str, lines: list[str]) -> Iterator[tuple[_Part, bool]]:
    for node in body:
        if isinstance(node, Function) and node.name.startswith("test") and not _is_fixture(node):
            yield _Part(scope, text_at(lines, node), (node.name,)), True
        elif isinstance(node, ast.ClassDef):
            header = [*node.decorator_list, *node.bases, *node.keywords]
            inside = f"{scope}{node.name}."
            yield _Part(inside, " ".join(map(ast.dump, header))), False
            yield from _parts(node.body, inside, lines)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{getattr(node, 'level', '')} {getattr(node, 'module', '')}"
            for each in node.names:
                name = each.asname or each.name.partition(".")[0]
                is_plain = name != "*" and "__future__" not in origin
                yield _Part(scope, f"{origin} {each.name} {name}", (name,) if is_plain else ()), False
        else:
            yield _Part(scope, text_at(lines, node), _plainly_bound(node)), False


def _is_fixture(function: Function) -> bool:
    return any(_FIXTURE.search(ast.dump(decorator)) for decorator in function.decorator_list)


def _plainly_bound(node: ast.stmt) -> tuple[str, ...]:
    if isinstance(node, Definition):
        return () if node.decorator_list else (node.name,)
    if isinstance(node, ast.Assign) and not any(isinstance(each, ast.Call) for each in ast.walk(node)):
        names = tuple(target.id for target in node.targets if isinstance(target, ast.Name))
        return names if len(names) == len(node.targets) else ()
    return ()
