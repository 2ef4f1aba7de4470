"""Which of a patch's dependencies may be downloaded."""

import json

import pytest

from patchwall_core.tree import Tree
from tests.worker.languages.rig import edited, project_of
from tests.worker.languages.samples import maven, rust

PYTHON = {"requirements.txt": "click==8.0\nattrs\n", "tests/test_a.py": ""}
PYPROJECT = '[project]\nname = "shop"\ndependencies = ["click"]\n'
REGISTRY = "https://registry.example.invalid"


def additions(toolchain, files, *edits):
    return project_of(files, toolchain).toolchain.additions(edited(Tree.of(files), *edits))


def is_refused(found):
    return found.steps is None and bool(found.obstacle)


def manifest(**more):
    return json.dumps({"dependencies": {"ms": "2"}, "scripts": {"test": "node --test"}} | more)


def npm_lock(**resolved):
    entries = {
        f"node_modules/{name}": {"version": "1.0.0", "resolved": url} for name, url in resolved.items()
    }
    return json.dumps({"packages": entries})


def test_new_and_changed_lines_are_added_however_the_file_is_saved():
    text = "\ufeffclick==8.1\r\nattrs\r\nsix; os_name == 'posix'  # for now\r\n"
    found = additions("python", PYTHON, {"requirements.txt": text})
    assert (found.packages, found.obstacle) == (["click==8.1", "six; os_name == 'posix'"], "")
    assert additions("python", PYTHON, {"requirements.txt": "attrs\nclick==8.0\n"}) is None


@pytest.mark.parametrize(
    "line",
    [
        "six @ https://example.invalid/six.whl",
        "git+https://example.invalid/six",
        "--extra-index-url https://example.invalid/simple",
        "--find-links ./wheels",
        "./vendor/six.whl",
        "six-1.0-py3-none-any.whl",
    ],
)
def test_python_takes_no_new_address_or_file(line):
    assert is_refused(additions("python", PYTHON, {"requirements.txt": ("attrs", f"attrs\nsix\n{line}")}))


@pytest.mark.parametrize(
    "source",
    [
        '[tool.uv.sources]\nsix = { git = "https://example.invalid/six" }\n',
        '[tool.uv.sources]\nsix = { url = "https://example.invalid/six.whl" }\n',
        '[[tool.uv.index]]\nurl = "https://example.invalid/simple"\n',
        '[[tool.poetry.source]]\nname = "own"\nurl = "https://example.invalid/simple"\n',
    ],
)
def test_python_takes_no_new_source(source):
    base, with_six = {"pyproject.toml": PYPROJECT}, PYPROJECT.replace('"click"', '"click", "six"')
    assert additions("python", base, {"pyproject.toml": with_six}).steps
    assert is_refused(additions("python", base, {"pyproject.toml": with_six + source}))


@pytest.mark.parametrize(
    ("spec", "is_taken"),
    [
        *(
            (spec, True)
            for spec in ("^7.0.0", "~1.2", "npm:@scope/other@1", "latest", "workspace:*", ">=1 <3")
        ),
        *(
            (spec, False)
            for spec in ("user/repo", "github:a/b", "git@example.invalid:a/b.git", "file:../a", "./a")
        ),
        *(
            (spec, False)
            for spec in ("https://example.invalid/a.tgz", "exec:./a.js", "git+ssh://a.invalid/b")
        ),
    ],
)
def test_javascript_takes_versions_and_no_address(spec, is_taken):
    for key in ("devDependencies", "overrides"):
        found = additions(
            "node", {"package.json": manifest()}, {"package.json": manifest(**{key: {"a": spec}})}
        )
        assert is_refused(found) != is_taken


@pytest.mark.parametrize(
    ("path", "text", "is_taken"),
    [
        ("package-lock.json", npm_lock(a=f"{REGISTRY}/a/-/a-1.0.0.tgz"), True),
        ("package-lock.json", npm_lock(a="https://other.example.invalid/a/-/a-1.0.0.tgz"), False),
        ("package-lock.json", npm_lock(a="git+ssh://git@example.invalid/a.git").replace("/", "\\/"), False),
        ("package-lock.json", npm_lock(a="./folder"), False),
        (".npmrc", "registry=https://other.example.invalid\n", False),
        (".pnpmfile.cjs", "", False),
        ("pnpm-workspace.yaml", "catalog: {a: ^1.0.0}\n", True),
        ("pnpm-workspace.yaml", "catalog: {a: 'github:a/b'}\n", False),
        ("pnpm-workspace.yaml", "configDependencies: {pnpm-plugin-a: 1.0.0}\n", False),
    ],
)
def test_javascript_follows_a_lock_file_or_a_setting_only_to_the_bases_registry(path, text, is_taken):
    base = {"package.json": manifest(), "package-lock.json": npm_lock(ms=f"{REGISTRY}/ms/-/ms-1.0.0.tgz")}
    assert is_refused(additions("node", base, {path: text})) != is_taken


def test_a_manifest_that_is_not_installed_adds_nothing():
    assert additions("node", {"package.json": manifest()}, {"website/package.json": manifest()}) is None


@pytest.mark.parametrize(
    ("table", "is_taken"),
    [
        ('[dependencies]\nitoa = "1"', True),
        ('[dependencies]\nitoa = { git = "https://example.invalid/itoa" }', False),
        ('[dev-dependencies]\nitoa = { version = "1", registry = "own" }', False),
        ('[patch.crates-io]\nitoa = { git = "https://example.invalid/itoa" }', False),
    ],
)
def test_cargo_takes_no_new_source(table, is_taken):
    assert is_refused(additions("rust", rust.SAMPLE.files, {"Cargo.toml": rust.MANIFEST + table})) != is_taken


COORDINATES = "<groupId>a</groupId><artifactId>b</artifactId><version>1</version>"


@pytest.mark.parametrize(
    ("after", "element", "is_taken"),
    [
        ("<dependencies>", f"<dependency>{COORDINATES}</dependency>", True),
        ("<plugins>", f"<plugin>{COORDINATES}</plugin>", True),
        ("<plugins>", f"<plugin>{COORDINATES}<extensions>true</extensions></plugin>", False),
        ("<plugin>", f"<dependencies><dependency>{COORDINATES}</dependency></dependencies>", False),
        ("<build>", f"<extensions><extension>{COORDINATES}</extension></extensions>", False),
        ("</properties>", f"<parent>{COORDINATES}</parent>", False),
        (
            "</properties>",
            "<repositories><repository><url>http://a.invalid</url></repository></repositories>",
            False,
        ),
    ],
)
def test_maven_takes_no_new_repository_and_no_code_that_it_would_load(after, element, is_taken):
    assert is_refused(additions("jvm", maven.SAMPLE.files, {"pom.xml": (after, after + element)})) != is_taken


def test_a_lock_file_that_shows_no_address_gains_none():
    lock = "lockfileVersion: '9.0'\npackages:\n  ms@2.1.3: {}\n"
    base, new = {"package.json": manifest(), "pnpm-lock.yaml": lock}, f"{lock}  b@1.0.0:\n"
    assert additions("node", base, {"pnpm-lock.yaml": new}).packages == ["b@1.0.0"]
    assert is_refused(
        additions("node", base, {"pnpm-lock.yaml": f"{new}    tarball: {REGISTRY}/b/-/b.tgz\n"})
    )


def test_a_parent_is_the_repositorys_own_only_if_all_its_coordinates_match():
    top = f"<project>{COORDINATES}<modules><module>m</module></modules></project>"
    base = {"pom.xml": top, "m/pom.xml": f"<project><parent>{COORDINATES}</parent></project>"}
    assert is_refused(additions("jvm", base, {"m/pom.xml": ("<groupId>a", "<groupId>other")}))
    assert is_refused(additions("jvm", base, {".mvn/extensions.xml": "<extensions/>"}))
    assert additions("jvm", base, dict.fromkeys(base, ("<version>1", "<version>2"))).steps
