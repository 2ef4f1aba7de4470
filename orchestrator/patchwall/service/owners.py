"""Tells a live embedded run from a killed one, by a file lock that the kernel drops with the process."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from patchwall.store.database import unwritable


@contextmanager
def owning(home: Path) -> Iterator[str]:
    """Yields the name of this run. After an exception the file stays, so that the next run tidies up."""
    owner = secrets.token_hex(8)
    path = home / "running" / f"{owner}.lock"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.with_suffix(".new").open("x")
    except OSError as error:
        raise unwritable(path.parent, error) from None
    # Locked before it gets its name, or another process could take it for a dead run's.
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        path.with_suffix(".new").rename(path)
        yield owner
        path.unlink(missing_ok=True)


def dead_owners(home: Path) -> Iterator[str]:
    """Each is forgotten when the caller, having dealt with it, asks for the next."""
    for path in sorted((home / "running").glob("*.lock")):
        try:
            file = path.open()
        except FileNotFoundError:
            continue
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield path.stem
            path.unlink(missing_ok=True)
