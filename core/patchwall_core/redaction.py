"""What a model or a submitter may see of a trace."""

from patchwall_core.judging.objections import objection
from patchwall_core.trace import Trace
from patchwall_core.trace.evidence import RED, TestRecord

HIDDEN_ID = "hidden checks"


def for_submitter(trace: Trace) -> Trace:
    """Reduce the hidden checks to one pass or fail: patched code can print them, even into a test's id."""
    if not trace.inputs.hidden_sha256:
        return trace
    tests = [test for test in trace.tests if test.origin != "hidden"]
    if hidden := [test for test in trace.tests if test.origin == "hidden"]:
        tests.append(
            TestRecord(
                id=HIDDEN_ID,
                origin="hidden",
                base="failed" if any(test.base in RED for test in hidden) else "passed",
                patched="failed" if any(map(objection, hidden)) else "passed",
                evidence="strong" if any(test.evidence for test in hidden) else None,
            )
        )
    return trace.model_copy(
        update={
            "inputs": trace.inputs.model_copy(update={"hidden_sha256": "withheld"}),
            "runs": tuple(run for run in trace.runs if not run.hidden),
            "tests": tuple(tests),
        }
    )
