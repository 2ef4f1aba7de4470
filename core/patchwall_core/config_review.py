"""The [review] keys of patchwall.toml."""

from patchwall_core.records import Input


class ReviewConfig(Input):
    enabled: bool = True
