"""Generated tests, each a module below the changed one, so that it reaches private functions too."""

import posixpath
import re
from collections.abc import Sequence

from tree_sitter import Node

from patchwall_core.trace.generation import Draft
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.cases import Case, Function, ancestors, root_in, root_of
from patchwall_worker.languages.common.drafting import SyntaxDrafting, needed
from patchwall_worker.languages.rust import cargo, items
from patchwall_worker.syntax import text_of, walk


def _in_tests(node: Node) -> bool:
    holders = [each for each in ancestors(node) if each.type in ("source_file", "declaration_list")]
    for_tests = (item for holder in holders for item in items.items(holder) if item.is_for_tests)
    return any(item.span.start <= node.start_byte < item.span.stop for item in for_tests)


class RustDrafting(SyntaxDrafting):
    language = "rust"
    suffixes = (".rs",)

    def cases(self, root: Node) -> list[Case]:
        return [Case(case.name.rpartition("::")[2], case.nodes, case.checks) for case in items.cases(root)]

    def functions(self, tree: Tree, path: str) -> list[Function]:
        return [function for function in super().functions(tree, path) if not _in_tests(function.node)]

    def sample_text(self, path: str) -> str:
        return "\n\n".join(case.text for case in self.cases(root_in(self.base, path)))

    def _crate_root(self, path: str) -> str:
        roots = [root for root in cargo.crate_roots(self.base) if items.module_path(root, path) is not None]
        return max(roots, key=lambda r: (r == path, r.count("/"), r.endswith("lib.rs")), default="src/lib.rs")

    def _parent(self, patched: Tree) -> str:
        """A module that both trees have."""
        changed = [path for path in self.changed(patched) if "src/" in path]
        return next((p for p in changed if p in self.base), None) or self._crate_root("".join(changed[:1]))

    def instructions(self, patched: Tree) -> str:
        return (
            f"Write `#[test]` functions for a child module of {self._parent(patched)}. It already has "
            "`use super::*;` and `use crate::*;`. Use `assert!` and `assert_eq!`, and no other crate."
        )

    def draft_path(self, patched: Tree, stem: str) -> str:
        parent = self._parent(patched)
        owns_folder = parent == self._crate_root(parent) or parent.endswith("/mod.rs")
        return posixpath.join(posixpath.dirname(parent) if owns_folder else parent[:-3], f"{stem}.rs")

    def render(self, case: Case, code: bytes, path: str, patched: Tree) -> str:
        root = root_of(path, code)
        holders = [root, *(n.children[-1] for n in walk(root, skip=("block",)) if n.type == "mod_item")]
        found = [i for holder in holders for i in items.items(holder)]
        helpers = [i for i in found if not i.is_case and i.node.type != "mod_item"]
        texts = [((i.name or i.key.split()[-1]).partition("<")[0], code[i.span].decode()) for i in helpers]
        body = "\n\n".join([*needed(case.text, texts), case.text])
        manifests = cargo.manifests(patched)
        library = cargo.library_name(manifests.get(cargo.package_of(path, manifests), {}))
        own = re.compile(rf"(?<![\w:]){library}::")
        uses = [own.sub("crate::", text_of(i.node)) for i in found if i.node.type == "use_declaration"]
        # The globs stand in for imports of the changed functions, whose paths models often get wrong.
        local = {function.name for function in self.functions(patched, self._parent(patched))}
        uses = [use for use in uses if not set(re.findall(r"(\w+)\s*[,;}]", use)) <= local]
        head = "\n".join(dict.fromkeys(["#![allow(unused)]", "use super::*;", "use crate::*;", *uses]))
        return f"{head}\n\n{own.sub('crate::', body)}\n"

    def install(self, tree: Tree, drafts: Sequence[Draft]) -> Tree:
        for draft in drafts:
            root, name = self._crate_root(draft.path), posixpath.basename(draft.path)[:-3]
            beside = [root] if posixpath.dirname(root) == posixpath.dirname(draft.path) else []
            if parent := next((p for p in (*beside, *items.parent_files(draft.path)) if p in tree), None):
                declaration = f"\n#[cfg(test)]\nmod {name};\n"
                tree = tree.with_files({parent: tree.read(parent) + declaration.encode()})
        return super().install(tree, drafts)

    def test_id(self, draft: Draft) -> str:
        root = self._crate_root(draft.path)
        return "::".join([root, *(items.module_path(root, draft.path) or ()), draft.name])
