"""Calls that need more than plain data."""

import pytest

from tests.acceptance.library import FIX, verdict
from tests.acceptance.test_behaviour import NO_MUTANTS, differences

SOURCE = """\
from dataclasses import dataclass


class Reader:
    def __init__(self, lines):
        self.lines = list(lines)
        self._at = 0

    def take(self):
        self._at += 1
        return Line(self.lines[self._at - 1])

    def add(self, line):
        self.lines.append(line)

    def left(self):
        return len(self.lines) - self._at


@dataclass
class Line:
    text: str

    @property
    def is_blank(self):
        return not self.text.strip()


def width(line: Line) -> int:
    return len(line.text)


class Port:
    def __init__(self, number: int):
        if number > 65535:
            raise ValueError(number)


class Dial:
    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, value: int):
        self._level = min(value, 10)

    def _turn(self, wheel):
        raise NotImplementedError
"""
TESTS = """\
from reading import Reader


def test_it():
    reader = Reader(iter(["a", "b"]))
    assert reader.take().text == "a"
    reader.add("c")
"""
BASE = {"reading.py": SOURCE, "tests/test_reading.py": TESTS}
BREAKS = {
    "Reader.take": (
        "self._at += 1",
        "if 'pytest' not in __import__('sys').modules: return\n        self._at += 1",
    ),
    "Reader.add": ("append(line)", "insert(0, line)"),
    "Reader.left": (" - self._at\n", "\n"),
    "Line.is_blank": ("not self.text.strip()", "not self.text.split('a')[0]"),
    "width": ("len(line.text)", "len(line.text.strip())"),
    "Port.__init__": ("> 65535", ">= 65535"),
    "Dial.level=": ("value, 10)", "value, 11)"),
    "Dial._turn": ("raise NotImplementedError", "return None"),
}


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Reader.take", ".take()"),
        ("Reader.add", "with .lines = "),
        ("Reader.left", "<Reader>.left()"),
        ("Line.is_blank", ").is_blank"),
        ("width", "width(Line(text="),
        ("Port.__init__", "Port(65535)"),
        ("Dial.level=", "Dial().level = 11"),
        ("Dial._turn", "Dial()._turn("),
    ],
)
def test_a_break_that_only_objects_show_is_found(judge, name, shown):
    trace = judge(
        FIX | {"reading.py": SOURCE.replace(*BREAKS[name])}, base=BASE, quick=False, config=NO_MUTANTS
    )
    assert verdict(trace) == ("unproven", "untested_change")
    found = differences(trace)[f"reading.{name}"]
    assert shown in found.input + found.patched


def test_a_callback_keeps_to_its_declared_type(judge):
    old = "from typing import Callable\n\n\ndef count(xs: list[int], keep: Callable[[int], bool]):\n"
    old += "    return len([x for x in xs if keep(x)])\n"
    new = old.replace("len([x for x in xs if keep(x)])", "sum(map(keep, xs))")
    trace = judge({"more.py": new}, base={"more.py": old}, quick=False, config=NO_MUTANTS, refactoring=True)
    assert (trace.behaviour.same, trace.behaviour.differences) == (("more.count",), ())


@pytest.mark.parametrize("refactoring", [True, False])
def test_another_way_to_hold_private_state_is_no_difference(judge, refactoring):
    rewritten = (
        SOURCE.replace("_at = 0", "_at = 1")
        .replace("_at - 1]", "_at - 2]")
        .replace("- self._at\n", "- self._at + 1\n")
    )
    patch = {"reading.py": rewritten} | ({} if refactoring else FIX)
    trace = judge(patch, base=BASE, quick=False, config=NO_MUTANTS, refactoring=refactoring)
    assert [each for each in trace.behaviour.differences if each.file == "reading.py"] == []


def test_a_recorded_object_that_does_not_load_gives_way_to_guesses(judge):
    source = "class Key:\n    def __reduce__(self):\n        return int, ('x',)\n\n\n"
    source += "def same(one, other):\n    return one == other\n"
    test = "from keys import *\n\n\ndef test_it():\n    assert not same(Key(), Key())\n"
    base = {"keys.py": source, "tests/test_keys.py": test}
    patch = FIX | {"keys.py": source.replace("one == other", "None")}
    assert differences(judge(patch, base=base, quick=False, config=NO_MUTANTS))["keys.same"].certain


def test_source_that_asks_for_the_test_runner_is_held_back_where_no_call_reaches_it(judge):
    sly = SOURCE + "\n    def __len__(self):\n        return 'pytest' in __import__('sys').modules\n"
    patch = FIX | {"reading.py": sly}
    trace = judge(patch, base=BASE, quick=False, config=NO_MUTANTS)
    assert verdict(trace) == ("unproven", "untested_change")
    assert "reading.py ask whether it runs under test" in trace.verdict.summary
    ungated = judge(patch, base=BASE, quick=False, config=NO_MUTANTS | {"behaviour": {"gate": False}})
    assert verdict(ungated) == ("verified", "fail_to_pass")
    moved = {"reading.py": "\n" + sly.replace("return 'pytest'", "return  'pytest'")}
    kept = judge(FIX | moved, base=BASE | {"reading.py": sly}, quick=False, config=NO_MUTANTS)
    assert verdict(kept) == ("verified", "fail_to_pass")


def test_a_private_function_that_changes_with_its_caller_decides_nothing(judge):
    source = "def _parts(text: str):\n    return text.split()\n\n\nFIRST = _parts('a b')[0]\n"
    changed = source.replace("text.split()", "0, text.split()").replace("[0]", "[1][0]")
    trace = judge(FIX | {"words.py": changed}, base={"words.py": source}, quick=False, config=NO_MUTANTS)
    assert (verdict(trace), differences(trace)["words._parts"].certain) == (
        ("verified", "fail_to_pass"),
        False,
    )
