"""The bodies that only HTTP has. The client shares them, so this module imports nothing of the server."""

import base64
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema, field_validator

from patchwall.records.jobs import Caller
from patchwall_core.connection import Problem
from patchwall_core.errors import UsageError
from patchwall_core.records import Input, Record, Text
from patchwall_core.submission import Submission
from patchwall_core.trace import Trace

MAX_JSON_VALUES = 200_000
"""In one request. Each costs the server far more memory than the few bytes that spell it."""

_TextAsBytes = Annotated[
    bytes,
    BeforeValidator(lambda text: text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text),
    PlainSerializer(bytes.decode, return_type=str),
    WithJsonSchema({"type": "string"}),
]


def require_unicode(record: Record) -> None:
    """JSON can spell half of a surrogate pair, which neither git nor a database takes."""
    try:
        record.model_dump_json()
    except ValueError:
        raise UsageError("A string in the body is not valid Unicode. Remove its lone surrogate.") from None


class PatchRequest(Submission):
    patch: _TextAsBytes
    """The diff, in any form that `patchwall verify` reads."""
    encoding: Literal["text", "base64"] = "text"
    """Of `patch`. Use base64 for a diff that is not UTF-8."""

    @classmethod
    def of(cls, submission: Submission, **more: object) -> Self:
        encoded = {"patch": base64.b64encode(submission.patch), "encoding": "base64"}
        return cls.model_validate({**dict(submission), **encoded, **more})

    def submission(self) -> Submission:
        fields = {name: getattr(self, name) for name in Submission.model_fields}
        if self.encoding == "base64":
            try:
                fields["patch"] = base64.b64decode(b"".join(self.patch.split()), validate=True)
            except ValueError as error:
                raise UsageError(
                    f"The patch is not base64: {error}. Encode it, or leave out `encoding`."
                ) from None
        require_unicode(submission := Submission(**fields))
        return submission


class Options(Input):
    webhook: Text | None = Field(default=None, max_length=2000)
    """Told when a patch ends. The operator must have allowed its host."""
    fresh: bool = False
    """Run it even if an earlier trace has the same inputs."""


class SubmitRequest(PatchRequest, Options):
    pass


class TaskRequest(PatchRequest):
    """Asks a model to write the patch."""

    patch: _TextAsBytes = b""
    """Leave it out."""
    task: Text = Field(min_length=1)
    paths: tuple[Text, ...] = ()
    """The files to start from."""

    @field_validator("patch")
    @classmethod
    def _no_patch(cls, patch: bytes) -> bytes:
        if patch:
            raise ValueError("a task has no patch; to mend one, submit it with the override repair.enabled")
        return patch


class BatchRequest(Options):
    patches: list[PatchRequest] = Field(min_length=1)


class BatchReply(Record):
    items: tuple[Trace | Problem, ...]
    """In the order of the request: a trace (it has an `id`) or a problem (it has a `status`)."""


class DismissRequest(Input):
    finding: Text = Field(min_length=1)
    reason: Text = Field(min_length=1, max_length=2000)


class Limits(Record):
    max_request_mb: int
    max_batch_mb: int
    max_batch_patches: int
    max_upload_mb: int
    requests_per_second: float


class Identity(Caller):
    version: str
    """The orchestrator's."""
    limits: Limits
    webhook_secret: str | None = None
    """Verifies the signatures of this tenant's webhooks. Not given to keys that may only read."""


class RepositoryInfo(Record):
    name: str
    source: Text | None = None
    """Without its credentials."""
    trusted_refs: tuple[Text, ...] = ()
    model_forbidden: bool = False
    hidden_checks: bool = False


class UploadedBase(Record):
    commit: str
    tree: str


class Drained(Record):
    running: int
    """Stages that the worker still runs."""


class Health(Record):
    status: Literal["ok"] = "ok"
    free_mb: int | None = Field(default=None, exclude_if=lambda free: free is None)
    """In the orchestrator's home. Only /readyz gives it."""
