"""The commands that a named task stands for, in pyproject.toml, a justfile or a Taskfile."""

import posixpath
import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from patchwall.intake.ci.jobs import UNKNOWN, like, texts
from patchwall.intake.ci.shell import Command, Shell, assignments, joined, operands
from patchwall.intake.ci.sources import Sources
from patchwall_core.yaml_files import Scalar, listed, mapping
from patchwall_worker.languages.python.files import Table, parse_toml, string, strings, table

_JUST_VARIABLE = re.compile(r"""(?m)^(export +)?([\w-]+) *:= *(?:(["'])([^"'\n]*)\3 *$)?""")
_JUST_RECIPE = re.compile(r"(?m)^@?([\w-]++)([^:\n]*+):(?!=)([^#\n]*+).*+((?:\n(?:[ \t].*+|$))*+)")
_FIELD = re.compile(r"\{\{\s*+\.?((?:[^{}]|\{[^{}]*+\})*+)\}\}")


def _from_first_operand(words: Sequence[str], valued: str = "") -> list[str]:
    """A task's name, and its arguments."""
    return list(words[next(iter(operands(words, valued)), len(words)) :]) or [""]


def _tool(sources: Sources, command: Command, *keys: str) -> tuple[str, Table]:
    path = posixpath.join(command.folder, "pyproject.toml")
    sources.spend(len(text := sources.text(path)) // 10)
    return path, table(parse_toml(text), "tool", *keys)


def _setting(command: Command, variables: Mapping[str, Any], source: Scalar) -> Command:
    own = {name: like(source, value) for name, value in variables.items() if isinstance(value, str)}
    return replace(command, variables={**command.variables, **own})


def _with_arguments(script: str, arguments: Sequence[str]) -> str:
    """They take the place of `{args}` or `{args:default}`, and without that they come last."""
    given = shlex.join(arguments)
    filled, count = re.subn(r"\{args(?::([^{}]*))?\}", lambda field: given or field[1] or "", script)
    return filled if count else f"{script} {given}"


def _pyproject_task(
    sources: Sources, command: Command, keys: Sequence[str], words: Sequence[str], again: Sequence[str]
) -> Iterator[Command]:
    """A task is a command, a table that holds one, or a list of other tasks, which `again` starts."""
    (path, tasks), (name, *arguments) = _tool(sources, command, *keys), words
    task, source = tasks.get(name), sources.found_in(path, "", name, ".".join(keys))
    command = _setting(command, table(tasks, "_", "env") | table(task, "env"), source)
    for step in listed(mapping(task).get("sequence") or mapping(task).get("composite") or task):
        if isinstance(step, str) and step is not task:
            yield from Shell(command).commands(like(source, " ".join([*again, step])))
        elif (
            text := step if isinstance(step, str) else " ".join(strings(step, "cmd")) or string(step, "shell")
        ):
            yield from Shell(command).commands(like(source, _with_arguments(text, arguments)))


def poe(sources: Sources, command: Command) -> Iterator[Command]:
    return _pyproject_task(
        sources, command, ("poe", "tasks"), _from_first_operand(command.words[1:]), ["poe"]
    )


def pdm(sources: Sources, command: Command) -> Iterator[Command]:
    is_run, keys = command.words[1:2] == ("run",), ("pdm", "scripts")
    words = _from_first_operand(command.words[1 + is_run :], "-p|--venv")
    if words[0] in _tool(sources, command, *keys)[1]:
        yield from _pyproject_task(sources, command, keys, words, ["pdm", "run"])
    elif is_run and words[0]:
        yield command.running(*words)


def hatch(sources: Sources, command: Command) -> Iterator[Command]:
    if "run" not in command.words[:4]:
        return
    flags, rest = (
        command.words[1 : command.words.index("run")],
        command.words[command.words.index("run") + 1 :],
    )
    first, *arguments = _from_first_operand([word for word in rest if not word.startswith("+")])
    prefix, _, name = first.rpartition(":")
    wanted = prefix or (flags[-1] if flags[:1] in (("-e",), ("--env",)) else "default")
    path, environments = _tool(sources, command, "hatch", "envs")
    if own_file := sources.text(posixpath.join(command.folder, "hatch.toml")):
        path, environments = own_file.path, table(parse_toml(own_file), "envs")
    own, usual = table(environments, wanted.partition(".")[0]), table(environments, "default")
    settings, scripts = usual | own, table(usual, "scripts") | table(own, "scripts")
    source = sources.found_in(path, "", name, "scripts]")
    needed = [*strings(settings, "dependencies"), *strings(settings, "extra-dependencies")]
    needed += [f".[{extra}]" for extra in strings(settings, "features")]
    yield replace(command, words=("pip", "install", *needed), source=source)
    command = _setting(command, table(settings, "env-vars"), source)

    def expanded(name: str, arguments: Sequence[str], around: frozenset[str]) -> Iterator[Command]:
        for line in strings(scripts, name):
            sources.spend(len(line))
            outer = replace(command, may_fail=command.may_fail or line.startswith("- "))
            text = _with_arguments(line.removeprefix("- "), arguments)
            for each in Shell(outer).commands(like(source, re.sub(r"(?<!\$)\{[^{}]*\}", UNKNOWN, text))):
                is_script = each.words[0] in scripts.keys() - around
                yield from (
                    expanded(each.words[0], each.words[1:], around | {each.words[0]}) if is_script else [each]
                )

    if name in scripts:
        yield from expanded(name, arguments, frozenset([name]))
    elif name:
        yield command.running(name, *arguments)


def just(sources: Sources, command: Command) -> Iterator[Command]:
    paths = (posixpath.join(command.folder, name) for name in ("justfile", "Justfile", ".justfile"))
    file = next(filter(None, map(sources.text, paths)), Scalar(""))
    sources.spend(len(file))
    recipes = {recipe[1]: recipe for recipe in _JUST_RECIPE.finditer(file)}
    assigned = _JUST_VARIABLE.findall(file)
    values = {name: value if quote else UNKNOWN for _, name, quote, value in assigned}
    command = _setting(command, {name: values[name] for exports, name, *_ in assigned if exports}, file)
    words, overrides = assignments(_from_first_operand(command.words[1:], "-[fd]"), command.source)
    (name, *arguments), values = words or [""], values | overrides
    if not (recipe := recipes.get(name or next(iter(recipes), ""))):
        return
    for needed in re.findall(r"\(\s*+([\w-]++)[^()]*+\)|([\w-]+)", recipe[3]):
        yield command.running("just", "".join(needed))
    for sign, parameter, default in re.findall(
        r"""([*+]?)\$?([\w-]+)(?:=("[^"]*"|'[^']*'|\S+))?""", recipe[2]
    ):
        given, arguments = (arguments, []) if sign else (arguments[:1], arguments[1:])
        values[parameter] = shlex.join(given) or default.strip("\"'")
    body = _FIELD.sub(lambda field: values.get(field[1].strip(), UNKNOWN), textwrap.dedent(recipe[4]))
    line = 1 + file.count("\n", 0, recipe.start())
    body = re.sub(r"(?m)^[@-]+", "", like(file, body))
    # Each line has a shell of its own, unless the recipe is a script.
    for script in [body] if body.lstrip().startswith("#!") else re.split(r"(?<!\\)\n", body):
        yield from Shell(command).commands(Scalar(script, file.path, line))
        line += 1 + script.count("\n")
    yield from [command.running("just", *arguments)] * bool(arguments)


def task(sources: Sources, command: Command) -> Iterator[Command]:
    names = (
        f"{stem}.{suffix}" for stem in ("Taskfile", "taskfile", "Taskfile.dist") for suffix in ("yml", "yaml")
    )
    paths = (posixpath.join(command.folder, name) for name in names)
    file = sources.yaml(next((path for path in paths if path in sources.tree), ""))
    words, _, passed_on = shlex.join(command.words[1:]).partition(" -- ")
    for name in [word for word in words.split() if not re.match(r"-|\w+=", word)] or ["default"]:
        written = mapping(file.get("tasks")).get(name)
        own = written if isinstance(written, dict) else {"cmds": written}
        values = {"CLI_ARGS": passed_on, **texts(file.get("vars")), **texts(own.get("vars"))}

        def filled(text: Scalar, values: Mapping[str, str] = values) -> Scalar:
            return like(text, _FIELD.sub(lambda field: values.get(field[1].strip(), UNKNOWN), text))

        variables = {k: filled(v) for k, v in (texts(file.get("env")) | texts(own.get("env"))).items()}
        folder = joined(command.folder, texts(own).get("dir", ""))
        inner = replace(command, variables={**variables, **command.variables}, folder=folder)
        needed = ({"task": each} if isinstance(each, str) else each for each in listed(own.get("deps")))
        for step in (*needed, *listed(own.get("cmds", own.get("cmd")))):
            if other := texts(step).get("task"):
                yield command.running("task", other)
            elif script := step if isinstance(step, Scalar) else texts(step).get("cmd"):
                yield from Shell(inner).commands(filled(script))
