"""A JSON Lines file that lists patches, each with its own repository and base."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from patchwall.intake.configuration import read_toml
from patchwall.intake.inputs.hidden import read_hidden
from patchwall.intake.inputs.patch_files import unreadable, with_patch, with_patch_file
from patchwall.intake.inputs.records import Row, patch_bytes, rows
from patchwall.intake.mistakes import explained
from patchwall_core.errors import UsageError
from patchwall_core.records import Input, Strings, Text
from patchwall_core.submission import Contract, HiddenChecks, Submission
from patchwall_core.text import storable


class Entry(Input):
    """Paths are relative to the manifest. A key that is left out takes the command line's value."""

    patch: Any = None
    patch_file: str | None = None
    repo: str | None = None
    base: str | None = None
    name: Text | None = None
    claim: Text | None = None
    refactoring: bool | None = None
    labels: dict[Text, Text] = {}
    priority: int | None = Field(default=None, ge=-100, le=100)
    parent: str | None = None
    declared_changes: Strings | None = None
    accepted_changes: Strings | None = None
    contract: Contract | None = None
    config: str | dict[str, Any] | None = None
    hidden: Strings = ()
    checks: Strings = ()


_COPIED = (
    "base",
    "claim",
    "refactoring",
    "priority",
    "parent",
    "declared_changes",
    "accepted_changes",
    "contract",
)


def from_manifest(path: Path, template: Submission) -> Iterator[Submission]:
    entries = [(row.where, _entry(row)) for row in rows(path)]
    return (_submission(entry, where, path.parent, template) for where, entry in entries)


def _entry(row: Row) -> Entry:
    try:
        entry = Entry.model_validate(row.values)
    except ValidationError as invalid:
        raise explained(invalid, Entry, row.where) from None
    if not isinstance(entry.patch, str if entry.patch_file is None else type(None)):
        raise UsageError(
            f"In {row.where}, give either `patch`, the diff as a string, or `patch_file`, its path."
        )
    return entry


def _submission(entry: Entry, where: str, folder: Path, template: Submission) -> Submission:
    update = {key: value for key in _COPIED if (value := getattr(entry, key)) is not None}
    update["name"] = entry.name or storable(entry.patch_file or where)
    update["labels"] = template.labels | entry.labels
    if entry.repo:  # what is no path here is a URL or a registered name
        update["repo"] = str(folder / entry.repo) if os.path.exists(folder / entry.repo) else entry.repo
    submission = template.model_copy(update=update)
    try:
        config = read_toml(folder / entry.config) if isinstance(entry.config, str) else entry.config
        own = read_hidden(entry.hidden, entry.checks, folder)
    except UsageError as error:
        return unreadable(submission, f"The files named in {where} cannot be used.", str(error))
    hidden = HiddenChecks(
        files=template.hidden.files | own.files, commands=template.hidden.commands + own.commands
    )
    submission = submission.model_copy(
        update={"hidden": hidden, "config": template.config if config is None else config}
    )
    if entry.patch_file is not None:
        return with_patch_file(submission, folder / entry.patch_file)
    return with_patch(submission, patch_bytes(entry.patch))
