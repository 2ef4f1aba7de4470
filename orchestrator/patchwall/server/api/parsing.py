"""Reads a stranger's JSON in bounded memory, by counting before each costlier step."""

import codecs
import json
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError

from patchwall.records.bodies import MAX_JSON_VALUES, BatchRequest
from patchwall.server.problems import Refusal

_MOST_ERRORS_READ = 5000
_TELLING_BYTES = 4
"""`json` knows the encoding by these."""


class JsonBody:
    """Counts values as they arrive, so that too many are refused before the rest is held."""

    def __init__(self, model: type[BaseModel], max_patches: int) -> None:
        self._model, self._max_patches = model, max_patches
        self._decoder: codecs.IncrementalDecoder | None = None
        self._undecoded, self._pieces = b"", list[str]()
        self._in_string, self._escape = False, ""
        self.size = self.values = 0

    def feed(self, chunk: bytes, *, is_last: bool = False) -> None:
        self.size += len(chunk)
        self._undecoded += chunk
        if self.size < _TELLING_BYTES and not is_last:
            return
        encoding = json.detect_encoding(self._undecoded)
        self._decoder = self._decoder or codecs.getincrementaldecoder(encoding)("surrogatepass")
        try:
            self._pieces.append(self._decoder.decode(self._undecoded, is_last))
        except UnicodeError:
            raise _unreadable() from None
        self._undecoded = b""
        self._count(self._pieces[-1])
        is_batch = self._model is BatchRequest
        most = max(MAX_JSON_VALUES, 100 * self._max_patches) if is_batch else MAX_JSON_VALUES
        if self.values > most:
            start = f"{self._over_the_batch}, or" if is_batch else "The body is over the limit"
            raise Refusal(413, "too_large", f"{start} of {most:,} JSON values. Send less at once.")

    def parsed(self) -> BaseModel:
        text, self._pieces = "".join(self._pieces), []
        try:
            document = json.loads(text)
        except json.JSONDecodeError as error:
            raise _invalid(f"The body is not JSON: {error.msg} at character {error.pos}") from None
        except (ValueError, RecursionError):
            raise _unreadable() from None
        is_batch = self._model is BatchRequest and isinstance(document, dict)
        patches: Any = document.get("patches") if is_batch else None
        if isinstance(patches, list) and len(patches) > self._max_patches:
            raise Refusal(413, "too_large", f"{self._over_the_batch}. Split it.")
        try:
            return self._model.model_validate(document)
        except ValidationError as invalid:
            if invalid.error_count() > _MOST_ERRORS_READ:
                raise _invalid(f"The body has {invalid.error_count():,} invalid fields") from None
            errors = invalid.errors(include_url=False, include_input=False)
            raise RequestValidationError(
                [error | {"loc": ("body", *error["loc"])} for error in errors]
            ) from None

    @property
    def _over_the_batch(self) -> str:
        return f"The batch is over the limit of {self._max_patches} patches (PATCHWALL_MAX_BATCH_PATCHES)"

    def _count(self, text: str) -> None:
        """Commas and opening brackets outside strings."""
        unescaped = (self._escape + text).replace("\\\\", "").replace('\\"', "")
        self._escape = "\\" if unescaped.endswith("\\") else ""
        pieces = unescaped.split('"')
        self.values += sum(map("".join(pieces[self._in_string :: 2]).count, ",[{"))
        self._in_string ^= len(pieces) % 2 == 0


def _unreadable() -> Refusal:
    return Refusal(
        400, "bad_request", "The body is not UTF-8, nests too deeply or has a huge number. Correct it."
    )


def _invalid(fact: str) -> Refusal:
    return Refusal(422, "invalid", f"{fact}. /openapi.json describes each field.")
