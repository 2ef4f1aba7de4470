"""Turns the names in a patch into paths of the tree, whatever prefix they carry."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from patchwall_core.diff.limits import MAX_PATH_BYTES, MAX_PATH_DEPTH
from patchwall_core.diff.sections import Repairs, Section, malformed
from patchwall_core.text import one_line
from patchwall_core.tree import Tree

# Git's own prefixes, with those of diff.mnemonicPrefix.
_LETTER = re.compile(r"[abciow12]/")
# Some file systems ignore these characters, and trailing dots and spaces.
_GIT_FOLDER = re.compile(r"(?:\.git|git~1)[. ]*(?:[:\\].*)?", re.IGNORECASE)
_IGNORABLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_ORIGINAL = re.compile(r"^(?:b|new)/.*\n(?:a|old|orig)/|\n.*(?:\.orig|\.old|\.bak|~)$")


def check_path(path: str) -> None:
    parts, shown = path.split("/"), one_line(path)
    if path.startswith("/") or ".." in parts or re.match(r"[A-Za-z]:[/\\]", path):
        raise malformed(f"The path {shown} is outside the repository.", "Use paths relative to its root.")
    if any(_GIT_FOLDER.fullmatch(_IGNORABLE.sub("", part)) for part in parts):
        raise malformed(f"The path {shown} is inside .git, which no patch may change.", "Leave it out.")
    if "\0" in path or "" in parts or "." in parts:
        raise malformed(f"`{shown}` is not the path of a file.")
    _check_length(path)


def _check_length(path: str) -> None:
    parts = path.encode("utf-8", "replace").split(b"/")
    if sum(map(len, parts)) > MAX_PATH_BYTES or len(parts) > MAX_PATH_DEPTH or max(map(len, parts)) > 255:
        raise malformed(
            f"The path {one_line(path, 80)} exceeds a limit: {MAX_PATH_BYTES:,} bytes, "
            f"{MAX_PATH_DEPTH} folders, or 255 bytes for one name.",
            "Shorten it.",
        )


def folders_of(paths: Iterable[str]) -> set[str]:
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return folders


class Locator:
    """Files that exist show which prefix the patch uses, and new files follow them."""

    def __init__(self, tree: Tree, folder: str, repairs: Repairs) -> None:
        self._folder, self._repairs = folder + "/" if folder else "", repairs
        self._existing = tree.subtree(folder).entries
        self._created: set[str] = set()
        self._prefixes: dict[str, None] = {}
        self._lettered: bool | None = None
        self._top: set[str] | None = None

    def locate(self, commits: Sequence[Sequence[Section]]) -> list[list[Section]]:
        named = [section for commit in commits for section in commit if section.prefixed]
        if any(s.old != s.new and _LETTER.match(s.old) and _LETTER.match(s.new) for s in named):
            self._lettered = True
        elif any(s.action == "edit" and s.old == s.new and s.old in self._existing for s in named):
            self._lettered = False
        plain = [[self._without_letters(section) for section in commit] for commit in commits]
        sections = [section for commit in plain for section in commit]
        self._created = {
            section.new for section in sections if section.action in ("create", "rename", "copy")
        }
        for section in sections:
            if section.action != "create" and (section.hunks or section.binary):
                self._learn(section)
        return [[self._located(section) for section in commit] for commit in plain]

    def _without_letters(self, section: Section) -> Section:
        old, new = self._tidy(section.old), self._tidy(section.new)
        backwards = bool(_ORIGINAL.search(f"{old}\n{new}")) and old != new
        lettered = section.prefixed and _LETTER.match(old) and _LETTER.match(new)
        # `git diff --no-index --no-prefix a b` names a new or deleted file twice by the one folder.
        may_be_lone = self._lettered or not section.from_git
        if lettered and (old != new or (may_be_lone and self._starts_with_prefix(old))):
            old, new = old[2:], new[2:]
        return replace(section, old=old, new=new, backwards=backwards)

    def _starts_with_prefix(self, name: str) -> bool:
        """A name that stands alone, as beside /dev/null, may start with a real folder of one letter."""
        if self._lettered is None:
            if name in self._existing:
                return name[2:] in self._existing
            return name[0] in "ab" or not self._is_top(name[0])
        return self._lettered

    def _tidy(self, name: str) -> str:
        _check_length(name)
        if re.match(r"(?:[ab.]|[A-Za-z]:)\\", name) or (
            "\\" in name and name not in self._existing and name.replace("\\", "/") in self._existing
        ):
            self._repairs.add("Read backslashes in paths as slashes.")
            name = name.replace("\\", "/")
        return re.sub(r"(?<![^/])(?:\./+)+", "", name)

    def _learn(self, section: Section) -> None:
        names = (section.old,) if section.action in ("rename", "copy") else (section.new, section.old)
        if path := next((p for p in self._candidates(names) if p in self._existing), None):
            for name in names:
                if name.endswith("/" + path) and len(self._prefixes) < 16:
                    self._prefixes[name.removesuffix(path)] = None

    def _candidates(self, names: Sequence[str]) -> Iterator[str]:
        if shared := _after_differing_folder(names[0], names[-1]):
            yield shared
        yield from names
        for name in names:
            parts = name.split("/")
            # A first folder that exists is no prefix, and `..` is one only if the names differ.
            literal = self._is_top(parts[0]) or ".." in parts or name in self._created
            if ".git" not in parts and (len(set(names)) > 1 or not literal):
                while name := name.partition("/")[2]:
                    yield name

    def _is_top(self, name: str) -> bool:
        if self._top is None:
            self._top = {path.partition("/")[0] for path in self._existing}
        return name in self._top

    def _located(self, section: Section) -> Section:
        if section.action in ("rename", "copy"):
            old, new = self._stripped(section.old), self._stripped(section.new)
        else:
            old = new = self._one_path(section)
        for name, path in ((section.old, old), (section.new, new)):
            check_path(path)
            if name.endswith("/" + path):
                self._repairs.add(f"Removed the prefix {one_line(name.removesuffix(path))} from paths.")
        if self._folder:
            self._repairs.add(f"Read paths as relative to {self._folder}")
        return replace(section, old=self._folder + old, new=self._folder + new)

    def _one_path(self, section: Section) -> str:
        shared = _after_differing_folder(section.old, section.new)
        paths = [self._stripped(section.new), self._stripped(section.old)]
        if shared and (shared in self._existing or not any(path in self._existing for path in paths)):
            return shared
        if section.action == "create":
            return paths[0]
        return next((path for path in paths if path in self._existing), paths[0])

    def _stripped(self, name: str) -> str:
        if name in self._existing:
            return name
        return name.removeprefix(max((p for p in self._prefixes if name.startswith(p)), key=len, default=""))


def _after_differing_folder(old: str, new: str) -> str | None:
    """`x/y` for `old/x/y` and `new/x/y`, as `diff -r` names a file."""
    ours, theirs = old.split("/"), new.split("/")
    differing = [n for n, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]]
    if len(ours) != len(theirs) or not differing:
        return None
    return "/".join(ours[differing[-1] + 1 :]) or None
