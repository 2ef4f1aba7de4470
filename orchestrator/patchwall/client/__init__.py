"""A typed client of the API.

diff = Path("fix.diff").read_bytes()
with Client("http://127.0.0.1:8750", key) as client:
    trace = client.submit(Submission(patch=diff, repo="shop", claim="Rounds totals half up"))
    print(client.wait(trace.id).verdict)
"""

from patchwall.client.client import Client
from patchwall.records.accounts import AuditEntry, CacheFilter, Cleared, Registration, WorkerStatus
from patchwall.records.bodies import Identity, RepositoryInfo
from patchwall.records.jobs import Flake, FlakeFilter, JobFilter, JobSummary, Ordering
from patchwall.records.stats import Period, Plan, Stats
from patchwall_core.connection import Problem, Refused, Unreachable
from patchwall_core.piles.records import Pile, Series
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace

__all__ = [
    "AuditEntry",
    "CacheFilter",
    "Cleared",
    "Client",
    "Flake",
    "FlakeFilter",
    "Identity",
    "JobFilter",
    "JobSummary",
    "Ordering",
    "Period",
    "Pile",
    "Plan",
    "Problem",
    "Refused",
    "Registration",
    "RepositoryInfo",
    "Series",
    "Stats",
    "Submission",
    "Trace",
    "Unreachable",
    "WorkerStatus",
]
