"""The part of drafting that is the same wherever tree-sitter finds the functions and the tests."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from tree_sitter import Node

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Brief, Drafting, Toolchain
from patchwall_worker.languages.common.cases import Case, Function, functions, names_in, root_in, root_of
from patchwall_worker.syntax import shape_of, text_of

_SAMPLE_CHARACTERS = 1500


class SyntaxDrafting(Drafting):
    language: str
    suffixes: ClassVar[tuple[str, ...]]

    def __init__(self, toolchain: Toolchain) -> None:
        self.base, self.role = toolchain.base, toolchain.role

    @abstractmethod
    def cases(self, root: Node) -> Iterable[Case]: ...

    @abstractmethod
    def instructions(self, patched: Tree) -> str: ...

    @abstractmethod
    def draft_path(self, patched: Tree, stem: str) -> str: ...

    @abstractmethod
    def render(self, case: Case, code: bytes, path: str, patched: Tree) -> str:
        """A file with this one test of the reply `code`, and what it needs."""

    def functions(self, tree: Tree, path: str) -> list[Function]:
        return list(functions(root_in(tree, path)))

    def changed(self, patched: Tree) -> list[str]:
        paths = [path for path in self.base.changed(patched) if path in patched]
        return [path for path in paths if path.endswith(self.suffixes) and self.role(path) != "test"]

    def sample(self, patched: Tree) -> str | None:
        """The base's file of tests that is nearest to the change."""
        near = next(iter(self.changed(patched)), "")
        stem = posixpath.splitext(posixpath.basename(near))[0]
        paths = [path for path in self.base if path.endswith(self.suffixes) and self.role(path) != "source"]
        paths.sort(key=lambda path: (-len(posixpath.commonpath([path, near])), stem not in path, path))
        return next((path for path in paths if any(self.cases(root_in(self.base, path)))), None)

    def sample_text(self, path: str) -> str:
        return self.base.text(path)

    def brief(self, patched: Tree) -> Brief:
        changed, sample = self.changed(patched), self.sample(patched)
        old = {p: [text_of(f.node) for f in self._differing(self.base, patched, p)] for p in changed}
        new = [f.signature for path in changed for f in self._differing(patched, self.base, path)]
        return Brief(
            language=self.language,
            instructions=self.instructions(patched),
            new_signatures="\n".join(new),
            old_code={path: "\n\n".join(texts) for path, texts in old.items() if texts},
            sample_tests={sample: self.sample_text(sample)[:_SAMPLE_CHARACTERS]} if sample else {},
        )

    def _differing(self, tree: Tree, other: Tree, path: str) -> list[Function]:
        shapes = {shape_of(function.node) for function in self.functions(other, path)}
        return [f for f in self.functions(tree, path) if shape_of(f.node) not in shapes]

    def split(self, code: str, patched: Tree, tag: str) -> list[Draft]:
        source = code.encode(errors="replace")
        root = root_of(self.draft_path(patched, tag), source)
        subject = {f.name for path in self.changed(patched) for f in self.functions(patched, path)}
        cases = list(self.cases(root))
        own = {f.name for f in functions(root) if all(f.node != case.nodes[-1] for case in cases)}
        drafts = []
        for number, case in enumerate(cases, 1):
            path = self.draft_path(patched, re.sub(r"\W", "_", f"generated_{tag}_{number}"))
            text = self.render(case, source, path, patched)
            dropped = _flaw(case, root_of(path, text.encode()), subject & own)
            drafts.append(Draft(name=case.name, path=path, source=text, dropped=dropped))
        return drafts

    def install(self, tree: Tree, drafts: Sequence[Draft]) -> Tree:
        return tree.with_files({draft.path: draft.source for draft in drafts})


def _flaw(case: Case, rendered: Node, redefined: set[str]) -> str | None:
    if rendered.has_error:
        return "it does not parse"
    if names := redefined & (names_in(case.nodes[-1]) | {function.name for function in functions(rendered)}):
        return f"it defines its own {min(names)}"
    return None if case.checks else "it asserts nothing"


def needed(test: str, helpers: Sequence[tuple[str, str]]) -> list[str]:
    """The texts of the helpers that a test uses, itself or through others. Those without a name are kept."""
    used, count = {"", *re.findall(r"\w+", test)}, -1
    while count != len(used):
        count = len(used)
        used |= {word for name, text in helpers if name in used for word in re.findall(r"\w+", text)}
    return [text for name, text in helpers if name in used]
