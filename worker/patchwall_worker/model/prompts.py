"""Lays untrusted material out as a prompt that fits its room and holds nothing private."""

from collections.abc import Sequence
from dataclasses import dataclass

from patchwall_core.config import Config
from patchwall_core.diff import unified
from patchwall_core.privacy import is_private, scrub
from patchwall_core.tree import EXECUTABLE, FILE, Tree
from patchwall_worker.model.messages import Message, clipped, fenced, size

FIXER = "You fix code. Change only what the task needs. Do not write tests or explanations."
BYTES_PER_OUTPUT_TOKEN = 2
_LEAST_BYTES = 400
"""Less of a part than this tells a model nothing."""
_MOST_FILE_BYTES = 1_000_000
_CUT = "[the rest is left out]"


@dataclass(frozen=True)
class Part:
    title: str
    text: str
    """Already scrubbed."""
    language: str | None = None
    """None for prose."""
    optional: bool = False

    def within(self, room: int) -> str:
        whole = self._written(self.text)
        if size(whole) <= room:
            return whole
        frame = size(whole) - size(self.text.rstrip()) + size(_CUT) + 1
        return self._written(f"{clipped(self.text, room - frame).rstrip()}\n{_CUT}")

    @property
    def needed(self) -> int:
        return size(self._written(self.text))

    def _written(self, text: str) -> str:
        return f"{self.title}\n{text.rstrip() if self.language is None else fenced(text, self.language)}\n\n"


def compose(system: str, parts: Sequence[Part], request: str, room: int) -> list[Message]:
    """Optional parts get what the others leave. In too little room the result is longer than `room`."""
    left = room - size(system) - size(request)
    written: dict[Part, str] = {}
    for optional in (False, True):
        group = sorted(
            (p for p in parts if p.text.strip() and p.optional == optional), key=lambda p: p.needed
        )
        for index, part in enumerate(group):
            share = max(left // (len(group) - index), _LEAST_BYTES)
            if not optional or min(share, part.needed) <= left:
                written[part] = part.within(share)
                left -= size(written[part])
    return [Message("system", system), Message("user", "".join(written.get(p, "") for p in parts) + request)]


def visible_text(tree: Tree, path: str, config: Config) -> str | None:
    """A file as a model may see it. None if it is private, absent or no text."""
    entry = tree.entries.get(path)
    if entry is None or entry.mode not in (FILE, EXECUTABLE) or is_private(path, config.review.private):
        return None
    content = tree.read(path)
    if len(content) > _MOST_FILE_BYTES or b"\0" in content:
        return None
    return scrub(path, tree.text(path).replace("\r\n", "\n"))


def visible_diff(old: Tree, new: Tree, paths: Sequence[str], config: Config, context: int) -> str:
    """Files are scrubbed whole before they are compared, since a hunk can start inside a key."""
    before, after = (
        Tree.of({path: text for path in paths if (text := visible_text(tree, path, config)) is not None})
        for tree in (old, new)
    )
    lines = unified(before, after, context).decode(errors="replace").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith(("diff --git ", "index ")))
