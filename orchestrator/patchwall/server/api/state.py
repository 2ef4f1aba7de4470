"""What all routes share."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request, Response
from pydantic import BaseModel

from patchwall.records.jobs import Caller
from patchwall.server.api.in_flight import InFlight
from patchwall.server.api.metrics import Meters
from patchwall.server.api.rate import RateLimit
from patchwall.server.api.settings import ApiSettings
from patchwall.server.api.watch import Watchers
from patchwall.service import Service
from patchwall_core.disk import Disk, DiskSettings, check_disk


@dataclass
class Api:
    service: Service
    settings: ApiSettings
    watchers: Watchers
    meters: Meters
    rate: RateLimit
    git_threads: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(8))
    """Threads of their own for slow git work, so that it cannot hold up the renewal of leases."""
    bulk_threads: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(4))
    """Likewise for batches and uploads, so that they cannot hold up single patches."""
    parsing_thread: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(1))
    """A parsed body takes several times its size, so large ones take turns."""
    worker_keys: dict[str, tuple[Caller, float]] = field(default_factory=dict)
    """Workers call often, so their keys are trusted for a moment after each check."""
    min_free_mb: int | None = field(default_factory=lambda: DiskSettings.load().min_free_mb)

    @cached_property
    def in_flight(self) -> InFlight:
        return InFlight(self.settings.max_in_flight_mb)

    def disk(self) -> Disk:
        return check_disk([self.service.home], self.min_free_mb)


async def api_of(request: Request) -> Api:
    api: Api = request.app.state.api
    return api


ApiDep = Annotated[Api, Depends(api_of)]


def reply(record: BaseModel, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """Our own records need no second validation on their way out."""
    return Response(record.model_dump_json(), status, headers, "application/json")
