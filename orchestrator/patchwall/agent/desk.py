"""Takes one agent's patches. All that could sway a verdict is fixed by whoever starts the server."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from patchwall.client import Client
from patchwall.intake.inputs import from_working_tree
from patchwall.intake.inputs.patch_files import with_patch
from patchwall.records.jobs import NotFound
from patchwall.repositories import Repositories
from patchwall.service.embedded import Embedded
from patchwall.service.local_client import LocalClient
from patchwall_core.redaction import for_submitter
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.text import storable
from patchwall_core.trace import Trace


@dataclass
class Desk:
    template: Submission
    client: Client | LocalClient
    """Of a cluster, or of this process's own loop."""
    repositories: Repositories
    interrupted: Callable[[], int | None] = lambda: None
    """The signal that asked us to stop."""
    _ids: set[str] = field(default_factory=set)
    _latest_try: dict[str, str] = field(default_factory=dict)

    def submit(self, patch: str | None, claim: str, refactoring: bool, parent: str | None) -> Trace:
        """Without `patch`, the working tree."""
        claim = storable(claim.strip())
        # Leaving the parent out must not buy a new budget for the same claim.
        parent = self._own(parent) if parent else self._latest_try.get(claim)
        asked = self.template.model_copy(
            update={"claim": claim, "refactoring": refactoring, "parent": parent}
        )
        if patch is None:
            submission = from_working_tree(asked, self.repositories)
        else:
            submission = with_patch(asked, patch.encode(errors="replace"))
        trace = self.client.submit(submission)
        self._ids.add(trace.id)
        self._latest_try[claim] = trace.id
        return for_submitter(trace)

    def wait(self, patch_id: str, seconds: float) -> Trace:
        return for_submitter(self.client.wait(self._own(patch_id), seconds))

    def cancel(self, patch_id: str) -> Trace:
        return for_submitter(self.client.cancel(self._own(patch_id)))

    def _own(self, patch_id: str) -> str:
        if patch_id not in self._ids:
            raise NotFound(
                f"No patch {patch_id[:40]!r} was submitted here. Give the whole id from an answer."
            )
        return patch_id


@contextmanager
def open_desk(settings: Settings, template: Submission, jobs: int | None) -> Iterator[Desk]:
    with ExitStack() as held:
        repositories = held.enter_context(closing(Repositories(settings.home)))
        if os.path.isdir(template.repo):
            # Otherwise the agent could commit a patchwall.toml or weaker tests, and be judged by them.
            commit = repositories.source(template.repo).commit(template.base)
            template = template.model_copy(update={"base": commit})
        if settings.server_url:
            client = held.enter_context(Client.from_settings(settings, patience=20))
            yield Desk(template, client, repositories)
        else:
            embedded = held.enter_context(Embedded(settings, jobs=jobs or len(os.sched_getaffinity(0))))
            yield Desk(template, LocalClient(embedded.service), repositories, lambda: embedded.interrupted)
