"""Stored traces and what belongs to them: in files, on the cluster if one is named, else on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from patchwall.intake.user_files import decoded, read_bytes
from patchwall.records.accounts import AuditEntry, CacheFilter, Cleared
from patchwall.records.jobs import LOCAL, Flake, FlakeFilter, JobFilter, JobSummary, Ordering
from patchwall_core.errors import UsageError
from patchwall_core.settings import Settings
from patchwall_core.trace import Trace

if TYPE_CHECKING:
    from patchwall.client import Client
    from patchwall.records.stats import Period, Plan, Stats
    from patchwall.service import Service
    from patchwall_core.piles.records import Pile, Series

_MAX_TRACE_BYTES = 64 * 2**20
Filter = TypeVar("Filter", JobFilter, FlakeFilter, CacheFilter)


def read_trace(trace_id: str) -> Trace:
    with Source() as source:
        return source.get(trace_id)


class Source(ExitStack):
    """Opens the store or the connection only when it is needed: trace files need neither."""

    def __init__(self) -> None:
        super().__init__()
        self._settings = Settings.load()

    def get(self, name: str) -> Trace:
        """By its id, or the path of its file."""
        if name.lower().endswith(".json") or os.sep in name or os.path.isfile(name):
            return _read_file(Path(name))
        return self._stored(name)

    def traces(self, names: Iterable[str]) -> Iterator[Trace]:
        for name in names:
            yield from map(_read_file, _files_in(name)) if os.path.isdir(name) else [self.get(name)]

    def batch(self, name: str) -> Iterator[Trace]:
        """In the order of submission."""
        ids = [patch.id for patch in self.patches(JobFilter(batch=name))]
        if not ids:
            raise UsageError(f"No patch is in a batch named {name!r}. `patchwall list --json` shows batches.")
        return map(self._stored, reversed(ids))

    def patches(self, wanted: JobFilter, order: Ordering = "newest") -> Iterator[JobSummary]:
        if self._client:
            yield from self._client.patches(wanted, order=order)
            return
        wanted = self._local(wanted)
        page = self._service.list(LOCAL, wanted, order=order)
        yield from page.items
        while page.next:
            yield from (page := self._service.list(LOCAL, wanted, order=order, cursor=page.next)).items

    def diff(self, trace_id: str) -> bytes | None:
        """None for a patch that was never applied, or whose trace came from elsewhere."""
        try:
            return self._client.diff(trace_id) if self._client else self._service.diff(LOCAL, trace_id)
        except UsageError:
            return None

    def stats(self, wanted: JobFilter, by: str, period: Period) -> Stats:
        if self._client:
            return self._client.stats(wanted, by, period)
        from patchwall.stats.history import finished
        from patchwall.stats.summing import stats_of

        return stats_of(finished(self._service.database, LOCAL, self._local(wanted)), by, period)

    def plan(self, wanted: JobFilter, allowance: int) -> Plan:
        if self._client:
            return self._client.plan(wanted, allowance)
        from patchwall.stats.history import finished
        from patchwall.stats.planning import plan_of

        return plan_of(finished(self._service.database, LOCAL, self._local(wanted)), allowance)

    def flakes(self, wanted: FlakeFilter, forget: bool) -> Sequence[Flake]:
        if self._client:
            return (self._client.forget_flakes if forget else self._client.flakes)(wanted)
        return (self._service.forget_flakes if forget else self._service.flakes)(LOCAL, self._local(wanted))

    def clear(self, wanted: CacheFilter) -> Cleared:
        if self._client:
            return self._client.clear(wanted)
        return self._service.operating.clear(LOCAL, self._local(wanted))

    def audit(self, limit: int, before: int | None) -> Sequence[AuditEntry]:
        if self._client:
            return self._client.audit(limit, before)
        return self._service.operating.audit(LOCAL, limit, before)

    def why_waiting(self, trace_id: str) -> str | None:
        try:
            return (
                self._client.summary(trace_id) if self._client else self._service.summary(LOCAL, trace_id)
            ).waiting
        except UsageError:  # its trace came from a file, or from an older orchestrator
            return None

    def cancel(self, trace_id: str) -> Trace:
        return self._client.cancel(trace_id) if self._client else self._service.cancel(LOCAL, trace_id)

    def pile(self, pile_id: str, *, cancel: bool = False) -> Pile:
        if self._client:
            return self._client.cancel_pile(pile_id) if cancel else self._client.wait_for_pile(pile_id, 0)
        return (self._service.piles.cancel if cancel else self._service.piles.get)(LOCAL, pile_id)

    def series(self, pile_id: str) -> Series:
        return self._client.series(pile_id) if self._client else self._service.piles.series(LOCAL, pile_id)

    def dismiss(self, trace_id: str, finding: str, reason: str) -> None:
        if self._client:
            self._client.dismiss(trace_id, finding, reason)
        else:
            self._service.dismiss(LOCAL, trace_id, finding, reason)

    def _local(self, wanted: Filter) -> Filter:
        """Takes the repository as `verify --repo` does, or by the last part of its path."""
        if not (name := wanted.repo):
            return wanted
        if (name in (".", "..") or os.sep in name) and os.path.isdir(name):
            name = os.path.realpath(name)
        return wanted.model_copy(update={"repo": self._service.whole_repo(LOCAL, name)})

    def _stored(self, trace_id: str) -> Trace:
        return self._client.get(trace_id) if self._client else self._service.get(LOCAL, trace_id)

    @cached_property
    def _client(self) -> Client | None:
        if not self._settings.server_url:
            return None
        from patchwall.client import Client

        return self.enter_context(Client.from_settings(self._settings))

    @cached_property
    def _service(self) -> Service:
        from patchwall.service import Service

        return self.enter_context(Service.open(self._settings))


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
