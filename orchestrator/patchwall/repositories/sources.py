"""A repository to read from: the user's own, or our mirror of a remote one."""

import fcntl
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from patchwall_core.errors import UsageError
from patchwall_core.git import GitFailed, create_bare, git
from patchwall_core.text import one_line, storable

FULL_ID = re.compile(r"[0-9a-f]{40}")
URL = re.compile(r"[a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:|[\w-]+(?:\.[\w-]+)+:")
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@")
_REFSPECS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
_REMOTE_HEAD = "refs/remote-head"


def public_name(source: str) -> str:
    """A URL without the user name, password or query, any of which may be a token."""
    return _CREDENTIALS.sub("", source).partition("?")[0] if URL.match(source) else source


@dataclass(frozen=True)
class Source:
    folder: Path
    """The top of the work tree, or a bare repository."""
    name: str
    subfolder: str = ""
    url: str | None = field(default=None, repr=False)
    """What a mirror is fetched from. It is never written down."""
    has_work_tree: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)

    def git(self, *args: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
        variables = {**self._location, **(variables or {})}
        return git(*args, cwd=self.folder, stdin=stdin, as_user=True, variables=variables)

    @property
    def _location(self) -> dict[str, str]:
        return {**self.variables, **({} if self.has_work_tree else {"GIT_DIR": "."})}

    def output(self, *args: str, stdin: bytes) -> Iterator[bytes]:
        """For output that may be too large for memory."""
        with tempfile.TemporaryFile() as file:
            git(*args, cwd=self.folder, stdin=stdin, stdout=file, as_user=True, variables=self._location)
            file.seek(0)
            yield from iter(partial(file.read, 2**20), b"")

    def commit(self, revision: str, trusted_refs: Sequence[str] = ()) -> str:
        if not revision or revision.startswith(("-", "^")) or re.search(r"[\0\n]", revision):
            raise self._unknown(revision)
        commit = self._fetched(revision, trusted_refs) if self.url else self.find(revision)
        if commit is None:
            raise self._unknown(revision)
        if trusted_refs and not self._trusts(commit, trusted_refs):
            raise UsageError(
                f"The revision {one_line(revision)} is not on a trusted ref ({', '.join(trusted_refs)}). "
                "Use one of those as the base."
            )
        return commit

    def find(self, revision: str) -> str | None:
        with suppress(GitFailed):
            return self.git("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}").decode().strip()
        return None

    def describe(self, commit: str) -> str | None:
        with suppress(GitFailed):
            return self.git("describe", "--tags", "--abbrev=9", commit).decode(errors="replace").strip()
        return None

    def day_of(self, commit: str) -> date | None:
        """Read from the raw commit, whose form no setting of the user's changes."""
        found = re.search(rb"^committer .* (\d{1,10}) \S+$", self.git("cat-file", "commit", commit), re.M)
        return datetime.fromtimestamp(int(found[1]), UTC).date() if found else None

    def _fetched(self, revision: str, trusted_refs: Sequence[str]) -> str | None:
        if FULL_ID.fullmatch(revision) and not trusted_refs and (commit := self.find(revision)):
            return commit
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            needs_head = revision.startswith("HEAD") or "HEAD" in trusted_refs
            self._fetch(*_REFSPECS, *[f"+HEAD:{_REMOTE_HEAD}"] * needs_head)
            if revision.startswith("HEAD"):
                return self.find(revision.replace("HEAD", _REMOTE_HEAD, 1))
            if not revision.startswith("refs/") or revision.startswith(("refs/heads/", "refs/tags/")):
                commit = self.find(revision) or self.find(revision.removeprefix("origin/"))
                if commit or trusted_refs:
                    return commit
            # A pull request's ref, or a commit that is on no branch.
            if re.fullmatch(r"[\w./-]+", revision):
                with suppress(UsageError):
                    self._fetch(f"+{revision}:refs/asked")
                    return self.find("refs/asked")
        return None

    def _fetch(self, *refspecs: str) -> None:
        assert self.url
        options = (
            "--quiet",
            "--prune",
            "--update-shallow",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
        )
        stalled = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}
        try:
            self.git("fetch", *options, "--", self.url, *refspecs, variables=stalled)
        except GitFailed as failure:
            if re.search(r"mismatched algorithms|sha256", failure.complaint):
                raise _sha256(self.name) from None
            complaint = _CREDENTIALS.sub("", failure.complaint.replace(self.url, self.name))
            raise UsageError(
                f"Could not fetch {one_line(self.name)}: {re.sub(r'[?][^ ]+', '', complaint)} "
                "Check that `git ls-remote` reaches it from this machine without asking for a password."
            ) from None

    def _trusts(self, commit: str, patterns: Sequence[str]) -> bool:
        listing = self.git("for-each-ref", f"--contains={commit}", "--format=%(refname)")
        refs = listing.decode(errors="replace").split()
        # A short pattern names branches only: anyone who may push a tag could name one "main".
        full = [p if p.startswith("refs/") else f"refs/heads/{p}" for p in patterns if p != "HEAD"]
        if any(fnmatchcase(ref, pattern) for ref in refs for pattern in full):
            return True
        head = _REMOTE_HEAD if self.url else "HEAD"
        with suppress(GitFailed):
            return "HEAD" in patterns and not self.git("rev-list", "-1", commit, f"^{head}")
        return False

    def _unknown(self, revision: str) -> UsageError:
        fact = f"The repository has no commit {one_line(revision)!r}."
        with suppress(GitFailed):
            if not self.url and not self.git("rev-list", "-1", "--all"):
                return UsageError(f"{one_line(self.name)} has no commit yet. Commit the base first.")
            if self.git("rev-parse", "--is-shallow-repository").startswith(b"true"):
                return UsageError(f"{fact} It is a shallow clone: run `git fetch --unshallow` there.")
        return UsageError(f"{fact} Give --base a branch, tag or commit that it has, or fetch it first.")


def open_source(source: str, mirrors: Path) -> Source:
    if URL.match(source):
        return mirror(source, mirrors)
    path = Path(os.path.expanduser(source))
    if os.path.isfile(path) and path.suffix == ".bundle":
        return mirror(str(path.resolve()), mirrors)
    if not os.path.isdir(path):
        raise UsageError(
            f"There is no folder {one_line(source)}. Give --repo a repository's path or its URL."
        )
    return local(path.resolve())


def mirror(url: str, mirrors: Path) -> Source:
    name = public_name(url)
    folder = mirrors / hashlib.sha256(os.fsencode(name)).hexdigest()[:24]
    create_bare(folder)
    folder.touch()  # its age decides when it is pruned
    return Source(folder, name, url=url)


def local(path: Path) -> Source:
    questions = ("--show-object-format", "--is-inside-work-tree", "--absolute-git-dir", "--show-prefix")
    try:
        answers = os.fsdecode(git("rev-parse", *questions, cwd=path, as_user=True))
    except GitFailed as failure:
        if "not a git repository" not in failure.complaint:
            raise UsageError(f"git will not read {one_line(str(path))}: {failure.complaint}") from None
        raise UsageError(
            f"{one_line(str(path))} is not in a git repository. Run in one, or name one with --repo."
        ) from None
    algorithm, inside, git_folder, prefix, *_ = [*answers.split("\n"), ""]
    if algorithm == "sha256":
        raise _sha256(str(path))
    if inside != "true":
        return Source(Path(git_folder), storable(git_folder))
    top = path.parents[prefix.count("/") - 1] if prefix else path
    return Source(top, storable(str(top)), prefix.rstrip("/"), has_work_tree=True)


def _sha256(name: str) -> UsageError:
    return UsageError(
        f"{one_line(name)} is a SHA-256 repository, and Patchwall reads only SHA-1 ones. "
        "Copy it into one with `git fast-export --all` and `git fast-import`."
    )
