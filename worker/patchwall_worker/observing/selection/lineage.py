"""The recent bases of one project in one environment, so that a new base can start from the nearest."""

import re
import zlib
from typing import TypeVar

from patchwall_core.orders import cache_key
from patchwall_core.records import Record, Text
from patchwall_core.results import TestRun
from patchwall_core.text import storable
from patchwall_core.tree import EXECUTABLE, FILE, Entry, Tree
from patchwall_worker.languages.common.prose import CODE
from patchwall_worker.observing.selection.choice import WholeSuite
from patchwall_worker.workbench import Workbench

MOST_BASES = 6
MOST_STEPS = 50
"""A result is carried over this many bases at most, since the clock and chance can change one too."""
REST = 20
_Stored = TypeVar("_Stored", bound=Record)


class _Recent(Record):
    keys: tuple[str, ...] = ()
    """Those of their baselines, the newest first."""
    rest: int = 0
    """How many more bases run unrecorded, since the last recording was of no use."""
    obstacle: Text = ""


class _Listing(Record):
    entries: dict[Text, tuple[int, str]]
    steps: int


class _Sources(Record):
    """A worker of a cluster is given no other base's files."""

    blobs: dict[str, bytes]


def recalled(bench: Workbench, key: str, kind: type[_Stored]) -> _Stored | None:
    """What is damaged is as good as absent."""
    try:
        return kind.model_validate_json(zlib.decompress(bench.context.attempt.recall(key) or b""))
    except (zlib.error, ValueError):
        return None


def remember(bench: Workbench, key: str, value: Record) -> None:
    bench.context.attempt.remember(key, zlib.compress(value.model_dump_json().encode(), 1))


def family(bench: Workbench, setting: str) -> str:
    """Stands for all but the tree that a run depends on. `setting` stands for the sandbox and the limits."""
    inputs = bench.context.trace.inputs
    # Every commit has a description of its own, and those after one tag give a package one version.
    release = re.sub(r"-\d+-g[0-9a-f]+$", "+", inputs.base_version or "")
    return cache_key("lineage", inputs.repo, setting, bench.settings_hash_with(release))


class Lineage:
    def __init__(self, bench: Workbench, setting: str) -> None:
        self._bench, self._key = bench, family(bench, setting)
        recent = self._recent()
        self.obstacle = recent.obstacle if recent.rest else ""
        """Why this base is not worth recording."""

    def _recent(self) -> _Recent:
        return recalled(self._bench, self._key, _Recent) or _Recent()

    def nearest(self) -> tuple[Tree, TestRun, int]:
        """A base, its baseline, and over how many bases that has been carried."""
        bench, base = self._bench, self._bench.context.base
        listings = {
            key: it for key in self._recent().keys if (it := recalled(bench, f"{key} files", _Listing))
        }
        if not listings:
            raise WholeSuite("no earlier base is known")
        key = min(listings, key=lambda key: len(listings[key].entries.items() ^ base.entries.items()))
        run, sources = recalled(bench, key, TestRun), recalled(bench, f"{key} sources", _Sources)
        if not (run and sources) or listings[key].steps >= MOST_STEPS:
            raise WholeSuite("the nearest base's results are lost or too old")

        def read(blob: str) -> bytes:
            if blob not in sources.blobs:
                raise WholeSuite("a file of the nearest base was not kept")
            return sources.blobs[blob]

        entries = {path: Entry(*entry) for path, entry in listings[key].entries.items()}
        return Tree(entries, read), run, listings[key].steps

    def add(self, key: str, run: TestRun, steps: int) -> None:
        bench, base, project = self._bench, self._bench.context.base, self._bench.project
        recent, keys = self._recent(), tuple[str, ...]()
        rest, obstacle = (recent.rest - 1 if self.obstacle else REST), run.map.obstacle if run.map else ""
        if run.seconds <= project.config.test.long_suite_seconds:
            rest, obstacle = 1, "it was too short to record on the last base"
        elif run.map and not obstacle and all(storable(path) == path for path in base):
            tests = {path for path in map(project.outer_path, run.map.files) if project.role(path) == "test"}
            code = (p for p in base if CODE.fullmatch(p) and base.entries[p].mode in (FILE, EXECUTABLE))
            blobs = {base.entries[path].blob: base.read(path) for path in code if path not in tests}
            remember(bench, f"{key} sources", _Sources(blobs=blobs))
            remember(bench, f"{key} files", _Listing(entries=dict(base.entries), steps=steps))
            keys = tuple(dict.fromkeys((key, *recent.keys)))[:MOST_BASES]
        remember(bench, self._key, _Recent(keys=keys, rest=rest, obstacle=obstacle))
