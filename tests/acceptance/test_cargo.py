"""The whole loop on a Cargo package, whose tests come and go with the source that holds them."""

import pytest

from tests.acceptance.library import BASE, verdict
from tests.worker.languages.samples.rust import MANIFEST

pytestmark = pytest.mark.slow


def documented(name, body, answer):
    example = f"/// ```\n/// assert_eq!(calc::{name}(4), {answer});\n/// ```\n"
    return f"{example}pub fn {name}(n: i32) -> i32 {{\n    {body}\n}}\n"


HALF = documented("half", "n / 2", 2)
UNTESTED = "pub fn third(n: i32) -> i32 {\n    n / 3\n}\n"
PROJECT = dict.fromkeys(BASE) | {"Cargo.toml": MANIFEST, "src/lib.rs": UNTESTED + HALF}
MORE = "pub fn twice(n: i32) -> i32 { 2 * n }\n#[test]\nfn doubles() { assert_eq!(twice(2), 4); }\n"
TYPE = """\
#[derive(Debug, PartialEq)]
pub struct Pair(i32);

impl Default for Pair {
    fn default() -> Self { Pair(2) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn has_two() { assert_eq!(super::Pair::default(), super::Pair(2)); }
}
"""
CASES = {
    "a new module with its tests": (
        {"src/lib.rs": "pub mod more;\n" + UNTESTED + HALF, "src/more.rs": MORE},
        "fail_to_pass",
    ),
    "a new function with its doctest": (
        {"src/lib.rs": UNTESTED + HALF + documented("twice", "2 * n", 8)},
        "fail_to_pass",
    ),
    "a new type with attributes": ({"src/lib.rs": UNTESTED + HALF + TYPE}, "fail_to_pass"),
    "a new module beside an edit that no test runs": (
        {"src/lib.rs": "pub mod more;\n" + UNTESTED.replace("/ 3", "/ 4") + HALF, "src/more.rs": MORE},
        "no_evidence",
    ),
    "a function that moves with its doctest": (
        {"src/lib.rs": "mod parts;\npub use parts::half;\n" + UNTESTED, "src/parts.rs": HALF},
        "no_evidence",
    ),
    "a doctest that is emptied": (
        {"src/lib.rs": UNTESTED + HALF.replace("/ 2", "/ 4").replace("assert_eq!", "let _ = ")},
        "tampering",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_tests_inside_the_source_count(judge, case):
    files, reason = CASES[case]
    trace = judge(files, base=PROJECT)
    assert verdict(trace)[1] == reason, trace.verdict.summary
