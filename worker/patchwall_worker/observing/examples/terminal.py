"""Finds a claim's terminal sessions, and among their commands those that run the project or its language."""

import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from patchwall_worker.languages.base import Examples, Step
from patchwall_worker.observing.examples.shell import HEREDOC, Command, commands_in, words_of

PLAIN_TAGS = {"", "text", "txt", "plain", "plaintext", "console", "output", "repl"}
SHELL_TAGS = {"sh", "bash", "zsh", "shell", "shell-session", "shellsession"}
_PROMPT = re.compile(r"\s*(?:\([\w.-]+\) )?(?:[\w.-]+@\S+|~\S*)? ?[$\u276f] +(?=[\w.])")
_LEAVES_ITS_FOLDER = re.compile(r"(^|=)[/~]|\.\.(/|$)")
_VERSION_OR_CODE = re.compile(r"\S+ +(version |v)?\d+\.\d|\S+ +([-+*/|]?=|\()")
_HAS_AN_OPTION_OR_A_PATH = re.compile(r" --?\w| \S*[./]\w| [>|] ")
_SETS_THE_SCENE = {"export", "set", "unset", "cp", "mv", "rm", "ln", "sed", "chmod"}
_ASKS_ABOUT_THE_PROGRAM = {"--version", "-V", "version"}
_LONGEST_COMMAND = 80


@dataclass(frozen=True)
class Region:
    tag: str | None
    """None for the text between blocks of code."""
    text: str
    name: str = ""
    """The file that it is."""
    appends: bool = False
    is_guess: bool = False
    """Only the sentence above gives that name."""


@dataclass(frozen=True)
class Run:
    step: Step | None
    """None if it runs the code above it."""
    output: str = ""
    reads: str = ""
    is_first: bool = True
    is_last: bool = True
    """What is said of a whole session is about its last command."""


class Skipped:
    """A command that is not run. What follows is about that, and no longer about the one before."""


Piece = Region | Run | Skipped


def command_step(line: str, language: Examples) -> Step | None:
    """For a command inside a sentence."""
    commands = [] if " " not in line or _VERSION_OR_CODE.match(line) else commands_in(line)
    return _step(commands[0], language) if len(commands) == 1 and not commands[0].reads else None


def pieces_of(region: Region, language: Examples) -> list[Piece]:
    """The region itself, unless it holds a command that matters."""
    lines = textwrap.dedent(region.text).strip("\n").split("\n")
    starts = {at: found.end() for at, line in enumerate(lines) if (found := _PROMPT.match(line))}
    if not starts and region.tag in PLAIN_TAGS | SHELL_TAGS:
        starts = {at: 0 for at, line in enumerate(lines) if _matters(line, language)}
        is_typed = 0 in starts and _HAS_AN_OPTION_OR_A_PATH.search(lines[0])
        starts = starts if is_typed or region.tag in SHELL_TAGS else {}
    pieces, at, has_run = list[Piece](), 0, False
    for start in starts:
        if start < at:
            continue
        commands, at = _typed(lines, start, starts[start])
        end = next((later for later in starts if later >= at), len(lines))
        # Outside a block, the text goes on after an empty line.
        cut = next((n for n in range(at, end) if region.tag is None and not lines[n]), end)
        if any(_sets_the_scene(command, language) for command in commands):
            # The later commands would not meet what they met on the writer's machine.
            pieces.append(Skipped())
            break
        for command in commands or [Command([""])]:
            output = "\n".join(lines[at:cut]) * (not commands or command is commands[-1])
            for piece in _pieces(command, output, language, has_run=has_run):
                if isinstance(piece, Run):
                    piece, has_run = replace(piece, is_first=not has_run, is_last=end == len(lines)), True
                pieces.append(piece)
        pieces += [Region(None, "\n".join(lines[cut:end]))] * (cut < end)
    if not (has_run or any(isinstance(piece, Region) and piece.name for piece in pieces)):
        # Whatever another program printed is no output of the code above.
        return [replace(region, tag="sh") if 0 in starts and region.tag in PLAIN_TAGS else region]
    return [Region(region.tag, "\n".join(lines[: min(starts)])), *pieces]


def _sets_the_scene(command: Command, language: Examples) -> bool:
    return command.words[0] in _SETS_THE_SCENE or bool(command.writes and language.program(command.words))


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


def _pieces(command: Command, output: str, language: Examples, *, has_run: bool) -> Iterator[Piece]:
    program, *rest = command.words
    interprets = language.interpreter.fullmatch(program) and not command.writes
    if command.writes and (text := command.echoed) is not None:
        yield Region("", text, command.writes, command.appends)
    elif program == "touch":
        yield from (Region("", "", name, appends=True) for name in rest)
    elif program == "cat" and len(rest) == 1 and not has_run:  # After a run, it shows a result.
        yield Region("", output + "\n", rest[0])
    elif step := _step(command, language):
        yield Run(step, output, command.reads)
    elif interprets and len(rest) == 2 and rest[0] in language.evaluates:
        yield from (Region("", rest[1]), Run(None, output))
    elif interprets and len(rest) == 1 and rest[0].endswith(language.suffixes):
        yield Run(None, output, rest[0])
    elif interprets and command.stdin:
        yield from (Region("", command.stdin), Run(None, output))
    elif any(map(language.prompt.match, output.split("\n"))):
        yield Region("", output)
    elif has_run and not _ASKS_ABOUT_THE_PROGRAM.intersection(rest):
        yield Skipped()


def _step(command: Command, language: Examples) -> Step | None:
    if command.writes or command.words[-1] in _ASKS_ABOUT_THE_PROGRAM:
        return None
    pries = next(filter(_LEAVES_ITS_FOLDER.search, command.words[1:]), "")
    argv = language.program(command.words)
    return (
        Step(shlex.join(command.words), "command", pries=pries, argv=argv, stdin=command.stdin)
        if argv
        else None
    )
