"""The patch page as one file, with no script and nothing to fetch."""

from base64 import b64encode
from hashlib import sha256

from markupsafe import Markup

from patchwall.server.web.diff_sources import HunksOf, from_diff
from patchwall.server.web.patch_view import patch_view
from patchwall.server.web.rendering import render, static_text
from patchwall_core.errors import BadPatch
from patchwall_core.trace import Trace


def html_report(trace: Trace, diff: bytes | None) -> str:
    """`diff` is the patch as it was applied. Without it, findings and mutants are listed by place."""
    try:
        return report_of(trace, None if diff is None else from_diff(diff))
    except BadPatch:
        return report_of(trace, None)


def report_of(trace: Trace, hunks_of: HunksOf | None) -> str:
    style = static_text("dashboard.css")
    style_hash = b64encode(sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{style_hash}'; base-uri 'none'; form-action 'none'"
    return render("report.html", style=Markup(style), policy=policy, **patch_view(trace, hunks_of))
