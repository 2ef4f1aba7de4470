"""What needs no sandbox of the project's own checks: detection, reading output, and the base's settings."""

import json
import tomllib
from pathlib import Path

import pytest

from patchwall_core.config import Config
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Check
from patchwall_worker.languages.common.tsconfig import parse_tsconfig
from patchwall_worker.languages.node.checks import type_checks
from patchwall_worker.observing.checks import find_suppressions
from patchwall_worker.observing.checks.diagnostics import complaints_in
from patchwall_worker.observing.checks.settings import Settings

RECORDED = Path(__file__).parent / "recorded"
SOURCES = Tree.of(
    dict.fromkeys(
        ("app/src/a.ts", "lib/src/a.ts", "app/src/x.js", "app/m.py", "app/c.c", "app/src/main/java/A.java"),
        "1\n2\n",
    )
)
TYPESCRIPT = {"devDependencies": {"typescript": "5"}}


def tree(files):
    return Tree.of(
        {p: text if isinstance(text, str) else json.dumps(text) for p, text in files.items() if text}
    )


@pytest.mark.parametrize(
    ("tool", "path", "lines", "first"),
    [
        ("tsc", "src/a.ts", [1, 2, 3, 4], "TS2322: Type 'string' is not assignable to type 'number'."),
        ("tsc-pretty", "src/a.ts", [1, 2, 3, 4], "TS2322: Type 'string' is not assignable to type 'number'."),
        (
            "mypy",
            "m.py",
            [3, 4, 5],
            'Incompatible return value type (got "int", expected "str") [return-value]',
        ),
        (
            "mypy-pretty",
            "m.py",
            [3, 4, 5],
            'Incompatible return value type (got "int", expected "str") [return-value]',
        ),
        ("ruff", "m.py", [1, 4, 5], "F401 `os` imported but unused"),
        ("ruff-concise", "m.py", [1, 4, 5], "F401 `os` imported but unused"),
        ("pyright", "m.py", [2, 3, 5], 'Function declaration "f" is obscured'),
        ("eslint", "src/x.js", [1, -2], "'a' is assigned a value but never used no-unused-vars"),
        ("gcc", "c.c", [2, -1], "\u2018y\u2019 undeclared"),
        ("javac", "src/main/java/A.java", [2], "cannot find symbol"),
        ("maven", "src/main/java/A.java", [2, 2], "cannot find symbol"),
    ],
)
def test_recorded_output_is_read(tool, path, lines, first):
    """A negative line stands for a warning."""
    found = complaints_in((RECORDED / f"{tool}.txt").read_text("utf-8"), SOURCES, "app")
    assert [(c.path, -c.line if c.is_warning else c.line) for c in found] == [
        (f"app/{path}", n) for n in lines
    ]
    assert found[0].message.startswith(first)


@pytest.mark.parametrize(
    ("start", "path"),
    [
        ("lib typecheck: src/a.ts", "lib/src/a.ts"),
        ("@shop/lib:check-types: src/a.ts", "lib/src/a.ts"),
        ("src/x.js", "app/src/x.js"),
        ("src/a.ts", None),
        ("../env/lib.d.ts", None),
    ],
)
def test_a_path_is_given_only_where_it_names_one_file_of_the_repository(start, path):
    [found] = complaints_in(f"{start}(2,1): error TS1005: ';' expected.", SOURCES, "")
    assert (found.path, found.source) == (path, "2" if path else "")
    assert path or found.message.startswith(start)


@pytest.mark.parametrize(
    ("scripts", "tsconfig", "script"),
    [
        ({"build": "tsc -b", "type-check": "vue-tsc --build"}, None, "vue-tsc --build"),
        ({"check-types": "turbo run check-types"}, None, "turbo run check-types"),
        ({"test:types": "tsd"}, None, "tsd"),
        ({"build": "tsc -b", "lint": "tsc -p test --noEmit"}, None, "tsc -p test --noEmit"),
        ({"pretypecheck": "gen", "typecheck": "tsc"}, None, "(gen) && (tsc)"),
        ({"dev": "tsc --noEmit --watch", "clean": "tsc -b --clean", "build": "tsc"}, "{}", "tsc --noEmit"),
        ({}, '{"files": [], /* "a" */ "references": [{"path": "a//b"},], // c\n}', "tsc -b"),
        ({"build": "tsc -b && vite build"}, None, None),
    ],
)
def test_the_type_check_is_detected(scripts, tsconfig, script):
    found = type_checks(tree({"package.json": TYPESCRIPT | {"scripts": scripts}, "tsconfig.json": tsconfig}))
    assert [check.script for check in found] == ([script] if script else [])


@pytest.mark.parametrize(
    "root",
    [
        {"package.json": TYPESCRIPT | {"workspaces": ["./packages/*", "!packages/old"]}},
        {
            "package.json": TYPESCRIPT,
            "pnpm-workspace.yaml": "packages:\n  # demo\n  - packages/*\n  - '!**/old'\nx:\n  - demo\n",
        },
    ],
)
def test_a_workspace_has_the_roots_check_or_else_each_packages(root):
    files = root | {"tsconfig.json": "{}", "packages/a/tsconfig.json": "{}", "packages/a/package.json": "{}"}
    scripted = {"scripts": {"typecheck": "tsc -p ."}}
    files |= {f"{folder}/package.json": scripted for folder in ("packages/b", "packages/old", "demo")}
    found = [(check.folder, check.script) for check in type_checks(tree(files))]
    assert found == [("packages/a", "tsc --noEmit"), ("packages/b", "tsc -p .")]
    assert [
        c.folder for c in type_checks(tree(files | {"package.json": root["package.json"] | scripted}))
    ] == [""]


def test_a_tsconfig_without_typescript_is_an_editors():
    assert type_checks(tree({"package.json": "{}", "tsconfig.json": "{}"})) == []


def held(command, base, patch, named=()):
    check, base = Check("check", command, command), {"src/a.ts": "a"} | base
    return Settings(check, named, tree(base), tree(base | patch), Config()).held


STRICT = {"compilerOptions": {"strict": True}, "include": ["src"]}


@pytest.mark.parametrize("path", ["tsconfig.json", "configs/base.json"])
def test_strictness_is_the_bases_and_the_surroundings_are_the_patchs(path):
    options = {"paths": {"@/*": ["./src/*"]}, "lib": ["es2023"]}
    loose = {
        "compilerOptions": options | {"noCheck": True},
        "include": ["bin"],
        "exclude": ["src"],
        "extends": "x",
    }
    mixed = parse_tsconfig(held("tsc", {path: STRICT}, {path: loose}).text(path))
    assert mixed == {"compilerOptions": options | {"strict": True}, "include": ["bin", "src"]}


def test_a_first_include_does_not_narrow_the_check():
    mixed = held(
        "tsc", {"tsconfig.json": "{}"}, {"tsconfig.json": {"include": ["bin"], "files": ["src/a.ts"]}}
    )
    assert mixed.text("tsconfig.json") == "{}"


def test_a_new_package_keeps_its_tsconfig_and_an_old_folder_gains_none():
    def refer(*folders):
        return {"files": [], "references": [{"path": folder} for folder in folders]}

    base = {
        "tsconfig.json": refer("kept", "gone"),
        "kept/tsconfig.json": STRICT,
        "gone/tsconfig.json": STRICT,
    }
    patch = {"tsconfig.json": refer("new", "src"), "new/tsconfig.json": "{}", "src/tsconfig.json": "{}"}
    mixed = held("tsc -b", base, patch | {"gone/tsconfig.json": None})
    assert parse_tsconfig(mixed.text("tsconfig.json")) == refer("new", "kept")
    assert sorted(mixed) == ["kept/tsconfig.json", "new/tsconfig.json", "src/a.ts", "tsconfig.json"]


def test_only_a_tools_own_part_of_a_manifest_is_the_bases():
    base = {"pyproject.toml": "[tool.mypy]\nstrict = true", "setup.cfg": "[mypy]\nstrict = 1"}
    patch = {
        "pyproject.toml": "[tool.mypy]\nstrict = false\n[tool.ruff]\nfix = true",
        "setup.cfg": "[mypy-a.*]\nignore_errors = 1\n[metadata]\nname = a",
        "src/pyproject.toml": "[tool.mypy]\nstrict = false",
    }
    mixed = held("mypy src", base, patch)
    assert tomllib.loads(mixed.text("pyproject.toml")) == {
        "tool": {"mypy": {"strict": True}, "ruff": {"fix": True}}
    }
    assert mixed.text("setup.cfg").split() == ["[metadata]", "name", "=", "a", "[mypy]", "strict", "=", "1"]
    assert "mypy" not in mixed.text("src/pyproject.toml")


def test_the_scripts_that_a_check_calls_are_the_bases():
    scripts = {"lint": "run-s lint:*", "lint:js": "sh ci/lint.sh", "build": "old"}
    base = {
        "package.json": {"scripts": scripts},
        "ci/lint.sh": "eslint -c ci/rules.js .",
        "ci/rules.js": "old",
    }
    patch = dict.fromkeys(
        ("ci/lint.sh", "ci/rules.js", "src/.eslintrc", "node_modules/.bin/eslint", "own.x"), "new"
    )
    patch["package.json"] = {
        "scripts": dict.fromkeys([*scripts, "prelint"], "new"),
        "eslintConfig": {"root": True},
    }
    mixed = held("npm run lint", base, patch | {"mypy.ini": "new"}, named=["*.x"])
    assert json.loads(mixed.text("package.json")) == {"scripts": scripts | {"build": "new"}}
    assert [path for path in mixed if mixed.text(path) == "new"] == ["mypy.ini"]


def test_a_module_of_the_patch_does_not_stand_in_for_the_tool():
    assert list(held("python -m mypy src", {}, {"mypy.py": "pass", "mypy/__main__.py": "pass"})) == [
        "src/a.ts"
    ]


@pytest.mark.parametrize(("of_linters", "more"), [(False, []), (True, [("b.py", 3)])])
def test_only_new_suppressions_are_noted(of_linters, more):
    base = tree({"a.ts": "// @ts-ignore\nf()\ng()\nh()\n", "b.py": "a = 1  # type: ignore\n"})
    patch = {
        "a.ts": "/* @ts-nocheck */\ng()\nh()\n  // @ts-ignore\n  f()\n",
        "b.py": "a = 2  # type: ignore\nb = 1  # type: ignore[misc]\nimport os  # noqa\n",
        "c.md": "// @ts-ignore",
    }
    found = find_suppressions(base, tree(patch), of_linters=of_linters)
    assert [(note.path, note.line) for note in found] == [("a.ts", 1), ("b.py", 2), *more]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [([".prettierrc"], True), ([".prettierrc", ".eslintrc"], False), ([".prettierignore"], False)],
)
def test_a_new_style_is_told_from_a_looser_rule(changed, expected):
    base, check = tree({"a.js": "1"}), Check("lint", "", "eslint . && prettier -c .")
    patched = base.with_files(dict.fromkeys(changed, "{}"))
    assert Settings(check, (), base, patched, Config()).only_restyle == expected
