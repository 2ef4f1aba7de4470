"""Whether a patch that was not verified is worth another try."""

from patchwall_core.judging.reasons import Reason, rule_of
from patchwall_core.referee.logs import UNKNOWN, classify, fingerprint
from patchwall_core.referee.table import rule
from patchwall_core.text import bounded
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RED
from patchwall_core.trace.rulings import EarlierTry, Ruling

_CAUSED_BY_THE_EDIT = (
    Reason.build_failed,
    Reason.build_timeout,
    Reason.tests_failed,
    Reason.test_timeout,
    Reason.resource_limit,
    Reason.regression,
    Reason.check_failed,
    Reason.claim_unmet,
    Reason.suspected_regression,
)
_KEPT_TRIES = 100


def visible_failure(trace: Trace, reason: str) -> str:
    """What went wrong, in words that a model or a submitter may see."""
    if reason == Reason.hidden_check_failed:
        return "The hidden check failed."
    if diagnostics := [note for note in trace.attention if note.kind == reason == Reason.check_failed]:
        return "\n".join(f"{note.path or ''}:{note.line or 0}: {note.message}" for note in diagnostics)
    broken = [
        f"{test.id}: {bounded(test.message, 600)}"
        for test in trace.tests
        if test.origin != "hidden"
        and (test.patched in RED or test.guard in RED)
        and (test.origin in ("patch", "claim") or "passed" in (test.base, test.baseline))
    ]
    if broken:
        return "\n".join(broken[:20])
    stage = next((s for s in reversed(trace.stages) if s.status in ("failed", "error")), None)
    if stage is None or (stage.name == "verify" and any(run.hidden for run in trace.runs)):
        return reason
    return f"{stage.summary}\n{stage.log}".strip()


def _failure_class(trace: Trace, reason: str) -> str:
    if reason == Reason.no_draft and trace.repair:
        if trace.repair.stopped_by:
            return "out_of_tokens"
        return "wrong_file" if trace.repair.refused_paths else "unusable_reply"
    if known := rule_of(reason).failure_class:
        return known
    config = trace.config.referee
    found = classify(visible_failure(trace, reason), config)
    if reason not in _CAUSED_BY_THE_EDIT:
        return UNKNOWN if found == "new_compiler_fact" else found
    # The base ran in the same closed sandbox, so the edit is to blame for a missing module or host.
    return found if found in config.classes or found in ("lock", "tool_mismatch") else "new_compiler_fact"


def _as_try(trace: Trace, reason: str) -> EarlierTry:
    if rule_of(reason).outcome in ("verified", "cancelled"):
        return EarlierTry(id=trace.id, tree=trace.inputs.patched_tree)
    failure_class, tree = _failure_class(trace, reason), trace.inputs.patched_tree
    # These say the same of every edit, so the edit itself is the only new fact.
    silent = failure_class in ("hidden_check", "no_evidence")
    evidence = fingerprint(f"{reason}\n{tree if silent else visible_failure(trace, reason)}")
    return EarlierTry(id=trace.id, tree=tree, failure_class=failure_class, fingerprint=evidence)


def earlier_tries(parent: Trace) -> tuple[EarlierTry, ...]:
    """The history that a resubmission of `parent` starts with."""
    latest = _as_try(parent, parent.verdict.reason if parent.verdict else "cancelled")
    return (*parent.earlier_tries, latest)[-_KEPT_TRIES:]


def retry_ruling(trace: Trace, reason: str) -> Ruling | None:
    """None when the reason is no failure."""
    this = _as_try(trace, reason)
    if this.failure_class is None:
        return None
    failures = [earlier for earlier in trace.earlier_tries if earlier.failure_class]
    # An outage of ours costs the patch none of its retries.
    ours = ("lost_worker", "network", "rate_limited")
    failures = [f for f in failures if (f.failure_class in ours) == (this.failure_class in ours)]
    repeated = any(f.fingerprint == this.fingerprint or (this.tree and f.tree == this.tree) for f in failures)
    return rule(
        this.failure_class,
        attempts=trace.repair.round - 1 if trace.repair else len(failures),
        changed=not repeated,
        subject="another repair round" if trace.repair else "another patch",
        config=trace.config.referee,
        fingerprint=this.fingerprint,
    )


def judge_retry(trace: Trace, reason: str) -> tuple[str | None, bool]:
    """The verdict's `failure_class` and `retry`."""
    ruling = retry_ruling(trace, reason)
    return (ruling.failure_class, ruling.allowed) if ruling else (None, False)
