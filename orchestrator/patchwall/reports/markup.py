"""Untrusted text in Markdown. Forges undo escapes before they look for mentions, so only code is safe."""

import re
from itertools import groupby

from patchwall_core.text import bounded, inert, one_line

# Seven hexadecimal digits would link to a commit.
_PLAIN_WORD = re.compile(r"(?!.*[0-9a-f]{7})\(?([a-z]+(['-][a-z]+)*|\d[\d,]*%?)\)?[.,:;]?", re.I | re.A)
# Our messages quote code in backticks, and that code may hold pairs of its own.
_WORD = re.compile(r"(\(?)`((?:[^`]|`[^`]*`)+?)`([).,:;]*)(?!\S)|\S+")
_PUNCTUATED = re.compile(r"(.*[\w\])])([.,:;])")


def prose(text: str, limit: int = 400) -> str:
    """Plain words stay, and all else becomes code. Not for the start of a line, where `1.` begins a list."""
    pieces = []
    for kind, words in groupby(_WORD.finditer(one_line(text, limit)), key=_kind):
        if kind == "quoted":
            pieces += [word[1] + code(word[2], limit) + word[3] for word in words]
        else:
            run = " ".join(word[0] for word in words)
            pieces.append(run if kind == "plain" else _in_sentence(run, limit))
    return " ".join(pieces)


def _kind(word: re.Match[str]) -> str:
    return "quoted" if word[2] else "plain" if _PLAIN_WORD.fullmatch(word[0]) else "other"


def _in_sentence(text: str, limit: int) -> str:
    """The sentence's punctuation stays outside the code, which a reader may copy."""
    if ended := _PUNCTUATED.fullmatch(text):
        return code(ended[1], limit) + ended[2]
    return code(text, limit)


def code(text: str, limit: int = 200) -> str:
    line, fence = _fenced(one_line(text, limit), 1)
    return f"{fence} {line} {fence}" if "`" in line or not line else f"`{line}`"


def cell(text: str, limit: int = 200) -> str:
    """Code in a table, where renderers disagree on escaped bars."""
    return code(text, limit).replace("|", "\\x7c")


def block(text: str, limit: int = 1500) -> str:
    shown, fence = _fenced(inert(bounded(text.strip("\n"), limit)), 3)
    return f"{fence}text\n{shown}\n{fence}"


def _fenced(text: str, shortest: int) -> tuple[str, str]:
    """With more backticks than it has in a row. Renderers disagree on very long runs, which are spelt out."""
    text = text.replace("`" * 8, "\\x60" * 8)
    return text, "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
