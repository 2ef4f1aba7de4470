"""Which files a repair may edit, and which of them the generator is shown."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from patchwall_core.globs import matches
from patchwall_core.privacy import is_private
from patchwall_core.tree import EXECUTABLE, FILE, Tree
from patchwall_worker.project import Project

_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_PROSE = (".md", ".rst", ".txt", ".html", ".json", ".svg", ".csv")
_MOST_FILES_READ = 5000
_MOST_BYTES_READ = 200_000
_MOST_SHOWN = 3
_LINES_AROUND = 12


@dataclass(frozen=True)
class Files:
    project: Project
    tree: Tree

    def may_edit(self, path: str) -> bool:
        """Source within the scope. Tests are neither edited nor shown, since the check may be among them."""
        config, entry = self.project.config, self.tree.entries.get(path)
        return (
            (not config.scope.allowed or matches(path, config.scope.allowed))
            and not matches(path, config.scope.protected)
            and not is_private(path, config.review.private)
            and bool(self.project.inner_paths([path]))
            and self.project.role(path) != "test"
            and (entry.mode in (FILE, EXECUTABLE) if entry else self._is_free(path))
        )

    def _is_free(self, path: str) -> bool:
        return not any(path.startswith(f"{other}/") or other.startswith(f"{path}/") for other in self.tree)

    def relevant_to(self, task: str) -> list[str]:
        """The files that the task names, or else those that hold its rarest words."""
        editable = [path for path in self.tree if self.may_edit(path)]
        mentioned = {word.strip(".") for word in re.findall(r"[\w./-]+", task)}
        named = [p for p in editable if "." in p and (p in mentioned or p.rpartition("/")[2] in mentioned)]
        if named:
            return named[:_MOST_SHOWN]
        words = set(_WORD.findall(task))
        by_name = sorted(editable, key=lambda path: words.isdisjoint(_WORD.findall(path)))
        found = {path: self._words_in(path, words) for path in by_name[:_MOST_FILES_READ]}
        spread = Counter(word for counts in found.values() for word in counts)
        scores = {
            path: sum(weight / spread[word] for word, weight in weights.items())
            / (10 if path.lower().endswith(_PROSE) or "." not in path else 1)
            for path, weights in found.items()
        }
        best = sorted(scores, key=lambda path: -scores[path])[:_MOST_SHOWN]
        return [path for path in best if scores[path] * 2 >= scores[best[0]]]

    def _words_in(self, path: str, words: set[str]) -> dict[str, float]:
        content = self.tree.read(path)[:_MOST_BYTES_READ]
        text = "" if b"\0" in content else content.decode(errors="replace")
        counts = Counter(word for word in _WORD.findall(f"{path}\n{text}") if word in words)
        # A word that is called or defined is a name, and says more than one in a comment.
        return {word: math.log1p(n) * (5 if f"{word}(" in text else 1) for word, n in counts.items()}


def excerpts(text: str, task: str) -> Iterator[str]:
    """Stretches of a long file around the task's rarest words, the best first."""
    lines, words = text.splitlines(keepends=True), set(_WORD.findall(task))
    found = [words.intersection(_WORD.findall(line)) for line in lines]
    spread = Counter(word for line_words in found for word in line_words)
    scores = [
        sum((5 if f"{word}(" in line else 1) / spread[word] for word in line_words)
        for line, line_words in zip(lines, found, strict=True)
    ]
    taken: list[int] = []
    for at in sorted(range(len(lines)), key=lambda index: -scores[index]):
        if len(taken) == _MOST_SHOWN or (taken and not scores[at]):
            return
        if all(abs(at - other) > 4 * _LINES_AROUND for other in taken):
            taken.append(at)
            yield "".join(lines[max(at - _LINES_AROUND, 0) : at + 3 * _LINES_AROUND])
