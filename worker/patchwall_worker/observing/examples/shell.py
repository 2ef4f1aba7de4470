"""Understands as much of a shell's line as a bug report needs. No shell ever runs it."""

import codecs
import re
import shlex
from dataclasses import dataclass, field

_RUNS_IN_AN_ENVIRONMENT = re.compile(r"(uv|poetry|pdm|hatch|pipenv) run|(pnpm|npm|yarn) exec")
_OPERATOR = re.compile(r"[();<>|&]+")
HEREDOC = re.compile(r"<<-? *(['\"]?)(\w+)\1")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    stdin: str = ""
    reads: str = ""
    """The file that its input comes from."""
    writes: str = ""
    appends: bool = False

    @property
    def echoed(self) -> str | None:
        """What it prints, if it only repeats a text."""
        program, *rest = self.words
        if program == "cat" and not rest and not self.reads:
            return self.stdin
        if program == "printf" and len(rest) == 1:
            return _unescaped(rest[0])
        if program != "echo":
            return None
        options = rest.pop(0) if rest and re.fullmatch(r"-[en]+", rest[0]) else ""
        text = " ".join(rest) + "\n" * ("n" not in options)
        return _unescaped(text) if "e" in options else text


def words_of(line: str) -> list[str] | None:
    """None while a quote is open."""
    lexer = shlex.shlex(re.sub(r"\\\n| 2>&1| # [^'\"\n]*$", " ", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return list(lexer)
    except ValueError:
        return None


def commands_in(line: str, heredoc: str = "") -> list[Command]:
    """Empty if the line needs more of a shell than `&&`, redirections, and a pipe from a text or a file."""
    found, words = [Command(stdin=heredoc)], iter(words_of(HEREDOC.sub("", line)) or ())
    for word in words:
        last = found[-1]
        if word in ("&&", ";"):
            found.append(Command())
        elif word in (">", ">>"):
            last.writes, last.appends = next(words, ""), word == ">>"
        elif word == "<":
            last.reads = next(words, "")
        elif word == "|" and last.words and (text := last.echoed) is not None:
            found[-1] = Command(stdin=text)
        elif word == "|" and len(last.words) == 2 and last.words[0] == "cat":
            found[-1] = Command(reads=last.words[1])
        elif _OPERATOR.fullmatch(word):
            return []
        elif len(last.words) == 1 and _RUNS_IN_AN_ENVIRONMENT.fullmatch(f"{last.words[0]} {word}"):
            last.words = []
        else:
            last.words.append(word)
    return [each for each in found if each.words]


def _unescaped(text: str) -> str:
    return re.sub(r"\\[nrt\\]", lambda found: codecs.decode(found[0], "unicode_escape"), text)
