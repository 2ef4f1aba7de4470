"""An account or a database that the tests ask a declared server for."""

from collections.abc import Iterator

from patchwall_core.config import Config
from patchwall_core.config_services import Kind
from patchwall_core.trace.mends import Mend
from patchwall_worker.mending.symptoms import Symptoms, quoted

_LACKS: dict[Kind | None, dict[str, str]] = {
    "postgres": {
        "POSTGRES_USER": r'role "([\w.-]+)" does not exist',
        "POSTGRES_DB": r'database "([\w.-]+)" does not exist',
    },
    "mysql": {"MYSQL_DATABASE": r"Unknown database '([\w.-]+)'"},
}
"""What a server says of an account or a database that a developer would have made by hand."""


def missing_accounts(symptoms: Symptoms, config: Config) -> Iterator[Mend]:
    present = {service.server: name for name, service in config.services.items() if service.enabled}
    for kind, name in present.items():
        unset = {k: v for k, v in _LACKS.get(kind, {}).items() if k not in config.services[name].variables}
        if found := {variable: m for variable, pattern in unset.items() for m in symptoms.find(pattern)[:1]}:
            variables = {variable: match[1] for variable, match in found.items()}
            yield Mend.of(quoted(next(iter(found.values()))), {"services": {name: {"variables": variables}}})
