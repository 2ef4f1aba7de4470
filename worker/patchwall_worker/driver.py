"""Runs a toolchain's build or tests, and watches for what no test runner can report about itself."""

import signal
from dataclasses import replace

from patchwall_core.results import TestRun
from patchwall_core.tree import Tree
from patchwall_worker.languages.base import Toolchain
from patchwall_worker.runners.requests import Shell, TestRequest
from patchwall_worker.sandbox.protocol import Outcome

_KILLS = (signal.SIGKILL, signal.SIGTERM)
_SHELL_OFFSET = 128
"""A shell reports a child's signal as this plus its number."""
_KILLED_CHILD = (
    "signal: killed",
    "(signal: 9, SIGKILL",
    "signal=SIGKILL",
    "signal: 'SIGKILL'",
    "Killed signal terminated",
    "Subprocess killed",
)
"""How Go, Cargo, Jest, Node, GCC and CTest say it."""


def was_killed(outcome: Outcome) -> bool:
    """Whether a signal that none of our limits sent ended the command, or a program that it started."""
    if outcome.ok or outcome.stopped_by:
        return False
    by_status = -outcome.exit_code in _KILLS or outcome.exit_code - _SHELL_OFFSET in _KILLS
    return by_status or any(words in outcome.output for words in _KILLED_CHILD)


def drive(runner: Toolchain, shell: Shell, tree: Tree, request: TestRequest) -> TestRun:
    outcomes: list[Outcome] = []
    run = runner.test(replace(shell, on_outcome=outcomes.append), tree, request)
    return run.model_copy(update={"killed": True}) if any(map(was_killed, outcomes)) else run
