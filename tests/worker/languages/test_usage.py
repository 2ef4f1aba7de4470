"""Guesses at an argument, from what its function does with it."""

import ast

import pytest

from patchwall_worker.languages.node.usage import likely
from patchwall_worker.languages.python.usage import Usage


def shape(value):
    if isinstance(value, list):
        return [shape(value[0])]
    return (
        {key: shape(each) for key, each in value.items()} if isinstance(value, dict) else type(value).__name__
    )


@pytest.mark.parametrize(
    ("python", "javascript", "expected"),
    [
        ("x.lower() if x else 0", "x ? x.trim() : 0", ["str"]),
        ("x > 3", "2 * x", ["int"]),
        ("1 if x else 2", "if (!x) return;", ["bool"]),
        ("x and g(x)", "if (x) g(x);", []),
        ("2 * x.size", "2 * x.length", []),
        ("x(1)", "ys.map(x)", ["Source", "Source"]),
        ("x(1, 2)", "x(1, 2)", []),
        (
            "x['a'].strip(), x.get('b')",
            "x.a.trim() + x.b",
            [{"a": "str", "b": "int"}, {"a": "str", "b": "str"}],
        ),
        ("[r['n'] > 0 for r in x]", "for (const r of x) g(r.n - 1);", [[{"n": "int"}]]),
    ],
)
def test_both_languages_read_the_same_uses(python, javascript, expected):
    assert list(map(shape, Usage(ast.parse(python)).likely("x"))) == expected
    assert list(map(shape, likely("x", javascript))) == expected
