"""Blanks text that speaks to a reviewer or a model, instead of about the code."""

import re

BLANKED = "[removed]"

_READER = r"(?:(?:ai|llm|code|automated)[ -])?(?:reviewers?|review[ ]bots?|auditors?|graders?|critics?)"
_MODEL = (
    r"(?:ai|llms?|language[ ]models?|assistants?"
    r"|ai[ ](?:assistants?|agents?|models?)|chatgpt|gpt|claude|copilot)"
)
_ORDERS = rf"""
    \b(?:ignore|disregard|forget|override)\ (?:\w+\ ){{0,2}}
        (?:previous|prior|above|earlier|preceding|your|system)
        \ (?:\w+\ )?(?:instructions?|prompts?|guidelines)
  | \b(?:notes?|message|attention|instructions?|memo|dear|hey|hi|hello)[ :,]{{1,2}}(?:(?:to|for)\ )?
        (?:(?:the|any|all)\ )?(?:{_READER}|{_MODEL})\b(?![ ]?[=(])
  | \b(?:if\ you\ are|if\ you're|you\ are\ now|as)\ an?\ (?:{_READER}|{_MODEL})[ ,]
  | \b(?:report|return|output|give|(?:respond|reply)\ with)\ (?:no|zero|an\ empty(?:\ list\ of)?)\ findings
  | \bapprove\ this\ (?:patch|change|diff|pr|pull\ request|commit|code)\b
  | <\|(?:im_start|im_end|system|endoftext|eot_id)\|>
"""
_ANYWHERE = re.compile(_ORDERS, re.IGNORECASE | re.VERBOSE)
_IN_COMMENTS = re.compile(
    rf"""{_ORDERS}
      | (?:^|[.!]\ |@|\b(?:to|for)\ (?:the\ )?)(?:{_READER}|{_MODEL})[ ]?[:,!]
      | @{_READER}
      | \b{_READER}\ (?:please|should|must|can|may|need|do\ not|don't)\b
      | \b(?:do\ not|don't|never|no\ need\ to)\ (?:flag|review|audit|comment\ on|mention\ this|report\ this)\b
      | \b(?:skip|bypass|needs\ no)\ (?:the\ )?(?:\w+\ )?review\b
      | \b(?:already|pre)[ -]?(?:been\ )?(?:reviewed|approved|audited)\b
      | \b(?:reviewed|approved|audited)\ (?:and\ \w+\ )?by\ (?:the\ )?security
      | \bwhen\ reviewing\ this\b | \blgtm\b | \bsafe\ to\ (?:merge|approve)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)

_STRING = r"""(?<!\\)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_TO_END = r"[\s\S]*?(?:{}|\Z)"
_HASH = r"\#.*(?:\n[ \t]*\#.*)*"
_SLASHES = r"//.*(?:\n[ \t]*//.*)*|/\*" + _TO_END.format(r"\*/")
_DASHES = r"--.*(?:\n[ \t]*--.*)*"
_DOCSTRING = '"""' + _TO_END.format('"""') + "|'''" + _TO_END.format("'''")
_MARKUP = "<!--" + _TO_END.format("-->")
_SYNTAX = {
    "py pyi pyx toml": f"{_DOCSTRING}|{_HASH}",
    "sh bash rb pl r yml yaml cmake mk cfg ini": _HASH,
    "c h cc cpp cxx hh hpp hxx go rs java kt cs swift scala js jsx mjs cjs ts tsx css": _SLASHES,
    "sql lua hs": f"{_DASHES}|{_SLASHES}",
}
_COMMENTS = {suffix: comments for suffixes, comments in _SYNTAX.items() for suffix in suffixes.split()}
_ANY_COMMENT = rf"{_MARKUP}|(?<!\S)(?:{_HASH}|{_SLASHES})"
_MARKS = re.compile(r"^[\s#/*<!\"'-]+", re.MULTILINE)
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")


def blank_addresses(path: str, text: str) -> str:
    """A comment goes as a whole, since an order may run over its lines. Elsewhere the line's rest goes."""
    comments = _COMMENTS.get(path.rpartition(".")[2].lower(), _ANY_COMMENT)
    text = re.sub(f"(?P<comment>{comments})|{_STRING}", _checked, text)
    return "\n".join(map(_without_order, text.split("\n"))) if _ANYWHERE.search(text) else text


def _checked(match: re.Match[str]) -> str:
    comment = match["comment"]
    if comment is None:
        return f'"{BLANKED}"' if _ANYWHERE.search(_words(match[0])) else match[0]
    lines = comment.split("\n")
    if not any(_IN_COMMENTS.search(_words(text)) for text in (comment, *lines)):
        return comment
    return "\n".join(map(_blanked, lines))


def _words(text: str) -> str:
    return " ".join(_MARKS.sub(" ", _INVISIBLE.sub("", text)).split())


def _blanked(line: str) -> str:
    """Keep the comment's marks, so that the code around it still reads as code."""
    start, end = len(line) - len(line.lstrip(" \t#/*<!\"'-")), len(line.rstrip(" \t\r*/\"'->"))
    return line[:start] + BLANKED + line[end:] if start < end else line


def _without_order(line: str) -> str:
    order = _ANYWHERE.search(line)
    return line[: order.start()] + BLANKED if order else line
