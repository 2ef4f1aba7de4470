"""Claims that hold a traceback and no code, so that a call has to be found for them."""

import pytest

from patchwall_core.summary import examples
from tests.acceptance.library import SOURCE, verdict
from tests.acceptance.test_claim_examples import COMMONJS, MET, NEITHER, SCRIPT, TYPESCRIPT
from tests.support.sandboxes import DOCKER

MEAN = "def mean(values: list[int]):\n    return sum(values) / len(values)\n"
TITLE = "def title(first: str, last: str):\n    return first.strip() + last.strip()\n"
PORT = "def port(text: str):\n    return int(text)\n"
SHARE = """\
def _ratio(part, whole):
    return part / whole


def share(part: int, whole: int):
    return 1 / part + _ratio(part, whole)
"""
BASKET = """\
class Basket:
    def __init__(self, prices: list[int]):
        self.prices = prices

    def dearest(self):
        return sorted(self.prices)[-1]
"""
CALC = "\n\n".join([SOURCE, PORT, MEAN, TITLE, SHARE, BASKET])


def log(error, *functions):
    frames = "".join(f'  File "/srv/app/calc.py", line 9, in {name}\n    ...\n' for name in functions)
    return f"Seen in production:\n```\nTraceback (most recent call last):\n{frames}{error}\n```\n"


ZERO = "ZeroDivisionError: division by zero"
OF_MEAN = log(ZERO, "<module>", "report", "mean")
OF_NONE = log("AttributeError: 'NoneType' object has no attribute 'strip'", "title")
OF_RATIO = log(ZERO, "share", "_ratio")
REFUSES = ("    return sum(v", "    if not values:\n        raise ValueError('none')\n    return sum(v")


def giving(result):
    return "len(values)", f"len(values) if values else {result}"


ROWS = {
    "a crash that is gone": (OF_MEAN, giving("0"), MET),
    "the result that is asked for": (OF_MEAN + "It should return 0.", giving("0"), MET),
    "another result than that": (OF_MEAN + "It should return 0.", giving("1"), NEITHER),
    "the error that is asked for": (OF_MEAN + "It should raise ValueError.", REFUSES, MET),
    "a result in place of that error": (OF_MEAN + "It should raise ValueError.", giving("0"), NEITHER),
    "an error that nobody asked for": (OF_MEAN, REFUSES, NEITHER),
    "a swallowed error": (OF_MEAN, giving("None"), NEITHER),
    "a crash that stays": (OF_MEAN, ("sum(values)", "float(sum(values))"), NEITHER),
    "another message": (log("ZeroDivisionError: bad modulus", "mean"), giving("0"), NEITHER),
    "a type that only the message names": (
        OF_NONE,
        ("first.strip() + last.strip()", "(first or '-').strip() + (last or '-').strip()"),
        MET,
    ),
    "a text that the message quotes": (
        log("ValueError: invalid literal for int() with base 10: '0x50'", "port"),
        ("int(text)", "int(text, 0)"),
        MET,
    ),
    "one of two arguments": (OF_NONE, ("first.strip()", "(first or '-').strip()"), NEITHER),
    "a private function, through its caller": (OF_RATIO, ("part / whole", "part / (whole or 1)"), MET),
    "the same error from another place": (OF_RATIO, ("1 / part", "1 / (part or 1)"), NEITHER),
    "a method": (
        log("IndexError: list index out of range", "dearest"),
        ("sorted(self.prices)[-1]", "max(self.prices, default=0)"),
        MET,
    ),
    "beside code that cannot run": ("```python\nreport(load('a.csv'))\n```\n" + OF_MEAN, giving("0"), MET),
}


@pytest.mark.parametrize(("claim", "edit", "expected"), ROWS.values(), ids=ROWS)
def test_python(judge, claim, edit, expected):
    trace = judge({"calc.py": CALC.replace(*edit)}, base={"calc.py": CALC}, claim=claim)
    assert verdict(trace) == expected, examples(trace)


def test_the_reviewer_sees_the_call_that_still_fails_and_that_the_claim_has_no_such_call(judge):
    claim, edit, _ = ROWS["one of two arguments"]
    [example] = examples(judge({"calc.py": CALC.replace(*edit)}, base={"calc.py": CALC}, claim=claim))
    assert example.code.endswith(", None)")
    assert example.standing == "unchecked"
    assert "with and without the patch. The claim has no such call" in example.results


STACK = """\
```
TypeError: Cannot read properties of undefined (reading 'trim')
    at Object.first (/srv/app/words.js:1:37)
    at async main (/srv/app/main.js:4:3)
```
"""
FIRST = "export function first(words: string[]): string {\n  return words[0].trim();\n}\n"


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
@pytest.mark.parametrize(
    ("base", "path", "edit", "expected"),
    [
        (TYPESCRIPT | {"src/first.ts": FIRST}, "src/first.ts", "(words[0] ?? 'none').", MET),
        (TYPESCRIPT | {"src/first.ts": FIRST}, "src/first.ts", "words[0]?.", NEITHER),
        (
            COMMONJS | {"words.js": f"const {SCRIPT[8:]}exports.first = first;\n"},
            "words.js",
            "(words[0] ?? 'none').",
            MET,
        ),
    ],
    ids=["typed", "swallowed", "untyped"],
)
def test_javascript_and_typescript(judge, backend, base, path, edit, expected):
    patch = {path: base[path].replace("words[0].", edit)}
    trace = judge(patch, base=base, claim=STACK, config={"sandbox": {"backend": backend}})
    assert verdict(trace) == expected, examples(trace)
    assert [example.code for example in examples(trace)] == ["first([])"]
