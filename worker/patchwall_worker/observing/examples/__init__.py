"""The claim's own examples: found in its text, and run on both trees."""

import re

from patchwall_core.judging.observations import ExampleFacts, Observations
from patchwall_worker.workbench import Workbench

_MAY_HOLD_CODE = re.compile(r"[(`]|>>>|[$\u276f] |^(    |~~~)", re.M)


def run_examples(bench: Workbench, seen: Observations) -> tuple[ExampleFacts, ...]:
    """A refactoring claims that nothing changes, and a patch with no edit cannot change a result."""
    claim, has_edits = bench.context.trace.inputs.claim or "", any(file.edits for file in seen.files)
    if seen.policy.refactoring or not (has_edits and bench.budget.examples_seconds):
        return ()
    if not (_MAY_HOLD_CODE.search(claim) and (language := bench.project.toolchain.examples())):
        return ()
    from patchwall_worker.observing.examples.running import run_claim  # Most claims never need its parser.

    return run_claim(bench, language, claim, seen)
