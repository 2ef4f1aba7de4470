"""Records in the tenant's run cache."""

import gc
import zlib
from typing import TypeVar

from patchwall_core.records import Record
from patchwall_worker.workbench import Workbench

_Stored = TypeVar("_Stored", bound=Record)


def recalled(bench: Workbench, key: str, kind: type[_Stored]) -> _Stored | None:
    """What is damaged is as good as absent."""
    stored = bench.context.attempt.recall(key) or b""
    if is_collecting := gc.isenabled():
        gc.disable()  # A large run makes no garbage, and would set off passes over the worker's whole heap.
    try:
        return kind.model_validate_json(zlib.decompress(stored))
    except (zlib.error, ValueError):
        return None
    finally:
        if is_collecting:
            gc.enable()


def remember(bench: Workbench, key: str, value: Record) -> None:
    bench.context.attempt.remember(key, zlib.compress(value.model_dump_json().encode(), 1))
