"""Generated tests, each a class in the changed package."""

import posixpath
import re
from dataclasses import replace

from tree_sitter import Node

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Brief
from patchwall_worker.languages.common.cases import Case, ancestors, root_of
from patchwall_worker.languages.common.drafting import SyntaxDrafting, needed
from patchwall_worker.languages.jvm import sources
from patchwall_worker.syntax import text_of

_JUNIT5 = ("JUnit 5", "org.junit.jupiter.api", "Assertions")
_JUNIT4 = ("JUnit 4", "org.junit", "Assert")


class JvmDrafting(SyntaxDrafting):
    language = "java"
    suffixes = sources.SUFFIXES

    def cases(self, root: Node) -> list[Case]:
        return list(sources.cases(root))

    def _subject(self, patched: Tree) -> str:
        return next(iter(self.changed(patched)), None) or self.sample(patched) or "src/main/java/Main.java"

    def _framework(self, patched: Tree) -> tuple[str, str, str]:
        sample = self.base.text(self.sample(patched) or "")
        return _JUNIT4 if re.search(r"import (static )?(org\.junit\.[A-Z]|junit\.)", sample) else _JUNIT5

    def instructions(self, patched: Tree) -> str:
        package = sources.package_of(patched.text(self._subject(patched))) or "without a name"
        return (
            f"Write one class of {self._framework(patched)[0]} tests in the package "
            f"{package}, with its imports. Use no library that the sample does not use."
        )

    def brief(self, patched: Tree) -> Brief:
        is_kotlin = self.draft_path(patched, "").endswith(".kt")
        return replace(super().brief(patched), language="kotlin" if is_kotlin else "java")

    def draft_path(self, patched: Tree, stem: str) -> str:
        """In the folder of test sources that holds the nearest test."""
        subject = self._subject(patched)
        near = self.sample(patched) or subject.replace("src/main/", "src/test/")
        package, its_package = (
            sources.package_of(patched.text(p)).replace(".", "/") for p in (subject, near)
        )
        folder = posixpath.dirname(near).removesuffix(its_package if near in patched else package)
        return posixpath.join(folder, package, f"{stem.capitalize()}Test{posixpath.splitext(near)[1]}")

    def render(self, case: Case, code: bytes, path: str, patched: Tree) -> str:
        root, (_, framework, assertions) = root_of(path, code), self._framework(patched)
        is_java, name = path.endswith(".java"), _class_of(path)
        end, static = (";", "static ") if is_java else ("", "")
        imports = [text_of(node).strip() for node in root.named_children if node.type in sources.IMPORTS]
        if not any(re.search(r"junit|kotlin\.test", each) for each in imports):
            imports += [f"import {framework}.*{end}", f"import {static}{framework}.{assertions}.*{end}"]
        holders = [each for each in ancestors(case.nodes[0]) if each.type in sources.CLASSES] or [root]
        nodes = [node for holder in reversed(holders) for node in sources.members(holder)]
        helpers = [
            (
                sources.name_of(node)
                if node.type in sources.METHODS and not sources.annotations(node)
                else "",
                node,
            )
            for node in nodes
            if not (any(sources.cases(node)) or node.type.startswith(("import", "package")))
        ]
        body = "\n\n    ".join([*needed(case.text, [(n, text_of(node)) for n, node in helpers]), case.text])
        body = re.sub(r"(@Test(\(.*\))?\s+)void\b", r"\1public void", body)  # JUnit 4 runs no other.
        package = sources.package_of(patched.text(self._subject(patched)))
        head = "\n".join([f"package {package}{end}\n"] * bool(package) + imports)
        return f"{head}\n\n{'public ' * is_java}class {name} {{\n    {body}\n}}\n"

    def test_id(self, draft: Draft) -> str:
        return f"{draft.path}::{_class_of(draft.path)}#{draft.name.partition('#')[2]}"


def _class_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
