"""Looks through programs that only start another, and spells every Python install as pip's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from patchwall.intake.ci.jobs import UNKNOWN
from patchwall.intake.ci.shell import Command, assignments, joined, operands, values_of

_UV_FLAGS = (
    r"-[pwE]|--(python|extra|(only-|no-)?group|with(-\w+)?|from|project|directory|package|env-file|resolution"
    r"|index|no-extra|exclude-newer|prerelease)"
)
_LAUNCHERS = {
    r"sudo": r"-[ug]",
    r"env|time|exec|nice|command|cross-env|corepack(?= (pnpm|yarn|npm))": r"-[un]",
    r"timeout \S+": "",
    r"docker(-compose| compose)? exec (-\S+ )*\S+(?= (psql|createdb|createuser|mysql) )": "",
    r"xvfb-run": r"-[sn]",
    r"(poetry|pipenv) run": "",
    r"uv run|uvx|uv tool run|pipx run": _UV_FLAGS + "|--spec",
    r"(python[\d.]*|pypy3?)(?= (-\S+ |-[XW] \S+ )*(-m|\S*manage\.py|\S*tests?\.py))": r"-[XW]",
    r"coverage3? run": r"--(source|rcfile|omit|include|data-file|context|concurrency)",
    r"npx|bunx|(npm|pnpm|yarn) exec": r"-p|--package",
    r"nyc|c8": r"-[rxno]|--(reporter|exclude|include|require)",
    r"(ba)?sh(?! -\w*c)|source|\.": r"-o",
}
"""Each launcher, and those of its flags that take a value."""
_INSTALLS = re.compile(r"uv (sync|run|tool run)|uvx|pipx run|(poetry|pdm) (install|sync)")


def launched(command: Command) -> Iterator[Command]:
    """What it installs, then the command that it comes down to."""
    for _ in range(8):
        if _INSTALLS.match(command.line):
            moves = values_of(command.words, "--directory")
            command = replace(command, folder=joined(command.folder, moves[0])) if moves else command
        launcher = next((m for p in _LAUNCHERS if (m := re.match(f"(?:{p})(?= )", command.line[:300]))), None)
        if not launcher:
            break
        rest = command.words[launcher[0].count(" ") + 1 :]
        valued = _LAUNCHERS[launcher.re.pattern.removeprefix("(?:").removesuffix(")(?= )")]
        start = next((at for at in operands(rest, valued) if rest[at] != UNKNOWN), len(rest))
        words, given = assignments(rest[start:], command.source)
        words[:1] = ["manage.py" if word == "manage" else word for word in words[:1]]
        if _INSTALLS.match(command.line):
            tool = words[:1] if not command.line.startswith("uv run") else []
            words[:1] = [re.split(r"[@=<>~\[]", word)[0] or word for word in words[:1]]
            yield _as_pip(
                command, rest[:start], [each.replace("@", "==").removesuffix("==latest") for each in tool]
            )
        command = replace(command, words=tuple(words), variables={**command.variables, **given})
    if _INSTALLS.match(command.line):
        yield _as_pip(command, command.words, [])
    elif install := re.match(r"(uv pip|uv tool|pipx|pip[\d.]*) (-\S+ )*install\b", command.line):
        yield command.running("pip", "install", *command.words[install[0].count(" ") + 1 :])
    elif command.words:
        yield command


def _as_pip(command: Command, flags: Sequence[str], tools: list[str]) -> Command:
    def names(*wanted: str) -> list[str]:
        return [name for value in values_of(flags, *wanted) for name in re.split(r"[\s,]+", value) if name]

    is_uv = command.program not in ("poetry", "pdm")
    groups = names("--group", "--only-group", "--only", "-G", *["--with"] * (not is_uv))
    if not (
        tools or re.search(r"--(no-dev|no-default-groups|only|no-project|no-sync|prod)", " ".join(flags))
    ):
        groups.append("dev")
    extras = ["*"] if "--all-extras" in flags else names("--extra", "--extras", "-E")
    return command.running(
        *("pip", "install", *tools, *(values_of(flags, "--with", "-w") if is_uv else [])),
        *(f"--group={name}" for name in (["*"] if "--all-groups" in flags else groups)),
        *(f"--requirement={path}" for path in values_of(flags, "--with-requirements")),
        *[f".[{','.join(extras)}]"] * bool(extras),
    )
