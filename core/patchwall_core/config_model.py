"""The keys of patchwall.toml that decide how tokens are spent."""

from pydantic import Field

from patchwall_core.records import Input


class ModelConfig(Input):
    enabled: bool = True
    """False keeps the repository's code away from every model."""


class GenerateConfig(Input):
    enabled: bool = True


class RefereeConfig(Input):
    pass


class RepairConfig(Input):
    enabled: bool = False
    rounds: int = Field(default=3, ge=1, le=3)
