"""The first stage: from a submission to a trace with its configuration and its patched tree."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from patchwall.intake.ci import Ci, Layered
from patchwall.intake.ci import notes as ci_notes
from patchwall.intake.configuration import Table, configure, configure_other
from patchwall.intake.parts import Parts
from patchwall.repositories import Base, lfs
from patchwall_core.config import Config, ScopeConfig
from patchwall_core.diff import Applied, apply_patch, check_path
from patchwall_core.errors import BadPatch, UsageError
from patchwall_core.globs import matches
from patchwall_core.objects import ObjectStore
from patchwall_core.submission import HiddenChecks, Submission
from patchwall_core.text import counted, one_line
from patchwall_core.trace import Spent, Trace
from patchwall_core.trace.inputs import Change, Inputs
from patchwall_core.trace.stages import StageRecord, StageStatus
from patchwall_core.trace.verdict import Attention
from patchwall_core.tree import SUBMODULE, Tree

_MOST_NAMED = 5


@dataclass(frozen=True)
class _Settled:
    config: Config
    fallback: Config | None
    sha256: str
    attention: tuple[Attention, ...]
    parts: Parts


@dataclass(frozen=True)
class _Outcome:
    stage: StageRecord
    patched_tree: str | None = None
    change: Change = field(default_factory=Change)
    message: str | None = None


def admit(
    submission: Submission,
    base: Base,
    objects: ObjectStore,
    *,
    id: str,
    now: datetime,
    tenant: str = "local",
    trusted: bool = True,
    operator_config: Table | None = None,
    ceilings: Table | None = None,
    operator_checks: HiddenChecks | None = None,
) -> Trace:
    """A bad patch fails the trace's intake stage. Bad usage raises UsageError."""
    started = time.monotonic()
    if not trusted:
        check_untrusted(submission)
    _check_hidden(submission.hidden)
    settled = _settle(objects, base, trusted, _layers(submission, operator_config, ceilings))
    outcome = _take(submission, objects, base, settled.config)
    patched = outcome.patched_tree if outcome.stage.status == "passed" else None
    hidden = filter(None, (submission.hidden, operator_checks))
    projects = settled.parts.of(objects.tree(patched), *hidden) if patched and settled.parts else ()
    notes = (*settled.attention, *settled.parts.notes(projects), *ci_notes.on_change(outcome.change))
    seconds = round(time.monotonic() - started, 4)
    refusal = submission.refusal
    return Trace(
        id=id,
        name=submission.name,
        tenant=tenant,
        labels=submission.labels,
        batch=submission.batch,
        parent=submission.parent,
        submitted_at=now,
        budget=settled.config.budget,
        spent=Spent(seconds=seconds),
        config=settled.config,
        fallback=None if projects else settled.fallback,
        projects=projects,
        change=outcome.change,
        attention=notes,
        stages=(outcome.stage.model_copy(update={"seconds": seconds, "started_at": now}),),
        inputs=Inputs(
            repo=base.repo,
            base_commit=base.commit,
            base_tree=base.tree,
            base_version=base.version,
            base_date=base.day,
            patched_tree=outcome.patched_tree,
            patch_sha256=refusal.sha256 if refusal else hashlib.sha256(submission.patch).hexdigest(),
            patch_bytes=refusal.size if refusal else len(submission.patch),
            config_sha256=settled.sha256,
            hidden_sha256=hidden_sha256(submission.hidden),
            claim=submission.claim or outcome.message,
            refactoring=submission.refactoring,
            declared_changes=submission.declared_changes,
            accepted_changes=submission.accepted_changes,
            contract=submission.contract,
        ),
    )


def setting_for(
    touched: Tree, submission: Submission, base: Base, objects: ObjectStore, *operators: Table
) -> dict[str, Any]:
    """The fields of a trace that say how to test a tree that changes the same paths as `touched`."""
    settled = _settle(objects, base, True, _layers(submission, *operators))
    projects = settled.parts.of(touched) if settled.parts else ()
    fallback = None if projects else settled.fallback
    return {
        "budget": settled.config.budget,
        "config": settled.config,
        "fallback": fallback,
        "projects": projects,
    }


def _layers(submission: Submission, *operators: Table | None) -> str:
    return json.dumps([submission.config, submission.overrides, *operators], default=str)


def check_untrusted(submission: Submission) -> None:
    privileged = {
        "config": submission.config is not None,
        "hidden": submission.hidden or submission.hidden.tests,
        "accepted_changes": submission.accepted_changes,
        "contract.reproduce": submission.contract.reproduce,
    }
    if given := [f"`{name}`" for name, value in privileged.items() if value]:
        raise UsageError(f"Only an admin key may supply {' or '.join(given)}. Submit without.")


def hidden_sha256(hidden: HiddenChecks) -> str | None:
    files = {path: hashlib.sha256(content).hexdigest() for path, content in hidden.files.items()}
    return _digest([files, hidden.model_dump(exclude={"files"})]) if hidden else None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _check_hidden(hidden: HiddenChecks) -> None:
    try:
        for path in hidden.files:
            check_path(path)
    except BadPatch as refusal:
        raise UsageError(f"A hidden file cannot be placed. {refusal.message} Correct its path.") from None


@lru_cache(maxsize=256)
def _settle(objects: ObjectStore, base: Base, trusted: bool, layers: str) -> _Settled:
    """All that is the same for every patch of a batch. The layers are JSON, so as to be a key."""
    given, overrides, operator_config, ceilings = json.loads(layers)
    tree = objects.tree(base.tree)
    ci = Ci(tree)
    config = configure(
        tree,
        Submission(patch=b"", config=given, overrides=overrides),
        subfolder=base.subfolder,
        trusted=trusted,
        operator_config=operator_config,
        ceilings=ceilings,
    )

    def other(folder: str, toolchain: str) -> Layered:
        own = configure_other(tree, config, folder, toolchain, (given, operator_config, overrides), ceilings)
        _check_fetched(tree, own)
        return ci.under(own)

    _check_fetched(tree, config)
    prefix = config.root and config.root + "/"
    empty = [
        path for path, entry in tree.entries.items() if entry.mode == SUBMODULE and path.startswith(prefix)
    ]
    note = "This submodule was empty for the tests. `git submodule update --init --recursive` fills it."
    attention = tuple(
        Attention(kind="empty_submodule", message=note, path=path) for path in empty[:_MOST_NAMED]
    )
    main = ci.under(config)
    parts = Parts(tree, main, other)
    attention += () if parts else tuple(ci_notes.on_recipe(main.recipe))
    return _Settled(
        main.config, main.fallback, _digest(main.config.model_dump(mode="json")), attention, parts
    )


def _check_fetched(tree: Tree, config: Config) -> None:
    prefix = config.root and config.root + "/"
    if not config.lfs_pointers and (absent := [p for p in lfs.pointers(tree) if p.startswith(prefix)]):
        raise UsageError(
            f"The content of {_some(absent)} is in Git LFS, and has not been fetched or exceeds the limit of "
            f"{lfs.MAX_BYTES >> 20} MiB in all. Run `git lfs fetch` in a local clone and verify there, or, "
            "if the tests do not need it, set `lfs_pointers = true` in patchwall.toml."
        )


def _take(submission: Submission, objects: ObjectStore, base: Base, config: Config) -> _Outcome:
    if refusal := submission.refusal:
        return _Outcome(_refused(refusal.reason, refusal.summary, refusal.advice))
    tree = objects.tree(base.tree)
    try:
        applied = _applied(submission.patch, tree, (base.subfolder, config.root))
    except BadPatch as bad:
        return _Outcome(_refused(bad.reason, bad.message, bad.advice))
    summary = f"The patch changes {counted(len(applied.change.files), 'file')}."
    stage = _out_of_scope(tree, applied.tree, config.scope) or StageRecord(
        name="intake", status="passed", summary=summary
    )
    return _Outcome(stage, objects.write(applied.tree, like=tree), applied.change, applied.message)


def _applied(patch: bytes, tree: Tree, folders: Sequence[str]) -> Applied:
    try:
        return apply_patch(patch, tree, folders)
    except BadPatch as bad:
        if bad.reason == "does_not_apply" and b"\n version https://git-lfs" in patch:
            raise BadPatch(
                bad.reason,
                "The patch changes a pointer of Git LFS, and does not hold the file's content.",
                "Verify the commits with --range, or the working tree.",
            ) from None
        raise


def _out_of_scope(base: Tree, patched: Tree, scope: ScopeConfig) -> StageRecord | None:
    changed = base.changed(patched) if scope.protected or scope.allowed else []  # both names of a rename
    if paths := [path for path in changed if matches(path, scope.protected)]:
        summary = f"The patch changes {_some(paths)}, which `scope.protected` forbids."
    elif paths := [path for path in changed if scope.allowed and not matches(path, scope.allowed)]:
        summary = f"The patch changes {_some(paths)}, outside `scope.allowed` ({_some(scope.allowed)})."
    else:
        return None
    return _refused("out_of_scope", summary, "Leave those paths as they are, or have the scope widened.")


def _refused(reason: str, summary: str, advice: str) -> StageRecord:
    # A file that we could not open says nothing about the patch in it.
    status: StageStatus = "error" if reason == "unreadable_patch" else "failed"
    return StageRecord(name="intake", status=status, reason=reason, summary=summary, advice=advice)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(map(one_line, names[:_MOST_NAMED])) + more
