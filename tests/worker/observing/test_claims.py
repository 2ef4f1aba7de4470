"""What is read out of claims, in the forms in which people write them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchwall_core.tree import Tree
from patchwall_worker.observing.examples.reading import read_claim
from tests.worker.languages.rig import project_of

LIBRARY = {
    "pyproject.toml": '[project]\nname = "shop"\n',
    "shop/__init__.py": "",
    "shop/price.py": "def total(a): ...\n",
    "README.md": ">>> import shop.price as sp\n",
}
PACKAGE = {
    "package.json": '{"name": "@acme/tiny-shop", "main": "dist/index.js"}',
    "src/index.ts": 'export * from "./price";\n',
    "src/price.ts": "export function total(a: number) {}\n",
}
PYTHON = project_of(LIBRARY, "python").toolchain.examples()
NODE = project_of(PACKAGE, "node").toolchain.examples()
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    g(2)\nshop.BadPrice: no price'


def read(claim, language=PYTHON):
    script = read_claim(claim, language)
    steps = [
        " | ".join(
            [
                e.step.code,
                *(
                    f"{s.mood}{' part' * s.is_part} {s.error} {s.text}".replace("  ", " ").strip()
                    for s in e.stated
                ),
            ]
        )
        for e in script.finished()
    ]
    return steps + [f"! {error.error}" for error in dict.fromkeys(script.errors) if steps]


IN_PYTHON = [
    ("```\n>>> print(f(1))\nitem-1 | 1\n```", ["print(f(1)) | shown item-1 | 1"]),
    (
        "```\nf(1)\n```\nVersion 1 gives\n```\n2\n```\nVersion 2 gives\n```\n3\n```",
        ["f(1) | either 2 | either 3"],
    ),
    ("`f(1)` returns `[1]`, when it _should_ also return the rest.", ["f(1) | wrong [1] | wanted"]),
    ("```\n>>> print(f(1))\na\n\nb\n\n>>> g()\n```", ["print(f(1)) | shown a\n\nb"]),
    ("`f(1)` should include `'b'`.", ["f(1) | wanted part 'b'"]),
    ("`f(1)` should not contain `None`.", ["f(1) | wrong part None"]),
    ("`f(1)` should also return pairs such as `a*b, b*c`.", ["f(1) | wanted part a*b, b*c"]),
    ("`f(1)` should return a string such as 'ab'.", []),
    ("`f(1)` contains `2`, and more.", []),
    ("`f(1)` should return `2`, but gives `3`.", ["f(1) | wanted 2 | shown 3"]),
    ("f('a b') returns 'ab' instead of 'AB'", ["f('a b') | either 'ab' | either 'AB'"]),
    ("Make `f([])` return an empty list.", ["f([]) | shown []"]),
    ("`f(1) == 2` must hold", ["f(1) | shown 2"]),
    ("f(0) crashes. It should give 0.", ["f(0) | wrong an error | wanted 0"]),
    ("`f(-1)` should raise `ValueError`.", ["f(-1) | wanted ValueError"]),
    ("`f(-1)` shouldn't raise KeyError", ["f(-1) | wrong KeyError", "! KeyError"]),
    ("`f(-1)` still raises ValueError.", ["f(-1) | wanted ValueError"]),
    ("Fix IndexError in f([])", ["f([])", "! IndexError"]),
    ("`f(1)` gives 3, which is wrong.", ["f(1) | wrong 3"]),
    (
        "```python\nx = f(1)\nprint(x)  # expected 2, got 3\n```",
        ["x = f(1)", "print(x) | wanted 2 | wrong 3"],
    ),
    ("```\nf(1)\n# Expected: [1, 2]\n# Actual: [2, 1]\n```", ["f(1) | wanted [1, 2] | wrong [2, 1]"]),
    ("```py\n# This crashes\nf(0)\nf(1)  # 3 items\n```", ["f(0) | wrong an error"]),
    (
        "Try:\n\n    for a in b:\n        c = a\n\n    assert f(c) == 2\n",
        ["for a in b:\n    c = a", "assert f(c) == 2"],
    ),
    ("1. Run\n   ```\n   f(1)\n   ```\n2. Wait\n\nExpected: 2", ["f(1) | wanted 2"]),
    (
        ">>> shop.__version__\n'1.4'\n>>> f(1,\n...   2)\n3\n\nI expected 4.",
        ["f(1,\n  2) | shown 3 | wanted 4"],
    ),
    ("```\n>>> f(1)\n3  # should be 2\n```", ["f(1) | shown 3 | wanted 2"]),
    ("```\n>>> f(1)  <--- wrong\n[1]\n```", ["f(1) | wrong [1]"]),
    ("```\nIn [1]: %time g()\n\nIn [2]: f(1)\nOut[2]: 3\n```", ["f(1) | shown 3"]),
    (f"```pycon\n>>> f(1)\n{TRACEBACK}\n```", ["f(1) | wrong BadPrice no price", "! BadPrice"]),
    (f"```\nf(1)\n```\nResults in:\n```\n{TRACEBACK}\n```", ["f(1)", "! BadPrice"]),
    (f"import shop\nshop.f(1)\n{TRACEBACK}", ["import shop", "shop.f(1)", "! BadPrice"]),
    (
        "```\nf(1)\n```\n### Expected behavior\n```\nDecimal('2')\n```\n**Actual output**\n```\n3\n```",
        ["f(1) | wanted Decimal('2') | wrong 3"],
    ),
    (
        "```\nprint(f(1))\nprint(f(2))\n```\nExpected output:\n```\na\nb\n```",
        ["print(f(1)) | wanted a", "print(f(2)) | wanted b"],
    ),
    ("Before:\n```\n>>> f(1)\n3\n```\nAfter:\n```\n>>> f(1)\n2\n```", ["f(1) | either 3", "f(1) | either 2"]),
    ("It should be 2, but it returns 3.\n```\n>>> f(1)\n3\n```", ["f(1) | shown 3 | wanted 2"]),
    ("```\nf([])\n```\nAn empty basket should give 0.", ["f([]) | hint 0"]),
]
IN_JAVASCRIPT = [
    (
        "1. `f(1)` throws TypeError: no\n    at f (a.js:1:2)",
        ["f(1) | shown TypeError no", "! TypeError"],
    ),
    ("`f('a')` should return `{ a: 1 }`", ["f('a') | wanted { a: 1 }"]),
    ("```js\nconst x = f(1); // => 2\n```", ["const x = f(1) | shown 2"]),
    (
        "```js\nf(1)\n/*\nexpected { a: [1] }\nreceived { a: 1 }\n*/\n```",
        ["f(1) | wanted { a: [1] } | wrong { a: 1 }"],
    ),
    ("```ts\nconsole.log(f<number>(1))\n//=> a=1&b\n```", ["console.log(f<number>(1)) | shown a=1&b"]),
    ("```\n> f({\n... a: 1 })\n[ 1 ]\n```", ["f({\na: 1 }) | shown [ 1 ]"]),
    (
        "```\n> f()\nUncaught TypeError: a is null\n    at f (a.js:1:2)\n```",
        ["f() | wrong TypeError a is null", "! TypeError"],
    ),
    ("```\nf(1)\n  .g(2)\n\nI was expecting:\n{\n  a: 1\n}\n```", ["f(1)\n  .g(2) | wanted {\n a: 1\n}"]),
    (
        "> Now f('a', { b: true }) throws\n\nIt should return false",
        ["f('a', { b: true }) | either an error | wanted false"],
    ),
    ("```js\nimport { it } from 'vitest';\nit('adds', () => {});\n```", ["it('adds', () => {})"]),
]


@pytest.mark.parametrize(("claim", "steps"), IN_PYTHON)
def test_python(claim, steps):
    assert read(claim) == steps
    assert read("\ufeff" + claim.replace("\n", "\r\n")) == steps


@pytest.mark.parametrize(("claim", "steps"), IN_JAVASCRIPT)
def test_javascript(claim, steps):
    assert read(claim, NODE) == steps


@pytest.mark.parametrize("language", [PYTHON, NODE])
@pytest.mark.parametrize(
    "claim",
    [
        "fix(parser): handle a TypeError (again)",
        "`total()` should return 0 when the basket is empty.",
        "Rename `total(a)` and tidy up.\n\n```\ntotal(1)\n```",
        "```diff\n-    assert f(1) == 2\n```\n```sh\npytest -k f\n```",
        "<!--\nFor example, `f(1)` should return 2\n-->",
        TRACEBACK,
        "```\nshop/a.py:3: in total\n    b = g(a)\nE   KeyError: 1\n```",
        "```py\n@pytest.mark.skip\ndef test_it():\n    assert 0\n```",
    ],
)
def test_these_hold_no_example(claim, language):
    assert read(claim, language) == []


PIECES = re.split(" ", "``` > >>> ... f( ) [ { } ' \" # // /* : = 1 x should raise not KeyError def @ \\ é")


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " ", "\n", "f(1)", "\n    "]), max_size=40).map("".join))
def test_any_text_can_be_read(claim):
    for language in (PYTHON, NODE):
        assert all(entry.step.code for entry in read_claim(claim, language).finished())


def test_a_long_claim_is_read_only_in_part():
    assert len(read("```\n" + "assert f(1)\n" * 100_000 + "```")) == 200


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (PYTHON, "import inspect"),
        (PYTHON, "from os.path import getsize as size"),
        (PYTHON, "f'{shop.total.__code__}'"),
        (PYTHON, "\uff45val('1')"),
        (PYTHON, "shop.random.choice(a)"),
        (NODE, "require('node:fs')"),
        (NODE, "require('f' + 's')"),
        (NODE, "import { statSync } from 'fs'"),
        (NODE, "f['constr' + 'uctor']('1')"),
        (NODE, "Math.random()"),
    ],
)
def test_code_that_could_look_behind_the_behaviour_is_marked(language, code):
    assert language.parse(code)[0].pries
    assert not language.parse("re.compile(a[0]).total('sys', require('shop'))")[0].pries


def test_missing_imports_come_from_the_project():
    names = PYTHON.imports(PYTHON.parse("sp.x(total(np.e), len(shop))"), "", Tree.of(LIBRARY))["names"]
    assert names["sp"][0] == "import shop.price as sp"
    assert "from shop.price import total" in names["total"]
    assert "import numpy as np" in names["np"]
    assert (names["shop"], "len" in names) == (["import shop"], False)
    found = NODE.imports(NODE.parse("require('../price'); total(tinyShop.a)"), "", Tree.of(PACKAGE))
    assert found["modules"] == {"../price": "src/price.ts", "@acme/tiny-shop": "src/index.ts"}
    assert found["names"] == {"total": ["src/price.ts", "total"], "tinyShop": ["src/index.ts", None]}
