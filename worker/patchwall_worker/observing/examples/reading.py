"""Finds the code in a claim, among its prompts, output, tracebacks and prose. Nothing here runs it."""

import re
import textwrap
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from markdown_it import MarkdownIt

from patchwall_core.judging.stated import Mood, Stated
from patchwall_worker.languages.base import Examples, Step
from patchwall_worker.observing.examples.files import take_files
from patchwall_worker.observing.examples.script import MOST_STEPS, Script
from patchwall_worker.observing.examples.sentences import STRING, Sentences, error_in
from patchwall_worker.observing.examples.terminal import PLAIN_TAGS, SHELL_TAGS, Region, Run, pieces_of

MOST_CHARACTERS, MOST_LINES, LONGEST_LINE, LONGEST_STATEMENT = 60_000, 1500, 2000, 80
_TRACEBACK = re.compile(r'.*Traceback \(most recent call last\)|\s*File ".*", line \d+|\S+:\d+: in \S+$')
_LAST_LINE = re.compile(r"(?:\w+\.)*+(_?[A-Z]\w+)(?:: *(.*))?")
_FRAME = re.compile(r"\s*(File |Cell |at |\S+:\d+: in |-*> *\d+ )")
_FUNCTION = re.compile(r"(?:\d[,:]|\.py) in (?:\w+\.)*+([\w<>]+)")
_FUNCTION_OF_A_STACK = re.compile(r"\s+at (?:async |new )?(?:[\w$]+\.)*+([\w$]+) [(\[]")
_CONTAINER = re.compile(r"^([\w.-]{1,80}[-_]\d +\| )(?:Traceback \(| +at )", re.M)
_TIME_OF_AN_ERROR = re.compile(r"^\[?\d{4}-\d\d-\d\d[T ].{0,200}? (?=\w*Error: .*\n +at )", re.M)
_HEADING = re.compile(r"\s*(#{1,6} .*|\*\*[^*]+\*\*:?)\s*")
_SECTIONS: dict[Mood, str] = {
    "wanted": "expected|desired",
    "wrong": "actual|current|observed",
    "either": "before|after",
}
_CONTINUES = re.compile(r"(else|elif|except|finally|catch)\b|[)\]}]|\??\.\w")
_ANNOTATION = re.compile(r"\s<-+ |\s←")
_HAS_RESULT = ("call", "value", "print")


def read_claim(claim: str, language: Examples, tree: Container[str] = ()) -> Script:
    reader = _Reader(language)
    pieces = [piece for region in _regions(claim) for piece in pieces_of(region, language)]
    reader.script.files, pieces = take_files(pieces, language, tree)
    for piece in pieces:
        if isinstance(piece, Run):
            reader.run(piece)
        elif isinstance(piece, Region):
            reader.read(piece.tag, piece.text)
        else:
            reader.script.subject, reader.script.is_lost = None, True
    return reader.script


def _regions(claim: str) -> Iterator[Region]:
    """Each block of code with its tag, and with None the text between."""
    text = claim[:MOST_CHARACTERS].removeprefix("\ufeff").replace("\xa0", " ").replace("\0", "")
    lines = [line[:LONGEST_LINE].rstrip() for line in re.split(r"\r\n?|\n", text)[:MOST_LINES]]
    text = _out_of_the_log(re.sub(r"(?ms)^<!--.*?(-->|\Z)", "", "\n".join(lines)))
    lines, done = text.split("\n"), 0
    # A prompt would start a quotation.
    for token in MarkdownIt("zero").enable(["fence", "code", "list", "heading"]).parse(text):
        if token.type in ("fence", "code_block") and token.map:
            yield Region(None, "\n".join(lines[done : token.map[0]]))
            yield Region("".join(token.info.lower().split()[:1]), token.content)
            done = token.map[1]
    yield Region(None, "\n".join(lines[done:]))


def _out_of_the_log(text: str) -> str:
    """Without what Docker Compose or a logger has put before an error."""
    if prefix := _CONTAINER.search(text):
        text = "\n".join(line.removeprefix(prefix[1]) for line in text.split("\n"))
    return _TIME_OF_AN_ERROR.sub("", text)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _frames(lines: Sequence[str]) -> tuple[str, ...]:
    """The outermost first, which is the last in a stack of JavaScript."""
    found = [*filter(None, map(_FUNCTION_OF_A_STACK.match, reversed(lines)))]
    return tuple(each[1] for each in found or filter(None, map(_FUNCTION.search, lines)))


class _Reader:
    def __init__(self, language: Examples) -> None:
        self.script, self._language = Script(), language
        self._sentences = Sentences(self.script, language)
        self._lines: list[str] = []
        self._block, self._is_fenced = 0, False
        self._mood: Mood = "shown"
        """What the text before this block says of the results in it."""
        self._session_mood: Mood = "shown"
        self._foreword = ""
        """A comment that is about the next step."""
        self._follows_code = False
        not_code = rf"(?s:\"\"\".*?\"\"\"|'''.*?'''|`.*?`|/\*.*?\*/)|{STRING}|{language.comment}.*"
        self._not_code = re.compile(not_code)

    def read(self, tag: str | None, text: str) -> None:
        if not text.strip():
            return
        sentences, language = self._sentences, self._language
        self._lines, self._is_fenced = textwrap.dedent(text).strip("\n").split("\n"), tag is not None
        self._mood, self._foreword = sentences.mood if sentences.awaits else sentences.section, ""
        has_prompts = any(map(language.prompt.match, self._lines))
        may_be_code = tag is None or tag in language.tags | PLAIN_TAGS or (has_prompts and tag in SHELL_TAGS)
        subject, is_plain = self.script.subject, tag in PLAIN_TAGS | SHELL_TAGS
        awaits = sentences.awaits or (self._follows_code and is_plain)
        if self._is_fenced and not has_prompts and subject and subject.step.argv and awaits:
            self._printed()  # A program's output may well look like code.
        elif self._is_fenced and not has_prompts and self._is_output(may_be_code):
            self._output_block(is_near=self._follows_code and may_be_code)
        elif not may_be_code:
            self._errors_only()
        else:
            self._block += 1
            self._mixed()
        self._follows_code = self._is_fenced

    def run(self, run: Run) -> None:
        sentences = self._sentences
        if run.is_first:
            self._session_mood = sentences.mood if sentences.awaits else sentences.section
        self._mood = self._session_mood if run.is_last else "shown"
        if run.step:
            self._block += 1
            self.script.add(run.step, self._block, may_repeat=run.is_first)
        self._lines, self._follows_code = run.output.strip("\n").split("\n"), not run.output.strip()
        if run.output.strip():
            self._printed()
        sentences.start()

    def _printed(self) -> None:
        """The lines are what the subject's command printed."""
        subject, starts = self.script.subject, list(filter(self._is_error, range(len(self._lines))))
        has_stack = any(_TRACEBACK.match(line) or re.match(r"\s+at ", line) for line in self._lines)
        if subject and subject.step.argv and starts and has_stack:
            self._error(starts[0], is_attached=True)
        elif starts and not (subject and subject.step.argv):
            self._errors_only()
        else:
            self._output_block(is_near=True)

    def _is_output(self, may_be_code: bool) -> bool:
        subject, first = self.script.subject, self._lines[0]
        if not subject or any(_TRACEBACK.match(line) or error_in(line, "shown") for line in self._lines):
            return False
        steps, end = self._statement(0) if may_be_code else ([], 0)
        if not steps:
            is_labelled = re.match(r"\W*(expected|actual)\b", first, re.I) or first.startswith(
                self._language.comment
            )
            return not is_labelled and not any(
                self._statement(at)[0] for at in range(len(self._lines) * may_be_code)
            )
        # `Decimal('1')` after "Expected:" is a result, and another call of the same function is not.
        is_alone = (
            end == len(self._lines) and not steps[0].comment and steps[0].kind in ("call", "assignment")
        )
        return self._sentences.awaits and is_alone and first.partition("(")[0] + "(" not in subject.step.code

    def _output_block(self, *, is_near: bool) -> None:
        script, sentences = self.script, self._sentences
        if not script.subject or not (sentences.awaits or is_near or sentences.section != "shown"):
            return
        results = script.results_of(script.subject.block) if script.subject.block else []
        if len(results) == len(self._lines) > 1:
            for entry, line in zip(results, self._lines, strict=True):
                entry.stated.append(Stated("shown" if self._mood == "wrong" else self._mood, line))
        elif len(results) < 2:
            sentences.start()  # Whoever the sentence above is about, the block holds this step's output.
            sentences.mood = self._mood
            sentences.value("\n".join(self._lines))
        sentences.start()

    def _errors_only(self) -> None:
        at = 0
        while at < len(self._lines):
            at = self._error(at, is_attached=False) if self._is_error(at) else at + 1
        self._sentences.start()

    def _mixed(self) -> None:
        at, text, script = 0, list[str](), self.script
        while at < len(self._lines) and len(script.entries) < MOST_STEPS:
            line = self._lines[at]
            prompted = self._prompted(at)
            steps, end = prompted or self._statement(at)
            is_comment = self._is_fenced and line.lstrip().startswith((self._language.comment, "/*"))
            is_heading = not self._is_fenced and _HEADING.fullmatch(line)
            if not (prompted or steps or is_comment or is_heading or self._is_error(at)):
                text.append(line)
                at += 1
                continue
            self._text(text)
            if prompted or steps:
                self._add(steps)
                at = self._transcript_output(end) if prompted else end
            elif is_heading:
                at = self._heading(at)
            else:
                at = self._comment(at) if is_comment else self._error(at, is_attached=False)
        self._text(text)
        self._end_block()

    def _end_block(self) -> None:
        script, subject = self.script, self.script.subject
        if self._is_fenced and subject and subject.block == self._block:
            results = script.results_of(self._block)
            script.subject, script.is_sure = results[-1], len(results) == 1
            results[-1].is_called_wrong |= self._mood == "wrong"
            self._sentences.start()

    def _text(self, lines: list[str]) -> None:
        if any(lines):
            self._sentences.read("\n".join(lines))
        lines.clear()

    def _heading(self, at: int) -> int:
        line = self._lines[at].lower()
        moods = (mood for mood, words in _SECTIONS.items() if re.search(rf"\b({words})\b", line))
        is_label = len(line.split()) < 7 and "`" not in line
        self._sentences.section = next(moods, "shown") if is_label else "shown"
        self._sentences.start(
            awaits=self._sentences.section != "shown" or bool(re.search("result|output", line))
        )
        self._text([] if is_label else [self._lines[at]])
        return at + 1

    def _add(self, steps: list[Step]) -> None:
        if not steps:
            self.script.subject = None
        for step in steps:
            self.script.add(step, self._block)
            self._remark(self._foreword, may_be_output=False)
            self._remark(step.comment)
            self._foreword = ""
        self._sentences.start(awaits=self._is_fenced)

    def _remark(self, comment: str, *, may_be_output: bool = True) -> None:
        section, self._sentences.section = self._sentences.section, "shown"
        self._sentences.start()
        if error := error_in(comment, "shown"):
            self.script.state(error)
        elif comment:
            self._sentences.read("=> " * may_be_output + comment.strip())
        self._sentences.section = section
        self._sentences.start()

    def _comment(self, at: int) -> int:
        """A comment on lines of its own is about the step above it, unless it leads into the next."""
        lines, marker, end = self._lines, self._language.comment, at + 1
        is_block = lines[at].lstrip().startswith("/*")
        while end < len(lines) and (
            "*/" not in lines[end - 1] if is_block else lines[end].lstrip().startswith(marker)
        ):
            end += 1
        comment = "\n".join(re.sub(rf"^\s*({marker}|/\*+|\*(?!/))|\*/$", "", line) for line in lines[at:end])
        subject, code_follows = self.script.subject, end < len(lines) and bool(lines[end].strip())
        is_below = subject and subject.block == self._block and (lines[at - 1].strip() or not code_follows)
        has_result = subject and subject.step.kind in _HAS_RESULT and not subject.stated
        leads = re.match(r"\s*(this|the following|but)\b|.*:\s*$", comment, re.I) or not has_result
        if is_below and not (code_follows and leads and not re.match(r"\s*(=>|->)", comment)):
            self._remark(comment)
        else:
            self._foreword = comment
        return end

    def _statement(self, at: int) -> tuple[list[Step], int]:
        """The code that starts at a line, if any does, and where it ends."""
        lines, first = self._lines, self._lines[at].strip()
        if not first or first.startswith((self._language.comment, "/*")) or error_in(first, "shown"):
            return [], at
        for end in range(at + 1, min(len(lines), at + LONGEST_STATEMENT) + 1):
            code = textwrap.dedent("\n".join(lines[at:end]))
            if not self._is_open(code) and not self._goes_on(at, end):
                steps = self._parse(code) or []
                return (steps, end) if steps and self._is_code(steps[0]) else ([], at)
        return [], at

    def _is_open(self, code: str) -> bool:
        bare = self._not_code.sub("0", code).rstrip()
        depth = sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
        is_decorator = bare.rpartition("\n")[2].startswith("@") and self._is_fenced
        return depth > 0 or is_decorator or bare.endswith("\\") or "`" in bare or code.count('"""') % 2 == 1

    def _goes_on(self, at: int, end: int) -> bool:
        later = (line for line in self._lines[end : end + 20] if line.strip())
        line = next((each for each in later if not each.lstrip().startswith(self._language.comment)), "")
        return _indent(line) > _indent(self._lines[at]) or bool(_CONTINUES.match(line.strip()))

    def _parse(self, code: str) -> list[Step] | None:
        cut = _ANNOTATION.search(code)
        if not cut and (steps := self._language.parse(code)) is not None:
            return steps
        cut = cut or re.search(r"(?<=\));?\s+(?=(=>|->|→))", code)
        steps = self._language.parse(code[: cut.start()]) if cut else None
        return [*steps[:-1], replace(steps[-1], comment=code[cut.end() :])] if cut and steps else None

    def _is_code(self, step: Step) -> bool:
        """Output and English can parse too."""
        if step.kind == "value":
            bound = {name for entry in self.script.entries for name in entry.step.binds}
            return self._is_fenced and bool(step.uses) and (step.uses <= bound or bool(step.comment))
        if step.kind == "call" and re.match(r"(?!await )\w+ \(|[`'\"]", step.code):
            return False
        return self._is_fenced or step.kind != "other" or bool(step.binds)

    def _prompted(self, at: int) -> tuple[list[Step], int] | None:
        language, lines, margin = self._language, self._lines, _indent(self._lines[at])
        if not (prompt := language.prompt.match(lines[at], margin)):
            return None
        code, end = [lines[at][prompt.end() :]], at + 1
        while end < min(len(lines), at + LONGEST_STATEMENT):
            more = language.continuation.match(lines[end], margin)
            if not more and (self._is_open("\n".join(code)) or code[-1].endswith(":")):
                more = language.prompt.match(lines[end], margin) or re.match(" *", lines[end][:margin])
            if not more:
                break
            code.append(lines[end][more.end() :])
            end += 1
        steps = self._parse(textwrap.dedent("\n".join(code))) or []
        is_quotation = (
            not self._is_fenced and prompt[0].strip() == ">" and not (steps and self._is_code(steps[0]))
        )
        return None if is_quotation else (steps, end if steps else at + 1)

    def _transcript_output(self, at: int) -> int:
        lines, end, marker = self._lines, at, self._language.comment
        at += at < len(lines) and bool(re.fullmatch(r"-{10,}|Uncaught:?|Thrown:", lines[at].strip()))
        if at < len(lines) and self._is_error(at):
            return self._error(at, is_attached=True)
        subject = self.script.subject
        blank = "" if self._is_fenced and subject and subject.step.kind == "print" else "$|"
        ends = re.compile(rf"\s*({blank}{marker} |(expected|actual|should)\b)", re.I)
        while end < len(lines) and not (
            ends.match(lines[end]) or self._language.prompt.match(lines[end].lstrip())
        ):
            end += 1
        output = re.sub(r"^Out ?\[\d+\]:\s*", "", textwrap.dedent("\n".join(lines[at:end])).rstrip())
        output, *remarks = re.split(rf"\s+{marker} |{_ANNOTATION.pattern}", output, maxsplit=1)
        if output and subject and subject.step.kind in _HAS_RESULT:
            subject.stated.append(Stated("shown" if self._mood == "wrong" else self._mood, output))
            self._remark("".join(remarks))
        self._sentences.start()
        return end

    def _is_error(self, at: int) -> bool:
        line = self._lines[at]
        return bool(_TRACEBACK.match(line) or (": " in line and error_in(line.removeprefix("E "), "shown")))

    def _error(self, at: int, *, is_attached: bool) -> int:
        """Reads past a traceback, whose lines of code are no example."""
        lines, end, margin = self._lines, at, _indent(self._lines[at])
        last = None
        while end < len(lines) and not last and not self._language.prompt.match(lines[end].lstrip()):
            line = lines[end]
            is_last = _indent(line) <= margin and not _TRACEBACK.match(line)
            last = (
                _LAST_LINE.fullmatch(re.sub(r"^(Uncaught|E) +| \[\w+\](?=:)", "", line.strip()))
                if is_last
                else None
            )
            end += 1
        while end < len(lines) and re.match(r"\s+at ", lines[end]):
            end += 1
        mood = self._mood if is_attached or not self._sentences.awaits else self._sentences.mood
        # People paste what they saw, and abridge what they want.
        if mood != "either" and any(map(_FRAME.match, lines[at:end])):
            mood = "wrong"
        if last:
            state = self.script.state if is_attached or mood in ("wanted", "either") else self.script.name
            state(
                Stated(mood, last[2] or "", last[1], frames=_frames(lines[at:end]) if mood == "wrong" else ())
            )
        self._sentences.start()
        return max(end, at + 1)
