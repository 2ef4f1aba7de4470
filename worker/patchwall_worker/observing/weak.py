"""The rule on weak evidence: a new helper with a test must not vouch for an unrelated edit."""

from collections.abc import Mapping, Sequence

from patchwall_core.trace.evidence import Evidence
from patchwall_core.tree import Tree
from patchwall_worker.observing.edits import WORD, Edit, edits_in
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench

Coverage = Mapping[str, Mapping[int, tuple[str, ...] | None]]


def weigh(bench: Workbench, tree: Tree, test_ids: Sequence[str], evidence: Evidence) -> Evidence:
    """Find out whether the patch only adds code, and if not, whether these tests run each edit."""
    context, project = bench.context, bench.project
    # Of a file that is both, only the part that follows the source counts.
    source = project.mix(context.patched, context.base)
    paths = [path for path in context.base.changed(source) if project.role(path) != "test"]
    edited = [path for path in paths if any(edits_in(path, context.base, source))]
    edits = [edit for path in edited for edit in edits_in(path, context.base, context.patched)]
    if not edits:
        return evidence.model_copy(update={"only_adds_code": True})
    if evidence.changed_lines_executed:
        return evidence
    request = TestRequest(only=tuple(test_ids), coverage=tuple(path for path in paths if path in tree))
    coverage = bench.test("coverage", tree, request, lenient=True).coverage
    if coverage is None:
        return evidence
    ran = _lines_run_by_tests(coverage)
    texts = [found.text for test_id in test_ids if (found := project.test_source(tree, test_id))]
    for path, numbers in ran.items():
        lines = tree.text(path).split("\n")
        texts += [lines[number - 1] for number in numbers if number <= len(lines)]
    used = set(WORD.findall("\n".join(texts)))
    missed = [edit for edit in edits if not _is_executed(edit, coverage, ran.get(edit.path, set()), used)]
    places = tuple(f"{edit.path}:{edit.lines[0]}" if edit.lines else edit.path for edit in missed[:20])
    return evidence.model_copy(update={"changed_lines_executed": not missed, "edits_not_executed": places})


def _lines_run_by_tests(coverage: Coverage) -> dict[str, set[int]]:
    """Where the runner can tell, a line that runs only on import does not count."""
    can_tell = any(tests for lines in coverage.values() for tests in lines.values())
    return {
        path: {number for number, tests in lines.items() if tests or (tests is not None and not can_tell)}
        for path, lines in coverage.items()
    }


def _is_executed(edit: Edit, coverage: Coverage, ran: set[int], used: set[str]) -> bool:
    if ran.intersection(edit.lines):
        return True
    measured = coverage.get(edit.path, {})
    if any(measured.get(line, ()) is None for line in edit.lines):
        return False
    # A signature, a constant or a deletion has no line of its own for a test to run.
    is_metadata = edit.owner in ("__all__", "__version__")
    return is_metadata or edit.owner in used or not ran.isdisjoint(edit.owner_lines)
