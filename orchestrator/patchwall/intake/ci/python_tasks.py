"""The commands that tox's environments and nox's sessions stand for."""

import ast
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from patchwall.intake.ci.jobs import UNKNOWN, is_known
from patchwall.intake.ci.shell import Command, Shell, joined, values_of
from patchwall.intake.ci.sources import Sources
from patchwall_core.yaml_files import Scalar, listed
from patchwall_worker.languages.python.factors import MOST_NAMES, if_it_applies, spelt_out
from patchwall_worker.languages.python.files import (
    Table,
    module_of,
    parse_ini,
    parse_toml,
    string,
    strings,
    table,
)
from patchwall_worker.sandbox.protocol import WORK

_SUBSTITUTION = re.compile(r"\{([^{}]*)\}")


def _asked(command: Command, flags: Sequence[str], variables: Sequence[str]) -> list[str]:
    given = values_of(command.words, *flags) or [command.variables.get(name, "") for name in variables]
    return [name for each in given for name in each.split(",") if name][:20]


def _passed_on(command: Command) -> tuple[str, ...]:
    return command.words[command.words.index("--") + 1 :] if "--" in command.words else ()


def _tox_sections(sources: Sources, folder: str) -> tuple[str, Table]:
    """The file, and its environments under the names that tox.ini would give them."""
    for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
        text = sources.text(path := posixpath.join(folder, name))
        settings = parse_toml(text) if name.endswith(".toml") else {}
        settings = table(settings, "tool", "tox") if name == "pyproject.toml" else settings
        sections = parse_ini(string(settings, "legacy_tox_ini") if name.endswith(".toml") else text)
        sections = sections | {f"testenv:{key}": each for key, each in table(settings, "env").items()}
        sections |= {"testenv": settings["env_run_base"]} if "env_run_base" in settings else {}
        if any(section.startswith("testenv") for section in sections):
            return path, sections
    return "", {}


def _as_line(entry: Any, passed_on: Sequence[str]) -> str:
    """A command of tox's TOML form is a list, in which a table may stand for the arguments."""
    if not isinstance(entry, list):
        return entry if isinstance(entry, str) else UNKNOWN
    words: list[str] = []
    for word in entry:
        is_arguments = string(word, "replace") == "posargs"
        words += (passed_on or strings(word, "default")) if is_arguments else [_as_line(word, ())]
    return " ".join(word if "{posargs" in word else shlex.quote(word) for word in words)


def tox(sources: Sources, command: Command) -> Iterator[Command]:
    path, sections = _tox_sections(sources, command.folder)
    for name in _asked(command, ("-e", "-f"), ("TOXENV", "TOX_ENV")) or ["py"]:
        yield from _ToxEnvironment(sources, command, path, sections, name).commands()


class _ToxEnvironment:
    def __init__(self, sources: Sources, command: Command, path: str, sections: Table, name: str) -> None:
        self._sources, self._command, self._path, self._sections = sources, command, path, sections
        self._factors, self._settings = set(name.split("-")), table(sections, "testenv")
        self._heading = f"{name}]"
        for section in sections:
            self._spend(section)
            if section.startswith("testenv:") and name in spelt_out(section.removeprefix("testenv:")):
                self._settings |= table(sections, section)

    def _spend(self, text: str) -> None:
        """Each comma in braces may double the names that the text stands for."""
        commas = sum(choices.count(",") for choices in _SUBSTITUTION.findall(text))
        self._sources.spend(len(text) * min(2**commas, MOST_NAMES))

    def _lines(self, settings: Table, *keys: str, depth: int = 0) -> Iterator[Scalar]:
        value = next((settings[key] for key in keys if key in settings), None)
        entries = (
            [f"{k}={v}" for k, v in value.items() if isinstance(v, str)] if isinstance(value, dict) else value
        )
        entries = entries.replace("\\\n", " ").splitlines() if isinstance(entries, str) else listed(entries)
        for entry in filter(None, entries):
            line = _as_line(entry, _passed_on(self._command)).strip()
            self._spend(line)
            if not (text := if_it_applies(line, self._factors)):
                continue
            if (other := re.fullmatch(r"\{\[(.+)\](\w+)\}", text)) and depth < 4:
                yield from self._lines(table(self._sections, other[1]), other[2], depth=depth + 1)
            else:
                text = _SUBSTITUTION.sub(self._substitute, _SUBSTITUTION.sub(self._substitute, text))
                yield self._sources.found_in(
                    self._path, text, line[:40] if line == entry else f"\n{keys[0]}", self._heading
                )

    def _substitute(self, field: re.Match[str]) -> str:
        name, _, rest = field[1].partition(":")
        if name == "posargs":
            return shlex.join(_passed_on(self._command)) or rest
        if name == "env":
            variable, has_default, default = rest.partition(":")
            return self._command.variables.get(variable, default if has_default else UNKNOWN)
        root = posixpath.join(WORK, self._command.folder).rstrip("/")
        known = {"toxinidir": root, "toxroot": root, "envpython": "python", "/": "/"}
        return known.get(name.replace("_", ""), UNKNOWN)

    def commands(self) -> Iterator[Command]:
        settings, outer = self._settings, self._command
        for key, spelling in (("deps", "{}"), ("extras", ".[{}]"), ("dependency_groups", "--group={}")):
            for line in self._lines(settings, key):
                plain = re.sub(r"\s#.*", "", line)
                names = [plain] if key == "deps" else [spelling.format(n.strip()) for n in plain.split(",")]
                words = plain.split() if plain.startswith("-") else names
                yield replace(outer, words=("pip", "install", *words), source=line)
        variables = dict(outer.variables)
        for line in self._lines(settings, "set_env", "setenv"):
            name, _, value = line.partition("=")
            variables[name.strip()] = Scalar(value.strip(), line.path, line.line)
        folder = joined(outer.folder, next(self._lines(settings, "change_dir", "changedir"), ""))
        for line in (*self._lines(settings, "commands_pre"), *self._lines(settings, "commands")):
            inner = replace(
                outer, variables=variables, folder=folder, may_fail=outer.may_fail or line[:1] == "-"
            )
            yield from Shell(inner).commands(Scalar(line.lstrip("-! "), line.path, line.line))


def nox(sources: Sources, command: Command) -> Iterator[Command]:
    path = posixpath.join(command.folder, "noxfile.py")
    module = module_of(sources.tree, path) if sources.text(path) else None
    asked = _asked(command, ("-s", "-e", "--session", "--sessions"), ("NOXSESSION",))
    names = {re.split(r"[-(]", name)[0] for name in asked} | {name.replace("-", "_") for name in asked}
    for function in module.body if module else ():
        if isinstance(function, ast.FunctionDef) and function.name in (names or ("test", "tests")):
            always = {id(each.value) for each in function.body if isinstance(each, ast.Expr)}
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            for call in sorted(calls, key=lambda call: call.lineno):
                sources.spend()
                yield from _session_call(command, call, path, is_sure=id(call) in always)


def _session_call(command: Command, call: ast.Call, path: str, *, is_sure: bool) -> Iterator[Command]:
    def text(node: ast.expr | None) -> str:
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN

    method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    if method not in ("install", "run", "run_install", "run_always"):
        return
    words = ["pip", "install"] * (method == "install")
    for argument in call.args:
        is_passed_on = isinstance(argument, ast.Starred) and getattr(argument.value, "attr", "") == "posargs"
        words += _passed_on(command) if is_passed_on else [text(argument)]
    variables = dict(command.variables)
    for given in (each.value for each in call.keywords if each.arg == "env"):
        if isinstance(given, ast.Dict):
            pairs = zip(map(text, given.keys), given.values, strict=True)
            variables |= {
                key: Scalar(text(value), path, value.lineno) for key, value in pairs if is_known(key)
            }
    source = Scalar(" ".join(words), path, call.lineno)
    yield replace(
        command, words=tuple(words), source=source, variables=variables, is_sure=command.is_sure and is_sure
    )
