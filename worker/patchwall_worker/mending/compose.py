"""The services of the base's Compose files. Many such files are for production, so tests must ask first."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from patchwall_core.config import Config
from patchwall_core.config_services import MAX_SERVICES, is_host_name, kind_of
from patchwall_core.judging.suite import NO_SERVICE
from patchwall_core.trace.mends import Mend
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import BadYaml, listed, mapping, read_yaml
from patchwall_worker.mending.files import SAMPLES, read_variables, settable
from patchwall_worker.mending.symptoms import Symptoms, quoted
from patchwall_worker.runners.services import USUAL_PORTS

_FILE = re.compile(r"((?:[\w.-]+/){0,2})(?:docker-)?compose((?:[.-][\w-]+)*)\.ya?ml")
_PLACES = re.compile(r"((\.?(docker|compose|ci|devcontainer|dev|tests?|testing))/)*")
_WANTS_A_SERVICE = (
    rf"(?i){NO_SERVICE.pattern}|postgres|redis|mysql|mariadb|database|\b(DB|PG)_?(URL|HOST|DSN)"
)
_OF_A_SERVER = re.compile(r"(POSTGRES(QL)?|MYSQL|MARIADB|REDIS|VALKEY)_\w+")
_OF_A_CLIENT = re.compile(r"(^|_)(DB|DATABASE|POSTGRES(QL)?|PG[A-Z]*|REDIS|MYSQL|MARIADB|BROKER|DSN)(_|$)")
_VARIABLE = re.compile(r"\$(?:\$|(\w+)|\{(\w+)(?:(:?[-?+])([^{}]*))?\})")
_FIRST_SCRIPT = re.compile(r"/docker-entrypoint-initdb\.d(/[^/]+\.sql|/)?")
_MOST_FILES = 3


def compose_files(tree: Tree, root: str) -> list[str]:
    """Those of the project and then of the repository, and of each, those meant for tests first."""
    ranked = []
    for path in (path for path in tree if "compose" in path):
        is_own = bool(root) and path.startswith(f"{root}/")
        found = _FILE.fullmatch(path.removeprefix(f"{root}/") if is_own else path)
        if found and _PLACES.fullmatch(found[1]) and "override" not in found[2]:
            purpose = (not re.search(r"test|\bci\b", found[0]), "prod" in found[2], len(path))
            ranked.append((not is_own, purpose, path))
    return [path for *_, path in sorted(ranked)][:_MOST_FILES]


class ComposeFile:
    def __init__(
        self,
        tree: Tree,
        path: str,
        started: Collection[str] | None = None,
        given: Mapping[str, str] | None = None,
    ) -> None:
        """`started` and `given` are the names and the variables of `docker compose up`, if that is known."""
        self._tree, self._folder = tree, posixpath.dirname(path)
        samples = (read_variables(tree, posixpath.join(self._folder, name)) for name in (".env", *SAMPLES))
        self._variables = next(filter(None, samples), {}) | dict(given or {})
        # A file for tests or a developer often holds only what differs from the main one.
        main = re.sub(r"compose[^/]*(\.ya?ml)$", r"compose\1", path)
        self._services: dict[str, dict[str, Any]] = {}
        for layer in dict.fromkeys((main, re.sub(r"(\.ya?ml)$", r".override\1", path), path)):
            for name, table in mapping(read_yaml(tree, layer).get("services")).items():
                earlier, later = self._services.get(name, {}), mapping(table)
                variables = earlier.get("environment", {}) | self._environment(later)
                self._services[name] = earlier | later | {"environment": variables}
        if started is not None:
            self._services = self._started(started)

    def _started(self, names: Collection[str]) -> dict[str, dict[str, Any]]:
        wanted = set(names) or {name for name, table in self._services.items() if "profiles" not in table}
        fresh = set(wanted)
        while fresh:
            needs = (self._services.get(name, {}).get("depends_on") for name in fresh)
            fresh = {str(name) for each in needs for name in mapping(each) or listed(each)} - wanted
            wanted |= fresh
        return {name: table for name, table in self._services.items() if name in wanted}

    def images(self) -> dict[str, str]:
        """Of the services that are not built from the repository."""
        own = {name: table for name, table in self._services.items() if "build" not in table}
        return {name: image for name, table in own.items() if (image := self._expanded(table.get("image")))}

    def first_scripts(self, name: str) -> Iterator[str]:
        """The SQL files, and folders of them, that the service's image would run on a new database."""
        found: dict[str, str] = {}
        for entry in listed(self._services[name].get("volumes")):
            pair = [entry.get("source"), entry.get("target")] if isinstance(entry, dict) else [entry]
            source, target, *_ = [*":".join(map(self._expanded, pair)).split(":"), ""]
            path = posixpath.normpath(posixpath.join(self._folder, source))
            if _FIRST_SCRIPT.fullmatch(target) and (path in self._tree or self._tree.subtree(path).entries):
                found[target] = path if path in self._tree else f"{path}/"
        return map(found.__getitem__, sorted(found))

    def servers(self) -> dict[str, dict[str, Any]]:
        """In the shape of `[services]`."""
        found: dict[str, dict[str, Any]] = {}
        taken: set[int] = set()
        for name, table in self._services.items():
            image = self._expanded(table.get("image"))
            if not ((kind := kind_of(image)) and is_host_name(name)) or len(found) == MAX_SERVICES:
                continue
            ports = sorted(set(self._ports(table, USUAL_PORTS[kind])) - taken)
            taken.update(ports)
            networks = mapping(table.get("networks")).values()
            names = [table.get("container_name"), table.get("hostname")]
            names += [alias for network in networks for alias in listed(mapping(network).get("aliases"))]
            aliases = [alias for alias in dict.fromkeys(map(self._expanded, names)) if is_host_name(alias)]
            variables = {k: v for k, v in table["environment"].items() if _OF_A_SERVER.fullmatch(k)}
            if kind == "redis" and "bitnami" not in image:  # The official image reads no variable.
                command = " ".join(map(self._expanded, listed(table.get("command"))))
                password = re.search(r"--requirepass[ =]+[\"']?([^\s\"']+)", command)
                secret = password and self._expanded(password[1], table["environment"])
                variables = {"REDIS_PASSWORD": secret} if secret else {}
            settings = {"image": image, "ports": ports, "aliases": aliases, "variables": variables}
            found[name] = {key: value for key, value in settings.items() if value}
        return found

    def client_variables(self) -> dict[str, str]:
        """What tells the project's own container where the servers are."""
        own = [(name, table["environment"]) for name, table in self._services.items() if "build" in table]
        variables = min(own, key=lambda each: ("test" not in each[0], not each[1]))[1] if own else {}
        return {name: value for name, value in variables.items() if _OF_A_CLIENT.search(name)}

    def _ports(self, table: Mapping[str, Any], usual: int) -> Iterator[int]:
        for entry in listed(table.get("ports")):
            pair = [entry.get("published"), entry.get("target")] if isinstance(entry, dict) else [entry]
            found = re.search(rf"(?:^|:)(\d{{1,5}}):{usual}(/tcp)?$", ":".join(map(self._expanded, pair)))
            if found and 1024 <= int(found[1]) <= 65_535:
                yield int(found[1])

    def _environment(self, table: Mapping[str, Any]) -> dict[str, str]:
        found: dict[str, str] = {}
        for entry in listed(table.get("env_file")):
            name = self._expanded(entry.get("path") if isinstance(entry, dict) else entry)
            path = posixpath.normpath(posixpath.join(self._folder, name))
            present = (each for end in ("", ".example", ".sample") if (each := path + end) in self._tree)
            found |= read_variables(self._tree, next(present, ""))
        written = table.get("environment")
        split = (each.partition("=") for each in listed(written) if isinstance(each, str))
        for name, value in (mapping(written) or {k: v if sign else None for k, sign, v in split}).items():
            found[str(name)] = self._variables.get(name, "") if value is None else self._expanded(value)
        return {name: value for name, value in found.items() if value and value.isprintable()}

    def _expanded(self, text: object, variables: Mapping[str, str] | None = None) -> str:
        def value(match: re.Match[str]) -> str:
            given = (variables or self._variables).get(match[1] or match[2], "")
            if match[0] == "$$":
                return "$"
            if (sign := (match[3] or "").lstrip(":")) == "+":
                return given and match[4]
            return given or (match[4] if sign == "-" else "")

        return _VARIABLE.sub(value, text) if isinstance(text, str) else ""


def as_its_owner(name: str, service: Mapping[str, Any]) -> str:
    """The command that opens a service's database with all rights. Empty for Redis."""

    def setting(*keys: str) -> str:
        return str(next(filter(None, map(service.get("variables", {}).get, keys)), ""))

    if (kind := service.get("kind") or kind_of(service["image"])) == "postgres":
        user = setting("POSTGRES_USER") or "postgres"
        client = [f"PGPASSWORD={setting('POSTGRES_PASSWORD')}", "psql", "-qv", "ON_ERROR_STOP=1"]
        client += ["-h", name, "-p", "5432", "-U", user, "-d", setting("POSTGRES_DB") or user]
    else:
        client = [f"MYSQL_PWD={setting('MARIADB_ROOT_PASSWORD', 'MYSQL_ROOT_PASSWORD')}", "mysql"]
        client += ["--protocol=tcp", "-h", name, "-u", "root"]
        client += setting("MARIADB_DATABASE", "MYSQL_DATABASE").split()
    return "" if kind == "redis" else shlex.join(["env", *client])


def loading(name: str, service: Mapping[str, Any], scripts: Iterable[str], root: str) -> list[str]:
    """Commands for `test.prepare` that run SQL in a service. A patch may add such files or remove them."""
    client = as_its_owner(name, service)
    files = (
        shlex.quote(posixpath.relpath(f"/{p}", f"/{root}")) + "/*.sql" * p.endswith("/") for p in scripts
    )
    return [f'for sql in {each}; do [ ! -e "$sql" ] || {client} < "$sql"; done' for each in files if client]


def missing_services(symptoms: Symptoms, config: Config, tree: Tree) -> Iterator[Mend]:
    wants = symptoms.find(_WANTS_A_SERVICE) if symptoms.run else []
    for path in compose_files(tree, config.root) if wants else ():
        try:
            compose = ComposeFile(tree, path)
        except BadYaml:
            continue
        kinds = {service.server for service in config.services.values() if service.enabled}
        servers = compose.servers()
        new = {
            n: s for n, s in servers.items() if n not in config.services and kind_of(s["image"]) not in kinds
        }
        variables = settable(compose.client_variables(), config) if servers else {}
        cause = f"{quoted(wants[0])} ({path} declares services)"
        loads = [c for n in new for c in loading(n, new[n], compose.first_scripts(n), config.root)]
        keys: dict[str, Any] = {"services": new}
        keys |= {"test": {"prepare": [*loads, *(config.test.prepare or ())]}} if loads else {}
        if new:
            yield Mend.of(cause, keys)
        if variables and (new or kinds):
            yield Mend.of(cause, keys | {"environment": {"variables": variables}})
