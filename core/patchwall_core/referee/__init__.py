"""No second try without a new fact. Everything here is pure."""

from patchwall_core.referee.logs import classify, fingerprint
from patchwall_core.referee.patches import earlier_tries, judge_retry, retry_ruling, visible_failure
from patchwall_core.referee.table import rule

__all__ = [
    "classify",
    "earlier_tries",
    "fingerprint",
    "judge_retry",
    "retry_ruling",
    "rule",
    "visible_failure",
]
