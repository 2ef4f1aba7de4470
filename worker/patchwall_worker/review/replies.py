"""A lens's reply, read strictly: it is the JSON that was asked for, or the lens has failed."""

import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from patchwall_core.records import Text
from patchwall_core.trace.review import Severity

MAX_FINDINGS = 50

_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


class UnparsedReply(Exception):
    pass


class Remark(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    file: Annotated[Text, Field(min_length=1, max_length=1000)]
    line: Annotated[int, Field(ge=0, lt=2**31)]
    severity: Severity
    claim: Annotated[Text, Field(min_length=1, max_length=2000)]
    evidence: Annotated[Text, Field(max_length=4000)]
    confidence: Annotated[float, Field(ge=0, le=1)]


class LensReply(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    findings: Annotated[list[Remark], Field(max_length=MAX_FINDINGS)]
    out_of_scope: Annotated[list[Remark], Field(max_length=MAX_FINDINGS)] = []


def parse_reply(text: str) -> LensReply:
    """One Markdown fence around the whole reply is allowed, since it cannot change the meaning."""
    fenced = _FENCED.fullmatch(text.strip())
    try:
        return LensReply.model_validate_json(fenced[1] if fenced else text)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UnparsedReply(f"{where}: {problem['msg']}" if where else problem["msg"]) from None
