"""Claims that show a terminal: the project's own program, the files that it needs, and what it printed."""

import json

import pytest

from patchwall_core.summary import examples
from tests.acceptance.library import verdict
from tests.acceptance.test_claim_examples import MET, NEITHER, NO_PYTHON, UNMET
from tests.support.sandboxes import DOCKER

PROGRAM = """\
import sys


def mean(values):
    return sum(values) / len(values)


def main():
    with open(sys.argv[1]) if sys.argv[1:] else sys.stdin as lines:
        values = [int(line) for line in lines if line.strip() != "-"]
    print("tally 1.0.3")
    print("mean:", mean(values))


if __name__ == "__main__":
    main()
"""
MANIFEST = """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"

[project]
name = "tally"
version = "1.0.3"
description = "Means"
scripts = { tally = "tally:main" }
"""
PYTHON = NO_PYTHON | {
    "pyproject.toml": MANIFEST,
    "tally.py": PROGRAM,
    "blank.txt": "-\n",
    "tests/test_tally.py": "import tally\n\n\ndef test_mean():\n    assert tally.mean([2]) == 2\n",
}
CRASH = """\
Traceback (most recent call last):
  File "/home/me/tally.py", line 5, in mean
ZeroDivisionError: division by zero
"""
WANTED = "Expected:\n```\ntally 1.0.3\nmean: 0\n```\n"
SESSIONS = {
    "a text through a pipe": f"```console\n$ echo - | tally\n{CRASH}```\n{WANTED}",
    "a file that is shown": f"```\n$ cat a.txt\n-\n$ python -m tally a.txt\n{CRASH}```\n{WANTED}",
    "a file of the project": f"```sh\npython tally.py blank.txt\n```\n```\n{CRASH}```\n{WANTED}",
    "a script and its data": "```python\n# repro.py\nprint(mean(json.load(open('a.json'))))\n```\n"
    f"With `a.json`:\n```json\n[]\n```\n```\n$ python repro.py\n{CRASH}```\nIt should print `0`.",
}


def giving(empty):
    return {"tally.py": PROGRAM.replace("len(values)", f"len(values) if values else {empty}")}


@pytest.mark.parametrize("claim", SESSIONS.values(), ids=SESSIONS)
def test_a_crash_in_a_terminal_is_reproduced(judge, claim):
    assert verdict(judge(giving("0"), base=PYTHON, claim=claim)) == MET


@pytest.mark.parametrize(
    ("empty", "claim", "expected"),
    [
        ("1 / 0", SESSIONS["a text through a pipe"], UNMET),
        ("None", SESSIONS["a text through a pipe"], NEITHER),
        ("sys.exit('no')", f"```\n$ tally blank.txt\n{CRASH}```", NEITHER),
        ("0", "`tally missing.txt` should print `0`.", NEITHER),
    ],
)
def test_a_command_that_still_goes_wrong_or_lacks_its_file_verifies_nothing(judge, empty, claim, expected):
    assert verdict(judge(giving(empty), base=PYTHON, claim=claim)) == expected


def test_a_command_cannot_be_pointed_at_the_patch(judge):
    claim = f"```\n$ tally /work/blank.txt\n{CRASH}```"
    trace = judge(giving("0"), base=PYTHON, claim=claim)
    assert verdict(trace) == NEITHER
    assert "/work/blank.txt" in examples(trace)[0].results


def test_no_other_program_is_started(judge):
    claim = "```\n$ grep -c 'if values' tally.py\n0\n```\nExpected:\n```\n1\n```"
    trace = judge(giving("0"), base=PYTHON, claim=claim)
    assert verdict(trace) == NEITHER
    assert not [run for run in trace.runs if "example" in run.name]


FIRST = "export function first(words: string[]): string {\n  return words[0].trim();\n}\n"
TYPESCRIPT = NO_PYTHON | {
    "package.json": json.dumps(
        {"name": "@acme/first", "type": "module", "bin": "dist/cli.js", "scripts": {"test": "node --test"}}
    ),
    "src/first.ts": FIRST,
    "src/cli.ts": 'import fs from "node:fs";\nimport { first } from "./first.js";\n'
    'console.log(`first: ${first(JSON.parse(fs.readFileSync(process.argv[2], "utf8")))}`);\n',
    "test/a.test.ts": 'import test from "node:test";\nimport { first } from "../src/first.ts";\n'
    'test("first", () => { first(["a"]); });\n',
}
THROWS = """\
```json
[]
```
```
$ npx first words.json
TypeError: Cannot read properties of undefined (reading 'trim')
    at first (/Users/me/dist/first.js:2:19)
```
It should print `first: none`.
"""


@pytest.mark.slow
@pytest.mark.parametrize("backend", DOCKER)
@pytest.mark.parametrize(("mended", "expected"), [("(words[0] ?? 'none')", MET), ("(words.at(0))", UNMET)])
def test_a_typescript_program_runs_from_its_source(judge, backend, mended, expected):
    patch, config = {"src/first.ts": FIRST.replace("words[0]", mended)}, {"sandbox": {"backend": backend}}
    assert verdict(judge(patch, base=TYPESCRIPT, claim=THROWS, config=config)) == expected
