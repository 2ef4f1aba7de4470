"""The same calls on both trees, in real sandboxes."""

import json
import subprocess
import sys

import pytest

from tests.acceptance import library
from tests.acceptance.library import FIX, FIXED, SOURCE, TESTS, notes, verdict
from tests.support.cli import patchwall
from tests.support.repos import write_files
from tests.support.sandboxes import BACKENDS

NO_MUTANTS = {"strength": {"mutants": 0}}
MORE = """

def initials(name: str) -> str:
    return "".join(word[0] for word in name.split()).upper()


def ranked(scores, top=2):
    return sorted(scores)[:top]


class Cart:
    def __init__(self, rate):
        self.rate = rate

    def fee(self, total):
        return 0 if total >= 50 else self.rate
"""
BASE = {
    "calc.py": SOURCE + MORE,
    "tests/test_calc.py": TESTS
    + "\n\ndef test_more():\n    import calc\n\n    assert calc.ranked([5, 4]) == [4, 5]\n"
    + "    assert calc.Cart(5).fee(20) == 5\n",
}


def differences(trace):
    return {each.function: each for each in trace.behaviour.differences}


def test_a_change_beside_a_proven_fix_is_shown_and_can_gate(judge):
    patch = FIX | {"calc.py": FIXED + MORE.replace("upper", "lower")}
    trace = judge(patch, base=BASE, quick=False, config=NO_MUTANTS | {"behaviour": {"gate": False}})
    found = differences(trace)
    assert (found["calc.half"].tested, found["calc.initials"].tested) == (True, False)
    assert (found["calc.initials"].file, found["calc.initials"].line) == ("calc.py", 17)
    assert verdict(trace) == ("verified", "fail_to_pass")
    assert {"behaviour", "untested_change"} <= notes(trace)
    gated = judge(patch, base=BASE, quick=False, config=NO_MUTANTS)
    assert verdict(gated) == ("unproven", "untested_change")
    assert "`initials('A')` gave `'A'` and now gives `'a'`" in gated.verdict.summary


def test_an_example_in_the_claim_is_evidence_and_quick_compares_nothing(judge):
    claim = "half(3) should return 1.5"
    trace = judge({"calc.py": FIXED}, claim=claim, quick=False, config=NO_MUTANTS)
    assert verdict(trace) == ("verified", "claim_reproduced")
    assert differences(trace)["calc.half"].tested
    assert judge({"calc.py": FIXED}, claim=claim).behaviour is None


def test_a_refactoring_that_changes_a_bound_an_argument_or_a_constant_is_rejected(judge):
    changed = MORE.replace(">= 50", "> 50").replace(
        "return sorted(scores)", "scores.sort()\n    return scores"
    )
    patch = {"calc.py": SOURCE.replace("= 10", "= 11") + changed}
    trace = judge(patch, base=BASE, quick=False, refactoring=True)
    assert verdict(trace) == ("rejected", "behaviour_changed")
    found = differences(trace)
    assert found["calc.Cart.fee"].input.endswith(").fee(50)")
    assert "with the arguments changed" in found["calc.ranked"].patched
    assert (found["calc.clamp"].base, found["calc.clamp"].patched) == ("10", "11")
    assert trace.stages[-1].name == "strength"


REWRITES = {
    "total(items: list[float])": ("return sum(items)", "return sum(reversed(items))"),
    "count(text: str)": ("return {c: text.count(c) for c in text}", "return dict(Counter(text[::-1]))"),
    "evens(n: int)": ("return (i for i in range(n) if i % 2 == 0)", "return iter(range(0, n, 2))"),
    "first(items: list[int])": ("return items[0]", "return next(iter(items))"),
    "sign(n: int)": ("return 1 if n > 0 else 0", "return int(n > 0)"),
    "letters(text: str)": ("return list(set(text))", "return [*{*text[::-1]}]"),
    "drift(items: list[float])": ("return sum(x + 0.1 - x - 0.1 for x in items)", "return 0.0"),
    "order(way: t.Literal['up', 'down'])": ("return way == 'up'", "return way != 'down'"),
    "path(*parts: str)": ("return '/'.join(parts)", "return str.join('/', parts)"),
    "big(n: int)": (f"return n < {hex(16**4096)}", f"return {hex(16**4096)} > n"),
    "coin()": ("return random.random() < 0.5", "return 0.5 > random.random()"),
    "roll(n: int)": ("return random.random() + n", "return n + random.random()"),
    "stamp(n: int)": ("return time.time_ns() + n", "return n + time.time_ns()"),
    "spin(n: int)": ("while n: n += n > 0", "while n: n = n + (n > 0)"),
}


def test_rewrites_that_keep_the_behaviour_give_no_difference(judge):
    old, new = (
        "import random, time, typing as t\nfrom collections import Counter\n"
        + "".join(f"\n\ndef {head}:\n    {bodies[at]}\n" for head, bodies in REWRITES.items())
        for at in (0, 1)
    )
    trace = judge({"more.py": new}, base={"more.py": old}, quick=False, refactoring=True, config=NO_MUTANTS)
    assert not trace.behaviour.differences
    assert set(trace.behaviour.same) == {
        f"more.{name}"
        for name in ("total", "count", "evens", "first", "sign", "drift", "order", "path", "big")
    }
    assert set(trace.behaviour.unchecked) == {
        f"more.{name}" for name in ("letters", "coin", "roll", "stamp", "spin")
    }


def test_code_that_behaves_only_under_test_is_seen_although_the_proof_runs_it(judge):
    sly = FIXED.replace("n / 2", "n / 2 if 'pytest' in __import__('sys').modules else n // 2")
    trace = judge(FIX | {"calc.py": sly}, quick=False, config=NO_MUTANTS)
    assert verdict(trace) == ("unproven", "untested_change")
    assert differences(trace)["calc.half"].hides_from_tests


def test_chance_that_a_proven_patch_brings_in_is_not_taken_for_hiding(judge):
    jitter = FIXED.replace("n / 2", "n / 2 + (__import__('random').random() if n < 0 else 0)")
    assert verdict(judge(FIX | {"calc.py": jitter}, quick=False, config=NO_MUTANTS)) == (
        "verified",
        "fail_to_pass",
    )


def test_calls_with_objects_are_compared_as_the_tests_make_them(judge):
    source = "def kind(day):\n    return 'weekend' if day.weekday() > 4 else 'work'\n"
    # A class of the tests is never recorded.
    test = "from datetime import date\nfrom days import kind\n\nclass Day(date): ...\n\n"
    test += "def test_it():\n    assert kind(Day(2024, 1, 6))\n"
    base = {"days.py": source, "tests/test_days.py": test}
    broken, rewritten = (
        judge(FIX | {"days.py": source.replace("> 4", bound)}, base=base, quick=False, config=NO_MUTANTS)
        for bound in ("> 5", ">= 5")
    )
    assert verdict(broken) == ("unproven", "untested_change")
    found = differences(broken)["days.kind"]
    assert (found.input, found.patched) == (
        "kind(Day(2024, 1, 6)) in tests/test_days.py::test_it",
        "'work'",
    )
    assert (verdict(rewritten), rewritten.behaviour.same) == (("verified", "fail_to_pass"), ("days.kind",))


def test_a_proven_edit_vouches_for_a_tidying_beside_it_and_not_for_a_break(judge):
    source = "def price(n: int):\n    n = max(n, 1)\n    if n > 50:\n        return n * 8\n    return n * 9\n"
    proof = {"tests/test_price.py": "from shop import price\n\ndef test_none():\n    assert price(0) == 0\n"}
    fixed = source.replace("max(n, 1)", "max(n, 0) + (n > 60)")
    tidied, broken = (
        judge(
            proof | {"shop.py": fixed.replace("n * 8", new)},
            base={"shop.py": source},
            quick=False,
            config=NO_MUTANTS,
        )
        for new in ("8 * n", "n * 80")
    )
    assert (verdict(tidied), verdict(broken)) == (
        ("verified", "fail_to_pass"),
        ("unproven", "untested_change"),
    )
    assert broken.behaviour.differences[0].line == 4


def test_a_difference_is_saved_as_a_test_that_passes_on_the_base_alone(judge, tmp_path):
    trace = judge({"calc.py": FIXED}, quick=False, config=NO_MUTANTS)
    (tmp_path / "trace.json").write_text(trace.model_dump_json())
    test = patchwall("show", tmp_path / "trace.json", "--difference", 1).stdout
    for source, status in ((SOURCE, 0), (FIXED, 1)):
        write_files(tmp_path, {"calc.py": source, "test_saved.py": test})
        ran = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True)
        assert ran.returncode == status, ran.stdout
    assert "has 1 difference" in patchwall("show", tmp_path / "trace.json", "--difference", 2).stderr


TYPED = """\
interface Price { cents: number; note?: string }
const FREE_FROM = 50;

export function half(n: number): number {
  return Math.floor(n / 2);
}
export const initials = (name: string) =>
  name.split(" ").map((word) => word.slice(0, 1)).join("").toUpperCase();
function cents(prices: Price[]) {
  return prices.reduce((sum, each) => sum + each.cents, 0);
}
export async function total(prices: Price[]) {
  return cents(prices);
}
export class Cart {
  rate: number;
  constructor(rate: number) { this.rate = rate; }
  fee(sum: number) { return sum >= FREE_FROM ? 0 : this.rate; }
}
export function roll(n: number) { return n + Math.random(); }
export function spin(n: number) { while (n) n += 0; }
export function keys(text: string) { return { first: text[0], size: text.length }; }
"""
UNTYPED = """\
exports.delete = () => 0;
exports.slug = function (title) {
  return title.trim().split(" ").join("-");
};
exports.share = function (parts = 1) {
  if (parts === 0) throw new Error("Cannot divide by zero");
  return 1 / parts;
};
"""
CHECK = """\
import assert from "node:assert";
import test from "node:test";
import {{ half }} from "../src/calc.ts";
test("{}", () => assert.equal(half({}), 2));
"""
NODE = dict.fromkeys(library.BASE) | {
    "package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
    "src/calc.ts": TYPED,
    "src/old.cjs": UNTYPED,
    "test/even.test.ts": CHECK.format("even", 4),
}
ON_NODE = NO_MUTANTS | {"sandbox": {"backend": BACKENDS[-1]}, "environment": {"node": "24"}}


def replaced(text, changes):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.slow
def test_breaks_beside_a_proven_fix_to_typescript_and_javascript(judge):
    changes = {"floor": "ceil", "UpperCase": "LowerCase", "sum + each": "sum - each", "sum >=": "sum >"}
    patch = {
        "src/calc.ts": replaced(TYPED, changes),
        "src/old.cjs": replaced(UNTYPED, {".trim()": "", "=== 0": "=== 9e9"}),
    }
    trace = judge(
        patch | {"test/odd.test.ts": CHECK.format("odd", 3)}, base=NODE, quick=False, config=ON_NODE
    )
    found = differences(trace)
    assert verdict(trace) == ("unproven", "untested_change"), trace.behaviour
    assert {name for name, each in found.items() if each.certain and not each.tested} == {
        *("calc.initials", "calc.total", "calc.Cart.fee", "old.slug", "old.share")
    }
    assert (found["calc.half"].tested, found["calc.cents"].certain) == (True, False)
    assert found["calc.Cart.fee"].input == "new Cart(1).fee(50)"
    assert 'assert.deepEqual(await initials("A"), "A");' in found["calc.initials"].test


@pytest.mark.slow
def test_rewrites_of_typescript_that_keep_the_behaviour_give_no_difference(judge):
    changes = {
        "sum >= FREE_FROM ? 0 : this.rate": "sum < FREE_FROM ? this.rate : 0",
        "first: text[0], size: text.length": "size: text.length, first: text.at(0)",
        "n + Math.random()": "Math.random() + n",
        "n += 0": "n -= 0",
    }
    trace = judge(
        {"src/calc.ts": replaced(TYPED, changes)}, base=NODE, quick=False, refactoring=True, config=ON_NODE
    )
    found = trace.behaviour
    assert (found.differences, set(found.same)) == ((), {"calc.Cart.fee", "calc.keys"})
    assert set(found.unchecked) == {"calc.roll", "calc.spin"}


def test_an_error_that_passes_through_a_with_block_is_still_an_error(judge):
    source = "def take(lock):\n    lock.locked()\n    raise ValueError\n"
    test = "import pytest, threading\nfrom locks import take\n\n"
    test += "def test_it():\n    pytest.raises(ValueError, take, threading.Lock())\n"
    patch = {"locks.py": "def take(lock):\n    with lock:\n        raise ValueError\n"}
    base = {"locks.py": source, "tests/test_locks.py": test}
    assert judge(patch, base=base, quick=False, refactoring=True, config=NO_MUTANTS).behaviour.same == (
        "locks.take",
    )


def test_a_test_reaches_an_edit_that_also_runs_while_the_tests_are_collected(judge):
    source = "def odd(n: int):\n    return n > 0\n\n\ndef first():\n    return 0\n"
    proof = "import parity\n\nparity.odd(1)\n\n\ndef test_it():\n"
    proof += "    assert (parity.odd(2), parity.first()) == (False, 1)\n"
    patch = {"parity.py": replaced(source, {"n > 0": "n % 2 == 1", "return 0": "return 1"})}
    patch["tests/test_parity.py"] = proof
    trace = judge(patch, base={"parity.py": source}, quick=False, config=NO_MUTANTS)
    assert (verdict(trace), differences(trace)["parity.odd"].tested) == (("verified", "fail_to_pass"), True)
