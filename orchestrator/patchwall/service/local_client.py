"""This machine's store behind the methods of `Client`, so that a caller need not know which it has."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

from patchwall.records.jobs import LOCAL, Flake, FlakeFilter, JobFilter, JobSummary, Ordering
from patchwall.records.stats import Period, Plan, Stats
from patchwall.service.service import Service
from patchwall.stats.history import finished
from patchwall.stats.planning import plan_of
from patchwall.stats.summing import stats_of

Filter = TypeVar("Filter", JobFilter, FlakeFilter)


class LocalClient:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.submit = partial(service.submit, LOCAL)
        self.get = partial(service.get, LOCAL)
        self.wait = partial(service.wait, LOCAL)
        self.cancel = partial(service.cancel, LOCAL)
        self.diff = partial(service.diff, LOCAL)
        self.dismiss = partial(service.dismiss, LOCAL)

    def patches(self, wanted: JobFilter, *, order: Ordering = "newest") -> Iterator[JobSummary]:
        page_of = partial(self._service.list, LOCAL, self._in_full(wanted), order=order)
        yield from (page := page_of()).items
        while page.next:
            yield from (page := page_of(cursor=page.next)).items

    def stats(self, wanted: JobFilter, by: str, period: Period) -> Stats:
        return stats_of(finished(self._service.database, LOCAL, self._in_full(wanted)), by, period)

    def plan(self, wanted: JobFilter, allowance: int) -> Plan:
        return plan_of(finished(self._service.database, LOCAL, self._in_full(wanted)), allowance)

    def flakes(self, wanted: FlakeFilter) -> Sequence[Flake]:
        return self._service.flakes(LOCAL, self._in_full(wanted))

    def forget_flakes(self, wanted: FlakeFilter) -> Sequence[Flake]:
        return self._service.forget_flakes(LOCAL, self._in_full(wanted))

    def _in_full(self, wanted: Filter) -> Filter:
        """Takes the repository as `verify --repo` does, or by the last part of its path."""
        if not (name := wanted.repo):
            return wanted
        if (name in (".", "..") or os.sep in name) and os.path.isdir(name):
            name = os.path.realpath(name)
        return wanted.model_copy(update={"repo": self._service.whole_repo(LOCAL, name)})
