"""Runs the contract's commands while a sandbox is at hand. The review stage itself has none."""

from patchwall_core.privacy.secrets import redact_secrets
from patchwall_core.text import bounded
from patchwall_core.trace.review import CommandRecord
from patchwall_worker.context import StageContext
from patchwall_worker.workbench import Workbench

_OUTPUT_CHARACTERS = 1200


def run_commands(workbench: Workbench, context: StageContext) -> tuple[CommandRecord, ...]:
    config = context.trace.config
    if not (config.review.enabled and config.model.enabled):
        return ()
    records = []
    for command in context.trace.inputs.contract.reproduce:
        outcome = workbench.command("reproduce", context.patched, command)
        # Redact first: half a secret no longer looks like one.
        output = bounded(redact_secrets(outcome.output), _OUTPUT_CHARACTERS)
        records.append(
            CommandRecord(
                command=command, exit_code=outcome.exit_code, output=output, stopped_by=outcome.stopped_by
            )
        )
    return tuple(records)
