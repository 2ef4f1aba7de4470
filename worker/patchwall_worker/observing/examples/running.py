"""Runs a claim's steps on both trees, each time in a reset sandbox, and writes down what they gave."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter

from patchwall_core.judging.examples import may_decide
from patchwall_core.judging.observations import ExampleFacts, Observations, Reach
from patchwall_core.judging.stated import StepResult
from patchwall_core.privacy.secrets import redact_secrets
from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import EXAMPLE, Examples, Session, Step
from patchwall_worker.observing.edits import vocabulary
from patchwall_worker.observing.examples.commands import as_result, files_for, prying_in
from patchwall_worker.observing.examples.reading import read_claim
from patchwall_worker.observing.examples.script import MOST_STEPS, Entry, Script
from patchwall_worker.observing.examples.tracebacks import script_for
from patchwall_worker.observing.reach import Reaches
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import Outcome
from patchwall_worker.workbench import Workbench

MOST_ERRORS = 20
_RESULT = TypeAdapter(StepResult)


@dataclass(frozen=True)
class _Run:
    results: Sequence[StepResult] = ()
    """Of the first steps, as far as it came."""
    events: Sequence[Any] = ()
    obstacle: str = ""


def run_claim(
    bench: Workbench, language: Examples, claim: str, seen: Observations
) -> tuple[ExampleFacts, ...]:
    script = read_claim(claim, language, bench.project.inner(bench.context.base))
    run_on = _Runner(bench, language, bench.budget.examples_seconds)
    written = _run_script(run_on, script, claim, seen)
    if may_decide(replace(seen, examples=written)) or not (
        found := script_for(bench, language, script, claim)
    ):
        return written
    return (*written, *(replace(each, is_found=True) for each in _run_script(run_on, found, "", seen)))


def _run_script(
    run_on: "_Runner", script: Script, claim: str, seen: Observations
) -> tuple[ExampleFacts, ...]:
    bench, language = run_on.bench, run_on.language
    context, project = bench.context, bench.project
    base_tree = project.inner(context.base)
    # A claim often quotes the function that it is about, and that copy must not take its place.
    edited = {name for file in seen.files for edit in file.edits for name in edit.names[:1]}
    entries = [e for e in script.finished() if e.step.kind != "definition" or edited.isdisjoint(e.step.binds)]
    if not entries:
        return ()
    steps, reaches = [entry.step for entry in entries], Reaches(project, context.patched, seen.files)
    files = files_for(steps, script.files, base_tree)
    plain = Session(steps, language.imports(steps, claim, project.inner(context.patched)), files=files)
    files_pry = next(filter(None, prying_in(steps, script.files, language)), "")
    measured = replace(plain, measured=project.inner_paths(reaches.paths))
    base = [run_on("examples on base", context.base, plain, 1 / 4)]
    # Measuring what the steps reach makes them several times slower.
    patched = [run_on("examples", context.patched, measured, 2 / 3) if base[0].results else _Run()]
    errors = tuple(dict.fromkeys(script.errors))[:MOST_ERRORS]
    reached: dict[int, Reach] = {}

    def facts() -> tuple[ExampleFacts, ...]:
        on_base, with_patch = (
            [_with_inherited(entries, run.results) for run in runs] for runs in (base, patched)
        )
        return tuple(
            ExampleFacts(
                code=entry.step.code,
                stated=(*entry.stated, *errors),
                is_command=bool(entry.step.argv),
                asserts=entry.step.kind == "assertion",
                base=tuple(results[at] for results in on_base if at < len(results)),
                patched=tuple(results[at] for results in with_patch if at < len(results)),
                obstacle=(patched if at < len(on_base[0]) else base)[0].obstacle,
                reach=reached.get(at),
                pries=_pries(entries[: at + 1], patched[0]) or files_pry,
                repeats_an_error=at < len(on_base[0]) and on_base[0][at] is not base[0].results[at],
                lacks_context=any(
                    earlier.block == entry.block != 0 and (result.is_own_error or result.lacking)
                    for earlier, result in zip(entries[:at], with_patch[0], strict=False)
                ),
            )
            for at, entry in enumerate(entries)
        )

    for at, (before, after) in enumerate(zip(base[0].results, patched[0].results, strict=False)):
        if entries[at].says_something or not before.is_like(after):
            run = language.coverage(project.inner(context.patched), measured, patched[0].events, at)
            reached[at] = reaches.measure(_from_top(bench, run), {EXAMPLE: steps[at].code})[EXAMPLE]
    if may_decide(replace(seen, examples=facts())):
        base.append(run_on("examples on base rerun", context.base, plain, 1 / 2))
        patched.append(run_on("examples rerun", context.patched, plain, 1))
    return facts()


def results_on(bench: Workbench, tree: Tree, claim: str, names_from: Tree) -> list[tuple[str, StepResult]]:
    """Each step of the claim with what it gives, whether or not the claim says what it should."""
    if not (language := bench.project.toolchain.examples()):
        return []
    inner = bench.project.inner(names_from)
    base = bench.project.inner(bench.context.base)
    changed = base.changed(inner)
    defined = set[str]().union(*(vocabulary(path, inner.read(path)) for path in changed if path in inner))
    script = read_claim(claim, language, base)
    entries = script.entries[:MOST_STEPS]
    entries = [e for e in entries if e.step.kind != "definition" or defined.isdisjoint(e.step.binds)]
    if not (steps := [entry.step for entry in entries]):
        return []
    session = Session(
        steps, language.imports(steps, claim, inner), files=files_for(steps, script.files, base)
    )
    run = _Runner(bench, language, bench.budget.examples_seconds)("examples", tree, session, 1 / 4)
    return [(step.code, result) for step, result in zip(steps, run.results, strict=False)]


@dataclass
class _Runner:
    bench: Workbench
    language: Examples
    seconds_left: float

    def __call__(self, name: str, tree: Tree, session: Session, share: float) -> _Run:
        """It may take that share of the time that is left."""
        secret = secrets.token_hex(8)

        def start(shell: Shell) -> Outcome:
            ran = self.language.run(shell, self.bench.project.inner(tree), replace(session, secret=secret))
            return replace(ran, output=redact_secrets(ran.output))

        outcome, run = self.bench.program(name, tree, start, seconds := self.seconds_left * share)
        self.seconds_left -= min(outcome.seconds, seconds)
        return _read(outcome, run, secret, session.steps)


def _read(outcome: Outcome, run: TestRun, secret: str, asked: Sequence[Step]) -> _Run:
    if run.status == "build_failed":
        return _Run(obstacle="the project does not build")
    try:
        events = _events(outcome.report, secret)
        steps = [event for event in events if "step" in event]
        if [event["step"] for event in steps] == list(range(len(steps))):
            limit = outcome.stopped_by
            obstacle = (
                f"the examples exceed the limit on {limit}" if limit else "the program ends before this step"
            )
            results = enumerate(map(_RESULT.validate_python, steps))
            return _Run(
                [as_result(each) if asked[at].argv else each for at, each in results], events, obstacle
            )
    except (ValueError, TypeError, LookupError, RecursionError):
        pass
    return _Run(obstacle="something else writes to the report of the examples")


def _events(report: bytes, secret: str) -> list[Any]:
    lines = report.decode(errors="replace").split("\n")[:-1]
    if not all(line.startswith(secret) for line in lines):
        raise ValueError("a line lacks the secret")
    return [json.loads(line.removeprefix(secret))[0] for line in lines]


def _with_inherited(entries: Sequence[Entry], results: Sequence[StepResult]) -> list[StepResult]:
    """In `x = f(); print(x)`, the result of the second step is the error of the first."""
    failed: dict[str, StepResult] = {}
    found = []
    for entry, own in zip(entries, results, strict=False):
        found.append(result := next((failed[name] for name in sorted(entry.step.uses & failed.keys())), own))
        failed = {name: error for name, error in failed.items() if name not in entry.step.binds}
        failed |= dict.fromkeys(entry.step.binds, result) if result.errors else {}
    return found


def _pries(entries: Sequence[Entry], run: _Run) -> str:
    signs = [entry.step.pries for entry in entries] + [str(event.get("pries", "")) for event in run.events]
    return next(filter(None, signs), "")


def _from_top(bench: Workbench, run: TestRun) -> TestRun:
    """In paths of the repository."""
    measured = {"coverage": run.coverage, "opened": run.opened}
    outer = bench.project.outer_path
    return run.model_copy(
        update={
            key: {outer(path): each for path, each in found.items()}
            for key, found in measured.items()
            if found
        }
    )
