"""Probed code does what its original does, on the same lines."""

import argparse
import asyncio.base_events
import dis
import inspect
import sys

import pytest

from patchwall_images.tools.patchwall_python.probes import Marks, probed

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="only 3.11 gets probes")


def every(code):
    return [code, *(inner for each in code.co_consts if inspect.iscode(each) for inner in every(each))]


def described(code, skipped=()):
    steps = [step for step in dis.get_instructions(code) if step.offset not in skipped]
    place = {step.offset: at for at, step in enumerate(steps)} | {len(code.co_code): len(steps)}
    handlers = [
        (place[h.start], place.get(h.end), place[h.target], h.depth)
        for h in dis.Bytecode(code).exception_entries
    ]
    return [(step.opname, step.arg, step.positions) for step in steps], handlers


@pytest.mark.parametrize("module", [argparse, asyncio.base_events])
def test_no_instruction_line_or_handler_differs(module):
    original = compile(inspect.getsource(module), "module.py", "exec")
    for old, new in zip(every(original), every(probed(original, Marks(), [])), strict=True):
        start = next(step.offset for step in dis.get_instructions(old) if step.opname == "RESUME") + 2
        assert described(new, range(start, start + len(new.co_code) - len(old.co_code))) == described(old)


def test_only_functions_that_start_are_marked():
    source = (
        "def safe(n):\n    try:\n        return 1 // n\n    except ZeroDivisionError:\n        return -1\n"
    )
    source += "def lazy():\n    yield 1\n" + "".join(f"x{n} = {n}\n" for n in range(300))
    marks, originals, names = Marks(), [], {}
    exec(probed(compile(source, "module.py", "exec"), marks, originals), names)
    names["lazy"]()
    assert (names["safe"](0), names["x299"]) == (-1, 299)
    assert {originals[at].co_name for at in marks} == {"<module>", "safe"}
