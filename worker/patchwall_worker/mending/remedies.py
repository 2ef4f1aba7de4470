"""Every mend that a failure of the base suggests."""

from collections.abc import Iterator
from datetime import UTC, datetime

from patchwall_core.trace.mends import Mend
from patchwall_worker.context import StageContext
from patchwall_worker.mending import compose, debian, files, node, preparations, servers
from patchwall_worker.mending.python import PythonMends
from patchwall_worker.mending.symptoms import Symptoms


def remedies(symptoms: Symptoms, context: StageContext) -> Iterator[Mend]:
    """Those that a failure names come before those that it only allows."""
    config, own = context.trace.config, context.project.inner(context.base)
    installs = config.toolchain if config.environment.setup is None else None
    day = context.trace.inputs.base_date
    day = day if day and day < datetime.now(UTC).date() else None
    python = PythonMends(symptoms, config, own, day) if installs == "python" else None
    yield from python.named() if python else ()
    yield from debian.missing_packages(symptoms, config)
    if without_ci := (context.part or context.trace).fallback:
        yield from debian.unknown_packages(symptoms, config, without_ci.environment.packages)
    yield from node.absent_tools(symptoms, config, own) if installs == "node" else ()
    yield from files.missing_folders(symptoms, config, own)
    yield from compose.missing_services(symptoms, config, context.base)
    yield from files.missing_variables(symptoms, config, own)
    yield from servers.missing_socket(symptoms, config) if symptoms.run else ()
    yield from servers.missing_client_library(symptoms, config)
    yield from servers.missing_accounts(symptoms, config)
    yield from servers.missing_tables(symptoms, config, own)
    yield from servers.usual_servers(symptoms, config, context.project.dependencies(context.base).values())
    yield from preparations.failing_step(symptoms, config, without_ci) if without_ci else ()
    yield from python.guessed() if python else ()
    yield from node.older_packages(symptoms, config, own, day) if day and installs == "node" else ()


def sources(context: StageContext) -> list[object]:
    """Changes with the dependencies, and with the files from which mends take values."""
    base, project = context.base, context.project
    paths = compose.compose_files(base, project.root) + [p for p in base if ".env" in p.rpartition("/")[2]]
    return [sorted(project.dependencies(base).items()), [base.entries[path].blob for path in paths]]
