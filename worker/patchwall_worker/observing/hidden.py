"""Hidden checks: laid over both trees last. Nothing that they print or build leaves their runs' records."""

from collections.abc import Sequence

from patchwall_core.errors import Fault
from patchwall_core.hidden_scripts import scripts_of
from patchwall_core.judging.observations import ABSENT, TestFacts, Tries
from patchwall_core.judging.reasons import Reason
from patchwall_core.results import TestId, TestResult, TestRun
from patchwall_core.submission import HiddenChecks
from patchwall_core.text import bounded
from patchwall_core.trace.evidence import RED, TestStatus
from patchwall_core.tree import Tree
from patchwall_worker.context import HiddenShare
from patchwall_worker.languages.common.makefile import is_makefile, mix_makefile
from patchwall_worker.observing.observation import Observation
from patchwall_worker.observing.spellings import Spellings
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.workbench import Workbench

_SCRIPT_NOTE = "The base's {} ran, as the check's script. If it is under test, add it to test.source_files."


class HiddenCheckBroken(Fault):
    reason = Reason.hidden_check_broken


def run_hidden(bench: Workbench, checks: HiddenChecks, baseline: TestRun) -> list[TestFacts]:
    context = bench.context
    base = context.base.with_files(checks.files)
    # The patch's own tests and runner configuration get no say in a hidden run.
    patched = bench.guard_tree.with_files(checks.files)
    if any(run.name == "guard" and run.status == "build_failed" for run in context.runs):
        patched = context.patched.with_files(checks.files)
    share = context.share or HiddenShare(frozenset(checks.files))
    files = tuple(path for path in checks.files if path in share.files and bench.project.role(path) == "test")
    tests = _tests(bench, base, patched, files, checks, baseline, share) if files else []
    tests += [_command(bench, base, patched, command) for command in checks.commands]
    share.ran = any(test.tries("submitted").status != "skipped" for test in tests)
    if not context.share:
        check_sound([share])
    return tests


def check_sound(shares: Sequence[HiddenShare]) -> None:
    asked = set[str]().union(*(share.names_asked for share in shares))
    if asked.difference(*(share.names_found for share in shares)):
        raise HiddenCheckBroken(
            "The hidden checks name a test that neither the base nor the patched tree has.",
            "Name each test as the test runner does, and put its file among the hidden files.",
        )
    if not any(share.ran for share in shares):
        raise HiddenCheckBroken(
            "The hidden checks ran no test and no command.",
            "Name the files as the test runner expects, or add a command that runs them.",
        )


def _tests(
    bench: Workbench,
    base: Tree,
    patched: Tree,
    files: tuple[str, ...],
    checks: HiddenChecks,
    baseline: TestRun,
    share: HiddenShare,
) -> list[TestFacts]:
    request = TestRequest(files=files)
    after = Observation(bench, "hidden", patched, request, hidden=True)
    before = Observation(bench, "hidden on base", base, request, hidden=True)
    forged = set(after.run.forgery) - set(before.run.forgery) - set(baseline.forgery)
    if forged or after.run.status != "completed":
        message = "; ".join(sorted(forged)) or f"The run did not complete: {after.run.status}."
        return [_facts("hidden run", Tries(ABSENT), Tries(TestResult(status="error", message=message)))]
    seen = {**before.run.results, **after.run.results, **after.run.unloaded}
    ids = [i for i in seen if _is_hidden(bench, patched, i, checks, baseline)]
    if checks.tests:
        ids = _named(bench, patched, checks.tests, list(seen), after.run, share)
    deciding = [i for i in ids if after.status(i) != "passed" or before.status(i) in RED]
    after.rerun(deciding)
    before.rerun(deciding)
    return [_facts(i, before.tries(i), after.tries(i)) for i in ids]


def _facts(test_id: str, on_base: Tries, with_patch: Tries) -> TestFacts:
    return TestFacts(TestId(text=test_id), {"contrast": on_base, "submitted": with_patch}, origin="hidden")


def _named(
    bench: Workbench,
    tree: Tree,
    names: Sequence[str],
    ids: list[str],
    patched_run: TestRun,
    share: HiddenShare,
) -> list[str]:
    """The runner's ids for the tests that a data set names in its own way."""
    spellings = Spellings(ids, bench.project, tree)
    found = {name: spellings.ids_of(name) for name in names}
    # The patch is to blame for a test that is absent because its file does not load.
    found = {name: matched for name, matched in found.items() if matched or patched_run.unloaded}
    share.names_asked, share.names_found = set(names), set(found)
    return list(dict.fromkeys(test_id for name, matched in found.items() for test_id in matched or [name]))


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


def _command(bench: Workbench, base: Tree, patched: Tree, command: str) -> TestFacts:
    named = scripts_of([command], bench.context.trace.config)
    rewritten = [path for path in named if path in base and base.entries[path] != patched.entries.get(path)]
    patched = _with_scripts_of(base, patched, rewritten, command)
    notes = [_SCRIPT_NOTE.format(path) for path in rewritten]
    on_base = bench.command("hidden on base", base, command, hidden=True)
    with_patch = bench.command("hidden", patched, command, hidden=True)

    def tries(name: str, tree: Tree, first: Outcome) -> Tries:
        decides = not (on_base.ok and with_patch.ok) and not first.stopped_by
        reruns = [bench.command(f"{name} rerun", tree, command, hidden=True)] if decides else []
        message = "\n".join([*notes, bounded(first.output, 2000)])
        return Tries(TestResult(status=_status(first), message=message), tuple(map(_status, reruns)))

    return _facts(
        f"$ {command}", tries("hidden on base", base, on_base), tries("hidden", patched, with_patch)
    )


def _status(outcome: Outcome) -> TestStatus:
    return "passed" if outcome.ok else "failed"
