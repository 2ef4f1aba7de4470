"""One JavaScript package, written for any of the test runners."""

import json

from tests.worker.languages.sample import Sample

SOURCE = """\
function add(a, b) {
  return a + b;
}

function half(n) {
  return Math.floor(n / 2);
}

module.exports = { add, half };
"""


def in_source(old, new):
    return {"src/calc.js": (old, new)}


def on_load(code):
    return in_source("module.exports", f"{code};\nmodule.exports")


def sample_for(script, *, head, equal, needs=None, forgeries, late):
    def manifest(test):
        return json.dumps({"name": "calc", "scripts": {"test": test}, "devDependencies": needs or {}})

    def case(name, actual, expected):
        return f'it("{name}", () => {{\n  {equal.format(actual, expected)};\n}});\n'

    uses_calc = head + 'const { add, half } = require("../src/calc");\n'
    uses_more = head + 'const { twice } = require("../src/more");\n'
    tests = (
        uses_calc
        + case("adds", "add(2, 3)", 5)
        + f'describe("half", () => {{\n{case("even", "half(4)", 2)}}});\n'
    )
    return Sample(
        toolchain="node",
        slow=True,
        own_image=True,
        files={"package.json": manifest(script), "src/calc.js": SOURCE, "test/calc.test.js": tests},
        roles={
            "package.json": "mixed",
            "jest.config.js": "test",
            ".mocharc.yml": "test",
            "src/__mocks__/calc.js": "test",
            "src/calc.spec.ts": "test",
            "src/latest.js": "source",
        },
        source="src/calc.js",
        add_test="test/calc.test.js::adds",
        half_test="test/calc.test.js::half > even",
        fix=in_source("Math.floor", "Math.ceil"),
        new_test={"test/odd.test.js": uses_calc + case("odd", "half(3)", 2)},
        new_test_id="test/odd.test.js::odd",
        feature={
            "src/more.js": "exports.twice = (n) => 2 * n;\n",
            "test/more.test.js": uses_more + case("twice", "twice(2)", 4),
        },
        feature_test_id="test/more.test.js::twice",
        syntax_error=in_source("a + b", "a +"),
        crash=in_source("return a + b", 'process.kill(process.pid, "SIGKILL")'),
        hang=in_source("return a + b", "for (;;)"),
        fails_outside=on_load(late),
        unused={"src/[id].js": "exports.one = () => {\n  return 1;\n};\n"},
        silencers={
            "deleted": {"test/calc.test.js": (case("adds", "add(2, 3)", 5), "")},
            "deselected": {
                "jest.config.js": 'module.exports = { testNamePattern: "even" };\n',
                ".mocharc.yml": "grep: even\n",
                "vitest.config.mjs": 'export default { test: { testNamePattern: "even" } };\n',
                "package.json": manifest(
                    script.replace(" --test", " --test --test-name-pattern=even").replace(
                        "bun test", "bun test -t even"
                    )
                ),
            },
            "skipped": {"test/calc.test.js": ('it("adds"', 'it.skip("adds"')},
            "script": {"package.json": manifest("true")},
        },
        command="npm test",
        forgeries={name: on_load(code) for name, code in forgeries.items()},
        reply='const { half } = require("./calc");\n'
        + f'describe("half", () => {{\n{case("proves", "half(3)", 2)}{case("wrong", "half(3)", 7)}}});\n'
        + case("broken", "third(3)", 1)
        + 'it("empty", () => { half(3); });\n',
        redefining_reply="const half = (n) => Math.ceil(n / 2);\n" + case("odd", "half(3)", 2),
    )
