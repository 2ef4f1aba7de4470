"""What a claim says of one step of its examples, what that step gave, and whether the two agree."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from patchwall_core.judging.printed import shows
from patchwall_core.privacy.secrets import redact_secrets
from patchwall_core.text import one_line

Mood = Literal["wanted", "wrong", "either", "shown", "hint", "named"]
"""`either` is one of a pair, as in "2 instead of 3", of which the base shows the wrong one. `shown` has no
label. A `hint` may be about another step, and `named` is an error from anywhere in the claim."""
ANY_ERROR = "an error"

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"{_STRING}|{_NUMBER}(?!\w)|\w+|\S")
_CONSTANTS = {"true", "false", "none", "null", "undefined", "nan"}
_ADDRESS = re.compile(r"\b0x[0-9a-f]{6,}\b")
_WORD, _AND_SO_ON = r"[\w.]*\w|[^\w\s'\"]", re.compile(r"(etc)?\.*")
_DIGITS = 12


@dataclass(frozen=True)
class Stated:
    mood: Mood
    text: str = ""
    """A value or an error's message. Empty if the claim describes it in words, or not at all."""
    error: str = ""
    is_part: bool = False
    """The result holds it, as in "should include"."""
    telling: tuple[str, ...] | None = None
    """For a command's output, the lines by which it is known."""
    frames: tuple[str, ...] = ()
    """The functions in an error's traceback, the outermost first."""

    @property
    def is_literal(self) -> bool:
        """It can be compared with a result, and is no description such as `list` or `[1, ...]`."""
        tokens = _tokens(self.text)
        keys = {token for token, after in pairwise(tokens) if after == ":"}
        words = (t for t in tokens if t not in keys and t not in _CONSTANTS and t not in "[](){},:")
        return bool(tokens) and all(word[0] == '"' or re.fullmatch(_NUMBER, word) for word in words)

    def __str__(self) -> str:
        told = _safe(": ".join(filter(None, (self.error, self.text))) or "a result")
        return "a result that holds " * self.is_part + told


@dataclass(frozen=True)
class StepResult:
    value: str = ""
    """As the language's REPL shows it. Empty for a statement."""
    text: str = ""
    """What the step printed, or else its value as a string."""
    errors: tuple[str, ...] = ()
    """The class of what it raised, then that class's ancestors."""
    message: str = ""
    in_project: bool = False
    """The error passed through the project's code."""
    lacking: bool = False
    """The error is of a kind that a missing file, package or network causes."""
    uses_project: bool = True
    """By its end, some of the project's code had been loaded."""
    is_accident: bool = False
    """The language made the error, and no `raise` or `throw` did."""
    exit_status: int = 0
    """Of a command."""
    way_out: tuple[str, ...] = ()
    """The project's last function that the error passed through, and the library's that this one called."""

    @property
    def fails_an_assertion(self) -> bool:
        return "AssertionError" in self.errors

    @property
    def is_own_error(self) -> bool:
        """It never got into the project, as when it uses a name that does not exist."""
        return bool(self.errors) and not (self.in_project or self.fails_an_assertion)

    @property
    def is_empty(self) -> bool:
        return not self.errors and (self.value or self.text).strip() in ("", "None", "undefined", "null")

    def is_like(self, other: "StepResult") -> bool:
        ours, theirs = (_ADDRESS.sub("", repr((r.errors, r.message, r.value, r.text))) for r in (self, other))
        return ours == theirs and self.exit_status == other.exit_status

    def gives(self, stated: Stated, *, rounded: bool = False) -> bool:
        if stated.error and stated.telling is not None and not self.errors:
            # A program reports an error in its own words, and ends with a status.
            is_told = bool(stated.text) and stated.text in self.text and stated.mood != "named"
            return bool(self.exit_status) and not self.lacking and (is_told or stated.error == ANY_ERROR)
        if stated.error or self.errors:
            return bool(stated.error and self.errors) and self._raises(stated)
        if stated.is_part:
            return _holds(self.text or self.value, stated.text)
        if stated.telling is not None:
            return shows(self.text, stated.text, stated.telling)
        wanted = _tokens(stated.text)
        if self.value and (stated.is_literal or not self.text):
            return _agree(wanted, _tokens(self.value), rounded)
        as_string = ['"' + self.text.removesuffix("\n")]
        forms = (_tokens(self.value), _tokens(self.text), as_string)
        return any(_agree(wanted, form, rounded) for form in forms)

    def resembles(self, stated: Stated) -> bool:
        """People guess the order of terms, as in `Max[x,2]` for `Max[2, x]`. A sequence's order counts."""
        ours, theirs = (re.findall(r"\w+|[^\w\s'\"]", t) for t in (self.value or self.text, stated.text))
        is_formula = re.search(r"\w[(\[]|[\w)] [-+*] \w", stated.text)
        return bool(is_formula) and ours != theirs and sorted(ours) == sorted(theirs)

    def is_but_for_its_order(self, stated: Stated, before: "StepResult") -> bool:
        """It is the stated call, with the arguments in the order that they had before."""
        ours, theirs, old = ((each.strip("'\"")) for each in (self.value, stated.text, before.value))
        marks = {re.sub(r"[\w\s]", "", each) for each in (ours, theirs)}
        keeps_order = re.findall(r"\w+", ours) == re.findall(r"\w+", old) and not before.resembles(stated)
        is_a_call = len(marks) == 1 and re.fullmatch(r"[(\[],+[)\]]", marks.pop())
        return bool(is_a_call) and keeps_order and self.resembles(stated)

    def _raises(self, stated: Stated) -> bool:
        if stated.error == ANY_ERROR:
            return self.in_project and not self.lacking
        # Another release or build of a library may fail in other words.
        if any(self.way_out == pair for pair in pairwise(stated.frames)) and not self.lacking:
            return True
        if stated.error not in self.errors[: 1 if stated.mood == "named" else None]:
            return False
        if words := set(re.findall(r"[a-z]+", stated.text.lower())):
            ours = set(re.findall(r"[a-z]+", self.message.lower()))
            return len(words & ours) * 3 >= max(min(len(words), len(ours)), 1) * 2
        return not self.is_own_error

    def __str__(self) -> str:
        if self.errors:
            return "raises " + _safe(": ".join(filter(None, (self.errors[0], self.message))))
        return (
            f"gives {_safe(self.value)}"
            if self.value
            else f"prints {_safe(self.text)}"
            if self.text
            else "runs"
        )


def _safe(text: str) -> str:
    # Redact first: half a secret no longer looks like one.
    return f"`{one_line(redact_secrets(text), 160)}`"


def _tokens(text: str) -> list[str]:
    """Without what differs between two spellings of one value: spaces, kinds of quote, last commas."""
    found = _TOKEN.findall(_ADDRESS.sub("", text))
    tokens = []
    for token, after in pairwise([*found, ""]):
        if len(token) > 1 and token[0] in "'\"":
            content = re.sub(r"\\(['\"])", r"\1", token[1:-1])
            tokens.append(content if after == ":" and content.isidentifier() else f'"{content}')
        elif token != "," or after not in ("]", "}"):
            tokens.append(token.lower() if token.lower() in _CONSTANTS else token)
    return tokens


def _holds(whole: str, listed: str) -> bool:
    """Each of some items that commas part. A string may be anywhere, and the rest are whole words."""
    tokens, parts, depth = _TOKEN.findall(listed), [list[str]()], 0
    is_collection = len(tokens) > 2 and tokens[0] + tokens[-1] in ("[]", "{}")
    for token in tokens[1:-1] if is_collection else tokens:
        depth += (token in "([{") - (token in ")]}")
        if token == "," and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    wanted = [" ".join(part) for part in parts if not _AND_SO_ON.fullmatch("".join(part))]
    found = (w[1:-1] in whole if re.fullmatch(_STRING, w) else _words(w) in _words(whole) for w in wanted)
    return bool(wanted) and all(found)


def _words(text: str) -> str:
    return f" {' '.join(re.findall(_WORD, text))} "


def _agree(stated: list[str], given: list[str], rounded: bool) -> bool:
    if rounded and len(stated) == len(given):
        given = [s if _rounds_to(g, s) else g for s, g in zip(stated, given, strict=True)]
    return bool(stated) and _unordered(stated) == _unordered(given)


def _rounds_to(given: str, stated: str) -> bool:
    """2.0 is 2, and 3.14159 is 3.14. One decimal is taken at its word."""
    if not (re.fullmatch(_NUMBER, given) and re.fullmatch(_NUMBER, stated) and "." in given + stated):
        return False
    decimals = len(stated.partition(".")[2]) if "e" not in stated else 0
    return round(float(given), decimals if decimals > 1 else _DIGITS) == float(stated)


def _unordered(tokens: list[str]) -> str:
    """With the items between braces sorted."""
    open_groups: list[list[str]] = [[""]]
    for token in tokens:
        if token in ("(", "[", "{"):
            open_groups[-1][-1] += token
            open_groups.append([""])
        elif token in (")", "]", "}") and len(open_groups) > 1:
            items = open_groups.pop()
            open_groups[-1][-1] += "\1".join(sorted(items) if token == "}" else items) + token
        elif token == ",":
            open_groups[-1].append("")
        else:
            open_groups[-1][-1] += token + "\0"
    return repr(open_groups)
