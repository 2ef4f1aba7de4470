"""Whether the generator gets another round, and what for."""

from collections.abc import Iterator, Sequence

from patchwall_core.judging.questions import uncalled_for
from patchwall_core.privacy import is_private
from patchwall_core.referee import rule
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RED, TestRecord
from patchwall_core.trace.generation import Draft, Generation, Target
from patchwall_core.trace.rulings import Ruling


def pending_drafts(trace: Trace) -> list[Draft]:
    drafts = trace.generation.drafts if trace.generation else ()
    return [draft for draft in drafts if not draft.dropped and not draft.test_id]


def kept_drafts(drafts: Sequence[Draft], tests: Sequence[TestRecord]) -> list[Draft]:
    """Those that steadily pass with the patch."""
    passing = {test.id for test in tests if test.origin == "generated" and test.patched == "passed"}
    return [draft for draft in drafts if draft.test_id in passing]


def wants_round(trace: Trace) -> bool:
    if trace.stage("generate") is None:
        return True
    ruling = round_ruling(trace)
    return ruling is not None and ruling.allowed


def round_ruling(trace: Trace) -> Ruling | None:
    """The referee's word on a round after the first. None when no round is called for."""
    generation, config = trace.generation, trace.config
    if generation is None or pending_drafts(trace):
        return None
    has_targets = bool(new_targets(trace))
    if not has_targets and _has_enough(trace):
        return None
    subject = f"generation round {generation.rounds + 1}"
    if generation.stopped_by:
        return rule("out_of_tokens", attempts=0, subject=subject)
    from_claim = generation.rounds - generation.target_rounds
    return rule(
        "generation_round",
        attempts=generation.target_rounds if has_targets else from_claim - 1,
        limit=None if has_targets else config.generate.rounds - 1,
        changed=has_targets or _last_round_brought_something(generation),
        subject=subject,
        config=config.referee,
    )


def _last_round_brought_something(generation: Generation) -> bool:
    return any(d.round == generation.rounds and not d.dropped and not d.target for d in generation.drafts)


def _suspects_regression(trace: Trace) -> bool:
    if trace.generation and uncalled_for(trace.behaviour, trace.generation.questions):
        return True
    return any(t.origin == "generated" and t.base == "passed" and t.patched in RED for t in trace.tests)


def _has_enough(trace: Trace) -> bool:
    passing = sum(test.origin == "generated" and test.patched == "passed" for test in trace.tests)
    can_prove = bool(trace.inputs.claim) and not trace.inputs.refactoring
    lacks_proof = can_prove and not any(test.evidence for test in trace.tests)
    return _suspects_regression(trace) or (passing >= trace.config.generate.enough and not lacks_proof)


def new_targets(trace: Trace) -> list[Target]:
    """Those that no call was made for yet, within the caps."""
    config = trace.config
    asked = {(t.kind, t.key) for t in trace.generation.targets} if trace.generation else set()
    # No further test can lift a suspected regression, but a finding is still worth showing.
    weak_spots = () if _suspects_regression(trace) else _weak_spots(trace)
    chosen: list[Target] = []
    for of_findings, candidates in ((True, _findings(trace)), (False, weak_spots)):
        left = config.generate.targets - sum((kind == "finding") == of_findings for kind, _ in asked)
        fresh: dict[str, Target] = {}
        for target in candidates:
            if (target.kind, target.key) not in asked and not is_private(target.path, config.review.private):
                fresh.setdefault(target.key, target)
        chosen += list(fresh.values())[: max(left, 0)]
    return chosen


def _findings(trace: Trace) -> Iterator[Target]:
    for finding in trace.review.findings if trace.review else ():
        if finding.status == "escalated":
            place, claim = finding.place, finding.claim
            yield Target(kind="finding", key=place, path=finding.file, line=finding.line, description=claim)


def _weak_spots(trace: Trace) -> Iterator[Target]:
    if trace.strength is None:
        return
    uncovered = {(line.path, line.line) for line in trace.strength.uncovered}
    for path, line in sorted(uncovered):
        if (path, line - 1) not in uncovered:  # one target stands for a run of lines
            key, description = f"uncovered {path}:{line}", "No test runs this line."
            yield Target(kind="uncovered", key=key, path=path, line=line, description=description)
    for mutant in trace.strength.mutants:
        path, line = mutant.path, mutant.line
        harmless = mutant.kind == "revert" and trace.inputs.refactoring
        if mutant.result == "survived" and not harmless and (path, line) not in uncovered:
            description = f"No test notices when `{mutant.before}` is changed to `{mutant.after}`."
            key = f"survivor {path}:{line}"
            yield Target(kind="survivor", key=key, path=path, line=line, description=description)
