"""Lets a test file load without some of the names that it imports, so that only tests which use them fail."""

import ast
from collections import Counter

from patchwall_core.tree import Tree
from patchwall_worker.languages.python.files import module_of


def tolerating(tree: Tree, path: str) -> bytes:
    lines, module = tree.read(path).splitlines(keepends=True), module_of(tree, path)
    body = module.body if module else []
    ends = Counter(line for node in body for line in {node.lineno, node.end_lineno})
    for node in reversed(body):
        is_alone = ends[node.lineno] == ends[node.end_lineno] == 1  # whole lines are replaced
        if is_alone and isinstance(node, ast.ImportFrom) and node.module != "__future__":
            apart = (ast.unparse(ast.ImportFrom(node.module, [alias], node.level)) for alias in node.names)
            tried = (f"try: {statement}\nexcept ImportError: pass\n".encode() for statement in apart)
            lines[node.lineno - 1 : node.end_lineno] = tried
    return b"".join(lines)
