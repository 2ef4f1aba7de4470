"""What the generator and the critic of a repair are told. Neither ever sees a test or the check."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from patchwall_core.config import Config
from patchwall_core.privacy import is_private, scrub
from patchwall_core.text import one_line
from patchwall_core.trace.repair import Repair
from patchwall_core.tree import Tree
from patchwall_worker.model.messages import Message, as_sent, size
from patchwall_worker.model.prompts import (
    BYTES_PER_OUTPUT_TOKEN,
    FIXER,
    Part,
    compose,
    visible_diff,
    visible_text,
)
from patchwall_worker.repair.files import Files, excerpts

GENERATOR = FIXER
CRITIC = (
    "You review a change. Compare it with each requirement of the task. "
    "Say in at most three short sentences what is wrong or missing. Do not write code."
)
_WHOLE_FILES = "Reply with {path} on one line, then the whole new file in a code block."
_REPLACEMENTS = (
    "For each file to change, reply with its path on one line, then a code block with edits in this form:\n"
    "<<<<<<< SEARCH\nlines copied exactly from the current file\n=======\nthe lines to put there\n"
    ">>>>>>> REPLACE"
)
_FRAME_BYTES = 700
_EVERY_LINE = 100_000


@dataclass
class GeneratorPrompt:
    """Writes the prompt, and remembers what the last one showed."""

    repair: Repair
    config: Config
    base: Tree
    files: Files
    shown: list[str] = field(default_factory=list)
    whole: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        start, may_edit = self.files.tree, self.files.may_edit
        self._touched = [path for path in self.base.changed(start) if may_edit(path)]
        # An attempt that only added files may have missed the one that the task is about.
        self._adds_only = not any(path in self.base for path in self._touched)
        first = self.repair.paths or self.files.relevant_to(self.repair.task) if self._adds_only else ()
        wanted = dict.fromkeys([*self._touched, *first])
        texts = {path: visible_text(start, path, self.config) for path in wanted if may_edit(path)}
        self._texts = {path: text for path, text in texts.items() if text is not None}
        self.shown = list(self._texts) or [path for path in self.repair.paths if path not in start]

    def __call__(self, room: int) -> list[Message]:
        facts = self._facts()
        left = room - sum(part.needed for part in facts) - _FRAME_BYTES
        code = self._code(whole=True)
        writable = sum(map(size, self._texts.values())) <= self._most_written
        fits = sum(part.needed for part in code) <= left
        # Writing out a file that was shown with its secrets blanked would destroy them.
        self.whole = (
            self.shown if fits and writable and all(map(self._is_shown_as_it_is, self._texts)) else []
        )
        # Asked for "the path", a small model makes one up.
        path = one_line(self.shown[0]) if len(self.shown) == 1 else "the path of the file to change"
        request = _WHOLE_FILES.format(path=path) if self.whole or not self._texts else _REPLACEMENTS
        return compose(GENERATOR, [*(code if fits else self._code(whole=False)), *facts], request, room)

    @property
    def _most_written(self) -> int:
        return self.config.repair.output_tokens * BYTES_PER_OUTPUT_TOKEN

    def _is_shown_as_it_is(self, path: str) -> bool:
        text = self._texts[path]
        return "\ufffd" not in text and as_sent(text) == self.files.tree.text(path).replace("\r\n", "\n")

    def _code(self, *, whole: bool) -> list[Part]:
        """The last diff. Until one changes an old file, the files stand in for it."""
        if not self._adds_only:
            context = _EVERY_LINE if whole else 15
            diff = visible_diff(self.base, self.files.tree, self._touched, self.config, context)
            return [Part("The last attempt, which is applied:", diff, "diff")]
        if whole:
            return [Part(one_line(path), text, "") for path, text in self._texts.items()]
        found = [(p, piece) for p, text in self._texts.items() for piece in excerpts(text, self.repair.task)]
        return [Part(f"Part of {one_line(p)}", text, "", optional=n > 0) for n, (p, text) in enumerate(found)]

    def _facts(self) -> list[Part]:
        task, feedback = Part("Task:", scrub("", self.repair.task)), self.repair.feedback
        if feedback is None:
            return [task]
        paths = [
            one_line(path) for path in feedback.paths if not is_private(path, self.config.review.private)
        ]
        return [
            Part("It touched:", ", ".join(paths), optional=True),
            Part(f"The last attempt failed ({feedback.failure_class}):", scrub("", feedback.error)),
            _observed(feedback.differences),
            Part("A reviewer's notes:", scrub("", self.repair.notes or feedback.notes), optional=True),
            task,
        ]


def _observed(differences: Sequence[str]) -> Part:
    return Part("It was seen to change these results:", scrub("", "\n".join(differences)), optional=True)


def critic_prompt(task: str, diff: str, room: int, differences: Sequence[str] = ()) -> list[Message]:
    parts = [Part("The change:", diff, "diff"), _observed(differences), Part("Task:", scrub("", task))]
    return compose(CRITIC, parts, "Which requirement of the task does the changed code not meet?", room)
