"""Several projects' evidence as one, and what a verdict says of those that did not run."""

from collections.abc import Collection, Sequence

from patchwall_core.text import one_line
from patchwall_core.trace.evidence import Evidence, Packages, Suite, TestRecord
from patchwall_core.trace.projects import Part

_MOST_NAMED = 5
_WEIGHTS = (None, "docs", "tests", "source")


def summed(parts: Sequence[Part], edited: Collection[str]) -> Evidence:
    """`edited` are the files in which the patch changes old code: a new test in one project must not vouch
    for an edit in another."""
    each = [part.evidence for part in parts]
    executed = {path for p in parts if p.evidence.changed_lines_executed for path in (*p.paths, *p.uses)}
    missed = [path for path in sorted(edited) if path not in executed]
    places = [place for e in each for place in e.edits_not_executed if place.rpartition(":")[0] in missed]
    return Evidence(
        suite=_suite([e.suite for e in each if e.suite]),
        changes=max((e.changes for e in each), key=_WEIGHTS.index),
        tests_given_up=sum(e.tests_given_up for e in each),
        untested_projects=tuple(sorted({folder for e in each for folder in e.untested_projects})),
        nearest_tests=tuple(path for e in each for path in e.nearest_tests),
        doubt=max(e.doubt for e in each),
        only_adds_code=not edited and any(e.only_adds_code for e in each),
        changed_lines_executed=not missed if edited else None,
        edits_not_executed=tuple(dict.fromkeys([*places, *missed]))[:20],
        changed_manifests=tuple(sorted({path for e in each for path in e.changed_manifests})),
        packages=_packages([e.packages for e in each if e.packages]),
        per_test=all(e.per_test for e in each),
        tests_left_out=sum(e.tests_left_out for e in each),
        checks=tuple(
            check.model_copy(update={"summary": f"In {part.name}: {check.summary}"})
            for part in parts
            for check in part.evidence.checks
        ),
        reproduce=tuple(command for e in each for command in e.reproduce),
    )


def beside_the_edits(test: TestRecord) -> TestRecord:
    """A test of a project where the patch only adds code, while it edits another. It reaches no edit."""
    if test.evidence != "strong" or test.origin == "hidden":
        return test
    return test.model_copy(update={"evidence": None if test.origin == "claim" else "weak"})


def _packages(each: Sequence[Packages]) -> Packages | None:
    added = tuple(dict.fromkeys(name for packages in each for name in packages.added))
    return Packages(added=added, obstacle=max(p.obstacle for p in each)) if each else None


def _suite(suites: Sequence[Suite]) -> Suite | None:
    if not suites:
        return None
    counts = {
        key: sum(getattr(s, key) for s in suites)
        for key in ("total", "passed", "failed", "skipped", "unable", "unselected", "unselected_able")
    }
    cause = max(suites, key=lambda suite: suite.total - suite.ran).cause
    return Suite.model_validate(
        {**counts, "cause": cause, "stopped_early": any(s.stopped_early for s in suites)}
    )


def which_ran(parts: Sequence[Part]) -> str:
    """The sentences that end the summary of a verdict on several projects."""
    tested = [part.name for part in parts if part.evidence.suite]
    rest = [part.name for part in parts if not part.evidence.suite]
    return f" Tested: {_names(tested)}." + f" Left out: {_names(rest)}." * bool(rest) if tested else ""


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join("the top folder" if n == "." else one_line(n, 60) for n in names[:_MOST_NAMED]) + more
