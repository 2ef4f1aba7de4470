"""Claims that hold a traceback and no code, so that a call has to be found for them."""

import re

import pytest

from patchwall_core.summary import examples
from tests.acceptance.library import SOURCE, verdict
from tests.acceptance.test_claim_examples import COMMONJS, MET, NEITHER, SCRIPT, TYPESCRIPT
from tests.support.sandboxes import DOCKER

MEAN = "def mean(values: list[int]):\n    return sum(values) / len(values)\n"
TITLE = "def title(first: str, last: str):\n    return first.strip() + last.strip()\n"
PORT = "def port(text: str):\n    return int(text)\n"
RATE = """\
def rate(owed: int, days: int):
    if owed < 0:
        raise ValueError("negative")
    return owed // days
"""
SHARE = """\
def _ratio(part, whole):
    return part / whole


def share(part: int, whole: int):
    return abs(1 // part) * _ratio(part, whole)
"""
BASKET = """\
class Basket:
    def __init__(self, prices: list[int]):
        self.prices, self.seen = prices, []

    def take(self):
        return self.seen.pop()

    def dearest(self):
        return sorted(self.prices)[-1]
"""
CALC = "\n\n".join([SOURCE, RATE, PORT, MEAN, TITLE, SHARE, BASKET])


def log(error, *functions):
    frames = "".join(f'  File "/srv/app/calc.py", line 9, in {name}\n    ...\n' for name in functions)
    return f"Seen in production:\n```\nTraceback (most recent call last):\n{frames}{error}\n```\n"


ZERO, GIVES_0 = "ZeroDivisionError: division by zero", "It should return 0."
OF_MEAN = log(ZERO, "<module>", "report", "mean")
OF_NONE = log("AttributeError: 'NoneType' object has no attribute 'strip'", "title")
OF_RATIO = log(ZERO, "share", "_ratio") + GIVES_0
OF_RATE = log("ZeroDivisionError: integer division or modulo by zero", "rate") + GIVES_0
REFUSES = ("    return sum(v", "    if not values:\n        raise ValueError('none')\n    return sum(v")


def giving(result):
    return "len(values)", f"len(values) if values else {result}"


OF_MEAN_0, OF_TITLE = OF_MEAN + GIVES_0, OF_NONE + "It should return '-'."
GUARDS_BOTH = ("return first.s", "return '-' if None in (first, last) else first.s")
ROWS = {
    "the result that is asked for": (OF_MEAN_0, giving("0"), MET),
    "a crash that is only gone": (OF_MEAN, giving("0"), NEITHER),
    "another result than that": (OF_MEAN_0, giving("1"), NEITHER),
    "the error that is asked for": (OF_MEAN + "It should raise ValueError.", REFUSES, MET),
    "a result in place of that error": (OF_MEAN + "It should raise ValueError.", giving("0"), NEITHER),
    "a result in place of some error": (OF_MEAN + "It should raise a clear error.", giving("0"), NEITHER),
    "a result in backticks": (OF_MEAN + "It should return `0`.", giving("0"), MET),
    "one of two wishes": (
        OF_MEAN + "It should raise ValueError. The status should be 0.",
        giving("0"),
        NEITHER,
    ),
    "a slip of the wanted class": (OF_MEAN + "It should raise TypeError.", giving("1 + ''"), NEITHER),
    "a check that stays": (OF_RATE, ("owed // days", "days and owed // days"), MET),
    "a check that goes too": (
        OF_RATE,
        (RATE.partition("\n")[2], "    return days and owed // days\n"),
        NEITHER,
    ),
    "a swallowed error": (OF_MEAN_0, giving("None"), NEITHER),
    "nothing, as it is asked for": (OF_MEAN + "It should return None.", giving("None"), MET),
    "a crash that stays": (OF_MEAN_0, ("sum(values)", "int(sum(values))"), NEITHER),
    "a fix that changes other results": (OF_MEAN_0, ("/ len(values)", "// (len(values) + 1)"), NEITHER),
    "another message": (OF_MEAN_0.replace("division by zero", "division by zero rows"), giving("0"), NEITHER),
    "another file": (OF_MEAN_0.replace("calc.py", "billing.py"), giving("0"), NEITHER),
    "a type that only the message names": (OF_TITLE, GUARDS_BOTH, MET),
    "one of two arguments": (
        OF_TITLE,
        ("return first.s", "return '-' if first is None else first.s"),
        NEITHER,
    ),
    "a text that the message quotes": (
        log("ValueError: invalid literal for int() with base 10: 'http'", "port") + "It should return 80.",
        ("int(text)", "80 if text == 'http' else int(text)"),
        MET,
    ),
    "a private function, through its caller": (OF_RATIO, ("part / whole", "whole and part / whole"), MET),
    "the same error from another place": (OF_RATIO, ("1 // part", "1 // (part or 1)"), NEITHER),
    "a method": (
        log("IndexError: list index out of range", "dearest") + GIVES_0,
        ("sorted(self.prices)[-1]", "max(self.prices, default=0)"),
        MET,
    ),
    "a method that no found call gets through": (
        log("IndexError: pop from empty list", "take") + GIVES_0,
        ("self.seen.pop()", "0"),
        NEITHER,
    ),
    "beside code that cannot run": ("```python\nreport(load('a.csv'))\n```\n" + OF_MEAN_0, giving("0"), MET),
    "from Docker Compose": (re.sub(r"(?m)^(?=Trace|Zero| )", "web-1  | ", OF_MEAN_0), giving("0"), MET),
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
[2024-05-01 10:00:00] ERROR TypeError: Cannot read properties of undefined (reading 'trim')
    at Object.first (/srv/app/words.js:1:37)
    at async main (/srv/app/main.js:4:3)
```
It should return 'none'.
"""
FIRST = "export function first(words: string[]): string {\n  return words[0].trim();\n}\n"


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
@pytest.mark.parametrize(
    ("base", "path", "edit", "expected"),
    [
        (TYPESCRIPT | {"src/words.ts": FIRST}, "src/words.ts", "(words[0] ?? 'none').", MET),
        (TYPESCRIPT | {"src/words.ts": FIRST}, "src/words.ts", "words[0]?.", NEITHER),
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
