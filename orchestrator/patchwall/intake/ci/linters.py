"""The CI's type checks and linters, where the sandbox will have them."""

import re
import shlex
from collections.abc import Collection, Iterator

from patchwall.intake.ci.following import NODE_MANAGERS, script_call
from patchwall.intake.ci.jobs import Skipped, is_known, like, place_of
from patchwall.intake.ci.recipe import Value
from patchwall.intake.ci.shell import Command
from patchwall_core.config import EnvironmentConfig
from patchwall_core.tree import Tree
from patchwall_worker.languages.node import installers, package

_PYTHON = re.compile(
    r"(mypy|flake8|pylint|pycodestyle|pyflakes|ruff(?! format)"
    r"|(ruff format|black|isort).* --check\S*|ruff format.* --diff)( |$)"
)
_NODE = re.compile(
    r"(eslint|oxlint|xo|standard|stylelint|biome (ci|lint|check)|prettier.* (--check|-c|-l))( |$)"
)
_TYPESCRIPT = ("tsc", "vue-tsc", "tsgo")
"""The type check that is detected covers these."""
_OTHERS = re.compile(
    r"(pre-commit|prek|golangci-lint) run|(based)?pyright|cargo (clippy|fmt)|go vet|staticcheck"
)
_WRITES = re.compile(r" --(fix|write|apply|install-types|watch)(?![\w-])")
_PACKAGES = {"biome": "@biomejs/biome"}


def is_linter(command: Command) -> bool:
    line = command.line[:500]
    return command.program in _TYPESCRIPT or any(each.match(line) for each in (_PYTHON, _NODE, _OTHERS))


def checks(
    tree: Tree, root: str, toolchain: str, command: Command, installed: Collection[str]
) -> Iterator[Value | Skipped]:
    """`tree` is the project's, and `installed` names the Python packages of the command's job."""
    leaves = [each for each in command.walk() if not each.parts]
    own = (each for each in leaves if f"{each.folder}/".startswith(f"{root}/".lstrip("/")))
    if not any(is_linter(each) and each.program not in _TYPESCRIPT for each in own):
        return
    is_script = command.program in NODE_MANAGERS and all(map(is_linter, leaves))
    if command.parts and not (is_script and script_call(command)[1] in package.read(tree).get("scripts", ())):
        for part in command.parts:
            yield from checks(tree, root, toolchain, part, installed)
    elif why := next(
        filter(None, (_obstacle(tree, root, toolchain, each, installed) for each in leaves)), ""
    ):
        yield Skipped(like(command.source, command.line), why)
    else:
        name, words = _as_check(tree, command)
        check = {"command": shlex.join(words), **({"gate": False} if command.may_fail else {})}
        yield Value(("checks", name), check, place_of(command.source))


def _obstacle(tree: Tree, root: str, toolchain: str, command: Command, installed: Collection[str]) -> str:
    program = command.program
    if command.needs_secret:
        return "it needs a secret"
    if command.folder != root:
        return "it runs in another folder than the project's"
    if not (command.is_sure and is_known(command.line)) or (toolchain == "python" and "*" in command.line):
        return "what it checks is settled only when it runs"
    if _WRITES.search(command.line):
        return "it changes files"
    if toolchain == "python" and _PYTHON.match(command.line):
        return "" if program in installed else "the job does not say how it is installed"
    if toolchain == "node" and (_NODE.match(command.line) or program in _TYPESCRIPT):
        needed = "typescript" if program in _TYPESCRIPT else _PACKAGES.get(program, program)
        return "" if needed in package.required(package.read(tree)) else "package.json does not install it"
    return "the sandbox does not have it"


def _as_check(tree: Tree, command: Command) -> tuple[str, list[str]]:
    _, script, arguments = script_call(command)
    # Annotations for the CI system would hide the diagnostics from us.
    given = shlex.join(arguments if command.parts else command.words[1:])
    words = shlex.split(re.sub(r"--(output-format|format|reporter)[= ]git(hub|lab)\S*", "", given))
    if command.parts:
        manager = installers.chosen(tree, EnvironmentConfig())[0].program
        return script, [manager, "run", script, *["--"] * (manager == "npm" and bool(words)), *words]
    name = "ruff-format" if command.line.startswith("ruff format") else command.program
    return name, [*["npx"] * bool(_NODE.match(command.line)), command.program, *words]
