"""What the operator decides about sandboxes."""

from pathlib import Path

from pydantic import Field

from patchwall_core.settings import EnvironmentSettings


class SandboxSettings(EnvironmentSettings):
    cache: Path | None = None
    """Built environments and kept builds. By default `cache` in PATCHWALL_HOME."""
    environments_mb: int = Field(default=20_000, ge=0)
    """Past this size, the environments that were used longest ago are removed."""
    builds_mb: int = Field(default=5_000, ge=0)
    """The same for kept builds."""
    images_mb: int = Field(default=20_000, ge=0)
    """The same for images built for repositories. Each counts with the layers that it shares."""
    warm_sandboxes: int = Field(default=8, ge=0)
    """The most that wait for another patch."""
    setup_network: str | None = None
    """`host`, or a Docker network. By default `host` for local runs and `bridge` for workers."""
    add_packages: bool | None = None
    """Download the packages that a patch adds. By default on for local runs and off for workers."""
    pull_services: bool = True
    """Pull the images that services name. If off, only those that the engine already has are used."""
    container_runtime: str | None = None
    """A runtime that the engine knows, such as gVisor's `runsc`."""
    deployment: str = "default"
    """Labels containers. The reaper leaves those of other deployments alone."""
    debian_image: str = "debian:bookworm-slim"
    """What the base image is built from."""

    def cache_in(self, home: Path) -> Path:
        return (self.cache or home / "cache").expanduser().absolute()
