import os
import shutil
import threading
import time

import pytest

from patchwall_worker.cluster.housekeeping import Housekeeping
from patchwall_worker.sandbox import cache
from patchwall_worker.sandbox.pool import SandboxPool

GB = 1 << 30


@pytest.fixture
def pool(home, monkeypatch):
    """Five entries, each said to take 1 GB. The letters run from the oldest to one in use just now."""
    monkeypatch.setenv("PATCHWALL_CACHE", str(home / "cache"))
    with SandboxPool(home) as pool:
        for name, hours in zip("abcde", (4, 3, 2, 1, 0), strict=True):
            entry = cache.private_folder((pool.builds if name in "bd" else pool.environments).folder / name)
            cache.complete(entry, GB)
            os.utime(entry / "entry.json", (0, time.time() - hours * 3600))
        yield pool


def left(pool):
    return "".join(sorted(path.name for path in pool.cache.glob("*/*/")))


@pytest.mark.parametrize(("cap", "kept"), [(5, "abcde"), (3, "cde"), (0, "e")])
def test_the_oldest_of_any_kind_go_until_all_fit(pool, cap, kept):
    housekeeping = Housekeeping(pool, cap * GB)
    housekeeping.trim()
    assert (left(pool), housekeeping.used_bytes) == (kept, len(kept) * GB)


def test_an_environment_in_use_stays_and_a_newer_one_goes_in_its_place(pool):
    with pool.environments.hold("a", threading.Event()):
        Housekeeping(pool, 3 * GB).trim()
    assert left(pool) == "ade"


@pytest.mark.parametrize(("lacking_mb", "kept"), [(750, "cde"), (100_000, "abcde")])
def test_a_low_disk_is_freed_only_if_the_caches_can_mend_it(pool, monkeypatch, lacking_mb, kept):
    monkeypatch.setenv("PATCHWALL_MIN_FREE_MB", str((shutil.disk_usage(pool.cache).free >> 20) + lacking_mb))
    housekeeping = Housekeeping(pool, None)
    housekeeping.trim()
    housekeeping.trim()  # These entries take no real room, as if they lay on another disk.
    assert left(pool) == kept
