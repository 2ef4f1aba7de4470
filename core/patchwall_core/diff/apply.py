"""From the bytes of a patch to a tree."""

from collections.abc import Sequence
from dataclasses import dataclass

from patchwall_core.diff.comparison import FileDiff, compare
from patchwall_core.diff.envelope import is_envelope, parse_envelope
from patchwall_core.diff.files import Workspace
from patchwall_core.diff.limits import MAX_FILES, MAX_LINES, MAX_PATCH_BYTES, Effort, oversized, too_large
from patchwall_core.diff.lines import split_lines
from patchwall_core.diff.mail import commits
from patchwall_core.diff.parser import parse_unified
from patchwall_core.diff.paths import Locator, folders_of
from patchwall_core.diff.sections import Repairs, Section, malformed
from patchwall_core.diff.transport import unwrap
from patchwall_core.errors import BadPatch
from patchwall_core.trace.inputs import Change, FileChange
from patchwall_core.tree import Tree

_MOST_LISTED = 200
_MESSAGE_CHARACTERS = 20_000


@dataclass(frozen=True)
class Applied:
    tree: Tree
    change: Change
    message: str | None
    """The commit messages of a mailed patch or series."""


def apply_patch(patch: bytes, base: Tree, folders: Sequence[str] = ()) -> Applied:
    """Raises BadPatch. The patch's paths may also be relative to one of `folders`."""
    if len(patch) > MAX_PATCH_BYTES:
        raise oversized([patch])
    repairs = Repairs()
    text = unwrap(patch, repairs)
    if not text.strip():
        raise BadPatch("empty_patch", "The patch is empty.", "Check the command that wrote it.")
    if text.count(b"\n") > MAX_LINES:
        raise too_large(f"The patch has more than the limit of {MAX_LINES:,} lines.")
    parts = commits(text, repairs)
    parsed = [(part.message, _sections(part.diff, bool(part.message), repairs)) for part in parts]
    series = [sections for _, sections in parsed if sections]
    if not series:
        raise malformed("The patch holds no diff: no `---` and `+++` lines, and no `*** Begin Patch`.")
    if sum(map(len, series)) > MAX_FILES:
        raise too_large(f"The patch changes more than the limit of {MAX_FILES:,} files.")
    tree = _patched(series, base, folders, repairs)
    if not (diffs := compare(base, tree, context=0)):
        raise BadPatch("empty_patch", "The patch changes nothing.", "Check the command that wrote it.")
    messages = [message for message, sections in parsed if message and sections]
    listed = list(repairs)
    if len(listed) > _MOST_LISTED:
        listed[_MOST_LISTED:] = [f"And {len(listed) - _MOST_LISTED:,} more."]
    subjects = tuple(message.partition("\n")[0][:200] for message in messages[:_MOST_LISTED])
    change = Change(files=tuple(map(_summary, diffs)), repairs=tuple(listed), subjects=subjects)
    return Applied(tree, change, "\n\n".join(messages)[:_MESSAGE_CHARACTERS] or None)


def _sections(diff: bytes, mailed: bool, repairs: Repairs) -> list[Section]:
    torn = not diff.endswith(b"\n")
    lines = split_lines(diff + b"\n" * torn)
    noted = Repairs()
    sections = parse_envelope(lines, noted) if is_envelope(diff) else parse_unified(lines, noted)
    if mailed:  # its statistics and signature are part of the format
        noted.pop("Ignored text around the diff.", None)
    repairs.update(noted)
    last = sections[-1].hunks[-1] if sections and sections[-1].hunks else None
    if torn and last and last.lines[-1] == lines[-1]:
        last.torn = True
        repairs.add("Added the patch's final newline.")
    return sections


def _patched(series: list[list[Section]], base: Tree, folders: Sequence[str], repairs: Repairs) -> Tree:
    effort = Effort()
    refusals = []
    for folder in _likeliest_first(series, base, folders):
        noted = Repairs()
        workspace = Workspace(base, effort, noted)
        try:
            for sections in Locator(base, folder, noted).locate(series):
                workspace.commit(sections)
            tree = workspace.tree()
        except BadPatch as refusal:
            if refusal.reason != "does_not_apply":
                raise
            refusals.append(refusal)
        else:
            repairs.update(noted)
            return tree
    raise refusals[0]


def _likeliest_first(series: list[list[Section]], base: Tree, folders: Sequence[str]) -> list[str]:
    """By how many paths make sense there. Git writes them from the root, other tools from where they run."""
    written = [section for commit in series for section in commit]
    inner = [folder for folder in dict.fromkeys(folders) if folder]
    if not inner or any(len(section.new_blob) == 40 for section in written):  # as `unified` writes ids
        return ["", *inner]
    known = folders_of(base.entries)

    def doubts(folder: str) -> tuple[int, int]:
        noted = Repairs()
        located = [section for commit in Locator(base, folder, noted).locate(series) for section in commit]
        strange = sum(
            section.new.rpartition("/")[0] not in known
            if section.action == "create"
            else section.old not in base
            for section in located
        )
        return strange, len(noted) - bool(folder)

    return sorted(["", *inner] if all(section.from_git for section in written) else [*inner, ""], key=doubts)


def _summary(diff: FileDiff) -> FileChange:
    kinds = [line.kind for hunk in diff.hunks for line in hunk.lines]
    return FileChange(
        path=diff.path,
        old_path=diff.old_path,
        status=diff.status,
        added=kinds.count("+"),
        removed=kinds.count("-"),
        binary=diff.binary,
    )
