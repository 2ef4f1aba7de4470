"""Reads results out of English: "`f(1)` should return 2", "expected [], got None", "# => 3"."""

import re
from dataclasses import replace

from patchwall_core.judging.stated import ANY_ERROR, Mood, Stated
from patchwall_worker.languages.base import Examples, Step
from patchwall_worker.observing.examples.script import Script
from patchwall_worker.observing.examples.terminal import command_step

LONGEST_VALUE = 2000
STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_ERROR = re.compile(
    r"(?:Uncaught )?(?:\w+\.)*+(_?[A-Z]\w*(?<=Error)|[A-Z]\w*(?<=Exception))(?: \[\w+\])?(?::[ \t]*(.*))?",
    re.S,
)
_TOKEN = re.compile(
    r"(?P<span>(?P<ticks>`++)(?P<inside>[^`]{1,2000}+)(?P=ticks))"
    r"|(?P<call>(?:new |await )?[A-Za-z_$][\w$.]*+(?=\())"
    rf"|(?P<literal>(?<!\w)(?:{STRING})(?!\w)|-?\d++(?:\.\d++)?(?:e-?\d+)?(?![\w%]|[.,:/-]\d)"
    r"|(?:True|False|None|true|false|null|undefined|NaN)\b|(?:an )?empty (?:list|array|string|dict|object)\b)"
    r"|(?P<group>[\[{(])|(?P<arrow>={1,3}>?|-+>|→|:)|(?P<end>[.!?;](?=\s|$)|\n)"
    r"|(?P<word>(?i:instead of|rather than|no longer|used to|as before|as expected|such as)\b"
    r"|\w++(?:['\u2019]t\b|(?:\.\w++)*+))"
)
_BRACKETS = re.compile(rf"{STRING}|[(\[{{]|[)\]}}](?:\.[\w$]+)*")
_EMPTY = {"list": "[]", "array": "[]", "string": "''", "dict": "{}", "object": "{}"}


def _words(text: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in text.split())


_WANTED = _words(
    "expect expects expected expecting should must ought want wanted desired supposed still correct"
)
_WRONG = _words("actual actually got received observed current currently wrongly incorrectly today")
_EITHER = _words("before previously used_to now after was")
_CALLS_WRONG = _words("wrong incorrect bug unexpected")
_CONTRAST = _words("instead_of rather_than")
_NEGATION = _words("not never no_longer without")
_GIVES = _words(
    "return returns returned returning give gives gave giving print prints printed output outputs yield"
    " yields result results produce produces produced evaluate evaluates equal equals get gets getting"
    " is be logs becomes"
)
_HOLDS = _words("contain contains include includes including such_as")
_RAISES = _words("raise raises raised raising throw throws threw throwing")
_CRASHES = _words("crash crashes crashed crashing fail fails failed failing errors")
_FILLER = _words(
    "a an the to as of in it i we value string number like just simply instead here behavior behaviour"
    " following this that would will does do did also always only exactly"
)
_ASIDES = _words(
    "which then but and so however call code above example snippet line last you what when run running"
    " fix patch change with"
)
_CUES = _WANTED | _WRONG | _EITHER | _GIVES | _HOLDS | _RAISES | _CRASHES | _NEGATION | _CONTRAST
_SAME_SUBJECT = _FILLER | _ASIDES | _CUES | _CALLS_WRONG
"""A sentence that starts with other words may be about something else."""
_GOES_ON = re.compile(r"[\s*_]*(?:to |will |(?:does|did|should)(?:n't)? )?(no longer|used to|\w+|=>|->|→|==)")
_CONDITION = re.compile(r"\b(when|if|for|with|on|unless|given)\b")


def error_in(text: str, mood: Mood) -> Stated | None:
    """If the text is an error, as a language prints it."""
    found = _ERROR.fullmatch(text.strip()) if len(text) < 10 * LONGEST_VALUE else None
    return Stated(mood, (found[2] or "").partition("\n")[0][:LONGEST_VALUE], found[1]) if found else None


def _closing(text: str, start: int) -> int | None:
    """The end of the brackets that open at `start`, and of the calls that are chained to them."""
    depth = 0
    for found in _BRACKETS.finditer(text, start, start + LONGEST_VALUE):
        depth += (found[0] in "([{") - (found[0][0] in ")]}")
        if depth == 0 and not text.startswith(("(", "["), found.end()):
            return found.end()
    return None


class Sentences:
    """A result counts only where a word such as "returns" leads straight to it."""

    def __init__(self, script: Script, language: Examples) -> None:
        self._script, self._language = script, language
        self.section: Mood = "shown"
        self.start()

    def start(self, *, awaits: bool = False) -> None:
        self.mood, self.awaits = self.section, awaits
        """With `awaits`, a result may come next."""
        self._is_sure, self._raising, self._gives = True, False, False
        self._is_part = self._adds = False
        self._last: Stated | None = None

    def read(self, text: str) -> None:
        at = 0
        while token := _TOKEN.search(text, at):
            at = self._take(token, text)
        self._gives &= not self.awaits  # The result may be in the next block.
        self._end_clause()

    def value(self, text: str) -> None:
        is_output = bool(self._script.subject and self._script.subject.step.argv)
        text = text.strip()[: None if is_output else LONGEST_VALUE]
        stated = error_in(text.strip("'\""), self.mood) or Stated(self.mood, text, is_part=self._is_part)
        if self._raising and re.fullmatch(r"(\w+\.)*[A-Z]\w+", text):
            stated = Stated(self.mood, error=text.rpartition(".")[2])
        self._script.state(stated, is_sure=self._is_sure)
        self.mood, self.awaits, self._raising, self._gives, self._last = "shown", False, False, False, stated
        self._is_part = False

    def _take(self, token: re.Match[str], text: str) -> int:
        kind, end = token.lastgroup, token.end()
        rest = text[end : end + LONGEST_VALUE].partition("\n")[0]
        if kind in ("call", "group"):
            return self._bracketed(token, text)
        if kind == "span":
            self._code(token["inside"].strip(), rest, is_marked=True)
        elif kind == "literal" and self.awaits and not _is_counting(token[0], rest):
            self.value(_EMPTY.get(token[0].rpartition(" ")[2], token[0]))
        elif kind == "arrow":
            self.awaits |= token[0] != ":"
            # What follows a label may be output, which has no quotes.
            if self.awaits and re.fullmatch(r"[\w/]\S*[^\s.,]", raw := rest.strip()) and not raw.isalpha():
                self.value(raw)
                return end + len(rest)
        elif kind == "end":
            self._end_sentence(token[0])
        elif kind == "word" and (error := error_in(token[0] + rest * rest.startswith(":"), self.mood)):
            self._error(error)
            return end + len(rest) * rest.startswith(":")
        elif kind == "word":
            self._word(token[0], rest)
        return end

    def _bracketed(self, token: re.Match[str], text: str) -> int:
        is_call = token.lastgroup == "call"
        end = _closing(text, token.end() if is_call else token.start())
        code = text[token.start() : end]
        if end and is_call:
            self._code(code, text[end : end + LONGEST_VALUE].partition("\n")[0], is_marked=False)
        elif end and self.awaits and (code[0] != "(" or Stated("shown", code).is_literal):
            self.value(code)
        else:
            return token.end()
        return end

    def _code(self, code: str, rest: str, *, is_marked: bool) -> None:
        arrows = rf"===?|=>|->|→|{self._language.comment}"
        if joined := re.fullmatch(rf"(.*\))\s*(?:{arrows})\s*(.+)", code):
            code, rest = joined[1], "=>"
        following = _GOES_ON.match(rest)
        is_subject = bool(following and (following[1].lower() in _CUES or not following[1][0].isalnum()))
        may_be_a_result = self.awaits and (self._script.subject or Stated("shown", code).is_literal)
        if error := error_in(code, self.mood):
            self._error(error)
        elif may_be_a_result and not (is_subject and self._step(code, "call", "print")):
            self.value(code)
        elif step := self._example(code, rest, is_marked=is_marked, is_subject=is_subject):
            self._end_clause()
            self._script.add(step, 0)
            self._is_sure, self.awaits, self._last = True, False, None
            self.read(f"=> {joined[2]}" if joined else "")
        elif not (self._script.subject and code.removesuffix("()") in self._script.subject.step.code):
            self._is_sure = False

    def _step(self, code: str, *kinds: str) -> Step | None:
        steps = self._language.parse(code) or []
        return steps[0] if len(steps) == 1 and steps[0].kind in kinds else None

    def _example(self, code: str, rest: str, *, is_marked: bool, is_subject: bool) -> Step | None:
        """`f()` is often only a function's name, and `fix(parser)` is no code at all."""
        may_be_a_command = is_marked and (is_subject or not self._script.subject)
        if may_be_a_command and (command := command_step(code, self._language)):
            return command
        if re.fullmatch(r"[\w$.]+\(\)", code) and (not is_subject or _CONDITION.search(rest)):
            return None
        if not (is_marked or is_subject or re.search(r"\([-\d'\"\[{]", code)):
            return None
        is_constant = is_subject and re.fullmatch(r"\w+\.[A-Z_]+", code)
        return self._step(code, "call", "print", "assertion", "assignment", "value" if is_constant else "")

    def _error(self, error: Stated) -> None:
        if self.awaits or self._raising:
            self._script.state(error, is_sure=self._is_sure)
            self.mood, self.awaits, self._raising, self._last = "shown", False, False, error
        elif self.mood != "wanted":
            self._script.name(error)

    def _word(self, written: str, rest: str) -> None:
        word, subject = written.lower().strip("_"), self._script.subject
        self._adds |= word == "also"
        if word.endswith(("n't", "n\u2019t")):
            self._word(word[:-3], rest)
            word = "not"
        if word in _CALLS_WRONG or (word == "not" and re.match(r" (\w+ )?(correct|right)", rest)):
            self.mood = "wrong"
            if subject and self._is_sure and self._script.is_sure:
                subject.is_called_wrong = True
        elif word in _HOLDS and (
            self.mood not in ("wanted", "wrong") or (word == "such as" and not self._adds)
        ):
            self.awaits = False  # What a result merely holds, or looks like, says nothing of the fault.
        elif word in _CUES and not (word in _CRASHES and rest.startswith(" to ")):
            self._cue(word)
        elif self._raising and self.awaits and re.fullmatch(r"(\w+\.)*[A-Z][a-z]+[A-Z]\w+", written):
            self.value(written)
        elif word == "as before" and subject and self._last in subject.stated:
            subject.stated[-1] = replace(subject.stated[-1], mood="wanted")
        elif word not in _FILLER and not (self._raising and word == "with"):
            is_known = word in _SAME_SUBJECT or (
                subject and word in re.findall(r"\w+", subject.step.code.lower())
            )
            self._is_sure &= bool(is_known or self._last or self._gives or self._raising)
            self.awaits = False

    def _cue(self, word: str) -> None:
        last, subject = self._last, self._script.subject
        if word in _CONTRAST or (word == "not" and last and self.mood == "shown" and not self.awaits):
            self._end_clause()
            self.mood = "wrong" if last and last.mood == "wanted" else "either"
            if subject and last and last.mood == "shown" and last in subject.stated:
                subject.stated[-1] = replace(last, mood="either")
        elif word in _NEGATION:
            self.mood = "wrong" if self.mood == "wanted" or word == "no longer" else "either"
        elif word in _WANTED or word in _WRONG:
            self._end_clause()
            self.mood = "wanted" if word in _WANTED else "wrong"
        elif word in _EITHER and self.mood == "shown":
            self.mood = "either"
        elif word in _RAISES or word in _CRASHES:
            self._raising = True
            self.mood = "wrong" if word in _CRASHES and self.mood == "shown" else self.mood
        self._gives |= word in ("return", "give", "print", "output", "yield", "produce")
        self._is_part = word in _HOLDS
        self.awaits = True

    def _end_clause(self) -> None:
        """Notes an error or a result that the clause has only described."""
        if self._raising:
            self._script.state(Stated(self.mood, error=ANY_ERROR), is_sure=self._is_sure)
        elif self._gives and self.mood == "wanted":
            self._script.state(Stated("wanted"), is_sure=self._is_sure)
        self._raising = self._gives = False

    def _end_sentence(self, mark: str) -> None:
        if mark != "\n" or not self.awaits:  # A label's result may be on the next line.
            self._end_clause()
            self.start()


def _is_counting(literal: str, rest: str) -> bool:
    """As in "3 items"."""
    following = re.match(r" ([a-z]+)", rest)
    links = _SAME_SUBJECT | {"rather", "for", "because", "since", "if", "on", "not"}
    return literal[-1].isdigit() and bool(following and following[1] not in links)
