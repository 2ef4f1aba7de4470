"""The files that people hand to `review` and `anchor`."""

import json
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from patchwall.intake.mistakes import explained
from patchwall.intake.user_files import decoded, read_bytes
from patchwall_core.diff import MAX_PATCH_BYTES
from patchwall_core.errors import BadPatch, UsageError
from patchwall_core.records import Input, Strings
from patchwall_core.submission import Contract
from patchwall_worker.review.pages import Written, read_diff


class _ContractFile(Input):
    claim: str | None = None
    reproduce: Strings = ()
    invariants: Strings = ()
    out_of_scope: Strings = ()


class Terms(NamedTuple):
    claim: str | None
    contract: Contract


def read_argument(name: str) -> bytes:
    if name != "-":
        return read_bytes(Path(name), MAX_PATCH_BYTES)
    if len(content := sys.stdin.buffer.read(MAX_PATCH_BYTES + 1)) > MAX_PATCH_BYTES:
        raise UsageError(f"Standard input is over the limit of {MAX_PATCH_BYTES >> 20} MiB. Split it.")
    return content


def read_text(name: str) -> str:
    return decoded(read_argument(name), name)


def read_written_diff(name: str) -> Written:
    try:
        return read_diff(read_argument(name))
    except BadPatch as bad:
        raise UsageError(f"{name}: {bad}") from None


def read_contract(name: str | None) -> Terms:
    """A TOML or JSON file with `claim`, `reproduce`, `invariants` and `out_of_scope`, all optional."""
    text = read_text(name) if name else ""
    try:
        keys = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        written = _ContractFile.model_validate(keys)
    except ValidationError as invalid:
        raise explained(invalid, _ContractFile, str(name)) from None
    except (ValueError, RecursionError) as invalid:
        raise UsageError(f"{name} is neither TOML nor JSON: {invalid}. Correct it.") from None
    return Terms(written.claim, Contract(**written.model_dump(exclude={"claim"})))
