"""The servers that a job's steps start: by an action, with Docker, or on the CI's own machine."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from patchwall.intake.ci.jobs import Service, is_known, like
from patchwall.intake.ci.shell import Command, assignments, joined, operands, values_of
from patchwall_core.config_services import image_name, kind_of
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import BadYaml, Scalar
from patchwall_worker.mending.compose import ComposeFile
from patchwall_worker.runners.services import USUAL_PORTS

_PRODUCT = re.compile(r"postgres(ql)?|postgis|mysql|mariadb|redis|valkey")
_SETTINGS = {"user": "USER", "username": "USER", "password": "PASSWORD", "rootpassword": "ROOT_PASSWORD"}
_COMPOSE_VALUED = r"-[fpt]|--(file|project-name|profile|env-file|timeout|wait-timeout|pull|scale)"
_RUN_SWITCHES = r"-[dit]+|--(detach|rm|init|privileged|read-only|interactive|tty)|.*=.*"
_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")


def of_action(name: Scalar, inputs: Mapping[str, Scalar]) -> Service | None:
    """Such actions are named for their server, and their inputs differ only in their spelling."""
    own = name.partition("/")[2]
    if not (product := _PRODUCT.search(own)) or re.search(r"cli|migrat|backup|dump|lint|cluster", own):
        return None
    given = {re.sub(rf"{_PRODUCT.pattern}|host|[^a-z]", "", k.lower()): v for k, v in inputs.items()}
    kind, version = str(kind_of(product[0])), given.get("version", "")
    image = given.get("distribution", product[0]) + f":{version}" * bool(re.fullmatch(r"\d[\d.]*", version))
    settings = _SETTINGS | dict.fromkeys(("db", "database"), "DB" if kind == "postgres" else "DATABASE")
    variables = {f"{kind.upper()}_{settings[key]}": value for key, value in given.items() if key in settings}
    port = given.get("port", "")
    return Service(kind, like(name, image), variables, (int(port),) if port.isdecimal() else ())


def started_by(tree: Tree, command: Command) -> Iterator[Service]:
    if command.line.startswith("docker run "):
        yield from _container(command)
    elif re.match(r"docker[ -]compose ", command.line):
        yield from _composed(tree, command)
    else:
        yield from _on_the_machine(command)


def _container(command: Command) -> Iterator[Service]:
    words = command.words[2:]
    if not (places := operands(words, f"(?!({_RUN_SWITCHES})$)-.+")):
        return
    flags, image = words[: places[0]], like(command.source, words[places[0]])
    if kind := kind_of(image):
        variables = assignments([v for v in values_of(flags, "-e", "--env") if "=" in v], command.source)[1]
        published = " ".join(values_of(flags, "-p", "--publish"))
        ports = {int(port) for port in re.findall(rf"\b(\d{{1,5}}):{USUAL_PORTS[kind]}\b", published)}
        name = next(iter(values_of(flags, "--name")), image_name(image))
        # With a command of its own that is no option, the image serves as a client.
        if all(
            word.startswith("-") or "server" in word or word == kind for word in words[places[0] + 1 :][:1]
        ):
            yield Service(name, image, variables, tuple(ports - {USUAL_PORTS[kind]}))


def _composed(tree: Tree, command: Command) -> Iterator[Service]:
    words = command.words[1 + (command.program == "docker") :]
    action, *names = [words[place] for place in operands(words, _COMPOSE_VALUED)] or [""]
    usual = (posixpath.join(folder, name) for folder in (command.folder, "") for name in _COMPOSE_FILES)
    given = [joined(command.folder, path) for path in reversed(values_of(words, "-f", "--file"))]
    path = next((path for path in given or usual if path in tree), None)
    if not path or action not in ("up", "start"):
        return
    try:
        compose = ComposeFile(tree, path, names, {k: v for k, v in command.variables.items() if is_known(v)})
    except BadYaml:
        return
    servers = compose.servers()
    for name, image in compose.images().items():
        table = servers.get(name, {})
        variables = {key: like(command.source, value) for key, value in table.get("variables", {}).items()}
        ports, aliases = (tuple(table.get(key, ())) for key in ("ports", "aliases"))
        scripts = tuple(compose.first_scripts(name))
        yield Service(name, like(command.source, image), variables, ports, aliases, scripts)


def _on_the_machine(command: Command) -> Iterator[Service]:
    """Debian starts a server as it installs it."""
    starts = command.program in ("systemctl", "service") and {"start", "restart"} & set(command.words)
    installs = command.program in ("apt", "apt-get") and "install" in command.words
    for word in command.words[1:] if starts or installs else ():
        found = re.fullmatch(
            r"(?:default-)?(redis|postgresql|mysql|mariadb)(-server|-\d+)?(\.service)?", word
        )
        if found and (kind := kind_of(found[1])):
            # GitHub's machines come with a MySQL that has this password.
            variables = {"MYSQL_ROOT_PASSWORD": like(command.source, "root")} if starts else {}
            yield Service(kind, like(command.source, found[1]), variables if kind == "mysql" else {})


def added(tree: Tree, declared: Sequence[Service], commands: Sequence[Command]) -> list[Service]:
    """A server of a kind that is there already would take its port, unless it asks for another."""
    found = list(declared)
    for service in (
        each for command in commands for part in command.walk() for each in started_by(tree, part)
    ):
        is_rival = not service.ports and service.kind and any(service.kind == other.kind for other in found)
        if not (is_rival or any(service.name == other.name for other in found)):
            found.append(service)
    return found[len(declared) :]
