"""Files with the names of tests that are source, and those that are tests all the same."""

import json

import pytest

from tests.worker.languages.rig import edited, project_of

MANIFEST = {
    "main": "src/index.js",
    "bin": {"speed": "bin/test-speed.js"},
    "files": ["src", "testing", "test"],
}
NODE = {
    "package.json": json.dumps(MANIFEST),
    "src/index.js": 'import "./ab_test.js";\nconst spec = require("./openapi_spec");\nimport "node:test";\n',
    "src/ab_test.js": 'export * from "./test-groups";\nimport "./jest-adapter";\n',
    "src/sumSpec.js": 'it("sums", () => {});\n',
    "karma.conf.js": 'require("./test/helper");\n',
    "src/sum_test.js": 'it("sums", () => {});\nexports.shared = 1;\n',
    "src/hit_test.js": "exports.hit = () => true;\n",
}
CMAKE = {
    "CMakeLists.txt": "set(CODE src/hit_test.c)\nadd_library(ui ${CODE} src/ui.c)\n"
    "target_sources(ui PRIVATE src/t_test.c)\nadd_executable(speed speed_test.c)\ninstall(TARGETS speed)\n"
    "add_executable(runner src/ui_test.c)\nadd_library(test_help test_help.c)\n",
    "src/ui.c": '#include "ab_test.h"\n#include <testing/clock.h>\n#include <string.h>\n',
    "xmltest.c": "int main(int n, char **v) { assert(n); }",
}
GO = {
    "go.mod": "module a.invalid/m\n",
    "a.go": 'package a\nimport "a.invalid/m/testing"\n//go:embed ab_test.html tests/pages\nvar f embed.FS\n',
    "testing/a.go": 'package testing\nimport "a.invalid/m/internal/testutil"\n',
    "a_test.go": 'package a\nimport "a.invalid/m/tests/help"\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "a"\n',
    "src/lib.rs": 'const A: &str = include_str!("openapi_spec.json");\n'
    '#[cfg(test)]\nmod tests { const B: &str = include_str!("../tests/b.json"); }\n',
}
COMMAND = {
    "Makefile": "OBJECTS = a.o hit_test.o\nall: tool unit_test\n"
    "tool: $(OBJECTS)\nunit_test: a_test.o\ncheck:\n",
    "lib/a.rb": 'require_relative "ab_test"\n',
    "src/A.java": "import shop.SpeedTest;\n",
    "README.md": 'require "test/helper"\n',
}


@pytest.mark.parametrize(
    ("toolchain", "files", "source", "tests"),
    [
        (
            "node",
            NODE,
            "src/backtest.js src/speedtest.js src/ab_test.js src/openapi_spec.json src/test-groups/index.ts "
            "bin/test-speed.js testing/fake.js src/hit_test.js src/jest-adapter.js",
            "test/helper.js src/sum_test.js src/index.test.js src/test-utils.js src/__tests__/a.js test.js "
            "src/a.test-d.ts src/a.e2e-spec.ts src/sumSpec.js jest-resolver.js",
        ),
        (
            "cpp",
            CMAKE,
            "src/hit_test.c src/t_test.c speed_test.c src/ab_test.h src/ab_test.c include/testing/clock.h "
            "src/backtest.c",
            "src/ui_test.c test_help.c tests/string.h xmltest.c",
        ),
        (
            "go",
            GO,
            "ab_test.html tests/pages/a/b.html testing/a.go internal/testutil/a.go backtest/a.go",
            "testing/a_test.go tests/help/a.go testdata/a.json",
        ),
        ("rust", RUST, "src/openapi_spec.json data/backtest.csv", "tests/b.json"),
        ("command", COMMAND, "hit_test.c lib/ab_test.rb src/shop/SpeedTest.java", "a_test.c test/helper.rb"),
    ],
    ids=lambda value: value if value in ("node", "cpp", "go", "rust", "command") else "",
)
def test_what_is_shipped_or_imported_is_source(toolchain, files, source, tests):
    expected = dict.fromkeys(source.split(), "source") | dict.fromkeys(tests.split(), "test")
    project = project_of(dict.fromkeys(expected, "") | files, toolchain)
    assert {path: project.role(path) for path in expected} == expected


def test_a_new_file_that_the_patched_source_imports_follows_the_source():
    project = project_of(NODE, "node")
    base = project.toolchain.base
    honest = edited(base, {"src/index.js": 'require("./z_test");\n', "src/z_test.js": "exports.z = 1;\n"})
    patched = edited(honest, {"src/y_test.js": 'it("is new", () => {});\n'})
    assert project.mix(patched, base).id == honest.id
    assert list(base.changed(project.mix(base, patched))) == ["src/y_test.js"]
