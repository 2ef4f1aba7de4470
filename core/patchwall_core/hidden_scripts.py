"""The committed scripts that hidden commands run. They belong to the check, and not to the source."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise

from patchwall_core.config import Config
from patchwall_core.globs import matches

_OPERATORS = "();|&\n"
_PREFIX = re.compile(
    r"\w+=.*|-.*|\d[\d.]*[smh]?|[!{]|env|exec|time|timeout|nice|if|then|else|do|uv|poetry|run"
)
_SHELL = re.compile(r"(ba|da|k|z)?sh")
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|tsx|perl|ruby|php|lua|Rscript")
_RUNNERS = ("pytest", "bats", "prove")
_OPTION_WITH_VALUE = re.compile(r"-[a-z]*o|-[WXr]")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def scripts_of(commands: Iterable[str], config: Config) -> tuple[str, ...]:
    """Paths from the repository's root, whether or not the base has them."""
    named = (path for command in commands for path in _scripts(command, config.root))
    prefix, source = config.root and f"{config.root}/", config.test.source_files
    return tuple(dict.fromkeys(path for path in named if not matches(path.removeprefix(prefix), source)))


def _scripts(command: str, folder: str) -> Iterator[str]:
    for words in _deciding(command):
        while words and _PREFIX.fullmatch(words[0]):
            del words[0]
        if len(words) > 1 and words[0] == "cd":
            folder = posixpath.join(folder, words[1])
        elif len(words) > 2 and _SHELL.fullmatch(words[0]) and re.fullmatch("-[a-z]*c", words[1]):
            yield from _scripts(words[2], folder)
        elif words:
            yield from (posixpath.normpath(posixpath.join(folder, name)) for name in _run_by(*words))


def _deciding(command: str) -> Iterator[list[str]]:
    """The simple commands whose exit status counts. One whose output is read is the code under test."""
    lexer = shlex.shlex(re.sub(r"\\\n|\d?>&\d", " ", command), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    words: list[str] = []
    substituted = False
    try:
        for token in lexer:
            if not token or token.strip(_OPERATORS):
                words.append(token)
                continue
            opens_substitution = token == "(" and bool(words) and words[-1].endswith("$")
            if not substituted and (token.strip() != "|" or "pipefail" in command):
                yield words
            words, substituted = [], opens_substitution
    except ValueError:  # an open quote, as in a here-document
        return
    yield words


def _run_by(program: str, *arguments: str) -> list[str]:
    name = posixpath.basename(program)
    if name == "make":
        options = dict(pairwise(arguments))
        files = [options["-f"]] if "-f" in options else _MAKEFILES
        return [posixpath.join(options.get("-C", ""), file) for file in files]
    if name in _RUNNERS or arguments[:2] == ("-m", "pytest"):
        return [argument.partition("::")[0] for argument in arguments if "." in argument]
    is_shell = bool(_SHELL.fullmatch(name))
    if not (is_shell or _INTERPRETER.fullmatch(name)):
        return [program] if "/" in program else []
    for previous, argument in pairwise(("", *arguments)):
        if argument in ("-c", "-m") or (argument == "-e" and not is_shell):
            break
        if not (argument.startswith("-") or argument == "<" or _OPTION_WITH_VALUE.fullmatch(previous)):
            return [argument]
    return []
