"""Records as the compressed JSON that the store keeps."""

import hashlib
import zlib
from typing import TypeVar

from pydantic import BaseModel

Model = TypeVar("Model", bound=BaseModel)


def pack(record: BaseModel) -> bytes:
    return zlib.compress(record.model_dump_json().encode(), 1)


def unpack(kind: type[Model], document: bytes) -> Model:
    return kind.model_validate_json(zlib.decompress(document))


def digest(*parts: str) -> str:
    """A key of fixed length, since PostgreSQL cannot index long text."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
