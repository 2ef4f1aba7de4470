"""The project's own checks, such as its type checker and its linters."""

from patchwall_worker.observing.checks.running import run_checks
from patchwall_worker.observing.checks.suppressions import find_suppressions

__all__ = ["find_suppressions", "run_checks"]
