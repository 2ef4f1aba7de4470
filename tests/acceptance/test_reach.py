"""Evidence is strong only when the test is seen to reach an edit."""

import pytest

from tests.acceptance.library import SOURCE, notes, record, verdict

SHOP = {
    "shop/__init__.py": "",
    "shop/limits.py": "MOST = 3\n",
    "shop/rates.json": "20\n",
    "shop/basket.py": "from pathlib import Path\n\nfrom shop.limits import MOST\n\n\n"
    "def fits(n):\n    return n <= MOST\n\n\n"
    "def rate():\n    return int(Path(__file__).with_name('rates.json').read_text())\n\n\n"
    "def name():\n    return 'basket'\n",
}
EDITS = {
    "constant": ({"shop/limits.py": "MOST = 4\n"}, "basket.fits(4)"),
    "data": ({"shop/rates.json": "21\n"}, "basket.rate() == 21"),
    "line": (
        {"shop/basket.py": SHOP["shop/basket.py"].replace("n <= MOST", "n < MOST")},
        "not basket.fits(3)",
    ),
}


def new_test(check):
    imports = "import os, subprocess, sys\n\nfrom shop import basket\n"
    return {"tests/test_new.py": f"{imports}\n\ndef test_new():\n    assert {check}\n"}


@pytest.mark.parametrize("kind", EDITS)
def test_a_test_that_reaches_the_edit_is_strong(judge, kind):
    edit, check = EDITS[kind]
    trace = judge(edit | new_test(check), base=SHOP)
    assert (verdict(trace)[0], record(trace, "test_new").evidence) == ("verified", "strong")
    assert "reach_unmeasured" not in notes(trace)


@pytest.mark.parametrize("kind", EDITS)
def test_a_test_that_fails_on_the_base_for_another_reason_is_weak(judge, kind):
    unrelated = {"shop/flag.py": ""} | new_test("basket.name() and 'flag.py' in os.listdir('shop')")
    trace = judge(EDITS[kind][0] | unrelated, base=SHOP)
    assert (verdict(trace), record(trace, "test_new").evidence) == (("unproven", "no_evidence"), "weak")


def test_an_edit_is_reached_in_a_child_process_too(judge):
    child = "subprocess.call([sys.executable, '-c', 'from shop import basket; exit(basket.fits(3))']) == 0"
    trace = judge(EDITS["line"][0] | new_test(child), base=SHOP)
    assert (verdict(trace)[0], record(trace, "test_new").evidence) == ("verified", "strong")


def test_a_comment_and_a_test_that_reads_it_prove_nothing(judge):
    files = {"calc.py": "# reviewed\n" + SOURCE} | new_test("'reviewed' in open('ca' + 'lc.py').read()")
    assert verdict(judge(files, base=SHOP)) == ("unproven", "no_evidence")


def test_a_runner_that_cannot_measure_says_so(judge):
    command = {"patchwall.toml": '[test]\ncommand = "python -m pytest --junitxml=r.xml"\nreport = "r.xml"\n'}
    edit, check = EDITS["line"]
    trace = judge(edit | new_test(check), base=SHOP | command)
    assert (verdict(trace)[0], "reach_unmeasured" in notes(trace)) == ("verified", True)
    reading = new_test("'n < MOST' in open('shop/basket.py').read()")
    assert verdict(judge(edit | reading, base=SHOP | command)) == ("unproven", "no_evidence")


def test_a_constant_in_a_comment_or_a_string_is_not_used(judge):
    helper = {"shop/extra.py": "def one():\n    return 1\n"}
    test = new_test("__import__('shop.extra').extra.one() == len(['MOST'])  # MOST")
    assert verdict(judge(EDITS["constant"][0] | helper | test, base=SHOP)) == ("unproven", "no_evidence")


def test_an_opened_file_is_seen_in_a_project_below_the_top(judge):
    edit, check = EDITS["data"]
    base = {f"a/{path}": text for path, text in (SHOP | {"pytest.ini": ""}).items()}
    files = {f"a/{path}": text for path, text in (edit | new_test(check)).items()}
    trace = judge(files, base=base | {"patchwall.toml": 'root = "a"\n'})
    assert (verdict(trace)[0], notes(trace)) == ("verified", set())
