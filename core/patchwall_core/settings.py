"""What the operator sets through PATCHWALL_* variables. None of it is ever written to a trace."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from patchwall_core.errors import UsageError


def _default_home() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "patchwall"


class EnvironmentSettings(BaseSettings):
    """Each part of the program subclasses this with the variables that it reads."""

    model_config = SettingsConfigDict(env_prefix="PATCHWALL_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls) -> Self:
        try:
            return cls()
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            name = (
                f"PATCHWALL_{str(problem['loc'][0]).upper()}" if problem["loc"] else "A PATCHWALL_ variable"
            )
            raise UsageError(f"{name} is not valid: {problem['msg']}. Correct or unset it.") from None
        except SettingsError as invalid:
            raise UsageError(f"A PATCHWALL_ variable is not valid JSON: {invalid}. Correct it.") from None


class Settings(EnvironmentSettings):
    home: Path = Field(default_factory=_default_home)
    """State and caches."""
    server_url: str | None = None
    api_key: SecretStr | None = None
    worker_key: SecretStr | None = None
    broker_url: SecretStr | None = None
    database_url: SecretStr | None = None
    ca_bundle: Path | None = None
    """Certificates to trust for the orchestrator's TLS."""
    log_level: Literal["debug", "info", "warning", "error"] | None = None

    @classmethod
    def load_and_start_logging(cls, default_level: str = "warning") -> Self:
        from patchwall_core.logging import configure_logging

        settings = cls.load()
        configure_logging(settings.log_level or default_level)
        return settings
