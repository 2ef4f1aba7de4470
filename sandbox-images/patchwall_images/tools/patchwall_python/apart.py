"""Runs each set of files in a child of the process that collected them.

No child finds a cache that another has filled, so each is seen to run all the code that it depends on.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable
from os import _exit
from typing import Any

from .footprints import Footprints
from .keys import Keys
from .leftovers import EVERYONE


def run_apart(
    seen: Footprints, root: str, sets: dict[tuple[str, ...], list[Any]], in_child: Callable[[], None]
) -> None:
    """A child that dies leaves its tests without results, and so spoils the run."""
    whole = seen.name_all()
    for files, items in sets.items():
        with tempfile.TemporaryFile() as answer:
            if pid := os.fork():
                os.waitpid(pid, 0)
                answer.seek(0)
                if dumped := answer.read():
                    whole.take_in(dumped)
                else:
                    whole.uses[EVERYONE] |= seen.number(*files)
                continue
            try:
                in_child()
                seen.keys = Keys(root)
                seen.enter(*files)
                for item, following in zip(items, [*items[1:], None]):
                    item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
                answer.write(seen.name_all().dumped())
                answer.flush()
            finally:
                _exit(0)
