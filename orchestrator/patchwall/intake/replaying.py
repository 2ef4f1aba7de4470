"""A new trace from the recorded inputs of an old one, to be run without a model."""

from collections.abc import Sequence
from datetime import datetime

from patchwall.intake.admit import admit
from patchwall.repositories import Base
from patchwall_core.config import Config
from patchwall_core.errors import UsageError
from patchwall_core.judging.objections import objection
from patchwall_core.objects import ObjectStore
from patchwall_core.submission import Submission
from patchwall_core.tables import merged
from patchwall_core.text import one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.mends import with_mends
from patchwall_core.trace.projects import Part


def pinned(old: Trace, stored: Submission) -> Submission:
    """With the frozen configuration, and without the ties to a batch, a parent or a request."""
    config = with_mends(old.config, old.mends).model_dump(mode="json")
    config["model"]["enabled"] = config["repair"]["enabled"] = config["ci"] = False
    recorded = {"patch": old.repair.patch if old.repair else stored.patch, "claim": old.inputs.claim}
    untied: dict[str, object] = {"overrides": {}, "batch": None, "parent": None, "idempotency_key": None}
    return stored.model_copy(update={**recorded, **untied, "config": config, "labels": {"replay": old.id}})


def whole_suite(old: Trace, pinned: Submission) -> Submission:
    """It waits behind every other patch of its tenant."""
    config = merged(pinned.config or {}, {"test": {"selection": False}, "strength": {"enabled": False}})
    return pinned.model_copy(update={"config": config, "priority": -100, "labels": {"recheck": old.id}})


def accepting(old: Trace, submission: Submission, tests: Sequence[str]) -> Submission:
    changed = changed_expectations(old)
    if unknown := [test for test in tests if test not in changed]:
        raise UsageError(
            f"{old.id} changes no expectation of {one_line(unknown[0], 120)}. Name a test of its verdict."
        )
    accepted = tuple(dict.fromkeys((*old.inputs.accepted_changes, *tests)))
    ties = {"batch": old.batch, "labels": old.labels, "parent": old.id}
    return submission.model_copy(update={"accepted_changes": accepted, **ties})


def changed_expectations(trace: Trace) -> list[str]:
    return [test.id for test in trace.tests if objection(test) == "expectations_changed"]


def taken_in(
    old: Trace, submission: Submission, subfolder: str, objects: ObjectStore, job_id: str, now: datetime
) -> Trace:
    """The patch is applied afresh, to our own copy of the base. The tests that a model drafted run again."""
    inputs = old.inputs
    base = Base(
        inputs.repo, inputs.base_commit, inputs.base_tree, inputs.base_version, subfolder, inputs.base_date
    )
    trace = admit(submission, base, objects, id=job_id, tenant=old.tenant, now=now)
    if trace.projects and old.projects:
        trace = trace.model_copy(
            update={"projects": tuple(_frozen(part, trace.config) for part in old.projects)}
        )
    if old.generation is None:
        return trace
    drafts = tuple(draft.model_copy(update={"test_id": None}) for draft in old.generation.drafts)
    generation = old.generation.model_copy(update={"drafts": drafts, "kept_diff": ""})
    return trace.model_copy(update={"generation": generation})


def _frozen(part: Part, main: Config) -> Part:
    if config := part.config and with_mends(part.config, part.mends):
        test = config.test.model_copy(update={"selection": config.test.selection and main.test.selection})
        switches = {"model": main.model, "repair": main.repair, "strength": main.strength, "test": test}
        config = config.model_copy(update=switches)
    return Part(name=part.name, config=config, paths=part.paths, uses=part.uses)
