"""The names of code that a claim uses."""

import builtins
import keyword
import re
from collections.abc import Set

_WORD = re.compile(r"[^\W\d]\w*")
_MARKED = re.compile(r"`([^\W\d][\w.:>-]*)(?:\([^`]*\))?`")
# Outside backticks, only what cannot be English: a call, snake_case or camelCase.
_PLAIN = re.compile(r"\b(?:\w++(?=\((?!e?s\)))|(?=\w*_)\w+|[a-z]{2,}[A-Z][a-z]\w*)")
_EXAMPLE = re.compile(r"`[^`]*`|\"[^\"]*\"|(?<!\w)'[^']*'(?!\w)")
_EVERYWHERE = frozenset(
    {
        *dir(builtins),
        *keyword.kwlist,
        *("true", "false", "null", "NULL", "nullptr", "nil", "undefined", "NaN", "void", "const", "catch"),
        *("long", "double", "char", "unsigned", "size_t", "INT_MAX", "INT_MIN", "SIZE_MAX", "O", "log"),
        *("panic", "defer", "free", "NullPointerException", "RangeError", "out_of_range"),
        *("IllegalArgumentException", "IllegalStateException", "IndexOutOfBoundsException", "MAX_VALUE"),
        *("ArrayIndexOutOfBoundsException", "StringIndexOutOfBoundsException", "ArithmeticException"),
        *("ClassCastException", "NumberFormatException", "StackOverflowError", "MIN_VALUE", "boolean"),
    }
)


def words_of(*texts: str) -> frozenset[str]:
    return frozenset(word for text in texts for word in _WORD.findall(text))


def missing_symbol(claim: str, words: Set[str]) -> str | None:
    """The first name that is neither among `words` nor part of a language. Quoted inputs are no names."""
    named = " ".join(_MARKED.findall(claim) + _PLAIN.findall(_EXAMPLE.sub(" ", claim)))
    return next(
        (name for name in _WORD.findall(named) if name not in words and name not in _EVERYWHERE), None
    )
