"""A server at its usual port, for tests that knock there although no file of the project declares one."""

from collections.abc import Iterator

from patchwall_core.config import Config
from patchwall_core.config_services import Kind
from patchwall_core.judging.suite import NO_SERVICE
from patchwall_core.trace.mends import Mend
from patchwall_worker.mending.symptoms import Symptoms, quoted

_KNOCKS: dict[Kind, str] = {
    "redis": r"\b6379\b",
    "postgres": r"\b5432\b|/node_modules/pg(-pool)?/",
    "mysql": r"\b3306\b|connect to (local )?(MySQL )?server (on|through socket)|/node_modules/mysql2?/",
}
_LACKS: dict[Kind | None, dict[str, str]] = {
    "postgres": {
        "POSTGRES_USER": r'role "([\w.-]+)" does not exist',
        "POSTGRES_DB": r'database "([\w.-]+)" does not exist',
    },
    "mysql": {"MYSQL_DATABASE": r"Unknown database '([\w.-]+)'"},
}
"""What a server says of an account or a database that a developer would have made by hand."""


def usual_servers(symptoms: Symptoms, config: Config) -> Iterator[Mend]:
    present = {service.server: name for name, service in config.services.items() if service.enabled}
    for kind, name in present.items():
        unset = {k: v for k, v in _LACKS.get(kind, {}).items() if k not in config.services[name].variables}
        if found := {variable: m for variable, pattern in unset.items() for m in symptoms.find(pattern)[:1]}:
            variables = {variable: match[1] for variable, match in found.items()}
            yield Mend.of(quoted(next(iter(found.values()))), {"services": {name: {"variables": variables}}})
    refused = symptoms.find(f"(?i){NO_SERVICE.pattern}|connection to server") if symptoms.run else []
    absent = (kind for kind in _KNOCKS if kind not in present and kind not in config.services)
    if refused and (wanted := [kind for kind in absent if symptoms.find(_KNOCKS[kind])]):
        yield Mend.of(quoted(refused[0]), {"services": {kind: {"image": kind} for kind in wanted}})
