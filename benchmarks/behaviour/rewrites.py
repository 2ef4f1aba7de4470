"""Rewrites of the functions of this Python's own library, made by rule so that they keep their behaviour."""

import ast
import importlib
import inspect
from collections.abc import Iterator

MODULES = (
    *(
        "base64",
        "calendar",
        "colorsys",
        "difflib",
        "email.utils",
        "fnmatch",
        "gettext",
        "heapq",
        "html",
        "ipaddress",
    ),
    *(
        "ntpath",
        "posixpath",
        "quopri",
        "shlex",
        "statistics",
        "string",
        "textwrap",
        "urllib.parse",
        "bisect",
        "copy",
    ),
)
MOST_IN_A_PATCH = 15


class _Rewriter(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        return ast.If(ast.UnaryOp(ast.Not(), node.test), node.orelse or [ast.Pass()], node.body)

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        named = ast.Assign([ast.Name("outcome_", ast.Store())], node.value or ast.Constant(None), lineno=0)
        return [named, ast.Return(ast.Name("outcome_", ast.Load()))]


def rewritten_modules() -> Iterator[tuple[str, str, str, int]]:
    """Each module's name, its source before and after, and how many functions differ."""
    for name in MODULES:
        module = ast.parse(inspect.getsource(importlib.import_module(name)))
        before, count = ast.unparse(module), 0
        for node in (each for each in module.body if isinstance(each, ast.FunctionDef)):
            if count < MOST_IN_A_PATCH:
                count += ast.unparse(node) != ast.unparse(_Rewriter().visit(node))
        yield f"own_{name.replace('.', '_')}.py", f"{before}\n", f"{ast.unparse(module)}\n", count
