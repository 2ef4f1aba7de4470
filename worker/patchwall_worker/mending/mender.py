"""Tries mends on the base, a bounded number of them, and remembers what came of it."""

import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from pydantic import Field, ValidationError

from patchwall_core.errors import AttemptLost, EnvironmentFailed, ModelFailed
from patchwall_core.orders import StageResult, cache_key
from patchwall_core.records import Record, Text
from patchwall_core.results import TestRun
from patchwall_core.text import one_line
from patchwall_core.trace.mends import Mend, with_mends
from patchwall_core.trace.verdict import Attention
from patchwall_core.version import code_version
from patchwall_worker.context import StageContext
from patchwall_worker.mending.symptoms import Symptoms
from patchwall_worker.model.endpoints import why_no_model
from patchwall_worker.observing import nearest
from patchwall_worker.observing.baseline import baseline_run, known_baseline
from patchwall_worker.sandbox.failures import may_pass
from patchwall_worker.workbench import Workbench

MOST_TRIES, LONG_SECONDS = 6, 60
MOST_PROPOSALS = 2
"""A model's, each with a try of its own."""
_WITHOUT, WITHOUT_SECONDS = "environment.without", 24 * 3600
"""What could not be had is asked for again after this long, since the network may have been the cause."""
_OF_PACKAGES = ("environment.as_of", "environment.python", "environment.requirements", _WITHOUT)
Recipe = tuple[Mend, ...]
_turns: weakref.WeakValueDictionary[str, threading.Semaphore] = weakref.WeakValueDictionary()
_turns_guard = threading.Lock()


class _Miss(Record):
    lines: tuple[Text, ...]
    """Those of a whole recipe."""
    why: Text


class _Memory(Record):
    recipe: Recipe = ()
    misses: tuple[_Miss, ...] = ()
    is_spent: bool = False
    """The tries ran out, so later patches get no more."""
    was_asked: bool = False
    """A model has had its turn."""
    since: float = Field(default_factory=time.time)

    @property
    def is_stale(self) -> bool:
        lacks_packages = any(line.startswith(_WITHOUT) for line in _lines(self.recipe))
        return lacks_packages and time.time() > self.since + WITHOUT_SECONDS


def _lines(recipe: Recipe) -> tuple[str, ...]:
    return tuple({line.partition(" = ")[0]: line for mend in recipe for line in mend.lines}.values())


def _shown(lines: tuple[str, ...]) -> str:
    return one_line(" and ".join(f"`{line}`" for line in lines), 500)


def _may_be_ours(found: Symptoms) -> bool:
    """The network, load or a kill may have spoilt the try, so that it says nothing of the recipe."""
    if isinstance(outcome := found.outcome, EnvironmentFailed):
        return may_pass(outcome)
    return outcome.stopped_by == "time" or outcome.killed


class Mender:
    def __init__(self, context: StageContext) -> None:
        self._context, self._written = context, context.attempt.order.trace.config
        self._misses: list[_Miss] = []
        self._notes: list[Attention] = []
        self._nothing_ran = False
        """A mend may then be what lets a long suite start, and a part of that suite can show it."""

    def recall(self) -> None:
        """Take what an earlier patch worked out. For a project that was never mended, this is one look-up."""
        if self._written.environment.mend and self._context.attempt.recall(self._project_key):
            self._context.use(self._memory().recipe)

    def added_to(self, result: StageResult) -> StageResult:
        mends, notes = self._context.mends, self._notes
        is_new = mends != self._context.attempt.order.trace.mends
        for mend in mends if is_new else ():
            message = f"The set-up added {_shown(mend.lines)}, since the base failed with: {mend.cause}"
            notes = [*notes, Attention(kind="mended", message=message)]
        update = {"mends": mends if is_new else None, "attention": (*result.attention, *notes)}
        return result.model_copy(update=update)

    @contextmanager
    def bench(self, *, may_narrow: bool = False) -> Iterator[tuple[Workbench, TestRun]]:
        """A workbench in the best set-up that can be found, and the base's run there.

        With `may_narrow`, the nearest tests stand for a suite that outlasts its limit.
        """
        context = self._context
        if may_narrow and nearest.was_too_long(context):
            with Workbench(context) as bench:
                context.narrow(() if known_baseline(bench) else nearest.nearest_tests(context))
        with self._mended_bench() as (bench, baseline):
            if not (may_narrow and nearest.narrow_after(baseline, context)):
                yield bench, baseline
                return
        self._rename_runs("whole")
        with self._mended_bench() as narrowed:
            yield narrowed

    @contextmanager
    def _mended_bench(self) -> Iterator[tuple[Workbench, TestRun]]:
        context = self._context
        with Workbench(context) as bench:
            try:
                found = Symptoms(baseline_run(bench))
            except EnvironmentFailed as failure:
                found = Symptoms(failure)
            if found.run and not (found.messages and self._is_worth_a_search(found)):
                yield bench, found.run
                return
        run = self.mend(found.outcome)
        with Workbench(context) as bench:
            yield bench, run

    def mend(self, outcome: TestRun | EnvironmentFailed) -> TestRun:
        """The base's best run, with the context set up for it. Raises if the set-up still fails."""
        found = Symptoms(outcome)
        self._nothing_ran = not (found.run and (found.run.stopped_by or found.run.counts().get("passed")))
        if self._is_worth_a_search(found):
            start, files = self._context.mends, self._context.nearest_tests
            with self._turn():
                found = self._ask_model(self._search(found))
            if self._context.mends == start:
                self._context.narrow(files)
            elif found.run:
                self._record(found.run)
        tried = [f"Tried {_shown(miss.lines)}: {miss.why}" for miss in self._misses]
        self._notes += [Attention(kind="not_mended", message=message) for message in tried[-3:]]
        if isinstance(failure := found.outcome, EnvironmentFailed):
            raise EnvironmentFailed(failure.message, " ".join([failure.advice, *tried[-2:]]), failure.log)
        return failure

    def _search(self, found: Symptoms) -> Symptoms:
        """A mend that only uncovers the next failure is built upon, but counts only once more tests pass."""
        context, memory = self._context, self._memory()
        deadline = time.monotonic() + context.trace.budget.setup_seconds
        known, lasting = {miss.lines: miss for miss in memory.misses}, list(memory.misses)
        best = (context.mends, found)
        # Another patch may have found a recipe while this one waited for its turn.
        first = memory.recipe or self._last_recipe()
        queue = [first] * (first not in ((), context.mends)) + self._next(*best)
        tries, causes, tried = 0, found.causes, {_lines(context.mends)}
        while queue and tries < MOST_TRIES and time.monotonic() < deadline:
            if (lines := _lines(recipe := queue.pop(0))) in tried:
                continue
            tried.add(lines)
            if recipe != memory.recipe and (lines in known or memory.is_spent):
                self._misses += [known[lines]] if lines in known else []
                continue
            tries, result = tries + 1, self._try(recipe, deadline - time.monotonic())
            if result.improves_on(best[1]):
                best, self._misses = (recipe, result), []
                queue = self._next(*best) if self._is_worth_a_search(result) else []
                continue
            failure = result.outcome if isinstance(result.outcome, EnvironmentFailed) else None
            why = f"{result.cause} {failure.advice}" if failure else f"No more tests passed. {result.cause}"
            self._misses.append(miss := _Miss(lines=lines, why=why.strip()))
            lasting += [] if _may_be_ours(result) else [miss]
            if result.causes - causes and result.progress >= best[1].progress:
                queue = self._next(recipe, result) + queue
            causes |= result.causes
        if tries:
            # A step towards a try that may yet work has to be taken again.
            is_settled = all(miss in lasting for miss in self._misses)
            misses = tuple(lasting) if is_settled else memory.misses
            is_spent = is_settled and tries == MOST_TRIES
            self._remember(
                memory.model_copy(update={"recipe": best[0], "misses": misses, "is_spent": is_spent})
            )
        context.use(best[0])
        return best[1]

    def _is_worth_a_search(self, found: Symptoms) -> bool:
        """Each try runs the whole suite, which is too much to pay for a few tests of a long one."""
        if found.run and found.run.seconds > LONG_SECONDS and not found.is_grave:
            return False
        return any(self._candidates(found)) or self._may_ask(found)

    def _may_ask(self, found: Symptoms) -> bool:
        config = self._written
        is_wanted = config.environment.mend and config.generate.enabled and found.is_grave
        return is_wanted and not (_may_be_ours(found) or why_no_model(config) or self._memory().was_asked)

    def _ask_model(self, found: Symptoms) -> Symptoms:
        """A second proposal answers what the first one's try has shown."""
        if not self._may_ask(found):
            return found
        from patchwall_worker.mending.proposals import proposal
        from patchwall_worker.model.wall import OutOfTokens

        context, is_settled = self._context, True
        deadline = time.monotonic() + context.trace.budget.setup_seconds
        best = latest = (context.mends, found)
        for _ in range(MOST_PROPOSALS):
            try:
                mend = proposal(latest[1], context)
            except (ModelFailed, OutOfTokens) as failure:
                self._notes.append(Attention(kind="not_mended", message=f"The model gave no mend. {failure}"))
                is_settled = False
                break
            if not (mend and self._is_allowed(mend)):
                break
            result = self._try(recipe := (*latest[0], mend), deadline - time.monotonic())
            is_settled &= not _may_be_ours(result)
            if result.improves_on(best[1]):
                best, self._misses = (recipe, result), []
            else:
                self._misses.append(_Miss(lines=_lines(recipe), why=f"No more tests passed. {result.cause}"))
            if not result.is_grave or result.progress < best[1].progress:
                break
            latest = (recipe, result)
        context.use(best[0])
        self._remember(self._memory().model_copy(update={"recipe": best[0], "was_asked": is_settled}))
        return best[1]

    def _record(self, baseline: TestRun) -> None:
        self._rename_runs("unmended")
        Workbench(self._context).record("baseline", self._context.base, baseline, baseline.seconds)

    def _rename_runs(self, how: str) -> None:
        runs = self._context.runs
        runs[:] = [run.model_copy(update={"name": f"{run.name}, {how}"}) for run in runs]

    def _next(self, recipe: Recipe, found: Symptoms) -> list[Recipe]:
        self._context.use(recipe)
        return [(*recipe, mend) for mend in self._candidates(found)]

    def _try(self, recipe: Recipe, seconds: float) -> Symptoms:
        context = self._context
        context.use(recipe)
        context.sandboxes.progress(f"The base's tests do not all run. Trying {_shown(recipe[-1].lines)}")
        runs, rulings = len(context.runs), len(context.rulings)
        try:
            with Workbench(context) as bench:
                bench.budget = bench.budget.model_copy(update={"setup_seconds": max(round(seconds), 1)})
                if self._nothing_ran and nearest.was_too_long(context):
                    context.narrow(nearest.nearest_tests(context))
                run = baseline_run(bench)
                is_narrowed = self._nothing_ran and nearest.narrow_after(run, context)
                return Symptoms(baseline_run(bench) if is_narrowed else run)
        except EnvironmentFailed as failure:
            return Symptoms(failure)
        finally:
            del context.runs[runs:], context.rulings[rulings:]

    def _candidates(self, found: Symptoms) -> Iterator[Mend]:
        """The likeliest first."""
        from patchwall_worker.mending.remedies import remedies

        return filter(
            self._is_allowed, remedies(found, self._context) if self._written.environment.mend else ()
        )

    def _is_allowed(self, mend: Mend) -> bool:
        """It changes something, and overrides nothing that the user has written."""
        config = self._context.trace.config
        try:
            mended = with_mends(config, [mend])
        except (ValidationError, ValueError):
            return False
        return mended != config and self._written.environment.python in (None, mended.environment.python)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with _turns_guard:
            turn = _turns.setdefault(self._context.trace.tenant + self._key, threading.Semaphore())
        while not turn.acquire(timeout=0.05):
            if self._context.stop.is_set():
                raise AttemptLost
        try:
            yield
        finally:
            turn.release()

    def _memory(self, key: str = "") -> _Memory:
        stored = self._context.attempt.recall(key or self._key)
        memory = _Memory.model_validate_json(stored) if stored else _Memory()
        return _Memory() if memory.is_stale else memory

    def _remember(self, memory: _Memory) -> None:
        for key in (self._key, self._project_key):
            self._context.attempt.remember(key, memory.model_dump_json().encode())

    def _last_recipe(self) -> Recipe:
        """What worked with other dependencies saves most of a search. Packages have to be chosen afresh."""
        mends = self._memory(self._project_key).recipe
        return tuple(mend for mend in mends if not any(line.startswith(_OF_PACKAGES) for line in mend.lines))

    @cached_property
    def _project_key(self) -> str:
        context = self._context
        keys = {"toolchain", "root", "environment", "build", "test", "services"}
        backend = context.sandboxes.backend(self._written.sandbox.backend).name
        settings = self._written.model_dump_json(include=keys)
        repo, seconds = context.trace.inputs.repo, context.trace.budget.setup_seconds
        return cache_key("mends", repo, settings, seconds, backend, code_version())

    @cached_property
    def _key(self) -> str:
        """Later bases share it for as long as the files that a recipe draws on stay the same."""
        from patchwall_worker.mending.remedies import sources

        return cache_key(self._project_key, sources(self._context))
