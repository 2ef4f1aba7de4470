"""Generated tests, each a file beside the nearest test and named like it."""

import posixpath
import re

from tree_sitter import Node

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Toolchain
from patchwall_worker.languages.common.cases import Case, field, names_in, root_of
from patchwall_worker.languages.common.drafting import SyntaxDrafting
from patchwall_worker.languages.node import sources
from patchwall_worker.syntax import text_of, walk

_FRAMEWORKS = {
    "node": "node:test and node:assert",
    "mocha": "Mocha and node:assert",
    "jest": "Jest",
    "vitest": "Vitest",
    "bun": "bun:test",
}
_HOOKS = {"describe", "it", "test", "beforeEach", "afterEach"}
_FRAMEWORK_EXPORTS = {
    "node": {"node:test": _HOOKS},
    "vitest": {"vitest": _HOOKS | {"expect"}},
    "bun": {"bun:test": _HOOKS | {"expect"}},
}
_DECLARING = ("import_clause", "formal_parameters")


class NodeDrafting(SyntaxDrafting):
    suffixes = sources.SUFFIXES

    def __init__(self, toolchain: Toolchain, runner: str) -> None:
        super().__init__(toolchain)
        self._runner = runner
        self.language = "typescript" if "tsconfig.json" in self.base else "javascript"

    def cases(self, root: Node) -> list[Case]:
        found = list(sources.cases(root))
        return [case for case in found if not any(_holds(other, case) for other in found)]

    def draft_path(self, patched: Tree, stem: str) -> str:
        folder, name = posixpath.split(self.sample(patched) or "test/a.test.js")
        ending = re.search(r"([._-](test|spec))?\.\w+$", name)
        if ending and (ending[1] or folder):
            return posixpath.join(folder, stem + ending[0])
        return posixpath.join(folder, f"{stem}.test.{name.rpartition('.')[2]}")

    def _as_module(self, patched: Tree) -> bool:
        return self._runner == "vitest" or sources.is_module(patched, self.sample(patched) or "a.js")

    def _specifier(self, patched: Tree, path: str) -> str:
        relative = posixpath.relpath(f"/{path}", posixpath.dirname(f"/{self.draft_path(patched, 'a')}"))
        if not re.search(r"\.tsx?['\"]", patched.text(self.sample(patched) or "")):
            relative = re.sub(r"\.tsx?$", "", relative)
        return relative if relative.startswith("../") else f"./{relative}"

    def instructions(self, patched: Tree) -> str:
        modules = ", ".join(f'"{self._specifier(patched, path)}"' for path in self.changed(patched))
        keyword = "import" if self._as_module(patched) else "require"
        return (
            f"Write tests for {_FRAMEWORKS[self._runner]}, each with a fixed name. "
            f"Use `{keyword}` to load the code under test from {modules}."
        )

    def render(self, case: Case, code: bytes, path: str, patched: Tree) -> str:
        for other in reversed(self.cases(root_of(path, code))):
            if other.span != case.span:
                code = code[: other.span.start] + code[other.span.stop :].removeprefix(b";")
        root, text = root_of(path, code), re.sub(r"\n\s*\n", "\n\n", code.decode(errors="replace"))
        for changed in self.changed(patched):  # A reply rarely knows which folder it will be in.
            stem = re.escape(posixpath.basename(changed).partition(".")[0])
            wrong = rf"""(['"])\.\.?/([\w./-]*/)?{stem}(\.\w+)?\1"""
            text = re.sub(wrong, f'"{self._specifier(patched, changed)}"'.replace("\\", "\\\\"), text)
        return "".join(self._missing_imports(names_in(root) - _declared(root), patched)) + text

    def _missing_imports(self, unknown: set[str], patched: Tree) -> list[str]:
        offers = {
            self._specifier(patched, path): {function.name for function in self.functions(patched, path)}
            for path in self.changed(patched)
        }
        offers |= _FRAMEWORK_EXPORTS.get(self._runner, {})
        lacking = {module: sorted(names & unknown) for module, names in offers.items()}
        wanted = {module: f"{{ {', '.join(names)} }}" for module, names in lacking.items() if names}
        wanted |= {"node:assert": "assert"} if "assert" in unknown else {}
        form = 'import {} from "{}";\n' if self._as_module(patched) else 'const {} = require("{}");\n'
        return [form.format(names, module) for module, names in wanted.items()]

    def test_id(self, draft: Draft) -> str:
        """A table's cases fill in the rest of its name."""
        name = re.sub(r"\s*(%[sdipjof#]|\$).*", "", draft.name) if ".each" in draft.source else draft.name
        return f"{draft.path}::{name}"


def _holds(outer: Case, inner: Case) -> bool:
    return outer.nodes[0].start_byte < inner.nodes[0].start_byte < outer.nodes[0].end_byte


def _declared(root: Node) -> set[str]:
    """With the names of properties, which need no import."""
    nodes = list(walk(root))
    named = [field(n, "name") for n in nodes if n.type.endswith(("_declarator", "_declaration"))]
    named += [text_of(node) for node in nodes if node.type in _DECLARING]
    properties = {text_of(n) for n in nodes if n.type == "property_identifier"}
    plain = {text_of(n) for n in nodes if n.type == "identifier"}
    return set(re.findall(r"[\w$]+", " ".join(named))) | (properties - plain)
