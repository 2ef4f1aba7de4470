"""What the operator sets for the API."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from patchwall_core.settings import EnvironmentSettings


def _split(value: object) -> object:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


class ApiSettings(EnvironmentSettings):
    max_request_mb: int = Field(default=32, ge=1)
    """One submission with its hidden checks, or any other JSON body."""
    max_batch_mb: int = Field(default=64, ge=1)
    max_batch_patches: int = Field(default=1000, ge=1)
    max_upload_mb: int = Field(default=2048, ge=1)
    max_in_flight_mb: int = Field(default=256, ge=1)
    """The bodies of all requests that are being served. One tenant may hold half."""
    body_seconds: float = Field(default=20, gt=0)
    """How long a request may stall, and how far it may fall behind 16 KB a second."""
    requests_per_second: float = Field(default=500, gt=0)
    """For each key. A key that was idle may send ten seconds' worth at once."""
    webhook_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()
    """HOST (the scheme's own port), HOST:PORT or *.DOMAIN. With none, no webhook is accepted."""
    webhook_secret: SecretStr | None = None
    """Each tenant's signing secret is derived from this."""
    webhook_tries: int = Field(default=8, ge=1, le=20)
    tls_cert: Path | None = None
    tls_key: Path | None = None
