"""Pickles a small object that a test has made, so that a call can be made on it again outside the tests."""

from __future__ import annotations

import base64
import io
import pickle
import re
import sys
from types import FunctionType
from typing import Any

MOST_PARTS, MOST_BYTES, LONGEST_PRINTED = 2000, 10_000, 60
PRINTABLE = ("datetime", "decimal", "fractions", "pathlib", "uuid")
OF_THE_TESTS = re.compile(r"(^|[._])(tests?|testing|conftest|pytest|unittest|mock)([._]|$)")


class Freezer(pickle.Pickler):
    parts = 0

    def persistent_id(self, value: Any) -> None:
        """Loading anything of the tests would bring the test runner in, whose absence the call is to show."""
        self.parts += 1
        module = (value if issubclass(type(value), (type, FunctionType)) else type(value)).__module__
        if (
            self.parts > MOST_PARTS
            or sys.getsizeof(value, 0) > MOST_BYTES
            or OF_THE_TESTS.search(str(module))
        ):
            raise pickle.PicklingError


def frozen(value: Any) -> tuple[str, str] | None:
    """The pickle in base64, and the object's printed form."""
    file = io.BytesIO()
    try:
        Freezer(file, 4).dump(value)
    except Exception:
        return None
    # The project's own `__repr__` could change the object, and with it the test.
    printed = (
        repr(value)[:LONGEST_PRINTED] if type(value).__module__ in PRINTABLE else f"<{type(value).__name__}>"
    )
    return (base64.b64encode(file.getvalue()).decode(), printed) if file.tell() <= MOST_BYTES else None
