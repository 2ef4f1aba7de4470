"""Doctests in source files are tests, so in a mixed tree their docstrings follow the tests."""

import ast
import re

from patchwall_worker.languages.python.files import parse_python
from patchwall_worker.languages.python.sources import Definition, definitions, examples_in, first_line

Owner = ast.Module | Definition


def mix_docstrings(source: bytes, tests: bytes) -> bytes:
    """`source`, with the other version's docstring wherever the two hold different examples."""
    if b">>>" not in source + tests:
        return source
    ours, theirs = _owners(source), _owners(tests)
    starts = [0, *(match.end() for match in re.finditer(rb"\r\n?|\n", source))]
    starts[0] = len(source) - len(source.removeprefix(b"\xef\xbb\xbf"))
    shared = sorted(ours.keys() & theirs.keys(), key=lambda name: -first_line(ours[name].body[0]))
    for name in shared:
        has, wanted = ast.get_docstring(ours[name]), ast.get_docstring(theirs[name]) or ""
        if examples_in(has or "") != examples_in(wanted):
            start, end, after = _place(ours[name].body[0], source, starts, replace=has is not None)
            source = source[:start] + ascii(wanted).encode() + after + source[end:]
    return source


def _owners(source: bytes) -> dict[str, Owner]:
    module = parse_python(source)
    return {"": module, **dict(definitions(module.body))} if module and module.body else {}


def _place(first: ast.stmt, source: bytes, starts: list[int], *, replace: bool) -> tuple[int, int, bytes]:
    """The bytes that a docstring takes the place of, and what must follow it."""
    line = starts[first_line(first) - 1]
    start = line + first.col_offset
    if replace:
        return start, starts[(first.end_lineno or first.lineno) - 1] + (first.end_col_offset or 0), b""
    before = source[line:start]
    return start, start, b"; " if before.strip() else b"\n" + before
