"""For Python 3.11, whose profiler would double a run's time: four instructions at the start of a function."""

from __future__ import annotations

from collections.abc import Iterator
from opcode import opmap
from types import CodeType
from typing import Any

NO_PLACE, MOST_UNITS = 0xF8, 8
"""The first byte of an entry in the table of lines, and how many instructions one can cover."""


class Marks(set):  # type: ignore[type-arg]
    """It is a constant of code, which is hashed and may be pickled."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        return set, ()


def _instruction(name: str, argument: int = 0) -> bytes:
    high = _instruction("EXTENDED_ARG", argument >> 8) if argument > 255 else b""
    return high + bytes([opmap[name], argument & 255])


def _lines_with_a_gap(table: bytes, at: int, units: int) -> bytes:
    """Only the first byte of an entry has its high bit set."""
    end = 0
    while end < len(table) and (at > 0 or table[end] < 128):
        at -= (table[end] & 7) + 1 if table[end] & 128 else 0
        end += 1
    sizes = (min(left, MOST_UNITS) for left in range(units, 0, -MOST_UNITS))
    return table[:end] + bytes(NO_PLACE | size - 1 for size in sizes) + table[end:]


def _shifted_handlers(table: bytes, units: int) -> Iterator[int]:
    """An entry is a start, a length, a target and a depth, each in digits of six bits."""
    number = count = 0
    for byte in table:
        number = number << 6 | byte & 63
        if byte & 64:
            continue
        number += units * (count % 2 == 0)
        shifts = range(max(number.bit_length() - 1, 0) // 6 * 6, -1, -6)
        for shift in shifts:
            yield number >> shift & 63 | 64 * (shift > 0) | 128 * (count % 4 == 0 and shift == shifts[0])
        number, count = 0, count + 1


def probed(code: CodeType, marks: Marks, originals: list[CodeType]) -> CodeType:
    """When it starts, it adds to `marks` the place of its original in the list."""
    constants = [
        probed(each, marks, originals) if type(each) is CodeType else each for each in code.co_consts
    ]
    probe = b"".join(_instruction("LOAD_CONST", len(constants) + at) for at in (0, 1))
    probe += _instruction("SET_ADD", 1) + _instruction("POP_TOP")
    originals.append(code)
    body, units = code.co_code, len(probe) // 2
    start = body[::2].index(opmap["RESUME"]) + 1
    changes: dict[str, Any] = {
        "co_code": body[: 2 * start] + probe + body[2 * start :],
        "co_consts": (*constants, marks, len(originals) - 1),
        "co_linetable": _lines_with_a_gap(code.co_linetable, start, units),
        "co_exceptiontable": bytes(_shifted_handlers(code.co_exceptiontable, units)),
        "co_stacksize": max(code.co_stacksize, 2),
    }
    return code.replace(**changes)
