"""One patch: its page, its downloads, and dismissing its findings."""

import re
from collections.abc import Container

from starlette.responses import RedirectResponse, Response

from patchwall.records.jobs import NotFound
from patchwall.server.web import queries
from patchwall.server.web.diff_sources import hunks_for
from patchwall.server.web.patch_view import patch_view
from patchwall.server.web.rendering import ROOT
from patchwall.server.web.report import report_of
from patchwall.server.web.visit import Visit
from patchwall_core.trace import Trace

_TRIES = 30


def patch_page(visit: Visit) -> Response:
    trace, service, caller = _trace(visit), visit.service, visit.caller
    with service.database.read() as db:
        tries, tokens_of_others = queries.tries(db, trace.id, _TRIES)
    dismissals = {dismissal.finding_id: dismissal for dismissal in service.dismissals(caller, trace.id)}
    summary = service.summary(caller, trace.id)
    return visit.page(
        "patch.html",
        **patch_view(trace, hunks_for(visit.service, visit.caller, trace), _lone_file(visit, trace)),
        stage=summary.stage,
        waiting=summary.waiting,
        tries=tries,
        tokens_of_others=tokens_of_others,
        dismissals=dismissals,
        settled=_settled(trace, dismissals),
        may_dismiss=caller.role != "submit",
    )


def download(visit: Visit) -> Response:
    trace, name = _trace(visit), visit.request.path_params["name"]
    content: str | bytes
    if name == "patch.diff":
        content = visit.service.diff(visit.caller, trace.id)
    elif name == "trace.json":
        content = trace.model_dump_json(indent=2)
    elif name == "report.html":
        content = report_of(trace, hunks_for(visit.service, visit.caller, trace))
    elif name == "generated-tests.diff" and trace.generation:
        content = trace.generation.kept_diff
    else:
        raise NotFound(f"The patch has no file {name[:40]!r}. Its page links to those that it has.")
    headers = {"Content-Disposition": f'attachment; filename="{trace.id}-{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


def dismiss(visit: Visit) -> Response:
    finding, reason = visit.form.get("finding", ""), visit.form.get("reason", "")
    dismissal = visit.service.dismiss(visit.caller, visit.request.path_params["id"], finding, reason)
    return RedirectResponse(f"{ROOT}/patches/{dismissal.job_id}#finding-{dismissal.finding_id}", 303)


def _trace(visit: Visit) -> Trace:
    return visit.service.get(visit.caller, visit.request.path_params["id"])


def _settled(trace: Trace, dismissed: Container[str]) -> set[tuple[str, int]]:
    """The lines whose findings are all dismissed."""
    findings = trace.review.findings if trace.review else ()
    return {(f.file, f.line) for f in findings} - {
        (f.file, f.line) for f in findings if f.id not in dismissed
    }


def _lone_file(visit: Visit, trace: Trace) -> int | None:
    if not (number := visit.asked("file")):
        return None
    if not (re.fullmatch("[1-9][0-9]{0,5}", number) and int(number) <= len(trace.change.files)):
        raise NotFound(f"The patch has no file number {number[:20]!r}. Open it without `file`.")
    return int(number)
