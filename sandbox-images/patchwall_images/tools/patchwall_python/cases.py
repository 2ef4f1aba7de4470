"""Tells one case of a test from another, in the same way in every run."""

from __future__ import annotations

import hashlib
import io
import pickle
import re
from typing import Any

ADDRESS = re.compile(r" at 0x[0-9a-f]+| id='\d+'")
LONGEST_LABEL = 200


def digest(values: object) -> str:
    """Empty for values without a stable form. A pickle, unlike a repr, is whole and holds no address."""
    pickler = pickle.Pickler(written := io.BytesIO(), 4)
    pickler.fast = True  # Otherwise it also records which equal objects are the same one.
    try:
        pickler.dump(values)
    except Exception:
        return ""
    return hashlib.sha256(written.getvalue()).hexdigest()[:16]


def label(subtest: Any) -> str:
    words = [f"{name}={value}" for name, value in subtest.kwargs.items()]
    text = ", ".join(words if subtest.msg is None else [str(subtest.msg), *words])
    return " ".join(ADDRESS.sub("", text).split())[:LONGEST_LABEL] or "subtest"
