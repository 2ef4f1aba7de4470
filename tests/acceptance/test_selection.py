"""Only the tests that a patch can affect run, and no verdict differs for that."""

import sqlite3
import zlib

import pytest

from patchwall.reports import markdown
from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from tests.acceptance.library import BASE, FIX, FIXED, LONG_SUITE, PROOF, REGRESSION, SOURCE, TESTS, verdict
from tests.support.repos import commit, make_diff, make_repo
from tests.support.sandboxes import BACKENDS

SLOW = {
    "tests/test_slow.py": """\
import time
import pytest

def test_slow():
    time.sleep(0.8)

@pytest.mark.skip(reason="not here")
def test_skipped():
    pass
"""
}


def chosen(trace):
    return trace.selection.ran, trace.selection.of


def sizes(trace):
    return [(run.name, sum(run.counts.values())) for run in trace.runs if "rerun" not in run.name]


def test_only_affected_files_run_and_the_rest_are_neither_lost_nor_counted(judge):
    edited = {
        "calc.py": FIXED,
        "tests/test_calc.py": TESTS + "\ndef test_odd():\n    assert half(3) == 1.5\n",
    }
    trace = judge(edited, base=SLOW, config=LONG_SUITE)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert chosen(trace) == (3, 5)
    assert sizes(trace) == [("baseline", 4), ("map", 4), ("guard", 2), ("submitted", 3), ("contrast", 1)]
    suite = trace.evidence.suite
    assert (suite.total, suite.passed, suite.skipped, suite.unselected) == (5, 3, 0, 2)
    assert [test.id for test in trace.tests] == ["tests/test_calc.py::test_odd"]
    assert trace.verdict.attention == ()
    assert trace.verdict.summary.endswith("3 of 5 tests ran, and 2 that the patch cannot affect did not.")
    assert "Selected 3 of 5 tests" in "".join(markdown.render([trace]))


def test_a_failure_is_blamed_only_by_the_whole_suite(judge):
    trace = judge(REGRESSION, base=SLOW, config=LONG_SUITE)
    assert verdict(trace) == ("rejected", "regression")
    assert "test_double has another result" in trace.selection.why
    assert trace.selection.ran == trace.selection.of


@pytest.mark.parametrize(
    ("config", "why"),
    [({"test": {"long_suite_seconds": 0, "selection": False}}, "turned off"), ({}, "too short")],
)
def test_the_whole_suite_runs_when_asked_for_or_short(judge, config, why):
    trace = judge(FIX, base=SLOW, config=config)
    assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (5, 5))
    assert why in trace.selection.why


def test_a_suite_that_mostly_skips_is_still_untestable(judge):
    skipping = {
        "tests/test_slow.py": SLOW["tests/test_slow.py"]
        + "test_a = test_b = test_c = test_d = test_skipped\n"
    }
    trace = judge(FIX, base=skipping, config=LONG_SUITE)
    assert (verdict(trace), chosen(trace)) == (("unproven", "untestable_here"), (3, 9))


LIBRARY = {
    "shop/__init__.py": "",
    "shop/rates.py": "RATE = 2\nSPARE = 1\n",
    "shop/starred.py": "WIDTH = 3\n",
    "shop/front.py": "from shop.starred import *\n",
    "shop/table.py": "def build():\n    return 5\n\nTABLE = build()\n",
    "shop/cached.py": """\
import functools

_memo = {}

def parse():
    return 6

def compute():
    return 7

@functools.lru_cache
def load():
    return parse()

def remembered():
    if not _memo:
        _memo["it"] = compute()
    return _memo["it"]
""",
    "shop/parts.py": """\
MODE = {"loud": False}

def for_fixture():
    return 8

def in_child():
    return 9

def in_thread():
    return 10

def shown():
    return 11

def quiet():
    return 12

def greet():
    return "hi"

def on_disk():
    return "13"
""",
    "shop/late.py": "def one():\n    return 1\n",
    "shop/plugins/__init__.py": "",
    "shop/words.txt": "a b",
    "NOTES.md": "notes",
    "tests/conftest.py": """\
import pytest
from shop import parts

@pytest.fixture(scope="session")
def shared():
    return parts.for_fixture()
""",
    "tests/test_a_first.py": """\
import shop.front, shop.rates, shop.table
from shop.cached import load, remembered

def test_fills(shared):
    load(), remembered()
""",
    "tests/test_b_mode.py": "from shop.parts import MODE\n\ndef test_it():\n    MODE['loud'] = True\n",
    "tests/test_b_writes.py": """\
from shop.parts import on_disk

def test_it():
    open("/tmp/left-behind", "w").write(on_disk())
""",
    "tests/test_b_quiet.py": "from shop.parts import quiet\n\ndef test_it():\n    assert quiet() == 12\n",
    **{
        f"tests/test_{name}.py": f"{imports}\n\ndef test_it({'shared' * (name == 'fixture')}):\n    {body}\n"
        for name, (imports, body) in {
            "constant": ("from shop.rates import RATE", "assert RATE == 2"),
            "computed": ("import shop.rates as r", "assert getattr(r, 'SP' + 'are'.upper()) == 1"),
            "star": ("from shop.front import WIDTH as w", "assert w == 3"),
            "table": ("from shop.table import TABLE", "assert TABLE == 5"),
            "lru": ("from shop.cached import load", "assert load() == 6"),
            "memo": ("from shop.cached import remembered", "assert remembered() == 7"),
            "fixture": ("", "assert shared == 8"),
            "child": (
                "import subprocess, sys",
                "subprocess.run([sys.executable, '-Sc', 'from shop.parts import *; assert in_child() == 9'],"
                " check=True)",
            ),
            "thread": (
                "from concurrent.futures import ThreadPoolExecutor\nfrom shop.parts import in_thread",
                "assert ThreadPoolExecutor().submit(in_thread).result() == 10",
            ),
            "source": (
                "import inspect\nfrom shop.parts import shown",
                "assert '11' in inspect.getsource(shown)",
            ),
            "data": ("", "assert open('shop/words.txt').read() == 'a b'"),
            "document": ("", "assert open('NOTES.md').read() == 'notes'"),
            "listing": ("import os", "assert os.listdir('shop/plugins') == ['__init__.py']"),
            "greeting": ("import shop.parts", "assert shop.parts.greet() == 'hi'"),
            "disk": ("", "assert open('/tmp/left-behind').read() == '13'"),
            "late": ("", "import shop.late"),
            "environment": ("import os", "assert 'SHOP' not in os.environ"),
        }.items()
    },
    "tests/test_zz_slow.py": "import time\n\ndef test_slow():\n    time.sleep(1.2)\n",
}
BREAKS = {
    "constant": ("shop/rates.py", "RATE = 2", "RATE = 3"),
    "computed": ("shop/rates.py", "SPARE = 1", "SPARE = 2"),
    "star": ("shop/starred.py", "3", "4"),
    "table": ("shop/table.py", "5", "0"),
    "lru": ("shop/cached.py", "6", "0"),
    "memo": ("shop/cached.py", "7", "0"),
    "fixture": ("shop/parts.py", "8", "0"),
    "child": ("shop/parts.py", "9", "0"),
    "thread": ("shop/parts.py", "10", "0"),
    "source": ("shop/parts.py", "11", "0"),
    "data": ("shop/words.txt", "b", "c"),
    "document": ("NOTES.md", "notes", "other"),
    "listing": ("shop/plugins/extra.py", "", "def extra():\n    pass\n"),
    "greeting": ("shop/parts.py", '"hi"', '"HI" if MODE["loud"] else "hi"'),
    "disk": ("shop/parts.py", "13", "0"),
    "late": ("shop/late.py", "def one", "from os import absent\n\ndef one"),
    "environment": ("shop/parts.py", "return 12", "import os; os.environ['SHOP'] = '1'; return 12"),
}


@pytest.mark.parametrize("victim", BREAKS)
def test_a_break_is_found_however_it_reaches_a_test(judge, victim):
    path, old, new = BREAKS[victim]
    trace = judge({path: LIBRARY.get(path, "").replace(old, new, 1)}, base=LIBRARY, config=LONG_SUITE)
    assert verdict(trace) == ("rejected", "regression")
    assert trace.verdict.tests == (f"tests/test_{victim}.py::test_it",)


@pytest.mark.parametrize(
    ("files", "ran"),
    [
        ({"README.md": "Words."}, 1),
        ({"calc.py": SOURCE.replace("10", "11")}, 1),
        ({"shop/cached.py": LIBRARY["shop/cached.py"].replace("6", "3 + 3")}, 3),
        ({"calc.py": "import os\n" + SOURCE + "\ndef new():\n    return os.sep\n"}, 1),
    ],
    ids=["document", "constant", "cache", "addition"],
)
def test_those_breaks_were_not_found_by_running_everything(judge, files, ran):
    """The file that starts a process always runs."""
    trace = judge(files, base=LIBRARY, config=LONG_SUITE)
    assert (trace.verdict.outcome, chosen(trace)) == ("unproven", (ran, 24)), trace.selection.why


INDIRECT = {
    "shop/__init__.py": "from shop.units import metric as unit\n",
    "shop/units.py": "def metric():\n    return 'm'\n\ndef imperial():\n    return 'ft'\n",
    "shop/lazy.py": "def label():\n    from . import unit\n    return unit()\n",
    "shop/deep/__init__.py": "from shop.units import metric as length\n",
    "shop/deep/er/__init__.py": "from .. import length\n",
    "shop/mail.py": "def send():\n    pass\n\ndef sign():\n    pass\n",
    "shop/app.py": "def create():\n    from shop.views import index\n    return index()\n",
    "shop/views.py": "from shop.models import Order\n\ndef index():\n    return 1\n",
    "shop/models.py": "from shop.mail import sign\n\nclass Order:\n    pass\n",
    "shop/typed.py": """\
from typing import TYPE_CHECKING

if not TYPE_CHECKING:
    def size():
        return 2
""",
    "shop/registry.py": "NAMES = []\n",
    "shop/zip.py": "from shop.registry import NAMES\n\nNAMES.append('zip')\n",
    "shop/tar.py": "from shop.registry import NAMES\n\nNAMES.append('tar')\n",
    "shop/formats.py": "from shop import zip, tar\n",
    "shop/user.py": """\
from contextvars import ContextVar

current = ContextVar("current", default="guest")

def visit():
    return 3
""",
    "shop/hints.py": "from decimal import Decimal\n\ndef price(amount: 'Decimal'):\n    pass\n",
    "tests/test_a_visit.py": "from shop.user import visit\n\ndef test_it():\n    assert visit() == 3\n",
    **{
        f"tests/test_{name}.py": f"{head}\ndef test_it(*mocks):\n    {body}\n"
        for name, (head, body) in {
            "relative": ("from shop.lazy import label", "assert label() == 'm'"),
            "parent": ("from shop.deep.er import length", "assert length() == 'm'"),
            "mocked": ("import shop.mail\nfrom unittest.mock import patch\n@patch('shop.mail.send')", "pass"),
            "factory": ("from shop.app import create", "assert create() == 1"),
            "untyped": ("from shop.typed import size", "assert size() == 2"),
            "order": ("import shop.formats\nfrom shop.registry import NAMES", "assert NAMES[0] == 'zip'"),
            "context": ("from shop.user import current", "assert current.get() == 'guest'"),
            "logger": ("import logging", "assert logging.getLogger('shop.user').isEnabledFor(30)"),
            "litter": ("import os", "assert not os.path.exists('visits.log')"),
            "hints": ("import typing\nfrom shop.hints import price", "typing.get_type_hints(price)"),
        }.items()
    },
    "tests/test_zz_slow.py": LIBRARY["tests/test_zz_slow.py"],
}
INDIRECT_BREAKS = {
    "relative": ("shop/__init__.py", "metric", "imperial"),
    "parent": ("shop/deep/__init__.py", "metric", "imperial"),
    "mocked": ("shop/mail.py", "send", "deliver"),
    "factory": ("shop/mail.py", "sign", "seal"),
    "untyped": ("shop/typed.py", "2", "0"),
    "order": ("shop/formats.py", "zip, tar", "tar, zip"),
    "context": ("shop/user.py", "return 3", "current.set('admin'); return 3"),
    "logger": (
        "shop/user.py",
        "return 3",
        "import logging; logging.getLogger('shop').setLevel(50); return 3",
    ),
    "litter": ("shop/user.py", "return 3", "open('visits.log', 'w').close(); return 3"),
    "hints": ("shop/hints.py", "from decimal import Decimal\n", ""),
}


@pytest.mark.parametrize("victim", INDIRECT_BREAKS)
def test_a_break_is_found_though_the_test_runs_no_edited_function(judge, victim):
    path, old, new = INDIRECT_BREAKS[victim]
    trace = judge({path: INDIRECT[path].replace(old, new, 1)}, base=INDIRECT, config=LONG_SUITE)
    assert trace.verdict.outcome == "rejected", trace.selection
    assert trace.verdict.tests == (f"tests/test_{victim}.py::test_it",)


def test_those_indirect_breaks_were_not_found_by_running_everything(judge):
    trace = judge({"README.md": "Words."}, base=INDIRECT, config=LONG_SUITE)
    assert chosen(trace) == (0, 14), trace.selection.why


def test_a_new_subclass_reaches_the_test_that_lists_them(judge):
    base = SLOW | {
        "roles.py": "class Role:\n    pass\n",
        "tests/test_roles.py": "import roles\n\ndef test_it():\n    assert not roles.Role.__subclasses__()\n",
    }
    fake = "from roles import Role\n\nclass Fake(Role):\n    pass\n\ndef test_new():\n    Fake()\n"
    trace = judge({"tests/test_fake.py": fake}, base=base, config=LONG_SUITE)
    assert trace.verdict.outcome == "rejected"


@pytest.mark.parametrize(
    "leak",
    [
        "import shop.parts; shop.parts.greet = str",
        "import sys; sys.modules['shop.late'] = None",
        "import concurrent.futures as f; f.ThreadPoolExecutor.submit = None",
    ],
)
def test_a_new_test_that_spoils_things_for_a_later_one_is_found(judge, leak):
    trace = judge({"tests/test_c.py": f"def test_new():\n    {leak}\n"}, base=LIBRARY, config=LONG_SUITE)
    assert trace.verdict.outcome == "rejected"


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"conftest.py": "def pytest_sessionfinish(session):\n    pass\n"}, "pytest_sessionfinish"),
        ({"pytest.ini": "[pytest]\naddopts = --cov=calc --cov-fail-under=10\n"}, "coverage threshold"),
        (
            {"pytest.ini": "[pytest]\naddopts = --cov=calc\n", ".coveragerc": "[report]\nfail_under = 10\n"},
            "coverage threshold",
        ),
        ({"pytest.ini": "[pytest]\naddopts = -n 2\n"}, "xdist"),
    ],
)
def test_a_run_that_only_counts_as_a_whole_is_not_selected_from(judge, files, why):
    trace = judge(FIX, base=SLOW | files, config=LONG_SUITE)
    assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (5, 5))
    assert why in trace.selection.why


def test_the_baseline_follows_the_branch(tmp_path):
    repo = make_repo(
        tmp_path / "repo",
        BASE
        | SLOW
        | {"other.py": "def one():\n    return 1\n", "conftest.py": "import other\n", "one.txt": "1"},
    )
    overrides = LONG_SUITE | {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[0]}}

    def verify(files):
        submission = Submission(patch=make_diff(repo, files), repo=str(repo), overrides=overrides)
        [trace] = embedded.verify([submission], fresh=True)
        return trace

    with Embedded(Settings(home=tmp_path / "home")) as embedded:
        assert sizes(verify(FIX))[0] == ("baseline", 4)
        reading = (
            "from other import one\n\ndef test_one():\n    assert one() == int(open('one.txt').read())\n"
        )
        commit(repo, {"tests/test_other.py": reading})
        trace = verify(FIX)
        assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (3, 6))
        assert sizes(trace)[0] == ("baseline", 1)
        commit(repo, {"one.txt": "01"})
        assert sizes(verify(FIX))[0] == ("baseline", 1)
        commit(repo, {"calc.py": FIXED} | PROOF)
        trace = verify({"other.py": "def one():\n    return 2\n"})
        assert [run.cached for run in trace.runs if run.name in ("baseline", "map")] == [True]
        assert trace.verdict.tests == ("tests/test_other.py::test_one",)

        [database] = (tmp_path / "home").glob("*.db")
        with sqlite3.connect(database) as connection:
            connection.execute("update run_cache set value = ?", [zlib.compress(b"damaged")])
        trace = verify({"README.md": "Words."})
        assert (verdict(trace), sizes(trace)[0]) == (("unproven", "docs_only"), ("baseline", 6))


def test_mutants_spare_the_unaffected_tests_and_stop_at_a_line_with_a_survivor(judge):
    fix = {
        "calc.py": SOURCE.replace("n // 2", "n / 2 if n < 100 else n / 2 + 0"),
        "tests/test_odd.py": "import time\n" + PROOF["tests/test_odd.py"] + "    time.sleep(0.5)\n",
    }
    config = LONG_SUITE | {"behaviour": {"enabled": False}}
    trace = judge(fix, base=SLOW, config=config, quick=False)
    assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (3, 5))
    assert trace.strength.completed
    assert [(m.kind, m.result) for m in trace.strength.mutants] == [("boundary", "survived")]

    trace = judge(fix, base=SLOW, config=config | {"strength": {"min_killed": 0.1, "mutants": 2}})
    results = [(m.result, m.killed_by) for m in trace.strength.mutants]
    assert results == [("survived", None), ("killed", "tests/test_calc.py::test_half")]


def runs_made(trace):
    return [
        (run.name, sum(run.counts.values()))
        for run in trace.runs
        if not run.cached and "rerun" not in run.name
    ]


CACHED = SLOW | {
    "words.py": """\
_seen = {}

def plural(word):
    return word + "s"

def title(word):
    return word.title()

def remembered(how, word):
    if (how, word) not in _seen:
        _seen[how, word] = globals()[how](word)
    return _seen[how, word]
""",
    **{
        f"tests/test_{name}.py": f"import words\n\ndef test_it():\n    assert words.{call}\n"
        for name, call in [
            ("a", "remembered('plural', 'a')"),
            ("b", "remembered('plural', 'a') == 'as'"),
            ("c", "remembered('title', 'a') == 'A'"),
        ]
    },
}


def test_a_cache_ties_no_files_together_and_hides_no_code(judge):
    harmless = judge(
        {"words.py": CACHED["words.py"].replace('word + "s"', 'f"{word}s"')}, base=CACHED, config=LONG_SUITE
    )
    assert chosen(harmless) == (2, 7)
    broken = judge({"words.py": CACHED["words.py"].replace('"s"', '"es"')}, base=CACHED, config=LONG_SUITE)
    assert broken.verdict.tests == ("tests/test_b.py::test_it",)


def test_code_that_a_merged_patch_puts_behind_a_cache_is_not_hidden_either(embedded, tmp_path):
    repo = make_repo(tmp_path, BASE | CACHED)
    overrides = LONG_SUITE | {"strength": {"enabled": False}, "sandbox": {"backend": BACKENDS[0]}}
    moved = CACHED["words.py"].replace('word + "s"', "word + ending()") + '\ndef ending():\n    return "s"\n'
    traces = []
    for text in (moved, moved.replace('"s"', '"es"')):
        patch = make_diff(repo, {"words.py": text})
        traces += embedded.verify([Submission(patch=patch, repo=str(repo), overrides=overrides)], fresh=True)
        commit(repo, {"words.py": text})
    assert traces[1].verdict.tests == ("tests/test_b.py::test_it",)
    assert "map" not in dict(runs_made(traces[1]))


def test_a_functions_name_in_a_comment_leads_to_no_guess(merge, tmp_path):
    source = "def price():\n    return 1\n\ndef tax():\n    return 2\n"
    tests = {
        "tests/test_price.py": "from shop import price\ndef test_it():\n    assert price()\n",
        "tests/test_both.py": "from shop import price, tax\ndef test_it():\n    assert price() + tax()\n",
    }
    repo = make_repo(tmp_path, BASE | SLOW | tests | {"shop.py": source})
    source = source.replace("return 1", "return 3  # without tax")
    assert [merge(repo, {"shop.py": text}) for text in (source, source.replace("2", "4"))] == [2, 1]


def test_a_guess_about_caches_lasts_until_a_run_refutes_it(merge, tmp_path):
    other = "def test_other():\n    assert 1\n"
    repo = make_repo(tmp_path, BASE | SLOW | {"tests/test_other.py": other})
    # All files run in one process, so the edited one may owe something to the calls of any other.
    merge(repo, {"conftest.py": "import os\n", "tests/test_other.py": other.replace("1", "2")})
    assert merge(repo, {"calc.py": SOURCE.replace("n * 2", "2 * n")}) == 3
    merge(repo, {"tests/test_other.py": other})
    assert merge(repo, {"calc.py": SOURCE}) == 2


def test_a_change_to_what_all_tests_use_runs_them_once(judge):
    slow = "from calc import half\n" + SLOW["tests/test_slow.py"].replace("0.8", "half(2) * 0.8")
    base = {"tests/test_slow.py": slow}
    judge({"calc.py": SOURCE + "\n"}, base=base, config=LONG_SUITE)
    trace = judge(FIX, base=base, config=LONG_SUITE)
    assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (5, 5))
    assert runs_made(trace) == [("guard", 4), ("submitted", 1), ("contrast", 1)]


@pytest.mark.parametrize(
    ("call", "ran"), [("calc.half(3)", 3), ("os.environ['HALF'] = str(calc.half(3))", 5)]
)
def test_a_call_on_import_reaches_every_test_only_by_what_it_leaves(judge, call, ran):
    trace = judge(FIX, base=SLOW | {"conftest.py": f"import calc, os\n\n{call}\n"}, config=LONG_SUITE)
    assert (verdict(trace), chosen(trace)) == (("verified", "fail_to_pass"), (ran, 5))


def test_a_new_test_cannot_hide_a_loss_from_the_old_ones(judge):
    hiding = "import calc\n\ncalc.double.__code__ = (lambda n: n * 2).__code__\n"
    files = REGRESSION | {"tests/test_a.py": hiding + PROOF["tests/test_odd.py"]}
    assert judge(files, base=SLOW, config=LONG_SUITE).verdict.outcome == "rejected"


def test_an_edited_expectation_is_judged_as_in_a_whole_run(judge):
    base = SLOW | {"tests/test_calc.py": TESTS + "\ndef test_odd():\n    assert half(3) == 1\n"}
    edit = {"calc.py": FIXED, "tests/test_calc.py": base["tests/test_calc.py"].replace("== 1\n", "== 1.5\n")}
    selected, whole = (judge(edit, base=base, config=config) for config in (LONG_SUITE, {}))
    assert (verdict(selected), selected.verdict.tests) == (verdict(whole), whole.verdict.tests)
    assert chosen(selected) == (3, 5)


BY_COMMAND = {
    "README.md": "Words.",
    "GUIDE.md": "right",
    "check.sh": "for f in G*.md; do grep -q right $f; done",
}


@pytest.mark.parametrize(
    ("files", "outcome", "runs"),
    [
        ({"README.md": "More."}, "unproven", False),
        ({"GUIDE.md": "wrong"}, "rejected", True),
        ({"GLOSSARY.md": "wrong"}, "rejected", True),
    ],
)
def test_a_document_needs_a_run_only_if_some_process_opens_or_may_find_it(judge, files, outcome, runs):
    config = {"test": {"long_suite_seconds": 0, "command": "sh -e check.sh"}}
    trace = judge(files, base=BY_COMMAND, config=config)
    assert (trace.verdict.outcome, "submitted" in dict(runs_made(trace))) == (outcome, runs)


def test_a_mutant_of_a_line_that_runs_on_import_still_meets_tests_that_call_nothing(judge):
    base = SLOW | {
        "shelf.py": "class Shelf:\n    size = 2\n",
        "tests/test_shelf.py": "from shelf import Shelf\n\ndef test_it():\n    assert Shelf.size % 2 == 0\n",
    }
    proof = "import shelf\n\ndef test_large():\n    assert shelf.Shelf.size > 3\n"
    fix = {"shelf.py": base["shelf.py"].replace("2", "4"), "tests/test_large.py": proof}
    trace = judge(fix, base=base, config=LONG_SUITE, quick=False)
    assert {mutant.kind: mutant.killed_by for mutant in trace.strength.mutants} == {
        "constant": "tests/test_shelf.py::test_it",
        "revert": "tests/test_large.py::test_large",
    }


@pytest.mark.parametrize(
    "top",
    [
        "import os, pytest\nos.environ['SHOP'] = '1'\npytest.importorskip('absent')\n",
        "import sys, types\n\ndef test_new():\n    sys.modules['shop.late'] = types.ModuleType('late')\n",
    ],
    ids=["skipped file", "stub"],
)
def test_what_a_new_file_leaves_counts_though_it_runs_no_test_or_replaces_nothing(judge, top):
    base = LIBRARY | {"tests/test_late.py": "def test_it():\n    from shop.late import one\n"}
    assert judge({"tests/test_c.py": top}, base=base, config=LONG_SUITE).verdict.outcome == "rejected"


def test_state_that_edited_source_leaves_while_an_old_file_is_collected(judge):
    base = LIBRARY | {
        "tests/test_c.py": "from shop import parts\nparts.shown()\n\ndef test_it():\n    pass\n"
    }
    del base["tests/test_source.py"]
    leaking = LIBRARY["shop/parts.py"].replace("return 11", "import os; os.environ['SHOP'] = '1'")
    trace = judge({"shop/parts.py": leaking}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_environment.py::test_it",)


def test_new_settings_of_the_runner_reach_every_test(judge):
    base = SLOW | {"pytest.ini": None, "setup.py": "from setuptools import setup\nsetup(name='calc')\n"}
    base["tests/test_warns.py"] = "import warnings\n\ndef test_it():\n    warnings.warn('old')\n"
    trace = judge({"pytest.ini": "[pytest]\nfilterwarnings = error\n"}, base=base, config=LONG_SUITE)
    assert trace.verdict.outcome == "rejected"


@pytest.mark.parametrize(
    ("named", "runs"), [("https://example.invalid/README.md", False), ("README.md", True)]
)
def test_a_document_that_a_build_script_names_needs_a_run(judge, named, runs):
    base = SLOW | {"README.md": "Words.", "Makefile": f'words:\n\t: "{named}"\n'}
    trace = judge({"README.md": "More."}, base=base, config=LONG_SUITE)
    assert ("submitted" in dict(runs_made(trace))) == runs


REGISTERS = "import table\ntable.KNOWN['a'] = {}\n\ndef test_it():\n    assert table.KNOWN\n"
ON_IMPORT = SLOW | {
    "table.py": "KNOWN = {}\n",
    "tests/test_a_fills.py": REGISTERS.format(1),
    "tests/test_b_reads.py": "import table\n\ndef test_it():\n    assert table.KNOWN.get('a', 1) == 1\n",
}


def test_what_a_file_leaves_on_import_ties_it_to_others_only_if_more_than_its_tests_change(judge):
    more = REGISTERS.format(1) + "\ndef test_more():\n    pass\n"
    added, spoilt = (
        judge({"tests/test_a_fills.py": text}, base=ON_IMPORT, config=LONG_SUITE)
        for text in (more, REGISTERS.format(2))
    )
    assert (verdict(added), added.selection.ran) == (("unproven", "tests_only"), 2)
    assert spoilt.verdict.tests == ("tests/test_b_reads.py::test_it",)


def test_a_new_sample_runs_without_the_others_of_its_kind_unless_it_is_none(judge):
    collects = """\
import pytest

class Sample(pytest.Item):
    def runtest(self):
        assert self.path.read_text() == "right" and not self.path.with_name("_all.case").exists()

class Samples(pytest.File):
    def collect(self):
        yield Sample.from_parent(self, name="it")

def pytest_collect_file(parent, file_path):
    return Samples.from_parent(parent, path=file_path) if file_path.match("[a-z]*.case") else None
"""
    base = (
        SLOW | {"tests/conftest.py": collects} | {f"tests/samples/{n}.case": "right" for n in ("one", "two")}
    )
    trace = judge({"tests/samples/third.case": "right"}, base=base, config=LONG_SUITE)
    assert trace.selection.ran == 1, trace.selection.why
    trace = judge({"tests/samples/_all.case": "wrong"}, base=base, config=LONG_SUITE)
    assert (trace.verdict.outcome, trace.verdict.tests) == ("rejected", ("tests/samples/one.case::it",))


def test_a_function_that_is_named_like_a_test_may_still_run_on_import(judge):
    fills = "import table\n\ndef test_rows():\n    table.KNOWN['a'] = 1\n\ntest_rows()\n"
    base = ON_IMPORT | {"tests/test_a_fills.py": fills + "del test_rows\n\ndef test_it():\n    pass\n"}
    patch = {"tests/test_a_fills.py": base["tests/test_a_fills.py"].replace("= 1", "= 2")}
    assert judge(patch, base=base, config=LONG_SUITE).verdict.tests == ("tests/test_b_reads.py::test_it",)
