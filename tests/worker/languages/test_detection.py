"""Which toolchain, test runner and import path a repository gets."""

import json

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.go import modules
from patchwall_worker.languages.node import package
from patchwall_worker.languages.registry import detect_toolchain

PYTHON = {"pyproject.toml": '[project]\nname = "a"\n'}
NODE = {"package.json": '{"scripts": {"test": "jest"}}'}
MAKE = {"Makefile": "test:\n\t./check\n"}


@pytest.mark.parametrize(
    ("files", "toolchain"),
    [
        ({**PYTHON, "Cargo.toml": "", "tests/test_a.py": "def test_a(): pass"}, "python"),
        ({**PYTHON, "Cargo.toml": ""}, "rust"),
        ({**NODE, **MAKE, "go.mod": "", "a_test.go": ""}, "go"),
        ({**NODE, "go.mod": ""}, "node"),
        ({**MAKE, "a_test.go": ""}, "go"),
        ({**NODE, "Cargo.toml": ""}, "rust"),
        ({**NODE, **MAKE}, "node"),
        ({**MAKE, "package.json": '{"devDependencies": {"prettier": "3"}}'}, "command"),
        ({"package.json": "[not json"}, "node"),
    ],
)
def test_the_manifest_with_the_tests_wins(files, toolchain):
    assert detect_toolchain(Tree.of(files)) == toolchain


@pytest.mark.parametrize(
    ("script", "runner", "options", "patterns"),
    [
        (
            "xo && nyc mocha -r ts-node/register -R dot 'test/*.ts'",
            "mocha",
            "-r ts-node/register",
            "test/*.ts",
        ),
        ("npm run lint && npm run unit", "jest", "--env node", ""),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js --watch", "jest", "", ""),
        ("TZ=UTC vitest run --coverage src", "vitest", "--coverage src", ""),
        ("node --import tsx --test test/*.ts", "node", "--import tsx", "test/*.ts"),
        ("standard --env mocha && mocha --opts a.opts spec | tee log", "mocha", "--opts a.opts", "spec"),
        ("mocha test/unit && mocha test/whole", "mocha", "", "test/unit test/whole"),
        ("mocha test/unit && npm run unit", "script", "", ""),
        ("jest --testPathIgnorePatterns e2e", "jest", "--testPathIgnorePatterns e2e", ""),
        ("jest --selectProjects unit -w 2", "jest", "--selectProjects unit", ""),
        ("jest -u src", "jest", "-u src", ""),
        ("yarn jest", "jest", "-c a.js", ""),
        ("ava", "script", "", ""),
        ("npm test", "script", "", ""),
    ],
)
def test_the_runner_is_read_from_the_test_script(script, runner, options, patterns):
    others = {"lint": "eslint .", "unit": "jest --env node", "jest": "jest -c a.js"}
    manifest = json.dumps({"scripts": {"test": script, **others}})
    plan = package.plan(Tree.of({"package.json": "\ufeff" + manifest}), imports_node_test=False)
    assert (plan.runner, plan.options, plan.patterns) == (runner, options.split(), patterns.split())


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"go.mod": "// a\r\nmodule a.invalid/b/v2 // c\r\n"}, {".": "a.invalid/b/v2"}),
        (
            {"go.work": "use (\n ./x\n ./y\n)", "x/go.mod": "module x", "y/go.mod": "module y"},
            {"x": "x", "y": "y"},
        ),
        ({"b.go": "package b", "b_test.go": 'package b_test\nimport "a.invalid/b"'}, {".": "a.invalid/b"}),
    ],
)
def test_go_import_paths_are_found(files, found):
    assert modules.modules(Tree.of(files)) == found
