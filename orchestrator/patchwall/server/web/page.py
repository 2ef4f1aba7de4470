"""The dashboard's page of one patch, as a file."""

import re
from collections.abc import Callable, Iterator

from patchwall.server.web.report import html_report
from patchwall_core.errors import UsageError
from patchwall_core.trace import Trace

_LEADING_COLONS = re.compile(r"^([^\S\n]*)::", re.M)


def render(traces: Iterator[Trace], diff_of: Callable[[str], bytes | None]) -> Iterator[str]:
    trace = next(traces)
    if next(traces, None):
        raise UsageError("An HTML report shows one patch. Name one, or use --format markdown or csv.")
    head, end, body = html_report(trace, diff_of(trace.id)).partition("</style>")
    # It looks the same in a browser, and is no workflow command if the file is printed in a CI log.
    yield head + end + _LEADING_COLONS.sub(r"\1&#58;:", body)
