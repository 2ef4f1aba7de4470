"""The rivals of one task, as a worker sees them."""

from collections.abc import Iterator
from contextlib import contextmanager

from patchwall_core.piles.standing import contenders
from patchwall_core.piles.views import work_of
from patchwall_core.trace.piles import Member
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.workbench import Workbench


class Field:
    def __init__(self, context: StageContext) -> None:
        self.context, self.project, self.base = context, context.project, context.base
        self.rivals = {member.id: member for member in contenders(work_of(context.trace).members)}
        self.lead = next(iter(self.rivals.values()))
        self.claim = context.trace.inputs.claim or ""

    def tree(self, rival: Member) -> Tree:
        return self.context.attempt.tree(rival.tree or "")

    @contextmanager
    def bench(self, rival: Member) -> Iterator[Workbench]:
        """Each rival has a lease of its own, so none meets what another has built."""
        self.context.patched = self.tree(rival)
        with Workbench(self.context) as bench:
            bench.has_own_packages = rival.has_own_packages
            yield bench
