"""One step of the CI that does not work here should not cost the project all the others."""

from collections.abc import Iterator

from patchwall_core.config import Config
from patchwall_core.trace.mends import Mend
from patchwall_worker.mending.symptoms import Symptoms
from patchwall_worker.project import PREPARING


def failing_step(symptoms: Symptoms, config: Config, without_ci: Config) -> Iterator[Mend]:
    if without_ci.test.prepare is not None or not (run := symptoms.run) or run.stopped_by or run.killed:
        return
    commands = config.test.prepare or ()
    for found in symptoms.find(PREPARING.format(r"(\d{1,3})"))[-1:]:
        others = [command for number, command in enumerate(commands, 1) if number != int(found[1])]
        yield Mend.of(symptoms.cause, {"test": {"prepare": others}})
