"""Routes for the tests that are remembered as flaky."""

from typing import Annotated

from fastapi import Query

from patchwall.records.jobs import Flake, FlakeFilter
from patchwall.server.api.access import ADMINS, CallerDep, guarded_router
from patchwall.server.api.state import ApiDep

reader_router = guarded_router(("read", "admin"), prefix="/v1/flakes", tags=["repositories"])
admin_router = guarded_router(ADMINS, prefix="/v1/flakes", tags=["repositories"])


@reader_router.get("")
def list_flakes(api: ApiDep, caller: CallerDep, wanted: Annotated[FlakeFilter, Query()]) -> list[Flake]:
    """The tests whose failures are excused, since their results varied on a base."""
    return list(api.service.flakes(caller, wanted))


@admin_router.delete("")
def forget_flakes(api: ApiDep, caller: CallerDep, wanted: Annotated[FlakeFilter, Query()]) -> list[Flake]:
    """Forget and give all that match. No earlier verdict on their repositories is reused."""
    return list(api.service.forget_flakes(caller, wanted))
