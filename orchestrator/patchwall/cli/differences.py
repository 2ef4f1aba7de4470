"""How a replay differs from the trace that it repeats. Times and logs always differ, and do not count."""

from collections.abc import Iterator

from patchwall_core.trace import Trace


def differences(recorded: Trace, replayed: Trace) -> Iterator[str]:
    before, after = _facts(recorded), _facts(replayed)
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name}: was {before.get(name, 'absent')}, is {after.get(name, 'absent')}"


def _facts(trace: Trace) -> dict[str, str]:
    facts = {"patched tree": trace.inputs.patched_tree or "absent"}
    if trace.verdict:
        facts["verdict"] = f"{trace.verdict.outcome} ({trace.verdict.reason})"
    if trace.sandbox:
        facts["sandbox"] = f"{trace.sandbox.backend} with the environment {trace.sandbox.environment[:12]}"
    for test in trace.tests:
        facts[f"test {test.id}"] = f"{test.base} -> {test.patched}"
    for mutant in trace.strength.mutants if trace.strength else ():
        facts[f"mutant {mutant.path}:{mutant.line} ({mutant.before} -> {mutant.after})"] = mutant.result
    return facts
