"""Finds what looks like a secret. Repeats are bounded or anchored, so hostile text costs linear time."""

import math
import re
from collections import Counter
from itertools import pairwise

REDACTED = "[redacted]"

_KEY_BLOCK = re.compile(
    # A block without an end, as in a cut log, runs as far as the text looks like a key.
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?:(?:(?!-----)[\s\S]){0,20000}+-----END [A-Z0-9 ]{1,60}-----|(?:[\s\"'\\]{0,40}[\w+/=]{16,})*+)"
)
_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?:AKIA|ASIA|AGPA|AIDA|AROA)[A-Z0-9]{16}
      | (?:gh[pousr]|hf|npm|dop_v1|shp(?:at|ss|ca)|whsec|lin_api)_[A-Za-z0-9]{20,}
      | (?:github_pat_|glpat-|glrt-|pypi-Ag|AIza|ya29\.|GOCSPX-|hvs\.|dckr_pat_)[\w-]{16,}
      | (?:xox[abeoprs]|xapp)-[\w-]{10,}
      | [sr]k_(?:live|test)_\w{10,}
      | sk-(?=[\w-]{0,200}\d)[\w-]{16,}
      | SG\.[\w-]{16,64}\.[\w-]{16,}
      | AGE-SECRET-KEY-\w{20,}
      | \d{8,10}:AA[\w-]{30,}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
      | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{16,}
      | \$(?:2[abxy]|argon2i?d?|[156])\$[\w$./+=,]{20,}
    )""",
    re.VERBOSE,
)
_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|dsn)|_pass|secret|(?P<vague>credential)"
    r"|(?:api|access|account|auth|private|signing|encryption|master|licen[cs]e|secret)[_.-]?key(?:_base)?"
    r"|(?:api|access|auth|refresh|bot|bearer)[_.-]?token|(?P<loose>token|auth|key))"
    r"s?(?:_?(?:\d{1,2}|prod|dev|hash|value))?"
)
# An optional type or array size, then whatever gives a name its value.
_GETS = (
    r"""["'\]]{0,2}+(?:\[\d{0,5}\]|[ \t]*+:[ \t]*+[\w&' \[\]|.]{1,30}(?==)|[ \t]string)?"""
    r"[ \t]*+(?::=|=>|===?|!=|[:=])"
)
_QUOTED = (
    r"""(?:[\w:.]{1,30}\()?[bruf]{0,2}(?P<q>["'`])"""
    r"""(?P<value>(?![ ),])(?:(?!(?P=q))[^\n\\]|\\.){4,4000}+)(?P=q)"""
)
_NAMED = tuple(
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"{_NAME}{_GETS}\s{{0,80}}(?:\(\s{{0,80}})?{_QUOTED}",
        rf"#define[ \t]+\w{{0,60}}?{_NAME}[ \t]+{_QUOTED}",
        rf"(?:set|with)_?{_NAME}\({_QUOTED}",
        rf"""(?:getenv|\.get|setenv|setdefault)\(["'][\w.]{{0,60}}?{_NAME}["'],[ \t]*{_QUOTED}""",
        rf"<[\w.-]{{0,30}}{_NAME}>(?P<value>[^<\n]{{4,4000}})</",
    )
)
_BARE = re.compile(
    rf"(?:{_NAME})(?P<gets>[ \t]*+[:=][ \t]*+)"
    r"""(?P<value>[^\s"'`,;&(){}\[\]<>=][^\s"'`,;&(){}\[\]<>]{3,}+)"""
    r"(?![(\[<])",
    re.IGNORECASE,
)
_IN_CONTEXT = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"://[^\s/:@\"']{0,200}:(?P<value>[^\s/\"']{1,400})@",
        r"\b(?:bearer|basic)[ \t]+(?P<value>(?=[\w.~+/-]{0,200}[\d=])[\w.~+/=-]{12,})",
        r"--(?:password|token|api-key|secret)[ =](?P<value>[^\s\"'-][^\s\"']{3,})",
    )
)
_RUN = re.compile(r"[A-Za-z0-9+/_-]{24,}+={0,2}")
_PLACEHOLDER = re.compile(r"\$\{?[A-Z_a-z]+\}?|\$\{\{.*|\{+ ?[\w.]* ?\}+|%\(?\w*\)?s|<[\w -]*>|\[redacted\]")
_TYPES = ("bytes", "string", "bool", "true", "false", "null", "int64")
_EXPRESSION = re.compile(r"[*&!]?[A-Za-z_]+\d{0,2}(?:(?:\.|::|->)[A-Za-z_]\w*)*[:?.]?")
_NOT_AN_ACCOUNT = re.compile(
    r"(?:\b|_)(?:n|num|max|min|count|total|first|second|last|next|final|current|single|multi|one|two|low|high"
    r"|band|render|shadow|compiler?|opt|lint|forward|backward|must|should|on|to)$",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"[A-Za-z]++(?:[-_ .][A-Za-z]++)*+|[\d._]+")
_NUMBER = re.compile(r"-?\d[\d_]{0,6}(?:\.\d+)?:?")
_NAME_PART = re.compile(
    r"\d{0,8}|[A-Za-z]\d{1,3}|(?:(?:[A-Z]?[a-z]{2,14}+|[A-Z]{2,14}(?![a-z]))\d{0,4}+){1,5}"
)


def redact_secrets(text: str, source: bool = False) -> str:
    """In `source` code a password needs quotes, so a short number without them is left alone."""
    text = _KEY_BLOCK.sub(lambda block: "\n".join([REDACTED] * (block[0].count("\n") + 1)), text)
    text = _TOKEN.sub(REDACTED, text)
    for pattern in (*_NAMED, *_IN_CONTEXT):
        text = pattern.sub(_without_value, text)
    text = _BARE.sub(lambda match: match[0] if _is_code(match, source) else _without_value(match), text)
    return _RUN.sub(lambda run: REDACTED if _is_random(run[0]) else run[0], text)


def _without_value(match: re.Match[str]) -> str:
    value = match["value"]
    if _is_ordinary(match) or _PLACEHOLDER.fullmatch(value):
        return match[0]
    start, end = (at - match.start() for at in match.span("value"))
    return match[0][:start] + REDACTED + match[0][end:]


def _is_ordinary(match: re.Match[str]) -> bool:
    """Lexers have tokens, tables keys and compilers passes, so under such names the value decides."""
    name, before = match.groupdict(), match.string[max(match.start() - 20, 0) : match.start()]
    if name.get("loose"):
        return not _is_generated(match["value"])
    vague = name.get("vague") or (re.match(r"(?i)_pass(?!w|ph)", match[0]) and _NOT_AN_ACCOUNT.search(before))
    return bool(vague and _PLAIN.fullmatch(match["value"]))


def _is_code(match: re.Match[str], source: bool) -> bool:
    """`password = other.password` is code; `PASSWORD=swordfish` and `password: hunter2` are settings."""
    value, gets = match["value"], match["gets"]
    if not _EXPRESSION.fullmatch(value):
        return source and gets != "=" and bool(_NUMBER.fullmatch(value))
    if gets == "=" and match[0][: match.start("gets") - match.start()].isupper():
        return False
    rest_of_line = match.string[match.end() : match.end() + 1]
    is_setting = gets == ": " and rest_of_line in ("", "\r", "\n") and value.isalpha() and value.islower()
    return value in _TYPES or not (is_setting or (value[-1].isdigit() and value.isalnum()))


def _is_generated(value: str) -> bool:
    mixed = any(char.isdigit() for char in value) and any(char.isalpha() for char in value)
    if len(value) < 12 or not mixed or " " in value:
        return False
    is_name = all(map(_NAME_PART.fullmatch, re.split(r"[-_.:/]", value)))  # such as address_line1
    return not is_name or bool(re.search("secret|passw", value, re.IGNORECASE))


def _is_random(run: str) -> bool:
    """Random text keeps changing between upper case, lower case and digits; names and paths do not."""
    kinds = [(char.isupper(), char.isdigit()) for char in run if char.isalnum()]
    if len(set(kinds)) < 3:
        return False
    changes = sum(before != after for before, after in pairwise(kinds)) / len(kinds)
    entropy = -sum(n / len(run) * math.log2(n / len(run)) for n in Counter(run).values())
    return changes > 0.42 and entropy > 4
