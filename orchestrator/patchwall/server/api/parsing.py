"""Reads a stranger's JSON in bounded memory, by counting before each costlier step."""

import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from patchwall.records.bodies import MAX_JSON_VALUES, BatchRequest
from patchwall.server.problems import Refusal

_SLICE = 256 * 1024
_MOST_ERRORS_READ = 5000


def parsed(body: bytes, model: type[BaseModel], max_patches: int) -> BaseModel:
    over_the_batch = f"The batch is over the limit of {max_patches} patches (PATCHWALL_MAX_BATCH_PATCHES)"
    is_batch = model is BatchRequest
    most = max(MAX_JSON_VALUES, 100 * max_patches) if is_batch else MAX_JSON_VALUES
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        if has_more_values(text, most):
            start = f"{over_the_batch}, or" if is_batch else "The body is over the limit"
            raise Refusal(413, "too_large", f"{start} of {most:,} JSON values. Send less at once.")
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise _invalid(f"The body is not JSON: {error.msg} at character {error.pos}") from None
    except (ValueError, RecursionError):
        detail = "The body is not UTF-8, nests too deeply or has a huge number. Correct it."
        raise Refusal(400, "bad_request", detail) from None
    patches: Any = document.get("patches") if is_batch and isinstance(document, dict) else None
    if isinstance(patches, list) and len(patches) > max_patches:
        raise Refusal(413, "too_large", f"{over_the_batch}. Split it.")
    try:
        return model.model_validate(document)
    except ValidationError as invalid:
        if invalid.error_count() > _MOST_ERRORS_READ:
            raise _invalid(f"The body has {invalid.error_count():,} invalid fields") from None
        errors = invalid.errors(include_url=False, include_input=False)
        raise RequestValidationError([error | {"loc": ("body", *error["loc"])} for error in errors]) from None


def has_more_values(text: str, most: int) -> bool:
    """Counts commas and opening brackets outside strings, a slice at a time so that other threads run."""
    found, in_string, carried = 0, False, ""
    for start in range(0, len(text), _SLICE):
        unescaped = (carried + text[start : start + _SLICE]).replace("\\\\", "").replace('\\"', "")
        carried = "\\" if unescaped.endswith("\\") else ""
        pieces = unescaped.split('"')
        found += sum(map("".join(pieces[in_string::2]).count, ",[{"))
        if found > most:
            return True
        in_string ^= len(pieces) % 2 == 0
    return False


def _invalid(fact: str) -> Refusal:
    return Refusal(422, "invalid", f"{fact}. /openapi.json describes each field.")
