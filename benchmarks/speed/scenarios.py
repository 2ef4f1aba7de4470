"""What is measured. A time per patch is how long the patch holds one slot.

Cold: an empty home, with the toolchain's image already built. Warm: the environment, the base's build and
the baseline are kept, but each batch is a new command that starts and removes its own containers.
"""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from benchmarks.speed import baselines, projects
from benchmarks.speed.product import COMMAND, Batch, Patchwall
from benchmarks.speed.projects import Repository
from benchmarks.speed.results import Row


@dataclass
class Bench:
    folder: Path
    downloads: Path
    patches: int
    full: bool

    @cached_property
    def patchwall(self) -> Patchwall:
        return Patchwall(self.folder / "home")

    @property
    def repo(self) -> Path:
        return self.folder / "repo"

    def few(self, count: int) -> int:
        """How many patches something slow gets."""
        return self.patches if self.full else min(count, self.patches)

    def cold(self, repository: Repository, toolchain: str) -> tuple[Batch, Row]:
        baselines.toolchain_image(toolchain, self.folder)
        batch = self.patchwall.verify(repository, repository.patches(1))
        return batch, Row("Patchwall, cold: the first patch", batch.seconds, "s", note=batch.steps)


def _warm(what: str, batch: Batch) -> Row:
    size = f"{len(batch.traces)} patches, {batch.jobs} at a time"
    return Row(f"Patchwall, warm: {what}", batch.per_patch, "s", note=f"{size}; {batch.steps}")


def small_suite(name: str, bench: Bench) -> Iterator[Row]:
    repository = projects.real_fix(name, bench.repo, bench.downloads)
    yield bench.cold(repository, "python")[1]
    one = bench.patchwall.verify(repository, repository.patches(1))
    yield Row("Patchwall, warm: a command for one patch", one.seconds, "s")
    batch = bench.patchwall.verify(repository, repository.patches(bench.patches))
    yield _warm("per patch", batch)
    patches, for_harness = repository.patches(bench.few(16)), repository.patches(bench.few(4))
    note = f"median of {len(patches)}, 2 at a time"
    yield Row("bare on the host", baselines.on_host(repository, patches, bench.downloads), "s", note=note)
    proving = [test.id for test in one.traces[0].tests if test.fail_to_pass]
    with baselines.testbed_image(repository, bench.downloads) as image:
        docker = baselines.in_new_containers(image, patches)
        yield Row("`docker run --rm`", docker, "s", note=note)
        yield Row("Patchwall / `docker run --rm`", batch.per_patch / docker, "x", at_most=0.8)
        report, whole = baselines.in_harness(image, for_harness, proving, bench.downloads)
    note = f"median of {len(for_harness)}, 2 at a time; {whole:.1f} s with the container's stop"
    yield Row("SWE-bench harness, to its report", report, "s", note=note)
    yield Row("Patchwall / harness", batch.per_patch / report, "x", at_most=0.5)


def long_suite(bench: Bench) -> Iterator[Row]:
    repository = projects.long_suite(bench.repo, bench.downloads)
    yield bench.cold(repository, "python")[1]
    bare = baselines.on_host(repository, repository.patches(bench.few(2)), bench.downloads)
    yield Row("more-itertools, bare on the host", bare, "s", at_least=10, note=f"median of {bench.few(2)}")
    # A test file that the patch edits runs on the base too, so it matters how much of the suite it holds.
    for kind, place in (("usual", "a new file"), ("old file", "the largest test file")):
        good = bench.patchwall.verify(repository, repository.patches(bench.few(2), kind))
        yield _warm(f"a good patch, its test in {place}", good)
        yield Row(f"good patch ({place}) / bare", good.per_patch / bare, "x", at_most=1.15)
    bad = bench.patchwall.verify(repository, repository.patches(bench.few(6), "regression"))
    yield _warm("a regression", bad)
    slowest = f"the slowest spent {max(trace.spent.seconds for trace in bad.traces):.1f} s in its stages"
    yield Row("regression / bare", bad.per_patch / bare, "x", at_most=0.3, note=slowest)


def cmake(bench: Bench) -> Iterator[Row]:
    """One patch at a time, since the clean build has every core too."""
    repository = projects.cmake_project(bench.repo, bench.downloads)
    yield bench.cold(repository, "cpp")[1]
    batch = bench.patchwall.verify(repository, repository.patches(bench.few(4)), jobs=1)
    yield _warm("a one-file patch", batch)
    bad = bench.patchwall.verify(repository, repository.patches(1, "regression"), jobs=1)
    yield _warm("a one-file regression", bad)
    clean = baselines.clean_build_and_test(repository, repository.patches(1)[0])
    yield Row("yaml-cpp, clean build and test on the host", clean, "s", at_least=30, note="1 patch")
    yield Row("clean build / Patchwall", clean / batch.per_patch, "x", at_least=5)


def _overhead(patchwall: Patchwall, bench: Bench, most_ms: float) -> Iterator[Row]:
    """One patch at a time, so that no waiting is hidden behind another patch."""
    repository = projects.idle_project(bench.repo)
    patchwall.verify(repository, repository.patches(1), jobs=1)
    one = patchwall.verify(repository, repository.patches(1), jobs=1)
    batch = patchwall.verify(repository, repository.patches(bench.patches), jobs=1)
    yield Row("a command for one patch", one.seconds, "s")
    note = f"{bench.patches} patches, 1 at a time; {batch.steps}"
    yield Row("per patch, with the command's start", batch.per_patch * 1000, "ms", most_ms, note=note)
    yield Row("per further patch", batch.per_further_patch(one) * 1000, "ms", most_ms)


def embedded(bench: Bench) -> Iterator[Row]:
    return _overhead(bench.patchwall, bench, 100)


def celery(bench: Bench) -> Iterator[Row]:
    from tests.support.cluster import Cluster

    with Cluster(bench.folder / "cluster", workers=1, slots=1) as cluster:
        client = Patchwall(bench.folder / "client")
        client.variables = cluster.variables(home=client.home, api_key=cluster.key)
        yield from _overhead(client, bench, 150)


def scale(bench: Bench) -> Iterator[Row]:
    repository = projects.idle_project(bench.repo)
    counts = (1, bench.patches, 10 * bench.patches)
    _, few, many = (bench.patchwall.verify(repository, repository.patches(count)) for count in counts)
    sizes = f"{counts[1]} and {counts[2]} patches"
    note = f"{sizes}: {few.seconds:.1f} and {many.seconds:.1f} s"
    yield Row("time for ten times the patches", many.seconds / few.seconds, "x", at_most=11, note=note)
    note = f"{sizes}: {few.peak_mb:.0f} and {many.peak_mb:.0f} MB"
    yield Row("memory for ten times the patches", many.peak_mb / few.peak_mb, "x", at_most=1.1, note=note)


def large(bench: Bench) -> Iterator[Row]:
    repository = projects.large_project(bench.repo)
    cold, row = bench.cold(repository, "python")
    yield row
    warm = bench.patchwall.verify(repository, repository.patches(1))
    passed = max(run.counts.get("passed", 0) for run in warm.traces[0].runs)
    yield Row("Patchwall, warm: a command for one patch", warm.seconds, "s", note=warm.steps)
    note = f"50,000 generated files, {passed:,} tests passed"
    peak = max(cold.peak_mb, warm.peak_mb)
    yield Row("peak memory of worker and orchestrator together", peak, "MB", at_most=500, note=note)
    size = max(path.stat().st_size for path in (bench.patchwall.home / "traces").glob("*.json"))
    yield Row("largest trace file", size / 1000, "kB", at_most=1000)


def help_text(bench: Bench) -> Iterator[Row]:
    seconds = statistics.median(baselines.timed(COMMAND, "--help", cwd=bench.folder) for _ in range(9))
    yield Row("`patchwall --help`", seconds * 1000, "ms", at_most=300, note="median of 9")


SCENARIOS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "help": help_text,
    **{name: partial(small_suite, name) for name in projects.FIXES},
    "long-suite": long_suite,
    "cmake": cmake,
    "embedded": embedded,
    "celery": celery,
    "scale": scale,
    "large": large,
}
