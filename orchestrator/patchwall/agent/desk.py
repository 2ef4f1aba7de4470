"""Takes one agent's patches. All that could sway a verdict is fixed by whoever starts the server."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from patchwall.intake.inputs import from_working_tree
from patchwall.intake.inputs.patch_files import with_patch
from patchwall.records.jobs import LOCAL, NotFound
from patchwall.records.piles import CombineRequest, PileRequest
from patchwall.repositories import Repositories
from patchwall_core.errors import UsageError
from patchwall_core.piles.records import Pile
from patchwall_core.redaction import for_submitter
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.text import storable
from patchwall_core.trace import Trace
from patchwall_core.trace.piles import PileKind
from patchwall_worker.model.endpoints import DEFAULT, load_endpoints


@dataclass(frozen=True)
class PileRunner:
    compare: Callable[[Sequence[str]], Pile]
    combine: Callable[[Sequence[str], str], Pile]
    wait: Callable[[str, float], Pile]
    cancel: Callable[[str], Pile]


@dataclass(frozen=True)
class Runner:
    """This process's own loop, or a cluster."""

    submit: Callable[[Submission], Trace]
    wait: Callable[[str, float], Trace]
    cancel: Callable[[str], Trace]
    interrupted: Callable[[], int | None] = lambda: None
    """The signal that asked us to stop."""
    piles: PileRunner | None = None


@dataclass
class Desk:
    template: Submission
    runner: Runner
    repositories: Repositories
    _ids: set[str] = field(default_factory=set)
    _latest_try: dict[str, str] = field(default_factory=dict)
    _pile_ids: set[str] = field(default_factory=set)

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
        trace = self.runner.submit(submission)
        self._ids.add(trace.id)
        self._latest_try[claim] = trace.id
        return for_submitter(trace)

    def wait(self, patch_id: str, seconds: float) -> Trace:
        return for_submitter(self.runner.wait(self._own(patch_id), seconds))

    def cancel(self, patch_id: str) -> Trace:
        return for_submitter(self.runner.cancel(self._own(patch_id)))

    def start_pile(self, kind: PileKind, patch_ids: Sequence[str]) -> Pile:
        """A combination is made on the server's base, which the agent cannot move."""
        own, piles = list(map(self._own, patch_ids)), self._piles
        if kind == "compare":
            pile = piles.compare(own)
        else:
            pile = piles.combine(own, self.runner.wait(own[0], 0).inputs.base_commit)
        self._pile_ids.add(pile.id)
        return pile

    def pile(self, pile_id: str, seconds: float, *, cancel: bool = False) -> Pile:
        if pile_id not in self._pile_ids:
            raise NotFound(f"No pile {pile_id[:40]!r} was started here. Give the whole id from an answer.")
        return self._piles.cancel(pile_id) if cancel else self._piles.wait(pile_id, seconds)

    @property
    def _piles(self) -> PileRunner:
        if not self.runner.piles:
            raise UsageError("This server cannot compare or combine. Use the command line.")
        return self.runner.piles

    def _own(self, patch_id: str) -> str:
        if patch_id not in self._ids:
            raise NotFound(
                f"No patch {patch_id[:40]!r} was submitted here. Give the whole id from an answer."
            )
        return patch_id


def mode_of(settings: Settings) -> str:
    """A client may pass on few of its variables, so this says what came of those that arrived."""
    if settings.server_url:
        return f"Patches are verified on the cluster at {settings.server_url}."
    model = endpoint.model if (endpoint := load_endpoints().get(DEFAULT)) else None
    return "Patches are verified on this machine, " + (
        f"with the model {model}."
        if model
        else "with no model. For a cluster or a model, put the PATCHWALL_ variables in this server's `env`."
    )


@contextmanager
def open_desk(settings: Settings, template: Submission, jobs: int | None) -> Iterator[Desk]:
    with ExitStack() as held:
        repositories = held.enter_context(closing(Repositories(settings.home)))
        if os.path.isdir(template.repo):
            # Otherwise the agent could commit a patchwall.toml or weaker tests, and be judged by them.
            commit = repositories.source(template.repo).commit(template.base)
            template = template.model_copy(update={"base": commit})
        yield Desk(template, _runner(settings, jobs, held), repositories)


def _runner(settings: Settings, jobs: int | None, held: ExitStack) -> Runner:
    if settings.server_url:
        from patchwall.client import Client

        client = held.enter_context(Client.from_settings(settings, patience=20))
        piles = PileRunner(
            client.compare,
            lambda ids, base: client.combine(ids, base=base),
            client.wait_for_pile,
            client.cancel_pile,
        )
        return Runner(client.submit, client.wait, client.cancel, piles=piles)
    from patchwall.service.embedded import Embedded

    embedded = held.enter_context(Embedded(settings, jobs=jobs or len(os.sched_getaffinity(0))))
    service = embedded.service
    return Runner(
        partial(service.submit, LOCAL),
        partial(service.wait, LOCAL),
        partial(service.cancel, LOCAL),
        lambda: embedded.interrupted,
        PileRunner(
            lambda ids: service.piles.compare(LOCAL, PileRequest(ids=tuple(ids))),
            lambda ids, base: service.piles.combine(LOCAL, CombineRequest(ids=tuple(ids), base=base)),
            partial(service.wait_for_pile, LOCAL),
            partial(service.piles.cancel, LOCAL),
        ),
    )
