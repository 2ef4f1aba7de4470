"""Puts a model's version of the edited functions in place of the base's."""

import re
import textwrap

from patchwall_core.tree import Tree
from patchwall_worker.languages.calling import Calling

_IMPORT = re.compile(rb"^(?:import|from) .*\n", re.M)


def with_functions(calling: Calling, code: str) -> dict[str, bytes]:
    """The files that change. Of the code, only those functions and its imports are taken."""
    files, written = {}, code.encode(errors="replace")
    for path, (old, _) in calling.files.items() if code else ():
        theirs = calling.functions(Tree.of({path: written}), path)
        edited = [n for own, n, is_edited in calling.chosen if is_edited and own == path and n in theirs]
        if not edited:
            continue
        source = calling.base.read(path)
        lines, known = source.splitlines(keepends=True), set(source.splitlines())
        for names in sorted(edited, key=lambda names: -old[names].lines.start):
            here, there = old[names].lines, theirs[names].lines
            text = b"".join(written.splitlines(keepends=True)[there.start - 1 : there.stop - 1]).decode()
            first = b"".join(lines[here.start - 1 : here.start])
            margin = first.removesuffix(first.lstrip()).decode()
            lines[here.start - 1 : here.stop - 1] = [textwrap.indent(textwrap.dedent(text), margin).encode()]
        imports = (line for line in _IMPORT.findall(written) if line.strip() not in known)
        files[path] = b"".join([*lines, b"\n", *imports])
    return files
