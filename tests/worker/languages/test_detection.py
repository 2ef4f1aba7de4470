"""Which toolchain, test runner and import path a repository gets."""

import pytest

from patchwall_core.tree import Tree
from patchwall_worker.languages.go import modules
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
        ({**NODE, "manage.py": "import django", "static/a.test.js": ""}, "python"),
        ({"package.json": "{}", "requirements.txt": "", "tests/test_a.py": "def test_a(): pass"}, "python"),
        ({**NODE, "requirements.txt": "", "tests/test_a.py": "def test_a(): pass", "a.test.js": ""}, "node"),
        ({**MAKE, "package.json": '{"devDependencies": {"prettier": "3"}}'}, "command"),
        ({"package.json": "[not json"}, "node"),
    ],
)
def test_the_manifest_with_the_tests_wins(files, toolchain):
    assert detect_toolchain(Tree.of(files)) == toolchain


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
