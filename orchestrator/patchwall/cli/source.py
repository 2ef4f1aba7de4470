"""Stored traces and what belongs to them: in files, on the cluster if one is named, else on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from patchwall.intake.user_files import decoded, read_bytes
from patchwall.records.jobs import JobFilter
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings
from patchwall_core.trace import Trace

if TYPE_CHECKING:
    from patchwall.client import Client
    from patchwall.service.local_client import LocalClient

_MAX_TRACE_BYTES = 64 * 2**20


def read_trace(trace_id: str) -> Trace:
    with Source() as source:
        return source.get(trace_id)


class Source(ExitStack):
    """Opens the store or the connection only when it is needed: trace files need neither."""

    def __init__(self) -> None:
        super().__init__()
        self._settings = Settings.load()

    @cached_property
    def client(self) -> Client | LocalClient:
        if self._settings.server_url:
            from patchwall.client import Client

            return self.enter_context(Client.from_settings(self._settings))
        from patchwall.service import Service
        from patchwall.service.local_client import LocalClient

        return LocalClient(self.enter_context(Service.open(self._settings)))

    def get(self, name: str) -> Trace:
        """By its id, or the path of its file."""
        if name.lower().endswith(".json") or os.sep in name or os.path.isfile(name):
            return _read_file(Path(name))
        return self.client.get(name)

    def traces(self, names: Iterable[str]) -> Iterator[Trace]:
        for name in names:
            yield from map(_read_file, _files_in(name)) if os.path.isdir(name) else [self.get(name)]

    def batch(self, name: str) -> Iterator[Trace]:
        """In the order of submission."""
        ids = [patch.id for patch in self.client.patches(JobFilter(batch=name))]
        if not ids:
            raise UsageError(f"No patch is in a batch named {name!r}. `patchwall list --json` shows batches.")
        return map(self.client.get, reversed(ids))

    def diff(self, trace_id: str) -> bytes | None:
        """None for a patch that was never applied, or whose trace came from elsewhere."""
        try:
            return self.client.diff(trace_id)
        except UsageError:
            return None


def _files_in(folder: str) -> Iterator[Path]:
    """In the order in which they were written."""
    files = (e for e in os.scandir(folder) if e.name.lower().endswith(".json") and not e.name.startswith("."))
    found = sorted((file.stat(follow_symlinks=False).st_mtime_ns, file.name) for file in files)
    if not found:
        raise UsageError(f"The folder {folder} holds no trace (*.json). Name one that --out wrote.")
    return (Path(folder, name) for _, name in found)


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
