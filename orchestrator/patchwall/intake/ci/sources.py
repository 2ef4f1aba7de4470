"""The base's files, and the bound on the work that reading them may take."""

from typing import Any

from patchwall.intake.ci.jobs import MOST_CHARACTERS, MOST_VARIANTS, Skipped, Unfollowable
from patchwall_core.tree import Tree
from patchwall_core.yaml_files import BadYaml, Scalar, read_yaml

MOST_WORK = 30_000
"""Jobs, steps and commands, with every matrix and call written out. A long text counts as several."""


class Sources:
    def __init__(self, tree: Tree, most_variants: int = MOST_VARIANTS) -> None:
        self.tree, self.unread, self.most_variants = tree, list[Skipped](), most_variants
        self._left = MOST_WORK
        self._tables: dict[str, dict[str, Any]] = {}
        self._texts: dict[str, Scalar] = {}

    def spend(self, characters: int = 0) -> None:
        self._left -= 1 + characters // 100
        if self._left < 0:
            raise Unfollowable(
                "With its matrices and calls written out, the CI has too many steps to follow."
            )

    def yaml(self, path: str) -> dict[str, Any]:
        """One broken file does not hide the others."""
        if path not in self._tables:
            self.spend(len(self.tree.read(path)) if path in self.tree else 0)
            try:
                self._tables[path] = read_yaml(self.tree, path)
            except BadYaml as bad:
                self._tables[path] = {}
                cause = str(bad).partition(" cannot be read: ")[2].rstrip(".")
                self.unread.append(Skipped(Scalar(path, path, 1), f"it cannot be read, since {cause}"))
        return self._tables[path]

    def text(self, path: str) -> Scalar:
        """Empty for a file that is absent or too long to be a script."""
        if path not in self._texts:
            text = self.tree.text(path).replace("\r\n", "\n")
            self._texts[path] = Scalar(text if len(text) <= MOST_CHARACTERS else "", path, 1)
        return self._texts[path]

    def found_in(self, path: str, text: str, hint: str, after: str = "") -> Scalar:
        """For parsers that keep no places: the text, at the first `hint` that follows `after`."""
        whole = self.text(path)
        start = whole.find(hint, max(whole.find(after), 0))
        start = start if start >= 0 else max(whole.find(hint), 0)
        return Scalar(text, path, 1 + whole.count("\n", 0, start))
