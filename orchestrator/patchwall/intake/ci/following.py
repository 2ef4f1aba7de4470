"""Follows a job's commands into the repository's own scripts and task files."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from patchwall.intake.ci import python_tasks, task_files
from patchwall.intake.ci.jobs import UNKNOWN, Job, like
from patchwall.intake.ci.launchers import launched
from patchwall.intake.ci.shell import Command, Shell, assignments, joined, operands, values_of
from patchwall.intake.ci.sources import Sources
from patchwall_core.yaml_files import Scalar, mapping
from patchwall_worker.languages.common.makefile import NAMES
from patchwall_worker.runners.tally import json_object

NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SPELLINGS_OF_TEST = ("t", "tst", "it", "cit", "install-test", "install-ci-test")
_MOST_NESTED = 6
_MAKE_VARIABLE = re.compile(r"^(export +)?(\w+) *([:?+]*)= *(.*)", re.M)


def commands_of(sources: Sources, job: Job, root: str = "") -> Iterator[Command]:
    """Where another job decides a step's folder, as with a list of the changed packages, it is `root`."""
    lasting: dict[str, Scalar] = {}
    for step in job.steps:
        variables, folder = {**job.variables, **lasting, **step.variables}, joined("", step.folder)
        if UNKNOWN in folder and fnmatchcase(root, folder.replace(UNKNOWN, "?*")):
            folder = root
        may_fail = job.may_fail or step.may_fail
        shell = Shell(Command((), job.name, variables, folder, True, may_fail, step.needs_secret))
        for script in step.scripts:
            sources.spend(len(script))
            yield from followed(sources, shell.commands(script))
        lasting |= shell.lasting


def followed(sources: Sources, commands: Iterable[Command], depth: int = 0) -> Iterator[Command]:
    for outer in commands:
        sources.spend(sum(map(len, outer.words)) + 10 * len(outer.variables))
        for command in launched(outer):
            calls = _CALLERS.get(command.program, _script)(sources, command) if depth < _MOST_NESTED else ()
            yield replace(command, parts=tuple(followed(sources, calls, depth + 1)))


def _script(sources: Sources, command: Command) -> Iterator[Command]:
    if command.program in ("sh", "bash"):
        yield from Shell(command).commands(like(command.source, command.words[-1]))
    elif "/" in command.words[0] or command.program.endswith(".sh"):
        script = sources.text(joined(command.folder, command.words[0]))
        is_shell = script.path.endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", script)
        if is_shell and command.program not in ("gradlew", "mvnw", "configure"):
            sources.spend(len(script))
            yield from Shell(command, command.words[1:]).commands(script)


def script_call(command: Command) -> tuple[str, str, tuple[str, ...]]:
    """For a package manager's command: the folder, the script or program that it names, and its arguments."""
    folders = ("--prefix", "-C", "--dir", "--cwd")
    places = operands(
        command.words, "|".join([*folders, "--filter", "-F", "-w" * (command.program == "npm")])
    )[1:]
    places = places[1:] if places and command.words[places[0]] in ("run", "run-script") else places
    if not places:
        return command.folder, "", ()
    folder = joined(command.folder, "".join(values_of(command.words[: places[0]], *folders)[:1]))
    name = command.words[places[0]]
    return (
        folder,
        "test" if name in _SPELLINGS_OF_TEST and "run" not in command.words else name,
        tuple(w for w in command.words[places[0] + 1 :] if w != "--"),
    )


def _package_script(sources: Sources, command: Command) -> Iterator[Command]:
    folder, name, arguments = script_call(command)
    path = posixpath.join(folder, "package.json")
    scripts = mapping(json_object(sources.text(path)).get("scripts"))
    if name in ("install", "ci", "clean-install", "add", "publish") and "run" not in command.words:
        return
    if name and name not in scripts and command.program != "npm":
        yield command.running(name, *arguments)
    for each in (f"pre{name}", name, f"post{name}") if name in scripts else ():
        if isinstance(text := scripts.get(each), str):
            script = sources.found_in(
                path, f"{text} {shlex.join(arguments if each == name else ())}", f'"{each}":'
            )
            yield from Shell(replace(command, folder=folder)).commands(script)


def _make(sources: Sources, command: Command) -> Iterator[Command]:
    folder = joined(command.folder, "".join(values_of(command.words, "-C")[:1]))
    paths = (posixpath.join(folder, name) for name in (*values_of(command.words, "-f"), *NAMES))
    file = next(filter(None, map(sources.text, paths)), Scalar(""))
    sources.spend(len(file))
    # Lines keep their numbers: what continues a line is moved up, and a tab is left in its place.
    text = re.sub(
        r"(?m)^(?:.*\\\n)++.*", lambda m: m[0].replace("\\\n", " ") + "\n\t" * m[0].count("\n"), file
    )
    words = [command.words[place] for place in operands(command.words, "-[Cf]")[1:]]
    given = assignments([word for word in words if "=" in word], command.source)[1]
    values, exported = {"MAKE": "make", "CURDIR": "$$PWD", **command.variables}, dict(given)
    for exports, name, kind, value in _MAKE_VARIABLE.findall(text):
        if kind != "?" or name not in values:
            values[name] = f"{values.get(name, '')} {value}" if kind == "+" else value
        if exports:
            exported[name] = sources.found_in(
                file.path, _make_text(sources, values[name], values | given), name
            )
    rules = list(
        re.finditer(
            r"(?m)^([^\s#:=][^#:=\n]*):(?!:?=)([^#\n]*)((?:\n(?:\t.*|#.*|if.*|else.*|endif|$))*+)", text
        )
    )
    by_name = {name: rule for rule in rules for name in rule[1].split()}
    outer = replace(command, folder=folder, variables={**command.variables, **exported})

    def recipe(target: str, depth: int) -> Iterator[Command]:
        if depth > _MOST_NESTED or not (rule := by_name.pop(target, None)):
            return
        for needed in _make_text(sources, rule[2], values | given).split():
            yield from recipe(needed, depth + 1)
        is_sure = outer.is_sure and "\nif" not in rule[3]
        for number, line in enumerate(rule[3].split("\n"), 1 + text.count("\n", 0, rule.start())):
            if line.startswith("\t"):
                script = _make_text(sources, line, values | given).lstrip("\t @+")
                inner = replace(outer, is_sure=is_sure, may_fail=outer.may_fail or script.startswith("-"))
                yield from Shell(inner).commands(Scalar(script.lstrip("-@"), file.path, number))

    targets = [word for word in words if "=" not in word and not word.isdigit()]
    for target in targets or [name for name in by_name if name[0] != "." and "%" not in name][:1]:
        yield from recipe(target, 0)


def _make_text(sources: Sources, text: str, values: dict[str, str], depth: int = 0) -> str:
    def value(reference: re.Match[str]) -> str:
        name = reference[0][2:-1]
        if reference[0] == "$$" or not re.fullmatch(r"\w+", name) or depth > _MOST_NESTED:
            return "$" if reference[0] == "$$" else UNKNOWN
        return _make_text(sources, values.get(name, ""), values, depth + 1)

    sources.spend(len(text))
    return re.sub(r"\$\$|\$\((?:[^()]|\([^()]*+\))*+\)|\$\{\w+\}|\$[@<^]", value, text)


_CALLERS: dict[str, Callable[[Sources, Command], Iterable[Command]]] = {
    **dict.fromkeys(NODE_MANAGERS, _package_script),
    "make": _make,
    "tox": python_tasks.tox,
    "nox": python_tasks.nox,
    "poe": task_files.poe,
    "pdm": task_files.pdm,
    "hatch": task_files.hatch,
    "just": task_files.just,
    "task": task_files.task,
}
