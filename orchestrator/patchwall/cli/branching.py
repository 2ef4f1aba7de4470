"""Writes accepted patches as a new branch. The working tree, the index and HEAD stay as they are."""

import tempfile
from pathlib import Path

from patchwall.reports.series import ADDRESS, AUTHOR, message_of
from patchwall.repositories.sources import Source, local
from patchwall_core.errors import UsageError
from patchwall_core.git import GitFailed
from patchwall_core.piles.records import Series
from patchwall_core.text import one_line


def checkout_for(branch: str, folder: str) -> Source:
    """Refuses now what would otherwise fail after all the tests."""
    source = local(Path(folder).resolve())
    try:
        source.git("check-ref-format", f"refs/heads/{branch}")
    except GitFailed:
        raise UsageError(
            f"{one_line(branch, 80)!r} cannot name a branch. Give --branch another name."
        ) from None
    if source.find(f"refs/heads/{branch}"):
        raise UsageError(f"The branch {one_line(branch, 80)} exists already. Give --branch a new name.")
    return source


def write_branch(source: Source, branch: str, series: Series, pile_id: str) -> None:
    if not (tip := source.find(series.head)):
        raise UsageError(
            f"{source.folder} lacks the commit {series.head[:10]}. Fetch it or correct --repo, "
            f"then run `patchwall pile {pile_id} --branch {one_line(branch, 80)}`."
        )
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"GIT_INDEX_FILE": f"{scratch}/index"} | _identity(source)

        def git(*args: str, stdin: bytes = b"") -> str:
            return source.git(*args, stdin=stdin, variables=variables).decode().strip()

        git("read-tree", tip)
        for commit in series.commits:
            git("apply", "--cached", "--whitespace=nowarn", stdin=commit.diff)
            tip = git("commit-tree", git("write-tree"), "-p", tip, stdin=message_of(commit).encode())
        git("update-ref", f"refs/heads/{branch}", tip, "")


def _identity(source: Source) -> dict[str, str]:
    """The user's own, if git knows it."""
    try:
        source.git("var", "GIT_COMMITTER_IDENT")
    except GitFailed:
        fields = (("NAME", AUTHOR), ("EMAIL", ADDRESS))
        return {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER") for field, value in fields}
    return {}
