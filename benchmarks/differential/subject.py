"""Asks Patchwall about pairs: this tree's in this process, or any release through its command."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.differential.generate import Pair
from patchwall.service.embedded import Embedded
from patchwall_core.settings import Settings
from patchwall_core.submission import Submission
from tests.support.repos import make_diff, make_repo

RawTrace = dict[str, Any]
"""As JSON, so that the traces of every release can be read."""


@dataclass(frozen=True)
class Subject:
    folder: Path
    jobs: int
    sandbox: str | None = None
    command: str | None = None

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def traces(self, pairs: Sequence[Pair]) -> Iterator[RawTrace]:
        return self._by_command(pairs) if self.command else self._embedded(pairs)

    def _written(self, pairs: Sequence[Pair]) -> Iterator[tuple[Path, list[Path]]]:
        """Each project as a repository, with its patches as files."""
        for _, group in groupby(pairs, lambda pair: id(pair.project)):
            members = list(group)
            base = members[0].project.files
            repo = make_repo(self.folder / f"project-{members[0].number}", base)
            patches = [self.folder / f"{pair.number}.diff" for pair in members]
            for pair, path in zip(members, patches, strict=True):
                path.write_bytes(make_diff(repo, dict.fromkeys(base) | pair.patched))
            yield repo, patches

    def _embedded(self, pairs: Sequence[Pair]) -> Iterator[RawTrace]:
        overrides = {"strength": {"enabled": False}, "model": {"enabled": False}}
        chosen = {"sandbox": {"backend": self.sandbox}} if self.sandbox else {}
        submissions = (
            Submission(patch=path.read_bytes(), name=path.name, repo=str(repo), overrides=overrides | chosen)
            for repo, patches in self._written(pairs)
            for path in patches
        )
        with Embedded(Settings(home=self.home), jobs=self.jobs) as embedded:
            for trace in embedded.verify(submissions, fresh=True):
                if embedded.interrupted:
                    raise KeyboardInterrupt
                yield trace.model_dump(mode="json")

    def _by_command(self, pairs: Sequence[Pair]) -> Iterator[RawTrace]:
        options = ["--quick", "--no-model", "--json", "--jobs", str(self.jobs)]
        options += ["--sandbox", self.sandbox] if self.sandbox else []
        for repo, patches in self._written(pairs):
            done = self.run("verify", *map(str, patches), "--repo", str(repo), *options)
            if len(lines := done.stdout.splitlines()) != len(patches):
                raise RuntimeError(f"{len(lines)} traces for {len(patches)} patches:\n{done.stderr}")
            yield from map(json.loads, lines)

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        program = shlex.split(self.command) if self.command else [sys.executable, "-m", "patchwall"]
        variables = {**os.environ, "PATCHWALL_HOME": str(self.home)}
        return subprocess.run([*program, *arguments], env=variables, capture_output=True, text=True)
