"""Whether a quote is really some text. Only white space and the marks around a quote may differ."""

import re
import unicodedata
from collections.abc import Mapping

_SHORTEST_PART = 4
_WRAPPED = re.compile(r"```(?:[\w+]*\n)?(.*)```|`(.*)`|\"(.*)\"|'(.*)'", re.DOTALL)
# What a diff or a numbered listing puts before a line that exists on the new side.
_GUTTER = re.compile(r"^[ \t]*(?:\d+[ \t]*[:|+]|\d+ |\+)", re.MULTILINE)


def readings(evidence: str) -> list[str]:
    """The evidence as written, then without its quotation marks, then without line numbers and `+`."""
    quotes = [evidence.strip()]
    if wrapped := _WRAPPED.fullmatch(quotes[0]):
        quotes.append("".join(wrapped.groups(default="")))
    quotes += [_GUTTER.sub("", quote) for quote in quotes]
    return [quote for quote in dict.fromkeys(quotes) if quote.strip()]


def is_quoted(quote: str, text: str) -> bool:
    """The whole text, or a part of it that is long enough to mean something and splits no word."""
    quote, text = squeezed(quote), squeezed(text)
    if quote == text or quote not in text:
        return quote == text
    start, end = (r"\b" if re.match(r"\w", char) else "" for char in (quote[:1], quote[-1:]))
    return len(quote) >= _SHORTEST_PART and bool(re.search(start + re.escape(quote) + end, text))


def spans(quote: str, lines: Mapping[int, str]) -> list[range]:
    """Each run of consecutive lines that holds the quote. The lines are squeezed already."""
    quoted = list(map(squeezed, quote.strip().split("\n")))
    runs = (range(first, first + len(quoted)) for first, text in lines.items() if quoted[0] in text)
    return [
        run
        for run in runs
        if all(n in lines and is_quoted(part, lines[n]) for n, part in zip(run, quoted, strict=True))
    ]


def squeezed(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
