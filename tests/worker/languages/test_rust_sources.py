"""How Rust files and manifests are split between source and tests."""

import tomllib

import pytest

from patchwall_core.tree import Tree
from tests.worker.languages.rig import edited, project_of
from tests.worker.languages.samples.rust import MANIFEST

LIBRARY = """\
//! Numbers.
#[cfg(test)]
mod checks;

pub struct Number(i32);

impl Number {
    /// Doubles.
    /// ```
    /// assert_eq!(calc::Number::twice(2), 4);
    /// ```
    #[inline]
    pub fn twice(n: i32) -> i32 { 2 * n }
}

mod inner {
    pub fn one() -> i32 { 1 }

    #[test]
    fn is_one() { assert_eq!(one(), 1); }
}
"""
FILES = {
    "Cargo.toml": MANIFEST,
    "src/lib.rs": LIBRARY,
    "src/checks.rs": "mod deep;\n",
    "src/checks/deep.rs": "",
}
BASE = Tree.of(FILES)
PROJECT = project_of(FILES, "rust")
CODE = {"src/lib.rs": ("2 * n", "n + n")}


def words(tree):
    return {path: tree.text(path).split() for path in tree}


@pytest.mark.parametrize(
    "change",
    [
        ("twice(2), 4", "twice(2), 5"),
        ("/// ```\n", "/// ```ignore\n"),
        ("//! Numbers.", "//! Numbers.\n//! ```\n//! panic!()\n//! ```"),
        ("    #[test]\n    fn is_one() { assert_eq!(one(), 1); }\n", ""),
        ("pub struct", "#[cfg(all(test, unix))]\nfn shim() {}\npub struct"),
        ("pub struct", "proptest! { #[test] fn any(n in 0..9) {} }\npub struct"),
    ],
)
def test_tests_and_doctests_follow_one_tree_and_code_the_other(change):
    tests = {"src/lib.rs": change}
    patched = edited(BASE, CODE, tests)
    assert words(PROJECT.mix(patched, BASE)) == words(edited(BASE, CODE))
    contrast = PROJECT.mix(BASE, patched).text("src/lib.rs")
    assert sorted(contrast.split()) == sorted(edited(BASE, tests).text("src/lib.rs").split())


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_that_leaves_the_tests_alone_keeps_its_bytes(start, newline):
    base = BASE.with_files({"src/lib.rs": start + LIBRARY.replace("\n", newline)})
    patched = base.with_files({"src/lib.rs": base.read("src/lib.rs").replace(b"Doubles", b"Adds to itself")})
    assert not PROJECT.mix(patched, base).changed(patched)


def test_files_of_test_modules_follow_the_tests_even_when_they_are_new():
    assert [PROJECT.role(path) for path in ("src/checks.rs", "src/checks/deep.rs")] == ["test", "test"]
    declared = {"src/lib.rs": LIBRARY + "#[cfg(test)]\nmod more;\n", "src/more.rs": "fn helper() {}\n"}
    patched = edited(BASE, declared)
    assert words(PROJECT.mix(patched, BASE)) == words(BASE)
    assert words(PROJECT.mix(BASE, patched)) == words(patched)


def test_a_manifest_keeps_its_features_and_loses_its_switches_for_tests():
    features = '[features]\nfast = ["a/b"]\n'
    patched = edited(BASE, {"Cargo.toml": MANIFEST + features + "[profile.dev]\ndebug-assertions = false\n"})
    assert tomllib.loads(PROJECT.mix(patched, BASE).text("Cargo.toml")) == tomllib.loads(MANIFEST + features)


def test_a_release_changes_no_dependency():
    needs = MANIFEST + '[dependencies]\nitoa = "1"\nown = { path = "own", version = "1.0.0" }\n'
    before, released, upgraded = (
        PROJECT.dependencies(Tree.of({"Cargo.toml": text}))
        for text in (needs, needs.replace("1.0.0", "2.0.0"), needs.replace('"1"', '"2"'))
    )
    assert before == released != upgraded
