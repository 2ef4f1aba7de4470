"""Hidden checks: laid over both trees last. Nothing that they print or build leaves their runs' records."""

from patchwall_core.errors import Fault
from patchwall_core.hidden_scripts import scripts_of
from patchwall_core.results import TestRun
from patchwall_core.submission import HiddenChecks
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, TestRecord, TestStatus
from patchwall_core.tree import Tree
from patchwall_worker.languages.common.makefile import is_makefile, mix_makefile
from patchwall_worker.observing.observation import Observation
from patchwall_worker.observing.records import evidence_of
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.workbench import Workbench

_SCRIPT_NOTE = "The base's {} ran, as the check's script. If it is under test, add it to test.source_files."


class HiddenCheckBroken(Fault):
    reason = "hidden_check_broken"


def run_hidden(bench: Workbench, checks: HiddenChecks, baseline: TestRun) -> list[TestRecord]:
    context = bench.context
    base = context.base.with_files(checks.files)
    # The patch's own tests and runner configuration get no say in a hidden run.
    patched = bench.project.mix(context.patched, context.base).with_files(checks.files)
    if any(run.name == "guard" and run.status == "build_failed" for run in context.runs):
        patched = context.patched.with_files(checks.files)
    files = tuple(path for path in checks.files if bench.project.role(path) == "test")
    records = _tests(bench, base, patched, files, checks, baseline) if files else []
    records += [_command(bench, base, patched, command) for command in checks.commands]
    if not any(record.patched != "skipped" for record in records):
        raise HiddenCheckBroken(
            "The hidden checks ran no test and no command.",
            "Name the files as the test runner expects, or add a command that runs them.",
        )
    return records


def _tests(
    bench: Workbench,
    base: Tree,
    patched: Tree,
    files: tuple[str, ...],
    checks: HiddenChecks,
    baseline: TestRun,
) -> list[TestRecord]:
    request = TestRequest(files=files)
    after = Observation.make(bench, "hidden", patched, request, hidden=True)
    before = Observation.make(bench, "hidden on base", base, request, hidden=True)
    forged = set(after.run.forgery) - set(before.run.forgery) - set(baseline.forgery)
    if forged or after.run.status != "completed":
        message = "; ".join(sorted(forged)) or f"The run did not complete: {after.run.status}."
        return [
            TestRecord(id="hidden run", origin="hidden", base="missing", patched="error", message=message)
        ]
    seen = {**before.run.results, **after.run.results, **after.run.unloaded}
    ids = checks.tests or [i for i in seen if _is_hidden(bench, patched, i, checks, baseline)]
    deciding = [i for i in ids if after.status(i) != "passed" or before.status(i) in RED]
    after.rerun(deciding)
    before.rerun(deciding)
    records = []
    for test_id in ids:
        result, on_base = after.run.result(test_id), before.run.result(test_id)
        record = TestRecord(
            id=test_id,
            origin="hidden",
            base=before.status(test_id),
            patched=after.status(test_id),
            message=result.message or on_base.message,
        )
        records.append(record.model_copy(update=evidence_of(on_base)) if record.fail_to_pass else record)
    return records


def _is_hidden(bench: Workbench, tree: Tree, test_id: str, checks: HiddenChecks, baseline: TestRun) -> bool:
    """Some runners cannot select by file, and run the base's tests too."""
    if source := bench.project.test_source(tree, test_id):
        return source.path in checks.files
    return baseline.result(test_id).status not in RED or not baseline.per_test


def _with_scripts_of(base: Tree, patched: Tree, scripts: list[str], command: str) -> Tree:
    """A Makefile also builds the source, so only its rules for the check are the base's."""
    targets = set(command.split()) - {"all", "build", "clean"}
    mixed = {path: mix_makefile(path, patched, base, targets) for path in scripts if is_makefile(path)}
    return patched.taking(base, scripts).with_files(mixed)


def _command(bench: Workbench, base: Tree, patched: Tree, command: str) -> TestRecord:
    named = scripts_of([command], bench.context.trace.config)
    rewritten = [path for path in named if path in base and base.entries[path] != patched.entries.get(path)]
    patched = _with_scripts_of(base, patched, rewritten, command)
    notes = [_SCRIPT_NOTE.format(path) for path in rewritten]
    on_base = bench.command("hidden on base", base, command, hidden=True)
    with_patch = bench.command("hidden", patched, command, hidden=True)

    def status(name: str, tree: Tree, first: Outcome) -> TestStatus:
        decides = not (on_base.ok and with_patch.ok) and not first.stopped_by
        if decides and bench.command(f"{name} rerun", tree, command, hidden=True).ok != first.ok:
            return "flaky"
        return "passed" if first.ok else "failed"

    record = TestRecord(
        id=f"$ {command}",
        origin="hidden",
        base=status("hidden on base", base, on_base),
        patched=status("hidden", patched, with_patch),
        message="\n".join([*notes, bounded((on_base if with_patch.ok else with_patch).output, 2000)]),
    )
    return record.model_copy(update={"evidence": "strong"}) if record.fail_to_pass else record
