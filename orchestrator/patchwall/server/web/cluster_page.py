"""The cluster. A tenant sees its own work; the workers are for admins, as in the API."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from starlette.responses import Response

from patchwall.server.web import queries
from patchwall.server.web.charts import Chart
from patchwall.server.web.queue_page import OUTCOMES
from patchwall.server.web.rendering import compact
from patchwall.server.web.visit import Visit


class Period(NamedTuple):
    steps: int
    step_seconds: int
    step_name: str
    time_format: str


_PERIODS = {
    "hour": Period(60, 60, "minute", "%H:%M"),
    "day": Period(48, 1_800, "half hour", "%H:%M"),
    "week": Period(42, 4 * 3_600, "4 hours", "%a %H:%M"),
    "month": Period(30, 86_400, "day", "%b %d"),
}


def cluster_page(visit: Visit) -> Response:
    service, caller = visit.service, visit.caller
    period = _PERIODS[period_name := visit.chosen("period", _PERIODS, "day")]
    with service.database.read() as db:
        start = (db.now // period.step_seconds + 1 - period.steps) * period.step_seconds
        # Another orchestrator's clock may be ahead of ours.
        ended = [r for r in queries.ended(db, caller, start, period.step_seconds) if r.step < period.steps]
        queues = queries.queues(db, caller)
    moments = (datetime.fromtimestamp(start + n * period.step_seconds, UTC) for n in range(period.steps))
    outcomes: Counter[str] = Counter()
    for row in ended:
        outcomes[row.outcome] += row.patches
    return visit.page(
        "cluster.html",
        periods=_PERIODS,
        period=period_name,
        times=[moment.strftime(period.time_format) for moment in moments],
        charts=_charts(ended, period),
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES},
        tokens=sum(row.tokens for row in ended),
        queues=queues,
        workers=service.workers.list() if caller.trusted else None,
        tenants=[tenant for tenant in service.tenants.list() if caller.sees(tenant.name)],
    )


def _charts(ended: Sequence[queries.Ended], period: Period) -> list[Chart]:
    verdicts = [dict.fromkeys(OUTCOMES, 0) for _ in range(period.steps)]
    tokens, seconds = [0] * period.steps, [0.0] * period.steps
    for row in ended:
        verdicts[row.step][row.outcome] = row.patches
        tokens[row.step] += row.tokens
        seconds[row.step] += row.seconds
    patches = [sum(step.values()) for step in verdicts]
    shares = [
        {outcome: count / (total or 1) for outcome, count in step.items()}
        for step, total in zip(verdicts, patches, strict=True)
    ]
    means = [{"mean": spent / (count or 1)} for spent, count in zip(seconds, patches, strict=True)]
    return [
        Chart(
            "Throughput", f"patches ended per {period.step_name}", [{"patches": n} for n in patches], compact
        ),
        Chart("Verdicts", "share of the patches ended", shares, "{:.0%}".format, ceiling=1),
        Chart(
            "Tokens",
            f"of the patches ended, per {period.step_name}",
            [{"tokens": n} for n in tokens],
            compact,
        ),
        Chart("Time in stages", "mean for a patch", means, lambda value: f"{compact(value)} s"),
    ]
