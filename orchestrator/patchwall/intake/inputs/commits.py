"""Patches made from a range of commits, or from what is not committed yet."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from patchwall.intake.inputs.patch_files import with_patch
from patchwall.repositories import Base, Repositories
from patchwall.repositories.importing import mounted, read_files, with_submodule
from patchwall.repositories.sources import Source
from patchwall_core.diff import unified
from patchwall_core.errors import UsageError
from patchwall_core.files import write_atomically
from patchwall_core.git import GitFailed
from patchwall_core.objects import ObjectStore
from patchwall_core.submission import Submission
from patchwall_core.text import one_line, storable
from patchwall_core.tree import SUBMODULE, Tree

_CLAIM_CHARACTERS = 20_000
_CHANGE_NOTHING = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false")


def from_range(spec: str, template: Submission, repositories: Repositories) -> Submission:
    """What the second side adds since the two parted, as a pull request shows it."""
    start, dots, end = spec.replace("...", "..").partition("..")
    start, end = (start or "HEAD", end or "HEAD") if dots else (template.base, spec)
    source = repositories.source(template.repo)
    tip = repositories.resolve(template.repo, end)
    try:
        fork = source.git("merge-base", source.commit(start), tip.commit).decode().strip()
    except GitFailed:
        raise UsageError(
            f"{one_line(start)} and {one_line(end)} share no commit. "
            "If this is a shallow clone, run `git fetch --unshallow`."
        ) from None
    if fork == tip.commit:
        raise UsageError(
            f"{one_line(end)} adds no commit to {one_line(start)}. Write the range as BASE..BRANCH."
        )
    log = source.git(
        "rev-list", "--reverse", "--no-merges", "--format=%x00%B%x00", f"{fork}..{tip.commit}", "--"
    )
    messages = [message.strip() for message in log.decode(errors="replace").split("\0")[1::2]]
    claim = template.claim or storable("\n\n".join(messages)[:_CLAIM_CHARACTERS]) or None
    store = repositories.objects(tip.repo)
    named = template.model_copy(update={"name": storable(spec), "claim": claim})
    return _between(named, repositories.resolve(template.repo, fork), store.tree(tip.tree), store)


def last_commits(count: int, template: Submission, repositories: Repositories) -> list[str]:
    """Up to `count` first-parent commits that end at the base, oldest first. Each has a parent, and
    changes a file."""
    source = repositories.source(template.repo)
    limits = ("--first-parent", "--min-parents=1", "--full-history", f"-{count}")
    listing = source.git("rev-list", *limits, source.commit(template.base), "--", ":/")
    if not (commits := listing.decode().split()):
        raise UsageError(
            f"{one_line(template.base)} has no earlier commit to be compared with. "
            "If this is a shallow clone, run `git fetch --unshallow`."
        )
    return commits[::-1]


def from_commit(commit: str, template: Submission, repositories: Repositories) -> Submission:
    """What the commit adds to its first parent. A merge's claim is the messages of what it merges."""
    heading = repositories.source(template.repo).git(
        "rev-list", "-1", "--oneline", "--no-color", commit, "--"
    )
    named = {"name": storable(one_line(heading.decode(errors="replace"), 72))}
    return from_range(f"{commit}^..{commit}", template, repositories).model_copy(update=named)


def from_working_tree(template: Submission, repositories: Repositories) -> Submission:
    """Staged, unstaged and untracked files. Ignored ones are left out."""
    source = repositories.source(template.repo)
    if not source.has_work_tree:
        raise UsageError(f"{one_line(source.name)} has no working tree. Give --repo the path of a checkout.")
    base = repositories.resolve(template.repo, template.base)
    store = repositories.objects(base.repo)
    try:
        tree = _working_tree(source, store)
    except GitFailed as failure:
        raise UsageError(f"git cannot read the working tree: {failure.complaint} Mend that first.") from None
    return _between(template.model_copy(update={"name": "working tree"}), base, tree, store)


def _between(template: Submission, base: Base, tree: Tree, store: ObjectStore) -> Submission:
    return with_patch(template.model_copy(update={"base": base.commit}), unified(store.tree(base.tree), tree))


def _working_tree(source: Source, store: ObjectStore) -> Tree:
    """Git stages everything in a copy of the index, and writes its new objects in a folder of ours."""
    answers = os.fsdecode(source.git("rev-parse", "--git-path", "index", "--git-path", "objects"))
    index, objects = (source.folder / answer for answer in answers.splitlines())
    with tempfile.TemporaryDirectory(dir=store.path) as folder:
        if index.exists():
            shutil.copy2(index, folder)  # with its time, by which git knows which entries to distrust
        write_atomically(Path(folder, "info/alternates"), os.fsencode(objects))
        variables = {
            "GIT_INDEX_FILE": str(Path(folder, index.name)),
            "GIT_OBJECT_DIRECTORY": folder,
        }
        staging = replace(source, variables=variables)
        staging.git(*_CHANGE_NOTHING, "add", "--all")
        tree = read_files(staging, staging.git(*_CHANGE_NOTHING, "write-tree").decode().strip(), store)
    for path, entry in tree.entries.items():
        if entry.mode == SUBMODULE:
            tree = _with_submodule(tree, path, source, store)
    return tree


def _with_submodule(tree: Tree, path: str, parent: Source, store: ObjectStore) -> Tree:
    if Path(parent.folder, path, ".git").exists():
        return mounted(
            tree, path, _working_tree(Source(parent.folder / path, path, has_work_tree=True), store)
        )
    return with_submodule(tree, path, parent, "HEAD", store)
