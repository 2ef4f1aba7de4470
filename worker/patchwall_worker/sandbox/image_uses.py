"""When each image that a repository asked for was last used, so that the oldest can go."""

from pathlib import Path

from patchwall_worker.sandbox import cache, engine
from patchwall_worker.sandbox.backend import MB
from patchwall_worker.sandbox.settings import SandboxSettings


class ImageUses:
    def __init__(self, cache_folder: Path, settings: SandboxSettings) -> None:
        self.folder, self._most_bytes = cache_folder / "images", settings.images_mb * MB

    def note(self, tag: str, size: int, needed: tuple[str, ...]) -> None:
        """A new image makes room for itself, but not at the cost of the `needed` ones."""
        entry = self.folder / tag
        if not cache.use(entry):
            cache.complete(cache.private_folder(entry), size)
            cache.evict(self.folder, self._most_bytes, 0, lambda old: old.name not in needed and _remove(old))

    def evict(self, before: float) -> list[cache.Entry]:
        return cache.evict(self.folder, self._most_bytes, before, _remove)


def _remove(entry: Path) -> bool:
    return engine.removes(lambda client: client.remove_image(entry.name)) and cache.discard(entry)
