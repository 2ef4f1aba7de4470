"""Generated tests, each a file of the changed package."""

import posixpath
import re

from tree_sitter import Node

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import Case, field, root_of
from patchwall_worker.languages.common.drafting import SyntaxDrafting, needed
from patchwall_worker.languages.go import sources
from patchwall_worker.languages.go.modules import folder_of
from patchwall_worker.syntax import text_of, walk

_STANDARD = (
    "bytes context encoding/json errors fmt io math os reflect slices sort strconv strings sync testing time"
)
_DECLARATIONS = ("function_declaration", "type_spec", "var_spec", "const_spec")


class GoDrafting(SyntaxDrafting):
    language = "go"
    suffixes = (".go",)

    def cases(self, root: Node) -> list[Case]:
        return list(sources.cases(root))

    def _subject(self, patched: Tree) -> str:
        return next(iter(self.changed(patched)), None) or self.sample(patched) or "main.go"

    def _package(self, patched: Tree) -> str:
        return sources.package_name(patched, self._subject(patched)) or "main"

    def instructions(self, patched: Tree) -> str:
        return (
            f"Write functions `func TestName(t *testing.T)` in `package {self._package(patched)}`, with the "
            "standard library only. Call the package's functions without importing it."
        )

    def draft_path(self, patched: Tree, stem: str) -> str:
        return posixpath.join(posixpath.dirname(self._subject(patched)), f"{stem}_test.go")

    def render(self, case: Case, code: bytes, path: str, patched: Tree) -> str:
        root, package = root_of(path, code), self._package(patched)
        helpers = [(name, text_of(node)) for node in root.named_children for name in _declared(node)]
        helpers = [(name, text) for name, text in helpers if name != case.name]
        body = "\n\n".join(dict.fromkeys([*needed(case.text, helpers), case.text]))
        # All the files of a package share one scope.
        for name in {case.name, *(name for name, _ in helpers)}:
            body = re.sub(rf'(?<![\w."]){re.escape(name)}\b', name + _suffix(path), body)
        imports = {posixpath.basename(each): f'"{each}"' for each in _STANDARD.split()} | _imports(root)
        if "." in imports.get(package, "."):  # the package itself, not its namesake in the standard library
            body = re.sub(rf"(?<![\w.]){package}\.(?=[A-Z])", "", body)
        parsed = root_of(path, body.encode())
        used = {field(node, "operand") or field(node, "package") for node in walk(parsed)}
        lines = "".join(f"\t{spec}\n" for name, spec in sorted(imports.items()) if name in used)
        return f"package {package}\n\nimport (\n{lines})\n\n{body}\n"

    def test_id(self, draft: Draft) -> str:
        return f"{folder_of(draft.path)}::{draft.name}{_suffix(draft.path)}"


def _suffix(path: str) -> str:
    return posixpath.basename(path).removeprefix("generated").removesuffix("_test.go")


def _declared(node: Node) -> list[str]:
    if node.type == "method_declaration":
        return re.findall(r"\w+", field(node, "receiver"))[-1:]
    inner = walk(node, skip=("block",))
    return [field(each, "name") for each in inner if each.type in _DECLARATIONS]


def _imports(root: Node) -> dict[str, str]:
    specs = [node for node in walk(root) if node.type == "import_spec"]
    paths = [re.sub(r"[./]v\d+$", "", field(spec, "path").strip('"')) for spec in specs]
    return {field(s, "name") or posixpath.basename(p): text_of(s) for s, p in zip(specs, paths, strict=True)}
