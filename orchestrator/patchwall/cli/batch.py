"""Runs submissions, here or on a cluster, and reports their traces the same way."""

import os
import sys
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from patchwall.cli.progress import SHOWN_PATCHES, Progress
from patchwall_core.errors import PatchwallError, UsageError
from patchwall_core.files import write_atomically
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.text import inert_json, one_line
from patchwall_core.trace import Trace

if TYPE_CHECKING:
    from patchwall.client import Client

OPEN_ON_CLUSTER = 1000


@dataclass
class Batch:
    jobs: int | None = None
    as_json: bool = False
    out: Path | None = None
    fresh: bool = False
    """Run again what an earlier trace could answer."""
    many_repositories: bool = False
    """A submission that is refused is then reported, and the rest go on."""
    solving: Sequence[str] | None = None
    """Have the model write each patch from its claim, showing it these paths."""
    on_trace: Callable[[Trace], None] | None = None
    show: Callable[[Iterable[Trace]], None] | None = None
    """Prints the traces for people, in place of the usual way."""
    _refused: int = 0
    _interrupted: int | None = None

    def run(self, submissions: Iterable[Submission]) -> int:
        """Print each trace as it is done, and return the exit status."""
        with closing(self.traces(submissions)) as traces:
            outcomes = self.report(traces)
        if self._interrupted:
            return 128 + self._interrupted
        return 2 if self._refused and not outcomes["error"] else exit_status(outcomes)

    def traces(self, submissions: Iterable[Submission]) -> Generator[Trace, None, None]:
        settings = Settings.load_and_start_logging()
        if self.out:
            _require_folder(self.out)
        with Progress(live=sys.stderr.isatty() and not (self.as_json and sys.stdout.isatty())) as progress:
            way = self._on_cluster if settings.server_url else self._embedded
            yield from way(settings, progress, submissions)

    def report(self, traces: Iterable[Trace]) -> Counter[str]:
        """Gives the outcomes as the gate sees them: what it allows counts as verified."""
        outcomes: Counter[str] = Counter()
        saved = self._saved(traces, outcomes)
        if self.as_json:
            for trace in saved:
                sys.stdout.buffer.write(inert_json(trace.model_dump_json()).encode() + b"\n")
                sys.stdout.buffer.flush()
        else:
            from patchwall.cli.display import print_batch

            (self.show or print_batch)(saved)
        return outcomes

    def _saved(self, traces: Iterable[Trace], outcomes: Counter[str]) -> Iterator[Trace]:
        for trace in traces:
            assert trace.verdict is not None
            # A repair does not change the verdict on the patch that was submitted.
            if self.solving is not None:
                outcomes.clear()
            if self.solving is not None or not trace.repair:
                outcomes["verified" if trace.passes_gate else trace.verdict.outcome] += 1
            if self.out:
                write_atomically(self.out / f"{trace.id}.json", trace.model_dump_json(indent=1).encode())
            if self.on_trace:
                self.on_trace(trace)
            yield trace

    def refuse(self, submission: Submission, error: Exception) -> None:
        if not self.many_repositories:
            raise error
        self._refused += 1
        print(f"patchwall: {one_line(submission.name)}: {one_line(str(error), 1000)}", file=sys.stderr)

    def _embedded(
        self, settings: Settings, progress: Progress, submissions: Iterable[Submission]
    ) -> Iterator[Trace]:
        from patchwall.service.embedded import Embedded

        with Embedded(
            settings,
            jobs=self.jobs or len(os.sched_getaffinity(0)),
            on_change=lambda change: progress.update(change.id, change.name, change.state, change.stage),
            on_note=progress.note,
        ) as embedded:
            on_refused = self.refuse if self.many_repositories else None
            if self.solving is None:
                yield from embedded.verify(submissions, fresh=self.fresh, on_refused=on_refused)
            else:
                for submission in submissions:
                    yield from embedded.solve(submission, submission.claim or "", self.solving)
            self._interrupted = embedded.interrupted

    def _on_cluster(
        self, settings: Settings, progress: Progress, submissions: Iterable[Submission]
    ) -> Iterator[Trace]:
        from patchwall.client import Client

        waiting: deque[str] = deque()
        with Client.from_settings(settings) as client:
            try:
                for submission in submissions:
                    try:
                        trace = self._send(client, submission)
                    except UsageError as error:
                        self.refuse(submission, error)
                        continue
                    waiting.append(trace.id)
                    progress.update(trace.id, trace.name, "queued", None)
                    if len(waiting) >= OPEN_ON_CLUSTER:
                        yield _first_done(client, waiting, progress)
                while waiting:
                    yield _first_done(client, waiting, progress)
            except KeyboardInterrupt:
                self._interrupted = 2
                for patch_id in waiting:
                    with suppress(PatchwallError):
                        yield client.cancel(patch_id)

    def _send(self, client: "Client", submission: Submission) -> Trace:
        if self.solving is None:
            return client.submit(submission, fresh=self.fresh)
        return client.solve(submission, submission.claim or "", self.solving)


def _first_done(client: "Client", waiting: deque[str], progress: Progress) -> Trace:
    from patchwall.loop import next_stage

    if progress.is_live:
        for trace in client.follow(list(islice(waiting, SHOWN_PATCHES))):
            if trace.state == "running":
                progress.update(trace.id, trace.name, trace.state, next_stage(trace))
            elif trace.state == "done" and trace.id == waiting[0]:
                break
    trace = client.wait(waiting[0])
    waiting.popleft()
    progress.update(trace.id, trace.name, trace.state, None)
    if trace.next_try:
        waiting.appendleft(trace.next_try)
    return trace


def exit_status(outcomes: Counter[str]) -> int:
    return 3 if outcomes["error"] else int(outcomes["verified"] < outcomes.total())


def _require_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(
            f"Traces cannot be written to {folder}: {error.strerror}. Choose another --out."
        ) from None
