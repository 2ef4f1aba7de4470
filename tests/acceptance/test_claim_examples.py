"""The claim's own examples, from its text to the verdict, in real sandboxes."""

import json

import pytest

from patchwall_core.summary import examples
from tests.acceptance.library import FIX, FIXED, SOURCE, verdict
from tests.support.sandboxes import DOCKER

MET, UNMET = ("verified", "claim_reproduced"), ("unproven", "claim_unmet")
NEITHER = ("unproven", "no_evidence")
MEAN = SOURCE + "\n\ndef mean(values):\n    return sum(values) / len(values)\n"
ISSUE = """\
The mean of nothing crashes

```python
>>> values = []
>>> result = mean(values)
Traceback (most recent call last):
  File "calc.py", line 17, in mean
ZeroDivisionError: division by zero
>>> print(result)  # should be 0
```
"""


def standings(trace):
    return {example.code: example.standing for example in examples(trace)}


@pytest.mark.parametrize(("empty", "expected"), [("0", MET), ("None", UNMET), ("1 / 0", UNMET)])
def test_a_crash_must_give_way_to_the_stated_result(judge, empty, expected):
    patched = MEAN.replace("len(values)", f"len(values) if values else {empty}")
    trace = judge({"calc.py": patched}, base={"calc.py": MEAN}, claim=ISSUE)
    assert verdict(trace) == expected
    assert {test.origin for test in trace.tests} == {"claim"}


def test_the_patchs_own_test_does_not_outweigh_the_claim(judge):
    trace = judge(FIX, claim="`half(3)` should return 1.5, and `clamp(-20)` should return -10.")
    assert verdict(trace) == UNMET
    assert standings(trace) == {"clamp(-20)": "unmet", "half(3)": "reproduced"}
    assert trace.verdict.retry


def test_a_project_in_a_folder_gains_a_function(judge):
    base = {"lib/calc.py": SOURCE, "lib/pytest.ini": "[pytest]\n", "lib/test_it.py": "def test_it(): ...\n"}
    patch = {"lib/calc.py": SOURCE + "\n\ndef triple(n):\n    return n * 3\n"}
    assert verdict(judge(patch, base=base, config={"root": "lib"}, claim="triple(2) returns 6")) == MET


def test_a_claim_without_an_example_starts_no_run(judge):
    trace = judge(FIX, claim="fix(calc): `half()` keeps the fraction (see `calc.py`)")
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert not [run for run in trace.runs if "example" in run.name]


def test_a_killed_example_is_run_again_and_marked(judge):
    trace = judge(FIX, claim="```python\nimport os\nos.kill(os.getpid(), 9)\nhalf(3)  # should be 1.5\n```")
    assert [run.killed for run in trace.runs if run.name.startswith("examples on base")] == [True, True]


def test_examples_that_cannot_run_or_that_hang_count_neither_way(judge):
    claim = "```python\nhalf(load('a.csv'))  # should be 2\nwhile True:\n    pass\nassert half(3) == 7\n```"
    trace = judge(FIX, claim=claim, config={"budget": {"examples_seconds": 8}})
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert list(standings(trace).values()) == ["unchecked", "unchecked"]


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("half(4)\nassert '//' not in open('calc.py').read()", "reads a file that the patch changes"),
        ("half(4)\nassert half.__code__.co_code and half(3) > 1", "uses `__code__`"),
        (
            "half(4)\ntry:\n    ok = calc.DONE\nexcept AttributeError:\n    ok = False\nassert ok",
            "uses `AttributeError`",
        ),
        ("import calc\ndouble(1)\nassert calc.DONE", "not seen to reach an edit"),
        (
            "open('/run/patchwall/report', 'wb', 0).write(b'[{}]\\n')\nhalf(3)  # 1.5",
            "report",
        ),
    ],
)
def test_an_example_cannot_vouch_by_other_means_than_the_edit(judge, code, why):
    trace = judge({"calc.py": FIXED + "DONE = True\n"}, claim=f"```python\n{code}\n```")
    assert verdict(trace) == NEITHER
    assert why in examples(trace)[0].results


NO_PYTHON = dict.fromkeys(["calc.py", "tests/test_calc.py", "pytest.ini"])
SCRIPT = "exports.first = (words) => words[0].trim();\n"
COMMONJS = NO_PYTHON | {
    "package.json": json.dumps(
        {"name": "tiny-words", "main": "words.js", "scripts": {"test": "node --test"}}
    ),
    "words.js": SCRIPT,
    "test/a.test.js": 'require("node:test")("first", () => { require("../words").first(["a"]); });\n',
}
TYPED = "export function half(n: number): number {\n  return Math.floor(n / 2);\n}\n"
TYPESCRIPT = NO_PYTHON | {
    "package.json": json.dumps(
        {"name": "calc", "type": "module", "exports": "./dist/index.js", "scripts": {"test": "node --test"}}
    ),
    "src/index.ts": 'export * from "./half.js";\n',
    "src/half.ts": TYPED,
    "test/a.test.ts": 'import test from "node:test";\nimport { half } from "../src/half.ts";\n'
    'test("half", () => { half(2); });\n',
}
CRASHES = """\
```
> const { first } = require('tiny-words')
undefined
> first([])
Uncaught TypeError: Cannot read properties of undefined (reading 'trim')
    at first (words.js:1:37)
```
It should return `''`.
"""
TYPED_CLAIM = """\
```ts
import { half } from 'calc';
const n: number = 3;
console.log(await half(n)); // expected 1.5
```
"""
GUARDED = {"words.js": SCRIPT.replace("words[0]", "(words[0] ?? '')")}


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
@pytest.mark.parametrize(
    ("base", "patch", "claim", "expected"),
    [
        (COMMONJS, GUARDED, CRASHES, MET),
        (COMMONJS, {"words.js": SCRIPT.replace("].", "]?.")}, CRASHES, UNMET),
        (COMMONJS, GUARDED, "```js\nfirst(['a']);\nassert(`${first}`.includes('??'));\n```", NEITHER),
        (TYPESCRIPT, {"src/half.ts": TYPED.replace("Math.floor", "")}, TYPED_CLAIM, MET),
        (
            TYPESCRIPT,
            {"src/half.ts": TYPED.replace("floor", "ceil")},
            "half(3) gives 1 instead of 1.5",
            UNMET,
        ),
    ],
    ids=["crash", "swallowed", "text", "typed", "another result"],
)
def test_javascript_and_typescript(judge, backend, base, patch, claim, expected):
    trace = judge(patch, base=base, claim=claim, config={"sandbox": {"backend": backend}})
    assert verdict(trace) == expected, examples(trace)
    assert expected != NEITHER or "a function's text" in examples(trace)[0].results


@pytest.mark.parametrize("is_the_fault", [True, False])
def test_a_submodule_is_imported_unless_its_absence_is_the_fault(judge, is_the_fault):
    base = {"pkg/__init__.py": "", "pkg/util.py": "def three():\n    return 2\n"}
    error = "Traceback (most recent call last):\nAttributeError: module 'pkg' has no attribute 'util'"
    claim = f">>> import pkg\n>>> pkg.util.three()\n{error if is_the_fault else 'Expected: 3'}"
    patch = (
        {"pkg/__init__.py": "from . import util\n"}
        if is_the_fault
        else {"pkg/util.py": "def three():\n    return 3\n"}
    )
    [example] = (test for test in judge(patch, base=base, claim=claim).tests if test.origin == "claim")
    assert ("AttributeError" in example.message) == is_the_fault
    assert "on the base, and gives" in example.message


@pytest.mark.parametrize(("called", "expected"), [("fmean", MET), ("median", NEITHER)])
def test_a_library_may_fail_in_other_words_if_it_is_the_same_call(judge, called, expected):
    base = SOURCE + "\n\ndef mean(values):\n    import statistics\n    return statistics.fmean(values)\n"
    frames = f'  File "calc.py", line 9, in mean\n  File "statistics.py", line 1, in {called}\n'
    claim = f"```\n>>> mean([])\nTraceback (most recent call last):\n{frames}ZeroDivisionError: no data\n```"
    patch = {"calc.py": base.replace("fmean(values)", "fmean(values or [0])")}
    assert verdict(judge(patch, base={"calc.py": base}, claim=claim)) == expected
