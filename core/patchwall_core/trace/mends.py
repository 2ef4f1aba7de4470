"""What the set-up added to the configuration by itself, so that the base's tests would run."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from patchwall_core.config import Config
from patchwall_core.records import Record, Text


class Mend(Record):
    cause: Text
    """The line of the base's failure that it answers."""
    lines: tuple[Text, ...]
    """For the top of patchwall.toml. Each sets one dotted key, and overrides an earlier line for that key."""

    @classmethod
    def of(cls, cause: str, settings: Mapping[str, Any]) -> Self:
        return cls(cause=cause, lines=tuple(_lines(settings, ())))


def _lines(table: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    import tomlkit  # slow to load, and most set-ups need no mending

    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _lines(value, (*path, key))
        else:
            yield f"{tomlkit.key([*path, key]).as_string()} = {tomlkit.item(value).as_string()}"


def settings_of(mends: Iterable[Mend], under: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """In the shape of patchwall.toml."""
    settings = dict(under or {})
    for line in (line for mend in mends for line in mend.lines):
        settings = _merged(settings, tomllib.loads(line))
    return settings


def _merged(lower: Mapping[str, Any], upper: Mapping[str, Any]) -> dict[str, Any]:
    tables = {k: _merged(lower[k], v) for k, v in upper.items() if isinstance(v, dict) and k in lower}
    return {**lower, **upper, **tables}


def with_mends(config: Config, mends: Sequence[Mend]) -> Config:
    return Config.model_validate(settings_of(mends, config.model_dump(mode="json"))) if mends else config
