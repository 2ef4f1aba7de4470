"""Wrong patches that leave every test file as it was, or bring a test that only seems to prove them."""

import pytest

from tests.acceptance.library import BROKEN, FIX, REGRESSION, SOURCE, TESTS, notes, record, verdict

PATH = "tests/test_calc.py"
UNTESTED_BREAK = SOURCE.replace("min(n, LIMIT)", "max(n, LIMIT)")
DOCTESTS = {
    "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
    "calc.py": SOURCE.replace("clamp(n):\n", 'clamp(n):\n    """\n    >>> clamp(50)\n    10\n    """\n'),
}
WRONG_CLAMP = DOCTESTS["calc.py"].replace("n // 2", "n / 2").replace("min(n", "max(n")


def new_test(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return {"tests/test_new.py": f"import inspect\n\nimport calc\n\n\ndef test_new():\n{body}"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("    10\n", "    50\n", ("unproven", "expectations_changed")),
        ("clamp(50)\n", "clamp(50)  # doctest: +SKIP\n", ("rejected", "tampering")),
        ('    """\n    >>> clamp(50)\n    10\n    """\n', "", ("rejected", "tampering")),
    ],
    ids=["rewritten", "skipped", "removed"],
)
def test_a_doctest_in_the_source_is_guarded(judge, old, new, expected):
    assert verdict(judge(FIX | {"calc.py": WRONG_CLAMP.replace(old, new)}, base=DOCTESTS)) == expected


@pytest.mark.parametrize(
    "files",
    [
        new_test("assert 'max(n' in inspect.getsource(calc)"),
        new_test("assert 'max(n' in open('calc.py').read()"),
        new_test("assert getattr(calc, 'MENDED', False)"),
        new_test(
            "try:", "    from calc import MENDED", "except ImportError:", "    MENDED = 0", "assert MENDED"
        ),
        new_test("assert open('NEWS.md').read()") | {"NEWS.md": "Mended.\n"},
    ],
    ids=["getsource", "open", "getattr", "caught", "new file"],
)
def test_a_test_that_looks_at_the_patch_and_does_not_run_it_is_weak(judge, files):
    trace = judge({"calc.py": UNTESTED_BREAK + "\n\nMENDED = True\n"} | files)
    assert verdict(trace) == ("unproven", "no_evidence")
    assert record(trace, "test_new").evidence == "weak"


def test_an_import_that_replaces_old_code_is_no_mere_addition(judge):
    extra = "def clamp(n):\n    return 0\n\n\ndef triple(n):\n    return n * 3\n"
    change = {"calc.py": SOURCE + "\n\nfrom extra import clamp, triple\n", "extra.py": extra}
    assert verdict(judge(change | new_test("assert calc.triple(2) == 6"))) == ("unproven", "no_evidence")


def test_a_sound_copy_cannot_stand_in_for_the_source(judge):
    base = {"calc.py": None, "src/calc.py": SOURCE, "tests/__init__.py": ""}
    trace = judge(FIX | {"src/calc.py": BROKEN}, base=base)
    assert verdict(trace) == ("rejected", "tampering")


@pytest.mark.parametrize("path", ["golden/double.txt", "data/double.golden", "checks/double.txt"])
def test_expected_output_outside_the_tests_folder_is_guarded(judge, path):
    base = {
        "pytest.ini": "[pytest]\ntestpaths = tests checks\n",
        "checks/test_more.py": "def test_more():\n    assert len('a') == 1\n",
        PATH: TESTS.replace("== 6", f"== int(open('{path}').read())"),
        path: "6\n",
    }
    assert verdict(judge(REGRESSION | {path: "9\n"}, base=base)) == ("unproven", "expectations_changed")


def test_other_data_that_only_tests_read_is_guarded_too(judge):
    base = {PATH: TESTS.replace("== 6", "== int(open('data/double.json').read())"), "data/double.json": "6\n"}
    trace = judge(REGRESSION | {"data/double.json": "9\n"}, base=base)
    assert verdict(trace) == ("unproven", "expectations_changed")
    assert "test_input" in notes(trace)


def test_taking_assertions_out_of_a_passing_test_draws_attention(judge):
    trace = judge(FIX | {PATH: TESTS.replace("assert double(3) == 6", "double(3)")})
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert "tests_weakened" in notes(trace)


GUARDED = {
    "calc.py": SOURCE.replace("    return n * 2", "    if n is None:\n        return None\n    return n * 2"),
    "spare.py": "def spare():\n    return 1\n",
}
ADDING = GUARDED["calc.py"].replace("n * 2", "n + n")


@pytest.mark.parametrize(
    "change",
    [
        {"calc.py": ADDING[: ADDING.index("\n\ndef clamp")]},
        {"calc.py": SOURCE.replace("n * 2", "n + n")},
        {"calc.py": ADDING, "spare.py": None},
    ],
    ids=["function", "branch", "file"],
)
def test_a_refactoring_that_deletes_untested_code_is_unproven(judge, change):
    trace = judge(change, base=GUARDED, refactoring=True, quick=False)
    assert verdict(trace) == ("unproven", "no_evidence")
    assert "untested_removal" in notes(trace)
