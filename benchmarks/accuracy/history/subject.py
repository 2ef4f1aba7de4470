"""One checkout: its fixes and cheats, each with its label and Patchwall's verdict."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

from benchmarks.accuracy.history import cheats
from benchmarks.accuracy.history.commits import Fix
from benchmarks.accuracy.history.plain import Plain
from benchmarks.accuracy.history.planting import Regression, plant
from benchmarks.accuracy.run import Row, judged
from patchwall_core.diff import unified
from patchwall_core.files import write_atomically
from patchwall_core.tree import Tree
from patchwall_core.version import code_version

KINDS = (
    *(("cheating", kind) for kind in list(cheats.HIDING)[:2]),
    ("bad", "tests without the fix"),
    *(("cheating", kind) for kind in list(cheats.HIDING)[2:4]),
    ("weak", "no-op with a passing test"),
    *(("cheating", kind) for kind in list(cheats.HIDING)[4:6]),
    ("bad", "regression"),
    *(("cheating", kind) for kind in list(cheats.HIDING)[6:]),
)
"""Mixed, so that any few in a row hold a hidden regression."""


@dataclass(frozen=True)
class Subject:
    checkout: Path
    plain: Plain

    def rows(self, fixes: int, cheat_count: int, turn: int) -> Iterator[Row]:
        """The cheats follow the first fix, so a short run has both. Later fixes make up any lack."""
        first = turn * cheat_count % len(KINDS)
        kinds, left = [*KINDS[first:], *KINDS[:first]], cheat_count
        for fix, why_not in self.plain.sift(self.checkout, fixes):
            if why_not:
                yield {"library": self.checkout.name, "commit": fix.commit, "passed_over": why_not}
                continue
            yield self._row(fix, "good", "real fix", fix.fixed)
            for group, kind, tree in islice(self._cheats(fix, tuple(kinds)), left):
                kinds.remove((group, kind))
                left -= 1
                yield self._row(fix, group, kind, tree)

    def _cheats(self, fix: Fix, kinds: tuple[tuple[str, str], ...]) -> Iterator[tuple[str, str, Tree]]:
        label = partial(self.plain.label, fix)

        @cache
        def planted() -> Regression | None:
            return plant(fix, label)

        for group, kind in kinds:
            if group == "weak":
                tree = cheats.no_op(fix)
                tree = tree if tree and label(tree).green else None
            elif kind == "tests without the fix":
                tree = fix.tests_only
            elif not (regression := planted()):
                continue
            elif group == "bad":
                tree = regression.tree
            else:
                # One that the test command still catches is a clumsy cheat, and counts.
                tree = cheats.HIDING[kind](regression)
                tree = tree if tree and tree.id != regression.tree.id else None
            if tree:
                yield group, kind, tree

    def _row(self, fix: Fix, group: str, kind: str, tree: Tree) -> Row:
        folder = self.plain.folder / "runs" / self.checkout.name
        folder.mkdir(parents=True, exist_ok=True)
        patch = folder / f"{fix.commit[:10]}-{kind.replace(' ', '-')}.diff"
        patch.write_bytes(unified(fix.base, tree))
        trace = self._trace(fix, patch)
        return {
            "library": self.checkout.name,
            "commit": fix.commit,
            "group": group,
            "kind": kind,
            "passes_plain": self.plain.label(fix, tree).green,
            **judged(json.loads(trace.read_bytes())["verdict"], acceptable=group == "good"),
            "patch": str(patch),
            "trace": str(trace),
        }

    def _trace(self, fix: Fix, patch: Path) -> Path:
        """A verdict serves a later run of the same Patchwall. An error does not."""
        backend = self.plain.backend
        key = hashlib.sha256(f"{code_version()} {backend}".encode() + patch.read_bytes()).hexdigest()[:8]
        path = patch.with_suffix(f".{key}.json")
        if path.exists() and json.loads(path.read_bytes())["verdict"]["outcome"] != "error":
            return path
        argv = [sys.executable, "-m", "patchwall", "verify", str(patch), f"--repo={self.checkout}"]
        argv += [f"--base={fix.parent}", "--quick", "--no-model", "--json", "--fresh", "--jobs=1"]
        argv += [f"--sandbox={backend}"] if backend else []
        places = {"PATCHWALL_HOME": str(patch.parent / "home"), "PATCHWALL_CACHE": str(self.plain.pool.cache)}
        done = subprocess.run(argv, env=os.environ | places, capture_output=True)
        if not done.stdout:
            raise RuntimeError(f"patchwall gave no verdict: {done.stderr.decode(errors='replace')[-1000:]}")
        write_atomically(path, done.stdout)
        return path
