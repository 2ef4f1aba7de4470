"""The steps that a claim holds, and what it says of each."""

from dataclasses import dataclass, field, replace

from patchwall_core.judging.printed import telling_lines
from patchwall_core.judging.stated import ANY_ERROR, Mood, Stated
from patchwall_worker.languages.base import Step

MOST_STEPS = 200


@dataclass
class Entry:
    step: Step
    block: int
    """0 for code inside a sentence."""
    stated: list[Stated] = field(default_factory=list)
    is_called_wrong: bool = False

    @property
    def says_something(self) -> bool:
        return self.step.kind == "assertion" or any(each.text or each.error for each in self.stated)

    def label(self) -> None:
        """Gives the results that have no label the one that the other statements imply."""
        shown = {each.text for each in self.stated if each.mood == "shown" and not each.error}
        describes_another = Stated("wanted") in self.stated and len(shown) == 1
        if self.is_called_wrong or describes_another or len(shown) == 2:
            mood: Mood = "wrong" if self.is_called_wrong or describes_another else "either"
            self.stated = [replace(each, mood=mood) if each.mood == "shown" else each for each in self.stated]
        if self.step.argv:
            texts = {each.text for each in self.stated if not (each.error or each.is_part)}
            self.stated = [
                replace(each, telling=telling_lines(each.text, [*texts - {each.text}]))
                for each in self.stated
            ]


@dataclass
class Script:
    entries: list[Entry] = field(default_factory=list)
    errors: list[Stated] = field(default_factory=list)
    """Those that the claim names as faults, wherever it does."""
    subject: Entry | None = None
    """The step that the text is about, at the place that is being read."""
    is_sure: bool = True
    """False if the text could as well be about another step of the subject's block."""
    strays: list[Stated] = field(default_factory=list)
    """Results that come before any code."""
    wishes: list[Stated] = field(default_factory=list)
    """All results and errors that the claim asks for, whichever step they are about."""
    is_lost: bool = False
    """The text is about a command that is not run."""
    files: dict[str, str] = field(default_factory=dict)

    def add(self, step: Step, block: int, *, may_repeat: bool = False) -> None:
        """A sentence that repeats a line of code speaks of that line. So may a repeated command."""
        known = self.entries if not block else self.entries[-1:] if may_repeat else []
        same = (
            each for each in reversed(known) if (each.step.code, each.step.stdin) == (step.code, step.stdin)
        )
        if not (entry := next(same, None)):
            self.entries.append(entry := Entry(step, block))
        self.subject, self.is_sure, self.is_lost = entry, True, False

    def state(self, stated: Stated, *, is_sure: bool = True) -> None:
        if stated.mood != "wanted":
            self.name(stated)
        elif stated.text or stated.error:
            self.wishes.append(stated)
        if self.subject and is_sure and self.is_sure:
            self.subject.stated.append(stated)
        elif not self.subject:
            self.strays += [stated] * (stated.is_literal and not (stated.error or self.is_lost))
        elif stated.mood == "wanted" and stated.is_literal and not stated.error:
            self.subject.stated.append(replace(stated, mood="hint"))
        elif is_sure and (stated.error == ANY_ERROR or (stated.text and not stated.error)):
            self.subject.stated.append(stated if stated.mood == "wrong" else replace(stated, mood="hint"))

    def name(self, stated: Stated) -> None:
        if stated.error not in ("", ANY_ERROR):
            self.errors.append(replace(stated, mood="named"))

    def results_of(self, block: int) -> list[Entry]:
        """The steps whose results a block shows when it is run."""
        own = [each for each in self.entries if each.block == block]
        printing = [each for each in own if each.step.kind == "print"]
        return printing or [each for each in own if each.step.kind in ("call", "value")][-1:] or own[-1:]

    def _place_strays(self) -> None:
        """ "It should give 2 and gives 3" is about the step that is then shown to give 3."""
        wanted = [each for each in self.strays if each.mood == "wanted"]
        seen = {each.text for each in self.strays if each.mood != "wanted"}
        if showing := [entry for entry in self.entries if any(each.text in seen for each in entry.stated)]:
            showing[0].stated += wanted
        else:
            self.results_of(self.entries[-1].block)[-1].stated += [
                replace(each, mood="hint") for each in wanted
            ]

    def finished(self) -> list[Entry]:
        """Up to the last step that the claim says anything of. Empty if there is none."""
        entries = self.entries[:MOST_STEPS]
        if self.strays and entries and not any(s.mood == "wanted" for e in entries for s in e.stated):
            self._place_strays()
        for entry in entries:
            entry.label()
            if entry.step.kind == "assignment" and any(not each.error for each in entry.stated):
                entry.step = replace(entry.step, kind="call")
        calls = (e for e in entries if e.step.argv or (e.step.kind != "definition" and "(" in e.step.code))
        may_raise = list(calls) if self.errors else []
        last = max((at for at, e in enumerate(entries) if e.says_something or e in may_raise), default=-1)
        return [
            each
            for each in entries[: last + 1]
            if each.block or each.says_something or each in may_raise or each.step.binds
        ]
