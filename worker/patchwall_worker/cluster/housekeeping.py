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
        self._has_tried = False
        self.used_bytes: int | None = None

    def trim(self) -> None:
        """Remove what was used longest ago, whatever its kind."""
        entries = self._entries()
        total = left = sum(entry.bytes for entry in entries)
        lacking = lacking_bytes(self._folder, self._min_free_mb)
        # If others have filled the disk beyond our help, the caches are worth more than the room.
        wanted = total - 2 * lacking if lacking <= total and not self._has_tried else total
        # Once for each shortage: the engine may keep environments and images on another disk.
        self._has_tried = bool(lacking) and (self._has_tried or wanted < total)
        wanted = wanted if self._most_bytes is None else min(wanted, self._most_bytes)
        for entry in entries:
            if left <= wanted or entry.used_at > time.time() - _FRESH_SECONDS:
                break
            # Each cache passes over what is in use.
            left -= sum(gone.bytes for kind in self._caches for gone in kind.evict(entry.used_at + 1e-3))
        if left < total:
            structlog.get_logger().info("caches_trimmed", megabytes=(total - left) >> 20)
        self.used_bytes = left

    def _entries(self) -> list[cache.Entry]:
        found = (entry for kind in self._caches for entry in cache.entries(kind.folder) if entry.bytes)
        return sorted(found, key=lambda entry: entry.used_at)
