"""A commit that patches apply to."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Base:
    repo: str
    """A path, a registered name, or a URL without its credentials. It also names the object store."""
    commit: str
    tree: str
    """The commit's tree, with the files of its submodules and of Git LFS in place."""
    version: str | None = None
    subfolder: str = ""
    """The folder of the repository that the caller named."""
    day: date | None = None
    """When it was committed, in UTC."""
