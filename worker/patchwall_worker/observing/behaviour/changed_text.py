"""What the text of the changed source says, where no call can."""

import re
from functools import cached_property

from patchwall_worker.languages.calling import Callee
from patchwall_worker.observing.behaviour.in_place import lies_in
from patchwall_worker.observing.behaviour.session import Session


class ChangedText:
    def __init__(self, session: Session) -> None:
        self._session, context, project = session, session.bench.context, session.bench.project
        paths = (path for path in context.base.changed(context.patched) if project.role(path) == "source")
        self._texts = {
            path: [tree.text(path) if path in tree else "" for tree in (context.base, context.patched)]
            for path in paths
        }

    def is_edited_alone(self, callee: Callee) -> bool:
        """No other edit may have been made to fit it: none is in its file, and none names it."""
        beside = (edit for edit in self._session.edits.values() if edit.path == callee.path)
        return all(lies_in(edit, callee) for edit in beside) and callee.names[-1] not in self._changed_words

    def asks_for_runner(self) -> tuple[str, ...]:
        """The files that do so more often than they did."""
        if not (pattern := self._session.calling.asks_for_runner):
            return ()
        counts = {path: [len(pattern.findall(text)) for text in own] for path, own in self._texts.items()}
        if sum(new - old for old, new in counts.values()) <= 0:
            return ()  # It has only moved.
        return tuple(path for path, (old, new) in counts.items() if new > old)

    @cached_property
    def _changed_words(self) -> set[str]:
        lines = (
            line for old, new in self._texts.values() for line in {*old.split("\n")} ^ {*new.split("\n")}
        )
        return {word for line in lines for word in re.findall(r"[\w$#]+", line)}
