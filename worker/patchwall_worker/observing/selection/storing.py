"""Records in the tenant's run cache."""

import zlib
from typing import TypeVar

from patchwall_core.records import Record
from patchwall_worker.workbench import Workbench

_Stored = TypeVar("_Stored", bound=Record)


def recalled(bench: Workbench, key: str, kind: type[_Stored]) -> _Stored | None:
    """What is damaged is as good as absent."""
    try:
        return kind.model_validate_json(zlib.decompress(bench.context.attempt.recall(key) or b""))
    except (zlib.error, ValueError):
        return None


def remember(bench: Workbench, key: str, value: Record) -> None:
    bench.context.attempt.remember(key, zlib.compress(value.model_dump_json().encode(), 1))
