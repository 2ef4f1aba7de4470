"""What a patch needs of its worker: a release that understands it, and its tenant's isolation."""

from collections.abc import Collection
from typing import NamedTuple

from pydantic import BaseModel

from patchwall_core.orders import FIRST_PROTOCOL, PROTOCOL
from patchwall_core.trace import Trace
from patchwall_core.trace.verdict import Attention
from patchwall_core.wire import WorkerReport

OLDER_WORKER = "older_worker"
_FIRST_TOOLCHAINS = ("command", "cpp", "go", "python", "rust")
"""Those that a worker of the first release sets up as this release does."""


class Needs(NamedTuple):
    protocol: int = FIRST_PROTOCOL
    isolation: Collection[str] = ()

    def met_by(self, worker: WorkerReport) -> bool:
        return worker.protocol >= self.protocol and all(each in worker.isolation for each in self.isolation)

    def why_unmet(self, workers: Collection[WorkerReport]) -> str:
        """For a patch that none of these workers may run. It names none of them."""
        if self.isolation and not any(map(Needs(isolation=self.isolation).met_by, workers)):
            return f"Its tenant demands the isolation {' and '.join(self.isolation)}, which no worker gives."
        return "Every worker that takes work is too old for it. It starts when one has been upgraded."


def isolation_for(queue: str, demanded: str) -> list[str]:
    """What a tenant demands holds where patches run, and not where a model is asked."""
    return demanded.split() if queue == "sandbox" else []


def protocol_for(trace: Trace) -> int:
    """The oldest that can run a new job."""
    is_later = trace.pile or trace.projects or trace.fallback or _sets_a_later_key(trace.config)
    return PROTOCOL if is_later or trace.config.toolchain not in _FIRST_TOOLCHAINS else FIRST_PROTOCOL


def _sets_a_later_key(table: BaseModel) -> bool:
    """Keys that came after the first release are those that are written only when they are set."""
    for name, field in type(table).model_fields.items():
        value = getattr(table, name)
        if not field.exclude_if(value) if field.exclude_if else _is_later_table(value):
            return True
    return False


def _is_later_table(value: object) -> bool:
    return isinstance(value, BaseModel) and _sets_a_later_key(value)


def noting_an_older_worker(trace: Trace) -> Trace:
    message = (
        "A worker of an older release ran part of this patch, and left out the checks that it does not know. "
        "Submit it again once the workers have been upgraded."
    )
    note = Attention(kind=OLDER_WORKER, message=message)
    return trace.model_copy(update={"attention": tuple(dict.fromkeys((*trace.attention, note)))})
