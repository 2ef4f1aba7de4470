"""Carries out a patch's sections on a tree: all of them, or none."""

import re
from collections.abc import Sequence
from dataclasses import replace

from patchwall_core.diff import binary
from patchwall_core.diff.comparison import diffed
from patchwall_core.diff.editing import edit
from patchwall_core.diff.limits import Effort
from patchwall_core.diff.paths import folders_of
from patchwall_core.diff.placement import AlreadyThere
from patchwall_core.diff.sections import Repairs, Section, inapplicable, malformed
from patchwall_core.errors import BadPatch
from patchwall_core.text import one_line
from patchwall_core.tree import FILE, LINK, SUBMODULE, Entry, Tree, object_id

_SUBPROJECT = re.compile(rb"Subproject commit ([0-9a-f]{40})\n")


class Workspace:
    def __init__(self, base: Tree, effort: Effort, repairs: Repairs) -> None:
        self._base, self._effort, self._repairs = base, effort, repairs
        self._entries = dict(base.entries)
        self._blobs: dict[str, bytes] = {}
        # In one commit, renames and copies all start from the files as they were, so two may swap.
        self._before: dict[str, Entry | None] = {}
        self._arrived: set[str] = set()
        self._leaving: set[str] = set()
        self._written: set[str] = set()

    def commit(self, sections: Sequence[Section]) -> None:
        self._before, self._arrived = {}, set()
        self._leaving = {section.old for section in sections if section.action == "rename"}
        for section in sections:
            try:
                self._apply(section)
            except AlreadyThere as there:
                raise _already(section, f"hunk {there.number} of {one_line(section.new)}") from None

    def tree(self) -> Tree:
        added = {path for path in self._written if path in self._entries and path not in self._base}
        folders = folders_of(self._entries) if added else set()
        if clash := min(folders & self._entries.keys(), default=None):
            kind = {LINK: "link", SUBMODULE: "submodule"}.get(self._entries[clash].mode, "file")
            raise inapplicable(
                f"The patch needs {one_line(clash)} to be both a {kind} and a folder.",
                "Use the real path of each file, or delete what is in the way.",
            )
        blobs, read_old = self._blobs, self._base.read_blob
        return Tree(self._entries, lambda blob: blobs[blob] if blob in blobs else read_old(blob))

    def _apply(self, section: Section) -> None:
        section = self._as_meant(section)
        source = self._source(section)
        old = b"" if source is None else self._content(source)
        content = self._changed(old, source, section)
        if section.action == "delete":
            if content and not section.unseen:
                raise inapplicable(f"The patch deletes {one_line(section.old)}, but not all of its lines.")
            self._set(section.old, None)
            return
        entry = self._entry(content, section.mode or (source.mode if source else FILE), section.new)
        if section.action == "rename" and section.old not in self._arrived:
            self._set(section.old, None)
        if section.action != "edit":
            self._make_room(section, entry)
        self._set(section.new, entry)

    def _as_meant(self, section: Section) -> Section:
        lines = [line for hunk in section.hunks for line in hunk.lines]
        absent = section.action != "create" and section.old not in self._entries
        if absent and any(_SUBPROJECT.fullmatch(line[1:]) for line in lines[:2]):
            raise inapplicable(
                f"The patch moves the submodule {one_line(section.old)} to a commit that it does not hold.",
                "Verify the commits with --range, or write the patch with `git diff --submodule=diff`.",
            )
        from_nothing = bool(lines) and all(hunk.start == 0 and not hunk.side(b"-") for hunk in section.hunks)
        if section.action == "edit" and from_nothing and absent:
            return replace(section, action="create")
        if section.action == "create" and b" \n" in lines:
            self._repairs.add(f"{one_line(section.new)}: read blank lines of the new file as added.")
            trimmed = [hunk.trimmed() for hunk in section.hunks]
            hunks = [replace(h, lines=[b"+\n" if x == b" \n" else x for x in h.lines]) for h in trimmed]
            return replace(section, hunks=hunks)
        return section

    def _source(self, section: Section) -> Entry | None:
        if section.action == "create":
            return None
        source = self._entries.get(section.old)
        if section.action == "copy" or (
            section.action == "rename" and (section.old in self._arrived or not source)
        ):
            source = self._before.get(section.old) or source
        if source:
            return source
        if section.action == "rename" and section.new in self._entries:
            raise _already(section, f"the rename of {one_line(section.old)}")
        name = section.old.rpartition("/")[2]
        twin = min((path for path in self._entries if path.rpartition("/")[2] == name), key=len, default=None)
        hint = f" (it has {one_line(twin)})" if twin else ""
        if section.action == "delete" and not twin:
            raise _already(section, f"the deletion of {one_line(section.old)}")
        raise inapplicable(f"The patch changes {one_line(section.old)}, which the base does not have{hint}.")

    def _content(self, entry: Entry) -> bytes:
        content = self._blobs.get(entry.blob)
        if content is None:
            content = diffed(Tree({"": entry}, self._base.read_blob), "")
        self._effort.spend(len(content) // 64)
        return content

    def _changed(self, old: bytes, source: Entry | None, section: Section) -> bytes:
        path = one_line(section.new)
        if source and section.new_blob != section.old_blob and source.blob.startswith(section.new_blob):
            raise _already(section, f"the change of {path}")
        if section.hunks:
            return edit(old, section, self._effort, self._repairs)
        if not section.binary:
            promised = section.new_blob if section.new_blob != section.old_blob else ""
            if promised.strip("0") and not object_id("blob", old).startswith(promised):
                raise malformed(f"The patch lacks the hunks of {path}, so it seems to be cut short.")
            return old
        if source and not source.blob.startswith(section.old_blob):
            raise inapplicable(f"The binary file {path} is not the one that the patch was made for.")
        content = binary.decode(section.binary, old, path, self._effort)
        if section.action != "delete" and not object_id("blob", content).startswith(section.new_blob):
            raise malformed(f"The binary data for {path} does not give the file that the patch names.")
        return content

    def _entry(self, content: bytes, mode: int, path: str) -> Entry:
        if mode == SUBMODULE:
            if not (commit := _SUBPROJECT.fullmatch(content)):
                raise malformed(f"The patch gives the submodule {one_line(path)} no commit.")
            return Entry(mode, commit[1].decode())
        if mode == LINK and not (0 < len(content) < 4096 and b"\0" not in content):
            raise malformed(f"The patch gives the link {one_line(path)} a target that no link can have.")
        self._blobs[blob := object_id("blob", content)] = content
        return Entry(mode, blob)

    def _make_room(self, section: Section, entry: Entry) -> None:
        present = self._entries.get(section.new)
        if present and (section.new not in self._leaving or section.new in self._arrived):
            if present == entry:
                raise _already(section, f"the new file {one_line(section.new)}")
            raise inapplicable(f"The patch creates {one_line(section.new)}, which exists with other content.")
        if present:
            self._arrived.add(section.new)

    def _set(self, path: str, entry: Entry | None) -> None:
        self._before.setdefault(path, self._entries.get(path))
        self._written.add(path)
        if entry:
            self._entries[path] = entry
        else:
            self._entries.pop(path, None)


def _already(section: Section, what: str) -> BadPatch:
    if section.backwards:
        return inapplicable(
            f"The patch is reversed: {what} leads from the new version to the base.",
            "Make it again with the old version first, and without -R.",
        )
    return inapplicable(
        f"The patch is already applied: {what} is in the base.",
        "Name the commit before the change with --base; or, if the patch was made backwards, swap its sides.",
    )
