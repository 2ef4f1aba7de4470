"""Sorts patches into tasks, and finds how each task's rivals stand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from patchwall.intake import piles
from patchwall.intake.members import member_of, task_of
from patchwall.repositories.tree_store import TreeStore
from patchwall.store import job_rows, pile_rows
from patchwall.store.database import Database
from patchwall.store.job_rows import Job
from patchwall_core.piles.ranking import rank
from patchwall_core.piles.records import Ranking
from patchwall_core.piles.standing import by_standing
from patchwall_core.piles.views import is_finished, work_of
from patchwall_core.text import one_line
from patchwall_core.trace import Trace

UNNAMED = "(no task)"


@dataclass(frozen=True)
class Tasks:
    database: Database
    trees: TreeStore

    def grouped(self, patches: Sequence[Job], *, by_claim: bool) -> dict[str, list[Job]]:
        """Patches with no label are one task, or with `by_claim` one for each claim."""
        found: dict[str, list[Job]] = {}
        for job in patches:
            task = task_of(pile_rows.labels_of(job))
            if task is None and by_claim:
                task = one_line(self._trace(job).inputs.claim or "", 400)
            found.setdefault(task or UNNAMED, []).append(job)
        return found

    def traces(self, patches: Sequence[Job]) -> list[Trace]:
        """A patch that was judged again, as with an accepted change, counts only by its later verdict."""
        traces = list(map(self._trace, patches))
        again = {(t.parent, t.inputs.patched_tree) for t in traces if t.inputs.accepted_changes}
        return [trace for trace in traces if (trace.id, trace.inputs.patched_tree) not in again]

    def comparison(self, task: str, rivals: Sequence[Job], job_id: str) -> Trace:
        now = datetime.fromtimestamp(self.database.clock(), UTC)
        return piles.comparison(task, self.traces(rivals), self.trees, job_id, now)

    def compared(self, task: str, rivals: Sequence[Job]) -> Trace | None:
        """The latest comparison's job, if it was of these very rivals."""
        trace = next(self._comparisons(task, rivals), None)
        known = {member.id for member in work_of(trace).members} if trace else set()
        judged_again = {rival.parent for rival in rivals}
        has_all = all(rival.id in known or rival.id in judged_again for rival in rivals)
        return trace if has_all and known <= {rival.id for rival in rivals} else None

    def ranking(self, task: str, rivals: Sequence[Job], compared: Trace | None) -> Ranking:
        """By that comparison, or else by what the verdicts say."""
        return rank(task, work_of(compared or self.comparison(task, rivals, "")))

    def best_first(self, patches: Sequence[Job]) -> list[Trace]:
        """Tasks keep their order. Rivals follow the latest finished comparison, then their verdicts."""
        ordered = []
        for task, rivals in self.grouped(patches, by_claim=True).items():
            traces = self.traces(rivals)
            if task_of(traces[0].labels):
                standing = [member.id for member in by_standing([member_of(trace, "") for trace in traces])]
                traces.sort(key=lambda trace: standing.index(trace.id))
            work = next(filter(is_finished, map(work_of, self._comparisons(task, rivals))), None)
            places = {place.id: at for at, place in enumerate(rank(task, work).ranked)} if work else {}
            ordered += sorted(traces, key=lambda trace: places.get(trace.id, len(places)))
        return ordered

    def _comparisons(self, task: str, rivals: Sequence[Job]) -> Iterator[Trace]:
        with self.database.read() as db:
            return map(self._trace, pile_rows.comparisons(db, rivals[-1], task))

    def _trace(self, job: Job) -> Trace:
        with self.database.read() as db:
            return job_rows.trace_of(db, job)
