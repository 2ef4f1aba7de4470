"""One verdict for a repository of several projects, and a checkout for tests that call git."""

import pytest

from patchwall_core.submission import HiddenChecks
from tests.acceptance.library import BASE, BROKEN, FIX, FIXED, SOURCE, record, verdict

pytestmark = pytest.mark.slow

VERIFIED, UNTESTABLE = ("verified", "fail_to_pass"), ("unproven", "untestable_here")


def under(folder, files):
    return {f"{folder}/{path}": text for path, text in files.items()}


def python(name, needs=""):
    return {"pyproject.toml": f'[project]\nname = "{name}"\nversion = "1"\ndependencies = [{needs}]\n'}


def check(name, condition):
    imports = "const t = require('node:test'), a = require('assert'), m = require('./cart');"
    return f"{imports}\nt('{name}', () => a({condition}));\n"


CART = "exports.total = (n) => {\n  return n * 2;\n};\n"
WEB = {
    "package.json": '{"scripts": {"test": "node --test"}}',
    "cart.js": CART,
    "cart.test.js": check("two", "m.total(1) == 2"),
}
APP = {"tests/test_app.py": "from calc import clamp\n\n\ndef test_limit():\n    assert clamp(11) == 10\n"}
REPO = (
    dict.fromkeys(BASE)
    | under("lib", BASE | python("calc"))
    | under("app", APP | python("app", '"calc"'))
    | under("web", WEB)
)
LIB_FIX = under("lib", FIX)


def test_a_fix_is_tested_in_its_project_and_its_users(judge):
    trace = judge(LIB_FIX, base=REPO, quick=False)
    assert verdict(trace) == VERIFIED
    assert trace.verdict.summary.endswith("4 of 4 tests ran. Tested: app, lib. Left out: web.")
    assert (record(trace, "test_odd").project, trace.strength.covered) == ("lib", 1)


def test_a_break_that_only_a_user_notices_is_a_regression(judge):
    trace = judge(LIB_FIX | {"lib/calc.py": FIXED.replace("10", "12")}, base=REPO)
    assert verdict(trace) == ("rejected", "regression")
    assert "tests/test_app.py::test_limit in app." in trace.verdict.summary


def test_a_fix_in_one_language_hides_no_break_in_another(judge):
    trace = judge(LIB_FIX | {"web/cart.js": CART.replace("2", "3"), "web/cart.test.js": None}, base=REPO)
    assert (verdict(trace), record(trace, "two").project) == (("rejected", "tampering"), "web")


def test_an_addition_in_one_project_vouches_for_no_edit_in_another(judge):
    test = "import calc\n\n\ndef test_one():\n    assert calc.one() == 1\n"
    addition = under("lib", {"calc.py": SOURCE + "\n\ndef one():\n    return 1\n", "tests/test_one.py": test})
    assert verdict(judge(addition, base=REPO)) == VERIFIED
    trace = judge(addition | {"web/cart.js": CART.replace("n * 2", "n + 1")}, base=REPO)
    assert (verdict(trace), trace.evidence.edits_not_executed) == (
        ("unproven", "no_evidence"),
        ("web/cart.js",),
    )


def test_a_hidden_test_runs_in_its_own_project(judge):
    hidden = HiddenChecks(files={"web/secret.test.js": check("secret", "m.total(1) == 3").encode()})
    trace = judge(LIB_FIX, base=REPO, hidden=hidden)
    assert verdict(trace) == ("rejected", "hidden_check_failed")


def test_a_user_that_cannot_be_set_up_is_named_and_stops_no_other(judge):
    base = REPO | {"app/patchwall.toml": "environment.setup = 'false'"}
    trace = judge(LIB_FIX, base=base)
    assert (verdict(trace), "project in app" in trace.verdict.summary) == (UNTESTABLE, True)
    assert verdict(judge(LIB_FIX | {"lib/calc.py": BROKEN}, base=base)) == ("rejected", "regression")


def test_a_test_that_calls_git_sees_one_clean_commit_of_its_own_tree(judge):
    test = """
import subprocess
from calc import half

def git(*words):
    return subprocess.check_output(["git", *words], text=True)

def test_checkout():
    assert half(3) == 1.5
    assert git("rev-list", "--all", "--count") == "1\\n"
    assert git("status", "--porcelain", "--untracked-files=no") == ""
    assert "tests/test_git.py" in git("ls-files")

def test_commit(tmp_path):
    assert half(1) == 0.5
    git("init", tmp_path)
    git("-C", tmp_path, "commit", "--allow-empty", "-m", "Needs a name")
"""
    trace = judge({"calc.py": FIXED, "tests/test_git.py": test})
    assert verdict(trace) == VERIFIED
    assert {record(trace, name).evidence for name in ("test_checkout", "test_commit")} == {"strong"}


def test_hidden_names_and_helpers_may_lie_in_any_project(judge):
    tests = "def test_named():\n    pass\n\n\ndef test_other():\n    assert False\n"
    files = {"lib/tests/test_secret.py": tests.encode(), "web/secret.json": b"{}"}
    named = HiddenChecks(files=files, tests=["tests/test_secret.py::test_named"])
    assert verdict(judge(LIB_FIX, base=REPO, hidden=named)) == VERIFIED
    absent = HiddenChecks(files=files, tests=[*named.tests, "tests/test_secret.py::test_absent"])
    assert verdict(judge(LIB_FIX, base=REPO, hidden=absent)) == ("error", "hidden_check_broken")


def test_an_addition_that_fails_an_assertion_on_the_base_vouches_for_no_edit_in_another(judge):
    source = SOURCE + "\n\nclass Rule:\n    pass\n"
    base = REPO | {"lib/calc.py": source}
    rule = "\n\nclass One(Rule):\n    def apply(self):\n        return 1\n"
    found = "found = [rule().apply() for rule in Rule.__subclasses__()]"
    test = f"from calc import Rule\n\n\ndef test_rules():\n    {found}\n    assert found == [1]\n"
    added = under("lib", {"calc.py": source + rule, "tests/test_rules.py": test})
    assert record(judge(added, base=base), "test_rules").evidence == "strong"
    trace = judge(added | {"web/cart.js": CART.replace("n * 2", "n + 1")}, base=base)
    assert verdict(trace) == ("unproven", "no_evidence")


def test_a_refactoring_is_not_verified_by_measuring_only_some_of_it(judge):
    base = REPO | {"web/old.js": "exports.old = () => 1;\n"}
    change = {"lib/calc.py": SOURCE.replace("n * 2", "n + n"), "web/old.js": None}
    trace = judge(change, base=base, quick=False, refactoring=True)
    assert (verdict(trace), trace.strength.unmeasured) == (("unproven", "no_evidence"), ("web/old.js",))
