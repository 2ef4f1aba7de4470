"""Whether this process is root on its host."""

import os
from pathlib import Path


def is_unprivileged() -> bool:
    """In a user namespace our id may stand for root's. What cannot be read is not confirmed."""
    try:
        ranges = [tuple(map(int, row.split())) for row in Path("/proc/self/uid_map").read_text().splitlines()]
    except OSError:
        return False
    own = os.geteuid()
    outside = [first + own - inside for inside, first, count in ranges if inside <= own < inside + count]
    return bool(outside) and 0 not in (own, os.getuid(), *outside)
