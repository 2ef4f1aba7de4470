"""Weighs the runs of the project's own checks. A patch answers only for what the base does not have."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from patchwall_core.judging.observations import CheckFacts, CheckRun, Complaint, Observations, Stop
from patchwall_core.judging.reasons import Reason
from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.text import bounded, counted, one_line
from patchwall_core.trace.checks import CheckRecord, CheckStatus, Diagnostic
from patchwall_core.trace.verdict import Attention

MOST_DIAGNOSTICS = 20
_LACKS_PACKAGE = re.compile(
    r"Cannot find (module|package|type definition file for) '(?![./~#]|@/)|install type definitions"
    r"|find a declaration file for module '\w|Cannot find implementation or library stub|stubs not installed"
    r"|Import \"\w\S* could not be resolved|No module named|Unable to import|package \S+ does not exist"
    r"|: (command )?not found$",
    re.M,
)
_LACKS_SETTING = re.compile(
    rf"{_LACKS_PACKAGE.pattern}|Cannot find module|Unable to resolve path|Do you need to change|Parsing error"
    r"|\bTS(5\d{3}|6(053|059|142|30\d)|1[78]\d{3})\b|'--\w+' (option|flag)|found twice|Duplicate module"
    r"|no-undef$|^\S*node_modules/\S*: ",
    re.M,
)
"""What a check says when it has not been told where things are. Any other complaint may follow from that."""
_NO_SUCH_TASK = re.compile(
    r'(?i)missing script|(command|script) ("\S+" )?not found|find a script named|no rule to make target'
    r"|^sh: .*(not found|No such file)$",
    re.M,
)
_OF_SETTINGS = re.compile(r"^None TS\d|config[^/ ]*\.json TS\d")
_LINE_NUMBER = re.compile(r"\blines? \d+|:\d+(:\d+)?\b")
_RULE = re.compile(r"^[A-Z]+\d+|\[[\w=+-]+\]$|\(report\w+\)$")
_LIKENESSES: tuple[Callable[[Complaint], tuple[object, ...]], ...] = (
    lambda c: (c.path, _wording(c), c.source),
    # A message may spell out a type that the patch extends.
    lambda c: (c.path, (c.source and _RULE.findall(c.message)) or _wording(c), c.source),
    lambda c: (c.path, _wording(c)),
    # The line has moved to another file.
    lambda c: (c.source or c.path, _wording(c)),
)
_GRAVEST_FIRST: tuple[CheckStatus, ...] = (
    *("lacks_dependency", "failed", "unfinished", "reconfigured"),
    *("not_checked", "incomparable", "nothing_new", "passed"),
)


def record_of(check: CheckFacts, seen: Observations) -> CheckRecord:
    record = _compared(check, check.patched, "with the patch", seen)
    if check.held and record.status in ("failed", "unfinished") and _is_gone(check.patched):
        # Whether the project's CI still calls it is for a person to see.
        summary = f"The patch removes the check `{one_line(check.name, 80)}`, or the tool that it runs."
        record = record.model_copy(update={"status": "reconfigured", "summary": summary})
    if not check.held or record.status in ("failed", "lacks_dependency"):
        return record
    held = _compared(check, check.held, "with the patch and the base's settings", seen)
    new = _new(check.base, check.held)
    needs_settings = any(_LACKS_SETTING.search(c.message) for c in new) or (
        all((c.path or "").startswith(check.new_folders) for c in new)
        if new
        else _LACKS_SETTING.search(check.held.log)
    )
    is_replaced = held.status == "unfinished" and seen.evidence.has_own_packages and _is_gone(check.held)
    is_excused = held.status == "failed" and (needs_settings or check.is_restyled)
    if is_replaced or is_excused or held.status == "lacks_dependency":
        held = held.model_copy(update={"status": "reconfigured"})
    return min(record, held, key=lambda each: _GRAVEST_FIRST.index(each.status))


def _is_gone(run: CheckRun) -> bool:
    return not run.complaints and bool(_NO_SUCH_TASK.search(run.log))


def _compared(check: CheckFacts, run: CheckRun, when: str, seen: Observations) -> CheckRecord:
    def record(status: CheckStatus, says: str, new: Sequence[Complaint] = ()) -> CheckRecord:
        shown = (Diagnostic(message=c.message, path=c.path, line=c.line) for c in new[:MOST_DIAGNOSTICS])
        summary = f"The check `{one_line(check.name, 80)}` {says.rstrip('.')}."
        return CheckRecord(
            name=check.name,
            status=status,
            summary=summary,
            gate=check.gate,
            diagnostics=tuple(shown),
            new=len(new),
        )

    base = check.base
    if run.passed:
        return record("passed", "passes")
    if base.obstacle:
        return record("not_checked", f"was not made, since on the base {base.obstacle}")
    new = _new(base, run)
    environment = seen.policy.config.environment
    if seen.evidence.changed_manifests and not (environment.follow_patch or seen.evidence.has_own_packages):
        said = [c.message for c in new] or (run.log.splitlines() if base.passed else [])
        if lack := next(filter(_LACKS_PACKAGE.search, said), None):
            return record(
                "lacks_dependency", f"needs a dependency that the patch adds: {one_line(lack)}", new
            )
    if run.obstacle:
        return record("unfinished", f"gives no result {when}, since {run.obstacle}")
    # A checker that stumbles over its own settings has not looked at the code.
    is_readable = all(
        any(not _OF_SETTINGS.search(f"{c.path} {c.message}") for c in each.complaints) for each in (base, run)
    )
    if not (base.passed or is_readable):
        says = f"fails on the base and {when}, and the outputs cannot be compared: {decisive_line(run.log)}"
        return record("incomparable", says)
    if not (base.passed or new):
        return record(
            "nothing_new",
            f"fails on the base too, and has no new diagnostic among its {len(run.complaints):,}",
        )
    first = one_line(f"{new[0].place} {new[0].message}") if new else decisive_line(run.log)
    how = "passes on the base and fails" if base.passed else f"has {counted(len(new), 'new diagnostic')}"
    return record("failed", f"{how} {when}: {first}", new)


def _wording(complaint: Complaint) -> str:
    return _LINE_NUMBER.sub("", complaint.message)


def _new(base: CheckRun, run: CheckRun) -> list[Complaint]:
    """As multisets and without line numbers. Close likenesses go first, so that the right lines are left."""
    # A package that the base cannot find either is no more the patch's fault in a further file.
    lacking = {c.message for c in base.complaints if _LACKS_PACKAGE.search(c.message)}
    errors = [c for c in run.complaints if not c.is_warning]
    old, new = list(base.complaints), [c for c in errors or run.complaints if c.message not in lacking]
    for likeness in _LIKENESSES:
        old, new = _without(old, new, likeness), _without(new, old, likeness)
    return new


def _without(
    ours: list[Complaint], theirs: list[Complaint], likeness: Callable[[Complaint], tuple[object, ...]]
) -> list[Complaint]:
    unmatched, left = Counter(repr(likeness(c)) for c in theirs), []
    for complaint in ours:
        unmatched[key := repr(likeness(complaint))] -= 1
        if unmatched[key] < 0:
            left.append(complaint)
    return left


def stop_for(checks: Sequence[CheckFacts], records: Sequence[CheckRecord]) -> Stop | None:
    """Diagnostics are notes on their lines, so the log is given only where none could be read."""
    for status, reason in (("failed", Reason.check_failed), ("lacks_dependency", Reason.environment_changed)):
        for check, record in zip(checks, records, strict=True):
            if record.gate and record.status == status:
                run = check.held if check.held and check.patched.passed else check.patched
                return Stop(reason, record.summary, log="" if record.new else bounded(run.log, 4000))
    return None


def notes_on(checks: Sequence[CheckFacts], records: Sequence[CheckRecord]) -> Iterator[Attention]:
    for record in records:
        rejects = record.gate and record.status == "failed"
        if record.status != "passed" and not rejects:
            kind = "red_base" if record.status == "nothing_new" else "check"
            yield Attention(kind=kind, message=record.summary)
        for each in record.diagnostics:
            kind, message = Reason.check_failed if rejects else "check", f"{record.name}: {each.message}"
            yield Attention(kind=kind, message=message, path=each.path, line=each.line)
        if more := record.new - len(record.diagnostics):
            yield Attention(kind="check", message=f"{record.name}: {counted(more, 'more new diagnostic')}.")
    for path in sorted({path for check in checks for path in check.changed_settings})[:MOST_DIAGNOSTICS]:
        yield Attention(kind="check_settings", message="The patch changes a check's settings.", path=path)
