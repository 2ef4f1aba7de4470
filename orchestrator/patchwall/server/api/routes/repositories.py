"""Routes that register repositories and take in their bases."""

import tempfile
from functools import partial
from typing import IO

from anyio import to_thread
from fastapi import Request

from patchwall.intake.configuration import validate
from patchwall.records.accounts import Name, Registration
from patchwall.records.bodies import RepositoryInfo, UploadedBase, require_unicode
from patchwall.records.jobs import Conflict, NotFound
from patchwall.repositories import public_name
from patchwall.server.api.access import ADMINS, READERS, CallerDep, guarded_router
from patchwall.server.api.state import ApiDep
from patchwall_core.records import Text

reader_router = guarded_router(READERS, prefix="/v1/repos", tags=["repositories"])
admin_router = guarded_router(ADMINS, prefix="/v1/repos", tags=["repositories"])
upload_router = guarded_router(ADMINS, "max_upload_mb", prefix="/v1/repos", tags=["repositories"])

_FILE_BODY = {
    "requestBody": {
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
        "required": True,
    }
}


@reader_router.get("")
def list_repositories(api: ApiDep, caller: CallerDep) -> list[RepositoryInfo]:
    """Those that this key's tenant may use."""
    registered = api.service.registry.list()
    return [_info(r) for r in registered if not r.tenants or any(map(caller.sees, r.tenants))]


@admin_router.post("")
def register_repository(api: ApiDep, caller: CallerDep, registration: Registration) -> RepositoryInfo:
    """Register a repository, or replace the registration of that name."""
    require_unicode(registration)
    validate(registration.config or {}, f"the configuration of {registration.name}")
    api.service.registry.put(registration)
    api.service.operating.record(caller, "repo.register", _info(registration).model_dump_json())
    return _info(registration)


@admin_router.delete("/{name}", status_code=204)
def remove_repository(api: ApiDep, caller: CallerDep, name: Name) -> None:
    """Its patches and their traces stay."""
    api.service.registry.remove(name)
    api.service.operating.record(caller, "repo.remove", name)


@admin_router.get("/{name}/bases/{commit}")
def get_base(api: ApiDep, name: Name, commit: Text) -> UploadedBase:
    """Whether a base has been uploaded. HEAD is the newest."""
    base = api.service.registry.get(name) and api.service.tree_store.uploaded(name, commit)
    if not base:
        raise NotFound(f"{name} has no uploaded base {commit!r}. Upload it with `patchwall repos upload`.")
    return UploadedBase(commit=base.commit, tree=base.tree)


@upload_router.post("/{name}/bases", status_code=201, openapi_extra=_FILE_BODY)
async def upload_base(api: ApiDep, caller: CallerDep, name: Name, request: Request) -> UploadedBase:
    """Upload a git bundle, or the client's snapshot. A new name is registered for this key's tenant alone."""
    service = api.service
    registration = await to_thread.run_sync(service.registry.get, name)
    if registration and registration.source:
        raise Conflict(f"{name} is fetched from its git URL. Push the base there, or choose another name.")

    def take_in(file: IO[bytes]) -> UploadedBase:
        file.seek(0)
        base = service.tree_store.upload(name, iter(partial(file.read, 2**20), b""))
        if service.registry.get(name) is None:
            service.registry.put(Registration(name=name, tenants=(caller.tenant,)))
        service.operating.record(caller, "repo.upload", f"{name} {base.commit}")
        return UploadedBase(commit=base.commit, tree=base.tree)

    # It arrives whole first, so that a slow sender holds no thread.
    with tempfile.TemporaryFile(dir=service.home) as file:
        async for chunk in request.stream():
            await to_thread.run_sync(file.write, chunk)
        return await to_thread.run_sync(take_in, file, limiter=api.bulk_threads)


def _info(registration: Registration) -> RepositoryInfo:
    return RepositoryInfo(
        name=registration.name,
        source=registration.source and public_name(registration.source),
        trusted_refs=registration.trusted_refs,
        model_forbidden=registration.model_forbidden,
        hidden_checks=bool(registration.hidden),
    )
