"""Which edits of a module reach only some tests."""

import pytest

from patchwall_core.maps import SHARED, TestMap
from patchwall_core.tree import Tree
from patchwall_worker.languages.python.impact import affected_tests

MODULE = """\
import os
from json import dumps

LIMIT = 3
STEP = 1
DOUBLE = STEP * 2


def clamp(n):
    return min(n, LIMIT)


def home():
    return os.sep


@route("/")
def never_called():
    return 1


class Cart:
    size = 0

    def total(self):
        return 0
"""
CLAMPS, HOMES, TOTALS, HOLDS_MODULE, USES_ANOTHER_OS, SPELLS_SHOP_OS = 4, 8, 16, 32, 64, 128
USES = {
    "code shop.py <module>": 1,
    "code shop.py clamp": CLAMPS,
    "code shop.py home": HOMES,
    "code shop.py Cart.total": TOTALS,
    "name LIMIT": CLAMPS,
    "whole shop": HOLDS_MODULE,
    "name shop": HOLDS_MODULE | SPELLS_SHOP_OS,
    "name os": USES_ANOTHER_OS | HOMES | SPELLS_SHOP_OS,
}
SEEN = TestMap(uses={key: f"{bits:x}" for key, bits in USES.items()})


def reached(old, new):
    assert old in MODULE
    trees = (Tree.of({"shop.py": text}) for text in (MODULE, MODULE.replace(old, new, 1)))
    return affected_tests("shop.py", *trees, SEEN, is_test_module=False)


@pytest.mark.parametrize(
    ("old", "new", "tests"),
    [
        ("LIMIT = 3", "LIMIT = 3  # at most", 0),
        ("LIMIT = 3", "LIMIT = 3\nif typing.TYPE_CHECKING:\n    import re", 0),
        ("min(n, LIMIT)", "max(n, LIMIT)", CLAMPS),
        ("return 0", "return 1", TOTALS),
        ("LIMIT = 3", "LIMIT = 4", CLAMPS | HOLDS_MODULE),
        ("import os", "import posixpath as os", HOMES | HOLDS_MODULE | SPELLS_SHOP_OS),
        ("def home():", "def min(a, b): ...\ndef home():", CLAMPS | HOLDS_MODULE),
        ("    def total", "    def __len__(self): ...\n    def total", TOTALS | HOLDS_MODULE),
        ("return os.sep", "yield os.sep", HOMES | HOLDS_MODULE),
    ],
)
def test_an_edit_reaches_those_that_run_or_can_name_it(old, new, tests):
    assert reached(old, new) == tests


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("STEP = 1", "STEP = 2"),
        ("LIMIT = 3", "LIMIT = read()"),
        ("LIMIT = 3", "LIMIT = 3\nos.sep = ''"),
        ("LIMIT = 3", "LIMIT = 3\n__all__ = []"),
        ("LIMIT = 3", "LIMIT = 3\ndef pytest_runtest_call(): ..."),
        ("LIMIT = 3", "LIMIT = 3\nclass Plugin(Registered): ..."),
        ("STEP = 1\nDOUBLE = STEP * 2", "DOUBLE = STEP * 2\nSTEP = 1"),
        ("import os\nfrom json import dumps", "from json import dumps\nimport os"),
        ("LIMIT = 3", "LIMIT = 3\nif not TYPE_CHECKING:\n    LIMIT = 4"),
        ("LIMIT = 3", "LIMIT = 3\nif STEP or TYPE_CHECKING:\n    LIMIT = 4"),
        ("import dumps", "import *"),
        ("def home", "@register\ndef home"),
        ("return 1", "return 2"),
        ("size = 0", "size = 1"),
        ("def home():", "def home("),
    ],
)
def test_any_other_edit_may_reach_every_test(old, new):
    assert reached(old, new) & SHARED
