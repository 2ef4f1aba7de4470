"""What a model is told about a Python repository, and where its tests go."""

import ast
import copy
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Sequence

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Brief, Drafting, Role
from patchwall_worker.languages.python.drafts import Import, Subject, cut
from patchwall_worker.languages.python.files import module_of
from patchwall_worker.languages.python.layout import Layout
from patchwall_worker.languages.python.sources import (
    Definition,
    Function,
    changed_definitions,
    definitions,
    lines_of,
    text_at,
)

MOST_FILES = 20
SAMPLE_TESTS = 3
LONGEST_SAMPLE_TEST = 800


class PythonDrafting(Drafting):
    def __init__(self, base: Tree, layout: Layout, role: Callable[[str], Role]) -> None:
        self._base, self._layout, self._role = base, layout, role

    def _changes(self, patched: Tree) -> dict[str, tuple[dict[str, Definition], dict[str, Definition]]]:
        paths = [
            p for p in self._base.changed(patched) if p.endswith(".py") and p in patched and p != "setup.py"
        ]
        return {
            path: changed_definitions(
                self._base.read(path) if path in self._base else b"", patched.read(path)
            )
            for path in [path for path in paths if self._role(path) == "source"][:MOST_FILES]
        }

    def _subject(self, patched: Tree) -> Subject:
        changes, homes = self._changes(patched), dict[str, str]()
        for path in changes:
            module = module_of(patched, path)
            names = [name for name, _ in definitions(module.body if module else []) if "." not in name]
            homes |= dict.fromkeys(names, self._layout.module_name(path))
        changed = frozenset(node.name for _, new in changes.values() for node in new.values())
        return Subject(changed, homes, frozenset(self._layout.own_names))

    def brief(self, patched: Tree) -> Brief:
        changes = self._changes(patched)
        imports, signatures, old_code = [], [], {}
        for path, (old, new) in changes.items():
            module = self._layout.module_name(path)
            names = list(dict.fromkeys(name.partition(".")[0] for name in new))
            public = [name for name in names if not name.startswith("_")]
            imports.append(f"from {module} import {', '.join(public)}" if public else f"import {module}")
            if new:
                signatures += [f"# {path}", *_signatures(new)]
            lines = lines_of(self._base.text(path))
            outermost = [name for name in old if name.rpartition(".")[0] not in old]
            if text := "\n".join(_in_its_class(name, text_at(lines, old[name])) for name in outermost):
                old_code[path] = text
        samples = self._samples(patched)
        uses_unittest = "TestCase" in "".join(samples.values())
        style = "methods of a unittest.TestCase" if uses_unittest else "pytest functions"
        instructions = (
            f"Write the tests as {style} whose names start with `test_`. Import the code under test, and "
            "never copy or mock it:\n" + "\n".join(imports)
        )
        return Brief("python", instructions, "\n".join(signatures), old_code, samples)

    def _nearest_tests(self, patched: Tree) -> list[str]:
        """The base's test modules, those that say most about the changed code first."""
        subject = self._subject(patched)
        modules = {module.rpartition(".")[2].strip("_") for module in subject.homes.values()}
        names = [name.encode() for name in subject.changed if not name.startswith("__")]

        def is_named_for_it(path: str) -> bool:
            return any(module in posixpath.basename(path) for module in modules)

        def closeness(path: str) -> tuple[int, bool]:
            source = self._base.read(path)
            return sum(name in source for name in names), is_named_for_it(path)

        candidates = sorted(self._layout.test_modules, key=is_named_for_it, reverse=True)[:200]
        return sorted(candidates, key=closeness, reverse=True)

    def _samples(self, patched: Tree) -> dict[str, str]:
        changed = self._subject(patched).changed
        for path in self._nearest_tests(patched)[:5]:
            if not (module := module_of(self._base, path)):
                continue
            lines, found = lines_of(self._base.text(path)), dict(definitions(module.body))
            tests = {n: text_at(lines, d) for n, d in found.items() if d.name.startswith("test")}
            short = [name for name, text in tests.items() if len(text) < LONGEST_SAMPLE_TEST]
            short.sort(key=lambda name: not any(each in tests[name] for each in changed))
            if not short:
                continue
            holder = short[0].rpartition(".")[0]
            chosen = [tests[name] for name in short if name.rpartition(".")[0] == holder][:SAMPLE_TESTS]
            imports = "".join(text_at(lines, node) for node in module.body if isinstance(node, Import))
            header = lines[found[holder].lineno - 1] if holder in found else ""
            return {path: f"{imports[:1000]}\n{header}" + "\n".join(chosen)}
        return {}

    def split(self, code: str, patched: Tree, tag: str) -> list[Draft]:
        nearest = self._nearest_tests(patched)
        folder = posixpath.dirname(nearest[0]) if nearest else "tests"
        stem, seen = re.sub(r"\W", "_", tag, flags=re.A), Counter[str]()
        try:
            pieces = cut(code, self._subject(patched))
        except RecursionError:
            return []
        drafts = []
        for piece in pieces:
            title = re.sub(r"\W", "_", piece.name.rpartition("::")[2].removeprefix("test"), flags=re.A)[:60]
            seen[title] += 1
            name = f"{stem}{title}{f'_{seen[title]}' if seen[title] > 1 else ''}"
            path = posixpath.join(folder, self._layout.test_file_name(name))
            drafts.append(Draft(name=piece.name, path=path, source=piece.source, dropped=piece.dropped))
        return drafts

    def install(self, tree: Tree, drafts: Sequence[Draft]) -> Tree:
        return tree.with_files({draft.path: draft.source for draft in drafts})

    def test_id(self, draft: Draft) -> str:
        return f"{draft.path}::{draft.name}"


def _in_its_class(name: str, text: str) -> str:
    holder = name.rpartition(".")[0]
    return f"class {holder}:\n{text}" if holder else text


def _signatures(changed: dict[str, Definition]) -> list[str]:
    """Without bodies or docstrings: a test must follow from the claim, and not from the patch's code."""
    lines, current = [], ""
    for name, node in changed.items():
        holder = name.rpartition(".")[0]
        if holder and holder != current:
            lines.append(f"class {holder}:")
        current = holder if isinstance(node, Function) else name
        bare = copy.copy(node)
        bare.body = [ast.Expr(ast.Constant(...))]
        text = ast.unparse(bare).removesuffix("\n    ...") + (" ..." if isinstance(node, Function) else "")
        lines += [("    " if holder else "") + line for line in text.strip().splitlines()]
    return lines
