"""Runs a stage once for each project of the repository that the patch affects, and sums the results.

A stage function knows of one project. It is given the trace as if that project were the only one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from patchwall_core.errors import EnvironmentFailed
from patchwall_core.judging.behaviour import notes_on, together
from patchwall_core.judging.projects import beside_the_edits, summed
from patchwall_core.judging.reasons import Reason
from patchwall_core.orders import StageResult
from patchwall_core.submission import HiddenChecks
from patchwall_core.text import storable
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RunRecord, TestRecord
from patchwall_core.trace.generation import Generation
from patchwall_core.trace.projects import Part, in_project
from patchwall_core.trace.selection import Selection
from patchwall_core.trace.strength import Strength
from patchwall_core.trace.verdict import Attention
from patchwall_worker.context import HiddenShare, StageContext
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.observing.hidden import check_sound
from patchwall_worker.strength import notes
from patchwall_worker.strength.changes import changed_source

Stage = Callable[[StageContext], StageResult]
_Labelled = TypeVar("_Labelled", RunRecord, TestRecord)


def run(stage: Stage, context: StageContext) -> StageResult:
    trace, name = context.attempt.order.trace, context.attempt.order.stage
    if name in ("combine", "shard") or not (due := _due(trace)):
        return stage(context)
    if name in ("build", "verify"):
        return _test_each(stage, context, due)
    if name == "strength":
        return _measure_each(stage, context, [part for part in due if part.paths] or due[:1])
    # The model works in one project, and its tests are weighed against all that the patch edits.
    lines = {file.path: file.added + file.removed for file in trace.change.files}
    lead = max(due, key=lambda p: (p.evidence.changes == "source", sum(lines.get(f, 0) for f in p.paths)))
    return _call(stage, context, _narrowed(context, lead, whole=True), lead)


def in_each(stage: Stage, context: StageContext) -> None:
    """Calls it for each project that is tested, for its effects alone."""
    if not (due := _due(context.attempt.order.trace)):
        stage(context)
    for part in due:
        _call(stage, context, _narrowed(context, part), part)


def _due(trace: Trace) -> list[Part]:
    return [part for part in trace.projects if part.config and not part.obstacle]


def _narrowed(context: StageContext, part: Part, *, whole: bool = False, **sections: object) -> StageContext:
    order = context.attempt.order
    trace = order.trace
    own: dict[str, object] = {"config": part.config, "mends": part.mends, "projects": ()}
    own["runs"] = tuple(run for run in trace.runs if run.project == part.name)
    if not whole:
        tests = tuple(test for test in trace.tests if test.project == part.name)
        has_drafts = any(test.origin == "generated" for test in tests)
        inputs = trace.generation.inputs if trace.generation else ()
        own |= {
            "evidence": part.evidence,
            "tests": tests,
            "generation": trace.generation if has_drafts else Generation(inputs=inputs) if inputs else None,
        }
    hidden, share = _hidden(order.hidden, part, trace)
    prefix = in_project(part.name, "")
    flaky = tuple(name.removeprefix(prefix) for name in order.known_flaky if name.startswith(prefix))
    narrow = {"trace": trace.model_copy(update=own | sections), "hidden": hidden, "known_flaky": flaky}
    return replace(context.with_order(**narrow), part=None if whole else part, share=share)


def _hidden(checks: HiddenChecks, part: Part, trace: Trace) -> tuple[HiddenChecks, HiddenShare]:
    """Files are run by the project that holds them, and commands by the one at `root`."""
    roots = {each.name: each.config.root for each in trace.projects if each.config}

    def home(path: str) -> str | None:
        around = [
            name for name, root in roots.items() if f"/{path}".startswith(f"/{root}/".replace("//", "/"))
        ]
        second = [name for name in around if name.endswith("(node)") and path.endswith(("js", "ts", "sx"))]
        return max([*second, *around], key=lambda name: len(roots[name]), default=None)

    first = next(iter(roots))
    own = frozenset(path for path in checks.files if (home(path) or first) == part.name)
    commands = checks.commands if part.name == first else ()
    mine = checks.model_copy(update={"commands": commands}) if own or commands else HiddenChecks()
    return mine, HiddenShare(own)


def _call(stage: Stage, context: StageContext, narrowed: StageContext, part: Part) -> StageResult:
    context.inner = narrowed
    try:
        result = stage(narrowed)
    finally:
        context.inner = None
        context.runs += _labelled(narrowed.runs, part)
        context.rulings += narrowed.rulings
        context.facts = context.facts or narrowed.facts
    return result.model_copy(
        update={"tests": _labelled(result.tests, part), "runs": _labelled(result.runs, part)}
    )


def _labelled(records: Sequence[_Labelled], part: Part) -> tuple[_Labelled, ...]:
    return tuple(record.model_copy(update={"project": part.name}) for record in records)


def _test_each(stage: Stage, context: StageContext, due: list[Part]) -> StageResult:
    """A project whose base does not run here stops no other. A rejection stops all."""
    parts = {part.name: part for part in context.trace.projects}
    results, views = dict[str, StageResult](), dict[str, StageContext]()
    for part in due:
        view = views[part.name] = _narrowed(context, part)
        try:
            result = _call(stage, context, view, part)
        except EnvironmentFailed as fault:
            told = {"summary": fault.message, "advice": fault.advice, "log": fault.log}
            result = StageResult.model_validate({"status": "error", "reason": fault.reason, **told})
        cannot_run = result.status == "error" and result.reason in (
            Reason.environment_failed,
            Reason.base_broken,
        )
        parts[part.name] = part.model_copy(
            update={
                "evidence": result.evidence or part.evidence,
                "mends": part.mends if result.mends is None else result.mends,
                "obstacle": f"{result.summary} {result.advice}".strip() if cannot_run else "",
            }
        )
        results[part.name] = result
        if result.status != "passed" and not cannot_run:
            break
    ran = [parts[name] for name in results if not parts[name].obstacle]
    last = (ran or due[:1])[-1].name
    deciding = results[last]
    if deciding.reason:
        deciding = deciding.model_copy(update={"summary": f"In {last}: {deciding.summary}", "mends": None})
    if deciding.status in ("lost", "error"):
        return deciding
    is_verify = context.attempt.order.stage == "verify"
    all_passed = deciding.status == "passed" and not any(part.obstacle for part in parts.values())
    if is_verify and all_passed and context.attempt.order.hidden:
        check_sound([view.share for view in views.values() if view.share])
    edits = {name: _edited(views[name]) if is_verify else [] for name in results}
    edited = {path for paths in edits.values() for path in paths}
    tests = [
        beside_the_edits(test) if edited and not edits[name] else test
        for name, result in results.items()
        for test in result.tests
    ]
    return deciding.model_copy(
        update={
            "log": deciding.log or next((r.log for r in results.values() if r.log), ""),
            "projects": tuple(parts.values()),
            "mends": None,
            "evidence": summed(ran, edited),
            "selection": _selection({name: r.selection for name, r in results.items() if r.selection}),
            "tests": tuple(tests),
            "attention": tuple(n for name, r in results.items() for n in _notes(r, parts[name], due)),
        }
    )


def _selection(each: dict[str, Selection]) -> Selection | None:
    ran, of = sum(s.ran for s in each.values()), sum(s.of for s in each.values())
    why = " ".join(f"In {name}: {s.why}" for name, s in each.items())
    return Selection(ran=ran, of=of, why=why) if each else None


def _edited(view: StageContext) -> list[str]:
    files = changes_of(view.project, view.base, view.patched)
    return [storable(file.path) for file in files if any(not edit.adds for edit in file.edits)]


def _notes(result: StageResult, part: Part, parts: Sequence[Part]) -> list[Attention]:
    """Only a file's own project knows whether it is a test."""
    foreign = {path for other in parts for path in other.paths}.difference(part.paths)
    return [
        note if note.path else note.model_copy(update={"message": f"In {part.name}: {note.message}"})
        for note in result.attention
        if note.path not in foreign or note.kind == Reason.check_failed
    ]


def _measure_each(stage: Stage, context: StageContext, due: list[Part]) -> StageResult:
    """The projects share the time. Each one's changes are measured by its own tests."""
    trace = context.trace
    spent = trace.strength.seconds if trace.strength else 0
    seconds = max(int(trace.budget.strength_seconds - spent) // len(due), 1)
    budget = trace.budget.model_copy(update={"strength_seconds": seconds})
    results = [_call(stage, context, _narrowed(context, p, budget=budget, strength=None), p) for p in due]
    if not (measured := [result.strength for result in results if result.strength]):
        return results[0]
    lists = ("uncovered", "mutants", "unmeasured", "untested_removals")
    strength = Strength(
        completed=all(each.completed for each in measured),
        covered=None if any(s.covered is None for s in measured) else sum(s.covered or 0 for s in measured),
        seconds=round(spent + sum(each.seconds for each in measured), 3),
    ).model_copy(
        update={key: tuple(item for each in measured for item in getattr(each, key)) for key in lists}
    )
    covered = {path for p, result in zip(due, results, strict=True) if result.strength for path in p.paths}
    missed = (path for path in _changed_source(context) if path not in covered)
    strength = strength.model_copy(update={"unmeasured": (*strength.unmeasured, *missed)})
    if trace.strength and trace.strength.completed and not strength.completed:
        return StageResult(status="skipped", summary="No time was left to measure with the new tests.")
    compared = [result.behaviour for result in results if result.behaviour]
    behaviour = together(compared) if compared else None
    return StageResult(
        status="failed" if any(result.status == "failed" for result in results) else "passed",
        summary=notes.summary(strength),
        advice=next((result.advice for result in results if result.advice), ""),
        log="".join(result.log for result in results),
        strength=strength,
        behaviour=behaviour,
        attention=(*(notes_on(behaviour) if behaviour else ()), *notes.attention(strength)),
    )


def _changed_source(context: StageContext) -> list[str]:
    """As the project that answers for each file sees it. A refactoring also answers for what it deletes."""
    parts = [part for part in context.trace.projects if part.config]
    owned, found = {path for part in parts for path in part.paths}, set[str]()
    for part in parts:
        shared = (path for path in part.uses if path not in owned)
        view = _narrowed(context, part.model_copy(update={"paths": (*part.paths, *shared)}))
        files = changed_source(view.project, view.base, view.patched)
        if context.trace.inputs.refactoring:
            files += [f for f in changed_source(view.project, view.patched, view.base) if f.code_lines]
        found |= {storable(file.new.path) for file in files}
    return sorted(found)
