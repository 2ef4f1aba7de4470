"""A module's names are chosen apart, except for the tests that hold the module as a whole."""

import pytest

from tests.acceptance.library import LONG_SUITE
from tests.acceptance.test_selection import SLOW, chosen

RATES = "import json\n\nLOW = 1\nHIGH = 2\n\ndef price():\n    pass\n"
NAME = "'xLOW'[len('x'):]"
"""No code spells it out."""
LOOKS = {
    "plain": ("from shop import rates", f"getattr(rates, {NAME})"),
    "renamed": ("import shop.rates as r", f"getattr(r, {NAME})"),
    "renamed twice": ("from shop.aliases import short as s", f"getattr(s, {NAME})"),
    "through its package": ("import shop", f"getattr(shop.rates, {NAME})"),
    "through an alias that is not spelt": (
        "from shop import aliases",
        f"getattr(vars(aliases)['xshort'[len('x'):]], {NAME})",
    ),
    "its dict": ("from shop import rates", f"rates.__dict__[{NAME}]"),
    "kept in a list": ("from shop.aliases import ALL", f"getattr(ALL[0], {NAME})"),
    "by a computed name": (
        "import importlib",
        f"getattr(importlib.import_module('shop.xrates'.replace('x', '')), {NAME})",
    ),
    "by its text": (
        "from shop import rates",
        f"rates.HIGH and getattr(__import__('shop.rates', fromlist=['x']), {NAME})",
    ),
    "through a member": (
        "import inspect; from shop import rates",
        f"getattr(inspect.getmodule(rates.price), {NAME})",
    ),
    "by a text that it completes": (
        "import pkgutil, shop",
        "pkgutil.resolve_name(f'shop.rates.LO{chr(87)}')",
    ),
    "imported in a function": (
        "import shop\ndef low():\n    from shop.rates import LOW as it\n    return it",
        "low()",
    ),
    "held in a function": (
        f"import shop\ndef low():\n    from shop import rates\n    return getattr(rates, {NAME})",
        "low()",
    ),
    "in a pickle": ("import pickle", "pickle.loads(b'cshop.rates\\nLOW\\n.')"),
    "spelt out": ("import shop.rates as r", "r.LOW"),
}
INITS = {"imported": "from shop import rates\n", "with a star": "from shop.rates import *\n"}


def project(init, head, value, aliases="import shop.rates as short\n"):
    return SLOW | {
        "shop/__init__.py": INITS[init],
        "shop/rates.py": RATES,
        "shop/aliases.py": aliases,
        "tests/test_rates.py": f"{head}\n\ndef test_it():\n    assert {value}\n",
    }


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("look", LOOKS)
def test_a_changed_name_is_found_by_any_way_to_its_module(judge, init, look):
    aliases = "import shop.rates as short\n" + "ALL = [short]\n" * (look == "kept in a list")
    base = project(init, *LOOKS[look], aliases)
    trace = judge({"shop/rates.py": RATES.replace("LOW = 1", "LOW = 0")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_rates.py::test_it",), trace.selection


@pytest.mark.parametrize("init", INITS)
def test_a_removed_import_is_found_by_one_who_uses_it_through_the_module(judge, init):
    base = project(init, "import shop.rates as r", "r.json")
    trace = judge({"shop/rates.py": RATES.replace("import json", "")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_rates.py::test_it",), trace.selection


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize(
    ("head", "value"),
    [
        ("from shop import rates", "rates.HIGH"),
        ("import shop.rates as r", "r.HIGH"),
        ("import shop\ndef check(rates):\n    assert rates\n    return True", "check(1)"),
        ("import shop\ndef high():\n    from shop.rates import HIGH\n    return HIGH", "high()"),
        ("import shop.rates; TARGET = 'shop.rates.price'", "TARGET"),
    ],
)
def test_a_test_that_uses_another_name_of_the_module_is_left_out(judge, init, head, value):
    trace = judge({"shop/rates.py": RATES + "NONE = 0\n"}, base=project(init, head, value), config=LONG_SUITE)
    assert chosen(trace)[0] == 0, trace.selection.why


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.8", "3.12", "3.14"])
def test_the_bytecode_of_other_pythons_is_read_alike(judge, python):
    base = project("imported", *LOOKS["renamed"]) | {
        "tests/test_other.py": "import shop.rates as other\n\ndef test_it():\n    assert other.HIGH\n"
    }
    config = LONG_SUITE | {"environment": {"python": python}}
    trace = judge({"shop/rates.py": RATES + "NONE = 0\n"}, base=base, config=config)
    assert chosen(trace)[0] == 1, trace.selection.why


PROPERTY = """
from hypothesis import given, strategies
from shop.rates import LIMITS

@given(strategies.sampled_from(LIMITS))
def test_it(limit):
    assert limit > 0
"""


@pytest.mark.slow
def test_hypothesis_reads_all_source_and_ties_no_test_to_it(judge):
    rates = RATES + "LIMITS = sorted([4, 3])\nOTHERS = sorted([6, 5])\n"
    base = project("imported", "from shop import rates", "not rates.price()")
    base |= {"shop/rates.py": rates, "tests/test_property.py": PROPERTY, "requirements.txt": "hypothesis\n"}
    body, table, broken = (
        judge({"shop/rates.py": rates.replace(old, new)}, base=base, config=LONG_SUITE)
        for old, new in [("pass", "return 0"), ("[6, 5]", "[7000, 5]"), ("[4, 3]", "[4, 0]")]
    )
    assert (chosen(body)[0], chosen(table)[0]) == (1, 0), (body.selection.why, table.selection.why)
    assert broken.verdict.tests == ("tests/test_property.py::test_it",)


@pytest.mark.parametrize(
    ("target", "ran"), [("'shop.rates.LOW'", 0), ("'shop.' + 'ra' + chr(116) + 'es'", 1)]
)
def test_mock_holds_only_the_last_module_of_its_target(judge, target, ran):
    base = project("imported", "import shop; from unittest import mock", f"mock.patch({target}).getter()")
    trace = judge({"shop/__init__.py": INITS["imported"] + "NONE = 0\n"}, base=base, config=LONG_SUITE)
    assert chosen(trace)[0] == ran, trace.selection.why


@pytest.mark.parametrize(
    ("path", "module", "found"),
    [
        ("rates.py", "rates", "pytest.importorskip('rates')"),
        ("shop/rates.py", "shop.rates", "getattr(shop, 'rates')"),
    ],
)
def test_a_module_found_by_a_string_is_held_whole_in_a_variable_of_its_name(judge, path, module, found):
    test = f"""\
import pytest, shop

@pytest.mark.parametrize("name", ["LOW"], ids=["low"])
def test_it(name):
    rates = {found}
    assert getattr(rates, name)
"""
    base = SLOW | {
        "shop/__init__.py": "",
        path: RATES,
        "tests/test_other.py": f"from {module} import HIGH\ndef test_it():\n    assert HIGH\n",
        "tests/test_rates.py": test,
    }
    trace = judge({path: RATES.replace("LOW = 1", "LOW = 0")}, base=base, config=LONG_SUITE)
    assert trace.verdict.tests == ("tests/test_rates.py::test_it[low]",), trace.selection
