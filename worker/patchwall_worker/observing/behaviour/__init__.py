"""Compares what the edited functions give on the base and with the patch."""

from dataclasses import replace

from patchwall_core.judging.behaviour import FunctionFacts, behaviour_of
from patchwall_core.privacy import is_private
from patchwall_core.results import TestRun
from patchwall_core.text import storable
from patchwall_core.trace.behaviour import Behaviour
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.observing.behaviour.changed_text import ChangedText
from patchwall_worker.observing.behaviour.in_place import calls_in_place
from patchwall_worker.observing.behaviour.replay import Replay
from patchwall_worker.observing.behaviour.searching import searched
from patchwall_worker.observing.behaviour.session import Session
from patchwall_worker.observing.behaviour.shrinking import shrunk
from patchwall_worker.observing.changes import changes_of
from patchwall_worker.runners.requests import TestRequest
from patchwall_worker.workbench import Workbench


def prepare(bench: Workbench) -> Session | None:
    """None if there is no function to call."""
    context, project = bench.context, bench.project
    if not context.trace.config.behaviour.enabled:
        return None
    found = (edit for file in changes_of(project, context.base, context.patched) for edit in file.edits)
    edits = {
        e: replace(e, path=inside) for e in found if not e.adds for inside in project.inner_paths([e.path])
    }
    calling = project.toolchain.calling(project.inner(context.patched), list(edits.values()))
    if not calling:
        return None
    sources = (path for path in context.patched if CODE.fullmatch(path) and project.role(path) == "source")
    calling.add_callers(
        list(edits.values()), (own for path in sources for own in project.inner_paths([path]))
    )
    if not calling.chosen:
        return None
    calling.sees_state, calling.is_thorough = not context.trace.inputs.refactoring, True
    return Session(bench, calling, edits)


def observe(bench: Workbench) -> Behaviour | None:
    """For a patch that gets no strength stage, whose run of the tests would record their calls."""
    if not (session := prepare(bench)):
        return None
    request = TestRequest(
        coverage=session.paths,
        recorded=session.calling.recorded_names,
        explain=False,
    )
    seconds = bench.budget.strength_seconds
    return compare(
        session, bench.test("calls", bench.context.patched, request, seconds=seconds, record=False)
    )


def compare(session: Session, measured: TestRun) -> Behaviour:
    """`measured` is the run of the tests that recorded their calls, and the last that the sandbox saw."""
    bench, context, calling = session.bench, session.bench.context, session.calling
    suggested = "\n".join(context.trace.generation.inputs) if context.trace.generation else ""
    shell = session.shell(context.patched) if measured.status == "completed" else None
    callees = [*calling.callees(shell, suggested), *(sequences := calling.in_sequence())]
    replay, unproven = Replay(session, callees), context.trace.evidence.unproven_edits
    has_private_files = any(is_private(path, context.trace.config.review.private) for path in context.patched)
    text = ChangedText(session)
    functions = {
        at: FunctionFacts(
            calling.full_name(callee),
            bench.project.outer_path(callee.path),
            callee.function.lines,
            replay.facts(at),
            calling.is_public(callee),
            callee.is_edited,
            has_private_files,
            at >= len(callees) - len(sequences),
            calling.sees_state and text.is_edited_alone(callee),
        )
        for at, callee in enumerate(callees)
    }
    # A few recorded objects say less than all the calls that the tests make.
    made_by_us = [
        replace(f, calls=tuple(c for c in f.calls if not c.is_borrowed)) for f in functions.values()
    ]
    unreached = behaviour_of(made_by_us, unproven, completed=True).unreached
    left = {at: callees[at] for at, function in functions.items() if function.name in unreached}
    for at, calls in calls_in_place(session, left, measured).items():
        functions[at] = replace(
            functions[at], calls=(*(c for c in functions[at].calls if c.is_borrowed), *calls)
        )
    callees, functions = searched(session, callees, functions, unproven)
    found = behaviour_of(shrunk(session, callees, functions, unproven), unproven, completed=session.completed)
    return found.model_copy(update={"asks_for_runner": tuple(map(storable, text.asks_for_runner()))})
