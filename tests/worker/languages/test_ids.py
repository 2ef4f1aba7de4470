"""How each runner's ids fall into parts."""

import pytest

from patchwall_core.results import OUTSIDE
from tests.worker.languages.rig import project_of


@pytest.mark.parametrize(
    ("toolchain", "text", "file", "name", "case"),
    [
        ("go", "a/[v1]::TestAdd/small/one", "a/[v1]", "TestAdd", "/small/one"),
        ("go", ".::TestAdd", ".", "TestAdd", ""),
        ("rust", "src/lib.rs::parse::tests::empty", "src/lib.rs", "empty", ""),
        ("rust", "tests/a.rs::sums::adds::case_2", "tests/a.rs", "adds::case_2", ""),
        ("rust", "src/p.rs - p::Parser::new (doctest 2)", "src/p.rs", "Parser::new", " (doctest 2)"),
        ("rust", "src/lib.rs - (doctest 1)", "src/lib.rs", "src/lib.rs", " (doctest 1)"),
        ("cpp", "Small/Many.IsOne/1", "", "IsOne", "/1"),
        ("cpp", "Typed/0.Works", "", "Works", ""),
        ("cpp", "std::max takes [a, b]", "", "std::max takes [a, b]", ""),
        ("node", "pages/[id].test.js::[api] rejects [1]", "pages/[id].test.js", "[api] rejects [1]", ""),
        ("command", "tests.v[1].test_a.test_b[x[0].y]", "", "test_b", "[x[0].y]"),
        ("command", "api.[api] takes 1.5 and [2]", "", "api.[api] takes 1.5 and [2]", ""),
        *((toolchain, OUTSIDE, "", OUTSIDE, "") for toolchain in ("go", "rust", "cpp", "node", "command")),
    ],
)
def test_only_parameters_are_a_case(toolchain, text, file, name, case):
    parts = project_of({}, toolchain, {"test": {"format": "junit"}}).toolchain.identify(text)
    assert (parts.text, parts.file, parts.name, parts.case) == (text, file, name, case)
