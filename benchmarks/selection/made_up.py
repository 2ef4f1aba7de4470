"""Generated projects: independent modules on a moving base, and the cost of a large map."""

import statistics
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.selection.verifier import Verifier, diff, git, outcome
from benchmarks.speed.results import Row
from patchwall.service.embedded import Embedded
from patchwall_core.results import TestRun
from patchwall_worker.observing.baseline import baseline_run, with_map
from patchwall_worker.observing.selection import choice
from patchwall_worker.observing.selection.running import Known
from patchwall_worker.observing.selection.storing import recalled

MODULES, BASES, TESTS_IN_A_FILE = 40, 5, 20
MODULE = "def total(n):\n    return sum(i * i % 7 for i in range(n))\n\n\ndef half(n):\n    return n // 2\n"
TESTS = """\
import time

from app.part{n} import half, total


def test_total():
    assert total(2_000_000) > 0


def test_half():
    time.sleep(0.25)
    assert half(4) == 2
"""
PROOF = "\n\ndef test_odd():\n    assert half(3) == 1.5\n"


def _commit(repo: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git(repo, "init", "-q")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Change")


def _modules(repo: Path) -> dict[str, str]:
    """Half of the suite's time is computing and half is waiting."""
    files = {"app/__init__.py": "", "pytest.ini": "[pytest]\npythonpath = .\n"}
    for n in range(MODULES):
        files |= {f"app/part{n}.py": MODULE, f"tests/test_part{n}.py": TESTS.format(n=n)}
    _commit(repo, files)
    return files


def two_slots(verifier: Verifier, repo: Path) -> Iterator[Row]:
    """A patch that every test must see, with one slot and with two."""
    files = _modules(repo)
    patch = diff(files, files | {"app/__init__.py": "import os\n\nos.umask(0o22)\n"})
    with Embedded(verifier.embedded.settings, jobs=2) as embedded:
        both = replace(verifier, embedded=embedded)
        both.verify(repo, "HEAD", patch, whole=True)
        one, two = (each.verify(repo, "HEAD", patch, whole=True)[0] for each in (verifier, both))
    yield Row(
        "Time with two slots", two / one, "of that with one", 1 / 1.7, note=f"{two:.1f} s and {one:.1f} s"
    )


def independent_modules(verifier: Verifier, repo: Path) -> Iterator[Row]:
    """Each patch is on a new base, to which somebody else's change to another module has been added."""
    files = _modules(repo)
    plain, ratios = verifier.plain_seconds(verifier.warm(repo, "HEAD")), []
    for n in range(1 + BASES):
        fix = {
            f"app/part{n}.py": MODULE.replace("//", "/"),
            f"tests/test_part{n}.py": TESTS.format(n=n) + PROOF,
        }
        seconds, trace = verifier.verify(repo, "HEAD", diff(files, files | fix))
        if outcome(trace) != "verified":
            raise RuntimeError(f"A sound fix is not verified: {trace.verdict}")
        ratios += [seconds / plain] * (n > 0)  # The first base is not new.
        _commit(repo, fix | {f"app/part{MODULES - 1 - n}.py": MODULE.replace("i * i", "i**2")})
    note = f"median of {BASES}, worst {max(ratios):.2f}; a plain run takes {plain:.1f} s"
    yield Row("A patch on a new base", statistics.median(ratios), "runs", 0.3, note=note)


def large_maps(verifier: Verifier, folder: Path) -> Iterator[Row]:
    with (
        _stored_map(verifier, folder / "small", 2_000) as (small, time_small),
        _stored_map(verifier, folder / "large", 20_000) as (large, time_large),
    ):
        # In turns, since the machine's speed drifts, and the ratio would show that.
        turns = [(time_small(), time_large()) for _ in range(15)]
    quick, slow = map(statistics.median, zip(*turns, strict=True))
    yield Row("Baseline and map of 2,000 tests", small / 1024, "kB")
    yield Row("Baseline and map of 20,000 tests", large / 2**20, "MB", 50, note="uncompressed")
    yield Row("Selection among 2,000", quick * 1000, "ms")
    yield Row("Selection among 20,000", slow * 1000, "ms", 500, note="with reading the baseline")
    yield Row("Size, for ten times the tests", large / small, "times", 11)
    yield Row("Time, for ten times the tests", slow / quick, "times", 11)


@contextmanager
def _stored_map(verifier: Verifier, repo: Path, tests: int) -> Iterator[tuple[int, Callable[[], float]]]:
    """The bytes of a real baseline with its map, and a function that times reading it and choosing."""
    files = {"app/__init__.py": "", "pytest.ini": "[pytest]\npythonpath = .\n"}
    files["patchwall.toml"] = "[budget]\ntest_seconds = 600\n[test]\nlong_suite_seconds = 0\n"
    for n in range(tests // TESTS_IN_A_FILE):
        cases = range(TESTS_IN_A_FILE)
        files[f"app/part{n}.py"] = "".join(f"def f{n}_{i}():\n    return {i}\n" for i in cases)
        checks = "".join(f"def test_{i}():\n    assert part{n}.f{n}_{i}() == {i}\n" for i in cases)
        files[f"tests/test_part{n}.py"] = f"from app import part{n}\n{checks}"
    _commit(repo, files)
    # An empty patch is rejected before any test runs, and its trace has the settings.
    with verifier.bench(verifier.verify(repo, "HEAD", b"")[1]) as bench:
        base = bench.context.base
        stored = with_map(bench, baseline_run(bench)).model_dump_json()
        compressed = zlib.compress(stored.encode(), 1)
        bench.context.attempt.recall = {"baseline": compressed}.get
        edited = base.with_files(
            {"app/part0.py": files["app/part0.py"].replace("return 1\n", "return 2 - 1\n")}
        )

        def time_choice() -> float:
            started = time.monotonic()
            known = Known(base, recalled(bench, "baseline", TestRun))
            chosen, _ = choice.chosen(known.map, choice.impact_of(bench.project, known.map, base, edited))
            without = choice.spared(bench.project, known.run, known.map, chosen)
            if len(without) < 0.98 * tests:
                raise RuntimeError(f"A few files should be selected, and {len(without)} tests are left out")
            return time.monotonic() - started

        yield len(stored), time_choice
