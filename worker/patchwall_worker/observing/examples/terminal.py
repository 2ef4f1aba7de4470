"""Finds a claim's terminal sessions, and among their commands those that run the project or its language."""

import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from patchwall_worker.languages.base import Examples, Step
from patchwall_worker.observing.examples.shell import HEREDOC, Command, commands_in, words_of

PLAIN_TAGS = {"", "text", "txt", "plain", "plaintext", "console", "output", "repl"}
SHELL_TAGS = {"sh", "bash", "zsh", "shell", "shell-session", "shellsession"}
_PROMPT = re.compile(r"\s*(?:\([\w.-]+\) )?(?:[\w.-]+@\S+|~\S*)? ?[$\u276f] +(?=[\w.])")
_LEAVES_ITS_FOLDER = re.compile(r"(^|=)[/~]|\.\.(/|$)")
_VERSION_OR_CODE = re.compile(r"\S+ +(version |v)?\d+\.\d|\S+ [=(]")
_LONGEST_COMMAND = 80


@dataclass(frozen=True)
class Region:
    tag: str | None
    """None for the text between blocks of code."""
    text: str
    name: str = ""
    """The file that it is."""
    appends: bool = False


@dataclass(frozen=True)
class Run:
    step: Step | None
    """None if it runs the code above it."""
    output: str = ""
    reads: str = ""


Piece = Region | Run


def command_step(line: str, language: Examples) -> Step | None:
    """For a command inside a sentence."""
    commands = commands_in(line)
    return _step(commands[0], language) if len(commands) == 1 and not commands[0].reads else None


def pieces_of(region: Region, language: Examples) -> list[Piece]:
    """The region itself, unless it holds a command that matters."""
    lines = textwrap.dedent(region.text).strip("\n").split("\n")
    starts = {at: found.end() for at, line in enumerate(lines) if (found := _PROMPT.match(line))}
    if not starts and region.tag in PLAIN_TAGS | SHELL_TAGS:
        starts = {at: 0 for at, line in enumerate(lines) if _matters(line, language)}
        starts = starts if 0 in starts or region.tag in SHELL_TAGS else {}
    pieces, at, first = list[Piece](), 0, min(starts, default=0)
    for start in starts:
        if start >= at:
            commands, at = _typed(lines, start, starts[start])
            following = (later for later in starts if later >= at)
            end = next(following, len(lines))
            # Outside a block, the text goes on after an empty line.
            cut = next((n for n in range(at, end) if region.tag is None and not lines[n]), end)
            for command in commands:
                pieces += _pieces(command, "\n".join(lines[at:cut]) * (command is commands[-1]), language)
            pieces += [Region(None, "\n".join(lines[cut:end]))] * (cut < end)
    if all(isinstance(piece, Region) and not piece.name for piece in pieces):
        return [region]
    return [Region(region.tag, "\n".join(lines[:first])), *pieces]


def _matters(line: str, language: Examples) -> bool:
    """For a line with no prompt, which may as well be output."""
    if _VERSION_OR_CODE.match(line):
        return False
    starts = [each.words for each in commands_in(line.removesuffix("\\"))] or [line.split() or [""]]
    is_known = any(language.interpreter.fullmatch(each[0]) or language.program(each) for each in starts)
    return is_known or bool(re.match(r"(echo|printf|cat) .*[>|]|touch ", line))


def _typed(lines: Sequence[str], start: int, margin: int) -> tuple[list[Command], int]:
    """The commands that start at a line, and the line after them."""
    line, end, last = lines[start][margin:], start + 1, min(len(lines), start + _LONGEST_COMMAND)
    while end < last and (line.endswith("\\") or words_of(line) is None):
        line, end = f"{line}\n{lines[end].removeprefix('> ')}", end + 1
    if not (marker := HEREDOC.search(line)):
        return commands_in(line), end
    close = next((at for at in range(end, len(lines)) if lines[at].strip("> ") == marker[2]), len(lines))
    return commands_in(line, "".join(f"{each}\n" for each in lines[end:close])), close + 1


def _pieces(command: Command, output: str, language: Examples) -> Iterator[Piece]:
    program, *rest = command.words
    if command.writes:
        if (text := command.echoed) is not None:
            yield Region("", text, command.writes, command.appends)
    elif program == "touch":
        yield from (Region("", "", name, appends=True) for name in rest)
    elif program == "cat" and len(rest) == 1:
        yield Region("", output + "\n", rest[0])
    elif step := _step(command, language):
        yield Run(step, output, command.reads)
    elif language.interpreter.fullmatch(program):
        if len(rest) == 2 and rest[0] in language.evaluates:
            yield from (Region("", rest[1]), Run(None, output))
        elif len(rest) == 1 and rest[0].endswith(language.suffixes):
            yield Run(None, output, rest[0])
        elif command.stdin:
            yield from (Region("", command.stdin), Run(None, output))
        elif not rest:
            yield Region("", output)  # It holds a transcript.


def _step(command: Command, language: Examples) -> Step | None:
    if command.writes or not (argv := language.program(command.words)):
        return None
    pries = next(filter(_LEAVES_ITS_FOLDER.search, command.words[1:]), "")
    return Step(shlex.join(command.words), "command", pries=pries, argv=argv, stdin=command.stdin)
