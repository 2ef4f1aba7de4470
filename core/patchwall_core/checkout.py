"""Files as `git checkout` writes them. Trees hold what was committed, which is what diffs apply to."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from os import fsdecode, fsencode
from pathlib import Path

from patchwall_core.errors import Fault
from patchwall_core.git import git
from patchwall_core.objects import ObjectStore
from patchwall_core.tree import EXECUTABLE, FILE, Entry, Tree

_CONVERTING = re.compile(rb"eol=crlf|\bident\b|working-tree-encoding=")
_SUBMODULE_PATH = re.compile(r'^\s*path\s*=\s*"?(.+?)/?"?\s*$', re.M)
_INHERIT_NOTHING = b"* !text !crlf !eol !ident !working-tree-encoding\n"
# A patch may write the attributes, and so choose costly patterns or files that swell.
_SECONDS, _MAX_BYTES = 120, 2**29


class Checkout:
    """Converts trees that are much alike, and asks git about each file once."""

    def __init__(self) -> None:
        self._rules = Tree.of({})
        self._seen: set[tuple[str, Entry]] = set()
        self._converted: dict[tuple[str, Entry], bytes] = {}

    def of(self, tree: Tree) -> Tree:
        rules = _rules(tree)
        if not any(_CONVERTING.search(rules.read(path)) for path in rules):
            return tree
        if rules.entries != self._rules.entries:
            self._rules, self._seen, self._converted = rules, set(), {}
        files = {(path, entry) for path, entry in tree.entries.items() if entry.mode in (FILE, EXECUTABLE)}
        if new := [path for path, _ in files - self._seen]:
            self._converted |= {(p, tree.entries[p]): data for p, data in _convert(tree, new, rules).items()}
            self._seen |= files
        return tree.with_files({file[0]: data for file, data in self._converted.items() if file in files})


def _rules(tree: Tree) -> Tree:
    """The tree's .gitattributes files. Those above a submodule do not reach into it."""
    rules, modules = {}, []
    for path in [path for path in tree if path.endswith((".gitattributes", ".gitmodules"))]:
        name = path.rpartition("/")[2]
        if name == ".gitmodules":
            modules += [path.removesuffix(name) + inner for inner in _SUBMODULE_PATH.findall(tree.text(path))]
        elif name == ".gitattributes" and tree.entries[path].mode in (FILE, EXECUTABLE):
            rules[path] = tree.read(path)
    for own in [f"{module}/.gitattributes" for module in modules if rules and tree.subtree(module).entries]:
        rules[own] = _INHERIT_NOTHING + rules.get(own, b"")
    return Tree.of(rules)


def _convert(tree: Tree, paths: Sequence[str], rules: Tree) -> dict[str, bytes]:
    """Git runs no filter here, since only its configuration can define one and it is given none."""
    with tempfile.TemporaryDirectory() as folder, closing(ObjectStore(Path(folder))) as store:
        variables = {"GIT_WORK_TREE": folder, "XDG_CONFIG_HOME": folder, "GIT_ATTR_NOSYSTEM": "1"}
        run = partial(git, cwd=store.path, variables=variables, seconds=_SECONDS)
        run("read-tree", store.write(rules))
        asked = ("--cached", "--stdin", "-z", "eol", "ident", "working-tree-encoding")
        answers = run("check-attr", *asked, stdin=_listed(paths)).split(b"\0")
        values = zip(answers[::3], answers[2::3], strict=False)
        affected = {
            fsdecode(path) for path, value in values if value not in (b"unspecified", b"unset", b"lf")
        }
        affected -= {path for path in affected if path in rules and rules.read(path) != tree.read(path)}
        run("read-tree", store.write(rules.taking(tree, affected)))
        listing = run("checkout-index", "--temp", "--stdin", "-z", stdin=_listed(list(affected)))
        rows = [fsdecode(row).partition("\t") for row in listing.split(b"\0")[:-1]]
        if sum(Path(folder, name).stat().st_size for name, _, _ in rows) > _MAX_BYTES:
            summary = f"The files that .gitattributes converts exceed {_MAX_BYTES >> 20} MiB."
            raise Fault(summary, "Mark large data files `-text` there.")
        return {path: Path(folder, name).read_bytes() for name, _, path in rows}


def _listed(paths: Sequence[str]) -> bytes:
    return b"".join(fsencode(path) + b"\0" for path in paths)
