"""The review queue."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple, get_args

from starlette.responses import Response

from patchwall.records.jobs import JobFilter, Ordering
from patchwall.records.labels import labels_from
from patchwall.server.web import queries
from patchwall.server.web.visit import Visit
from patchwall_core.trace.verdict import Outcome

OUTCOMES: tuple[str, ...] = get_args(Outcome)
_STATUSES = {name: {"outcome": name} for name in OUTCOMES} | {
    name: {"state": name} for name in ("running", "queued")
}
_HOURS = {"hour": 1, "day": 24, "week": 7 * 24, "month": 30 * 24}
_ORDERS: dict[str, Ordering] = {"review": "review", "newest": "newest"}
_BATCHES = 3


class Batch(NamedTuple):
    name: str
    counts: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def done(self) -> int:
        return sum(self.counts[outcome] for outcome in OUTCOMES)


def queue_page(visit: Visit) -> Response:
    wanted, status = _filter(visit), visit.chosen("status", _STATUSES)
    order = _ORDERS[visit.chosen("order", _ORDERS, "review")]
    page = visit.service.list(
        visit.caller,
        wanted.model_copy(update=_STATUSES.get(status, {})),
        order=order,
        cursor=visit.asked("cursor") or None,
    )
    return visit.page(
        "queue.html",
        page=page,
        counts=visit.service.counts(visit.caller, wanted),
        statuses=_STATUSES,
        status=status,
        periods=_HOURS,
        filtered=wanted != JobFilter(),
        batches=_batches(visit, wanted),
    )


def _filter(visit: Visit) -> JobFilter:
    fields: dict[str, object] = {name: visit.asked(name) or None for name in ("batch", "tenant")}
    if repo := visit.asked("repo"):
        fields["repo"] = visit.service.whole_repo(visit.caller, repo)
    if reason := visit.asked("reason"):
        fields["reason"] = reason.replace(" ", "_")  # The page shows reasons with spaces.
    if label := visit.asked("label"):
        fields["labels"] = labels_from([label])
    if period := visit.chosen("period", _HOURS):
        fields["since"] = datetime.now(UTC) - timedelta(hours=_HOURS[period])
    return JobFilter.model_validate(fields)


def _batches(visit: Visit, wanted: JobFilter) -> list[Batch]:
    service, caller = visit.service, visit.caller
    if wanted.batch:
        names = [wanted.batch]
    else:
        with service.database.read() as db:
            names = queries.current_batches(db, caller, _BATCHES)
    counts = {name: service.counts(caller, JobFilter(batch=name)) for name in names}
    return [Batch(name, {s: found.get(s, 0) for s in _STATUSES}) for name, found in counts.items() if found]
