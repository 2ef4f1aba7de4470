"""What the set-up added to the configuration by itself, so that the base's tests would run."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, Self

from patchwall_core.config import Config
from patchwall_core.records import Record, Text
from patchwall_core.tables import leaves, merged


class Mend(Record):
    cause: Text
    """The line of the base's failure that it answers."""
    lines: tuple[Text, ...]
    """For the top of patchwall.toml. Each sets one dotted key, and overrides an earlier line for that key."""

    @classmethod
    def of(cls, cause: str, settings: Mapping[str, Any]) -> Self:
        import tomlkit  # slow to load, and most set-ups need no mending

        pairs = ((tomlkit.key(keys), tomlkit.item(value)) for keys, value in leaves(settings))
        return cls(cause=cause, lines=tuple(f"{k.as_string()} = {v.as_string()}" for k, v in pairs))


def settings_of(mends: Iterable[Mend], under: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """In the shape of patchwall.toml."""
    return reduce(merged, (tomllib.loads(line) for mend in mends for line in mend.lines), dict(under or {}))


def with_mends(config: Config, mends: Sequence[Mend]) -> Config:
    return Config.model_validate(settings_of(mends, config.model_dump(mode="json"))) if mends else config
