"""Untrusted text in Markdown. Forges undo escapes before they look for mentions, so only code is safe."""

import re
from itertools import groupby

from patchwall_core.text import bounded, inert, one_line

# Seven hexadecimal digits would link to a commit.
_PLAIN_WORD = re.compile(r"(?!.*[0-9a-f]{7})\(?([a-z]+(['-][a-z]+)*|\d[\d,]*%?)\)?[.,:;]?", re.I | re.A)
_PUNCTUATED = re.compile(r"(.*[\w\])])([.,:;])")


def prose(text: str, limit: int = 400) -> str:
    """Plain words stay, and all else becomes code. Not for the start of a line, where `1.` begins a list."""
    runs = groupby(one_line(text, limit).split(), key=lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(
        " ".join(words) if plain else _in_sentence(" ".join(words), limit) for plain, words in runs
    )


def _in_sentence(text: str, limit: int) -> str:
    """The sentence's punctuation stays outside the code, which a reader may copy."""
    if ended := _PUNCTUATED.fullmatch(text):
        return code(ended[1], limit) + ended[2]
    return code(text, limit)


def code(text: str, limit: int = 200) -> str:
    # Renderers disagree on long delimiters and on escaped bars in tables, so neither is relied on.
    line = one_line(text, limit).replace("|", "\\x7c").replace("``", "\\x60\\x60")
    return f"`` {line} ``" if "`" in line or not line else f"`{line}`"


def block(text: str, limit: int = 1500) -> str:
    shown = inert(bounded(text.strip("\n"), limit)).replace("```", "\\x60" * 3)
    return f"```text\n{shown}\n```"
