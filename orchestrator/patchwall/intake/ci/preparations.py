"""The steps before the tests that also work in the sandbox, as commands for `test.prepare`."""

import re
import shlex
from collections.abc import Mapping

from patchwall.intake.ci import needs
from patchwall.intake.ci.jobs import Job, Service, is_known
from patchwall.intake.ci.recipe import Value
from patchwall.intake.ci.shell import Command, joined, values_of
from patchwall_core.tree import Tree

_FILE_COMMANDS = ("mkdir", "cp", "touch")
_BY_NPX = ("knex", "sequelize", "drizzle-kit")
_PREPARES = re.compile(r"manage\.py (?!test|run|.*(server|worker))")
_PREPARES_DATABASE = re.compile(
    r"(alembic upgrade|flask db upgrade|createdb|createuser|psql|mysql)( |$)"
    r"|(npm|pnpm|yarn) (run )?\S*(migrat|seed)|(knex|sequelize|drizzle-kit) \S*(migrate|seed)"
    r"|go run \S+ \S*migrat"
    r"|(python3?|node) [\w./-]*(init|seed|migrat|create|schema)[\w-]*\.(py|[cm]?js)( |$)"
)


def preparation(tree: Tree, root: str, job: Job, command: Command, test: Command) -> str | None:
    """None for a command of another kind. The variables of `test` are set for every command anyway."""
    if command.stays_running or not (command.is_sure and is_known(command.line)):
        return None
    given = command.input_file
    if command.needs_secret or command.folder != root or (given and joined(root, given) not in tree):
        return None
    if command.program in (*_FILE_COMMANDS, "mv"):
        return _on_files(tree, root, command)
    words, databases = (
        list(command.words),
        [each for each in job.services if each.kind in ("postgres", "mysql")],
    )
    served = {"5432", "3306", *(str(port) for service in databases for port in service.ports)}
    # Another port is that of a server which the job starts by itself, and we do not.
    ports = {port for port in values_of(words, "-p", "-P", "--port") if port.isdecimal()}
    has_database = databases and ports <= served
    start = command.line[:500]
    if not (_PREPARES.match(start) or (has_database and _PREPARES_DATABASE.match(start))):
        return None
    shared = _variables(job, test)
    own = _login(command, databases) | shared | _variables(job, command)
    settings = [f"{name}={value}" for name, value in own.items() if shared.get(name) != value]
    launcher = ["python"] if command.program.endswith(".py") else ["npx"] * (command.program in _BY_NPX)
    words += ["--protocol=tcp"] * (command.program == "mysql")
    line = shlex.join([*["env"] * bool(settings), *settings, *launcher, *words])
    return f"{line} < {shlex.quote(given)}" if given else line


def _on_files(tree: Tree, root: str, command: Command) -> str | None:
    """A move becomes a copy, since the tests of a tree are to see all of its files."""
    program, words = command.program.replace("mv", "cp"), command.words[1:]
    paths = [joined(root, word) for word in words if not word.startswith("-")]
    is_plain = paths and not any(
        re.search(r"^\.\.|[~*{]|(?i:report|result|cover|artifact)", p) for p in paths
    )
    if not is_plain or (program == "cp" and not all(path in tree for path in paths[:-1])):
        return None
    return shlex.join(
        ["mkdir", "-p", *(w for w in words if w != "-p")] if program == "mkdir" else [program, *words]
    )


def _variables(job: Job, command: Command) -> dict[str, str]:
    return {
        each.keys[-1]: str(each.value) for each in needs.variables(job, command) if isinstance(each, Value)
    }


def _login(command: Command, databases: list[Service]) -> dict[str, str]:
    """On the CI's machine or in the server's container, a client gets in by a socket that we do not have."""
    server = next((each for each in databases if each.kind == "postgres"), None)
    if not server or command.program not in ("psql", "createdb", "createuser"):
        return {}
    given: Mapping[str, str] = server.variables
    login = {"PGHOST": "localhost", "PGUSER": given.get("POSTGRES_USER", "postgres")}
    login["PGPASSWORD"] = given.get("POSTGRES_PASSWORD", "")
    return {name: str(value) for name, value in login.items() if value and is_known(value)}
