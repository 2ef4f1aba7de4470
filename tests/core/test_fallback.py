"""Only the base decides whether the CI's set-up is given up."""

import pytest

from patchwall_core.fallback import fallen_back
from tests.support.traces import finished

FAILURE = "The service db did not start."


def after_a_failure(counts, project):
    runs = [{"name": "baseline", "tree": "1", "status": "completed", "counts": counts, "project": project}]
    if project:
        parts = [{"name": project, "config": {}, "fallback": {}, "obstacle": FAILURE}]
        return finished(runs=runs if counts else [], projects=parts)
    stage = {"name": "verify", "status": "error", "reason": "environment_failed", "summary": FAILURE}
    return finished(runs=runs if counts else [], stages=[stage], fallback={})


@pytest.mark.parametrize("project", [None, "api"])
@pytest.mark.parametrize(
    ("counts", "restarts"),
    [(None, True), ({"error": 2}, True), ({"passed": 2}, False), ({"skipped": 2}, False)],
)
def test_a_failure_after_the_base_has_run_sheds_nothing(counts, restarts, project):
    trace = after_a_failure(counts, project)
    assert (fallen_back(trace) is not trace) == restarts
