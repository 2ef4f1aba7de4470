"""The operator's limits on the queue and the store."""

from typing import Any

from pydantic import Field

from patchwall_core.settings import EnvironmentSettings


class ServiceSettings(EnvironmentSettings):
    lease_seconds: float = Field(default=20, gt=0)
    """An attempt without a heartbeat for this long is lost."""
    max_attempts: int = Field(default=4, ge=1)
    """After this many lost attempts at one stage, the patch ends as `error`."""
    republish_seconds: float = Field(default=5, gt=0)
    """A message that no worker has claimed is sent again after this long."""
    worker_seconds: float = Field(default=15, gt=0)
    """A worker that has not checked in for this long is given no more work."""
    model_wait_seconds: float = Field(default=60, ge=0)
    """Once no live worker has had a model slot for this long, stages that need one are given up."""
    max_queued: int = Field(default=50_000, ge=1)
    """Unfinished patches of one tenant."""
    retention_days: float | None = Field(default=None, gt=0)
    """Finished patches older than this are deleted. By default all are kept."""
    recheck_share: float = Field(default=0.05, ge=0, le=1)
    """Of the patches that are verified by selected tests, so many have their whole suite run afterwards."""
    run_cache_mb: int = Field(default=256, ge=0)
    ceilings: dict[str, Any] = {}
    """JSON in the shape of patchwall.toml: the most that any configuration may ask for."""
