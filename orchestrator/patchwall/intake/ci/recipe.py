"""What the CI says, as configuration. Each value knows the file and line that it comes from."""

from dataclasses import dataclass
from typing import Any

UNKNOWN_STEP = "it is no step that Patchwall knows"


@dataclass(frozen=True)
class Value:
    keys: tuple[str, ...]
    value: object
    place: str
    is_item: bool = False
    """It is one item of the list under its keys."""


@dataclass(frozen=True)
class Omission:
    what: str
    why: str
    place: str

    def __str__(self) -> str:
        return f"`{self.what}` at {self.place}: {self.why}"


@dataclass(frozen=True)
class Recipe:
    job: str = ""
    """The job that runs the tests, and its place. Empty if none is followed."""
    values: tuple[Value, ...] = ()
    skipped: tuple[Omission, ...] = ()
    why_not: str = ""
    """Why no job is followed, although there are CI files."""

    def table(self) -> dict[str, Any]:
        whole: dict[str, Any] = {}
        for each in self.values:
            holder = whole
            for key in each.keys[:-1]:
                holder = holder.setdefault(key, {})
            last = each.keys[-1]
            holder[last] = [*holder.get(last, ()), each.value] if each.is_item else each.value
        return whole
