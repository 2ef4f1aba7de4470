"""Reads stored traces: from the cluster if one is named, else from this machine."""

from pathlib import Path

from pydantic import ValidationError

from patchwall.jobs import LOCAL
from patchwall.user_files import decoded, read_bytes
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings
from patchwall_core.trace import Trace

_MAX_TRACE_BYTES = 64 * 2**20


def read_trace(trace_id: str) -> Trace:
    if trace_id.endswith(".json"):
        return _read_file(Path(trace_id))
    settings = Settings.load()
    if settings.server_url:
        from patchwall.client import Client

        with Client.from_settings(settings) as client:
            return client.get(trace_id)
    from patchwall.service import Service

    with Service.open(settings) as service:
        return service.get(LOCAL, trace_id)


def _read_file(path: Path) -> Trace:
    try:
        return Trace.model_validate_json(decoded(read_bytes(path, _MAX_TRACE_BYTES), str(path)))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "its start"
        raise UsageError(
            f"{path} is no trace that this version reads (at {where}: {problem['msg']}). "
            "Name a file that --out wrote, or upgrade Patchwall."
        ) from None
