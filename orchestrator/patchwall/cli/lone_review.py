"""The review stage by itself, in this process: no build, no tests and no verdict."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from patchwall import intake
from patchwall.intake.configuration import FILE_NAME, validate
from patchwall.records.jobs import LOCAL
from patchwall.repositories import Repositories
from patchwall.repositories.sources import Source, local
from patchwall.store import lessons
from patchwall.store.database import Database
from patchwall_core.errors import UsageError
from patchwall_core.orders import Order, StageResult
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import Evidence
from patchwall_core.trace.inputs import Change, Inputs
from patchwall_core.tree import Tree
from patchwall_worker.context import StageContext
from patchwall_worker.model.endpoints import why_no_model
from patchwall_worker.review.alone import LoneAttempt
from patchwall_worker.review.pages import read_diff
from patchwall_worker.review.reproduce import run_commands
from patchwall_worker.sandbox.pool import SandboxPool
from patchwall_worker.stages import review as stage
from patchwall_worker.workbench import Workbench

REVIEW_ONLY = {"review": {"enabled": True}, "generate": {"enabled": False}, "repair": {"enabled": False}}
"""Overrides that give the review the whole token budget."""


class Reviewed(NamedTuple):
    result: StageResult
    tokens: int


def review_diff(submission: Submission, settings: Settings) -> Reviewed:
    """From the diff's own lines alone. Raises BadPatch."""
    if submission.contract.reproduce:
        raise UsageError("The contract's `reproduce` commands need the code. Name it with --repo.")
    written = submission.config or {}
    flags = {name: written.get(name, {}) | keys for name, keys in submission.overrides.items()}
    config = validate(written | flags, "the options")
    pages, subjects = read_diff(submission.patch)
    if not pages:
        raise UsageError("The diff is empty. Check the command that wrote it.")
    inputs = Inputs(
        repo=source.name if (source := _repository_here()) else "",
        base_commit="",
        base_tree="",
        patch_sha256=hashlib.sha256(submission.patch).hexdigest(),
        patch_bytes=len(submission.patch),
        config_sha256="",
        claim=submission.claim,
        contract=submission.contract,
    )
    trace = Trace(
        id="review",
        tenant=LOCAL.tenant,
        submitted_at=datetime.now(UTC),
        inputs=inputs,
        change=Change(subjects=tuple(subjects)),
        config=config,
        budget=config.budget,
    )
    with _context(trace, {}, settings) as (context, attempt):
        return Reviewed(stage.review_pages(context, pages), attempt.tokens)


def review_in_repository(submission: Submission, settings: Settings) -> Reviewed:
    """Applies the patch first, so that the lenses see the configured context and the commands can run."""
    with closing(Repositories(settings.home)) as repositories:
        base = repositories.resolve(submission.repo, submission.base)
        objects = repositories.objects(base.repo)
        trace = intake.admit(submission, base, objects, id="review", now=datetime.now(UTC))
        if not (patched := trace.inputs.patched_tree):
            raise UsageError(f"{trace.stages[0].summary} {trace.stages[0].advice}")
        trees = {tree_id: objects.tree(tree_id) for tree_id in (base.tree, patched)}
        with _context(trace, trees, settings) as (context, _), Workbench(context) as workbench:
            evidence = Evidence(reproduce=run_commands(workbench, context))
        with _context(trace.model_copy(update={"evidence": evidence}), trees, settings) as (context, attempt):
            return Reviewed(stage.run(context), attempt.tokens)


def config_here() -> Path | None:
    """The nearest file, up to the repository's top. It may keep files, or all of them, away from models."""
    here, source = Path.cwd(), _repository_here()
    folders = [f for f in (here, *here.parents) if f.is_relative_to(source.folder)] if source else [here]
    return next((folder / FILE_NAME for folder in folders if (folder / FILE_NAME).is_file()), None)


def _repository_here() -> Source | None:
    try:
        return local(Path.cwd())
    except UsageError:
        return None


@contextmanager
def _context(
    trace: Trace, trees: Mapping[str, Tree], settings: Settings
) -> Iterator[tuple[StageContext, LoneAttempt]]:
    if why := why_no_model(trace.config):
        raise UsageError(f"{why} A review needs a model; `patchwall anchor` checks findings without one.")
    seconds = trace.budget.job_seconds
    with closing(Database.open(settings)) as database, database.read() as db:
        dismissals = lessons.dismissal_notes(db, trace)
    order = Order(
        attempt_id="review",
        attempt=1,
        stage="review",
        trace=trace,
        seconds_left=seconds,
        dismissals=dismissals,
    )
    attempt = LoneAttempt(order, trees)
    with SandboxPool(settings.home) as sandboxes:
        yield StageContext(attempt, sandboxes, deadline=time.monotonic() + seconds), attempt
