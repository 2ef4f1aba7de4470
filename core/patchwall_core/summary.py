"""The sentences and figures that sum up a trace. Every surface takes them from here, so none disagree."""

from collections import Counter
from typing import NamedTuple

from patchwall_core.text import bounded, counted, one_line
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import TestRecord
from patchwall_core.trace.strength import Strength

OUTCOMES = ("verified", "unproven", "rejected", "error", "cancelled", "running", "queued")
FIGURES = ("Tests ran", "Seconds", "Tokens")


class Portion(NamedTuple):
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part:,} of {self.whole:,}"

    def of(self, noun: str) -> str:
        return f"{self.part:,} of {counted(self.whole, noun)}"


def outcome_of(trace: Trace) -> str:
    return trace.verdict.outcome if trace.verdict else trace.state


def headline(trace: Trace) -> str:
    """The verdict's summary on one line. A long one loses its middle, since its end says how much ran."""
    return one_line(bounded(trace.verdict.summary, 450), 2000) if trace.verdict else ""


def advice(trace: Trace) -> str:
    if trace.passes_gate and outcome_of(trace) == "unproven":
        return "It passes the gate, since `gate.allow` lists this reason. Send it to a person for review."
    return trace.verdict.next if trace.verdict else ""


def figures(trace: Trace) -> tuple[str, ...]:
    """A table's cells, under the headings FIGURES."""
    ran = str(Portion(suite.ran, suite.total)) if (suite := trace.evidence.suite) else "-"
    return ran, f"{trace.spent.seconds:.1f}", f"{trace.spent.tokens:,}"


def tally(outcomes: Counter[str]) -> str:
    counts = ", ".join(f"{outcomes[outcome]:,} {outcome}" for outcome in OUTCOMES if outcomes[outcome])
    return f"{counted(outcomes.total(), 'patch')}: {counts}"


class Example(NamedTuple):
    code: str
    standing: str
    results: str


def examples(trace: Trace) -> list[Example]:
    """Those of the claim, the ones that decide first."""
    return [Example(test.id, _standing(test), test.message) for test in trace.tests if test.origin == "claim"]


def _standing(example: TestRecord) -> str:
    if example.patched == "passed":
        return "reproduced" if example.evidence else "unchanged"
    return "unmet" if example.patched == "failed" else "unchecked"


def lines_run(strength: Strength) -> Portion | None:
    covered = strength.covered
    return None if covered is None else Portion(covered, covered + len(strength.uncovered))


def mutants_killed(strength: Strength) -> Portion:
    """A mutant that was not built or not run says nothing about the tests."""
    results = Counter(mutant.result for mutant in strength.mutants)
    return Portion(results["killed"], results["killed"] + results["survived"])


def of_strength(strength: Strength) -> str:
    lines = lines_run(strength)
    coverage = f"The tests run {lines.of('changed line')}" if lines else "Coverage was not measured"
    ending = "" if strength.completed else " The stage did not complete."
    return f"{coverage}; {mutants_killed(strength).of('mutant')} killed.{ending}"


def totals(trace: Trace) -> str:
    """The results of the suite and the checks, and the tests' strength. Empty if none was measured."""
    sentences = []
    if suite := trace.evidence.suite:
        rest = {"failed": suite.failed, "skipped": suite.skipped, "could not run": suite.unable}
        counts = "".join(f", {count:,} {status}" for status, count in rest.items() if count)
        sentences.append(f"Of {counted(suite.total, 'test')}, {suite.passed:,} passed{counts}.")
    if checks := trace.evidence.checks:
        said = (f"{one_line(check.name, 60)} ({check.status.replace('_', ' ')})" for check in checks)
        sentences.append(f"Checks: {one_line(', '.join(said), 600)}.")
    if standings := Counter(example.standing for example in examples(trace)):
        counts = ", ".join(f"{count} {standing}" for standing, count in standings.items())
        sentences.append(f"Examples in the claim: {counts}.")
    if trace.strength:
        sentences.append(of_strength(trace.strength))
    if behaviour := trace.behaviour:
        lists = {
            "the same": behaviour.same,
            "unreached": behaviour.unreached,
            "unchecked": behaviour.unchecked,
        }
        kinds = {"changed": {each.function for each in behaviour.differences}} | lists
        counts = ", ".join(f"{len(names)} {kind}" for kind, names in kinds.items() if names) or "none reached"
        ending = "" if behaviour.completed else " The comparison did not complete."
        sentences.append(
            f"Functions, over {counted(behaviour.calls, 'call')} on both trees: {counts}.{ending}"
        )
    return " ".join(sentences)
