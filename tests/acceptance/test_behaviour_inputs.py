"""Where the inputs come from, and how they are cut down."""

import json

import pytest

from tests.acceptance import library
from tests.acceptance.library import FIX, verdict
from tests.acceptance.test_behaviour import CHECK, NO_MUTANTS, NODE, ON_NODE, TYPED, differences, replaced

SIGNATURES = """\
import enum
from dataclasses import dataclass


@dataclass
class Line:
    count: int
    price: int


class Size(enum.Enum):
    SMALL = 1
    LARGE = 2


def total(lines: list[Line]):
    return sum(line.count * line.price for line in lines)


def fee(size: Size):
    return 5 if size is Size.LARGE else 2


def shared(ours: set[str], theirs: frozenset[str]):
    return ours & theirs


def query(**fields):
    return sorted(name for name, value in fields.items() if value is not None)


def wait(**options):
    return min(options.get("seconds", 30), 60)


def count(items, keep):
    return len([each for each in items if keep(each)])
"""


def test_breaks_show_for_records_members_sets_keywords_and_callbacks(judge):
    changes = {
        "line.count * ": "",
        "Size.LARGE else": "Size.SMALL else",
        "ours & theirs": "ours | theirs",
        " is not None": "",
        ", 60)": ", 59)",
        "if keep": "if not keep",
    }
    patch = FIX | {"shop.py": replaced(SIGNATURES, changes)}
    trace = judge(patch, base={"shop.py": SIGNATURES}, quick=False, config=NO_MUTANTS)
    found = differences(trace)
    assert {name for name, each in found.items() if each.certain and not each.tested} == {
        f"shop.{name}" for name in ("total", "fee", "shared", "query", "wait", "count")
    }
    assert found["shop.wait"].input == "wait(**{'seconds': 60})"


def test_rewrites_of_the_same_functions_give_no_difference(judge):
    changes = {
        "line.count * line.price": "line.price * line.count",
        "5 if size is Size.LARGE else 2": "2 if size is Size.SMALL else 5",
        "ours & theirs": "ours.intersection(theirs)",
        "def wait(**options)": "def wait(most=60, **options)",
        "len([each for each in items if keep(each)])": "sum(map(keep, items))",
    }
    patch = {"shop.py": replaced(SIGNATURES, changes)}
    trace = judge(patch, base={"shop.py": SIGNATURES}, quick=False, refactoring=True, config=NO_MUTANTS)
    assert trace.behaviour.differences == ()
    assert {f"shop.{name}" for name in ("total", "fee", "shared", "wait")} <= set(trace.behaviour.same)


@pytest.mark.parametrize(("old", "new"), [("strip()", "rstrip()"), ("= 3", "= 2")])
def test_a_private_helper_and_a_constant_show_in_their_callers_in_other_files(judge, old, new):
    helpers = "WIDTH = 3\n\n\ndef _clean(text):\n    return text.strip()\n"
    caller = "from texts import WIDTH, _clean\n\n\ndef code(name: str):\n    return _clean(name)[:WIDTH]\n"
    base = {"texts.py": helpers, "codes.py": caller}
    trace = judge(FIX | {"texts.py": helpers.replace(old, new)}, base=base, quick=False, config=NO_MUTANTS)
    assert verdict(trace) == ("unproven", "untested_change")
    assert (differences(trace)["codes.code"].certain, differences(trace)["codes.code"].file) == (
        True,
        "texts.py",
    )


MEMORY = """\
class Recent:
    def __init__(self, room: int = 2):
        self._room, self._names = room, []

    def see(self, name: str) -> None:
        if name in self._names:
            self._names.remove(name)
        self._names = [name, *self._names][: self._room]

    def knows(self, name: str) -> bool:
        return name in self._names
"""


def test_calls_in_a_row_show_what_an_object_forgets_however_it_holds_it(judge):
    forgetful = MEMORY.replace("self._names.remove(name)", "return")
    turned = MEMORY.replace(
        "[name, *self._names][: self._room]", "[*self._names, name][::-1][: self._room][::-1]"
    )
    broken, rewritten = (
        judge(
            {"recent.py": text}, base={"recent.py": MEMORY}, quick=False, refactoring=True, config=NO_MUTANTS
        )
        for text in (forgetful, turned)
    )
    assert verdict(broken) == ("rejected", "behaviour_changed")
    [found] = broken.behaviour.differences
    assert (found.function, found.line, broken.behaviour.same) == ("recent.Recent", 7, ())
    assert found.input.startswith("it = Recent(")
    assert "it.knows(" in found.input
    assert (rewritten.behaviour.differences, rewritten.behaviour.same) == ((), ("recent.Recent.see",))


def test_sequences_keep_to_each_methods_types_and_take_one_error_for_another(judge):
    source = """\
from typing import Literal


class Shelf:
    def __init__(self):
        self._held = {}

    def put(self, key: str, mode: Literal["r", "w"]):
        self._held[key] = mode

    def sign(self, mode: Literal["up", "down"]):
        return 1 if mode == "up" else -1

    def modes(self):
        return self._held.values()

    def get(self, key: str):
        if key not in self._held:
            raise KeyError(key)
        return self._held[key]
"""
    changes = {
        '1 if mode == "up" else -1': '{"up": 1, "down": -1}[mode]',
        "self._held.values()": "list(self._held.values())",
        "if key not in self._held:\n            raise KeyError(key)\n        ": "",
    }
    patch = {"shelf.py": replaced(source, changes)}
    trace = judge(patch, base={"shelf.py": source}, quick=False, refactoring=True, config=NO_MUTANTS)
    assert [(each.function, each.certain) for each in trace.behaviour.differences] == [
        ("shelf.Shelf.modes", False)
    ]


def test_inputs_follow_what_the_code_reads_and_results_may_be_records(judge):
    source = """\
from dataclasses import dataclass
from decimal import Decimal


@dataclass
class Span:
    start: int


def span(start: int):
    return Span(start)


def tax(net: Decimal):
    return net * 2


def names(rows):
    return [row["name"].title() for row in rows if row.get("age") > 17]


def value(line: str):
    return line.split("=", 1)[1:]
"""
    breaks = {"Span(start)": "Span(abs(start))", "* 2": "* 3", "> 17": "> 18", '"=", 1)[1:]': '"=")[1:2]'}
    rewrites = {
        "    start: int": "    start: int\n    end: int = 0",
        "* 2": "* Decimal('2.0')",
        "> 17": ">= 18",
    }
    broken, rewritten = (
        judge({"m.py": replaced(source, own)}, base={"m.py": source}, quick=False, config=NO_MUTANTS)
        for own in (breaks, rewrites)
    )
    certain = [
        {each.function for each in t.behaviour.differences if each.certain} for t in (broken, rewritten)
    ]
    assert certain == [{"m.span", "m.tax", "m.names", "m.value"}, set()]


def test_a_long_input_is_cut_down_to_what_shows_the_difference(judge):
    source = (
        "def pairs(text, sizes, note=None):\n    return text.count(text[:0] + chr(126) * 2), len(sizes)\n"
    )
    text = "the quick brown fox jumps over the lazy dog ~~ and then it runs back home again"
    test = (
        f"from pairs import pairs\n\n\ndef test_it():\n    assert pairs({text!r}, [100, 200], note='why')\n"
    )
    base = {"pairs.py": source, "tests/test_pairs.py": test}
    patch = FIX | {"pairs.py": source.replace("* 2", "* 3")}
    found = differences(judge(patch, base=base, quick=False, config=NO_MUTANTS))["pairs.pairs"]
    assert "~~" in found.input
    assert len(found.input) < 50 < len(text)
    assert "pairs('" in found.test


SCRIPT = """\
export function label(order) {
  return order.items.length > 1 ? order.id + " (several)" : order.id;
}
export const owed = ({ total, paid = 0 }) => total - paid;
export async function kind(day) {
  return day.weekday() > 4 ? "weekend" : "work";
}
export class Box {
  constructor(width = 1) { this.width = width; }
  set side(width = 1) { this.width = Math.abs(width); }
  get area() { return this.width * this.width; }
}
"""
SETS = "export const shared = (a: Set<string>, b: Map<string, number>) => [...a].filter((k) => b.has(k));\n"
USES = """\
const orders = [{ id: "a", items: [1] }];
class Day { weekday() { return 5; } }
test("orders", async () => {
  for (const order of orders) label(order), owed({ total: order.items[0] });
  await kind(new Day());
});
"""
BREAKS = {
    "> 1": "> 2",
    "total - paid": "Math.max(total - paid, 0)",
    "> 4": "> 5",
    "* this": "+ this",
    "Math.abs": "",
}
REWRITES = {"> 1": ">= 2", "total - paid": "-paid + total", "> 4": ">= 5", "* this.width": "** 2"}


@pytest.mark.slow
def test_javascript_is_recorded_as_the_tests_run_and_compared_in_place(judge):
    imports = 'import test from "node:test";\nimport { kind, label, owed } from "../src/shop.js";\n'
    base = NODE | {"src/shop.js": SCRIPT, "src/sets.ts": SETS, "test/shop.test.js": imports + USES}
    fix = {"src/calc.ts": TYPED.replace("floor", "ceil"), "test/odd.test.ts": CHECK.format("odd", 3)}
    patch = fix | {"src/shop.js": replaced(SCRIPT, BREAKS), "src/sets.ts": SETS.replace("=> b", "=> !b")}
    found = differences(judge(patch, base=base, quick=False, config=ON_NODE))
    assert {name for name, each in found.items() if each.certain and not each.tested} == {
        *("shop.label", "shop.owed", "shop.kind", "shop.Box.area", "shop.Box.side=", "sets.shared")
    }
    assert (found["shop.kind"].input, found["shop.kind"].patched) == ("kind(Day {}) in a test", '"work"')
    same = judge(
        {"src/shop.js": replaced(SCRIPT, REWRITES)}, base=base, quick=False, refactoring=True, config=ON_NODE
    )
    assert set(same.behaviour.same) == {"shop.label", "shop.owed", "shop.kind", "shop.Box.area"}


@pytest.mark.slow
@pytest.mark.parametrize(("runner", "version"), [("jest", "29.7.0"), ("vitest run", "3.2.4")])
def test_calls_are_watched_under_other_runners(judge, runner, version):
    source = SCRIPT.replace("export ", "") + "module.exports = { kind, label, owed };\n"
    heading = 'const { kind, label, owed } = require("./shop.js");\n'
    if runner != "jest":
        source, heading = (
            SCRIPT,
            'import { test } from "vitest";\nimport { kind, label, owed } from "./shop.js";\n',
        )
    manifest = {"scripts": {"test": runner}, "devDependencies": {runner.split()[0]: version}}
    base = dict.fromkeys(library.BASE) | {"package.json": json.dumps(manifest), "shop.js": source}
    patch = {"shop.js": replaced(source, BREAKS)}
    trace = judge(patch, base=base | {"shop.test.js": heading + USES}, quick=False, config=ON_NODE)
    assert {"shop.label", "shop.owed", "shop.kind"} <= set(differences(trace)), trace.behaviour


GATES = """\
def route(a: int, b: int, c: int, d: int):
    if a == 4711:
        if b == 815:
            if c == 1234:
                return d + 1
    return 0
"""


@pytest.mark.parametrize(("new", "reason"), [("d + 2", "untested_change"), ("1 + d", "fail_to_pass")])
def test_the_search_follows_coverage_to_an_edit_behind_several_conditions(judge, new, reason):
    patch = FIX | {"gates.py": GATES.replace("d + 1", new)}
    trace = judge(patch, base={"gates.py": GATES}, quick=False, config=NO_MUTANTS)
    assert trace.verdict.reason == reason
    inputs = [each.input for each in trace.behaviour.differences if not each.tested]
    assert [each.startswith("route(4711, 815, 1234, ") for each in inputs] == [True] * (new == "d + 2")


TREES = """\
def depth(node):
    return 1 + max(map(depth, node.get("children", [])), default=0)


def unread(channels):
    return sum(channel["count"] for channel in channels if not channel.get("muted"))
"""
TREE_TESTS = """\
from trees import depth, unread


def test_both():
    assert depth({"id": "a", "children": [{"id": "b"}]}) == 2
    assert unread([{"count": 2}]) == 2
"""


def test_a_recorded_tree_grows_and_a_record_gets_the_fields_that_a_test_left_out(judge):
    broken = TREES.replace("1 + max(map(depth,", "1 + max(map(bool,").replace(
        ' if not channel.get("muted")', ""
    )
    base = {"trees.py": TREES, "tests/test_trees.py": TREE_TESTS}
    trace = judge(FIX | {"trees.py": broken}, base=base, quick=False, config=NO_MUTANTS)
    found = {each.function for each in trace.behaviour.differences if each.certain and not each.tested}
    assert found == {"trees.depth", "trees.unread"}
