"""Finds the cluster's name for a repository given by path or URL, and uploads its base if need be."""

import hashlib
import re
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from patchwall.records.bodies import Identity, RepositoryInfo
from patchwall.repositories import Base, Repositories, public_name
from patchwall.repositories.sources import URL
from patchwall_core.connection import Connection, Refused
from patchwall_core.errors import UsageError
from patchwall_core.git import GitFailed
from patchwall_core.text import one_line
from patchwall_core.wire import NAME_PATTERN, checked_name


class Bases:
    def __init__(
        self,
        connection: Connection,
        home: Path | None,
        identity: Callable[[], Identity],
        registered: Callable[[], list[RepositoryInfo]],
    ) -> None:
        self._connection, self._home = connection, home
        self._identity, self._registered = identity, registered
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._known: list[RepositoryInfo] | None = None
        self._uploaded: set[Base] = set()

    def close(self) -> None:
        self._held.close()

    def on_the_cluster(self, repo: str, revision: str) -> tuple[str, str]:
        """The registered name, and the revision as the cluster knows it."""
        with self._lock:
            if re.fullmatch(NAME_PATTERN, repo) and not Path(repo).exists():
                return repo, revision
            if self._known is None:
                self._known = self._registered()
            for known in self._known:
                if repo == known.name or (URL.match(repo) and _same_url(repo, known.source)):
                    return known.name, revision
            if not self._identity().trusted:
                return self._registered_twin(repo, revision, self._known)
            base = self._local.resolve(repo, revision)
            name = _upload_name(base, self._identity().tenant)
            if base not in self._uploaded and not self._is_there(name, base):
                self._send(name, base)
            self._uploaded.add(base)
            return name, base.commit

    def revision_in(self, name: str, checkout: str, revision: str) -> str:
        try:
            source = self._local.source(checkout)
        except UsageError:
            return revision
        is_ours = name == _upload_name(
            Base(source.name, "", "", subfolder=source.subfolder), self._identity().tenant
        )
        return self.on_the_cluster(checkout, revision)[1] if is_ours else revision

    def upload(self, name: str, source: str, revision: str) -> str:
        with self._lock:
            self._send(checked_name(name, "repository"), base := self._local.resolve(source, revision))
        return base.commit

    @cached_property
    def _local(self) -> Repositories:
        home = self._home or Path(self._held.enter_context(tempfile.TemporaryDirectory()))
        return self._held.enter_context(closing(Repositories(home)))

    def _registered_twin(self, repo: str, revision: str, known: list[RepositoryInfo]) -> tuple[str, str]:
        """A clone stands for the repository of its origin, or else for the one with its folder's name."""
        if not URL.match(repo):
            clone, origin = self._local.source(repo), ""
            with suppress(GitFailed):
                origin = clone.git("remote", "get-url", "origin").decode(errors="replace").strip()
            twins = [k for k in known if _same_url(origin, k.source)] or [
                k for k in known if k.name == clone.folder.name
            ]
            if twins:
                return twins[0].name, clone.commit(revision)
        names = one_line(", ".join(k.name for k in known)) or "none yet"
        raise UsageError(
            f"{one_line(public_name(repo))} is not registered on the cluster, and only an admin key may "
            f"upload a base. Give --repo a registered name ({names}), "
            "or ask an admin to run `patchwall repos add`."
        )

    def _is_there(self, name: str, base: Base) -> bool:
        try:
            found = self._connection.request("GET", f"/v1/repos/{name}/bases/{base.commit}")
        except Refused as refused:
            if refused.problem.code == "not_found":
                return False
            raise
        return bool(found.json()["tree"] == base.tree)  # A submodule may have been checked out since.

    def _send(self, name: str, base: Base) -> None:
        # From a file, so that its length is stated and one that is too large is refused at once.
        with tempfile.TemporaryFile() as snapshot:
            snapshot.writelines(self._local.export_base(base))

            def once() -> None:
                snapshot.seek(0)
                with self._connection.stream(
                    "POST", f"/v1/repos/{name}/bases", content=snapshot, timeout=900
                ):
                    pass

            self._connection.retrying(once)


def _same_url(given: str, registered: str | None) -> bool:
    def bare(url: str) -> str:
        return public_name(url).rstrip("/").removesuffix(".git")

    return bool(given and registered and bare(given) == bare(registered))


def _upload_name(base: Base, tenant: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", PurePosixPath(base.repo).stem).strip("-")[:60] or "repo"
    digest = hashlib.sha256(repr((tenant, base.repo, base.subfolder)).encode()).hexdigest()
    return f"{stem}-{digest[:10]}"
