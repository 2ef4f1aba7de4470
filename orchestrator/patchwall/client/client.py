"""Each method is one route. All are safe to repeat, and are repeated through an outage."""

import math
import secrets
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter

from patchwall.client.bases import Bases
from patchwall.client.following import follow
from patchwall.records.accounts import AuditEntry, CacheFilter, Cleared, Registration, WorkerStatus
from patchwall.records.bodies import (
    MAX_JSON_VALUES,
    BatchReply,
    BatchRequest,
    DismissRequest,
    Drained,
    Identity,
    PatchRequest,
    RepositoryInfo,
    SubmitRequest,
    TaskRequest,
)
from patchwall.records.jobs import Flake, FlakeFilter, JobFilter, JobSummary, Ordering, Page
from patchwall.records.piles import AcceptRequest, CombineRequest, PileRequest
from patchwall.records.stats import Period, Plan, Stats
from patchwall_core.connection import Connection, Refused
from patchwall_core.errors import UsageError
from patchwall_core.piles.records import Pile, Series
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace

_PATCHES_IN_A_REQUEST = 50
_LONGEST_POLL = 30
_Job = TypeVar("_Job", Trace, Pile)


class Client:
    """Raises Refused for a 4xx answer, and Unreachable after `patience` seconds of outage. Thread safe."""

    def __init__(
        self,
        url: str,
        key: str,
        *,
        ca_bundle: Path | None = None,
        patience: float = 300,
        home: Path | None = None,
    ) -> None:
        self._connection = Connection(url, key, ca_bundle=ca_bundle, patience=patience)
        self._bases = Bases(self._connection, home, lambda: self.identity, self.repositories)

    @classmethod
    def from_settings(cls, settings: Settings, *, patience: float = 300) -> Self:
        if not settings.server_url:
            raise UsageError(
                "This needs a cluster. Set PATCHWALL_SERVER_URL to where `patchwall serve` listens."
            )
        if not settings.api_key:
            raise UsageError("PATCHWALL_SERVER_URL is set, but PATCHWALL_API_KEY is not. Set it to your key.")
        key = settings.api_key.get_secret_value()
        return cls(
            settings.server_url, key, ca_bundle=settings.ca_bundle, patience=patience, home=settings.home
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._bases.close()
        self._connection.close()

    @cached_property
    def identity(self) -> Identity:
        return Identity.model_validate_json(self._get("/v1/me"))

    def submit(self, submission: Submission, *, fresh: bool = False, webhook: str | None = None) -> Trace:
        """With an admin key, `submission.repo` may be a local path or any URL: its base is uploaded once."""
        body = SubmitRequest.of(self._ready(submission), fresh=fresh, webhook=webhook)
        return Trace.model_validate_json(self._connection.request("POST", "/v1/patches", body).content)

    def submit_many(
        self, submissions: Iterable[Submission], *, fresh: bool = False, webhook: str | None = None
    ) -> Iterator[Trace | UsageError]:
        """A trace or a refusal for each, in order. They are sent as the result is read."""
        batch, limits = secrets.token_hex(6), self.identity.limits
        pending: list[PatchRequest] = []
        size = values = 0

        def send() -> Iterator[Trace | UsageError]:
            if pending:
                body = BatchRequest(patches=pending, fresh=fresh, webhook=webhook)
                pending.clear()
                answer = self._connection.request("POST", "/v1/batches", body).content
                for item in BatchReply.model_validate_json(answer).items:
                    yield item if isinstance(item, Trace) else Refused(item)

        for submission in submissions:
            try:
                ready = self._ready(submission.model_copy(update={"batch": submission.batch or batch}))
            except UsageError as refused:
                yield from send()
                yield refused
                continue
            written = (request := PatchRequest.of(ready)).model_dump_json()
            added, more_values = len(written), sum(map(written.count, ",[{"))
            full = len(pending) >= min(_PATCHES_IN_A_REQUEST, limits.max_batch_patches)
            full |= values + more_values > MAX_JSON_VALUES * 0.9
            if full or size + added > limits.max_batch_mb * 2**20 * 0.9:
                yield from send()
            size, values = (size + added, values + more_values) if pending else (added, more_values)
            pending.append(request)
        yield from send()

    def solve(self, submission: Submission, task: str, paths: Sequence[str] = ()) -> Trace:
        """Start the first round of a repair loop. `submission.patch` is empty."""
        body = TaskRequest.of(self._ready(submission), task=task, paths=paths)
        return Trace.model_validate_json(self._connection.request("POST", "/v1/tasks", body).content)

    def replay(self, patch_id: str) -> Trace:
        """Run the recorded inputs again as a new patch."""
        return Trace.model_validate_json(
            self._connection.request("POST", f"{_path(patch_id)}/replay").content
        )

    def accept(self, patch_id: str, tests: Sequence[str]) -> Trace:
        """Judge the patch again, as a further try in which these tests' expectations may change."""
        answer = self._connection.request(
            "POST", f"{_path(patch_id)}/accept", AcceptRequest(tests=tuple(tests))
        )
        return Trace.model_validate_json(answer.content)

    def compare(
        self, ids: Iterable[str] = (), *, batch: str | None = None, tenant: str | None = None
    ) -> Pile:
        """Start to rank the rivals of each task. `wait_for_pile` gives the result."""
        body = PileRequest(ids=tuple(ids), batch=batch, tenant=tenant, idempotency_key=secrets.token_hex(16))
        return Pile.model_validate_json(
            self._connection.request("POST", "/v1/compare", body, timeout=900).content
        )

    def combine(
        self,
        ids: Iterable[str] = (),
        *,
        batch: str | None = None,
        tenant: str | None = None,
        base: str = "HEAD",
    ) -> Pile:
        """Start to find the verified patches that pass together on `base`, as the cluster knows it."""
        key = secrets.token_hex(16)
        body = CombineRequest(ids=tuple(ids), batch=batch, tenant=tenant, base=base, idempotency_key=key)
        return Pile.model_validate_json(
            self._connection.request("POST", "/v1/combine", body, timeout=900).content
        )

    def wait_for_pile(self, pile_id: str, timeout: float | None = None) -> Pile:
        """The ended record, or the record so far once `timeout` seconds have passed."""
        return self._waited(Pile, f"/v1/piles/{_segment(pile_id)}", timeout)

    def cancel_pile(self, pile_id: str) -> Pile:
        answer = self._connection.request("POST", f"/v1/piles/{_segment(pile_id)}/cancel")
        return Pile.model_validate_json(answer.content)

    def series(self, pile_id: str) -> Series:
        return Series.model_validate_json(self._get(f"/v1/piles/{_segment(pile_id)}/series"))

    def revision_in(self, name: str, checkout: str, revision: str) -> str:
        """If the repository `name` came from this checkout, uploads the revision and gives its commit."""
        return self._bases.revision_in(name, checkout, revision)

    def get(self, patch_id: str) -> Trace:
        return Trace.model_validate_json(self._get(_path(patch_id)))

    def summary(self, patch_id: str) -> JobSummary:
        return JobSummary.model_validate_json(self._get(f"{_path(patch_id)}/summary"))

    def wait(self, patch_id: str, timeout: float | None = None) -> Trace:
        """The ended trace, or the trace so far once `timeout` seconds have passed."""
        return self._waited(Trace, _path(patch_id), timeout)

    def follow(self, patch_ids: Iterable[str]) -> Iterator[Trace]:
        """Each patch's trace now and after each change, until all have ended. Takes whole ids."""
        return follow(self._connection, self.get, patch_ids)

    def cancel(self, patch_id: str) -> Trace:
        return Trace.model_validate_json(
            self._connection.request("POST", f"{_path(patch_id)}/cancel").content
        )

    def patches(self, wanted: JobFilter | None = None, *, order: Ordering = "newest") -> Iterator[JobSummary]:
        """Every patch that matches, fetched a page at a time."""
        query = _query(wanted) | {"order": order, "limit": 200}
        while True:
            page = Page.model_validate_json(self._get("/v1/patches", **query))
            yield from page.items
            if page.next is None:
                return
            query["cursor"] = page.next

    def stats(self, wanted: JobFilter | None = None, by: str = "agent", period: Period = "week") -> Stats:
        return Stats.model_validate_json(self._scan("/v1/stats", wanted, by=by, period=period))

    def plan(self, wanted: JobFilter | None, allowance: int) -> Plan:
        return Plan.model_validate_json(self._scan("/v1/plan", wanted, allowance=allowance))

    def diff(self, patch_id: str) -> bytes:
        return self._get(f"{_path(patch_id)}/diff")

    def logs(self, patch_id: str) -> str:
        return self._get(f"{_path(patch_id)}/logs").decode()

    def generated_tests(self, patch_id: str) -> bytes:
        return self._get(f"{_path(patch_id)}/generated-tests")

    def dismiss(self, patch_id: str, finding: str, reason: str) -> None:
        self._connection.request(
            "POST", f"{_path(patch_id)}/dismissals", DismissRequest(finding=finding, reason=reason)
        )

    def flakes(self, wanted: FlakeFilter | None = None) -> list[Flake]:
        return self._flakes("GET", wanted or FlakeFilter())

    def forget_flakes(self, wanted: FlakeFilter) -> list[Flake]:
        """Gives those that were forgotten. An empty filter forgets all."""
        return self._flakes("DELETE", wanted)

    def repositories(self) -> list[RepositoryInfo]:
        return TypeAdapter(list[RepositoryInfo]).validate_json(self._get("/v1/repos"))

    def register(self, registration: Registration) -> None:
        self._connection.request("POST", "/v1/repos", registration)

    def unregister(self, name: str) -> None:
        self._connection.request("DELETE", f"/v1/repos/{_segment(name)}")

    def upload(self, name: str, source: str, revision: str = "HEAD") -> str:
        """Make a base of a local repository the newest of the registered one. Gives its commit."""
        return self._bases.upload(name, source, revision)

    def workers(self) -> list[WorkerStatus]:
        return TypeAdapter(list[WorkerStatus]).validate_json(self._get("/v1/workers"))

    def cordon(self, worker: str, reason: str = "") -> None:
        self._connection.request("POST", f"/v1/workers/{_segment(worker)}/cordon", params={"reason": reason})

    def uncordon(self, worker: str) -> None:
        self._connection.request("POST", f"/v1/workers/{_segment(worker)}/uncordon")

    def drain(self, worker: str, reason: str = "", timeout: float | None = None) -> int:
        """Cordon it and wait for its stages. Gives how many it still runs after `timeout` seconds."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            query = {
                "reason": reason,
                "wait": round(max(0, min(deadline - time.monotonic(), _LONGEST_POLL)), 3),
            }
            answer = self._connection.request("POST", f"/v1/workers/{_segment(worker)}/drain", params=query)
            if (
                not (running := Drained.model_validate_json(answer.content).running)
                or time.monotonic() >= deadline
            ):
                return running

    def clear(self, wanted: CacheFilter) -> Cleared:
        """An empty filter clears the caches of every tenant."""
        answer = self._connection.request("DELETE", "/v1/caches", params=wanted.model_dump(exclude_none=True))
        return Cleared.model_validate_json(answer.content)

    def audit(self, limit: int = 100, before: int | None = None) -> list[AuditEntry]:
        """Newest first. `before` is the last `seq` of the page before."""
        older = {} if before is None else {"before": before}
        return TypeAdapter(list[AuditEntry]).validate_json(self._get("/v1/audit", limit=limit, **older))

    def _waited(self, kind: type[_Job], path: str, timeout: float | None) -> _Job:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            seconds = max(0, min(deadline - time.monotonic(), _LONGEST_POLL))
            job = kind.model_validate_json(self._get(path, wait=round(seconds, 3)))
            if job.state == "done" or time.monotonic() >= deadline:
                return job

    def _flakes(self, method: str, wanted: FlakeFilter) -> list[Flake]:
        answer = self._connection.request(method, "/v1/flakes", params=wanted.model_dump(exclude_none=True))
        return TypeAdapter(list[Flake]).validate_json(answer.content)

    def _ready(self, submission: Submission) -> Submission:
        repo, base = self._bases.on_the_cluster(submission.repo, submission.base)
        key = submission.idempotency_key or secrets.token_hex(16)
        return submission.model_copy(update={"repo": repo, "base": base, "idempotency_key": key})

    def _get(self, path: str, **query: Any) -> bytes:
        return self._connection.request("GET", path, params=query).content

    def _scan(self, path: str, wanted: JobFilter | None, **query: Any) -> bytes:
        return self._connection.request("GET", path, params=_query(wanted) | query, timeout=900).content


def _query(wanted: JobFilter | None) -> dict[str, Any]:
    wanted = wanted or JobFilter()
    query = wanted.model_dump(mode="json", exclude_none=True, exclude={"labels"})
    return query | {"label": [f"{key}={value}" for key, value in wanted.labels.items()]}


def _segment(text: str) -> str:
    if not text.strip("."):
        raise UsageError(f"{text!r} names nothing. Give an id or a name.")
    return quote(text, safe="", errors="replace")


def _path(patch_id: str) -> str:
    return f"/v1/patches/{_segment(patch_id)}"
