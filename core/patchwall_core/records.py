"""The base classes of everything that is stored or sent."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from patchwall_core.text import storable

Text = Annotated[str, BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)]
"""A string from a patch, a repository, a log or a model, made safe for JSON and for the database."""


class Record(BaseModel):
    """Written by us. Unknown keys are ignored, so that a reader can be older than the writer."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        use_attribute_docstrings=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
    )


class Input(Record):
    """Written by a user. An unknown key is a mistake to report."""

    model_config = ConfigDict(extra="forbid")
