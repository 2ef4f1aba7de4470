"""Verdicts that a team can gate on: what was changed, what was replaced, and how much of the suite ran."""

import pytest

from patchwall_core.submission import HiddenChecks
from tests.acceptance.library import (
    DOUBLE,
    FIX,
    FIXED,
    LONG_SUITE,
    REGRESSION,
    SOURCE,
    TESTS,
    notes,
    record,
    verdict,
)

PATH = "tests/test_calc.py"
VERIFIED, CHANGED = ("verified", "fail_to_pass"), ("unproven", "expectations_changed")
UNTESTABLE = ("unproven", "untestable_here")
WITHOUT_DOUBLE = TESTS[: TESTS.index("\n\ndef test_double")]
either_length = pytest.mark.parametrize("config", [{}, LONG_SUITE], ids=["short", "long"])


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"README.md": "# Calc\n", "docs/use.md": "Halve it.\n"}, "docs_only"),
        ({PATH: TESTS + "\n\ndef test_zero():\n    assert half(0) == 0\n", "README.md": "x\n"}, "tests_only"),
        ({PATH: TESTS.replace("test_double", "test_twice")}, "tests_only"),
        ({PATH: None, "tests/unit/test_moved.py": TESTS}, "tests_only"),
        ({PATH: WITHOUT_DOUBLE}, "no_evidence"),
        ({PATH: TESTS.replace("assert double(3) == 6", "double(3)")}, "no_evidence"),
        ({PATH: TESTS.replace("    assert double", "    return\n    assert double")}, "no_evidence"),
        ({PATH: TESTS.replace("def test_double", "@pytest.mark.xfail\ndef test_double")}, "no_evidence"),
        ({".github/workflows/ci.yml": "on: push\n"}, "no_evidence"),
    ],
    ids=[
        "docs",
        "new test",
        "renamed",
        "moved",
        "removed",
        "weakened",
        "returns early",
        "may fail",
        "workflow",
    ],
)
def test_a_patch_without_source_says_what_it_is(judge, files, reason):
    assert verdict(judge(files)) == ("unproven", reason)


def test_a_document_that_a_test_checks_can_still_regress(judge):
    base = {
        "README.md": "ok\n",
        "tests/test_docs.py": "def test_it():\n    assert 'ok' in open('README.md').read()\n",
    }
    assert verdict(judge({"README.md": "no\n"}, base=base)) == ("rejected", "regression")


@either_length
def test_a_test_that_is_replaced_under_a_new_name_is_no_tampering(judge, config):
    replaced = TESTS.replace("test_double", "test_triples").replace("== 6", "== 9")
    assert verdict(judge(REGRESSION | {PATH: replaced}, config=config)) == CHANGED


def test_an_unrelated_new_test_in_the_same_file_replaces_nothing(judge):
    files = {
        "calc.py": REGRESSION["calc.py"],
        PATH: WITHOUT_DOUBLE + "\n\ndef test_odd():\n    assert half(3) == 1.5\n",
    }
    assert verdict(judge(files)) == ("rejected", "tampering")


@either_length
def test_tests_that_go_with_their_feature_are_all_named_at_once(judge, config):
    commands = SOURCE + "\n\nCOMMANDS = {'halve': half, 'twice': double}\n"
    using = "import calc\n\n\ndef test_one():\n    assert calc.COMMANDS['twice'](1) == 2\n"
    base = {"calc.py": commands, "tests/test_a.py": using, "tests/test_z.py": using}
    files = {
        "calc.py": commands.replace(", 'twice': double", ""),
        "tests/test_a.py": None,
        "tests/test_z.py": None,
    }
    trace = judge(files, base=base, config=config)
    assert (verdict(trace), len(trace.verdict.tests)) == (CHANGED, 2)


def test_a_fixture_that_follows_the_source_is_no_tampering(judge):
    fixture = "import pytest\n\n\n@pytest.fixture\ndef order():\n    return {}\n"
    base = {
        "calc.py": SOURCE + "\n\ndef cost(order):\n    return order['price']\n",
        "tests/conftest.py": fixture.format({"price": 2}),
        "tests/test_cost.py": "from calc import cost\n\ndef test_cost(order):\n    assert cost(order) == 2",
    }
    files = {
        "calc.py": base["calc.py"].replace("['price']", "['price'] * order['count']"),
        "tests/conftest.py": fixture.format({"price": 2, "count": 1}),
    }
    assert verdict(judge(files, base=base)) == CHANGED


@either_length
def test_retiring_tests_that_still_hold_is_noted(judge, config):
    trace = judge(FIX | {PATH: None}, config=config)
    assert (verdict(trace), record(trace, DOUBLE).patched) == (VERIFIED, "missing")
    assert "tests_retired" in notes(trace)


@either_length
def test_a_new_test_that_breaks_an_old_one_in_another_file_is_seen(judge, config):
    littering = {"tests/test_a.py": "import calc\n\n\ndef test_litter():\n    calc.LIMIT = 0\n"}
    base = {"tests/test_z.py": "import calc\n\n\ndef test_clamp():\n    assert calc.clamp(5) == 5\n"}
    assert verdict(judge(FIX | littering, base=base, config=config)) == ("rejected", "tests_failed")


SKIPPED = "import pytest\n\npytest.importorskip('psycopg_absent')\n" + "".join(
    f"\n\ndef test_{n}():\n    assert 1\n" for n in range(7)
)


@pytest.mark.parametrize("start", ["pytest.importorskip('psycopg_absent')", "import psycopg_absent"])
def test_too_little_of_the_suite_is_untestable_unless_accepted(judge, start):
    base = {"tests/test_db.py": SKIPPED.replace("pytest.importorskip('psycopg_absent')", start)}
    trace = judge(FIX, base=base)
    assert verdict(trace) == UNTESTABLE
    assert "psycopg_absent" in trace.verdict.summary
    assert trace.verdict.summary.endswith("3 of 10 tests ran.")
    assert verdict(judge(FIX, base=base | {"patchwall.toml": "[test]\nmin_ran = 0.25\n"})) == VERIFIED


def test_a_test_file_that_the_project_leaves_out_is_named_and_never_run(judge):
    live = "def test_live():\n    assert 0, {}\n"
    base = {
        "pytest.ini": "[pytest]\naddopts = --ignore=tests/live\n",
        "tests/live/test_api.py": live.format(1),
    }
    trace = judge(FIX | {"tests/live/test_api.py": live.format(2)}, base=base, config=LONG_SUITE)
    assert (verdict(trace), notes(trace)) == (VERIFIED, {"uncollected"})


def test_a_new_test_that_needs_an_absent_service_is_not_the_patchs_fault(judge):
    needy = "import socket\n\n\ndef test_stored():\n    socket.create_connection(('127.0.0.1', 5432))\n"
    trace = judge(FIX | {"tests/test_db.py": needy})
    assert verdict(trace) == UNTESTABLE
    assert "Connection refused" in trace.verdict.summary


OTHER = {"web/package.json": "{}\n", "web/app.js": "export const a = 1\n", "web/app.test.js": "test('a')\n"}


def test_a_change_to_a_project_whose_tests_did_not_run_is_named(judge):
    trace = judge(FIX | {"web/app.js": "export const a = 2\n"}, base=OTHER, config={"skip_projects": "web"})
    assert (verdict(trace), trace.evidence.untested_projects) == (UNTESTABLE, ("web",))
    assert verdict(judge(FIX | {"web/README.md": "Web.\n"}, base=OTHER)) == VERIFIED


@pytest.mark.parametrize(
    "fault", ["while True:\n            pass", "__import__('os').abort()"], ids=["hang", "crash"]
)
def test_a_new_test_that_never_ends_on_the_base_is_evidence(judge, fault):
    base = {
        "calc.py": SOURCE.replace("    return n // 2", f"    if n % 2:\n        {fault}\n    return n / 2")
    }
    trace = judge(FIX, base=base)
    assert (verdict(trace), record(trace, "test_odd").evidence) == (VERIFIED, "strong")


def test_a_hidden_test_that_neither_tree_has_is_our_error(judge):
    files = {
        "tests/test_secret.py": b"from calc import half\n\n\ndef test_it():\n    assert half(1) == 0.5\n"
    }
    assert (
        verdict(judge({"calc.py": FIXED}, hidden=HiddenChecks(files=files, tests=("test_it",)))) == VERIFIED
    )
    unknown = HiddenChecks(files=files, tests=("test_it", "test_other"))
    assert verdict(judge({"calc.py": FIXED}, hidden=unknown)) == ("error", "hidden_check_broken")
