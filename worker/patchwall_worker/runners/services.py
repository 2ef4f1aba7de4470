"""The servers that a project's tests talk to. They run inside the tests' own sandbox, on its loopback."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from patchwall_core.config_services import Kind, ServiceConfig, image_name
from patchwall_core.errors import EnvironmentFailed
from patchwall_core.judging.whole_runs import decisive_line
from patchwall_core.trace.verdict import Attention
from patchwall_worker.runners.requests import Shell
from patchwall_worker.sandbox.protocol import TOOLS, Environment, Outcome

LOCALHOST = "127.0.0.1"
USUAL_PORTS: dict[Kind, int] = {"postgres": 5432, "redis": 6379, "mysql": 3306}
_TOOL = ("python3", "-I", "-S", "-B", f"{TOOLS}/services_tool.py")
_SOURCES = {
    "postgres": ("postgresql", "postgresql"),
    "redis": ("redis-server", "redis-server"),
    "valkey": ("valkey-server", "redis-server"),
    "mysql": ("mysql-server", "mariadb-server"),
    "mariadb": ("", "mariadb-server"),
}
"""Each server's package on conda-forge and in Debian."""


def declared_version(service: ServiceConfig) -> str:
    """The release series in an image's tag: two numbers for MySQL and MariaDB, and otherwise one."""
    tag = (service.image or "").rpartition("/")[2].partition("@")[0].partition(":")[2]
    series = r"\d+(?:\.\d+)?" if service.server == "mysql" else r"\d+"
    found = re.search(r"\bpg(\d+)", tag) or re.match(f"v?({series})", tag)
    return found[1] if found else ""


class Services:
    def __init__(self, declared: Mapping[str, ServiceConfig]) -> None:
        self._wanted = {name: (s, s.server) for name, s in declared.items() if s.enabled and s.server}
        self._versions: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._wanted)

    def added_to(self, environment: Environment) -> Environment:
        if not self:
            return environment
        hosts = {
            host: self._address(name)
            for name, (service, _) in self._wanted.items()
            for host in (name, *service.aliases)
            if host != "localhost"
        }
        plan = map(self._described, self._wanted)
        packages = (*environment.packages, *(each["package"] for each in plan if not each["conda"]))
        setup = (*environment.setup, shlex.join([*_TOOL, "install", self._plan()]))
        images = {name: service.image for name, (service, _) in self._wanted.items() if service.image}
        own = {"packages": packages, "setup": setup, "hosts": hosts, "server_images": images}
        return environment.model_copy(update=own)

    def serving(self, shell: Shell) -> Shell:
        return (
            ServedShell(
                shell.sandbox,
                shell.deadline,
                shell.cwd,
                shell.on_outcome,
                watches=shell.watches,
                services=self,
            )
            if self
            else shell
        )

    def around(self, argv: Sequence[str]) -> list[str]:
        return [
            "sh",
            "-c",
            f'{shlex.join([*_TOOL, "start", self._plan()])} </dev/null && exec "$@"',
            "sh",
            *argv,
        ]

    def after_start(self, outcome: Outcome) -> Outcome:
        """The command's own outcome. The first line was written before it began, so it cannot be forged."""
        first, _, rest = outcome.output.partition("\n")
        told = json.loads(first) if first.startswith("{") and first.endswith("}") else {}
        if "versions" in told:
            self._versions = told["versions"]
            return replace(outcome, output=rest)
        if outcome.stopped_by or outcome.exit_code < 0:
            return outcome
        log, name = told.get("log", outcome.output), told.get("failed") or ", ".join(self._wanted)
        raise EnvironmentFailed(
            f"The service {name} did not start: {decisive_line(log)}",
            "Correct its table under [services] in patchwall.toml, or set it to false there.",
            log,
        )

    def notes(self) -> Iterator[Attention]:
        for name, version in self._versions.items():
            service = self._wanted[name][0]
            if (declared := declared_version(service)) and not f"{version}.".startswith(f"{declared}."):
                message = f"The service {name} ran version {version}, since {service.image} could not be had."
                yield Attention(kind="service_version", message=message)

    def _address(self, name: str) -> str:
        """Of several of a kind, localhost goes to the one that asks for the usual port, or for none."""
        kind = self._wanted[name][1]
        rivals = {other: service for other, (service, its) in self._wanted.items() if its == kind}
        owner = max(rivals, key=lambda n: (USUAL_PORTS[kind] in rivals[n].ports, not rivals[n].ports))
        return LOCALHOST if name == owner else f"127.0.1.{list(self._wanted).index(name) + 1}"

    def _plan(self) -> str:
        return json.dumps([self._described(name) for name in self._wanted])

    def _described(self, name: str) -> dict[str, Any]:
        service, kind = self._wanted[name]
        product = image_name(service.image or "")
        conda, package = _SOURCES.get(product, _SOURCES[kind])
        addresses = [*((LOCALHOST, port) for port in service.ports), (self._address(name), USUAL_PORTS[kind])]
        return {
            "name": name,
            "kind": kind,
            "image": service.image or "",
            "version": declared_version(service),
            "variables": service.variables,
            "addresses": list(dict.fromkeys(addresses)),
            "conda": conda,
            "extensions": [product] if product in ("pgvector", "postgis") else [],
            "client": ["mysql-client"] if kind == "mysql" else [],
            "package": package,
        }


@dataclass(frozen=True)
class ServedShell(Shell):
    """Each command finds the services up. Their data lasts until the sandbox's next reset."""

    services: Services = field(kw_only=True)

    def run(
        self,
        argv: Sequence[str],
        *,
        variables: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        preload: str | None = None,
    ) -> Outcome:
        served = super().run(self.services.around(argv), variables=variables, stdin=stdin)
        return self.services.after_start(served)
