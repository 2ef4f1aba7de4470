"""The recent bases of one project in one environment, so that a new base can start from the nearest."""

import re

from patchwall_core.orders import cache_key
from patchwall_core.records import Record, Text
from patchwall_core.results import TestRun
from patchwall_core.text import storable
from patchwall_core.tree import EXECUTABLE, FILE, Entry, Tree
from patchwall_worker.languages.common.prose import CODE, is_build_file
from patchwall_worker.observing.selection.choice import WholeSuite
from patchwall_worker.observing.selection.running import Known
from patchwall_worker.observing.selection.storing import recalled, remember
from patchwall_worker.workbench import Workbench

MOST_BASES = 6
MOST_STEPS = 50
"""A result is carried over this many bases at most, since the clock and chance can change one too."""
REST = 20


class _Recent(Record):
    keys: tuple[str, ...] = ()
    """Those of their baselines, the newest first."""
    rest: int = 0
    """How many more bases get no map, since the last one was of no use."""
    obstacle: Text = ""


class _Listing(Record):
    entries: dict[Text, tuple[int, str]]


class _Sources(Record):
    """A worker of a cluster is given no other base's files."""

    blobs: dict[str, bytes]


def family(bench: Workbench, setting: str) -> str:
    """Stands for all but the tree that a run depends on. `setting` stands for the sandbox and the limits."""
    context, project = bench.context, bench.project
    # Every commit has a description of its own, and those after one tag give a package one version.
    release = re.sub(r"-\d+-g[0-9a-f]+$", "+", context.trace.inputs.base_version or "")
    is_seen = project.toolchain.takes_version_from_tags()
    return cache_key(
        "lineage", context.trace.inputs.repo, setting, bench.settings_hash_with(release * is_seen)
    )


class Lineage:
    def __init__(self, bench: Workbench, setting: str) -> None:
        self._bench, self._key = bench, family(bench, setting)
        self._recent = recalled(bench, self._key, _Recent) or _Recent()

    @property
    def obstacle(self) -> str:
        """Why this base is not worth a map."""
        return self._recent.obstacle if self._recent.rest else ""

    def nearest(self) -> Known:
        bench, base = self._bench, self._bench.context.base
        listings = {key: it for key in self._recent.keys if (it := recalled(bench, f"{key} files", _Listing))}
        if not listings:
            raise WholeSuite("no earlier base is known")
        key = min(listings, key=lambda key: len(listings[key].entries.items() ^ base.entries.items()))
        if not (run := recalled(bench, key, TestRun)) or run.carried >= MOST_STEPS:
            raise WholeSuite("the nearest base's results are lost or too old")
        sources = recalled(bench, f"{key} sources", _Sources) or _Sources(blobs={})
        present = {entry.blob for entry in base.entries.values()}

        def read(blob: str) -> bytes:
            if blob not in present and blob not in sources.blobs:
                raise WholeSuite("a file of the nearest base was not kept")
            return base.read_blob(blob) if blob in present else sources.blobs[blob]

        return Known(Tree({path: Entry(*entry) for path, entry in listings[key].entries.items()}, read), run)

    def add(self, key: str, run: TestRun) -> None:
        bench, base, recent = self._bench, self._bench.context.base, self._recent
        if any(storable(path) != path for path in base):
            return
        obstacle = run.map.obstacle if run.map else ""
        if run.map and not obstacle:
            files = (p for p in base if base.entries[p].mode in (FILE, EXECUTABLE))
            code = (p for p in files if CODE.fullmatch(p) or (p.endswith(".json") and is_build_file(p, base)))
            remember(
                bench, f"{key} sources", _Sources(blobs={base.entries[p].blob: base.read(p) for p in code})
            )
        remember(bench, f"{key} files", _Listing(entries=dict(base.entries)))
        keys = tuple(dict.fromkeys((key, *recent.keys)))[:MOST_BASES]
        rest = recent.rest - 1 if recent.rest else REST * bool(obstacle)
        self._recent = _Recent(keys=keys, rest=rest, obstacle=obstacle or recent.obstacle)
        remember(bench, self._key, self._recent)
