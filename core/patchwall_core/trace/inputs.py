"""What went in, by hash, and what the patch changes."""

from datetime import date
from typing import Literal

from pydantic import Field

from patchwall_core.records import Record, Text
from patchwall_core.submission import Contract


class Inputs(Record):
    repo: Text
    """A path, a registered name, or a URL without its credentials."""
    base_commit: str
    base_tree: str
    base_version: Text | None = None
    """The base as `git describe --tags` names it, for projects that take their version from tags."""
    base_date: date | None = Field(default=None, exclude_if=lambda day: day is None)
    """The day on which the base was committed."""
    patched_tree: str | None = None
    patch_sha256: str
    patch_bytes: int
    config_sha256: str
    hidden_sha256: str | None = None
    claim: Text | None = None
    refactoring: bool = False
    declared_changes: tuple[Text, ...] = ()
    accepted_changes: tuple[Text, ...] = ()
    contract: Contract = Field(default_factory=Contract)


class FileChange(Record):
    path: Text
    old_path: Text | None = None
    """Set for a rename."""
    status: Literal["added", "modified", "deleted", "renamed"]
    added: int = 0
    removed: int = 0
    binary: bool = False


class Change(Record):
    files: tuple[FileChange, ...] = ()
    repairs: tuple[Text, ...] = ()
    """Each lossless repair that the patch needed to be read."""
    subjects: tuple[Text, ...] = ()
    """The commit subjects of a mailed patch or series."""
