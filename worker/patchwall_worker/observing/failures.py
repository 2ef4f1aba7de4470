"""Words for builds and runs that fail as a whole."""

import re
from collections.abc import Iterable
from typing import Literal

from patchwall_core.config import Config
from patchwall_core.orders import StageResult
from patchwall_core.text import one_line
from patchwall_core.trace.stages import Limit
from patchwall_worker.workbench import Workbench

_ERROR = re.compile(r"\berror\b|\wError\b|undefined|cannot find|No such file", re.IGNORECASE)
Step = Literal["build", "test"]


def decisive_line(log: str) -> str:
    lines = [line for line in log.splitlines() if line.strip()] or ["no output"]
    return one_line(next((line for line in lines if _ERROR.search(line[:400])), lines[-1]))


def limit_setting(step: Step, limit: Limit, config: Config) -> str:
    """The key that sets a limit, with its value."""
    if limit == "time":
        return f"budget.{step}_seconds = {getattr(config.budget, f'{step}_seconds')}"
    key = {"cpu": "cpus", "processes": "processes"}.get(limit, f"{limit}_mb")
    return f"sandbox.{key} = {getattr(config.sandbox, key)}"


def past_limit(step: Step, limit: Limit, config: Config, log: str) -> StageResult:
    what, setting = "build" if step == "build" else "test run", limit_setting(step, limit, config)
    return StageResult(
        status="failed",
        reason=f"{step}_timeout" if limit == "time" else "resource_limit",
        summary=f"With the patch, the {what} passes its {limit} limit ({setting}), which the base keeps.",
        advice="Look for an endless loop or unbounded growth. If the cost is meant, raise the limit.",
        log=log,
    )


def environment_changed(bench: Workbench, failures: Iterable[str]) -> StageResult | None:
    """The result for a patch that fails for want of a dependency that it declares."""
    if bench.project.config.environment.follow_patch or not bench.changed_manifests:
        return None
    message = next(filter(bench.project.toolchain.lacks_dependency, failures), None)
    if message is None:
        return None
    return StageResult(
        status="failed",
        reason="environment_changed",
        summary=f"The patch changes {one_line(', '.join(bench.changed_manifests), 80)} and cannot run in the "
        f"base's environment: {decisive_line(message)}",
        advice="Review the new dependencies, then set environment.follow_patch = true to install them.",
        log=message,
    )
