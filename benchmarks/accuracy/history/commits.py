"""The commits of a checkout that may be fixes. Only their paths choose them, and no rule of Patchwall's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.accuracy.releases import run
from patchwall.repositories import Repositories
from patchwall_core.tree import Tree

DEPTH = 400
"""First-parent commits that are looked at."""
RECENT_SECONDS = 2 * 365 * 24 * 3600
_CODE = re.compile(r"\.([cm]?[jt]sx?|java|kt)$")
_TEST = re.compile(r"(^|/)(tests?|specs?|__\w+__)/|[.-](test|spec)(-d)?\.\w+$|\.snap$")
_ASIDE = re.compile(r"(^|/)(\.|(docs?|examples?|bench\w*|scripts|(web)?site|dist)/)|\.(config|d)\.\w+$")
_MANIFEST = re.compile(
    r"(^|/)(package(-lock)?\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|\.nvmrc|\.node-version"
    r"|pom\.xml|\w+\.gradle(\.kts)?|\w+\.versions\.toml)$"
)


def is_code(path: str) -> bool:
    return bool(_CODE.search(path))


def is_test(path: str) -> bool:
    """With helpers, data and snapshots."""
    return bool(_TEST.search(path))


def is_source(path: str) -> bool:
    return is_code(path) and not is_test(path) and not _ASIDE.search(path)


@dataclass(frozen=True)
class Fix:
    checkout: Path
    commit: str
    parent: str
    version: str | None
    base: Tree
    fixed: Tree

    @property
    def changed(self) -> list[str]:
        return self.base.changed(self.fixed)

    @property
    def tests_only(self) -> Tree:
        return self.base.taking(self.fixed, filter(is_test, self.changed))

    @property
    def source_only(self) -> Tree:
        return self.fixed.taking(self.base, filter(is_test, self.changed))


def candidates(checkout: Path, wanted: int) -> list[str]:
    """Newest first, but recent stretches with one set of dependencies and `wanted` candidates lead."""
    options = ("--first-parent", "--diff-merges=first-parent", "--min-parents=1", "--no-renames")
    log = run("git", "log", *options, f"-{DEPTH}", "--name-only", "--format=%x00%H%n%ct", cwd=checkout)
    stretches: list[list[str]] = [[]]
    times = {}
    for entry in log.decode(errors="replace").split("\0")[1:]:
        commit, time, *paths = entry.splitlines()
        times[commit] = int(time)
        if any(map(_MANIFEST.search, paths)):
            stretches.append([])
        elif any(map(is_source, paths)) and any(map(is_test, paths)):
            stretches[-1].append(commit)
    old = max(times.values(), default=0) - RECENT_SECONDS
    ranked = sorted(filter(None, stretches), key=lambda its: (times[its[0]] < old, -min(len(its), wanted)))
    return [commit for commits in ranked for commit in commits]


def read(repositories: Repositories, checkout: Path, commits: list[str]) -> Iterator[Fix]:
    for commit in commits:
        base, fixed = (repositories.resolve(str(checkout), name) for name in (f"{commit}^", commit))
        trees = (repositories.objects(each.repo).tree(each.tree) for each in (base, fixed))
        yield Fix(checkout, commit, base.commit, base.version, *trees)
