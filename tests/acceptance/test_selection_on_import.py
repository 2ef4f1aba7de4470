"""A change that runs on import calls only for the tests that can meet what it leaves."""

import pytest

from tests.acceptance.library import LONG_SUITE
from tests.acceptance.test_selection import SLOW, chosen

SHOP = SLOW | {
    "shop/__init__.py": "from shop import formats, kinds, tables, tools\n",
    "shop/kinds.py": """\
import dataclasses, enum

class Box:
    size = 1

class Crate(Box):
    pass

class Bag:
    weight = 2

HEAVY = Bag.weight * 10

class Colour(enum.Enum):
    RED = 3

@dataclasses.dataclass
class Order:
    count: int = 4

class Plain:
    rank = 5

PLAIN = Plain()

class Rule:
    limit = 6

def make():
    return Rule()
""",
    "shop/formats.py": """\
KNOWN = {}

def register(name):
    return lambda function: KNOWN.setdefault(name, function)

@register("csv")
def comma():
    return ","

def write(name):
    return KNOWN[name]()
""",
    "shop/tables.py": """\
import os, re, sys

def squares():
    return [n * n for n in range(3)]

SQUARES = squares()
STEPS = {"up": lambda n: n + 7}
WORD = re.compile("a+")
os.environ.setdefault("SHOP_MODE", "calm")

if sys.version_info >= (3,):
    def modern():
        return 8
""",
    "shop/tools.py": """\
import functools

def times(factor):
    def wrap(function):
        @functools.wraps(function)
        def wrapper():
            return function() * factor
        return wrapper
    return wrap

@times(9)
def scaled():
    return 1
""",
    **{
        f"tests/test_{name}.py": f"import os, pytest, shop\n{head}\ndef test_it({cases}):\n    {body}\n"
        for name, (head, cases, body) in {
            "inherited": ("", "", "assert shop.kinds.Crate().size == 1"),
            "derived": ("from shop.kinds import HEAVY as heavy", "", "assert heavy == 20"),
            "enum": ("from shop.kinds import Colour", "", "assert Colour(3)"),
            "field": ("from shop.kinds import Order", "", "assert Order().count == 4"),
            "instance": ("from shop.kinds import PLAIN", "", "assert getattr(PLAIN, 'ra' + 'nk'[:]) == 5"),
            "made": ("from shop.kinds import make", "", "assert make().limit == 6"),
            "registry": ("from shop.formats import write", "", "assert write('csv') == ','"),
            "case": (
                "@pytest.mark.parametrize('n', [shop.tables.SQUARES[2]], ids=['a'])",
                "n",
                "assert n == 4",
            ),
            "lambda": ("from shop.tables import STEPS", "", "assert STEPS['up'](0) == 7"),
            "pattern": ("match = shop.tables.WORD.match", "", "assert match('a')"),
            "conditional": ("from shop.tables import modern", "", "assert modern() == 8"),
            "decorated": ("from shop.tools import scaled", "", "assert scaled() == 9"),
            "variable": ("", "", "assert os.environ['SHOP_MODE'] == 'calm'"),
        }.items()
    },
}
BREAKS = {
    "inherited": ("shop/kinds.py", "size = 1", "size = 0"),
    "derived": ("shop/kinds.py", "weight = 2", "weight = 0"),
    "enum": ("shop/kinds.py", "RED = 3", "RED = 0"),
    "field": ("shop/kinds.py", "int = 4", "int = 0"),
    "instance": ("shop/kinds.py", "rank = 5", "rank = 0"),
    "made": ("shop/kinds.py", "limit = 6", "limit = 0"),
    "registry": ("shop/formats.py", '"csv"', '"tsv"'),
    "case": ("shop/tables.py", "n * n", "n * n * n"),
    "lambda": ("shop/tables.py", "n + 7", "n - 7"),
    "pattern": ("shop/tables.py", '"a+"', '"b+"'),
    "conditional": ("shop/tables.py", "return 8", "return 0"),
    "decorated": ("shop/tools.py", "times(9)", "times(0)"),
    "variable": ("shop/tables.py", "calm", "wild"),
}


def edited(path, old, new):
    assert old in SHOP[path]
    return {path: SHOP[path].replace(old, new, 1)}


@pytest.mark.parametrize("victim", BREAKS)
def test_a_break_on_import_is_found(judge, victim):
    trace = judge(edited(*BREAKS[victim]), base=SHOP, config=LONG_SUITE)
    assert trace.verdict.outcome == "rejected", trace.selection
    assert [test.partition("::")[0] for test in trace.verdict.tests] == [f"tests/test_{victim}.py"]


@pytest.mark.parametrize(
    "edit",
    [
        ("shop/kinds.py", "limit = 6", "limit = 6\n    unit = 'kg'"),
        ("shop/tables.py", '"a+"', '"a+b?"'),
        ("shop/formats.py", "def write", "@register('tsv')\ndef tab():\n    return ' '\n\ndef write"),
    ],
    ids=["attribute", "table", "registry"],
)
def test_those_breaks_were_not_found_by_running_everything(judge, edit):
    trace = judge(edited(*edit), base=SHOP, config=LONG_SUITE)
    ran, of = chosen(trace)
    assert (trace.verdict.outcome, of) == ("unproven", 17)
    assert 0 < ran <= 7, trace.selection.why


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.8", "3.10", "3.12", "3.14"])
def test_older_and_newer_pythons_show_who_uses_a_class(judge, python):
    base = SHOP | {".python-version": python}
    harmless, harmful = (
        judge(edited("shop/kinds.py", "limit = 6", new), base=base, config=LONG_SUITE)
        for new in ("limit = 6\n    unit = 'kg'", "limit = 0")
    )
    wrapper = judge(edited("shop/tools.py", "() * factor", "() + factor"), base=base, config=LONG_SUITE)
    assert wrapper.verdict.tests == ("tests/test_decorated.py::test_it",)
    assert 0 < harmless.selection.ran <= 7, harmless.selection.why
    assert harmful.verdict.tests == ("tests/test_made.py::test_it",)


ORDINARY = """\
import collections, functools, json, logging, struct, threading

@functools.lru_cache(8)
def price(name):
    return len(name) * 2

class Rule:
    limit = 6

price("tea")
LOCAL = threading.local()
LOCAL.depth = 3
HEADER = struct.Struct("<I")
DECODER = json.JSONDecoder(parse_float=float)
ORDER = functools.cmp_to_key(min)
NAMES = collections.OrderedDict(a=1).keys()
logging.getLogger("shop").kept = price, LOCAL, HEADER, DECODER, ORDER, NAMES
"""


def test_ordinary_native_objects_do_not_make_every_test_run(judge):
    user = "from shop import Rule\n\ndef test_it():\n    assert Rule.limit\n"
    base = SLOW | {"shop.py": ORDINARY, "tests/test_rule.py": user}
    trace = judge({"shop.py": ORDINARY.replace("limit = 6", "limit = 7")}, base=base, config=LONG_SUITE)
    assert chosen(trace) == (1, 5), trace.selection.why


HIDDEN = {
    "a thread's own value": (
        "import threading\nLOCAL = threading.local()\nsetattr(LOCAL, 'depth', 3)\n",
        ("3", "4"),
        "from shop import LOCAL",
        "LOCAL.depth == 3",
    ),
    "a value that a cache got on import": (
        "import functools\n@functools.lru_cache(8)\ndef rate():\n    return STEPS.pop()\n"
        "STEPS = [3]\nrate()\n",
        ("3", "4"),
        "from shop import rate",
        "rate() == 3",
    ),
    "a struct's format": (
        "import struct\nKINDS = {}\nKINDS.update(head=struct.Struct('<I'))\n",
        ("<I", "<H"),
        "from shop import KINDS",
        "KINDS['head'].size == 4",
    ),
    "a module under another name": (
        "GOLD = 10\n",
        ("10", "0"),
        "from shop import helpers",
        "helpers.quota('gold') == 10",
    ),
    "a library's function": (
        "import operator\nSIGNS = {}\ndef add(name, f):\n    SIGNS[name] = f\nadd('lt', operator.lt)\n",
        ("operator.lt", "operator.le"),
        "from shop.values import SIGNS",
        "not SIGNS['lt'](1, 1)",
    ),
    "a library's module": (
        "import json, pickle\nKINDS = {}\ndef add(module):\n    KINDS['plain'] = module\nadd(json)\n",
        ("add(json)", "add(pickle)"),
        "from shop.values import KINDS",
        "KINDS['plain'].dumps(1) == '1'",
    ),
    "members that a helper lists": (
        "class Status:\n    OPEN = 1\n",
        ("OPEN = 1", "OPEN = 1\n    DONE = 2"),
        "from shop import Status, helpers",
        "helpers.public(Status) == ['OPEN']",
    ),
    "the length of a deque": (
        "from collections import deque\nKEEP = 3\nRECENT = deque(maxlen=KEEP)\n",
        ("3", "4"),
        "from shop import RECENT",
        "RECENT.maxlen == 3",
    ),
    "the default of a context variable": (
        "import contextvars, types\nN = 3\nclass Box: pass\nbox = Box()\nbox.n = N\n"
        "NOW = contextvars.ContextVar('now', default=box)\ndel box\n",
        ("3", "4"),
        "from shop import NOW",
        "NOW.get().n == 3",
    ),
    "a dialect": (
        "import csv\ndef set_up():\n    csv.register_dialect('shop', delimiter=';')\nset_up()\n",
        (";", ","),
        "import csv, shop",
        "csv.get_dialect('shop').delimiter == ';'",
    ),
    "a native setting": (
        "import gc\nMOST = 800\ngc.set_threshold(MOST)\n",
        ("800", "900"),
        "import gc, shop",
        "gc.get_threshold()[0] == 800",
    ),
    "a library's settings that vary": (
        "import os, string\ndef set_up():\n    string.SETTINGS = [os.urandom(8), True]\nset_up()\n",
        ("True", "False"),
        "import shop, string",
        "string.SETTINGS[1]",
    ),
}
HELPERS = """\
from shop import values as held

def quota(tier):
    return getattr(held, tier.upper())

def public(kind):
    return [name for name in dir(kind) if name[0] != "_"]
"""


@pytest.mark.parametrize("shape", HIDDEN)
def test_a_break_is_found_where_no_name_leads_to_it(judge, shape):
    values, edit, head, claim = HIDDEN[shape]
    base = SLOW | {
        "shop/__init__.py": "from shop.values import *\n",
        "shop/values.py": values,
        "shop/helpers.py": HELPERS,
        "tests/test_victim.py": f"{head}\n\ndef test_it():\n    assert {claim}\n",
    }
    trace = judge({"shop/values.py": values.replace(*edit)}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_victim.py::test_it",), trace.selection


def test_the_runners_own_copy_of_a_project_is_not_taken_for_it(judge):
    """pytest has imported `packaging` before the tests get the tree's."""
    source = "class Version:\n    major = 1\n\nclass Other:\n    size = 1\n"
    base = SLOW | {
        "packaging/__init__.py": "",
        "packaging/version.py": source,
        "tests/test_slow.py": "import time\nfrom packaging.version import Version\n\n"
        "def test_slow():\n    time.sleep(0.8 * Version.major)\n",
        "tests/test_other.py": "from packaging.version import Other\ndef test_it():\n    assert Other.size\n",
    }
    trace = judge({"packaging/version.py": source + "    unit = 'kg'\n"}, base=base, config=LONG_SUITE)
    assert chosen(trace) == (1, 4), trace.selection.why


@pytest.mark.parametrize(("new", "victims"), [("+ 0", ()), ("+ 1", ("tests/test_user.py::test_it",))])
def test_a_file_that_imports_an_affected_one_runs_if_it_finds_something_else_there(judge, new, victims):
    source = "def size():\n    return 2\n"
    base = SLOW | {
        "shop.py": source,
        "tests/test_maker.py": "import shop\nSIZE, PAUSE = shop.size(), 0.8\ndef test():\n    assert SIZE\n",
        "tests/test_user.py": "from test_maker import SIZE\ndef test_it():\n    assert SIZE == 2\n",
        "tests/test_slow.py": "import time\nfrom test_maker import PAUSE\ndef test():\n time.sleep(PAUSE)\n",
    }
    trace = judge({"shop.py": source.replace("2", f"2 {new}")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == victims
    assert victims or chosen(trace) == (1, 5), trace.selection.why


@pytest.mark.parametrize(("claim", "result"), [("shop.SIZES", "survived"), ("shop.SIZES == [4]", "killed")])
def test_a_mutant_on_import_meets_the_tests_that_it_can_affect(judge, claim, result):
    """The patch leaves the table as it was, so the table's user is no part of the coverage run."""
    source = "def size(n):\n    return n + n\n\nSIZES = [size(2)]\n"
    base = SLOW | {
        "shop.py": source,
        "tests/test_near.py": "import shop\ndef test_it():\n    shop.size(1)\n",
        "tests/test_far.py": f"import shop\ndef test_it():\n    assert {claim}\n",
    }
    trace = judge({"shop.py": source.replace("n + n", "n * 2")}, base=base, config=LONG_SUITE, quick=False)
    assert {mutant.result for mutant in trace.strength.mutants if mutant.kind != "revert"} == {result}


def test_a_mutant_on_import_meets_its_tests_with_every_file_collected(judge):
    """Only the collection of a file that is not chosen fills the registry."""
    source = "SIZES = {}\n\ndef size(n):\n    return n + n\n"
    base = SLOW | {
        "shop.py": source,
        "plugin.py": "import shop\nshop.SIZES['box'] = shop.size(2)\n",
        "tests/test_near.py": "import shop\ndef test_it():\n    shop.size(1)\n",
        "tests/test_plugin.py": "import plugin\ndef test_it():\n    pass\n",
        "tests/test_far.py": "import shop\ndef test_it():\n    assert shop.SIZES == {'box': 4}\n",
    }
    trace = judge({"shop.py": source.replace("n + n", "n * 2")}, base=base, config=LONG_SUITE, quick=False)
    assert {mutant.result for mutant in trace.strength.mutants if mutant.kind != "revert"} == {"killed"}
