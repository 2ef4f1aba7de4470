"""A commit that patches apply to."""

from dataclasses import dataclass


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
