"""Keeps a worker's environments, kept builds and repositories' images under one cap, and off a full disk."""

import time

import structlog

from patchwall_core.disk import DiskSettings, lacking_bytes
from patchwall_worker.sandbox import cache
from patchwall_worker.sandbox.image_uses import ImageUses
from patchwall_worker.sandbox.pool import SandboxPool

_FRESH_SECONDS = 60
"""What was used this lately may be about to be used, by a patch's next stage."""


class Housekeeping:
    def __init__(self, sandboxes: SandboxPool, most_bytes: int | None) -> None:
        self._folder, self._most_bytes = sandboxes.cache, most_bytes
        self._min_free_mb = DiskSettings.load().min_free_mb
        self._caches = (sandboxes.environments, sandboxes.builds, ImageUses(self._folder, sandboxes.settings))
        self.used_bytes: int | None = None

    def trim(self) -> None:
        """Remove what was used longest ago, whatever its kind."""
        entries = self._entries()
        total = sum(entry.bytes for entry in entries)
        excess = 0 if self._most_bytes is None else total - self._most_bytes
        # If others have filled the disk beyond our help, the caches are worth more than the room.
        if (lacking := lacking_bytes(self._folder, self._min_free_mb)) <= total:
            excess = max(excess, 2 * lacking)
        freed = 0
        for entry in entries:
            if freed >= excess or entry.used_at > time.time() - _FRESH_SECONDS:
                break
            # Each cache passes over what is in use.
            freed += sum(gone.bytes for kind in self._caches for gone in kind.evict(entry.used_at + 1e-3))
        if freed:
            structlog.get_logger().info("caches_trimmed", megabytes=freed >> 20)
        self.used_bytes = total - freed

    def _entries(self) -> list[cache.Entry]:
        found = (entry for kind in self._caches for entry in cache.entries(kind.folder) if entry.bytes)
        return sorted(found, key=lambda entry: entry.used_at)
