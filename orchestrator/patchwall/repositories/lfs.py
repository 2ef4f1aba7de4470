"""Git LFS, without its program: the files come from the store that it keeps in the repository."""

import hashlib
import os
import posixpath
import re

from patchwall.repositories.sources import Source
from patchwall_core.globs import matches
from patchwall_core.tree import EXECUTABLE, FILE, Tree

MAX_BYTES = 256 * 2**20
POINTER = re.compile(
    rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize (\d{1,15})\n"
)


def pointers(tree: Tree) -> dict[str, re.Match[bytes]]:
    """The files that stand for content in Git LFS."""
    found = {}
    for attributes in [path for path in tree if path.endswith(".gitattributes")]:
        rules = [line.split() for line in tree.text(attributes).splitlines()]
        patterns = [rule[0].replace("[[:space:]]", " ") for rule in rules if "filter=lfs" in rule[1:]]
        if patterns and posixpath.basename(attributes) == ".gitattributes":
            prefix = attributes.removesuffix(".gitattributes")
            for path, entry in tree.entries.items():
                tracked = path.startswith(prefix) and matches(path.removeprefix(prefix), patterns)
                if (
                    tracked
                    and entry.mode in (FILE, EXECUTABLE)
                    and (pointer := POINTER.match(tree.read(path)))
                ):
                    found[path] = pointer
    return found


def with_contents(tree: Tree, source: Source) -> Tree:
    """Replace the pointers of files that have been fetched, up to MAX_BYTES in all."""
    wanted = pointers(tree)
    if not wanted:
        return tree
    common = source.folder / os.fsdecode(source.git("rev-parse", "--git-common-dir")).rstrip("\n")
    contents, room = {}, MAX_BYTES
    for path, pointer in sorted(wanted.items(), key=lambda item: int(item[1][2])):
        digest = pointer[1].decode()
        kept = common / "lfs" / "objects" / digest[:2] / digest[2:4] / digest
        if kept.is_file() and kept.stat().st_size <= room:
            content = kept.read_bytes()
            if hashlib.sha256(content).hexdigest() == digest:
                contents[path], room = content, room - len(content)
    return tree.with_files(contents)
