"""Prints records as a table for people, or as JSON lines for programs."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel
from rich.table import Table
from rich.text import Text

from patchwall.cli.display import COLOURS, terminal
from patchwall_core.text import inert_json, one_line

R = TypeVar("R", bound=BaseModel)


def print_records(
    records: Iterable[R], columns: Mapping[str, Callable[[R], object]], *, as_json: bool, empty: str
) -> None:
    if as_json:
        for record in records:
            print(inert_json(record.model_dump_json()))
        return
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(columns):
        table.add_column(heading, no_wrap=place == 0, overflow="fold")
    for record in records:
        cells = (one_line(str(cell(record)), 600) for cell in columns.values())
        table.add_row(*(Text(cell, COLOURS.get(cell, "")) for cell in cells))
    terminal().print(table if table.rows else empty)


def ago(moment: datetime) -> str:
    seconds = max(0, int((datetime.now(UTC) - moment).total_seconds()))
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length} {unit} ago"
    return f"{seconds} s ago"
