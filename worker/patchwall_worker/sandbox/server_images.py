"""Adds the files of services' own images to a sandbox's image, so that their servers can run inside it."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from patchwall_worker.sandbox.cache import digest
from patchwall_worker.sandbox.protocol import SERVERS
from patchwall_worker.sandbox.shipment import IMAGES

REFUSAL_SECONDS = 3600


def steps(images: Mapping[str, str], python: Sequence[str]) -> str:
    """Lines of a Dockerfile. None of them runs anything of those images."""
    if not images:
        return ""
    script = (IMAGES / "tools/patchwall_services/relocate.py").read_text("utf-8")
    copies = "".join(f"COPY --from={image} / {SERVERS}/{name}/\n" for name, image in images.items())
    return f"{copies}RUN {json.dumps([*python, '-I', '-c', script, *(f'{SERVERS}/{n}' for n in images)])}\n"


class Refusals:
    """Behind a firewall, each try to pull costs a long wait."""

    def __init__(self, cache: Path) -> None:
        self._folder = cache / "refused-images"

    def unless_recent(self, image: str, pull: Callable[[], bool]) -> bool:
        mark = self._folder / digest(image)
        with suppress(FileNotFoundError):
            if time.time() < mark.stat().st_mtime + REFUSAL_SECONDS:
                return False
        if pull():
            return True
        self._folder.mkdir(parents=True, exist_ok=True)
        mark.touch()
        return False
